//! The moves of a relational system, which the solver finds one at a time.

use std::sync::Arc;

use fastrand::Rng;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Model, Move, Moves, Reread, State, Subject};
use crate::budget::MILLISECOND;
use crate::model::{self, Formula, Guards, Prover, Restriction, Role, Run, Specification, System, Var};
use crate::outcome::{Value, Verdict};
use crate::presburger::{Constraint, Dim, Int, Linear};
use crate::source::{Diagnostic, Source};
use crate::verify::{Options, Verifier};

const EVALUATION_WORK: u64 = 5000 * MILLISECOND;
/// The most rounds of a counterexample's cycle that become moves of their own.
const UNFOLDED: usize = 100;
/// How far from one solution a random integer is looked for, at the start and in a step.
const START_REACH: i64 = 4;
const STEP_REACHES: [i64; 3] = [3, 20, 200];

pub struct Relational<'a> {
    system: &'a System,
    restriction: Restriction<'a>,
    guards: Guards<'a>,
    reread: Reread<'a>,
    /// If set, states keep only their finite variables, and the integers are any that satisfy this.
    pub blurred: Option<Formula>,
}

/// The ways to take one action from one state, or to start.
struct Choice {
    action: Option<usize>,
    /// What the step leaves no choice about. Most steps only assign, and need no search.
    assigned: FxHashMap<Dim, Int>,
    /// What remains then.
    formula: Formula,
    /// The dimensions whose values tell the ways apart.
    chosen: Vec<Dim>,
}

impl Choice {
    fn new(system: &System, action: Option<usize>, formula: &Formula, chosen: Vec<Dim>) -> Choice {
        let (assigned, formula) = model::assignments(system, formula);
        Choice { action, assigned, formula, chosen }
    }

    /// In the prover's last solution.
    fn value(&self, prover: &Prover<'_>, dim: Dim) -> Int {
        self.assigned.get(&dim).cloned().unwrap_or_else(|| prover.value(dim))
    }

    fn open(&self) -> impl Iterator<Item = Dim> {
        self.chosen.iter().copied().filter(|dim| !self.assigned.contains_key(dim))
    }
}

