//! Expressions, statements and the places that they read and write.
//!
//! Undefined is a value that may be loaded, converted, bound, stored and compared for equality.
//! Every other operand must be defined, which [`Expr::Defined`] checks.

use std::sync::Arc;

use super::{Comparison, Maths, Operator, Precision, Scalar, Type};
use crate::source;

/// The text that a fault points at.
pub type Site = Arc<source::Place>;

/// A position in the registers of a [`super::Frame`].
pub type Register = usize;

#[derive(Clone, Debug)]
pub enum Expr {
    Constant(Scalar),
    Register(Register),
    Load(Box<Place>),
    Defined(Box<Expr>, Site),
    IsUndefined(Box<Expr>),
    /// Moves an integer by the piece that holds it. There must be one.
    Convert(Box<Expr>, Vec<Piece>, Site),
    Round(Box<Expr>, Precision, Site),
    ToReal(Box<Expr>),
    /// The integer part of a real, which must fit.
    Truncate(Box<Expr>, Site),
    Not(Box<Expr>),
    /// Both stop at the first operand that decides them.
    And(Vec<Expr>),
    Or(Vec<Expr>),
    Compare(Comparison, Box<[Expr; 2]>),
    /// Whether two places of one type hold the same bits.
    Same(Box<[Place; 2]>),
    Arithmetic(Operator, Box<[Expr; 2]>, Site),
    Maths(Maths, Vec<Expr>),
    /// A condition and two defined values.
    If(Box<[Expr; 3]>),
    Fold(Fold, Box<Loop>, Box<Expr>),
    /// How many bits of a place are set.
    Ones(Box<Place>),
    /// The position of a place's first zero bit, or its width if it has none.
    FirstZero(Box<Place>),
    Call(Call),
    /// Runs statements, which do not return, and then gives the value.
    After(Vec<Stmt>, Box<Expr>),
}

#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub low: i64,
    pub high: i64,
    pub shift: i64,
}

/// What to make of a condition over the values of a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fold {
    All,
    Any,
    Count,
}

/// The bounds are evaluated once, and both are included.
#[derive(Clone, Debug)]
pub struct Loop {
    pub register: Register,
    pub from: Expr,
    pub to: Expr,
    pub step: i64,
    /// Its text, if it runs over a scalarset or a multiset, whose order a symmetric model cannot depend on.
    pub unordered: Option<Site>,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub routine: usize,
    pub arguments: Vec<Argument>,
    /// That of a function.
    pub result: Option<Arc<Type>>,
    pub site: Site,
}

#[derive(Clone, Debug)]
pub enum Argument {
    Value(Expr),
    Reference(Place),
}

#[derive(Clone, Debug)]
pub enum Stmt {
    Let(Register, Expr),
    /// An integer must lie in the place's range. A real must have been rounded.
    Store(Place, Expr),
    /// To the first place from the second, which has the same layout.
    Copy(Place, Place),
    Undefine(Place),
    /// Writes [`Type::cleared`].
    Clear(Place),
    /// The first arm whose condition holds, or else the last operand.
    If(Vec<(Expr, Vec<Stmt>)>, Vec<Stmt>),
    For(Box<Loop>, Vec<Stmt>),
    While(Expr, Vec<Stmt>, Site),
    Call(Call),
    /// Leaves the routine, with a defined value if it is a function, or else the rule.
    Return(Option<Expr>),
    Fail(String, Site),
    Put(Printed),
}

#[derive(Clone, Debug)]
pub enum Printed {
    Text(String),
    Value(Expr, Arc<Type>),
    Place(Place),
}

/// The bits at `offset` from the root, moved on by each index.
#[derive(Clone, Debug)]
pub struct Place {
    /// Runs first, to fill a temporary.
    pub setup: Vec<Stmt>,
    pub root: Root,
    pub offset: usize,
    pub indices: Vec<Index>,
    pub ty: Arc<Type>,
    pub site: Site,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Root {
    State,
    /// The state as it was before the rule's body began, for simultaneous assignments. Read only.
    Before,
    Frame,
    /// The place that was passed in this register.
    Reference(Register),
}

/// A defined value, which must be one of the `count` from `low` on.
#[derive(Clone, Debug)]
pub struct Index {
    pub value: Expr,
    pub low: i64,
    pub count: usize,
    pub stride: usize,
}

impl Place {
    pub fn new(root: Root, offset: usize, ty: Arc<Type>, site: Site) -> Place {
        Place { setup: Vec::new(), root, offset, indices: Vec::new(), ty, site }
    }

    /// The value here, which must be defined.
    pub fn read(self) -> Expr {
        let site = self.site.clone();
        Expr::Defined(Box::new(Expr::Load(Box::new(self))), site)
    }
}

impl Expr {
    pub fn integer(value: i64) -> Expr {
        Expr::Constant(Scalar::Integer(value))
    }

    pub fn as_integer(&self) -> Option<i64> {
        if let Expr::Constant(Scalar::Integer(value)) = self { Some(*value) } else { None }
    }

