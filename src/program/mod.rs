//! Typed guarded commands over a packed state, and their plain evaluator.
//!
//! Readers resolve names, check types and make every conversion explicit, so what is left is
//! arithmetic on bit fields. A state is a slice of [`Program::words`] words whose unused bits are zero.

pub mod bits;
mod cancellation;
mod chain;
mod code;
mod evaluate;
pub mod exact;
mod multiset;
pub mod murphi;
pub mod pctl;
mod scalar;
mod types;

use std::sync::Arc;

pub use cancellation::Cancellation;
pub use chain::{Chain, Modules, Party, Role};
pub use code::{Argument, Call, Expr, Fold, Index, Loop, Node, Piece, Place, Printed, Register, Root, Site, Stmt};
pub use evaluate::{Evaluator, Fault};
pub use multiset::{Multisets, Slots};
pub use scalar::{Comparison, Maths, Operator, Precision, Scalar};
pub use types::{Field, Kind, Type};

use crate::outcome::Value;

/// The most instances that one rule may have.
pub const MAX_INSTANCES: usize = 1 << 24;

#[derive(Clone, Debug, Default)]
pub struct Program {
    pub variables: Vec<Field>,
    pub routines: Vec<Routine>,
    /// Each runs on the state in which everything is undefined.
    pub starts: Vec<Rule>,
    pub rules: Vec<Rule>,
    /// What the engines ask of each state: invariants, or the atoms of properties.
    pub conditions: Vec<Condition>,
    /// Quantifiers over scalarsets go on once their value is known, and so meet the faults of every order.
    pub exhaustive: bool,
}

/// The storage of one activation: registers for values that are bound once, and bits for variables.
#[derive(Clone, Copy, Debug, Default)]
pub struct Frame {
    pub registers: usize,
    pub bits: usize,
}

/// A procedure or function. Its arguments arrive in its first registers.
#[derive(Clone, Debug, Default)]
pub struct Routine {
    pub frame: Frame,
    /// How deeply its code nests.
    pub height: usize,
    pub body: Vec<Stmt>,
}

/// A family of transitions, one for each choice of its parameters that passes its guards.
#[derive(Clone, Debug, Default)]
pub struct Rule {
    pub name: String,
    pub site: Option<Site>,
    pub frame: Frame,
    /// Outermost first.
    pub binders: Vec<Binder>,
    /// A real, evaluated after the binders. An instance for which it is zero does not fire.
    pub probability: Option<Expr>,
    /// How many of the following rules are skipped when this one does not fire, so that they need not
    /// repeat its guards. Such a rule has no parameters, and the ranges of two are nested or apart.
    pub covers: usize,
    pub body: Vec<Stmt>,
}

#[derive(Clone, Debug)]
pub enum Binder {
    Parameter(Parameter),
    Let(Register, Expr),
    Guard(Expr),
}

/// Takes the `count` values `first`, `first + step`, and so on, which `ty` names.
#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    pub register: Register,
    pub ty: Arc<Type>,
    pub first: i64,
    pub step: i64,
    pub count: usize,
}

/// A Boolean expression over a state.
#[derive(Clone, Debug)]
pub struct Condition {
    pub frame: Frame,
    pub test: Expr,
}

/// A rule and a choice of its parameters, counted with the last one varying fastest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Instance {
    pub rule: u32,
    pub choice: u32,
}

impl Program {
    pub fn bits(&self) -> usize {
        self.variables.last().map_or(0, Field::end)
    }

    pub fn words(&self) -> usize {
        self.bits().div_ceil(64).max(1)
    }

    /// Whether it has a `put` statement.
    pub fn prints(&self) -> bool {
        let routines = self.routines.iter().flat_map(|routine| &routine.body).map(Node::Stmt);
        let roots = self.rules.iter().chain(&self.starts).flat_map(Rule::nodes).chain(routines);
        roots.flat_map(Node::descendants).any(|node| matches!(node, Node::Stmt(Stmt::Put(_))))
    }

    /// Adds a variable to the state.
    pub fn declare(&mut self, name: &str, ty: Arc<Type>, site: Site) -> Place {
        let offset = self.bits();
        self.variables.push(Field { name: name.to_owned(), offset, ty: ty.clone() });
        Place::new(Root::State, offset, ty, site)
    }

    /// Each scalar of `state` that differs from the one `before`, or else each, under its full name.
    pub fn show(&self, before: Option<&[u64]>, state: &[u64]) -> Vec<(String, Value)> {
        let mut shown = Vec::new();
        for Field { name, offset, ty } in &self.variables {
            ty.show(name, (before, state), *offset, &mut shown);
        }
        shown
    }
}

impl Frame {
    pub fn register(&mut self) -> Register {
        self.registers += 1;
        self.registers - 1
    }

    /// Adds a variable, whose value is arbitrary until it is written. It starts a word, for speed.
    pub fn variable(&mut self, ty: Arc<Type>, site: Site) -> Place {
        let offset = self.bits.next_multiple_of(64);
        self.bits = offset + ty.bits;
        Place::new(Root::Frame, offset, ty, site)
    }
}

impl Parameter {
    pub fn value(&self, position: usize) -> i64 {
        self.first + self.step * position as i64
    }
}

impl Rule {
    pub fn parameters(&self) -> impl DoubleEndedIterator<Item = &Parameter> {
        self.binders.iter().filter_map(|binder| match binder {
            Binder::Parameter(parameter) => Some(parameter),
            _ => None,
        })
    }

    pub fn instances(&self) -> usize {
        self.parameters().fold(1, |product, parameter| product.saturating_mul(parameter.count))
    }

    /// Adds a guard, each conjunct outside the parameters that it does not use, so that instances share it.
    pub fn guard(&mut self, test: Expr) {
        if let Expr::And(conjuncts) = test {
            return conjuncts.into_iter().for_each(|conjunct| self.guard(conjunct));
        }
        let unused = |binder: &&Binder| matches!(binder, Binder::Parameter(p) if p.count > 0 && !test.uses(p.register));
        let position = self.binders.len() - self.binders.iter().rev().take_while(unused).count();
        self.binders.insert(position, Binder::Guard(test));
    }

    /// The expressions that are evaluated before the body.
    pub fn header(&self) -> impl Iterator<Item = &Expr> {
        let bound = self.binders.iter().filter_map(|binder| match binder {
            Binder::Parameter(_) => None,
            Binder::Let(_, value) | Binder::Guard(value) => Some(value),
        });
        bound.chain(&self.probability)
    }

    pub fn nodes(&self) -> impl Iterator<Item = Node<'_>> {
        self.header().map(Node::Expr).chain(self.body.iter().map(Node::Stmt))
    }

    /// The rule with its parameters fixed at one choice.
    pub fn only(&self, choice: u32) -> Rule {
        let (mut rule, mut rest) = (self.clone(), choice as usize);
        for binder in rule.binders.iter_mut().rev() {
            if let Binder::Parameter(parameter) = binder {
                let count = parameter.count.max(1);
                (parameter.first, parameter.count, rest) = (parameter.value(rest % count), 1, rest / count);
            }
        }
        rule
    }

    /// The name of an instance, as in `send(i: 2, j: 0)`.
    pub fn label(&self, choice: u32) -> String {
        let header = Rule { binders: self.binders.clone(), ..Rule::default() }.only(choice);
        let arguments: Vec<_> =
            header.parameters().map(|p| format!("{}: {}", p.name, p.ty.name_of(Scalar::Integer(p.first)))).collect();
        if arguments.is_empty() { self.name.clone() } else { format!("{}({})", self.name, arguments.join(", ")) }
    }
}