impl<'a> Relational<'a> {
    pub fn new(system: &'a System, reread: Reread<'a>) -> Relational<'a> {
        Relational { system, restriction: Restriction::new(system), guards: Guards::new(system), reread, blurred: None }
    }

    fn is_kept(&self, var: Var) -> bool {
        let variable = self.system.variable(var);
        variable.role != Role::Input && (self.blurred.is_none() || variable.sort.size().is_some())
    }

    /// `goal` speaks of the state after the move.
    fn choice(&self, from: Option<(&State, usize)>, goal: &Formula) -> Choice {
        let system = self.system;
        let Some((state, at)) = from else {
            let chosen = system.vars().filter(|&var| self.is_kept(var)).map(Var::now).collect();
            let formula = Formula::all([system.initial.clone(), system.restrict.clone(), goal.clone()]);
            return Choice::new(system, None, &formula, chosen);
        };
        let action = &system.actions[at];
        let goal = action.after(goal);
        let known = |dim| {
            (!Var::is_next(dim) && self.is_kept(Var::of(dim)))
                .then(|| Linear::number(state[Var::of(dim).index()].clone()))
        };
        let mut formula = action.formula.substituted(known);
        if formula.as_constant() != Some(false) {
            let around = Formula::all([self.restriction.after(action), goal].into_iter().chain(self.blurred.clone()));
            formula = formula.and(around.substituted(known));
        }
        let chosen = action.writes.iter().filter(|&&var| self.is_kept(var)).map(|var| var.next()).collect();
        Choice::new(system, Some(at), &formula, chosen)
    }

    fn origins<'s>(&mut self, from: Option<&'s State>) -> Vec<Option<(&'s State, usize)>> {
        let Some(state) = from else { return vec![None] };
        match self.blurred {
            Some(_) => (0..self.system.actions.len()).map(|at| Some((state, at))).collect(),
            None => self.guards.open_at(state).iter().map(|&at| Some((state, at))).collect(),
        }
    }

    fn prover(&self, choice: &Choice) -> Option<Prover<'a>> {
        let mut prover = (choice.formula.as_constant() != Some(false)).then(|| Prover::new(self.system))?;
        prover.assert(&choice.formula);
        prover.can_hold([]).then_some(prover)
    }

    /// The move that the prover's last solution stands for.
    fn solved(&self, from: Option<&State>, choice: &Choice, prover: &Prover<'_>) -> Move {
        let system = self.system;
        let mut state = from.cloned().unwrap_or_else(|| State::zeros(system.variables.len()));
        choice.chosen.iter().for_each(|&dim| state[Var::of(dim).index()] = choice.value(prover, dim));
        let action = from.zip(choice.action).map(|(from, action)| {
            // The parts of a composed action are told by all the values of its step.
            system.step_name(action, |dim| match Var::of(dim) {
                var if Var::is_next(dim) && system.actions[action].changes(var) => choice.value(prover, dim),
                var if self.is_kept(var) => from[var.index()].clone(),
                var => choice.value(prover, var.now()),
            })
        });
        Move { action, state, probability: None }
    }

    /// Asserts a random value for `dim`, or one as close to it as the formula allows.
    fn settle(&self, prover: &mut Prover<'_>, dim: Dim, reach: i64, rng: &mut Rng) {
        let found = prover.value(dim);
        let wishes: Vec<Formula> = match self.system.variable(Var::of(dim)).sort.size() {
            Some(size) => (0..3).map(|_| self.system.has_value(dim, &rng.u32(..size).into())).collect(),
            None => {
                let near = [reach, reach / 2, reach / 4].map(|reach| &found + Int::from(rng.i64(-reach..=reach)));
                let beyond = Constraint::at_most(&Linear::number(near[0].clone()), &Linear::dim(dim));
                let beyond = Formula::from(beyond).negated_if(near[0] < found);
                near.iter().map(|value| self.system.has_value(dim, value)).chain([beyond]).collect()
            }
        };
        let granted = wishes.iter().any(|wish| prover.can_hold([wish]));
        let value = if granted { prover.value(dim) } else { found };
        prover.assert(&self.system.has_value(dim, &value));
        prover.can_hold([]);
    }

    /// The model read again for `formula`, and for each of its variables the same one here.
    fn read(&self, formula: &Source) -> Result<(Specification, Vec<Option<Var>>), Diagnostic> {
        let Subject::Relational(other) = (self.reread)(formula)? else {
            unreachable!("a model is read the same way each time")
        };
        let kept = self.system.vars().filter(|&var| self.is_kept(var));
        let mut own: FxHashMap<_, _> = kept.map(|var| (self.system.variable(var).name.as_str(), var)).collect();
        let same = other.system.variables.iter().map(|variable| own.remove(variable.name.as_str())).collect_vec();
        let unmatched =
            other.system.variables.iter().zip(&same).any(|(v, same)| v.role != Role::Input && same.is_none());
        if unmatched || !own.is_empty() {
            return Err(Diagnostic::new("no formula can be evaluated while one counted instance is kept apart"));
        }
        Ok((other, same))
    }
}

/// A run as moves, with one for each long folded stretch.
pub fn moves_of(system: &System, run: &Run) -> Vec<Move> {
    let mut path = vec![Move { action: None, state: run.start.clone(), probability: None }];
    for leg in &run.legs {
        let steps = || leg.steps.iter().filter_map(|step| Some((step.action?, step)));
        let Some(times) = leg.times.to_usize().filter(|&times| times <= UNFOLDED) else {
            let cycle = steps().map(|(action, _)| &system.actions[action].name).join(", ");
            let action = Some(format!("({cycle}) x {}", leg.times));
            path.push(Move { action, state: leg.last_state(), probability: None });
            continue;
        };
        for (round, (action, step)) in (0..times).cartesian_product(steps()) {
            let state = step.state_in_round(&round.into());
            let action = Some(system.step_name(action, system.across(&path[path.len() - 1].state, &state)));
            path.push(Move { action, state, probability: None });
        }
    }
    path
}

