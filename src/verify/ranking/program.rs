//! The linear program that proposes ranking functions.
//!
//! By Farkas' lemma, a term is non-negative on a polyhedron when it is a non-negative combination of its constraints.
//! That is linear in the unknown coefficients of the term.

use std::collections::BTreeMap;

use good_lp::{Expression, ProblemVariables, Solution, SolverModel, Variable, WithTimeLimit, microlp, variable};
use itertools::Itertools;
use num_traits::ToPrimitive;
use rustc_hash::FxHashMap;

use super::Transition;
use crate::budget;
use crate::presburger::{Dim, Int, Linear, Polyhedron, Rational};

/// The price of a unit of coefficient, against 1 for a falling transition. Small functions survive rounding.
const PRICE: f64 = 1e-4;
const TOLERANCE: f64 = 1e-6;
/// A constraint with a larger constant says nothing about a change that floating point could use.
const LARGEST_CONSTANT: f64 = 1e9;

/// What the functions must do on a transition. None may rise, and each falls if it can.
#[derive(Clone, Copy, PartialEq)]
pub enum Demand {
    Steady,
    /// The last is also bounded below.
    Bounded,
    /// The last is bounded below, and each falls once the one before is negative.
    Finite,
}

pub struct Proposal {
    pub phases: Vec<Vec<Linear>>,
    /// The transitions on which the first phase seems to fall.
    pub falling: Vec<usize>,
}

pub struct Template<'a> {
    transitions: &'a [Transition],
    next: &'a FxHashMap<Dim, Dim>,
    /// The dimensions that the functions may use.
    dims: Vec<Dim>,
    locations: usize,
}

/// A term with unknown coefficients. The key `None` is its constant.
type Unknown = BTreeMap<Option<Dim>, Expression>;

#[derive(Default)]
struct Program {
    variables: ProblemVariables,
    constraints: Vec<good_lp::Constraint>,
    gain: Expression,
}

impl<'a> Template<'a> {
    pub fn new(transitions: &'a [Transition], next: &'a FxHashMap<Dim, Dim>) -> Template<'a> {
        let now: FxHashMap<Dim, Dim> = next.iter().map(|(now, next)| (*next, *now)).collect();
        let dims = transitions.iter().flat_map(|t| t.relation.dims()).map(|dim| now.get(&dim).copied().unwrap_or(dim));
        let locations = transitions.iter().map(|t| t.from.max(t.to) + 1).max().unwrap_or(0);
        Template { transitions, next, dims: dims.sorted().dedup().collect(), locations }
    }

    pub fn propose(&self, phases: usize, demand: &dyn Fn(usize) -> Demand) -> Option<Proposal> {
        let mut program = Program::default();
        let mut functions = vec![vec![Unknown::new(); self.locations]; phases];
        for location in self.transitions.iter().flat_map(|t| [t.from, t.to]).unique() {
            functions.iter_mut().for_each(|phase| phase[location] = program.function(&self.dims));
        }
        let mut falls = Vec::new();
        for (at, transition) in self.transitions.iter().enumerate() {
            falls.push(self.require(&mut program, &functions, transition, demand(at)));
        }
        let solution = program.solve()?;
        let phases = functions.iter().map(|phase| rounded(phase, &solution)).collect::<Option<_>>()?;
        Some(Proposal { phases, falling: falls.iter().positions(|fall| solution.value(*fall) > TOLERANCE).collect() })
    }

    /// Returns the unknown amount, at most 1, by which the first phase falls.
    fn require(
        &self,
        program: &mut Program,
        functions: &[Vec<Unknown>],
        transition: &Transition,
        demand: Demand,
    ) -> Variable {
        let Transition { from, to, relation } = transition;
        let fall = program.variables.add(variable().min(u8::from(demand == Demand::Finite)).max(1));
        program.gain += fall;
        for (index, phase) in functions.iter().enumerate() {
            let mut descent = phase[*from].clone();
            for (dim, c) in &phase[*to] {
                let dim = dim.map(|dim| self.next.get(&dim).copied().unwrap_or(dim));
                descent.entry(dim).or_default().add_mul(-1, c);
            }
            if index == 0 || demand == Demand::Finite {
                *descent.entry(None).or_default() -= fall;
            }
            if index > 0 && demand == Demand::Finite {
                functions[index - 1][*from].iter().for_each(|(dim, c)| descent.entry(*dim).or_default().add_mul(1, c));
            }
            program.require_bound(descent, relation, true);
        }
        if demand != Demand::Steady {
            program.require_bound(functions[functions.len() - 1][*from].clone(), relation, false);
        }
        fall
    }
}

