//! A system seen as alternatives of linear constraints, with at least the steps that it really has.
//!
//! Integers keep their dimensions. Each value but the first of a boolean or enumerated variable gets an *indicator*:
//! a further pair of dimensions that are 1 when the variable has that value, and otherwise 0.

use std::ops::Range;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::budget;
use crate::model::{Formula, Node, Role, System, Var, factors};
use crate::presburger::{Constraint, Dim, Int, Linear, Polyhedron, Relation};

/// A variable with more values gets no indicators.
const MOST_VALUES: u32 = 32;
/// A disjunction that would make more cases is ignored.
const MOST_CASES: usize = 128;
/// So are all those of a formula that takes more work to split.
const SPLIT_WORK: u64 = 25 * budget::MILLISECOND;

/// One alternative of an action.
#[derive(Clone)]
pub struct Case {
    pub steps: Polyhedron,
    /// The current dimensions of what it may change, sorted. Each next dimension is one higher.
    pub written: Vec<Dim>,
}

pub struct Cases<'a> {
    pub system: &'a System,
    /// For each variable and one more, the first of its indicators, numbered as if they were variables.
    starts: Vec<u32>,
    pub initial: Vec<Polyhedron>,
    pub steps: Vec<Case>,
}

impl Case {
    pub fn writes(&self, dim: Dim) -> bool {
        self.written.binary_search(&dim).is_ok()
    }

    /// The value of a term after the step.
    pub fn after(&self, term: &Linear) -> Linear {
        term.renamed(|dim| dim + Dim::from(self.writes(dim)))
    }
}

impl<'a> Cases<'a> {
    pub fn of(system: &'a System) -> Cases<'a> {
        let mut starts = vec![system.variables.len() as u32];
        for variable in &system.variables {
            let size = variable.sort.size().filter(|&size| size <= MOST_VALUES && variable.role != Role::Input);
            starts.push(starts[starts.len() - 1] + size.unwrap_or(0).saturating_sub(1));
        }
        let mut cases = Cases { system, starts, initial: Vec::new(), steps: Vec::new() };
        cases.initial = cases.split(&system.starts(), &|_| true);
        for action in &system.actions {
            let written = action.writes.iter().flat_map(|&var| cases.dims_of(var)).sorted().collect_vec();
            let steps = cases.split(&action.formula, &|dim| written.binary_search(&Var::of(dim).now()).is_ok());
            cases.steps.extend(steps.into_iter().map(|steps| Case { steps, written: written.clone() }));
        }
        cases
    }

    fn indicators(&self, var: Var) -> Range<u32> {
        self.starts[var.index()]..self.starts[var.index() + 1]
    }

    /// The current dimensions that stand for a variable. An input has none.
    pub fn dims_of(&self, var: Var) -> impl Iterator<Item = Dim> + use<> {
        let variable = self.system.variable(var);
        let own = (variable.sort.size().is_none() && variable.role != Role::Input).then(|| var.now());
        own.into_iter().chain(self.indicators(var).map(|indicator| Var(indicator).now()))
    }

    pub fn first_indicator(&self) -> Dim {
        Var(self.starts[0]).now()
    }

    /// The variable and the value that an indicator stands for.
    pub fn meaning(&self, dim: Dim) -> Option<(Var, u32)> {
        let indicator = Var::of(dim).0;
        let var = self.starts.partition_point(|&start| start <= indicator).checked_sub(1)?;
        Some((Var(var as u32), indicator - self.starts[var] + 1))
    }

    /// Alternatives that cover the formula. Only a disjunction with a `wanted` dimension is worth cases of its own.
    pub fn split(&self, formula: &Formula, wanted: &dyn Fn(Dim) -> bool) -> Vec<Polyhedron> {
        let split =
            |formula: &Formula| Splitter { cases: self, wanted, known: FxHashMap::default() }.split(formula, true);
        let is_literal = |factor: &Formula| factor.signed().0.operands().is_empty();
        let (literals, others): (Vec<_>, Vec<_>) = factors(formula).into_iter().partition(is_literal);
        match others.is_empty() {
            true => split(formula),
            false => budget::attempt(SPLIT_WORK, || split(formula)).unwrap_or_else(|| split(&Formula::all(literals))),
        }
    }

    /// What `dim = value`, or its negation, says of the indicators.
    fn test(&self, dim: Dim, value: u32, truth: bool) -> Vec<Constraint> {
        let indicators = self.indicators(Var::of(dim)).map(|indicator| Var(indicator).now() + dim % 2).collect_vec();
        let is = |dim: Dim, truth: bool| Constraint::zero(Linear::dim(dim).plus(-Int::from(truth)));
        match (value, truth) {
            _ if indicators.is_empty() => Vec::new(),
            (_, true) => indicators.into_iter().zip(1..).map(|(dim, own)| is(dim, own == value)).collect(),
            (0, false) => {
                vec![Constraint::zero(Linear::new(indicators.iter().map(|&dim| (dim, Int::ONE)), Int::MINUS_ONE))]
            }
            (_, false) => indicators.get(value as usize - 1).map(|&dim| is(dim, false)).into_iter().collect(),
        }
    }
}

struct Splitter<'a> {
    cases: &'a Cases<'a>,
    wanted: &'a dyn Fn(Dim) -> bool,
    known: FxHashMap<(usize, bool), Vec<Polyhedron>>,
}

