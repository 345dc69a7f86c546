//! From a run of the system to a derivation of `false` by the clauses as they were written.
//!
//! The run fixes the clauses taken and the arguments that simplification left. The other
//! arguments, and the predicates in between, are found by solving each stretch again.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Horn;
use super::layout::Location;
use super::lower::Lowering;
use super::terms::{Term, Type};
use crate::model::{Leg, Run, State, System, satisfy};
use crate::outcome::{Ending, Step, Trace, Value};
use crate::presburger::{Dim, Int, Linear};

/// In a longer repetition, the arguments that cannot matter are not followed.
const LONGEST_UNROLLING: usize = 2000;

/// The arguments of a predicate, each unless it is unknown.
type Arguments = Vec<Option<Int>>;

struct Derivation<'a> {
    horn: &'a mut Horn,
    /// Of the predicate derived last.
    arguments: Arguments,
    /// The state after the last step.
    shown: Vec<(String, Value)>,
    steps: Vec<Step>,
}

impl Horn {
    /// One step for each clause used, from a fact to a query.
    pub fn derivation(&mut self, run: &Run) -> Option<Trace> {
        let (first, last) = (self.location(&run.start)?, self.location(&run.last_state())?);
        let mut derivation = Derivation { horn: self, arguments: Vec::new(), shown: Vec::new(), steps: Vec::new() };
        if let Location::Predicate(head) = first {
            derivation.take_any(None, Some(head), &run.start)?;
        }
        for leg in &run.legs {
            derivation.take_leg(leg)?;
        }
        if let Location::Predicate(body) = last {
            derivation.take_any(Some(body), None, &run.start)?;
        }
        Some(Trace { steps: derivation.steps, ending: Ending::Finite })
    }

    fn location(&self, state: &State) -> Option<Location> {
        let value = self.layout.control.map_or(Some(0), |control| state[control.index()].to_usize());
        self.layout.locations.get(value?).copied()
    }

    /// The arguments of the head of a simplified clause, as far as `state` holds them.
    fn kept(&self, clause: usize, state: &State) -> Arguments {
        let slots = self.simplified.clauses[clause].head.map_or(&[][..], |head| &self.layout.slots[head]);
        slots.iter().map(|slot| slot.map(|slot| state[slot.index()].clone())).collect()
    }

    fn constant(&mut self, of: Type, value: &Int) -> Term {
        match of {
            Type::Bool => Term::TRUE.negated_if(value.is_zero()),
            Type::Int => self.terms.sum(Linear::number(value.clone())),
        }
    }

    /// The arguments after each original clause of a simplified one, between these ends.
    fn retrace(&mut self, clause: usize, before: &Arguments, after: &Arguments) -> Option<Vec<Arguments>> {
        let (mut conjuncts, mut stages) = (Vec::new(), Vec::<Vec<Term>>::new());
        for origin in self.simplified.clauses[clause].path.clone() {
            let mut clause = self.problem.clauses[origin].clone();
            let mut replacements = self.terms.renaming(clause.roots());
            let arguments = clause.body.map_or(Vec::new(), |body| self.problem.predicates[body].arguments.clone());
            for (at, argument) in arguments.into_iter().enumerate() {
                let of = self.terms.type_of(argument);
                let value = match (stages.last(), before.get(at)) {
                    (Some(values), _) => values[at],
                    (None, Some(Some(value))) => self.constant(of, value),
                    (None, _) => self.terms.fresh(of),
                };
                replacements.insert(argument, value);
            }
            clause.replace(&mut self.terms, &mut replacements);
            conjuncts.push(clause.guard);
            stages.push(clause.values);
        }
        for (term, value) in stages.last()?.iter().zip(after).filter_map(|(term, value)| Some((*term, value.as_ref()?)))
        {
            let value = self.constant(self.terms.type_of(term), value);
            conjuncts.push(self.terms.equal(term, value));
        }
        let guard = self.terms.all(conjuncts);
        let settled = |term: Term| {
            self.terms.number(term).cloned().or((term.positive() == Term::TRUE).then(|| (term == Term::TRUE).into()))
        };
        let mut dims = 0..;
        let open: FxHashMap<Term, Dim> =
            stages.iter().flatten().copied().filter(|term| settled(*term).is_none()).unique().zip(&mut dims).collect();
        let updates = open.iter().map(|(term, dim)| (*dim, *term)).collect_vec();
        let formula = Lowering::new(&self.terms, FxHashMap::default(), |_| dims.next().unwrap_or_default())
            .relation(guard, &updates);
        let no_variables = System::default();
        let point = if formula.as_constant() == Some(true) && open.is_empty() {
            None
        } else {
            Some(satisfy(&no_variables, &formula)?)
        };
        let value = |term: &Term| settled(*term).or_else(|| Some(point.as_ref()?(open[term])));
        Some(stages.iter().map(|values| values.iter().map(value).collect()).collect())
    }

