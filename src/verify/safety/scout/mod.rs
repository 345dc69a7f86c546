//! A search through single states that goes first where something is new, for bugs that lie deep.
//!
//! A state that gives a finite variable a value never seen before opens an *episode*, to which its
//! descendants belong. Inside an episode, a state is *novel* if it has a value that is new there, and the
//! others wait far longer. All episodes advance at one pace, so a counter that grows for ever starves none.

mod dice;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use dice::{Circuit, Dice};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{Answer, Question, is_vast};
use crate::budget;
use crate::model::{Formula, Restriction, Run, Sort, State, System, satisfy};
use crate::presburger::{Constraint, Int};
use crate::verify::parameters;

/// Of all the states kept together.
const MOST_VALUES: usize = 1 << 22;
/// Of a step that has a choice.
const ROLLS: usize = 3;
/// How many novel states of its episode go before one that is not.
const DELAY: usize = 16;

struct Visit {
    state: State,
    /// The visit and the action that led here.
    source: Option<(usize, usize)>,
    episode: usize,
}

#[derive(Default)]
struct Frontier {
    visits: Vec<Visit>,
    seen: FxHashSet<State>,
    /// Each value of a variable, by episode; `None` stands for all of them.
    values: FxHashSet<(Option<usize>, usize, Int)>,
    /// For each episode, how many of its states were not novel, and how many were.
    episodes: Vec<[usize; 2]>,
    waiting: BinaryHeap<Reverse<(usize, usize)>>,
}

pub fn scout(question: &Question<'_>) -> Option<Answer> {
    let mut found = None;
    find_each(question.system, std::slice::from_ref(&question.bad), |_, run| found = Some(run()));
    found.map(Answer::Unsafe)
}

/// Calls `found` with each target that it reaches and a way to get the run, until none is left or it has no room.
pub fn find_each(system: &System, targets: &[Formula], mut found: impl FnMut(usize, &dyn Fn() -> Run)) {
    let (mut circuit, restriction) = (Circuit::default(), Restriction::new(system));
    let mut open = targets.iter().map(|target| circuit.add(system, target)).enumerate().collect_vec();
    let mut steps = Vec::new();
    for (at, action) in system.actions.iter().enumerate() {
        let branches = action.formula.disjuncts().into_iter();
        steps.extend(branches.map(|branch| (at, circuit.add(system, &branch.clone().and(restriction.after(action))))));
    }
    let (mut dice, mut frontier) = (Dice::new(system, &circuit), Frontier::default());
    starts(system).for_each(|start| frontier.add(system, start, None));
    while let Some(Reverse((_, number))) = frontier.waiting.pop() {
        let state = frontier.visits[number].state.clone();
        dice.stand_at(&state);
        open.extract_if(.., |(_, gate)| dice.holds(*gate)).for_each(|(at, _)| found(at, &|| frontier.run_to(number)));
        if open.is_empty() || frontier.visits.len() * (state.len() + 8) > MOST_VALUES {
            return;
        }
        budget::spend(1 + (state.len() + steps.len()) / 8);
        for &(action, gate) in &steps {
            for _ in 0..ROLLS {
                if let Some(next) = dice.roll(&state, &system.actions[action], gate) {
                    frontier.add(system, next, Some((number, action)));
                }
                if !dice.has_chosen {
                    break;
                }
            }
        }
    }
}

/// Any initial state, and one in which each parameter and crowd has some size.
fn starts(system: &System) -> impl Iterator<Item = State> {
    let roomy = parameters::sizes(system).into_iter().map(|size| Constraint::non_negative(size.plus(-3)).into());
    [Formula::constant(true), Formula::all(roomy)].into_iter().filter_map(|wish| {
        let point = satisfy(system, &system.starts().and(wish))?;
        Some(system.vars().map(|var| point(var.now())).collect())
    })
}

impl Frontier {
    fn add(&mut self, system: &System, state: State, source: Option<(usize, usize)>) {
        budget::spend(2 + state.len() / 4);
        if is_vast(&state) || !self.seen.insert(state.clone()) {
            return;
        }
        let parent = source.map(|(number, _)| &self.visits[number]);
        let mut changed = parent.map_or_else(|| system.vars().collect(), |parent| parent.state.differences(&state));
        changed.retain(|&var| !system.is_input(var));
        let mut is_new = |episode, at: usize| self.values.insert((episode, at, state[at].clone()));
        let finite = changed.iter().filter(|&&var| system.variable(var).sort != Sort::Integer);
        let opens = finite.filter(|var| is_new(None, var.index())).count() > 0;
        let episode = parent.filter(|_| !opens).map_or(self.episodes.len(), |parent| parent.episode);
        let is_novel = changed.iter().filter(|var| is_new(Some(episode), var.index())).count() > 0;
        self.episodes.resize(self.episodes.len().max(episode + 1), [0, 0]);
        let count = &mut self.episodes[episode][usize::from(is_novel)];
        *count += 1;
        self.waiting.push(Reverse((if is_novel { *count } else { DELAY * *count }, self.visits.len())));
        self.visits.push(Visit { state, source, episode });
    }

    fn run_to(&self, last: usize) -> Run {
        let path =
            std::iter::successors(Some(&self.visits[last]), |visit| Some(&self.visits[visit.source?.0])).collect_vec();
        let mut run = Run::starting_at(path[path.len() - 1].state.clone());
        for visit in path.into_iter().rev() {
            visit.source.into_iter().for_each(|(_, action)| run.push(action, visit.state.clone()));
        }
        run
    }
}
