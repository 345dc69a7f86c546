//! The most probable paths that count against a violated bound.
//!
//! Paths are extended in the order of their probability. Where a path can only gain from reaching a
//! state sooner, each state is passed a few times; elsewhere, a few times at each step. A search that
//! grows too large turns to extending the longest path, and so finds probable paths, if not the best.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Outcome;
use super::answer::Evidence;
use super::backward::Problem;
use super::graph::{Graph, States};
use super::step::Moves;
use crate::budget;
use crate::outcome::{Ending, Finding, Step, Trace};
use crate::presburger::Int;
use crate::program::Chain;

const PATHS: usize = 3;
/// The nodes of a search before it hurries, and before it gives up.
const PATIENCE: usize = 1 << 18;
const MAX_NODES: usize = 1 << 22;
/// In a longer path, every run of one action is folded.
const LONG_PATH: usize = 1000;

/// A path, by its last state and the node of the rest.
#[derive(Clone, Copy)]
struct Node {
    state: u32,
    parent: Option<u32>,
    time: u64,
    /// The negated logarithm of its probability, which itself could underflow.
    cost: f64,
}

struct Path {
    probability: f64,
    states: Vec<Vec<u64>>,
    /// Whether it counts because it never leaves its last state.
    stays: bool,
}

struct Search<'p, 'a> {
    graph: &'p Graph<'a>,
    problem: &'p Problem,
    /// For the complement of an unbounded until, the states from which the goal can still be met.
    hopeful: Option<Vec<bool>>,
    nodes: Vec<Node>,
    queue: BinaryHeap<(u64, Reverse<u64>, u32)>,
    /// The earliest steps at which a state was passed. Unless sooner is better, each step counts apart.
    passes: FxHashMap<(u32, Option<u64>), [u64; PATHS]>,
    is_hurried: bool,
}

impl Search<'_, '_> {
    fn enqueue(&mut self, number: usize) {
        let Node { time, cost, .. } = self.nodes[number];
        self.queue.push((if self.is_hurried { time } else { 0 }, Reverse(cost.to_bits()), number as u32));
    }

    fn add(&mut self, targets: impl Iterator<Item = (u32, f64)>, parent: Option<u32>) {
        let (time, cost) =
            parent.map(|parent| self.nodes[parent as usize]).map_or((0, 0.0), |node| (node.time + 1, node.cost));
        for moves in targets.sorted_by_key(|(state, _)| *state).collect_vec().chunk_by(|a, b| a.0 == b.0) {
            let chance: f64 = moves.iter().map(|(_, chance)| chance).sum();
            self.nodes.push(Node { state: moves[0].0, parent, time, cost: cost + chance.min(1.0).ln().abs() });
            self.enqueue(self.nodes.len() - 1);
            budget::spend(2);
        }
    }

    fn stays(&self, state: usize) -> bool {
        let targets = self.graph.matrix.row(state).0;
        !targets.is_empty() && targets.iter().all(|&target| target as usize == state)
    }

    /// Whether the path meets the until, once that is known.
    fn meets(&self, Node { state, time, .. }: Node) -> Option<bool> {
        let (Problem { hold, goal, from, to, .. }, state) = (self.problem, state as usize);
        if time >= *from && goal.contains(state) || self.stays(state) && hold.contains(state) {
            return Some(goal.contains(state));
        }
        let is_hopeless = time >= *from && self.hopeful.as_ref().is_some_and(|hopeful| !hopeful[state]);
        (!hold.contains(state) || Some(time) == *to || is_hopeless).then_some(false)
    }

    fn may_pass(&mut self, Node { state, time, .. }: Node) -> bool {
        let sooner_is_better = time >= self.problem.from && !(self.problem.negated && self.problem.to.is_some());
        let soonest = self.passes.entry((state, (!sooner_is_better).then_some(time))).or_insert([u64::MAX; PATHS]);
        let time = if self.problem.to.is_some() { time } else { 0 };
        let may_pass = time < soonest[if self.is_hurried { 0 } else { PATHS - 1 }];
        soonest[PATHS - 1] = soonest[PATHS - 1].min(time);
        soonest.sort_unstable();
        may_pass
    }

    /// The last nodes of the paths.
    fn run(&mut self, wanted: usize) -> Vec<Node> {
        let mut found = Vec::new();
        while found.len() < wanted
            && self.nodes.len() < MAX_NODES
            && let Some((_, _, number)) = self.queue.pop()
        {
            let node = self.nodes[number as usize];
            match self.meets(node) {
                Some(meets) => found.extend((meets != self.problem.negated).then_some(node)),
                None if self.may_pass(node) => {
                    let (targets, chances) = self.graph.matrix.row(node.state as usize);
                    self.add(targets.iter().copied().zip(chances.iter().copied()), Some(number));
                }
                None => {}
            }
            if self.nodes.len() > PATIENCE && !self.is_hurried {
                if !found.is_empty() {
                    break;
                }
                self.is_hurried = true;
                std::mem::take(&mut self.queue).into_iter().for_each(|(_, _, number)| self.enqueue(number as usize));
            }
        }
        found.sort_by(|a, b| a.cost.total_cmp(&b.cost));
        found
    }

