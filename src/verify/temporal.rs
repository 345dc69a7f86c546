//! Any property, by fixpoints on composite sets at growing effort.

use std::time::Duration;

use super::symbolic::{Setting, Symbolic};
use super::verifier::within;
use super::{Decision, Engine, Example, Labelling, Tail, Verifier, Witness};
use crate::logic::{Paths, Temporal};
use crate::model::{Claim, Condition, Formula, Proof, Response, Run, RunEnding};
use crate::outcome::Verdict;

/// By default an integer goes into BDDs if it has at most this many bits.
pub const NARROW_BITS: usize = 6;
/// Where polyhedra fail, integers of up to this many bits are tried in BDDs too.
pub const WIDE_BITS: usize = 12;
/// The effort spent on what only adds to a verdict.
const SIDE_EFFORT: u32 = 5;
/// Large BDDs take far longer than their counted work.
const WHOLE_TABLE_TIME: Duration = Duration::from_secs(1);
pub const NOT_REPLAYED: &str = "a counterexample was found but did not replay";

type Property = Temporal<Condition>;

pub fn observed(formulas: &[&Property]) -> Vec<Formula> {
    formulas.iter().flat_map(|formula| formula.atoms()).map(|atom| atom.formula.clone()).collect()
}

impl Engine {
    fn widest(self) -> usize {
        match self {
            Engine::Auto => NARROW_BITS,
            Engine::Composite => 0,
            Engine::Bdd => usize::MAX,
        }
    }
}

impl Verifier {
    /// Runs `job` on a space for these properties, with no help from other strategies.
    pub(super) fn explore<T>(&self, formulas: &[&Property], job: impl FnMut(&mut Symbolic<'_>) -> T) -> T {
        let observed = observed(formulas);
        let layout = self.layout(&observed, self.options.engine.widest());
        Setting { system: &self.system, layout: &layout, known: &self.known, observed: &observed, oracle: None }
            .explore(job)
    }
}

/// Reports on each formula until all are settled, or one fixpoint would get more than `work`.
pub fn decide(verifier: &Verifier, formulas: &[&Property], work: Option<u64>, mut report: impl FnMut(usize, Decision)) {
    let observed = observed(formulas);
    let auto = verifier.options.engine == Engine::Auto;
    let ask = |bad: Formula, work: u64| verifier.reach(bad, Some(work));
    let layout = &verifier.layout(&observed, verifier.options.engine.widest());
    let Verifier { system, known, .. } = verifier;
    let mut open: Vec<usize> = (0..formulas.len()).collect();
    Setting { system, layout, known, observed: &observed, oracle: auto.then_some(&ask) }.explore(|space| {
        space.escalate(u32::MAX, |space| {
            open.retain(|&at| {
                let formula = formulas[at];
                let Some(decision) = space.attempt_each(fixpoints(formula), || judge(verifier, space, formula)) else {
                    return true;
                };
                tracing::info!(effort = space.effort(), "{formula}: {}", decision.verdict.word());
                let is_open = !decision.is_settled();
                report(at, decision);
                is_open
            });
            (open.is_empty() || work.is_some_and(|work| space.allowance() > work)).then_some(())
        })
    });
}

/// How many fixpoints it takes to evaluate.
fn fixpoints(formula: &Property) -> u64 {
    let own = match formula {
        Temporal::Until(Paths::All, ..) => 2,
        Temporal::Until(..) | Temporal::Eventually(..) | Temporal::Always(..) | Temporal::Fixpoint(..) => 1,
        _ => 0,
    };
    own + formula.operands().into_iter().map(fixpoints).sum::<u64>()
}

fn judge(verifier: &Verifier, space: &Symbolic<'_>, formula: &Property) -> Decision {
    match Labelling::new(space).example(formula, false) {
        Example::Found(witness) => match replayed(space, witness) {
            Some(run) => Decision::violated(run),
            None => Decision::new(Verdict::unknown(NOT_REPLAYED)),
        },
        Example::None => Decision {
            proof: verifier.options.proofs.then(|| proof(verifier, space, formula)).flatten(),
            ..Decision::new(Verdict::Holds)
        },
        Example::Open(part) => Decision::new(Verdict::unknown(format!("the bounds on {part} did not meet"))),
    }
}

fn replayed(space: &Symbolic<'_>, Witness { path, tail }: Witness<Symbolic<'_>>) -> Option<Run> {
    let ending = match tail {
        Tail::Finite => RunEnding::Finite,
        Tail::Loop(at) => RunEnding::Loop(at),
        Tail::Recurrent(core) => RunEnding::Recurrent(space.encoding.formula(&core)),
    };
    let system = space.encoding.system;
    Some(Run { start: path.start, legs: path.moves, ending }.folded(system)).filter(|run| system.replays(run))
}

/// From what the space has kept of the evaluation that has just proved `formula`.
fn proof(verifier: &Verifier, space: &Symbolic<'_>, formula: &Property) -> Option<Proof> {
    let known = verifier.known.clone();
    if !matches!(formula, Temporal::And(_))
        && let Some(bad) = verifier.system.bad_states(formula)
    {
        return Some(Proof { invariant: known.and(space.invariant()), claim: Claim::Never(bad) });
    }
    let (trigger, goal) = verifier.system.response(formula)?;
    let invariant = known.and(if trigger.is_some() { space.invariant() } else { space.domain_formula() });
    let (pending, arguments) = space.termination();
    Some(Proof { invariant, claim: Claim::Response(Response { trigger, goal, pending, arguments }) })
}

/// Whether an initial state gives `formula` this truth, if little effort tells.
fn example(verifier: &Verifier, formula: &Property, truth: bool) -> Option<Option<Run>> {
    verifier.explore(&[formula], |space| {
        space.escalate(SIDE_EFFORT, |space| {
            space.attempt(|| match Labelling::new(space).example(formula, truth) {
                Example::Found(witness) => replayed(space, witness).map(Some),
                Example::None => Some(None),
                Example::Open(_) => None,
            })?
        })
    })
}

pub fn has_no_fair_path(verifier: &Verifier) -> bool {
    let anywhere = Temporal::Atom(Condition { text: "true".to_owned(), formula: Formula::constant(true) });
    matches!(example(verifier, &Temporal::Always(Paths::Some, Box::new(anywhere)), true), Some(None))
}

/// Adds the witness and the table of subformulas, if the options ask for them.
pub fn illustrate(verifier: &Verifier, formula: &Property, decision: &mut Decision) {
    if verifier.options.witnesses && decision.verdict == Verdict::Holds {
        decision.run = example(verifier, formula, true)
            .flatten()
            .filter(|run| !run.legs.is_empty() || !matches!(run.ending, RunEnding::Finite));
    }
    if verifier.options.explain {
        let table = |verifier: &Verifier, reachable: bool| {
            verifier.explore(&[formula], |space| {
                space.set_effort(SIDE_EFFORT - u32::from(reachable));
                if reachable {
                    space.try_harder();
                }
                space.attempt(|| Labelling::new(&*space).table(formula))
            })
        };
        // With nothing assumed, the table speaks of all states and not of the reachable ones alone.
        let unconfined = Verifier { known: Formula::constant(true), ..verifier.clone() };
        let table = within(Some(WHOLE_TABLE_TIME), || table(&unconfined, false)).ok().flatten().or_else(|| {
            let confined = table(verifier, true);
            decision.notes.push(match confined {
                Some(_) => "these sets may leave out states that cannot be reached".to_owned(),
                None => "the sets of the subformulas are too large to list".to_owned(),
            });
            confined
        });
        decision.subformulas = table.unwrap_or_default();
    }
}
