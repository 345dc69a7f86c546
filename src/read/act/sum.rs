//! Integer values that depend on conditions: `count`, `if`, `min`, an array at a variable index.
//!
//! A sum keeps its conditional summands apart. Comparing it builds one shared node for each
//! partial sum that can still go either way, so `count(M: p) <= 1` is linear in the instances.

use std::collections::BTreeMap;
use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::table::Table;
use crate::budget;
use crate::model::{Formula, Node};
use crate::presburger::{Constraint, Dim, Int, Linear, Relation};

/// Terms under guards that exclude each other.
pub type Choice = Vec<(Formula, Linear)>;

#[derive(Clone, Debug, Default)]
pub struct Sum {
    base: Linear,
    choices: Vec<Rc<Choice>>,
}

impl From<Linear> for Sum {
    fn from(base: Linear) -> Sum {
        Sum { base, choices: Vec::new() }
    }
}

impl Sum {
    pub fn number(value: impl Into<Int>) -> Sum {
        Linear::number(value).into()
    }

    /// Where no guard holds, the value is of no concern.
    pub fn choice(options: impl IntoIterator<Item = (Formula, Linear)>) -> Sum {
        let mut options = merged(options);
        match options.len() {
            0 | 1 => options.pop().map(|(_, term)| term).unwrap_or_default().into(),
            _ => Sum { base: Linear::default(), choices: vec![options.into()] },
        }
    }

    /// `term` where `test` holds, and zero elsewhere.
    pub fn when(test: Formula, term: Linear) -> Sum {
        Sum::choice([(test.clone(), term), (!test, Linear::default())])
    }

    pub fn total(summands: impl IntoIterator<Item = Sum>) -> Sum {
        let (mut terms, mut constant, mut choices) = (Vec::new(), Int::ZERO, Vec::<Rc<Choice>>::new());
        let mut indices = FxHashMap::default();
        for summand in summands {
            budget::spend(1 + summand.choices.len() + summand.base.terms().len());
            terms.extend_from_slice(summand.base.terms());
            constant += summand.base.constant;
            for choice in summand.choices {
                // Elements at one index, give or take a constant, make one choice and not all their pairs.
                match index_of(&choice).map(|index| *indices.entry(index.to_vec()).or_insert(choices.len())) {
                    Some(at) if at < choices.len() => choices[at] = Rc::new(added(&choices[at], &choice)),
                    _ => choices.push(choice),
                }
            }
        }
        Sum { base: Linear::new(terms, constant), choices }
    }

    pub fn minus(&self, other: &Sum) -> Sum {
        Sum::total([self.clone(), other.scaled(&Int::MINUS_ONE)])
    }

    pub fn scaled(&self, factor: &Int) -> Sum {
        let scale = |choice: &Choice| choice.iter().map(|(guard, term)| (guard.clone(), term.scaled(factor))).collect();
        Sum { base: self.base.scaled(factor), choices: self.choices.iter().map(|c| Rc::new(scale(c))).collect() }
    }

    pub fn as_linear(&self) -> Option<&Linear> {
        self.choices.is_empty().then_some(&self.base)
    }

    pub fn as_constant(&self) -> Option<&Int> {
        self.as_linear()?.as_constant()
    }

    /// Every number in it, to see how large they have grown.
    pub fn numbers(&self) -> impl Iterator<Item = &Int> {
        let terms = self.choices.iter().flat_map(|choice| choice.iter().map(|(_, term)| term)).chain([&self.base]);
        terms.flat_map(|term| term.terms().iter().map(|(_, c)| c).chain([&term.constant]))
    }

    /// The whole sum as one choice.
    pub fn options(&self) -> Choice {
        self.choices.iter().fold(vec![(Formula::constant(true), self.base.clone())], |so_far, choice| {
            let pairs = so_far.iter().cartesian_product(choice.iter());
            merged(pairs.map(|((before, partial), (guard, term))| (before.clone().and(guard.clone()), partial + term)))
        })
    }