    fn path(&self, last: Node) -> Path {
        let backwards = std::iter::successors(Some(last), |node| node.parent.map(|parent| self.nodes[parent as usize]));
        let mut states = backwards.map(|node| self.graph.state(node.state as usize)).collect_vec();
        states.reverse();
        let is_at_goal = last.time >= self.problem.from && self.problem.goal.contains(last.state as usize);
        Path { probability: (-last.cost).exp(), states, stays: !is_at_goal && self.stays(last.state as usize) }
    }
}

/// The trace that is one state.
pub fn standing(chain: &Chain, state: &[u64]) -> Trace {
    Trace { steps: vec![Step::single(None, chain.program.show(None, state))], ending: Ending::Finite }
}

impl Graph<'_> {
    /// Gives `finding` a start state as its trace, and then the paths, if they can be found.
    pub fn illustrate(&mut self, evidence: Evidence, finding: &mut Finding) -> Outcome<()> {
        let start = if let Evidence::Paths(_, start) = evidence { start } else { None };
        let origins = match start {
            Some(state) => vec![(state as u32, 1.0)],
            None => self.start_numbers.iter().copied().zip(self.starts.chances.iter().copied()).collect(),
        };
        finding.trace = Some(standing(self.stepper.chain, &self.state(origins[0].0 as usize)));
        let roots: States = origins.iter().map(|(state, _)| *state as usize).collect();
        let (problem, wanted) = match evidence {
            Evidence::Paths(bound, _) => {
                (self.pose(&if bound.is_upper() { bound.paths } else { bound.paths.complement() }, &roots)?, PATHS)
            }
            Evidence::States(goal) => {
                let horizon = (!goal.is_disjoint(&roots)).then_some(0);
                let region = self.explore(&roots, horizon, |_, state, _| !goal.contains(state))?;
                (Problem { hold: region.open.clone(), region, goal, from: 0, to: None, negated: false }, 1)
            }
        };
        let (paths, is_hurried) = self.search(problem, origins, wanted);
        for Path { probability, states, stays } in paths {
            let mut trace = self.replay(&states)?;
            if stays {
                trace.ending = Ending::Loop { step: trace.steps.len() - 1, action: None };
            }
            finding.paths.push((probability, trace));
        }
        if let Some((_, trace)) = finding.paths.first() {
            finding.trace = Some(trace.clone());
        }
        if wanted == 1 {
            finding.paths.clear();
        } else if is_hurried {
            finding.notes.push("there are too many paths to be sure that none is more probable than these".to_owned());
        }
        Ok(())
    }

    /// The paths, and whether the search had to hurry.
    fn search(&self, mut problem: Problem, origins: Vec<(u32, f64)>, wanted: usize) -> (Vec<Path>, bool) {
        let from = std::mem::take(&mut problem.from);
        let hopeful = (problem.negated && problem.to.is_none()).then(|| self.differing(&mut problem, Ordering::Less));
        problem.from = from;
        let (nodes, queue, passes) = Default::default();
        let mut search = Search { graph: self, problem: &problem, hopeful, nodes, queue, passes, is_hurried: false };
        search.add(origins.into_iter(), None);
        let ends = search.run(wanted);
        (ends.into_iter().map(|end| search.path(end)).collect(), search.is_hurried)
    }

    /// Names each step by the most probable rule that makes it.
    fn replay(&mut self, states: &[Vec<u64>]) -> Outcome<Trace> {
        let chain = self.stepper.chain;
        let (mut trace, mut moves) = (standing(chain, &states[0]), Moves::<f64>::new(chain));
        let mut origin = &states[0];
        for (position, (before, after)) in states.iter().tuple_windows().enumerate() {
            moves.truncate(0);
            self.stepper.moves(before, &mut moves)?;
            let taken = (0..moves.len()).rev().filter(|&at| moves.state(at) == after);
            let taken = taken
                .max_by(|&a, &b| moves.chances[a].total_cmp(&moves.chances[b]))
                .expect("a step of the graph is a move");
            let mut step = Step::single(moves.name(taken, chain), Vec::new());
            let repeats =
                position > 0 && (states.len() > LONG_PATH || before == after && states[position - 1] == *before);
            match trace.steps.pop_if(|earlier| repeats && earlier.actions == step.actions) {
                Some(earlier) => step.times = earlier.times + Int::ONE,
                None => origin = before,
            }
            step.changes = chain.program.show(Some(origin), after);
            trace.steps.push(step);
        }
        Ok(trace)
    }
}
