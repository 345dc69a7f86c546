//! Unions of two polyhedra that are again a polyhedron.
//!
//! The candidate has the constraints of each that hold on the other. Where one of them is a flat layer next to the
//! other, its remaining constraints are tilted about their edge in that layer until they hold: `x = 0, y <= 0` next to
//! `x >= 1, y <= x` gives `y <= x`. The candidate is the union if all of it outside one lies inside the other.

use std::cell::RefCell;
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::Polyhedron;
use crate::budget;
use crate::presburger::{Constraint, Int, Linear};

const REMEMBERED: usize = 1 << 16;

thread_local! {
    /// Hashes of pairs that did not merge, since a fixpoint meets the same ones again and again.
    /// A collision only leaves two pieces apart.
    static FAILURES: RefCell<Vec<u64>> = RefCell::new(vec![0; REMEMBERED]);
}

/// The constraints of one polyhedron, as the other sees them.
#[derive(Default)]
struct View {
    valid: Vec<Constraint>,
    /// Terms that are negative somewhere on the other.
    broken: Vec<Linear>,
    /// A term that is 0 on this polyhedron and at least 1 on the other.
    level: Option<Linear>,
}

impl Polyhedron {
    /// The union, if it is found to be exactly one polyhedron. It always is when one holds the other.
    pub fn merged(&self, other: &Polyhedron) -> Option<Polyhedron> {
        budget::spend(1);
        let is_dense = !self.parts().has_strides() && !other.parts().has_strides();
        if is_dense && self.outline().is_apart_from(other.outline(), &Int::ONE) {
            return None;
        }
        if other.subset_of(self) {
            return Some(self.clone());
        }
        if self.subset_of(other) {
            return Some(other.clone());
        }
        let pair = FxBuildHasher.hash_one((self, other));
        let slot = (pair % REMEMBERED as u64) as usize;
        if FAILURES.with_borrow(|failures| failures[slot] == pair) {
            return None;
        }
        let union = self.joined(other, is_dense);
        if union.is_none() {
            FAILURES.with_borrow_mut(|failures| failures[slot] = pair);
        }
        union
    }

    /// The same, where neither holds the other.
    fn joined(&self, other: &Polyhedron, is_dense: bool) -> Option<Polyhedron> {
        let (mut wide, mut flat) = (self.simplified(), other.simplified());
        if wide.parts().equalities.len() > flat.parts().equalities.len() {
            std::mem::swap(&mut wide, &mut flat);
        }
        if is_dense && (wide.has_gap_to(&flat) || flat.has_gap_to(&wide)) || !wide.lies_alongside(&flat) {
            return None;
        }
        let views = [wide.view_from(&flat, is_dense)?, flat.view_from(&wide, is_dense)?];
        let mut constraints = Vec::new();
        for (view, other) in views.into_iter().zip([&flat, &wide]) {
            constraints.extend(view.level.iter().flat_map(|level| other.tilted_to_hold(&view.broken, level)));
            constraints.extend(view.valid);
        }
        let candidate = wide.around(constraints);
        candidate.all_outside(&wide, &mut |piece| piece.subset_of(&flat)).then(|| candidate.simplified())
    }

    /// The same union, with every two pieces that merge as one.
    pub fn coalesced(pieces: impl IntoIterator<Item = Polyhedron>) -> Vec<Polyhedron> {
        let mut union = Vec::new();
        pieces.into_iter().for_each(|piece| piece.merge_into(&mut union));
        union
    }

    pub(super) fn merge_into(mut self, pieces: &mut Vec<Polyhedron>) {
        while let Some((at, union)) = pieces.iter().enumerate().find_map(|(at, old)| Some((at, old.merged(&self)?))) {
            pieces.swap_remove(at);
            self = union;
        }
        pieces.push(self);
    }

    /// Whether it is plain, without the simplex, that all of `other` misses some inequality by 2 or more.
    fn has_gap_to(&self, other: &Polyhedron) -> bool {
        let mut missed =
            self.parts().inequalities.iter().filter(|c| other.outline().value_of(&c.term) < Int::MINUS_ONE);
        missed.any(|c| other.residue(c.with_term(c.term.clone().plus(1))) == Err(false))
    }

    /// Whether `flat` lies in the affine hull of this polyhedron, or in a parallel one with no points between.
    fn lies_alongside(&self, flat: &Polyhedron) -> bool {
        let equalities = self.parts().equalities;
        let offset = |equality: &Constraint| flat.outline().value_of(&equality.term);
        let is_parallel = |c: &Constraint| flat.residue(c.with_term(c.term.clone().plus(-offset(c)))) == Err(true);
        equalities.iter().fold(Int::ZERO, |gcd, c| gcd.gcd(&offset(c))) <= Int::ONE
            && equalities.iter().all(is_parallel)
    }

    /// `None` if both are dense and a gap parts them.
    fn view_from(&self, other: &Polyhedron, is_dense: bool) -> Option<View> {
        let (mut view, mut probe) = (View::default(), other.probe());
        for constraint in self.constraints() {
            if probe.entails(constraint) {
                view.valid.push(constraint.clone());
                continue;
            }
            for half in constraint.halves().map(Constraint::non_negative) {
                if constraint.is_equality() && probe.entails(&half) {
                    view.valid.push(half);
                    continue;
                }
                let threshold = if constraint.is_equality() { Int::ZERO } else { Int::MINUS_ONE };
                let may_part = other.outline().value_of(&half.term) < threshold;
                let most = may_part.then(|| probe.upper_bound(&half.term)).flatten();
                match most {
                    Some(most) if constraint.is_equality() && most == Int::MINUS_ONE => view.level = Some(-&half.term),
                    Some(most) if is_dense && constraint.is_inequality() && most < Int::MINUS_ONE => return None,
                    _ => {}
                }
                view.broken.push(half.term);
            }
        }
        Some(view)
    }

    /// Those terms that are nowhere negative here once a multiple of `level` is added.
    fn tilted_to_hold(&self, terms: &[Linear], level: &Linear) -> Vec<Constraint> {
        let Some(edge) = self.with([Constraint::zero(level.clone().plus(-1))]) else { return Vec::new() };
        let (mut on_edge, mut on_whole) = (edge.probe(), self.probe());
        let tilted =
            terms.iter().filter_map(|term| Some(term.combined(&Int::ONE, level, &-on_edge.lower_bound(term)?)));
        tilted.map(Constraint::non_negative).filter(|c| on_whole.entails(c)).collect()
    }
}
