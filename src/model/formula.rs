//! Quantifier-free formulas, shared as a graph and never put in normal form.

use std::collections::BTreeSet;
use std::ops::Not;
use std::sync::{Arc, LazyLock};

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::budget;
use crate::presburger::{Constraint, Dim, Int, Linear};

/// Cheap to clone. The constructors fold constants, so only a whole formula is ever `Constant`.
#[derive(Clone, Debug)]
pub struct Formula(Arc<Node>);

#[derive(Debug)]
pub enum Node {
    Constant(bool),
    /// A boolean or enumerated dimension has this value. A boolean is only ever tested for 1.
    Is(Dim, u32),
    /// Over integer dimensions, and normalized.
    Holds(Constraint),
    Not(Formula),
    And(Vec<Formula>),
    Or(Vec<Formula>),
    Iff([Formula; 2]),
}

impl Formula {
    pub fn constant(truth: bool) -> Formula {
        static CONSTANTS: LazyLock<[Formula; 2]> =
            LazyLock::new(|| [false, true].map(|truth| Formula(Arc::new(Node::Constant(truth)))));
        CONSTANTS[usize::from(truth)].clone()
    }

    /// The boolean `dim` is true.
    pub fn flag(dim: Dim) -> Formula {
        Formula::is(dim, 1)
    }

    /// The enumerated `dim` has the value at this position.
    pub fn is(dim: Dim, value: u32) -> Formula {
        Formula(Arc::new(Node::Is(dim, value)))
    }

    pub fn all(parts: impl IntoIterator<Item = Formula>) -> Formula {
        Formula::junction(parts, true, Node::And)
    }

    pub fn any(parts: impl IntoIterator<Item = Formula>) -> Formula {
        Formula::junction(parts, false, Node::Or)
    }

    fn junction(parts: impl IntoIterator<Item = Formula>, neutral: bool, node: fn(Vec<Formula>) -> Node) -> Formula {
        let mut kept = Vec::new();
        for part in parts {
            match part.as_constant() {
                Some(truth) if truth == neutral => {}
                Some(_) => return part,
                None => kept.push(part),
            }
        }
        match kept.len() {
            0 => Formula::constant(neutral),
            1 => kept.remove(0),
            _ => Formula(Arc::new(node(kept))),
        }
    }

    pub fn and(self, other: Formula) -> Formula {
        Formula::all([self, other])
    }

    pub fn or(self, other: Formula) -> Formula {
        Formula::any([self, other])
    }

    pub fn implies(self, other: Formula) -> Formula {
        (!self).or(other)
    }

    pub fn iff(self, other: Formula) -> Formula {
        match (self.as_constant(), other.as_constant()) {
            (Some(truth), _) => other.negated_if(!truth),
            (_, Some(truth)) => self.negated_if(!truth),
            _ => Formula(Arc::new(Node::Iff([self, other]))),
        }
    }

    /// `if self then yes else no`.
    pub fn select(self, yes: Formula, no: Formula) -> Formula {
        if yes.id() == no.id() { yes } else { self.clone().and(yes).or((!self).and(no)) }
    }

    pub fn negated_if(self, negate: bool) -> Formula {
        if negate { !self } else { self }
    }

    pub fn node(&self) -> &Node {
        &self.0
    }

    /// The same for clones of one formula, for as long as one of them lives.
    pub fn id(&self) -> usize {
        Arc::as_ptr(&self.0) as usize
    }

    pub fn as_constant(&self) -> Option<bool> {
        match self.node() {
            Node::Constant(truth) => Some(*truth),
            _ => None,
        }
    }

    /// The formula without its outer negation, and whether it had none.
    pub fn signed(&self) -> (&Formula, bool) {
        match self.node() {
            Node::Not(inner) => (inner, false),
            _ => (self, true),
        }
    }

    /// The one constraint that says the same, if there is one.
    pub fn as_constraint(&self) -> Option<Constraint> {
        match (self.node(), self.operands().first().map(Formula::node)) {
            (Node::Holds(constraint), _) => Some(constraint.clone()),
            (Node::Not(_), Some(Node::Holds(constraint))) => constraint.complement().exactly_one().ok(),
            _ => None,
        }
    }

    pub fn operands(&self) -> &[Formula] {
        match self.node() {
            Node::Constant(_) | Node::Is(..) | Node::Holds(_) => &[],
            Node::Not(inner) => std::slice::from_ref(inner),
            Node::And(parts) | Node::Or(parts) => parts,
            Node::Iff(sides) => sides,
        }
    }

    /// The operands of nested `And`s, from left to right.
    pub fn conjuncts(&self) -> Vec<&Formula> {
        let is_and = |f: &Formula| matches!(f.node(), Node::And(_) | Node::Constant(true));
        self.descendants(is_and).filter(|f| !is_and(f)).collect()
    }

    /// The operands of nested `Or`s, from left to right.
    pub fn disjuncts(&self) -> Vec<&Formula> {
        let is_or = |f: &Formula| matches!(f.node(), Node::Or(_) | Node::Constant(false));
        self.descendants(is_or).filter(|f| !is_or(f)).collect()
    }

    /// Every subformula once, parents first.
    pub fn subformulas(&self) -> impl Iterator<Item = &Formula> {
        self.descendants(|_| true)
    }

