//! Types, and how their values lie in bits.
//!
//! A scalar is stored as a code in which zero is undefined: an integer as its distance from the
//! lowest value plus one, a real as the complement of its bits. Fields and elements follow each
//! other without gaps. A multiset is one bit for each slot, set if it is taken, and then the slots.

use std::fmt::{self, Display};
use std::sync::Arc;

use super::{Precision, Scalar, bits};
use crate::outcome::Value;

/// Enumerations and scalarsets are the same type only if they are the same allocation.
#[derive(Debug)]
pub struct Type {
    pub kind: Kind,
    /// Saturates, so that a reader can refuse a type that is too large.
    pub bits: usize,
    /// How deeply records, arrays and multisets nest in it.
    pub depth: usize,
}

#[derive(Debug)]
pub enum Kind {
    Boolean,
    /// Both bounds lie within [`Type::MAX_BOUND`] of zero.
    Range {
        low: i64,
        high: i64,
    },
    Enumeration(Vec<String>),
    Scalarset {
        name: String,
        size: usize,
    },
    /// The values of enumerations and scalarsets, one type after another.
    Union(Vec<Arc<Type>>),
    Real(Precision),
    Record(Vec<Field>),
    Array {
        index: Arc<Type>,
        element: Arc<Type>,
    },
    Multiset {
        capacity: usize,
        element: Arc<Type>,
    },
}

#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    pub offset: usize,
    pub ty: Arc<Type>,
}

impl Field {
    pub fn end(&self) -> usize {
        self.offset.saturating_add(self.ty.bits)
    }
}

impl Kind {
    fn bounds(&self) -> Option<(i64, i64)> {
        let size = match self {
            Kind::Range { low, high } => return Some((*low, *high)),
            Kind::Boolean => 2,
            Kind::Enumeration(names) => names.len(),
            Kind::Scalarset { size, .. } => *size,
            Kind::Union(members) => members.iter().map(|member| member.count()).sum(),
            _ => return None,
        };
        Some((0, size as i64 - 1))
    }
}

impl Type {
    pub const MAX_BOUND: i64 = (1 << 62) - 1;

    pub fn new(kind: Kind) -> Arc<Type> {
        let bits = match &kind {
            Kind::Real(_) => 64,
            Kind::Record(fields) => fields.last().map_or(0, Field::end),
            Kind::Array { index, element } => index.count().saturating_mul(element.bits),
            Kind::Multiset { capacity, element } => capacity.saturating_mul(element.bits.saturating_add(1)),
            _ => kind.bounds().map_or(0, |(low, high)| (high - low + 1).ilog2() as usize + 1),
        };
        let depth = match &kind {
            Kind::Record(fields) => fields.iter().map(|field| field.ty.depth + 1).max().unwrap_or(1),
            Kind::Array { element, .. } | Kind::Multiset { element, .. } => element.depth + 1,
            _ => 0,
        };
        Arc::new(Type { kind, bits, depth })
    }

    pub fn range(low: i64, high: i64) -> Arc<Type> {
        Type::new(Kind::Range { low, high })
    }

    /// The lowest and highest value, for a type whose values are integers.
    pub fn bounds(&self) -> Option<(i64, i64)> {
        self.kind.bounds()
    }

    /// The number of values, for a type that has [`Type::bounds`].
    pub fn count(&self) -> usize {
        self.bounds().map_or(0, |(low, high)| (high - low + 1) as usize)
    }

    pub fn is_scalar(&self) -> bool {
        !matches!(self.kind, Kind::Record(_) | Kind::Array { .. } | Kind::Multiset { .. })
    }

    /// The members of a union, each with its first value there. Any other type is its own only member.
    pub fn members(self: &Arc<Type>) -> impl Iterator<Item = (i64, &Arc<Type>)> {
        let members = match &self.kind {
            Kind::Union(members) => members.as_slice(),
            _ => std::slice::from_ref(self),
        };
        members.iter().scan(0, |next, member| Some((std::mem::replace(next, *next + member.count() as i64), member)))
    }

