//! The variables made so far: those of the system, and scratch ones that never reach it.
//!
//! Scratch variables stand for what a quantifier binds, for the locals of a counted module, and
//! for quotients. `t / d` is a fresh `q` with `d*q <= t < d*q + |d|`; since that has exactly one
//! solution, it may be stated anywhere around the formula that uses `q`.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::budget::{self, MILLISECOND};
use crate::model::{self, Formula, Role, Simplifier, Sort, Sorts, Var, Variable};
use crate::presburger::{Constraint, Dim, Int, Linear};

const FIRST_SCRATCH: u32 = 1 << 28;
/// A quotient stays a variable if eliminating it takes more work or gives a larger formula.
const ELIMINATION_WORK: u64 = MILLISECOND;
const ELIMINATION_SIZE: usize = 64;

#[derive(Default)]
pub struct Table {
    pub variables: Vec<Variable>,
    scratch: Vec<Variable>,
    /// The checked ranges, whose ends may mention parameters.
    pub ranges: FxHashMap<Var, [Linear; 2]>,
    /// The integers that are read as numbers: parameters that `--set` fixes, and indices taken value by value.
    pub fixed: FxHashMap<Dim, Int>,
    /// By the address of an enumeration's names.
    positions: FxHashMap<usize, FxHashMap<String, u32>>,
    quotients: FxHashMap<(Linear, Int), Dim>,
    definitions: FxHashMap<Dim, Formula>,
    maxima: FxHashMap<Dim, Vec<Linear>>,
    inputs: FxHashMap<Dim, Var>,
}

impl Sorts for Table {
    fn sort(&self, dim: Dim) -> &Sort {
        &self.variable(Var::of(dim)).sort
    }
}

impl Table {
    pub fn variable(&self, var: Var) -> &Variable {
        match var.0.checked_sub(FIRST_SCRATCH) {
            Some(at) => &self.scratch[at as usize],
            None => &self.variables[var.index()],
        }
    }

    pub fn len(&self) -> usize {
        self.variables.len() + self.scratch.len()
    }

    /// The number that the next variable will get.
    pub fn upcoming(&self, scratch: bool) -> Var {
        Var(if scratch { FIRST_SCRATCH + self.scratch.len() as u32 } else { self.variables.len() as u32 })
    }

    pub fn declare(&mut self, variable: Variable, scratch: bool) -> Var {
        budget::spend(2);
        let var = self.upcoming(scratch);
        if scratch { &mut self.scratch } else { &mut self.variables }.push(variable);
        var
    }

    pub fn unknown(&mut self, name: &str) -> Dim {
        self.declare(Variable { name: name.to_owned(), sort: Sort::Integer, role: Role::Input, place: None }, true)
            .now()
    }

    pub fn enumeration(&mut self, names: Arc<[String]>) -> Sort {
        self.positions.insert(names.as_ptr() as usize, names.iter().cloned().zip(0..).collect());
        Sort::Enumerated(names)
    }

    /// The names of the values of `dim`, if it is enumerated.
    pub fn names(&self, dim: Dim) -> &[String] {
        if let Sort::Enumerated(names) = self.sort(dim) { names } else { &[] }
    }

    pub fn position(&self, dim: Dim, name: &str) -> Option<u32> {
        self.positions.get(&(self.names(dim).as_ptr() as usize))?.get(name).copied()
    }

    /// The lowest value of `var` and the number of its values, if they are finitely many.
    pub fn finite_values(&self, var: Var) -> Option<(Int, usize)> {
        if let Some(size) = self.variable(var).sort.size() {
            return Some((Int::ZERO, size as usize));
        }
        let [low, high] = self.ranges.get(&var)?;
        let size = high.as_constant()? - low.as_constant()? + Int::ONE;
        Some((low.constant.clone(), size.to_usize().unwrap_or(usize::MAX)))
    }