    fn descendants(&self, enter: impl Fn(&Formula) -> bool) -> impl Iterator<Item = &Formula> {
        let (mut pending, mut seen) = (vec![self], FxHashSet::default());
        std::iter::from_fn(move || {
            loop {
                let formula = pending.pop()?;
                if !formula.is_shared() || seen.insert(formula.id()) {
                    if enter(formula) {
                        pending.extend(formula.operands().iter().rev());
                    }
                    return Some(formula);
                }
            }
        })
    }

    fn is_shared(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }

    pub fn dims(&self) -> BTreeSet<Dim> {
        let mut dims = BTreeSet::new();
        for (at, formula) in self.subformulas().enumerate() {
            budget::spend(at % 2);
            match formula.node() {
                Node::Is(dim, _) => dims.extend([*dim]),
                Node::Holds(constraint) => dims.extend(constraint.term.dims()),
                _ => {}
            }
        }
        dims
    }

    /// Computes a value for each subformula from those of its operands, once for a shared one.
    pub fn fold<T: Clone>(&self, mut visit: impl FnMut(&Formula, &[T]) -> T) -> T {
        self.fold_with(&mut visit, &mut FxHashMap::default())
    }

    fn fold_with<T: Clone>(&self, visit: &mut impl FnMut(&Formula, &[T]) -> T, known: &mut FxHashMap<usize, T>) -> T {
        budget::spend(1);
        let remember = self.is_shared() && !self.operands().is_empty();
        if remember && let Some(value) = known.get(&self.id()) {
            return value.clone();
        }
        let values: SmallVec<[T; 4]> = self.operands().iter().map(|f| f.fold_with(visit, known)).collect();
        let value = visit(self, &values);
        if remember {
            known.insert(self.id(), value.clone());
        }
        value
    }

    /// Replaces each `Is` and `Holds` that `replacement` gives a formula for.
    pub fn replace_atoms(&self, mut replacement: impl FnMut(&Node) -> Option<Formula>) -> Formula {
        self.fold(|formula, parts: &[Formula]| {
            let unchanged = || parts.iter().zip(formula.operands()).all(|(new, old)| new.id() == old.id());
            match formula.node() {
                atom @ (Node::Is(..) | Node::Holds(_)) => replacement(atom).unwrap_or_else(|| formula.clone()),
                Node::Not(_) if !unchanged() => !parts[0].clone(),
                Node::And(_) if !unchanged() => Formula::all(parts.iter().cloned()),
                Node::Or(_) if !unchanged() => Formula::any(parts.iter().cloned()),
                Node::Iff(_) if !unchanged() => parts[0].clone().iff(parts[1].clone()),
                _ => formula.clone(),
            }
        })
    }

    pub fn renamed(&self, rename: impl Fn(Dim) -> Dim) -> Formula {
        self.replace_atoms(|atom| match atom {
            Node::Is(dim, value) if rename(*dim) != *dim => Some(Formula::is(rename(*dim), *value)),
            Node::Holds(c) if c.term.dims().any(|dim| rename(dim) != dim) => {
                Some(c.with_term(c.term.renamed(&rename)).into())
            }
            _ => None,
        })
    }

    /// Replaces integer dimensions by terms, and boolean or enumerated ones by constant terms.
    pub fn substituted(&self, replacement: impl Fn(Dim) -> Option<Linear>) -> Formula {
        self.replace_atoms(|atom| match atom {
            Node::Is(dim, value) => Some(Formula::constant(*replacement(*dim)?.as_constant()? == Int::from(*value))),
            Node::Holds(c) if c.term.dims().any(|dim| replacement(dim).is_some()) => {
                Some(c.with_term(c.term.substituted(&replacement)).into())
            }
            _ => None,
        })
    }

    pub fn holds_at(&self, point: impl Fn(Dim) -> Int) -> bool {
        Evaluation::at(point).truth(self)
    }
}

/// Evaluates only as much of a formula as decides it, and a shared part once.
pub(super) struct Evaluation<P> {
    point: P,
    known: FxHashMap<usize, bool>,
}

impl<P: Fn(Dim) -> Int> Evaluation<P> {
    pub fn at(point: P) -> Evaluation<P> {
        Evaluation { point, known: FxHashMap::default() }
    }

    pub fn truth(&mut self, formula: &Formula) -> bool {
        match formula.node() {
            Node::Constant(truth) => *truth,
            Node::Is(dim, value) => (self.point)(*dim) == Int::from(*value),
            Node::Holds(constraint) => {
                budget::spend(1);
                constraint.holds_at(&self.point)
            }
            Node::Not(inner) => !self.truth(inner),
            node => self.known.get(&formula.id()).copied().unwrap_or_else(|| {
                let parts = formula.operands();
                budget::spend(1 + parts.len() / 8);
                let truth = match node {
                    Node::And(_) => parts.iter().all(|part| self.truth(part)),
                    Node::Or(_) => parts.iter().any(|part| self.truth(part)),
                    _ => self.truth(&parts[0]) == self.truth(&parts[1]),
                };
                if formula.is_shared() {
                    self.known.insert(formula.id(), truth);
                }
                truth
            }),
        }
    }
}

impl Default for Formula {
    fn default() -> Formula {
        Formula::constant(true)
    }
}

impl From<Constraint> for Formula {
    fn from(constraint: Constraint) -> Formula {
        constraint.normalized().map_or_else(Formula::constant, |c| Formula(Arc::new(Node::Holds(c))))
    }
}

impl Not for Formula {
    type Output = Formula;
    fn not(self) -> Formula {
        match self.node() {
            Node::Constant(truth) => Formula::constant(!truth),
            Node::Not(inner) => inner.clone(),
            _ => Formula(Arc::new(Node::Not(self))),
        }
    }
}
