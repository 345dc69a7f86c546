//! Safety of counter systems, by upward-closed sets of markings.
//!
//! The net has at least the runs of the system. So what cannot be covered in it is an invariant
//! of the system, while a run that it finds counts only if the system can take it too.

mod backward;
mod exclusion;
mod fences;
mod forward;
mod net;
mod recognise;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use backward::Outcome;
use fences::Fence;
use net::{Marking, Place, Rule};
use recognise::{Places, as_bounds};

use super::{Answer, Question};
use crate::budget;
use crate::model::{Formula, Node, Run, Sort, State, Var, satisfy};
use crate::presburger::{Constraint, Int, Linear};

pub fn cover(question: &Question<'_>) -> Option<Answer> {
    let (mut net, places) = recognise::recognise(question)?;
    let dead = net.drop_dead_rules();
    match backward::search(&net, &dead)? {
        Outcome::Safe(fences, markings) => {
            tracing::debug!(fences = fences.len(), markings = markings.len(), "no target can be covered");
            let mut atoms = FxHashMap::default();
            let mut short = |entry: &(Place, i64)| atoms.entry(*entry).or_insert_with(|| !places.has(*entry)).clone();
            let uncovered = markings.iter().map(|marking| Formula::any(marking.0.iter().map(&mut short)));
            Some(Answer::Safe(Formula::all(fences.iter().map(|fence| places.within(fence)).chain(uncovered))))
        }
        Outcome::Covered(need, rules) => {
            let mut run = Run::starting_at(places.start(&need)?);
            for rule in rules.iter().map(|at| &net.rules[*at]) {
                run.push(rule.action, places.step(rule, run.last_state())?);
            }
            question.system.satisfies(&run.last_state(), &question.bad).then_some(Answer::Unsafe(run))
        }
    }
}

/// The places of one finite variable, with their weights.
type Group = Vec<(Place, i64)>;

impl Places<'_> {
    /// The place has at least this many tokens.
    fn has(&self, (place, count): (Place, i64)) -> Formula {
        match self.meanings[place as usize] {
            (var, None) => Constraint::non_negative(Linear::dim(var.now()).plus(-count)).into(),
            _ if count > 1 => Formula::constant(false),
            (var, Some(0)) if self.system.variable(var).sort == Sort::Boolean => !Formula::flag(var.now()),
            (var, Some(value)) => Formula::is(var.now(), value),
        }
    }

    fn within(&self, fence: &Fence) -> Formula {
        let weighted = (0..).zip(fence.weights.iter().copied());
        if fence.bound == 0 {
            return Formula::all(weighted.filter(|entry| entry.1 > 0).map(|(place, _)| !self.has((place, 1))));
        }
        let (mut counters, mut groups) = (Vec::new(), Vec::<Group>::new());
        for ((var, finite), group) in
            &weighted.chunk_by(|entry| (self.meanings[entry.0 as usize].0, self.meanings[entry.0 as usize].1.is_some()))
        {
            let group = group.collect_vec();
            if !finite {
                counters.push((var.now(), Int::from(-group[0].1)));
            } else if group.iter().any(|entry| entry.1 > 0) {
                groups.push(group);
            }
        }
        self.leaves_room(&groups, &Linear::new(counters, Int::ZERO), fence.bound, &mut FxHashMap::default())
    }

    /// `room` less the weights of the values that `groups` have, plus `counters`, is not negative.
    fn leaves_room(
        &self,
        groups: &[Group],
        counters: &Linear,
        room: i64,
        known: &mut FxHashMap<(usize, i64), Formula>,
    ) -> Formula {
        budget::spend(2);
        if let Some(formula) = known.get(&(groups.len(), room)) {
            return formula.clone();
        }
        let formula = match groups.split_first() {
            _ if room < 0 => Formula::constant(false),
            None => Constraint::non_negative(counters.clone().plus(room)).into(),
            Some((group, rest)) => {
                let weights = group.iter().map(|entry| entry.1).chain([0]).sorted().dedup();
                Formula::all(weights.map(|weight| {
                    let heavy = group.iter().filter(|entry| entry.1 == weight).map(|entry| self.has((entry.0, 1)));
                    let applies = if weight == 0 { Formula::constant(true) } else { Formula::any(heavy) };
                    applies.implies(self.leaves_room(rest, counters, room - weight, known))
                }))
            }
        };
        known.insert((groups.len(), room), formula.clone());
        formula
    }

    /// An initial state that has the tokens of `need`: the least one that the bounds allow, if that will do.
    fn start(&self, need: &Marking) -> Option<State> {
        let system = self.system;
        let wanted =
            [system.initial.clone(), system.restrict.clone()].into_iter().chain(need.0.iter().map(|e| self.has(*e)));
        let wanted = Formula::all(wanted);
        let mut state = State::zeros(system.variables.len());
        for conjunct in wanted.conjuncts() {
            match conjunct.node() {
                Node::Is(dim, value) => state[Var::of(*dim).index()] = Int::from(*value),
                Node::Holds(constraint) => {
                    if let Some((var, [Some(least), _])) = as_bounds(constraint) {
                        state[var.index()] = Int::from(least).max(state[var.index()].clone());
                    }
                }
                _ => {}
            }
        }
        if system.satisfies(&state, &wanted) {
            return Some(state);
        }
        satisfy(system, &wanted).map(|point| system.vars().map(|var| point(var.now())).collect())
    }

    /// The state after a rule, unless the rule would have to lose tokens.
    fn step(&self, rule: &Rule, before: State) -> Option<State> {
        budget::spend(4 + rule.updates.len());
        let count = |place: Place| match self.meanings[place as usize] {
            (var, None) => before[var.index()].clone(),
            (var, Some(value)) => Int::from(before[var.index()] == Int::from(value)),
        };
        let mut after = before.clone();
        for update in &rule.updates {
            let sources = update.sources.0.iter().map(|&(place, weight)| count(place) * Int::from(weight));
            match self.meanings[update.place as usize] {
                (var, None) => after[var.index()] = sources.fold(Int::from(update.constant), |sum, part| sum + part),
                (var, Some(value)) if update.constant > 0 => after[var.index()] = Int::from(value),
                _ => {}
            }
        }
        rule.guard.most.iter().all(|&(place, most)| count(place) <= Int::from(most)).then_some(after)
    }
}