impl Program {
    fn function(&mut self, dims: &[Dim]) -> Unknown {
        let mut coefficient = |price: f64| {
            let [up, down] = [(); 2].map(|()| self.variables.add(variable().min(0)));
            self.gain -= price * (up + down);
            up - down
        };
        let mut function: Unknown = dims.iter().map(|&dim| (Some(dim), coefficient(PRICE))).collect();
        function.insert(None, coefficient(0.0));
        function
    }

    /// Requires the term to be bounded below on the set, by zero if `by_zero`.
    fn require_bound(&mut self, mut term: Unknown, set: &Polyhedron, by_zero: bool) {
        for constraint in set.constraints().iter().filter(|c| c.is_equality() || c.is_inequality()) {
            let (terms, constant) = (constraint.term.terms(), float(&constraint.term.constant));
            let multiplier = match terms.last() {
                Some((pivot, c)) if constraint.is_equality() => {
                    term.remove(&Some(*pivot)).unwrap_or_default() / float(c)
                }
                _ if by_zero && constant.abs() > LARGEST_CONSTANT => continue,
                _ => self.variables.add(variable().min(0)).into(),
            };
            let others = &terms[..terms.len() - usize::from(constraint.is_equality())];
            for (dim, c) in others.iter().map(|(dim, c)| (Some(*dim), float(c))).chain([(None, constant)]) {
                term.entry(dim).or_default().add_mul(-c, &multiplier);
            }
        }
        let constant = term.remove(&None).filter(|_| by_zero);
        budget::spend(10 * term.len());
        self.constraints.extend(constant.map(|constant| constant.geq(0)));
        let is_needed =
            |c: &Expression| good_lp::IntoAffineExpression::linear_coefficients(c).any(|term| term.1 != 0.0);
        self.constraints.extend(term.into_values().filter(is_needed).map(|c| c.eq(0)));
    }

    fn solve(self) -> Option<impl Solution> {
        let rows = self.constraints.len();
        // The solver cannot be stopped, so its work is paid for in advance.
        budget::spend(500 + rows * (30 + rows / 3));
        let mut model = self.variables.maximise(self.gain).using(microlp).with_all(self.constraints);
        if let Some(left) = budget::time_left() {
            model = model.with_time_limit(left.as_secs_f64());
        }
        model.solve().ok()
    }
}

/// Numbers past the range of floats get a wrong value, which costs no more than a bad proposal.
fn float(number: &Int) -> f64 {
    number.to_big().to_f64().unwrap_or_default().clamp(-1e30, 1e30)
}

/// The functions of one phase, all scaled by one factor to whole coefficients.
fn rounded(functions: &[Unknown], solution: &impl Solution) -> Option<Vec<Linear>> {
    let fractions =
        |function: &Unknown| function.iter().map(|(dim, c)| Some((*dim, fraction(solution.eval(c))?))).collect();
    let functions: Vec<Vec<_>> = functions.iter().map(fractions).collect::<Option<_>>()?;
    let scale = functions.iter().flatten().fold(Int::ONE, |scale, (_, c)| scale.lcm(c.denominator()));
    let add = |sum: Linear, (dim, c): &(Option<Dim>, Rational)| {
        let unit = dim.map_or(Linear::number(1), Linear::dim);
        sum.combined(&Int::ONE, &unit, &(c.numerator() * scale.div_euclid(c.denominator())))
    };
    Some(functions.iter().map(|function| function.iter().fold(Linear::default(), add)).collect())
}

/// The first convergent of the value's continued fraction that is close to it.
fn fraction(value: f64) -> Option<Rational> {
    let (mut older, mut old, mut rest) = ((0.0, 1.0), (1.0, 0.0), value);
    while rest.is_finite() {
        let whole = rest.round();
        (older, old) = (old, (whole * old.0 + older.0, whole * old.1 + older.1));
        if (old.0 / old.1 - value).abs() <= TOLERANCE * (TOLERANCE * value.abs()).max(0.01) {
            return Some(Rational::new(old.0.to_i64()?.into(), old.1.to_i64()?.into()));
        }
        rest = 1.0 / (rest - whole);
    }
    None
}
