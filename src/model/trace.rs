//! A run in the user's names.

use itertools::Itertools;

use super::replay::holds_throughout;
use super::roster::Roster;
use super::{Leg, Run, RunEnding, Sort, State, Step, System, Var};
use crate::outcome::{self, Ending, Trace, Value};
use crate::presburger::{Dim, Int};

/// A folded leg of at most so many steps is written out, if that lets its actors be named.
const LONGEST_UNFOLDED: usize = 12;
/// A loop of counters is gone round until the instances are back too, but no more often than this.
const MOST_LAPS: usize = 8;

/// A trace in the making. With a roster it shows the counted instances, and without one their counters.
struct Narrator<'a> {
    system: &'a System,
    roster: Option<Roster<'a>>,
    /// The actions, how often they are taken, and the state and roster after that.
    entries: Vec<(Vec<String>, Int, State, Option<Roster<'a>>)>,
}

impl System {
    pub fn trace(&self, run: &Run) -> Trace {
        let named = (!self.legend.crowds.is_empty()).then(|| Roster::new(self, &run.start)).flatten();
        let narrate = |roster| Narrator { system: self, roster, entries: Vec::new() }.narrate(run);
        named.and_then(|roster| narrate(Some(roster))).or_else(|| narrate(None)).expect("counters can always be shown")
    }

    /// The values of `to` that differ from those of `from`, or else all, for the variables that are to be `shown`.
    pub fn changes_shown(&self, from: Option<&State>, to: &State, shown: impl Fn(Var) -> bool) -> Vec<(String, Value)> {
        let changed = from.map_or_else(|| self.vars().collect(), |from| from.differences(to));
        let value = |var: Var| (self.variable(var).name.clone(), self.variable(var).sort.value(&to[var.index()]));
        crate::budget::spend(changed.len());
        changed.into_iter().filter(|&var| shown(var)).map(value).collect()
    }

    /// What a trace calls a step. The members of a crowd get their numbers only along a whole run.
    pub fn step_name(&self, action: usize, point: impl Fn(Dim) -> Int + Copy) -> String {
        match self.legend.crowds.is_empty() {
            true => self.parts_taken(action, point).join(" & "),
            false => self.actions[action].name.clone(),
        }
    }

    /// The names of the parts of a composition that take a step, or else the action's own.
    fn parts_taken(&self, action: usize, point: impl Fn(Dim) -> Int + Copy) -> Vec<String> {
        let parts = self.legend.meanings.get(action).into_iter().flat_map(|meaning| &meaning.parts);
        let taken = parts.filter(|part| part.fired.holds_at(point) && !part.preempted.holds_at(point));
        let mut names = taken.map(|part| part.name.clone()).dedup().collect_vec();
        names.extend(names.is_empty().then(|| self.actions[action].name.clone()));
        names
    }

    /// Whether the same parts take each step of a folded leg in every round after the first.
    fn has_uniform_parts(&self, leg: &Leg) -> bool {
        let (last, count) = (&leg.times - Int::ONE, leg.steps.len());
        leg.steps.iter().enumerate().all(|(at, step)| {
            let point = |dim, round: &Int| {
                let from = leg.steps[(at + count - 1) % count].state_in_round(&(round - Int::from(at == 0)));
                self.across(&from, &step.state_in_round(round))(dim)
            };
            step.action
                .and_then(|action| self.legend.meanings.get(action))
                .into_iter()
                .flat_map(|meaning| &meaning.parts)
                .all(|part| {
                    let taken = part.fired.clone().and(!part.preempted.clone());
                    let is_taken = taken.holds_at(|dim| point(dim, &last));
                    holds_throughout(&taken.negated_if(!is_taken), point, &Int::ONE, &last)
                })
        })
    }

    /// The value of each dimension in a step between two states.
    pub fn across<'s>(&'s self, from: &'s State, to: &'s State) -> impl Fn(Dim) -> Int + Copy + 's {
        move |dim| {
            let chosen = Var::is_next(dim) || self.is_input(Var::of(dim));
            if chosen { &to[Var::of(dim).index()] } else { &from[Var::of(dim).index()] }.clone()
        }
    }
}

impl<'a> Narrator<'a> {
    fn narrate(mut self, run: &Run) -> Option<Trace> {
        self.record(Vec::new(), Int::ONE, run.start.clone());
        let (stem, cycle) = run.legs.split_at(if let RunEnding::Loop(at) = run.ending { at } else { run.legs.len() });
        stem.iter().try_for_each(|leg| self.leg(leg))?;
        let ending = match &run.ending {
            RunEnding::Finite => Ending::Finite,
            RunEnding::Recurrent(set) => Ending::Recurrent(self.system.show(set)),
            RunEnding::Loop(_) => self.laps(cycle)?,
        };
        Some(Trace { steps: self.shown(), ending })
    }

    fn laps(&mut self, cycle: &[Leg]) -> Option<Ending> {
        let mut starts = Vec::new();
        while starts.len() < MOST_LAPS {
            starts.push(self.entries.len() - 1);
            cycle.iter().try_for_each(|leg| self.leg(leg))?;
            if let Some(&step) = starts.iter().find(|&&at| self.entries[at].3 == self.roster) {
                return Some(Ending::Loop { step, action: self.entries.pop()?.0.pop() });
            }
        }
        None
    }

    fn record(&mut self, actions: Vec<String>, times: Int, state: State) {
        self.entries.push((actions, times, state, self.roster.clone()));
    }