    /// The scalarsets of two or more values among the members.
    pub fn scalarsets(self: &Arc<Type>) -> impl Iterator<Item = (i64, &Arc<Type>)> {
        self.members().filter(|(_, member)| matches!(member.kind, Kind::Scalarset { size: 2.., .. }))
    }

    pub fn decode(&self, code: u64) -> Scalar {
        match self.bounds() {
            _ if code == 0 => Scalar::Undefined,
            Some((low, _)) => Scalar::Integer(low + (code - 1) as i64),
            None => Scalar::Real(f64::from_bits(!code)),
        }
    }

    /// `None` if the value is out of range. A real must have been rounded.
    pub fn encode(&self, value: Scalar) -> Option<u64> {
        match value {
            Scalar::Undefined => Some(0),
            Scalar::Real(value) => Some(!value.to_bits()),
            Scalar::Integer(value) => self
                .bounds()
                .filter(|&(low, high)| low <= value && value <= high)
                .map(|(low, _)| (value - low) as u64 + 1),
        }
    }

    /// The value in which every scalar is lowest and every multiset is empty.
    pub fn cleared(&self) -> Vec<u64> {
        let mut words = vec![0; self.bits.div_ceil(64)];
        self.clear(&mut words, 0);
        words
    }

    fn clear(&self, words: &mut [u64], at: usize) {
        match &self.kind {
            Kind::Record(fields) => fields.iter().for_each(|field| field.ty.clear(words, at + field.offset)),
            Kind::Array { index, element } => {
                (0..index.count()).for_each(|i| element.clear(words, at + i * element.bits))
            }
            Kind::Multiset { .. } => {}
            Kind::Real(_) => bits::write(words, at, 64, !0),
            _ => bits::write(words, at, self.bits, 1),
        }
    }

    /// A value of this scalar type as the user knows it.
    pub fn name_of(self: &Arc<Type>, value: Scalar) -> Value {
        let value = match value {
            Scalar::Undefined => return Value::Undefined,
            Scalar::Real(value) => return Value::Real(value),
            Scalar::Integer(value) => value,
        };
        let (first, member) = self.members().filter(|&(first, _)| first <= value).last().unwrap_or((0, self));
        match &member.kind {
            Kind::Boolean => Value::Boolean(value != 0),
            Kind::Enumeration(names) => Value::Name(names[(value - first) as usize].clone()),
            Kind::Scalarset { name, .. } => Value::Name(format!("{name}_{}", value - first + 1)),
            _ => Value::Integer(value.into()),
        }
    }

    /// Lists the scalars of the value at bit `at` that differ from those `before`, or else all.
    /// Those of a multiset's free slots are undefined.
    pub fn show(
        self: &Arc<Type>,
        name: &dyn Display,
        (before, words): (Option<&[u64]>, &[u64]),
        at: usize,
        shown: &mut Vec<(String, Value)>,
    ) {
        let is_kept = |before| {
            let mut chunks = bits::chunks(self.bits, 64);
            chunks
                .all(|(offset, width)| bits::read(before, at + offset, width) == bits::read(words, at + offset, width))
        };
        let mut part = |ty: &Arc<Type>, name: &dyn Display, offset| ty.show(name, (before, words), at + offset, shown);
        match &self.kind {
            _ if before.is_some_and(is_kept) => {}
            Kind::Record(fields) => {
                fields.iter().for_each(|field| part(&field.ty, &format_args!("{name}.{}", field.name), field.offset));
            }
            Kind::Array { index, element } => {
                for i in 0..index.count() {
                    let name = fmt::from_fn(|f| write!(f, "{name}[{}]", index.name_of(index.decode(i as u64 + 1))));
                    part(element, &name, i * element.bits);
                }
            }
            Kind::Multiset { capacity, element } => {
                (0..*capacity).for_each(|i| part(element, &format_args!("{name}{{{i}}}"), capacity + i * element.bits));
            }
            _ => {
                crate::budget::spend(2);
                shown.push((name.to_string(), self.name_of(self.decode(bits::read(words, at, self.bits)))));
            }
        }
    }
}
