//! A formula as its satisfiable conjunctions, found one at a time.
//!
//! The search asserts what a formula demands outright, simplifies the rest by that, and splits
//! the smallest disjunction that remains. It learns nothing from a dead end, so it suits actions,
//! initial conditions and other formulas with little choice in them; harder ones belong to `smt`.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Formula, Node, Sort, Sorts};
use crate::budget;
use crate::presburger::{Constraint, Dim, Int, Linear, Polyhedron, Relation};

/// A conjunction with at least one solution.
#[derive(Clone, Debug, Default)]
pub struct Case {
    /// For the boolean and enumerated dimensions that it limits.
    pub finite: BTreeMap<Dim, Values>,
    pub constraints: Vec<Constraint>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Values {
    Only(u32),
    /// At least two values are left.
    Except(BTreeSet<u32>),
}

/// The cases together cover `formula` exactly. They may overlap.
pub fn cases<'a>(sorts: &'a dyn Sorts, formula: &Formula) -> impl Iterator<Item = Case> + use<'a> {
    let only: Box<dyn Iterator<Item = Formula>> = Box::new(std::iter::once(formula.clone()));
    let mut splits = vec![(Case::default(), Formula::default(), only)];
    std::iter::from_fn(move || {
        while let Some((before, rest, untried)) = splits.last_mut() {
            let Some(alternative) = untried.next() else {
                splits.pop();
                continue;
            };
            budget::spend(1 + before.finite.len() / 8 + before.constraints.len());
            let mut case = before.clone();
            let Some(mut open) = case.assert(sorts, alternative.and(rest.clone())) else { continue };
            let Some(smallest) = (0..open.len()).min_by_key(|&at| width(&open[at])) else { return Some(case) };
            let untried = alternatives(&open.remove(smallest));
            splits.push((case, Formula::all(open), untried));
        }
        None
    })
}

impl Case {
    pub fn formula(&self, sorts: &dyn Sorts) -> Formula {
        let finite = self.finite.iter().map(|(&dim, values)| match values {
            Values::Only(0) if *sorts.sort(dim) == Sort::Boolean => !Formula::flag(dim),
            Values::Only(value) => Formula::is(dim, *value),
            Values::Except(excluded) => Formula::all(excluded.iter().map(|&value| !Formula::is(dim, value))),
        });
        Formula::all(finite.chain(self.constraints.iter().cloned().map(Formula::from)))
    }

    /// Adds the literals that `formula` demands and returns its disjunctions, or `None` on a contradiction.
    fn assert(&mut self, sorts: &dyn Sorts, mut formula: Formula) -> Option<Vec<Formula>> {
        let known = self.constraints.len();
        loop {
            formula = formula.replace_atoms(|atom| self.truth_of(atom).map(Formula::constant));
            if formula.as_constant() == Some(false) {
                return None;
            }
            let (mut open, mut narrowed) = (Vec::new(), false);
            for factor in factors(&formula) {
                if let Some((dim, value, wanted)) = as_test(&factor) {
                    self.narrow(sorts, dim, value, wanted)?;
                    narrowed = true;
                } else if let Some(constraint) = factor.as_constraint() {
                    self.constraints.push(constraint);
                } else {
                    open.push(factor);
                }
            }
            if !narrowed || open.is_empty() {
                let feasible = self.constraints.len() == known || Polyhedron::new(self.constraints.clone()).is_some();
                return feasible.then_some(open);
            }
            formula = Formula::all(open);
        }
    }

    fn truth_of(&self, atom: &Node) -> Option<bool> {
        match atom {
            Node::Is(dim, value) => match self.finite.get(dim)? {
                Values::Only(only) => Some(only == value),
                Values::Except(excluded) => excluded.contains(value).then_some(false),
            },
            _ => None,
        }
    }

