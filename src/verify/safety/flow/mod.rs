//! A question as a control-flow graph, for the strategies that stand on the solver.
//!
//! A *place* fixes the values of the control variables, and no formula of the graph mentions them. An *edge* is a
//! branch of an action between two places, solved into a guard and an update for each variable that it changes.

mod definitions;
mod steps;

use itertools::Itertools;
use rustc_hash::FxHashMap;

pub use definitions::{Definitions, Value, settings};
pub use steps::{successor, valuations};

use super::Question;
use crate::budget;
use crate::model::{Formula, Prover, Restriction, Role, Run, Sort, State, System, Var};
use crate::presburger::{Dim, Int, Linear};

/// Finite variables serve as control only while they give a graph this small.
const MOST_PLACES: usize = 100;
/// The combinations of their values that make it worth a try. Processes side by side reach nearly all of theirs.
const MOST_VALUATIONS: u32 = 256;
const MOST_INTERLEAVINGS: u32 = 32;

pub struct Flow<'a> {
    pub system: &'a System,
    control: Vec<Var>,
    pub places: Vec<Place>,
    pub edges: Vec<Edge>,
}

pub struct Place {
    values: Vec<Int>,
    pub initial: Formula,
    pub bad: Formula,
    /// Holds in every reachable state here.
    pub assumed: Formula,
    pub incoming: Vec<usize>,
    pub outgoing: Vec<usize>,
}

pub struct Edge {
    pub action: usize,
    pub from: usize,
    pub to: usize,
    /// The inputs and next dimensions that the guard and the updates mention besides the current state.
    pub choices: Vec<Dim>,
    pub guard: Formula,
    /// The new value for the current dimension of each variable that changes.
    pub updates: Definitions,
}

impl Edge {
    /// Takes the edge if these choices enable it.
    pub fn take(&self, state: &mut State, choice: impl Fn(Dim) -> Option<Int>) -> bool {
        let enabled = self.guard.holds_at(|dim| choice(dim).unwrap_or_else(|| state[Var::of(dim).index()].clone()));
        if enabled {
            self.update(state, choice);
        }
        enabled
    }

    /// Control variables stay as they are.
    pub fn update(&self, state: &mut State, choice: impl Fn(Dim) -> Option<Int>) {
        let point = |dim| choice(dim).unwrap_or_else(|| state[Var::of(dim).index()].clone());
        let changes = self.updates.0.iter().map(|(&dim, update)| (Var::of(dim), update.at(point))).collect_vec();
        changes.into_iter().for_each(|(var, value)| state[var.index()] = value);
    }

    /// What the guard asks of the choices in this state.
    pub fn guard_at(&self, state: &State) -> Formula {
        let value = |dim| state[Var::of(dim).index()].clone();
        if self.choices.is_empty() {
            return Formula::constant(self.guard.holds_at(value));
        }
        self.guard.substituted(|dim| self.choices.binary_search(&dim).is_err().then(|| Linear::number(value(dim))))
    }
}