    /// `dim` lies in the checked range of its variable, if that has one.
    pub fn in_range(&self, dim: Dim) -> Formula {
        let Some([low, high]) = self.ranges.get(&Var::of(dim)) else { return Formula::constant(true) };
        let value = Linear::dim(dim);
        Formula::all([Constraint::at_most(low, &value).into(), Constraint::at_most(&value, high).into()])
    }

    /// `formula` together with the ranges of the current values in it.
    pub fn within_ranges(&self, formula: &Formula) -> Formula {
        self.ranges_in(formula).and(formula.clone())
    }

    /// The same as `formula` wherever the current values are in their ranges.
    pub fn simplified(&self, formula: &Formula) -> Formula {
        Simplifier::new(self, &self.ranges_in(formula)).simplified(formula)
    }

    fn ranges_in(&self, formula: &Formula) -> Formula {
        Formula::all(formula.dims().into_iter().filter(|&dim| !Var::is_next(dim)).map(|dim| self.in_range(dim)))
    }

    pub fn keep(&self, var: Var) -> Formula {
        self.variable(var).sort.equality(var.next(), var.now())
    }

    pub fn with_settings(&self, term: Linear) -> Linear {
        if self.fixed.is_empty() {
            term
        } else {
            term.substituted(|dim| self.fixed.get(&dim).cloned().map(Linear::number))
        }
    }

    /// The Euclidean quotient by a divisor other than zero.
    pub fn quotient(&mut self, term: &Linear, divisor: &Int) -> Linear {
        let key = (self.with_settings(term.clone()), divisor.clone());
        if let Some(value) = key.0.as_constant() {
            return Linear::number(value.div_euclid(divisor));
        }
        if !self.quotients.contains_key(&key) {
            let dim = self.unknown("quotient");
            let remainder = &key.0 - &Linear::dim(dim).scaled(divisor);
            let below = Constraint::less(&remainder, &Linear::number(divisor.abs()));
            self.definitions.insert(dim, Formula::from(Constraint::non_negative(remainder)).and(below.into()));
            self.quotients.insert(key.clone(), dim);
        }
        Linear::dim(self.quotients[&key])
    }

    /// The greatest of many terms. A comparison with it is one with each of them, so no pairs are compared.
    pub fn maximum(&mut self, terms: Vec<Linear>) -> Linear {
        let (dim, terms) =
            (self.unknown("maximum"), Vec::from_iter(terms.into_iter().map(|term| self.with_settings(term))));
        // For a quotient of it, it is a variable with one solution, as the quotient itself is.
        let definition = with_greatest(&Linear::dim(dim), &Int::MINUS_ONE, &terms, true, Formula::from);
        self.definitions.insert(dim, definition);
        self.maxima.insert(dim, terms);
        Linear::dim(dim)
    }

    /// `constraint` as a formula, without its quotients where that is cheap.
    pub fn atom(&self, constraint: Constraint) -> Formula {
        let maximum =
            constraint.term.terms().iter().find_map(|(dim, factor)| Some((dim, factor, self.maxima.get(dim)?)));
        if let Some((dim, factor, terms)) = maximum.filter(|_| constraint.is_equality() || constraint.is_inequality()) {
            let rest = &constraint.term - &Linear::dim(*dim).scaled(factor);
            return with_greatest(&rest, factor, terms, constraint.is_equality(), |part| self.atom(part));
        }
        let divides = constraint.term.dims().any(|dim| self.definitions.contains_key(&dim));
        let formula = Formula::from(Constraint { term: self.with_settings(constraint.term), ..constraint });
        let plain = divides.then(|| budget::attempt(ELIMINATION_WORK, || self.without_quotients(&formula))).flatten();
        plain.filter(|plain| plain.subformulas().count() <= ELIMINATION_SIZE).unwrap_or(formula)
    }

