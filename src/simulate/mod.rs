//! Runs of any kind of model: random ones, ones chosen at a prompt, and the graph of them all.

mod explicit;
mod graph;
mod prompt;
mod relational;

pub use graph::graph;
pub use prompt::Prompt;
pub use relational::moves_of;

use fastrand::Rng;

use self::explicit::Explicit;
use self::relational::Relational;
use crate::budget;
use crate::model::Specification;
use crate::outcome::{Ending, Step, Trace, Value};
use crate::program::murphi::Murphi;
use crate::program::{Chain, Program, pctl};
use crate::source::{Diagnostic, Place, Source};

/// The values of the variables, or the words of a packed state.
pub type State = crate::model::State;

/// A step, or the choice of a start state.
#[derive(Clone, Debug)]
pub struct Move {
    pub action: Option<String>,
    pub state: State,
    pub probability: Option<f64>,
}

pub struct Moves {
    pub list: Vec<Move>,
    /// Whether there are no others.
    pub complete: bool,
}

/// Where `from` is `None`, the moves are those to the start states.
pub trait Model {
    /// About `most` at most, and only those to states in which `goal` holds.
    fn moves(&mut self, from: Option<&State>, most: usize, goal: Option<&Source>) -> Result<Moves, Diagnostic>;

    /// A random move, unless there is none.
    fn pick(&mut self, from: Option<&State>, rng: &mut Rng) -> Result<Option<Move>, Diagnostic>;

    /// The values of `state` that differ from those `before`, or else all.
    fn show(&self, before: Option<&State>, state: &State) -> Vec<(String, Value)>;

    fn holds(&mut self, state: &State, formula: &Source) -> Result<bool, Diagnostic>;
}

/// What a reader gives.
pub enum Subject {
    Relational(Specification),
    Rules(Murphi),
    Chain(Chain, Vec<pctl::Property>),
}

/// Reads the same model again, with this formula as its only property.
pub type Reread<'a> = &'a dyn Fn(&Source) -> Result<Subject, Diagnostic>;

impl Subject {
    pub fn model<'a>(&'a self, reread: Reread<'a>) -> Box<dyn Model + 'a> {
        match self {
            Subject::Relational(specification) => Box::new(Relational::new(&specification.system, reread)),
            Subject::Rules(murphi) => Box::new(Explicit::of_rules(&murphi.program, reread)),
            Subject::Chain(chain, _) => Box::new(Explicit::of_chain(chain, reread)),
        }
    }

    /// Where each action or rule is written.
    pub fn sites(&self) -> Vec<(String, Place)> {
        let of_rules = |program: &Program| {
            program
                .rules
                .iter()
                .filter_map(|rule| Some((rule.name.clone(), Place::clone(rule.site.as_ref()?))))
                .collect()
        };
        match self {
            Subject::Relational(Specification { system, .. }) => {
                let actions =
                    system.actions.iter().filter_map(|action| Some((action.name.clone(), action.place.clone()?)));
                let parts = system.legend.meanings.iter().flat_map(|meaning| &meaning.parts);
                actions.chain(parts.map(|part| (part.name.clone(), part.place.clone()))).collect()
            }
            Subject::Rules(murphi) => of_rules(&murphi.program),
            Subject::Chain(chain, _) => of_rules(&chain.program),
        }
    }
}

/// Adds random moves to `path`, and a start if it has none. Tells whether it found all `steps` of them.
pub fn extend(model: &mut dyn Model, path: &mut Vec<Move>, steps: usize, rng: &mut Rng) -> Result<bool, Diagnostic> {
    for _ in 0..steps + usize::from(path.is_empty()) {
        budget::spend(10);
        match model.pick(path.last().map(|last| &last.state), rng)? {
            Some(next) => path.push(next),
            None => return Ok(false),
        }
    }
    Ok(true)
}

/// `stuck` says that the last state has no step, and so repeats.
pub fn trace(model: &dyn Model, path: &[Move], stuck: bool) -> Trace {
    let step = |(at, taken): (usize, &Move)| {
        Step::single(taken.action.clone(), model.show(at.checked_sub(1).map(|at| &path[at].state), &taken.state))
    };
    let ending = if stuck { Ending::Loop { step: path.len().saturating_sub(1), action: None } } else { Ending::Finite };
    Trace { steps: path.iter().enumerate().map(step).collect(), ending }
}

/// The moves that a trace without folded steps shows, as far as they can be followed.
pub fn follow(model: &mut dyn Model, trace: &Trace) -> Result<Vec<Move>, Diagnostic> {
    let mut path: Vec<Move> = Vec::new();
    for step in &trace.steps {
        let here = path.last().map(|last| &last.state);
        let moves = model.moves(here, usize::MAX, None)?.list;
        let fitting = moves.into_iter().filter(|next| model.show(here, &next.state) == step.changes);
        let Some(next) = fitting.min_by_key(|next| next.action.as_ref() != step.actions.first()) else { break };
        path.push(next);
    }
    Ok(path)
}
