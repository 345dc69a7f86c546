//! The net inside a system, if it has one.
//!
//! An integer that is never negative is a place. A finite variable is a place for each of its
//! values, with one token among them. Parts of `initial` and `restrict` that are more than bounds
//! are left out, which only adds runs.

use itertools::Itertools;

use super::net::{Guard, MANY, Marking, Net, Place, Rule, Update};
use crate::budget;
use crate::model::{Action, Case, Formula, Node, Role, System, Values, Var, cases, factors};
use crate::presburger::{Constraint, Dim, Int, Linear, Relation};
use crate::verify::safety::Question;

const LARGEST_NUMBER: i64 = 1 << 20;
/// The most rules that one action may stand for.
const MOST_RULES: usize = 256;
const MOST_TARGETS: usize = 100_000;

/// What the places of a net stand for.
pub struct Places<'a> {
    pub system: &'a System,
    /// For each place its variable, and for a finite one the value.
    pub meanings: Vec<(Var, Option<u32>)>,
    /// For each variable, its first place.
    first: Vec<Option<Place>>,
    natural: Vec<bool>,
}

pub fn recognise<'a>(question: &Question<'a>) -> Option<(Net, Places<'a>)> {
    let (system, count) = (question.system, question.system.variables.len());
    let mut places = Places { system, meanings: Vec::new(), first: vec![None; count], natural: vec![false; count] };
    for constraint in
        [&system.restrict, &question.known].into_iter().flat_map(Formula::conjuncts).filter_map(as_constraint)
    {
        if let Some((var, [Some(least), _])) = as_bounds(constraint) {
            places.natural[var.index()] |= least >= 0;
        }
    }
    let mut net = Net::default();
    for (at, action) in system.actions.iter().enumerate() {
        net.rules.extend(places.rules(at, action)?);
    }
    for part in question.bad.disjuncts() {
        let bad = Action { name: String::new(), formula: part.clone(), writes: Vec::new(), place: None };
        net.targets.extend(places.rules_up_to(MOST_TARGETS, 0, &bad)?.into_iter().map(|rule| rule.guard));
    }
    net.initial = places.initial();
    Some((net, places))
}

fn as_constraint(formula: &Formula) -> Option<&Constraint> {
    match formula.node() {
        Node::Holds(constraint) => Some(constraint),
        _ => None,
    }
}

/// The least and the greatest value that a constraint on one variable allows.
pub fn as_bounds(constraint: &Constraint) -> Option<(Var, [Option<i64>; 2])> {
    let [(dim, factor)] = constraint.term.terms() else { return None };
    let value = (-(factor * &constraint.term.constant)).to_i64();
    match constraint.relation {
        Relation::Zero => Some((Var::of(*dim), [value; 2])),
        Relation::NonNegative if factor.is_positive() => Some((Var::of(*dim), [value, None])),
        Relation::NonNegative => Some((Var::of(*dim), [None, value])),
        Relation::MultipleOf(_) => None,
    }
}

fn small(number: &Int) -> Option<i64> {
    number.to_i64().filter(|number| (-LARGEST_NUMBER..=LARGEST_NUMBER).contains(number))
}