impl Splitter<'_> {
    fn split(&mut self, formula: &Formula, truth: bool) -> Vec<Polyhedron> {
        if let Some(known) = self.known.get(&(formula.id(), truth)) {
            budget::spend(known.len() / 4);
            return known.clone();
        }
        let cases = match formula.node() {
            Node::Holds(c) if !truth && c.is_equality() => {
                c.complement().filter_map(|c| Polyhedron::new([c])).collect()
            }
            Node::Not(inner) => self.split(inner, !truth),
            Node::And(parts) | Node::Or(parts) if matches!(formula.node(), Node::Or(_)) == truth => {
                any(parts.iter().flat_map(|part| self.split(part, truth)).collect())
            }
            Node::Iff([a, b]) => any([true, false].map(|side| self.all(vec![(a, side), (b, side == truth)])).concat()),
            _ => self.all(vec![(formula, truth)]),
        };
        self.known.insert((formula.id(), truth), cases.clone());
        cases
    }

    fn all(&mut self, mut pending: Vec<(&Formula, bool)>) -> Vec<Polyhedron> {
        let (mut constraints, mut choices, mut seen) = (Vec::new(), Vec::new(), FxHashSet::default());
        while let Some((formula, truth)) = pending.pop() {
            budget::spend(1);
            match formula.node() {
                Node::Constant(value) if *value == truth => {}
                Node::Constant(_) => return Vec::new(),
                Node::Is(dim, value) => constraints.extend(self.cases.test(*dim, *value, truth)),
                Node::Holds(c) if truth => constraints.push(c.clone()),
                Node::Holds(c) if c.is_inequality() => constraints.extend(c.complement()),
                Node::Holds(Constraint { relation: Relation::MultipleOf(_), .. }) => {}
                Node::Not(inner) => pending.push((inner, !truth)),
                _ if !seen.insert((formula.id(), truth)) => {}
                Node::And(parts) | Node::Or(parts) if matches!(formula.node(), Node::And(_)) == truth => {
                    pending.extend(parts.iter().rev().map(|part| (part, truth)));
                }
                _ => choices.push(self.split(formula, truth)),
            }
        }
        budget::spend(choices.iter().flatten().map(|set| set.dims().len()).sum::<usize>() / 8);
        choices.retain(|choice| choice.len() < 2 || choice.iter().flat_map(Polyhedron::dims).any(self.wanted));
        choices.sort_by_key(Vec::len);
        choices.into_iter().fold(Polyhedron::new(constraints).into_iter().collect(), |cases: Vec<_>, choice| {
            let both = cases.iter().cartesian_product(&choice).filter_map(|(a, b)| a.intersection(b));
            let product = both.take(MOST_CASES + 1).collect_vec();
            if product.len() > MOST_CASES { cases } else { product }
        })
    }
}

fn any(cases: Vec<Polyhedron>) -> Vec<Polyhedron> {
    if cases.len() > MOST_CASES { vec![Polyhedron::universe()] } else { cases }
}
