//! How many digits a probability loses to the operations in it.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Binder, Call, Evaluator, Expr, Kind, Operator, Register, Rule, Scalar};

/// Operands whose decimal exponents could add up to more than this may underflow.
const MOST_DECADES: f64 = 290.0;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cancellation {
    /// Each operation adds one rounding to the relative error.
    None,
    /// `1 - p`, whose absolute error is that of `p`.
    Complement,
    /// Any other shape, whose error has to be measured in each state.
    General,
}

impl Cancellation {
    pub const NEAR_ZERO: &str = "a probability is too close to 0 for doubles to tell";
}

/// What has been worked out for each alias around a rule.
pub(super) type Aliases<T> = FxHashMap<Register, T>;

impl Rule {
    /// Works something out for each alias in turn, and then for the probability.
    pub(super) fn through_aliases<T>(&self, mut work: impl FnMut(&Expr, &Aliases<T>) -> T) -> Option<T> {
        let (probability, mut aliases) = (self.probability.as_ref()?, Aliases::default());
        for binder in &self.binders {
            if let Binder::Let(register, value) = binder {
                aliases.insert(*register, work(value, &aliases));
            }
        }
        Some(work(probability, &aliases))
    }

    /// How many operations the probability takes, with its aliases written out.
    pub fn roundings(&self) -> usize {
        fn count(expr: &Expr, aliases: &Aliases<usize>) -> usize {
            let own = if let Expr::Register(register) = expr { aliases.get(register).copied() } else { None };
            let own = own.unwrap_or(matches!(expr, Expr::Arithmetic(..) | Expr::Maths(..)).into());
            reals_behind(expr).iter().fold(own, |sum, part| sum.saturating_add(count(part, aliases)))
        }
        self.through_aliases(count).unwrap_or(0)
    }

    pub fn cancellation(&self) -> Cancellation {
        match self.roundings() > 0 && self.through_aliases(decades) > Some(MOST_DECADES) {
            true => Cancellation::General,
            false => self.through_aliases(cancellation).unwrap_or(Cancellation::None),
        }
    }
}

/// The reals that a real is computed from, with no rounding to a type on the way.
fn reals_behind(expr: &Expr) -> &[Expr] {
    match expr {
        Expr::Arithmetic(_, both, _) => &both[..],
        Expr::Maths(_, arguments) => arguments,
        Expr::If(parts) => &parts[1..],
        Expr::Defined(inner, _) => std::slice::from_ref(inner),
        _ => &[],
    }
}

fn cancellation(expr: &Expr, aliases: &Aliases<Cancellation>) -> Cancellation {
    let parts = reals_behind(expr);
    let inner = parts.iter().map(|part| cancellation(part, aliases)).max().unwrap_or(Cancellation::None);
    match expr {
        Expr::Register(register) => aliases.get(register).copied().unwrap_or(inner),
        Expr::Arithmetic(..) if inner != Cancellation::None => Cancellation::General,
        Expr::Arithmetic(Operator::Subtract, ..) if matches!(parts[0], Expr::Constant(Scalar::Real(1.0))) => {
            Cancellation::Complement
        }
        Expr::Arithmetic(Operator::Add, ..) if parts.iter().all(is_never_negative) => inner,
        Expr::Arithmetic(Operator::Subtract | Operator::Add, ..) | Expr::Maths(..) => Cancellation::General,
        _ => inner,
    }
}

/// A bound on the size of the decimal exponent, if nothing cancels.
fn decades(expr: &Expr, aliases: &Aliases<f64>) -> f64 {
    let parts = reals_behind(expr).iter().map(|part| decades(part, aliases));
    match expr {
        Expr::Register(register) if let Some(decades) = aliases.get(register) => *decades,
        Expr::Constant(Scalar::Real(value)) => {
            if *value == 0.0 {
                0.0
            } else {
                value.abs().log10().abs()
            }
        }
        Expr::Load(place) if let Kind::Real(precision) = place.ty.kind => precision.exponent.into(),
        Expr::Call(Call { result: Some(ty), .. }) if let Kind::Real(precision) = ty.kind => precision.exponent.into(),
        Expr::Arithmetic(Operator::Multiply | Operator::Divide, ..) => parts.sum(),
        Expr::ToReal(_) => f64::from(i64::MAX.ilog10() + 1),
        _ => parts.reduce(f64::max).unwrap_or(MOST_DECADES),
    }
}