impl Places<'_> {
    pub fn first(&self, var: Var) -> Option<Place> {
        self.first[var.index()]
    }

    fn place(&mut self, var: Var) -> Option<Place> {
        if self.first(var).is_none() {
            let variable = self.system.variable(var);
            self.first[var.index()] = Some(self.meanings.len() as Place);
            match variable.sort.size() {
                _ if variable.role == Role::Input => return None,
                Some(size) => self.meanings.extend((0..size).map(|value| (var, Some(value)))),
                None if self.natural[var.index()] => self.meanings.push((var, None)),
                None => return None,
            }
        }
        self.first(var)
    }

    fn initial(&self) -> Vec<i64> {
        let mut most: Vec<i64> =
            self.meanings.iter().map(|(_, value)| if value.is_some() { 1 } else { MANY }).collect();
        for factor in factors(&self.system.initial) {
            let (atom, wanted) = if let Node::Not(atom) = factor.node() { (atom, false) } else { (&factor, true) };
            match atom.node() {
                Node::Is(dim, value) => {
                    let (first, size) = (self.first(Var::of(*dim)), self.system.variable(Var::of(*dim)).sort.size());
                    for (first, other) in first.into_iter().cartesian_product(0..size.unwrap_or(0)) {
                        most[(first + other) as usize] &= i64::from((other == *value) == wanted);
                    }
                }
                Node::Holds(constraint) if wanted => {
                    if let Some((var, [_, Some(bound @ 0..=LARGEST_NUMBER)])) = as_bounds(constraint)
                        && let Some(place) = self.first(var)
                    {
                        most[place as usize] = most[place as usize].min(bound);
                    }
                }
                _ => {}
            }
        }
        most
    }

    fn rules(&mut self, at: usize, action: &Action) -> Option<Vec<Rule>> {
        self.rules_up_to(MOST_RULES, at, action)
    }

    fn rules_up_to(&mut self, limit: usize, at: usize, action: &Action) -> Option<Vec<Rule>> {
        let is_finite = |var: &Var| self.system.variable(*var).sort.size().is_some();
        if !action.writes.iter().any(is_finite)
            && let Some(constraints) =
                action.formula.conjuncts().into_iter().map(as_constraint).collect::<Option<Vec<_>>>()
        {
            return self.counter_rules(at, action, constraints);
        }
        let mut found = Vec::new();
        for case in cases(self.system, &action.formula) {
            let mut rules = self.counter_rules(at, action, &case.constraints)?;
            let tested = case.finite.keys().map(|dim| Var::of(*dim));
            let written = action.writes.iter().copied().filter(|var| self.system.variable(*var).sort.size().is_some());
            for var in tested.chain(written).unique().collect_vec() {
                let moves = self.moves(&case, var, action.changes(var))?;
                if rules.len() * moves.len() + found.len() > limit {
                    return None;
                }
                rules = rules
                    .into_iter()
                    .cartesian_product(moves)
                    .map(|(rule, (from, to))| with_move(rule, from, to))
                    .collect();
            }
            found.extend(rules);
            if found.len() > limit {
                return None;
            }
        }
        Some(found)
    }

    /// The places between which a case lets the token of a finite variable go.
    fn moves(&mut self, case: &Case, var: Var, written: bool) -> Option<Vec<(Place, Place)>> {
        let (first, size) = (self.place(var)?, self.system.variable(var).sort.size()?);
        let allowed = |dim: Dim| match case.finite.get(&dim) {
            Some(Values::Only(value)) => vec![first + value],
            Some(Values::Except(excluded)) => (0..size).filter(|v| !excluded.contains(v)).map(|v| first + v).collect(),
            None => (first..first + size).collect(),
        };
        let (before, after) = (allowed(var.now()).into_iter(), allowed(var.next()));
        Some(if written {
            before.cartesian_product(after).take(MOST_TARGETS + 1).collect()
        } else {
            before.map(|p| (p, p)).collect()
        })
    }

    fn counter_rules<'c>(
        &mut self,
        at: usize,
        action: &Action,
        constraints: impl IntoIterator<Item = &'c Constraint>,
    ) -> Option<Vec<Rule>> {
        let mut rule = Rule { action: at, ..Rule::default() };
        let mut demands = Vec::new();
        for constraint in constraints {
            budget::spend(1);
            let term = &constraint.term;
            match (&constraint.relation, term.terms().iter().find(|(dim, _)| Var::is_next(*dim))) {
                (Relation::Zero, Some((next, sign))) if sign.is_unit() => {
                    let (place, (sources, constant)) =
                        (self.place(Var::of(*next))?, self.sum(term, &-sign, Some(*next))?);
                    rule.updates.push(Update { place, sources, constant });
                }
                (Relation::MultipleOf(_), _) | (_, Some(_)) => return None,
                (relation, None) => {
                    let sign = if term.terms()[0].1.is_positive() { Int::ONE } else { Int::MINUS_ONE };
                    let (weights, constant) = self.sum(term, &sign, None)?;
                    if *relation == Relation::Zero || sign.is_negative() {
                        // A sum above zero is bounded only through its parts, which adds runs.
                        rule.guard
                            .most
                            .extend(weights.0.iter().map(|&(place, weight)| (place, (-constant).div_euclid(weight))));
                    }
                    demands.extend(sign.is_positive().then_some((weights, -constant)));
                }
            }
        }
        let integers = action.writes.iter().filter(|var| self.system.variable(**var).sort.size().is_none());
        rule.updates.sort_by_key(|update| update.place);
        if rule.updates.len() != integers.count() || rule.updates.windows(2).any(|pair| pair[0].place == pair[1].place)
        {
            return None;
        }
        demands.extend(rule.updates.iter().filter(|u| u.constant < 0).map(|u| (u.sources.clone(), -u.constant)));
        split(rule, demands)
    }

    /// The weights and the constant of `sign * term` without `skipped`, if the weights are positive.
    fn sum(&mut self, term: &Linear, sign: &Int, skipped: Option<Dim>) -> Option<(Marking, i64)> {
        let mut weights = Marking::default();
        for (dim, factor) in term.terms().iter().filter(|(dim, _)| Some(*dim) != skipped) {
            let weight = small(&(factor * sign)).filter(|weight| *weight > 0 && !Var::is_next(*dim))?;
            weights.set(self.place(Var::of(*dim))?, weight);
        }
        Some((weights, small(&(&term.constant * sign))?))
    }
}

/// One rule for each least way to give every weighted sum its total.
fn split(mut rule: Rule, demands: Vec<(Marking, i64)>) -> Option<Vec<Rule>> {
    let (single, sums): (Vec<_>, Vec<_>) = demands.into_iter().partition(|(weights, _)| weights.0.len() == 1);
    for (weights, total) in single {
        let (place, weight) = weights.0[0];
        rule.guard.least.raise(place, (total + weight - 1).div_euclid(weight));
    }
    let mut guards = vec![rule.guard.least.clone()];
    for (weights, total) in sums {
        let fill =
            || std::mem::take(&mut guards).into_iter().for_each(|least| least.fill(&weights.0, total, &mut guards));
        budget::attempt(4 * MOST_RULES as u64, fill)?;
    }
    guards.retain(|least| rule.guard.allows(least));
    let with_guard = |(rule, least): (Rule, Marking)| Rule { guard: Guard { least, ..rule.guard }, ..rule };
    Some(std::iter::repeat_n(rule, guards.len()).zip(guards).map(with_guard).collect())
}

fn with_move(mut rule: Rule, from: Place, to: Place) -> Rule {
    budget::spend(2);
    rule.guard.least.set(from, 1);
    if from != to {
        rule.updates.extend([Update::shift(from, -1), Update::shift(to, 1)]);
        rule.updates.sort_by_key(|update| update.place);
    }
    rule
}