    fn shown(&self, origins: &[usize], arguments: &Arguments) -> Vec<(String, Value)> {
        let head = origins.last().and_then(|at| self.problem.clauses[*at].head).map(|at| &self.problem.predicates[at]);
        let name = head.map_or("false", |head| &head.name);
        let mut state = vec![("predicate".to_owned(), Value::Name(name.to_owned()))];
        for (at, (argument, value)) in head.iter().flat_map(|head| &head.arguments).zip(arguments).enumerate() {
            let value =
                value.as_ref().map_or(Value::Undefined, |value| self.terms.type_of(*argument).sort().value(value));
            state.push((format!("arg{}", at + 1), value));
        }
        state
    }
}

impl Derivation<'_> {
    fn record(&mut self, origins: &[usize], times: Int, arguments: &Arguments) {
        let mut earlier = std::mem::replace(&mut self.shown, self.horn.shown(origins, arguments)).into_iter();
        let mut changes =
            self.shown.iter().filter(|&entry| earlier.next().as_ref() != Some(entry)).cloned().collect_vec();
        changes.extend(earlier.map(|(name, _)| (name, Value::Absent)));
        let actions = origins.iter().map(|at| self.horn.problem.assertion_of(*at).name.clone()).collect();
        self.steps.push(Step { actions, times, changes });
    }

    /// Takes a fact or a query that the system has as a set of states.
    fn take_any(&mut self, body: Option<usize>, head: Option<usize>, state: &State) -> Option<()> {
        let fitting =
            self.horn.simplified.clauses.iter().positions(|clause| (clause.body, clause.head) == (body, head));
        fitting.collect_vec().into_iter().find_map(|clause| self.take(clause, state))
    }

    fn take(&mut self, clause: usize, state: &State) -> Option<()> {
        let kept = self.horn.kept(clause, state);
        let mut stages = self.horn.retrace(clause, &self.arguments, &kept)?;
        if self.arguments.contains(&None) {
            // What was solved from unknown values is no more than a guess.
            stages.iter_mut().for_each(|stage| stage.fill(None));
            *stages.last_mut()? = kept;
        }
        let path = self.horn.simplified.clauses[clause].path.clone();
        path.into_iter().zip(&stages).for_each(|(origin, stage)| self.record(&[origin], Int::ONE, stage));
        self.arguments = stages.pop()?;
        Some(())
    }

    fn take_leg(&mut self, leg: &Leg) -> Option<()> {
        let clauses: Vec<usize> =
            leg.steps.iter().map(|step| Some(self.horn.layout.actions[step.action?])).collect::<Option<_>>()?;
        if leg.times.is_one() {
            return clauses.iter().zip(&leg.steps).try_for_each(|(clause, step)| self.take(*clause, &step.state));
        }
        let kept = self.horn.kept(*clauses.last()?, &leg.last_state());
        match leg.times.to_usize().filter(|times| *times <= LONGEST_UNROLLING / clauses.len()) {
            Some(times) if kept.contains(&None) && !self.arguments.contains(&None) => {
                for (round, (clause, step)) in (0..times).cartesian_product(clauses.iter().zip(&leg.steps)) {
                    let after = self.horn.kept(*clause, &step.state_in_round(&round.into()));
                    self.arguments = self.horn.retrace(*clause, &self.arguments, &after)?.pop()?;
                }
            }
            _ => self.arguments = kept,
        }
        let origins =
            clauses.iter().flat_map(|clause| &self.horn.simplified.clauses[*clause].path).copied().collect_vec();
        self.record(&origins, leg.times.clone(), &self.arguments.clone());
        Some(())
    }
}