impl<'a> Flow<'a> {
    /// The finest graph that is small.
    pub fn new(question: &Question<'a>) -> Flow<'a> {
        let system = question.system;
        let (finite, counter) = (finite_state(system).collect_vec(), program_counter(system));
        let sizes =
            finite.iter().filter(|&&var| Some(var) != counter).filter_map(|&var| system.variable(var).sort.size());
        let is_concurrent = counter.is_none() && system.actions.len() > 1;
        let is_small =
            sizes.fold(1, u32::saturating_mul) <= if is_concurrent { MOST_INTERLEAVINGS } else { MOST_VALUATIONS };
        let finest = is_small.then(|| Flow::split(question, finite, MOST_PLACES)).flatten();
        let by_counter = || Flow::split(question, vec![counter?], usize::MAX);
        // A variable of many values, such as a mode, does as well if each value leads to few others.
        let by_mode = || {
            let (size, mode) =
                finite_state(system).filter_map(|var| Some((system.variable(var).sort.size()?, var))).max()?;
            (size as usize > MOST_PLACES).then(|| Flow::split(question, vec![mode], size as usize))?
        };
        finest.or_else(by_counter).or_else(by_mode).unwrap_or_else(|| Flow::whole(question))
    }

    /// The graph with at most one place.
    pub fn whole(question: &Question<'a>) -> Flow<'a> {
        Flow::split(question, Vec::new(), usize::MAX).expect("one place is within the limit")
    }

    fn split(question: &Question<'a>, control: Vec<Var>, limit: usize) -> Option<Flow<'a>> {
        let system = question.system;
        let mut flow = Flow { system, control, places: Vec::new(), edges: Vec::new() };
        let restrict = Restriction::new(system);
        let branches = system.actions.iter().enumerate().flat_map(|(position, action)| {
            let stays = restrict.after(action);
            action.formula.disjuncts().into_iter().map(move |branch| (position, branch.clone().and(stays.clone())))
        });
        let actions = branches.map(|(action, formula)| (action, settings(system, &formula), formula)).collect_vec();
        let now = flow.control.iter().map(|var| var.now()).collect_vec();
        let mut numbers = FxHashMap::default();
        for values in control_values(system, &system.initial, &now, limit)? {
            flow.place(question, values, &mut numbers);
        }
        let mut from = 0;
        while let Some(values) = flow.places.get(from).map(|place| place.values.clone()) {
            budget::spend(actions.len() / 4);
            for &(action, ref tested, ref formula) in &actions {
                let differs = |(dim, value): (&Dim, &Int)| tested.get(dim).is_some_and(|&v| Int::from(v) != *value);
                if now.iter().zip(&values).any(differs) {
                    continue;
                }
                let formula = fixed(formula, &now, &values);
                let written = flow.control.iter().filter(|var| system.actions[action].changes(**var));
                let next = written.map(|var| var.next()).collect_vec();
                for chosen in control_values(system, &formula, &next, limit)? {
                    let new = |var: &Var| next.iter().position(|&dim| dim == var.next()).map(|at| &chosen[at]);
                    let target =
                        flow.control.iter().zip(&values).map(|(var, old)| new(var).unwrap_or(old).clone()).collect();
                    let to = flow.place(question, target, &mut numbers);
                    flow.connect(action, from, to, &fixed(&formula, &next, &chosen));
                }
            }
            if flow.places.len() > limit || flow.edges.len() / 4 > limit {
                return None;
            }
            from += 1;
        }
        Some(flow)
    }

    fn place(&mut self, question: &Question, values: Vec<Int>, numbers: &mut FxHashMap<Vec<Int>, usize>) -> usize {
        *numbers.entry(values.clone()).or_insert_with(|| {
            let now = self.control.iter().map(|var| var.now()).collect_vec();
            let here = |formula: &Formula| fixed(formula, &now, &values);
            let (initial, bad) = (here(&self.system.initial), here(&question.bad));
            let assumed = here(&self.system.restrict).and(here(&question.known));
            self.places.push(Place { values, initial, bad, assumed, incoming: Vec::new(), outgoing: Vec::new() });
            self.places.len() - 1
        })
    }

    fn connect(&mut self, action: usize, from: usize, to: usize, formula: &Formula) {
        let system = self.system;
        let (mut solved, guard) = Definitions::extract(system, formula, |dim| !self.is_state(dim));
        if guard.as_constant() == Some(false) {
            return;
        }
        let written = system.actions[action].writes.iter().filter(|var| !self.control.contains(var));
        let updates = written.filter_map(|&var| {
            let value = solved.0.remove(&var.next()).unwrap_or_else(|| match system.variable(var).sort {
                Sort::Integer => Value::Term(Linear::dim(var.next())),
                _ => Value::Copy(var.next()),
            });
            let unchanged = matches!(&value, Value::Term(term) if *term == Linear::dim(var.now()));
            (!unchanged).then_some((var.now(), value))
        });
        let updates = Definitions(updates.collect());
        if from != to || !updates.0.is_empty() {
            self.places[from].outgoing.push(self.edges.len());
            self.places[to].incoming.push(self.edges.len());
            let dims = guard.dims().into_iter().chain(updates.0.values().flat_map(Value::dims));
            let choices = dims.filter(|&dim| !self.is_state(dim)).sorted_unstable().dedup().collect();
            self.edges.push(Edge { action, from, to, choices, guard, updates });
        }
    }

    /// Whether the dimension belongs to the current state, not to the choices of a step.
    pub fn is_state(&self, dim: Dim) -> bool {
        !Var::is_next(dim) && !self.system.is_input(Var::of(dim))
    }

    /// The dimensions of the state but for the control variables, in order.
    pub fn data(&self) -> impl Iterator<Item = Dim> {
        self.system.vars().filter(|var| self.is_state(var.now()) && !self.control.contains(var)).map(Var::now)
    }

    /// A run from an initial state in `start` along edges, each into some states that all its sources can reach.
    pub fn run(&self, place: usize, start: Formula, steps: impl Iterator<Item = (usize, Formula)>) -> Option<Run> {
        let system = self.system;
        let mut prover = Prover::new(system);
        let starts = prover.can_hold([&system.initial, &system.restrict, &self.at(place), &start]);
        let mut run = Run::starting_at(starts.then(|| prover.state(system))?);
        for (edge, states) in steps {
            let Edge { action, to, .. } = self.edges[edge];
            let target = Formula::all([self.at(to), states, system.restrict.clone()]);
            run.push(action, successor(system, &run.last_state(), action, &target)?);
        }
        Some(run)
    }

    /// The states of the system at this place.
    pub fn at(&self, place: usize) -> Formula {
        let values = self.control.iter().zip(&self.places[place].values);
        Formula::all(values.map(|(var, value)| self.system.has_value(var.now(), value)))
    }

    /// The states of the system that satisfy the formula of their place.
    pub fn everywhere(&self, formula_at: impl Fn(usize) -> Formula) -> Formula {
        let places = 0..self.places.len();
        let somewhere = Formula::any(places.clone().map(|place| self.at(place)));
        Formula::all(places.map(|place| self.at(place).implies(formula_at(place))).chain([somewhere]))
    }
}

fn finite_state(system: &System) -> impl Iterator<Item = Var> {
    system.vars().filter(|&var| system.variable(var).sort != Sort::Integer && system.variable(var).role == Role::State)
}

/// A variable that every action tests for one value.
pub fn program_counter(system: &System) -> Option<Var> {
    let mut candidates = finite_state(system).collect_vec();
    for action in &system.actions {
        let tested = (!candidates.is_empty()).then(|| settings(system, &action.formula))?;
        candidates.retain(|var| tested.contains_key(&var.now()));
    }
    candidates.into_iter().max_by_key(|&var| system.variable(var).sort.size())
}

fn fixed(formula: &Formula, dims: &[Dim], values: &[Int]) -> Formula {
    if dims.is_empty() {
        return formula.clone();
    }
    formula.substituted(|dim| Some(Linear::number(values[dims.iter().position(|&other| other == dim)?].clone())))
}

/// At least the values that finite dimensions take in the formula's models, unless there are more than `limit`.
fn control_values(system: &System, formula: &Formula, dims: &[Dim], limit: usize) -> Option<Vec<Vec<Int>>> {
    let settled = settings(system, formula);
    match dims.iter().map(|dim| settled.get(dim).map(|&value| value.into())).collect() {
        Some(values) if formula.as_constant() != Some(false) => Some(vec![values]),
        _ => valuations(system, formula, dims, limit),
    }
}
