//! The actions that may have a step from a state, kept up to date as the state changes.

use std::collections::BTreeSet;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Formula, State, System, Var, pinned};
use crate::budget;
use crate::presburger::Int;

pub struct Guards<'a> {
    system: &'a System,
    /// For each action, its conjuncts that only test the state.
    tests: Vec<Formula>,
    /// The actions to test again when a variable takes or leaves this value, or with `None` when it changes at all.
    watchers: FxHashMap<(Var, Option<Int>), Vec<usize>>,
    state: Option<State>,
    open: BTreeSet<usize>,
}

impl<'a> Guards<'a> {
    pub fn new(system: &'a System) -> Guards<'a> {
        let (mut tests, mut watchers) = (Vec::new(), FxHashMap::<_, Vec<_>>::default());
        for (at, action) in system.actions.iter().enumerate() {
            let mut own = Vec::new();
            for conjunct in action.formula.conjuncts() {
                budget::spend(2);
                let dims = conjunct.dims();
                if dims.iter().all(|&dim| !Var::is_next(dim) && !system.is_input(Var::of(dim))) {
                    let value = pinned(system, conjunct.signed().0).map(|(_, value)| value);
                    dims.iter().for_each(|&dim| watchers.entry((Var::of(dim), value.clone())).or_default().push(at));
                    own.push(conjunct.clone());
                }
            }
            tests.push(Formula::all(own));
        }
        Guards { system, tests, watchers, state: None, open: BTreeSet::new() }
    }

    /// In order, the actions whose tests `state` passes. It takes time for what differs from the state before.
    pub fn open_at(&mut self, state: &State) -> &BTreeSet<usize> {
        // If the budget ends below, the next call starts afresh.
        let stale = match self.state.take() {
            None => (0..self.tests.len()).collect_vec(),
            Some(before) => {
                let keys =
                    |var: Var| [None, Some(&before), Some(state)].map(|at| (var, at.map(|at| at[var.index()].clone())));
                let watching =
                    before.differences(state).into_iter().flat_map(keys).filter_map(|key| self.watchers.get(&key));
                watching.flatten().copied().sorted_unstable().dedup().collect()
            }
        };
        for at in stale {
            if self.system.satisfies(state, &self.tests[at]) {
                self.open.insert(at)
            } else {
                self.open.remove(&at)
            };
        }
        self.state = Some(state.clone());
        &self.open
    }
}
