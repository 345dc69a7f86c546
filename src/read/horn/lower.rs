//! Terms as the model's formulas, which have no `ite`, `div` or `mod`.
//!
//! A comparison with few `ite`s is split into its cases. Any other such term gets a variable
//! of its own, and a definition that fixes that variable's value.

use rustc_hash::FxHashMap;

use super::terms::{Node, Term, Terms, Type};
use crate::model::Formula;
use crate::presburger::{Constraint, Dim, Int, Linear, Relation};

const MAX_CASES: usize = 16;

pub struct Lowering<'a, F> {
    terms: &'a Terms,
    /// Gives a dimension to a local or to a term that needs a name.
    fresh: F,
    dims: FxHashMap<Term, Dim>,
    formulas: FxHashMap<Term, Formula>,
    cases: FxHashMap<Term, usize>,
    definitions: Vec<Formula>,
}

impl<'a, F: FnMut(Type) -> Dim> Lowering<'a, F> {
    /// `dims` must hold each argument that the terms mention.
    pub fn new(terms: &'a Terms, dims: FxHashMap<Term, Dim>, fresh: F) -> Self {
        Lowering {
            terms,
            fresh,
            dims,
            formulas: FxHashMap::default(),
            cases: FxHashMap::default(),
            definitions: Vec::new(),
        }
    }

    /// The guard, with each dimension of `updates` equal to its term.
    pub fn relation(mut self, guard: Term, updates: &[(Dim, Term)]) -> Formula {
        // An update whose value would need a name serves as that name.
        let mut equations = Vec::new();
        for &(dim, value) in updates {
            let nameable =
                matches!(**self.terms.node(value), Node::Local(..) | Node::Ite(_) | Node::Div(..) | Node::Mod(..));
            let names = nameable && !value.is_negated() && *self.dims.entry(value).or_insert(dim) == dim;
            equations.push((dim, value, names));
        }
        let mut parts = vec![self.formula(guard)];
        for (dim, value, names) in equations {
            parts.push(match self.terms.type_of(value) {
                _ if names => self.definition(value, dim),
                Type::Bool => Formula::flag(dim).iff(self.formula(value)),
                Type::Int => self.compare(&Relation::Zero, self.terms.linear(value), &-&Linear::dim(dim)),
            });
        }
        Formula::all(parts.into_iter().chain(self.definitions))
    }

    fn formula(&mut self, term: Term) -> Formula {
        if let Some(formula) = self.formulas.get(&term) {
            return formula.clone();
        }
        let formula = match &**self.terms.node(term) {
            Node::And(parts) if term.is_negated() => Formula::any(parts.iter().map(|part| self.formula(!*part))),
            _ if term.is_negated() => !self.formula(!term),
            Node::True => Formula::constant(true),
            Node::And(parts) => Formula::all(parts.iter().map(|part| self.formula(*part))),
            Node::Iff([left, right]) => self.formula(*left).iff(self.formula(*right)),
            Node::Holds(constraint) => self.compare(&constraint.relation, constraint.term.clone(), &Linear::default()),
            _ => Formula::flag(self.dim(term)),
        };
        self.formulas.insert(term, formula.clone());
        formula
    }

    /// `relation` holds of the sum of `linear`, which is over terms, and `lowered`, which is over dimensions.
    fn compare(&mut self, relation: &Relation, mut linear: Linear, lowered: &Linear) -> Formula {
        let terms = self.terms;
        if let ([(dim, factor)], Relation::Zero, true) = (linear.terms(), relation, lowered.terms().is_empty())
            && let Node::Mod(dividend, modulus) = &**terms.node(Term(*dim))
            && factor.abs().is_one()
        {
            let remainder = -(factor * (&linear.constant + &lowered.constant));
            if remainder.is_negative() || remainder >= *modulus {
                return Formula::constant(false);
            }
            return self.compare(
                &Relation::MultipleOf(modulus.clone()),
                terms.linear(*dividend),
                &Linear::number(-remainder),
            );
        }
        let unnamed_ite = |dim: Dim| match **terms.node(Term(dim)) {
            Node::Ite(parts) if !self.dims.contains_key(&Term(dim)) => Some((dim, parts)),
            _ => None,
        };
        if let Some((dim, [condition, yes, no])) = linear.dims().filter_map(unnamed_ite).last()
            && self.cases_among(&linear) <= MAX_CASES
        {
            let [yes, no] = [yes, no].map(|value| {
                self.compare(relation, linear.substituted(|d| (d == dim).then(|| terms.linear(value))), lowered)
            });
            return self.formula(condition).select(yes, no);
        }
        linear = self.linear(&linear);
        Constraint { relation: relation.clone(), term: &linear + lowered }.into()
    }

    fn cases_among(&mut self, linear: &Linear) -> usize {
        linear.dims().fold(1, |product: usize, dim| product.saturating_mul(self.cases_of(Term(dim))))
    }

    fn cases_of(&mut self, term: Term) -> usize {
        let cases = match (&**self.terms.node(term), self.cases.get(&term)) {
            _ if self.dims.contains_key(&term) => return 1,
            (_, Some(cases)) => return *cases,
            (Node::Sum(linear), _) => self.cases_among(linear),
            (Node::Ite([_, yes, no]), _) => self.cases_of(*yes).saturating_add(self.cases_of(*no)),
            _ => 1,
        };
        self.cases.insert(term, cases);
        cases
    }

    fn linear(&mut self, linear: &Linear) -> Linear {
        let parts = linear.terms().iter().map(|(dim, factor)| (self.dim(Term(*dim)), factor.clone()));
        Linear::new(parts, linear.constant.clone())
    }

    fn dim(&mut self, term: Term) -> Dim {
        if let Some(dim) = self.dims.get(&term) {
            return *dim;
        }
        let dim = (self.fresh)(self.terms.type_of(term));
        self.dims.insert(term, dim);
        let definition = self.definition(term, dim);
        self.definitions.push(definition);
        dim
    }

    fn definition(&mut self, term: Term, dim: Dim) -> Formula {
        let (terms, name) = (self.terms, Linear::dim(dim));
        let below = |value: &Linear, divisor: &Int| {
            let bounds =
                [Constraint::non_negative(value.clone()), Constraint::less(value, &Linear::number(divisor.clone()))];
            Formula::all(bounds.map(Formula::from))
        };
        match &**terms.node(term) {
            Node::Ite([condition, yes, no]) => {
                let [yes, no] = [*yes, *no].map(|value| match &**terms.node(value) {
                    // The rest of a table of numbers needs no name for each of its rows.
                    Node::Ite([_, entry, _]) if terms.number(*entry).is_some() && !self.dims.contains_key(&value) => {
                        self.definition(value, dim)
                    }
                    _ => self.compare(&Relation::Zero, terms.linear(value), &-&name),
                });
                self.formula(*condition).select(yes, no)
            }
            Node::Div(dividend, divisor) => {
                below(&(&self.linear(&terms.linear(*dividend)) - &name.scaled(divisor)), divisor)
            }
            Node::Mod(dividend, divisor) => below(&name, divisor).and(self.compare(
                &Relation::MultipleOf(divisor.clone()),
                terms.linear(*dividend),
                &-&name,
            )),
            _ => Formula::constant(true),
        }
    }
}