    /// The sum is zero, or non-negative.
    pub fn satisfies(&self, relation: Relation, table: &Table) -> Formula {
        let atom = |term: &Linear| table.atom(Constraint { relation: relation.clone(), term: term.clone() });
        if self.choices.is_empty() {
            return atom(&self.base);
        }
        // Forwards: the partial sums before each choice, with the verdicts of those already settled.
        let mut levels: Vec<BTreeMap<Linear, Option<Formula>>> = Vec::new();
        let mut partials = vec![table.with_settings(self.base.clone())];
        for (choice, to_come) in self.choices.iter().zip(self.ranges_to_come()) {
            let verdict = |partial: &Linear| settled(&relation, partial.as_constant()?, to_come.as_ref()?);
            let level: BTreeMap<_, _> = partials.into_iter().map(|p| (verdict(&p), p)).map(|(v, p)| (p, v)).collect();
            let open = level.iter().filter(|(_, verdict)| verdict.is_none()).map(|(partial, _)| partial);
            budget::spend(3 * open.clone().count() * choice.len());
            partials = open.cartesian_product(choice.iter()).map(|(partial, (_, term))| partial + term).collect();
            levels.push(level);
        }
        // Backwards: the formula for each of them.
        let mut after: BTreeMap<Linear, Formula> = partials.into_iter().map(|p| (p.clone(), atom(&p))).collect();
        for (level, choice) in levels.into_iter().zip(&self.choices).rev() {
            let node =
                |partial: &Linear| branching(choice.iter().map(|(guard, term)| (guard, &after[&(partial + term)])));
            after = level.into_iter().map(|(p, verdict)| (p.clone(), verdict.unwrap_or_else(|| node(&p)))).collect();
        }
        after.into_values().next().expect("the first level holds the base")
    }

    /// For each choice, the least and the most that it and the later ones add, if they are numbers.
    fn ranges_to_come(&self) -> Vec<Option<[Int; 2]>> {
        let mut range = Some([Int::ZERO, Int::ZERO]);
        let from_last = self.choices.iter().rev().map(|choice| {
            let values: Option<Vec<&Int>> = choice.iter().map(|(_, term)| term.as_constant()).collect();
            let added = values.and_then(|values| values.into_iter().minmax().into_option());
            range = range.take().zip(added).map(|([low, high], (least, most))| [low + least, high + most]);
            range.clone()
        });
        from_last.collect_vec().into_iter().rev().collect()
    }
}

/// The term that a guard says is zero.
fn equation(guard: &Formula) -> Option<&Linear> {
    if let Node::Holds(Constraint { relation: Relation::Zero, term }) = guard.node() { Some(term) } else { None }
}

/// The sum of variables whose value each guard fixes, if there is one.
fn index_of(choice: &Choice) -> Option<&[(Dim, Int)]> {
    let first = equation(&choice.first()?.0)?.terms();
    choice.iter().all(|(guard, _)| equation(guard).is_some_and(|term| term.terms() == first)).then_some(first)
}

/// The sum of two choices with the same index.
fn added(left: &Choice, right: &Choice) -> Choice {
    budget::spend(2 * (left.len() + right.len()));
    let terms: FxHashMap<_, _> = right.iter().map(|(guard, term)| (equation(guard), term)).collect();
    left.iter().filter_map(|(guard, term)| Some((guard.clone(), term + *terms.get(&equation(guard))?))).collect()
}

fn settled(relation: &Relation, partial: &Int, [least, most]: &[Int; 2]) -> Option<Formula> {
    let (low, high) = (partial + least, partial + most);
    match relation {
        _ if high.is_negative() => Some(Formula::constant(false)),
        Relation::Zero => low.is_positive().then(|| Formula::constant(false)),
        _ => (!low.is_negative()).then(|| Formula::constant(true)),
    }
}

fn branching<'f>(options: impl Iterator<Item = (&'f Formula, &'f Formula)> + Clone) -> Formula {
    match options.clone().map(|(_, outcome)| outcome).dedup_by(|a, b| a.id() == b.id()).exactly_one() {
        Ok(same) => same.clone(),
        Err(_) => Formula::any(options.map(|(guard, outcome)| guard.clone().and(outcome.clone()))),
    }
}

/// One option for each term that can occur.
fn merged(options: impl IntoIterator<Item = (Formula, Linear)>) -> Choice {
    let mut guards: BTreeMap<Linear, Vec<Formula>> = BTreeMap::new();
    for (guard, term) in options.into_iter().filter(|(guard, _)| guard.as_constant() != Some(false)) {
        budget::spend(3);
        guards.entry(term).or_default().push(guard);
    }
    guards.into_iter().map(|(term, guards)| (Formula::any(guards), term)).collect()
}