impl Model for Relational<'_> {
    fn moves(&mut self, from: Option<&State>, most: usize, goal: Option<&Source>) -> Result<Moves, Diagnostic> {
        let goal = goal.map(|goal| self.read(goal)).transpose()?.map(|(other, same)| {
            let formula = other.system.state_formula(&other.properties[0].formula);
            let formula = formula.ok_or_else(|| Diagnostic::new("expected a formula about one state"))?;
            Ok::<_, Diagnostic>(formula.renamed(|dim| same[Var::of(dim).index()].map_or(dim, Var::now)))
        });
        let goal = goal.transpose()?.unwrap_or_default();
        let choices = self.origins(from).into_iter().map(|origin| self.choice(origin, &goal));
        let mut open = choices.filter_map(|choice| Some((self.prover(&choice)?, choice))).collect_vec();
        // In rounds, so that an action with endless outcomes hides no other.
        let mut found = Vec::new();
        while !open.is_empty() && found.len() < most {
            open.retain_mut(|(prover, choice)| {
                found.push((choice.action, self.solved(from, choice, prover)));
                prover.assert(&!Formula::all(choice.open().map(|dim| self.system.has_value(dim, &prover.value(dim)))));
                prover.can_hold([])
            });
        }
        found.sort_by_key(|(action, _)| *action);
        Ok(Moves { list: found.into_iter().map(|(_, next)| next).collect(), complete: open.is_empty() })
    }

    fn pick(&mut self, from: Option<&State>, rng: &mut Rng) -> Result<Option<Move>, Diagnostic> {
        let mut origins = self.origins(from);
        rng.shuffle(&mut origins);
        let mut choices = origins.into_iter().map(|origin| self.choice(origin, &Formula::default()));
        let Some((mut prover, choice)) = choices.find_map(|choice| Some((self.prover(&choice)?, choice))) else {
            return Ok(None);
        };
        let mut open = choice.open().collect_vec();
        rng.shuffle(&mut open);
        let reach = if from.is_some() { STEP_REACHES[rng.usize(..STEP_REACHES.len())] } else { START_REACH };
        open.into_iter().for_each(|dim| self.settle(&mut prover, dim, reach, rng));
        Ok(Some(self.solved(from, &choice, &prover)))
    }

    fn show(&self, before: Option<&State>, state: &State) -> Vec<(String, Value)> {
        self.system.changes_shown(before, state, |var| self.is_kept(var))
    }

    /// Checks the formula as a property of the system that starts in `state`.
    fn holds(&mut self, state: &State, formula: &Source) -> Result<bool, Diagnostic> {
        let (Specification { mut system, properties, .. }, same) = self.read(formula)?;
        let here = system
            .vars()
            .zip(same)
            .filter_map(|(var, own)| Some(system.variable(var).sort.has_value(var.now(), &state[own?.index()])));
        system.initial = Formula::all(here.collect_vec());
        let weakened = system.legend.with_sizes.is_some();
        let is_local = system.state_formula(&properties[0].formula).is_some();
        let decision =
            Verifier::new(Arc::new(system), Options::default())?.decide_within(&properties[0].formula, EVALUATION_WORK);
        match decision.map(|decision| decision.verdict) {
            Some(Verdict::Holds) => Ok(true),
            // `fair:` in a counted module admits paths that fixed instances would not.
            Some(Verdict::Violated) if is_local || !weakened => Ok(false),
            _ => Err(Diagnostic::new("this formula was not decided here").with_help("`alv check --spec` tries harder")),
        }
    }
}
