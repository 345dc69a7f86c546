//! The integer points of a conjunction of constraints.
//!
//! A polyhedron is never empty: it carries one of its points, and a box around it. Those two answer most questions;
//! the rest go to the simplex, and the few that rational reasoning leaves open go to the Omega test.

mod compare;
mod hull;
mod merge;
mod project;
#[cfg(test)]
mod tests;

use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::{Arc, LazyLock, OnceLock};

use itertools::Itertools;
use rustc_hash::FxBuildHasher;

pub use compare::Probe;

use super::normal::{Parts, normal_form, rewrite};
use super::outline::Outline;
use super::relaxation::{Relaxation, remove_redundant};
use super::search::find_point;
use super::{Constraint, Dim, Int, Linear, lattice};
use crate::budget;

/// Cheap to clone. Equal polyhedra have the same normal form; the same points may have several.
#[derive(Clone)]
pub struct Polyhedron(Arc<Shape>);

#[derive(Default)]
struct Shape {
    constraints: Vec<Constraint>,
    outline: Outline,
    hash: OnceLock<u64>,
    is_box: OnceLock<bool>,
    /// Holds `None` if this is its own simplest form.
    simplest: OnceLock<Option<Polyhedron>>,
}

impl Polyhedron {
    pub fn universe() -> Polyhedron {
        static UNIVERSE: LazyLock<Polyhedron> = LazyLock::new(|| Polyhedron(Arc::default()));
        UNIVERSE.clone()
    }

    /// `None` exactly when no integer point satisfies all the constraints.
    pub fn new(constraints: impl IntoIterator<Item = Constraint>) -> Option<Polyhedron> {
        Polyhedron::near(constraints.into_iter().collect(), &|_| Int::ZERO)
    }

    /// The search for a point begins at `start`.
    fn near(constraints: Vec<Constraint>, start: &dyn Fn(Dim) -> Int) -> Option<Polyhedron> {
        Polyhedron::from_normal(normal_form(constraints)?, start)
    }

    fn from_normal(mut constraints: Vec<Constraint>, start: &dyn Fn(Dim) -> Int) -> Option<Polyhedron> {
        budget::spend(2 + constraints.len());
        let mut outline = Outline::new(&constraints, start);
        rewrite(&mut constraints, |c| match c.term.terms() {
            [_, _, ..] if c.is_inequality() => outline.verdict(&c.term).map_or(Ok(c), Err),
            _ => Ok(c),
        })?;
        find_point(&constraints, &mut outline)?;
        debug_assert!(constraints.iter().all(|c| outline.satisfies(c)));
        Some(Polyhedron(Arc::new(Shape { constraints, outline, ..Shape::default() })))
    }

    /// For constraints that hold at this polyhedron's sample.
    fn around(&self, constraints: Vec<Constraint>) -> Polyhedron {
        Polyhedron::near(constraints, &|dim| self.sample(dim)).expect("the sample satisfies the constraints")
    }

    pub fn is_universe(&self) -> bool {
        self.constraints().is_empty()
    }

    /// The equalities, each solved for its highest dimension, then the inequalities, then the divisibilities.
    pub fn constraints(&self) -> &[Constraint] {
        &self.0.constraints
    }

