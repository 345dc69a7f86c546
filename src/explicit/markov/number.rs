//! The kinds of number that probabilities are computed in. None is ever subtracted, so rounding
//! errors stay relative, however small the result.

use crate::budget;
use crate::presburger::{Int, Rational};
use crate::program::Operator;
use crate::program::exact;

pub trait Number: Clone + PartialEq {
    fn whole(count: u64) -> Self;
    fn plus(&self, other: &Self) -> Self;
    fn times(&self, other: &Self) -> Self;
    fn over(&self, other: &Self) -> Self;

    /// Whether its product with another such number may lose digits by underflow.
    fn is_tiny(&self) -> bool {
        false
    }
}

/// What a backward pass computes for each state: a rounded probability, an exact one, or whether it is positive.
pub trait Value: Clone + PartialEq {
    /// What transitions are labelled with.
    type Chance;

    fn certain(truth: bool) -> Self;
    /// The value of a state with these transitions.
    fn expected(targets: &[u32], chances: &[Self::Chance], values: &[Self]) -> Self;
}

impl Number for f64 {
    #[inline]
    fn whole(count: u64) -> f64 {
        count as f64
    }

    #[inline]
    fn plus(&self, other: &f64) -> f64 {
        self + other
    }

    #[inline]
    fn times(&self, other: &f64) -> f64 {
        self * other
    }

    #[inline]
    fn over(&self, other: &f64) -> f64 {
        self / other
    }

    #[inline]
    fn is_tiny(&self) -> bool {
        *self < 1e-150 && *self != 0.0
    }
}

impl Value for f64 {
    type Chance = f64;

    fn certain(truth: bool) -> f64 {
        u8::from(truth).into()
    }

    /// Four terms at a time, so that a long row does not wait for each addition.
    #[inline(always)]
    fn expected(targets: &[u32], chances: &[f64], values: &[f64]) -> f64 {
        let term = |at: usize| chances[at] * values[targets[at] as usize];
        let (mut at, mut sum) = (0, 0.0);
        while at + 4 <= targets.len() {
            sum += (term(at) + term(at + 1)) + (term(at + 2) + term(at + 3));
            at += 4;
        }
        while at < targets.len() {
            sum += term(at);
            at += 1;
        }
        if sum > 1.0 { 1.0 } else { sum }
    }
}

impl Value for bool {
    type Chance = f64;

    fn certain(truth: bool) -> bool {
        truth
    }

    fn expected(targets: &[u32], _: &[f64], values: &[bool]) -> bool {
        targets.iter().any(|&target| values[target as usize])
    }
}

/// Counts the work of reducing a fraction, which grows with the square of its length.
fn charged(result: Rational) -> Rational {
    let words = exact::bits(&result) / 64;
    budget::spend(if words > 2 { words * (8 + words / 8) } else { 1 });
    result
}

impl Number for Rational {
    fn whole(count: u64) -> Rational {
        Int::from(num_bigint::BigInt::from(count)).into()
    }

    fn plus(&self, other: &Rational) -> Rational {
        charged(self + other)
    }

    fn times(&self, other: &Rational) -> Rational {
        charged(self * other)
    }

    fn over(&self, other: &Rational) -> Rational {
        charged(self / other)
    }
}

impl Value for Rational {
    type Chance = Rational;

    fn certain(truth: bool) -> Rational {
        if truth { Int::ONE.into() } else { Rational::ZERO }
    }

    fn expected(targets: &[u32], chances: &[Rational], values: &[Rational]) -> Rational {
        let terms = targets.iter().zip(chances).map(|(&target, chance)| chance.times(&values[target as usize]));
        terms.fold(Rational::ZERO, |sum, term| sum.plus(&term))
    }
}

/// A double that cannot underflow: `mantissa * STEP^exponent`, with the mantissa within `sqrt(STEP)` of one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Wide {
    mantissa: f64,
    exponent: i32,
}

impl Wide {
    const ROOT: f64 = f64::from_bits((1023 + 256) << 52);
    const STEP: f64 = Wide::ROOT * Wide::ROOT;

    #[inline]
    pub fn new(mantissa: f64, exponent: i32) -> Wide {
        match mantissa {
            0.0 => Wide { mantissa, exponent: i32::MIN / 4 },
            _ if mantissa < 1.0 / Wide::ROOT => Wide::new(mantissa * Wide::STEP, exponent - 1),
            _ if mantissa >= Wide::ROOT => Wide { mantissa: mantissa / Wide::STEP, exponent: exponent + 1 },
            _ => Wide { mantissa, exponent },
        }
    }

    pub fn narrow(&self) -> f64 {
        libm::scalbn(self.mantissa, 512 * self.exponent.max(-4))
    }
}

impl Number for Wide {
    fn whole(count: u64) -> Wide {
        Wide::new(count as f64, 0)
    }

    #[inline]
    fn plus(&self, other: &Wide) -> Wide {
        let (large, small) = if self.exponent >= other.exponent { (self, other) } else { (other, self) };
        match large.exponent - small.exponent {
            0 => Wide::new(large.mantissa + small.mantissa, large.exponent),
            1 => Wide::new(large.mantissa + small.mantissa / Wide::STEP, large.exponent),
            _ => *large,
        }
    }

    #[inline]
    fn times(&self, other: &Wide) -> Wide {
        Wide::new(self.mantissa * other.mantissa, self.exponent + other.exponent)
    }

    fn over(&self, other: &Wide) -> Wide {
        Wide::new(self.mantissa / other.mantissa, self.exponent - other.exponent)
    }
}

/// A rounded probability. The true one is within a factor of `exp(error)`, give or take what underflowed.
#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    pub value: f64,
    pub error: f64,
}

impl Estimate {
    /// More than all the underflows of a run add up to.
    const UNDERFLOW: f64 = 1e-280;

    /// The result of arithmetic, in which a difference can lose every digit.
    pub fn combined(self, operator: Operator, other: Estimate) -> Estimate {
        let value = operator.on_reals(self.value, other.value);
        let spread = [self, other].map(|part| part.value.abs() * part.error.exp_m1()).iter().sum::<f64>();
        let error = match operator {
            Operator::Add | Operator::Subtract if spread == 0.0 => 0.0,
            Operator::Add | Operator::Subtract => -(-(spread / value.abs()).min(1.0)).ln_1p(),
            _ => self.error + other.error,
        };
        Estimate { value, error: error + f64::EPSILON }
    }

    /// Whether what underflowed may be a notable part of it.
    pub fn has_underflowed(self) -> bool {
        self.value != 0.0 && self.value.abs() < Estimate::UNDERFLOW
    }

    /// How the true probability compares with `threshold`, unless rounding leaves that open.
    pub fn compare(self, threshold: f64) -> Option<std::cmp::Ordering> {
        let factor = 1.0 + 4.0 * f64::EPSILON + if self.error < 1.0 { 2.0 * self.error } else { f64::INFINITY };
        let (low, high) = (self.value / factor - Estimate::UNDERFLOW, (self.value + Estimate::UNDERFLOW) * factor);
        (low > threshold || high < threshold).then(|| self.value.total_cmp(&threshold))
    }
}
