//! A seeded random walk that ticks off goals, and prefers the actions that have not fired yet.

use fastrand::Rng;
use itertools::Itertools;

use super::survey::Goal;
use crate::budget;
use crate::model::{Formula, Guards, Prover, Restriction, State, System};
use crate::presburger::{Constraint, Linear};

/// A walk ends after so many steps in which no new action fires.
const PATIENCE: usize = 60;
/// The size that parameters and crowds are first tried with, since little happens at zero.
const GENEROUS: i32 = 3;

pub struct Walk<'a> {
    system: &'a System,
    restriction: &'a Restriction<'a>,
    guards: Guards<'a>,
    goals: &'a [Goal],
    pub attained: Vec<bool>,
    rng: Rng,
}

impl<'a> Walk<'a> {
    pub fn new(system: &'a System, restriction: &'a Restriction<'a>, goals: &'a [Goal]) -> Walk<'a> {
        Walk {
            system,
            restriction,
            guards: Guards::new(system),
            goals,
            attained: vec![false; goals.len()],
            rng: Rng::with_seed(0),
        }
    }

    fn is_done(&self) -> bool {
        !self.attained.contains(&false)
    }

    /// Walks from a crowded initial state with small parameters, in which limits are soon met, and
    /// then from one with large parameters.
    pub fn set_out(&mut self) {
        let system = self.system;
        let mut prover = Prover::new(system);
        prover.assert(&system.initial);
        prover.assert(&system.restrict);
        let sizes = system.integer_parameters().collect_vec();
        let crowds = system.legend.crowds.iter().map(|crowd| crowd.counted());
        let large = |size: Linear| Formula::from(Constraint::non_negative(size.plus(-GENEROUS)));
        let small = sizes.iter().map(|size| Constraint::equal(size, &Linear::number(1)).into()).collect_vec();
        for wishes in [small, sizes.into_iter().map(large).collect()] {
            if self.is_done() {
                return;
            }
            let mut granted = Vec::new();
            for wish in crowds.clone().map(large).chain(wishes) {
                if prover.can_hold(granted.iter().chain([&wish])) {
                    granted.push(wish);
                }
            }
            if prover.can_hold(&granted) {
                self.wander(prover.state(self.system));
            }
        }
    }

    /// Goes on from each state that a newly fired action leads to, and at random when there is none.
    pub fn wander(&mut self, start: State) {
        let (mut pending, mut fruitless) = (vec![start], 0);
        while let Some(state) = pending.pop().filter(|_| fruitless < PATIENCE && !self.is_done()) {
            let fresh = self.visit(&state);
            fruitless = if fresh.is_empty() { fruitless + 1 } else { 0 };
            pending.extend(fresh);
            if pending.is_empty() {
                pending.extend(self.random_step(&state));
            }
        }
    }

    /// Ticks off the goals that `state` attains, and returns where the newly fired actions lead.
    fn visit(&mut self, state: &State) -> Vec<State> {
        let mut fresh = Vec::new();
        for (at, goal) in self.goals.iter().enumerate() {
            self.attained[at] = self.attained[at]
                || match goal {
                    Goal::Holds(formula) => self.system.satisfies(state, formula),
                    Goal::Fires(ways) => {
                        let next = ways.iter().find_map(|(action, steps)| self.step(state, *action, steps));
                        next.map(|next| fresh.push(next)).is_some()
                    }
                };
        }
        fresh
    }

    fn random_step(&mut self, state: &State) -> Option<State> {
        let mut order = self.guards.open_at(state).iter().copied().collect_vec();
        self.rng.shuffle(&mut order);
        let mut successors = order.into_iter().filter_map(|action| self.step(state, action, &Formula::constant(true)));
        successors.find(|next| next != state)
    }

    fn step(&mut self, state: &State, at: usize, steps: &Formula) -> Option<State> {
        budget::spend(1);
        let action = &self.system.actions[at];
        let possible = self.guards.open_at(state).contains(&at);
        possible.then(|| self.system.successor(state, at, &steps.clone().and(self.restriction.after(action))))?
    }
}
