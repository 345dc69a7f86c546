//! Formulas over whole numbers as formulas over their digits.

use itertools::{Either, Itertools};

use super::{Digits, Split};
use crate::model::{Formula, Node, Var, factors};
use crate::presburger::{Constraint, Dim, Int, Linear, Polyhedron, Relation};

/// A comparison that would need more cases is left as one sum.
const MOST_CARRIES: usize = 4;

impl Digits {
    /// `k·q` for the dimension of a split variable.
    fn upper_part(&self, dim: Dim) -> Option<Linear> {
        let Split { base, quotient } = self.splits.get(&Var::of(dim))?;
        quotient
            .map(|quotient| Linear::dim(if Var::is_next(dim) { quotient.next() } else { quotient.now() }).scaled(base))
    }

    /// The same formula over the digits, wherever the remainders are in their ranges. It is the same only as a whole:
    /// its bounds on other variables stay as they are, and the rest relies on them.
    pub fn rewritten(&self, formula: &Formula) -> Formula {
        let stated = stated_range(formula);
        let range = |dim: Dim| match self.splits.get(&Var::of(dim)) {
            Some(split) => Some([Int::ZERO, &split.base - Int::ONE]),
            None => stated(dim),
        };
        formula.replace_atoms(|atom| {
            let Node::Holds(constraint) = atom else { return None };
            let base = &constraint.term.dims().find_map(|dim| self.splits.get(&Var::of(dim)))?.base;
            let term = constraint.term.substituted(|dim| Some(&self.upper_part(dim)? + &Linear::dim(dim)));
            let constraint = constraint.with_term(term);
            Some(digit_by_digit(&constraint, base, range).unwrap_or_else(|| constraint.into()))
        })
    }
}

/// The least and the greatest value that conjuncts of `formula` allow a dimension, each by itself.
pub fn stated_range(formula: &Formula) -> impl Fn(Dim) -> Option<[Int; 2]> {
    let is_bound = |c: &Constraint| c.term.terms().len() == 1 && c.is_inequality();
    let bounds = Polyhedron::new(factors(formula).iter().filter_map(Formula::as_constraint).filter(is_bound));
    move |dim| bounds.as_ref()?.range(dim).into_iter().flatten().cloned().collect_array()
}

/// A constraint on `base·high + low`, as a case for each value of `high` that a bounded `low` can cancel.
fn digit_by_digit(constraint: &Constraint, base: &Int, range: impl Fn(Dim) -> Option<[Int; 2]>) -> Option<Formula> {
    let Constraint { relation, term } = constraint;
    let (base, is_congruence) =
        if let Relation::MultipleOf(modulus) = relation { (modulus, true) } else { (base, false) };
    let (high, low): (Vec<_>, Vec<_>) =
        term.terms().iter().partition_map(|(dim, factor)| match factor.rem_euclid(base) {
            rest if rest.is_zero() => Either::Left((*dim, factor.div_euclid(base))),
            rest if is_congruence && &rest + &rest > *base => Either::Right((*dim, rest - base)),
            _ => Either::Right((*dim, factor.clone())),
        });
    let (high, low) = (Linear::new(high, Int::ZERO), Linear::new(low, term.constant.clone()));
    let [mut least, mut most] = [&low.constant; 2].map(Int::clone);
    for (dim, factor) in low.terms() {
        let [from, to] = range(*dim)?.map(|end| end * factor).into_iter().sorted().collect_array()?;
        (least, most) = (least + from, most + to);
    }
    // From `enough` on, the sum is never negative.
    let (first, enough) = ((-most).div_ceil(base), (-&least).div_ceil(base));
    let last = if constraint.is_inequality() { &enough - Int::ONE } else { (-least).div_euclid(base) };
    let carries = std::iter::successors(Some(first), |carry| Some(carry + Int::ONE)).take_while(|carry| *carry <= last);
    let case = |carry: Int| {
        let low = low.clone().plus(&carry * base);
        match is_congruence {
            true => Constraint::zero(low).into(),
            false => {
                Formula::all([Constraint::zero(high.clone().plus(-carry)), constraint.with_term(low)].map(Into::into))
            }
        }
    };
    let cases = carries.take(MOST_CARRIES + 1).map(case).collect_vec();
    let beyond = constraint.is_inequality().then(|| Constraint::non_negative(high.clone().plus(-enough)).into());
    (cases.len() <= MOST_CARRIES).then(|| Formula::any(beyond.into_iter().chain(cases)))
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    #[test]
    fn a_comparison_digit_by_digit_holds_at_the_same_points() {
        let (mut random, mut split) = (Rng::with_seed(1), 0);
        let range = |dim: Dim| (dim > 0).then(|| [0, 4].map(Int::from));
        for _ in 0..500 {
            let factors = [5 * random.i32(-2..3), random.i32(-2..3), random.i32(-1..2), random.i32(-1..6)];
            let term = Linear::new((0..).zip(factors.map(Int::from)), random.i32(-12..13).into());
            let relations = [Relation::Zero, Relation::NonNegative, Relation::MultipleOf(5.into())];
            let constraint = Constraint { relation: random.choice(relations).unwrap(), term };
            let Some(cases) = digit_by_digit(&constraint, &5.into(), range) else { continue };
            for point in [-6..7, 0..5, 0..5, 0..5].into_iter().multi_cartesian_product() {
                let value = |dim: Dim| Int::from(point[dim as usize]);
                assert_eq!(cases.holds_at(value), constraint.holds_at(value), "{constraint:?} at {point:?}");
            }
            split += 1;
        }
        assert!(split > 200, "{split}");
    }
}
