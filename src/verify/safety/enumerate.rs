//! Breadth-first search through single states, for systems that reach only a few, scattered too widely to generalise.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::flow::{Flow, Value, valuations};
use super::{Answer, Question, is_vast};
use crate::budget;
use crate::model::{Formula, Sorts, State, System, Var};
use crate::presburger::{Dim, Int};

/// The invariant lists every state, and its certificate has to stay within reach of other solvers.
const MOST_STATES: usize = 30_000;
const MOST_VARIABLES: usize = 32;
/// Of the initial states of a place, and of the outcomes of one step.
const MOST_CHOICES: usize = 32;

struct Visit {
    place: usize,
    state: State,
    /// The visit and the edge that led here.
    source: Option<(usize, usize)>,
}

pub fn enumerate(question: &Question<'_>) -> Option<Answer> {
    let system = question.system;
    if system.variables.len() > MOST_VARIABLES || system.vars().all(|var| system.size(var.now()).is_some()) {
        return None;
    }
    let flow = Flow::new(&Question { known: Formula::default(), ..question.clone() });
    let dims = flow.data().collect_vec();
    let mut visits = Vec::new();
    for (place, conditions) in flow.places.iter().enumerate() {
        for values in
            valuations(system, &conditions.initial.clone().and(conditions.assumed.clone()), &dims, MOST_CHOICES)?
        {
            let state = system.vars().map(|var| pick(&dims, &values, var.now()).unwrap_or_default()).collect();
            visits.push(Visit { place, state, source: None });
        }
    }
    let mut seen: FxHashSet<_> = visits.iter().map(|visit| (visit.place, visit.state.clone())).collect();
    let outcomes = flow.edges.iter().map(|edge| {
        let read = edge.updates.0.values().flat_map(Value::dims);
        read.filter(|dim| edge.choices.contains(dim)).sorted().dedup().collect_vec()
    });
    let outcomes = outcomes.collect_vec();
    for number in 0..MOST_STATES {
        let Some((place, state)) = visits.get(number).map(|visit| (&flow.places[visit.place], visit.state.clone()))
        else {
            let at = |place| {
                visits
                    .iter()
                    .filter(|visit| visit.place == place)
                    .map(|visit| &visit.state)
                    .sorted_by(|a, b| a.iter().cmp(b.iter()))
                    .collect_vec()
            };
            return Some(Answer::Safe(flow.everywhere(|place| one_of(system, &dims, &at(place)))));
        };
        if system.satisfies(&state, &place.bad) {
            return run_to(&flow, &dims, &visits, number);
        }
        if is_vast(&state) {
            return None;
        }
        for &position in &place.outgoing {
            let (edge, chosen) = (&flow.edges[position], &outcomes[position]);
            for values in valuations(system, &edge.guard_at(&state), chosen, MOST_CHOICES)? {
                budget::spend(4 + dims.len() / 2);
                let mut next = state.clone();
                edge.update(&mut next, |dim| pick(chosen, &values, dim));
                if seen.insert((edge.to, next.clone())) {
                    visits.push(Visit { place: edge.to, state: next, source: Some((number, position)) });
                }
            }
        }
        if visits.len() >= MOST_STATES {
            break;
        }
    }
    None
}

fn pick(dims: &[Dim], values: &[Int], dim: Dim) -> Option<Int> {
    Some(values[dims.binary_search(&dim).ok()?].clone())
}

/// The sorted states as a tree of tests.
fn one_of(system: &System, dims: &[Dim], states: &[&State]) -> Formula {
    let Some((&dim, later)) = dims.split_first() else { return Formula::constant(!states.is_empty()) };
    let at = Var::of(dim).index();
    budget::spend(3);
    let groups = states.chunk_by(|a, b| a[at] == b[at]);
    Formula::any(groups.map(|group| system.has_value(dim, &group[0][at]).and(one_of(system, later, group))))
}

fn run_to(flow: &Flow, dims: &[Dim], visits: &[Visit], last: usize) -> Option<Answer> {
    let path = std::iter::successors(Some(&visits[last]), |visit| Some(&visits[visit.source?.0])).collect_vec();
    let states = |visit: &Visit| one_of(flow.system, dims, &[&visit.state]);
    let (first, later) = path.split_last()?;
    let steps = later.iter().rev().filter_map(|visit| Some((visit.source?.1, states(visit))));
    flow.run(first.place, states(first), steps).map(Answer::Unsafe)
}