    /// The quotients that `formula` rests on. One is defined by earlier ones only.
    fn quotients_in(&self, formula: &Formula) -> BTreeSet<Dim> {
        let mut found = BTreeSet::new();
        let mut pending = if self.definitions.is_empty() { BTreeSet::new() } else { formula.dims() };
        while let Some(dim) = pending.pop_last() {
            if let Some(definition) = self.definitions.get(&dim)
                && found.insert(dim)
            {
                pending.extend(definition.dims());
            }
        }
        found
    }

    fn defining(&self, quotients: &BTreeSet<Dim>, formula: &Formula) -> Formula {
        Formula::all(quotients.iter().map(|dim| self.definitions[dim].clone()).chain([formula.clone()]))
    }

    pub fn without_quotients(&self, formula: &Formula) -> Formula {
        let quotients = self.quotients_in(formula);
        model::exists(self, &quotients, &self.defining(&quotients, formula))
    }

    /// The quotients of `formula` whose values depend on a dimension that `source` picks.
    fn quotients_from(&self, formula: &Formula, source: impl Fn(Dim) -> bool) -> BTreeSet<Dim> {
        let mut found = BTreeSet::new();
        for quotient in self.quotients_in(formula) {
            if self.definitions[&quotient].dims().into_iter().any(|dim| source(dim) || found.contains(&dim)) {
                found.insert(quotient);
            }
        }
        found
    }

    /// `formula` with no quotient that rests on what `source` picks, so that those can be replaced.
    pub fn detached(&self, formula: &Formula, source: impl Fn(Dim) -> bool) -> Formula {
        let quotients = self.quotients_from(formula, source);
        model::exists(self, &quotients, &self.defining(&quotients, formula))
    }

    /// Whether `formula`, or a quotient in it, mentions a dimension that `source` picks.
    pub fn rests_on(&self, formula: &Formula, source: impl Fn(Dim) -> bool) -> bool {
        self.defining(&self.quotients_in(formula), formula).dims().into_iter().any(source)
    }

    pub fn exists(&self, dims: impl IntoIterator<Item = Dim>, formula: &Formula) -> Formula {
        let mut dims: BTreeSet<Dim> = dims.into_iter().collect();
        let quotients = self.quotients_from(formula, |dim| dims.contains(&dim));
        dims.extend(&quotients);
        model::exists(self, &dims, &self.defining(&quotients, formula))
    }

    pub fn is_satisfiable(&self, formula: &Formula) -> bool {
        model::is_satisfiable(self, &self.defining(&self.quotients_in(formula), formula))
    }

    /// The formula of an action, with inputs of the system for the quotients left in it.
    pub fn with_inputs(&mut self, formula: &Formula) -> Formula {
        let quotients = self.quotients_in(formula);
        if quotients.is_empty() {
            return formula.clone();
        }
        for &dim in &quotients {
            if !self.inputs.contains_key(&dim) {
                let name = format!("quotient#{}", self.inputs.len() + 1);
                let input = self.declare(Variable { name, ..self.variable(Var::of(dim)).clone() }, false);
                self.inputs.insert(dim, input);
            }
        }
        self.defining(&quotients, formula).renamed(|dim| self.inputs.get(&dim).map_or(dim, |input| input.now()))
    }
}

/// `rest + factor * max(terms)` is zero, or else non-negative.
fn with_greatest(
    rest: &Linear,
    factor: &Int,
    terms: &[Linear],
    is_zero: bool,
    atom: impl Fn(Constraint) -> Formula,
) -> Formula {
    budget::spend(4 * terms.len());
    let sums = || terms.iter().map(|term| rest + &term.scaled(factor));
    let sign = if factor.is_positive() { Int::MINUS_ONE } else { Int::ONE };
    let none_past = || Formula::all(sums().map(|sum| atom(Constraint::non_negative(sum.scaled(&sign)))));
    match (is_zero, factor.is_positive()) {
        (true, _) => none_past().and(Formula::any(sums().map(|sum| atom(Constraint::zero(sum))))),
        (false, true) => Formula::any(sums().map(|sum| atom(Constraint::non_negative(sum)))),
        (false, false) => none_past(),
    }
}
