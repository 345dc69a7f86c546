//! Lower bounds on variables, their negations, and the terms that guards compare.
//!
//! Each starts at its least initial value. When a step can break one, even from inside all the others, it is lowered
//! to what that step guarantees, and the steps that relied on it are looked at again. What remains is inductive.

use std::collections::VecDeque;

use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

use super::cases::{Case, Cases};
use crate::model::Var;
use crate::presburger::{Constraint, Dim, Int, Linear, Polyhedron};

/// A bound that keeps sinking is given up.
const MOST_LOWERINGS: usize = 4;
/// Each step that writes a variable must look at all its terms, so there are at most this many from guards.
const MOST_TERMS: usize = 16;
/// In constraints. A narrower case stays whole, since floors may rule it out through any of its parts.
const WIDE_CASE: usize = 64;

/// `term >= least` in every reachable state.
pub struct Floor {
    term: Linear,
    least: Option<Int>,
    /// What `restrict` guarantees.
    given: Option<Int>,
    lowerings: usize,
}

impl Floor {
    pub fn constraint(&self) -> Option<Constraint> {
        Some(Constraint::non_negative(self.term.clone().plus(-self.least.as_ref()?)))
    }

    pub fn is_news(&self) -> bool {
        self.least > self.given
    }
}

#[derive(Default)]
struct Floors {
    all: Vec<Floor>,
    by_dim: FxHashMap<Dim, Vec<usize>>,
}

pub fn floors(cases: &Cases) -> Vec<Floor> {
    let mut floors = Floors::candidates(cases);
    let mut readers: FxHashMap<usize, Vec<usize>> = FxHashMap::default();
    let steps = cases.steps.iter().flat_map(|case| floors.pieces(case)).collect_vec();
    let relevant = steps.iter().map(|case| floors.relevant_to(case)).collect_vec();
    for (case, used) in relevant.iter().enumerate() {
        used.iter().for_each(|&floor| readers.entry(floor).or_default().push(case));
    }
    let (mut pending, mut is_pending): (VecDeque<_>, Vec<_>) = (0..steps.len()).map(|at| (at, true)).unzip();
    while let Some(at) = pending.pop_front() {
        is_pending[at] = false;
        for lowered in floors.lower(&steps[at], &relevant[at]) {
            pending.extend(readers[&lowered].iter().filter(|&&case| !std::mem::replace(&mut is_pending[case], true)));
        }
    }
    floors.all
}

impl Floors {
    fn candidates(cases: &Cases) -> Floors {
        let (mut floors, system) = (Floors::default(), cases.system);
        let is_integer = |dim: Dim| {
            !Var::is_next(dim) && dim < cases.first_indicator() && cases.dims_of(Var::of(dim)).contains(&dim)
        };
        for dim in system.vars().map(Var::now).filter(|&dim| is_integer(dim)) {
            floors.add(&Linear::dim(dim));
            floors.add(&-&Linear::dim(dim));
        }
        let restricted = cases.split(&system.restrict, &|_| false).into_iter().exactly_one().ok();
        for term in restricted
            .iter()
            .flat_map(Polyhedron::constraints)
            .flat_map(Constraint::halves)
            .filter(|term| term.dims().all(is_integer))
        {
            if let Some(floor) = floors.add(&term) {
                floor.given = floor.given.take().max(Some(-term.constant));
            }
        }
        let guards = cases.steps.iter().flat_map(|case| case.steps.constraints()).flat_map(Constraint::halves);
        for term in guards.chain(cases.initial.iter().flat_map(|set| set.constraints()).flat_map(Constraint::halves)) {
            if term.terms().len() > 1 && term.dims().all(is_integer) {
                floors.add(&term);
            }
        }
        let mut probes = cases.initial.iter().map(Polyhedron::probe).collect_vec();
        for floor in &mut floors.all {
            let least = probes.iter_mut().map(|probe| probe.lower_bound(&floor.term)).min().flatten();
            floor.least = least.max(floor.given.clone());
        }
        floors
    }

    /// The floor for a term, whatever its constant.
    fn add(&mut self, term: &Linear) -> Option<&mut Floor> {
        let mut same = self.by_dim.get(&term.dims().next()?).into_iter().flatten().copied();
        if let Some(at) = same.find(|&at| self.all[at].term.terms() == term.terms()) {
            return Some(&mut self.all[at]);
        }
        if term.terms().len() > MOST_TERMS
            || term.dims().any(|dim| self.by_dim.get(&dim).is_some_and(|floors| floors.len() >= MOST_TERMS))
        {
            return None;
        }
        term.dims().for_each(|dim| self.by_dim.entry(dim).or_default().push(self.all.len()));
        self.all.push(Floor { term: term.clone().plus(-&term.constant), least: None, given: None, lowerings: 0 });
        self.all.last_mut()
    }

    /// A wide case as its independent parts, so that a floor that sinks does not bring up the whole again.
    /// What the terms of one floor become is said in one part. Parts that write nothing are dropped, which only adds steps.
    fn pieces(&self, case: &Case) -> Vec<Case> {
        let constraints = case.steps.constraints();
        if constraints.len() <= WIDE_CASE {
            return vec![case.clone()];
        }
        let outcomes = self.relevant_to(case).into_iter().map(|at| case.after(&self.all[at].term)).collect_vec();
        let terms = || constraints.iter().map(|c| &c.term).chain(&outcomes);
        let last = terms().flat_map(Linear::dims).chain(case.written.iter().map(|dim| dim + 1)).max().unwrap_or(0);
        let mut links = UnionFind::new(last as usize + 1);
        terms().flat_map(|term| term.dims().tuple_windows()).for_each(|(a, b)| _ = links.union(a, b));
        let mut parts =
            constraints.iter().cloned().into_group_map_by(|c| c.term.dims().next().map(|dim| links.find(dim)));
        let written = case.written.iter().copied().into_group_map_by(|dim| links.find(dim + 1));
        let piece = |(root, written)| {
            let steps = Polyhedron::new(parts.remove(&Some(root)).unwrap_or_default());
            Case { steps: steps.expect("the whole has a point"), written }
        };
        written.into_iter().sorted().map(piece).collect()
    }

    fn relevant_to(&self, case: &Case) -> Vec<usize> {
        let dims = case.steps.dims().chain(case.written.iter().copied());
        let floors = dims.filter_map(|dim| self.by_dim.get(&dim)).flatten().copied();
        floors.filter(|&at| self.all[at].least.is_some()).sorted().dedup().collect()
    }

    /// Lowers the floors that the case can break, and returns them.
    fn lower(&mut self, case: &Case, relevant: &[usize]) -> Vec<usize> {
        let at_risk = |floor: &Floor| floor.is_news() && floor.term.dims().any(|dim| case.writes(dim));
        let mut broken = relevant.iter().copied().filter(|&at| at_risk(&self.all[at])).collect_vec();
        let inside =
            (!broken.is_empty()).then(|| case.steps.with(relevant.iter().filter_map(|&at| self.all[at].constraint())));
        let Some(inside) = inside.flatten() else { return Vec::new() };
        let (mut with_floors, mut alone) = (inside.probe(), case.steps.probe());
        broken.retain(|&at| {
            let floor = &mut self.all[at];
            let after = case.after(&floor.term);
            let least = with_floors.lower_bound(&after);
            if least >= floor.least {
                return false;
            }
            floor.lowerings += 1;
            let least = if floor.lowerings == 1 { least } else { alone.lower_bound(&after).min(least) };
            floor.least = least.filter(|_| floor.lowerings <= MOST_LOWERINGS).max(floor.given.clone());
            true
        });
        broken
    }
}