    pub fn compare(comparison: Comparison, left: Expr, right: Expr) -> Expr {
        Expr::Compare(comparison, Box::new([left, right]))
    }

    pub fn negated(self) -> Expr {
        Expr::Not(Box::new(self))
    }

    pub fn uses(&self, register: Register) -> bool {
        Node::Expr(self).any(&|node| matches!(node, Node::Expr(Expr::Register(used)) if *used == register))
    }
}

impl Loop {
    /// How many values it takes, if its bounds are constants.
    pub fn trips(&self) -> Option<usize> {
        Some(Loop::count(self.from.as_integer()?, self.to.as_integer()?, self.step))
    }

    pub fn count(from: i64, to: i64, step: i64) -> usize {
        let distance = (i128::from(to) - i128::from(from)) * i128::from(step.signum());
        (distance.div_euclid(i128::from(step).abs()) + 1).clamp(0, usize::MAX as i128) as usize
    }
}

/// Any part of the code, for analyses that treat most parts alike.
#[derive(Clone, Copy, Debug)]
pub enum Node<'a> {
    Expr(&'a Expr),
    Stmt(&'a Stmt),
    Place(&'a Place),
}

impl<'a> Node<'a> {
    /// Whether this node or one inside it passes `test`. Calls are not followed.
    pub fn any(self, test: &impl Fn(Node<'a>) -> bool) -> bool {
        test(self) || self.children().into_iter().any(|child| child.any(test))
    }

    /// This node and all inside it. Calls are not followed.
    pub fn descendants(self) -> impl Iterator<Item = Node<'a>> {
        let mut waiting = vec![self];
        std::iter::from_fn(move || waiting.pop().inspect(|node| waiting.extend(node.children())))
    }

    pub fn height(self) -> usize {
        1 + self.children().into_iter().map(Node::height).max().unwrap_or(0)
    }

    pub fn call(self) -> Option<&'a Call> {
        match self {
            Node::Expr(Expr::Call(call)) | Node::Stmt(Stmt::Call(call)) => Some(call),
            _ => None,
        }
    }

    pub fn children(self) -> Vec<Node<'a>> {
        let exprs = |all: &'a [Expr]| all.iter().map(Node::Expr);
        let stmts = |all: &'a [Stmt]| all.iter().map(Node::Stmt);
        let bounds = |over: &'a Loop| [&over.from, &over.to].into_iter().map(Node::Expr);
        let argument = |argument: &'a Argument| match argument {
            Argument::Value(value) => Node::Expr(value),
            Argument::Reference(place) => Node::Place(place),
        };
        match self {
            Node::Place(place) => {
                stmts(&place.setup).chain(place.indices.iter().map(|i| Node::Expr(&i.value))).collect()
            }
            Node::Expr(expr) => match expr {
                Expr::Constant(_) | Expr::Register(_) => Vec::new(),
                Expr::Load(place) | Expr::Ones(place) | Expr::FirstZero(place) => vec![Node::Place(place)],
                Expr::Defined(inner, _)
                | Expr::IsUndefined(inner)
                | Expr::Convert(inner, ..)
                | Expr::Round(inner, ..)
                | Expr::ToReal(inner)
                | Expr::Truncate(inner, _)
                | Expr::Not(inner) => vec![Node::Expr(inner)],
                Expr::And(all) | Expr::Or(all) | Expr::Maths(_, all) => exprs(all).collect(),
                Expr::Compare(_, both) | Expr::Arithmetic(_, both, _) => exprs(&both[..]).collect(),
                Expr::Same(both) => both.iter().map(Node::Place).collect(),
                Expr::If(all) => exprs(&all[..]).collect(),
                Expr::Fold(_, over, test) => bounds(over).chain([Node::Expr(test)]).collect(),
                Expr::Call(call) => call.arguments.iter().map(argument).collect(),
                Expr::After(body, value) => stmts(body).chain([Node::Expr(value)]).collect(),
            },
            Node::Stmt(stmt) => match stmt {
                Stmt::Return(None) | Stmt::Fail(..) | Stmt::Put(_) => Vec::new(),
                Stmt::Let(_, value) | Stmt::Return(Some(value)) => vec![Node::Expr(value)],
                Stmt::Store(place, value) => vec![Node::Place(place), Node::Expr(value)],
                Stmt::Copy(to, from) => vec![Node::Place(to), Node::Place(from)],
                Stmt::Undefine(place) | Stmt::Clear(place) => vec![Node::Place(place)],
                Stmt::If(arms, otherwise) => {
                    let arms = arms.iter().flat_map(|(test, body)| stmts(body).chain([Node::Expr(test)]));
                    arms.chain(stmts(otherwise)).collect()
                }
                Stmt::For(over, body) => bounds(over).chain(stmts(body)).collect(),
                Stmt::While(test, body, _) => stmts(body).chain([Node::Expr(test)]).collect(),
                Stmt::Call(call) => call.arguments.iter().map(argument).collect(),
            },
        }
    }
}
