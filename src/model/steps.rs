//! The states from which actions have steps, as formulas.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Action, Formula, Simplifier, State, System, Var, assignments, exists, satisfy};
use crate::presburger::Linear;

/// The conjuncts of `restrict`, found by variable so that each action meets only its own.
pub struct Restriction<'a> {
    conjuncts: Vec<&'a Formula>,
    by_variable: FxHashMap<Var, Vec<usize>>,
}

impl<'a> Restriction<'a> {
    pub fn new(system: &'a System) -> Restriction<'a> {
        Restriction::to(&system.restrict)
    }

    /// The same for any other set of states.
    pub fn to(states: &'a Formula) -> Restriction<'a> {
        let (conjuncts, mut by_variable) = (states.conjuncts(), FxHashMap::<_, Vec<_>>::default());
        for (at, conjunct) in conjuncts.iter().enumerate() {
            conjunct.dims().into_iter().for_each(|dim| by_variable.entry(Var::of(dim)).or_default().push(at));
        }
        Restriction { conjuncts, by_variable }
    }

    /// In no particular order.
    pub fn vars(&self) -> impl Iterator<Item = Var> {
        self.by_variable.keys().copied()
    }

    /// The conjuncts that mention some of `vars`.
    pub fn on(&self, vars: &[Var]) -> impl Iterator<Item = &'a Formula> {
        let touched = vars.iter().filter_map(|var| self.by_variable.get(var)).flatten().sorted().dedup();
        touched.map(|&at| self.conjuncts[at])
    }

    /// What a step of `action` from inside `restrict` must satisfy to stay there.
    pub fn after(&self, action: &Action) -> Formula {
        Formula::all(self.on(&action.writes).map(|conjunct| action.after(conjunct)))
    }
}

impl System {
    /// The states from which some next values and inputs satisfy `steps`.
    pub fn sources(&self, steps: &Formula) -> Formula {
        let chosen = |dim: &u32| Var::is_next(*dim) || self.is_input(Var::of(*dim));
        exists(self, &steps.dims().into_iter().filter(chosen).collect(), steps)
    }

    /// Where some step of an action that satisfies `steps` leads from `state`. `restrict` plays no part.
    pub fn successor(&self, state: &State, action: usize, steps: &Formula) -> Option<State> {
        let action = &self.actions[action];
        let given = |dim| !Var::is_next(dim) && !self.is_input(Var::of(dim));
        let step = action.formula.clone().and(steps.clone());
        let step = step.substituted(|dim| given(dim).then(|| Linear::number(state[Var::of(dim).index()].clone())));
        // Most steps only assign, and need no solver.
        let (assigned, rest) = assignments(self, &step);
        let chosen = match rest.as_constant() {
            Some(possible) => possible.then_some(None)?,
            None => Some(satisfy(self, &rest)?),
        };
        let point =
            |dim| assigned.get(&dim).cloned().or_else(|| chosen.as_ref().map(|point| point(dim))).unwrap_or_default();
        let mut next = state.clone();
        let inputs = step.dims().into_iter().filter(|&dim| !Var::is_next(dim));
        inputs.for_each(|dim| next[Var::of(dim).index()] = point(dim));
        action.writes.iter().for_each(|var| next[var.index()] = point(var.next()));
        Some(next)
    }

    /// Of the states inside `restrict`, those from which no step leads to a different one.
    pub fn deadlock(&self) -> Formula {
        let (restriction, mut inside) = (Restriction::new(self), Simplifier::new(self, &self.restrict));
        Formula::all(self.actions.iter().map(|action| {
            !inside.simplified(&self.sources(&action.formula.clone().and(self.changes(action, &restriction))))
        }))
    }

    pub fn is_deadlock(&self, state: &State) -> bool {
        let restriction = Restriction::new(self);
        self.actions
            .iter()
            .enumerate()
            .all(|(at, action)| self.successor(state, at, &self.changes(action, &restriction)).is_none())
    }

    /// The steps of an action that lead to a different state inside `restrict`.
    fn changes(&self, action: &Action, restriction: &Restriction<'_>) -> Formula {
        let kept = action.writes.iter().map(|&var| self.variable(var).sort.equality(var.next(), var.now()));
        restriction.after(action).and(!Formula::all(kept))
    }
}
