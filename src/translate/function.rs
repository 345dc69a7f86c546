//! Functions of the state in a script, which are applied before and after each step.
//!
//! A wide one is defined from parts, each of which also has a name for its value before the step.
//! An application then spells out only the parts that the step can change.

use itertools::Itertools;

use super::smt;
use super::vocabulary::Vocabulary;
use crate::budget;
use crate::model::{Formula, Var};
use crate::presburger::{Dim, Int, Linear, Relation};

/// A function of more variables than this is defined from parts, if it is a conjunction or a comparison.
const WIDEST: usize = 64;
const MOST_PARTS: usize = 16;

pub struct Function {
    pub name: String,
    sort: &'static str,
    /// Sorted. They are its arguments unless it has parts.
    vars: Vec<Var>,
    parts: Vec<Function>,
}

/// Adds definitions to a script.
pub struct Definitions<'s, 'a> {
    pub words: &'s Vocabulary<'a>,
    pub text: &'s mut String,
}

impl Function {
    /// Its value after a step that writes these variables.
    pub fn after(&self, words: &Vocabulary<'_>, writes: &[Var]) -> String {
        if self.parts.is_empty() {
            budget::spend(self.vars.len());
            return words.call(&self.name, &self.vars, writes);
        }
        let value = |part: &Function| match writes.iter().any(|var| part.vars.binary_search(var).is_ok()) {
            true => part.after(words, writes),
            false => format!("{}.now", part.name),
        };
        smt::apply(&self.name, self.parts.iter().map(value))
    }
}

impl Definitions<'_, '_> {
    pub fn predicate(&mut self, name: &str, formula: &Formula) -> Function {
        let (dims, conjuncts) = (formula.dims(), formula.conjuncts());
        budget::spend(dims.len() + conjuncts.len());
        if dims.len() > WIDEST && conjuncts.len() > 1 {
            let groups = conjuncts.chunks(conjuncts.len().div_ceil(MOST_PARTS));
            let groups = groups.map(|group| Formula::all(group.iter().copied().cloned()));
            let parts = groups.zip(0..).map(|(group, at)| self.predicate(&format!("{name}.{at}"), &group)).collect();
            return self.of_parts(name, "Bool", parts, smt::all);
        }
        let Some(constraint) = formula.as_constraint().filter(|_| dims.len() > WIDEST) else {
            return self.of_variables(name, "Bool", dims, &self.words.formula(formula));
        };
        let sum = self.sum(&format!("{name}.0"), constraint.term.terms());
        self.of_parts(name, "Bool", vec![sum], |sum| {
            let term = smt::apply("+", [&sum[0], &smt::number(&constraint.term.constant)]);
            match &constraint.relation {
                Relation::Zero => format!("(= {term} 0)"),
                Relation::NonNegative => format!("(>= {term} 0)"),
                Relation::MultipleOf(modulus) => format!("(= (mod {term} {modulus}) 0)"),
            }
        })
    }

    /// The term of the first piece whose formula holds, or else zero.
    pub fn rank(&mut self, name: &str, pieces: &[(Formula, Linear)]) -> Function {
        let piece = |(when, term): &(Formula, Linear)| {
            format!("(ite {} {} ", self.words.formula(when), smt::sum(term, |dim| self.words.name(dim)))
        };
        let body = format!("{}0{}", pieces.iter().map(piece).join(""), ")".repeat(pieces.len()));
        let dims = pieces.iter().flat_map(|(when, term)| when.dims().into_iter().chain(term.dims()));
        self.of_variables(name, "Int", dims, &body)
    }

    fn sum(&mut self, name: &str, terms: &[(Dim, Int)]) -> Function {
        if terms.len() <= WIDEST {
            let term = Linear::new(terms.iter().cloned(), Int::ZERO);
            return self.of_variables(name, "Int", term.dims(), &smt::sum(&term, |dim| self.words.name(dim)));
        }
        let groups = terms.chunks(terms.len().div_ceil(MOST_PARTS));
        let parts = groups.zip(0..).map(|(group, at)| self.sum(&format!("{name}.{at}"), group)).collect();
        self.of_parts(name, "Int", parts, |parts| smt::apply("+", parts))
    }

    fn of_variables(
        &mut self,
        name: &str,
        sort: &'static str,
        dims: impl IntoIterator<Item = Dim>,
        body: &str,
    ) -> Function {
        let vars = dims.into_iter().map(Var::of).sorted().dedup().collect_vec();
        self.define(name, &vars.iter().map(|var| self.words.binder(var.now())).join(" "), sort, body);
        Function { name: name.to_owned(), sort, vars, parts: Vec::new() }
    }

    fn of_parts(
        &mut self,
        name: &str,
        sort: &'static str,
        parts: Vec<Function>,
        body: impl FnOnce(Vec<String>) -> String,
    ) -> Function {
        for part in &parts {
            self.define(&format!("{}.now", part.name), "", part.sort, &part.after(self.words, &[]));
        }
        let names = (0..parts.len()).map(|at| format!("part{at}")).collect_vec();
        let binders = names.iter().zip(&parts).map(|(name, part)| format!("({name} {})", part.sort)).join(" ");
        self.define(name, &binders, sort, &body(names));
        let vars = parts.iter().flat_map(|part| &part.vars).copied().sorted().dedup().collect();
        Function { name: name.to_owned(), sort, vars, parts }
    }

    fn define(&mut self, name: &str, binders: &str, sort: &str, body: &str) {
        *self.text += &format!("(define-fun {name} ({binders}) {sort}\n  {body})\n");
    }
}