fn is_never_negative(expr: &Expr) -> bool {
    match expr {
        Expr::Constant(Scalar::Real(value)) => *value >= 0.0,
        Expr::Constant(Scalar::Integer(value)) => *value >= 0,
        Expr::Load(place) => {
            !matches!(place.ty.kind, Kind::Real(_)) && place.ty.bounds().is_some_and(|(low, _)| low >= 0)
        }
        Expr::ToReal(inner) => is_never_negative(inner),
        Expr::Arithmetic(Operator::Subtract, ..) => false,
        Expr::Arithmetic(..) | Expr::If(_) | Expr::Defined(..) => reals_behind(expr).iter().all(is_never_negative),
        _ => false,
    }
}

type Interval = [f64; 2];

impl Evaluator<'_> {
    /// The width of an interval around the true probability of an instance that fires in `state`.
    pub fn uncertainty(&mut self, rule: &Rule, choice: u32, state: &[u64]) -> Option<f64> {
        self.enter(rule, choice, state)?;
        self.enclosure(rule).map(|[low, high]| high - low)
    }

    /// An interval around the probability of the instance that has been entered.
    pub(super) fn enclosure(&mut self, rule: &Rule) -> Option<Interval> {
        rule.through_aliases(|expr, aliases| self.interval(expr, aliases))?
    }

    fn interval(&mut self, expr: &Expr, aliases: &Aliases<Option<Interval>>) -> Option<Interval> {
        match expr {
            Expr::Register(register) if let Some(interval) = aliases.get(register) => *interval,
            Expr::Defined(inner, _) => self.interval(inner, aliases),
            Expr::If(parts) => {
                let chosen = if self.value(&parts[0]).ok()? == true.into() { 1 } else { 2 };
                self.interval(&parts[chosen], aliases)
            }
            Expr::Arithmetic(operator, both, _) => {
                let (left, right) = (self.interval(&both[0], aliases)?, self.interval(&both[1], aliases)?);
                let may_underflow = matches!(operator, Operator::Multiply | Operator::Divide);
                let is_bounded = *operator != Operator::Divide || right[0] > 0.0 || right[1] < 0.0;
                image(left, right, |a, b| operator.on_reals(a, b), may_underflow).filter(|_| is_bounded)
            }
            Expr::Maths(function, arguments) => {
                let (first, last) = (self.interval(&arguments[0], aliases)?, arguments.get(1));
                let second = last.map_or(Some([1.0; 2]), |second| self.interval(second, aliases))?;
                let is_one =
                    [first, second].contains(&[0.0; 2]) && first.iter().all(|&a| (function.apply)(a, second[0]) == 1.0);
                if is_one { Some([1.0; 2]) } else { image(first, second, |a, b| (function.apply)(a, b), true) }
            }
            _ => match self.value(expr).ok()? {
                // A whole number is not rounded, so `pow(-1.0, n)` keeps its meaning.
                Scalar::Real(value) if value.fract() == 0.0 => Some([value; 2]),
                Scalar::Real(value) => Some([value.next_down(), value.next_up()]),
                _ => None,
            },
        }
    }
}

/// Operations are monotone across intervals this narrow, so the corners bound them.
fn image(left: Interval, right: Interval, apply: impl Fn(f64, f64) -> f64, may_underflow: bool) -> Option<Interval> {
    let corners = left.into_iter().cartesian_product(right).map(|(a, b)| match apply(a, b) {
        0.0 if !may_underflow || a == 0.0 || b == 0.0 => [0.0; 2],
        value => [value.next_down(), value.next_up()],
    });
    corners.filter(|[low, _]| !low.is_nan()).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])
}
