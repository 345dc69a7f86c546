//! One equality, inequality or divisibility.

use std::fmt;

use super::{Dim, Int, Linear};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Relation {
    #[default]
    Zero,
    NonNegative,
    /// The modulus is positive.
    MultipleOf(Int),
}

/// A statement that `term` is zero, non-negative, or a multiple of a number.
#[derive(Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Constraint {
    pub relation: Relation,
    pub term: Linear,
}

impl Constraint {
    pub fn zero(term: Linear) -> Constraint {
        Constraint { relation: Relation::Zero, term }
    }

    pub fn non_negative(term: Linear) -> Constraint {
        Constraint { relation: Relation::NonNegative, term }
    }

    pub fn multiple_of(modulus: Int, term: Linear) -> Constraint {
        Constraint { relation: Relation::MultipleOf(modulus), term }
    }

    pub fn equal(left: &Linear, right: &Linear) -> Constraint {
        Constraint::zero(left - right)
    }

    pub fn at_most(left: &Linear, right: &Linear) -> Constraint {
        Constraint::non_negative(right - left)
    }

    pub fn less(left: &Linear, right: &Linear) -> Constraint {
        Constraint::non_negative((right - left).plus(-1))
    }

    pub fn between(dim: Dim, [least, most]: [Int; 2]) -> [Constraint; 2] {
        [Linear::dim(dim).plus(-least), (-&Linear::dim(dim)).plus(most)].map(Constraint::non_negative)
    }

    /// The same relation on another term.
    pub fn with_term(&self, term: Linear) -> Constraint {
        Constraint { relation: self.relation.clone(), term }
    }

    /// The parallel constraint whose term is zero at `point`.
    pub fn through(&self, point: impl Fn(Dim) -> Int) -> Constraint {
        self.with_term(self.term.clone().plus(-self.term.value(point)))
    }

    pub fn is_equality(&self) -> bool {
        matches!(self.relation, Relation::Zero)
    }

    pub fn is_inequality(&self) -> bool {
        matches!(self.relation, Relation::NonNegative)
    }

    /// The terms that this says are not negative: two for an equality, none for a divisibility.
    pub fn halves(&self) -> impl Iterator<Item = Linear> + use<> {
        let own = (self.is_equality() || self.is_inequality()).then(|| self.term.clone());
        own.into_iter().chain(self.is_equality().then(|| -&self.term))
    }

    /// Disjoint alternatives, one of which holds wherever this does not.
    pub fn complement(&self) -> impl Iterator<Item = Constraint> + use<> {
        let outside = self.halves().map(|half| Constraint::non_negative((-&half).plus(-1)));
        let (own, mut offset) = (matches!(self.relation, Relation::MultipleOf(_)).then(|| self.clone()), Int::ZERO);
        outside.chain(std::iter::from_fn(move || {
            let own = own.as_ref()?;
            offset += Int::ONE;
            let remains = matches!(&own.relation, Relation::MultipleOf(modulus) if offset < *modulus);
            remains.then(|| own.with_term(own.term.clone().plus(offset.clone())))
        }))
    }

    pub fn holds_at(&self, point: impl Fn(Dim) -> Int) -> bool {
        self.relation.holds_for(&self.term.value(point))
    }

    /// The constraint in lowest terms, or its truth if that is the same at every integer point.
    pub fn normalized(self) -> Result<Constraint, bool> {
        let Constraint { relation, mut term } = self;
        let mut divisor = Int::ZERO;
        if let Relation::MultipleOf(modulus) = &relation {
            let residues = term.terms().iter().map(|(dim, c)| (*dim, c.rem_euclid(modulus)));
            term = Linear::new(residues, term.constant.rem_euclid(modulus));
            divisor = modulus.clone();
        }
        let Some((_, leading)) = term.terms().first() else {
            return Err(relation.holds_for(&term.constant));
        };
        divisor = divisor.gcd_with(term.terms().iter().map(|term| &term.1));
        if relation == Relation::Zero && leading.is_negative() {
            divisor = -divisor;
        }
        if divisor.is_one() {
            return Ok(Constraint { relation, term });
        }
        if relation != Relation::NonNegative && !term.constant.rem_euclid(&divisor).is_zero() {
            return Err(false);
        }
        let term = term.divided(&divisor);
        Ok(match relation {
            Relation::MultipleOf(modulus) => Constraint::multiple_of(modulus.div_euclid(&divisor), term),
            relation => Constraint { relation, term },
        })
    }
}

impl Relation {
    /// The relation that says the same of a positive multiple of the term.
    pub fn scaled(self, factor: &Int) -> Relation {
        match self {
            Relation::MultipleOf(modulus) => Relation::MultipleOf(modulus * factor),
            relation => relation,
        }
    }

    pub fn holds_for(&self, value: &Int) -> bool {
        match self {
            Relation::Zero => value.is_zero(),
            Relation::NonNegative => !value.is_negative(),
            Relation::MultipleOf(modulus) => value.rem_euclid(modulus).is_zero(),
        }
    }
}

impl fmt::Debug for Constraint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.relation {
            Relation::Zero => write!(f, "{:?} = 0", self.term),
            Relation::NonNegative => write!(f, "{:?} >= 0", self.term),
            Relation::MultipleOf(modulus) => write!(f, "{modulus} | {:?}", self.term),
        }
    }
}
