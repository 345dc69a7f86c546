//! The concrete steps behind a symbolic move between two known states.

use std::collections::BTreeMap;

use super::Symbolic;
use crate::model::{Leg, State, Step, Var};
use crate::presburger::{Constraint, Dim, Int, Linear, Polyhedron};
use crate::sets::{Atom, Direction, Shortcut, Transition};

/// How many rounds to take singly before and after the evenly spaced ones. A closure promises that
/// the last choice works.
const PEELINGS: [(usize, usize); 4] = [(0, 0), (1, 0), (1, 1), (2, 2)];

/// For each integer that a cycle has written: its value in round 0, and its drift.
type Unknowns = BTreeMap<Var, (Linear, Linear)>;

impl Symbolic<'_> {
    pub(super) fn single_step(&self, transition: &Transition, from: &State, to: &State) -> Option<Leg> {
        transition
            .actions
            .iter()
            .find_map(|&action| Some(Leg::single(Some(action), self.with_inputs(action, from, to)?)))
    }

    /// `to`, with inputs that let the action lead there from `from`.
    fn with_inputs(&self, action: usize, from: &State, to: &State) -> Option<State> {
        let system = self.encoding.system;
        let action = &system.actions[action];
        if from.differences(to).into_iter().any(|var| !system.is_input(var) && !action.changes(var)) {
            return None;
        }
        let value = |dim: Dim| Linear::number(if Var::is_next(dim) { to } else { from }[Var::of(dim).index()].clone());
        let on_inputs = action.formula.substituted(|dim| (!system.is_input(Var::of(dim))).then(|| value(dim)));
        if let Some(truth) = on_inputs.as_constant() {
            return truth.then(|| to.clone());
        }
        let typed = self.encoding.controlled(self.encoding.valid(on_inputs.dims()));
        let inputs = self.encoding.pick(self.encoding.region(&on_inputs, true).intersection(&typed).atoms().first()?);
        Some(system.vars().map(|var| if system.is_input(var) { &inputs } else { to }[var.index()].clone()).collect())
    }

    /// The rounds of a shortcut's cycle that lead from `from` to `to`.
    pub(super) fn rounds(&self, shortcut: &Shortcut, from: &State, to: &State) -> Option<Vec<Leg>> {
        let value = |dim: Dim| Linear::number(if Var::is_next(dim) { to } else { from }[Var::of(dim).index()].clone());
        let on_rounds =
            |c: &Constraint| c.with_term(c.term.substituted(|dim| (dim < shortcut.rounds).then(|| value(dim))));
        let counts = Polyhedron::new(shortcut.transition.numbers.constraints().iter().map(on_rounds))?;
        let total = counts.smallest(&[Linear::dim(shortcut.rounds)]).sample(shortcut.rounds);
        let controls = self.controls_around(&shortcut.cycle.steps, from)?;
        PEELINGS.into_iter().find_map(|(before, after)| {
            let middle = &total - Int::from(before + after);
            let lengths = match middle.is_positive() {
                true => [vec![Int::ONE; before], vec![middle], vec![Int::ONE; after]].concat(),
                false => vec![Int::ONE; total.to_usize()?],
            };
            self.stretches(&shortcut.cycle.steps, &controls, &lengths, from, to)
        })
    }

    /// A state after each step, right in its finite variables, on a way from `home` back to it.
    fn controls_around(&self, steps: &[Transition], home: &State) -> Option<Vec<State>> {
        let mut control = self.encoding.control_at(home);
        let mut leads_home = vec![control.clone()];
        for step in steps[1..].iter().rev() {
            leads_home.push(step.control_image(Direction::Backward, leads_home.last()?));
        }
        let mut states = Vec::new();
        for (step, goal) in steps.iter().zip(leads_home.iter().rev()) {
            let choices =
                Some(&step.control_image(Direction::Forward, &control) & goal).filter(|choices| !choices.is_false())?;
            let mut state = self.encoding.pick(&Atom::new(choices, Polyhedron::universe()));
            self.encoding.layout.numeric().for_each(|var| state[var.index()] = home[var.index()].clone());
            control = self.encoding.control_at(&state);
            states.push(state);
        }
        Some(states)
    }

    /// Solves for legs of these lengths. Constraints are convex, so those of a leg's first rounds
    /// and of its last one speak for all.
    fn stretches(
        &self,
        steps: &[Transition],
        controls: &[State],
        lengths: &[Int],
        from: &State,
        to: &State,
    ) -> Option<Vec<Leg>> {
        let at = |unknowns: &Unknowns, var: Var, round: &Int| match unknowns.get(&var) {
            Some((base, drift)) => base + &drift.scaled(round),
            None => Linear::number(from[var.index()].clone()),
        };
        let mut fresh = (0..).map(Linear::dim);
        let mut constraints = Vec::new();
        let mut written: Vec<Var> = steps.iter().flat_map(|step| step.written.iter().copied()).collect();
        written.sort_unstable();
        written.dedup();
        let mut before: BTreeMap<Var, Linear> =
            written.iter().map(|&var| (var, Linear::number(from[var.index()].clone()))).collect();
        let mut legs: Vec<Vec<Unknowns>> = Vec::new();
        for length in lengths {
            let last = length - Int::ONE;
            let mut unknown = |needed: bool| if needed { fresh.next().unwrap_or_default() } else { Linear::default() };
            let mut states: Vec<Unknowns> =
                vec![before.iter().map(|(&var, value)| (var, (value.clone(), unknown(!last.is_zero())))).collect()];
            for step in steps {
                let mut after = states.last()?.clone();
                after.extend(step.written.iter().map(|&var| (var, (unknown(true), unknown(!last.is_zero())))));
                for round in [Int::ZERO, Int::ONE.min(last.clone()), last.clone()] {
                    let value = |dim: Dim| {
                        Some(at(if Var::is_next(dim) { &after } else { states.last()? }, Var::of(dim), &round))
                    };
                    constraints
                        .extend(step.numbers.constraints().iter().map(|c| c.with_term(c.term.substituted(value))));
                }
                states.push(after);
            }
            let (start, end) = (&states[0], states.last()?);
            for &var in written.iter().filter(|_| !last.is_zero()) {
                constraints.push(Constraint::equal(&start[&var].1, &end[&var].1));
                constraints.push(Constraint::equal(&at(start, var, &Int::ONE), &end[&var].0));
            }
            before = written.iter().map(|&var| (var, at(end, var, &last))).collect();
            legs.push(states);
        }
        constraints.extend(before.iter().map(|(var, value)| Constraint::zero(value.clone().plus(-&to[var.index()]))));
        let solution = Polyhedron::new(constraints)?;

        let state = |unknowns: &Unknowns, control: &State, round: &Int| {
            let mut state = control.clone();
            written
                .iter()
                .for_each(|&var| state[var.index()] = at(unknowns, var, round).value(|dim| solution.sample(dim)));
            state
        };
        let leg = |(states, times): (&Vec<Unknowns>, &Int)| {
            let step = |at: usize| {
                let ends = |round: Int| {
                    (
                        state(&states[at], &controls[(at + steps.len() - 1) % steps.len()], &round),
                        state(&states[at + 1], &controls[at], &round),
                    )
                };
                self.drifting_step(&steps[at], ends(Int::ZERO), (!times.is_one()).then(|| ends(Int::ONE)))
            };
            Some(Leg { steps: (0..steps.len()).map(step).collect::<Option<_>>()?, times: times.clone() })
        };
        legs.iter().zip(lengths).map(leg).collect()
    }

    /// The step with these ends in its first round and, if it has one, in its second.
    fn drifting_step(
        &self,
        transition: &Transition,
        first: (State, State),
        second: Option<(State, State)>,
    ) -> Option<Step> {
        transition.actions.iter().find_map(|&action| {
            let state = self.with_inputs(action, &first.0, &first.1)?;
            let later = second.as_ref().map_or(Some(state.clone()), |(from, to)| self.with_inputs(action, from, to))?;
            Some(Step::drifting(Some(action), state, &later))
        })
    }
}