    fn narrow(&mut self, sorts: &dyn Sorts, dim: Dim, value: u32, wanted: bool) -> Option<()> {
        if let Some(truth) = self.truth_of(&Node::Is(dim, value)) {
            return (truth == wanted).then_some(());
        }
        let values = self.finite.entry(dim).or_insert(Values::Except(BTreeSet::new()));
        match values {
            Values::Except(excluded) if !wanted => {
                let size = sorts.size(dim).expect("only a finite dimension is tested");
                excluded.insert(value);
                if excluded.len() + 1 >= size as usize {
                    *values = Values::Only((0..size).find(|value| !excluded.contains(value))?);
                }
            }
            _ => *values = Values::Only(value),
        }
        Some(())
    }
}

fn width(formula: &Formula) -> usize {
    formula.signed().0.operands().len().max(2)
}

/// The conjuncts of `formula`, with negations moved inside disjunctions.
pub fn factors(formula: &Formula) -> Vec<Formula> {
    let (mut found, mut pending, mut seen) = (Vec::new(), vec![(formula, true)], FxHashSet::default());
    while let Some((formula, wanted)) = pending.pop() {
        budget::spend(1);
        match (formula.node(), wanted) {
            (Node::Not(inner), _) => pending.push((inner, !wanted)),
            (Node::Constant(truth), _) if *truth == wanted => {}
            _ if !seen.insert((formula.id(), wanted)) => {}
            (Node::And(parts), true) | (Node::Or(parts), false) => {
                pending.extend(parts.iter().rev().map(|part| (part, wanted)));
            }
            _ => found.push(formula.clone().negated_if(!wanted)),
        }
    }
    found
}

/// The ways in which one of the [`factors`] can hold, unless it is a test or a constraint.
pub(super) fn alternatives(factor: &Formula) -> Box<dyn Iterator<Item = Formula>> {
    let (inner, wanted) = factor.signed();
    let listed: Vec<Formula> = match inner.node() {
        Node::Iff([left, right]) => {
            let right = right.clone().negated_if(!wanted);
            vec![left.clone().and(right.clone()), (!left.clone()).and(!right)]
        }
        Node::Holds(Constraint { relation: Relation::MultipleOf(modulus), term }) => {
            // A large modulus has more remainders than anyone should list.
            let (modulus, term) = (modulus.clone(), term.clone());
            let remainders = std::iter::successors(Some(Int::ONE), |r| Some(r + Int::ONE));
            return Box::new(remainders.map_while(move |remainder| {
                (remainder < modulus)
                    .then(|| Constraint::multiple_of(modulus.clone(), term.clone().plus(remainder)).into())
            }));
        }
        Node::Holds(Constraint { term, .. }) => {
            [term.clone(), -term].map(|side| Constraint::non_negative(side.plus(-1)).into()).into()
        }
        _ => inner.operands().iter().map(|part| part.clone().negated_if(!wanted)).collect(),
    };
    Box::new(listed.into_iter())
}

fn as_test(literal: &Formula) -> Option<(Dim, u32, bool)> {
    let (atom, wanted) = literal.signed();
    if let Node::Is(dim, value) = atom.node() { Some((*dim, *value, wanted)) } else { None }
}

/// The dimension that `literal` leaves a single value for, with that value.
pub fn pinned(sorts: &dyn Sorts, literal: &Formula) -> Option<(Dim, Int)> {
    match (as_test(literal), literal.node()) {
        (Some((dim, value, true)), _) => Some((dim, value.into())),
        (Some((dim, value, false)), _) if sorts.size(dim) == Some(2) => Some((dim, (1 - value).into())),
        (_, Node::Holds(Constraint { relation: Relation::Zero, term })) => match term.terms() {
            [(dim, c)] if c.is_one() => Some((*dim, -&term.constant)),
            _ => None,
        },
        _ => None,
    }
}

/// The values that conjuncts of `formula` give outright, and what remains of it with those put in.
pub fn assignments(sorts: &dyn Sorts, formula: &Formula) -> (FxHashMap<Dim, Int>, Formula) {
    let assigned: FxHashMap<Dim, Int> = factors(formula).iter().filter_map(|factor| pinned(sorts, factor)).collect();
    let rest = formula.substituted(|dim| assigned.get(&dim).cloned().map(Linear::number));
    (assigned, rest)
}