    /// The rounds of a folded leg are all taken by the same instances, or each by a new one.
    /// The first few are written out if neither fits them.
    fn leg(&mut self, leg: &Leg) -> Option<()> {
        if leg.times.is_one() {
            return leg.steps.iter().try_for_each(|step| self.step(step, step.state.clone()));
        }
        let is_uniform = self.system.has_uniform_parts(leg);
        let last_names = self.round_names(leg, &(&leg.times - Int::ONE));
        for round in (0..=LONGEST_UNFOLDED.div_ceil(leg.steps.len())).map(Int::from) {
            let left = &leg.times - &round;
            let is_long = &leg.times * Int::from(leg.steps.len()) > Int::from(LONGEST_UNFOLDED);
            // The first round of a composition may be taken by other parts than the rest.
            let names = self.round_names(leg, &round);
            let is_steady = is_uniform && names == last_names;
            let plain = || {
                leg.steps
                    .iter()
                    .map(|step| step.action.map(|at| self.system.actions[at].name.clone()).into_iter().collect())
            };
            let names = if is_steady { names } else { plain().collect() };
            if !left.is_one()
                && (is_steady || !is_uniform || round.is_positive())
                && (self.folded(leg, &names, &left, &Int::ONE).is_some()
                    || is_long && self.folded(leg, &names, &left, &left).is_some())
            {
                return Some(());
            }
            leg.steps.iter().try_for_each(|step| self.step(step, step.state_in_round(&round)))?;
            if left.is_one() {
                return Some(());
            }
        }
        None
    }

    /// The parts that take each step of a round.
    fn round_names(&self, leg: &Leg, round: &Int) -> Vec<Vec<String>> {
        let mut from = match round.is_zero() {
            true => self.entries[self.entries.len() - 1].2.clone(),
            false => leg.steps[leg.steps.len() - 1].state_in_round(&(round - Int::ONE)),
        };
        let names = |step: &Step| {
            let before = std::mem::replace(&mut from, step.state_in_round(round));
            step.action
                .map(|action| self.system.parts_taken(action, self.system.across(&before, &from)))
                .unwrap_or_default()
        };
        leg.steps.iter().map(names).collect()
    }

    /// Keeps the last rounds of a leg folded, with each actor standing for so many instances.
    fn folded(&mut self, leg: &Leg, parts: &[Vec<String>], rounds: &Int, actors: &Int) -> Option<()> {
        let (mut roster, mut moved, end) = (self.roster.clone(), Vec::new(), leg.last_state());
        let mut names = Vec::new();
        for (action, parts) in leg.steps.iter().zip(parts).filter_map(|(step, parts)| Some((step.action?, parts))) {
            names.push(match &mut roster {
                Some(roster) => {
                    let actor = roster.act(action, actors, &mut moved, None)?;
                    parts.iter().map(|name| actor.rename(name)).join(" & ")
                }
                None => parts.join(" & "),
            });
        }
        let consistent =
            roster.as_ref().is_none_or(|roster| roster.matches(&end)) && (!actors.is_one() || roster == self.roster);
        consistent.then(|| {
            self.roster = roster;
            self.record(names, rounds.clone(), end);
        })
    }

    fn step(&mut self, step: &Step, state: State) -> Option<()> {
        let mut names = Vec::new();
        if let Some(action) = step.action {
            let point = self.system.across(&self.entries.last()?.2, &state);
            let mut parts = self.system.parts_taken(action, point);
            if let Some(roster) = &mut self.roster {
                let actor = roster.act(action, &Int::ONE, &mut Vec::new(), Some(&point))?;
                parts = parts.iter().map(|name| actor.rename(name)).collect();
            }
            names.push(parts.join(" & "));
        }
        self.record(names, Int::ONE, state);
        Some(())
    }

    fn shown(self) -> Vec<outcome::Step> {
        let (system, start) = (self.system, &self.entries[0].2);
        let mut hidden =
            system.vars().map(|var| system.is_input(var) || system.legend.trades == Some(var)).collect_vec();
        for crowd in &system.legend.crowds {
            let counters = crowd.states.iter().map(|state| state.0).filter(|_| self.roster.is_some());
            let absent = system.vars().filter(|&var| !crowd.has_apart(start) && crowd.is_apart(system, var));
            counters.chain(absent).chain(crowd.apart).for_each(|var| hidden[var.index()] = true);
        }
        let mut before: Option<(State, Option<Roster<'a>>)> = None;
        let step = |(actions, times, state, roster): (_, _, State, Option<Roster<'a>>)| {
            let (earlier, earlier_roster) = before.replace((state.clone(), roster.clone())).unzip();
            let mut changes = system.changes_shown(earlier.as_ref(), &state, |var| !hidden[var.index()]);
            if let Some((roster, last)) = roster.zip(self.roster.as_ref()) {
                changes.extend(roster.locals(earlier_roster.flatten().as_ref(), last));
            }
            outcome::Step { actions, times, changes }
        };
        self.entries.into_iter().map(step).collect()
    }
}

impl Sort {
    /// How a value of this sort is shown.
    pub fn value(&self, value: &Int) -> Value {
        match self {
            Sort::Boolean => Value::Boolean(value.is_one()),
            Sort::Integer => Value::Integer(value.clone()),
            Sort::Enumerated(names) => match value.to_usize().and_then(|at| names.get(at)) {
                Some(name) => name.parse().map_or_else(|_| Value::Name(name.clone()), Value::Integer),
                None => Value::Undefined,
            },
        }
    }
}