    fn parts(&self) -> Parts<'_> {
        Parts::of(self.constraints())
    }

    fn outline(&self) -> &Outline {
        &self.0.outline
    }

    /// In increasing order.
    pub fn dims(&self) -> impl ExactSizeIterator<Item = Dim> + Clone + '_ {
        self.outline().0.iter().map(|axis| axis.dim)
    }

    pub fn mentions(&self, dim: Dim) -> bool {
        self.outline().axis(dim).is_some()
    }

    /// A coordinate of one point of the polyhedron.
    #[inline]
    pub fn sample(&self, dim: Dim) -> Int {
        self.outline().value(dim)
    }

    /// The lower and upper bound that constraints on this dimension alone set. Costs next to nothing.
    pub fn range(&self, dim: Dim) -> [Option<&Int>; 2] {
        self.outline().axis(dim).map_or([None, None], |axis| axis.range.each_ref().map(Option::as_ref))
    }

    /// Any two points differ, in the dimensions mentioned, by a whole combination of these.
    pub fn steps(&self) -> Vec<Linear> {
        lattice::steps(self.parts(), self.dims())
    }

    pub fn contains(&self, point: impl Fn(Dim) -> Int) -> bool {
        self.constraints().iter().all(|c| c.holds_at(&point))
    }

    pub fn with(&self, constraints: impl IntoIterator<Item = Constraint>) -> Option<Polyhedron> {
        self.with_near(constraints.into_iter().collect(), &|dim| self.sample(dim))
    }

    fn with_near(&self, mut added: Vec<Constraint>, start: &dyn Fn(Dim) -> Int) -> Option<Polyhedron> {
        budget::spend(1 + added.len());
        rewrite(&mut added, |c| self.residue(c))?;
        if added.is_empty() {
            return Some(self.clone());
        }
        added.splice(..0, self.constraints().iter().cloned());
        Polyhedron::near(added, start)
    }

    pub fn intersection(&self, other: &Polyhedron) -> Option<Polyhedron> {
        if self.is_universe() || Arc::ptr_eq(&self.0, &other.0) {
            return Some(other.clone());
        }
        budget::spend(1);
        if self.outline().is_apart_from(other.outline(), &Int::ZERO) {
            return None;
        }
        let start = |dim| if self.mentions(dim) { self.sample(dim) } else { other.sample(dim) };
        self.with_near(other.constraints().to_vec(), &start)
    }

    /// No two dimensions may get the same name.
    pub fn renamed(&self, rename: impl Fn(Dim) -> Dim) -> Polyhedron {
        if self.dims().all(|dim| rename(dim) == dim) {
            return self.clone();
        }
        budget::spend(2 + self.constraints().len());
        let constraints = self.constraints().iter().map(|c| c.with_term(c.term.renamed(&rename))).collect();
        let mut outline = self.outline().clone();
        outline.0.iter_mut().for_each(|axis| axis.dim = rename(axis.dim));
        if outline.0.is_sorted_by_key(|axis| axis.dim) {
            let simplest = if self.is_simplest() { OnceLock::from(None) } else { OnceLock::new() };
            return Polyhedron(Arc::new(Shape { constraints, outline, simplest, ..Shape::default() }));
        }
        outline.0.sort_unstable_by_key(|axis| axis.dim);
        Polyhedron::near(constraints, &|dim| outline.value(dim)).expect("renaming keeps the sample")
    }

    fn is_simplest(&self) -> bool {
        matches!(self.0.simplest.get(), Some(None))
    }

    /// The same points, with the equalities that the inequalities force and without redundant constraints, as far as
    /// rational reasoning and rounding show.
    pub fn simplified(&self) -> Polyhedron {
        if let Some(known) = self.0.simplest.get() {
            return known.as_ref().unwrap_or(self).clone();
        }
        let mut whole = self.clone();
        while let forced = whole.forced_equalities()
            && !forced.is_empty()
        {
            whole = whole.around(whole.constraints().iter().cloned().chain(forced).collect());
        }
        let simplest = whole.without_redundancy();
        let is_same = Arc::ptr_eq(&simplest.0, &self.0);
        self.0.simplest.get_or_init(|| (!is_same).then(|| simplest.clone()));
        simplest.0.simplest.get_or_init(|| None);
        simplest
    }

    fn forced_equalities(&self) -> Vec<Constraint> {
        let (inequalities, outline) = (self.parts().inequalities, self.outline());
        let is_suspect =
            |c: &Constraint| outline.open_part(&c.term, true).is_none() && outline.value_of(&c.term).is_zero();
        let suspects = inequalities.iter().positions(is_suspect).collect_vec();
        if suspects.is_empty() || self.is_box() {
            return Vec::new();
        }
        let mut relaxation = self.relaxation();
        let pinched = suspects.into_iter().filter(|&at| relaxation.is_pinched(at));
        pinched.map(|at| Constraint::zero(inequalities[at].term.clone())).collect()
    }

    fn without_redundancy(&self) -> Polyhedron {
        let mut constraints = self.constraints().to_vec();
        remove_redundant(&mut constraints, |dim| self.sample(dim));
        let parts = self.parts();
        for divisibility in parts.divisibilities {
            // Nothing else can imply it unless each of its dimensions has another stride.
            let is_shared = |dim| parts.strides().filter(|c| c.term.coefficient(dim).is_some()).nth(1).is_some();
            if divisibility.term.dims().all(is_shared) {
                let others = constraints.iter().filter(|c| !c.is_inequality() && *c != divisibility);
                if self.around(others.cloned().collect()).entails(divisibility) {
                    constraints.retain(|c| c != divisibility);
                }
            }
        }
        if constraints.len() == self.constraints().len() {
            return self.clone();
        }
        let outline = Outline::new(&constraints, |dim| self.sample(dim));
        Polyhedron(Arc::new(Shape { constraints, outline, ..Shape::default() }))
    }

    /// Whether each inequality bounds a single dimension.
    fn is_box(&self) -> bool {
        *self.0.is_box.get_or_init(|| self.parts().inequalities.iter().all(|c| c.term.terms().len() == 1))
    }

    fn relaxation(&self) -> Relaxation {
        Relaxation::new(self.parts().inequalities, |dim| self.sample(dim)).expect("the sample is a solution")
    }

    /// Narrows to points where each term in turn has the least absolute value, a positive one for choice.
    pub fn smallest(&self, terms: &[Linear]) -> Polyhedron {
        terms.iter().fold(self.clone(), |set, term| set.smallest_in(term))
    }

    fn smallest_in(&self, term: &Linear) -> Polyhedron {
        let size = |set: &Polyhedron| set.outline().value_of(term).abs();
        let bounds = [self.lower_bound(term), self.lower_bound(&-term)];
        let mut least = bounds.into_iter().flatten().fold(Int::ZERO, Int::max);
        let (mut best, mut limit) = (self.clone(), least.clone());
        while least < size(&best) {
            match best.with([term.clone(), -term].map(|side| Constraint::non_negative(side.plus(limit.clone())))) {
                Some(smaller) => best = smaller,
                None => least = limit + Int::ONE,
            }
            limit = (&least + size(&best)).div_euclid(&Int::from(2));
        }
        let fixed = |value: Int| self.with([Constraint::zero(term.clone().plus(-value))]);
        fixed(size(&best)).or_else(|| fixed(-size(&best))).unwrap_or(best)
    }
}

impl PartialEq for Polyhedron {
    fn eq(&self, other: &Polyhedron) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.constraints() == other.constraints()
    }
}

impl Eq for Polyhedron {}

impl Hash for Polyhedron {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(*self.0.hash.get_or_init(|| FxBuildHasher.hash_one(self.constraints())));
    }
}

impl fmt::Debug for Polyhedron {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.constraints()).finish()
    }
}
