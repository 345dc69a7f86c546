//! The ranges that actions keep integers in by bounding what they write. They can make a system finite.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::Verifier;
use super::safety::{Question, certify};
use crate::model::{Formula, Node, Var};
use crate::presburger::{Constraint, Int, Relation};

/// For each integer that is not yet bounded, the widest range written for its next value, if that is inductive.
pub fn written_ranges(verifier: &Verifier) -> Formula {
    let system = &*verifier.system;
    let mut ends = BTreeMap::<Var, Vec<Int>>::new();
    for part in Formula::all(system.actions.iter().map(|action| action.formula.clone())).subformulas() {
        if let Node::Holds(Constraint { relation: Relation::NonNegative, term }) = part.node()
            && let [(dim, sign)] = term.terms()
            && Var::is_next(*dim)
        {
            ends.entry(Var::of(*dim)).or_default().push(-(sign * &term.constant));
        }
    }
    let ranges = ends.into_iter().filter_map(|(var, ends)| Some((var, ends.into_iter().minmax().into_option()?)));
    let ranges = ranges.filter(|(_, (low, high))| low < high).collect_vec();
    let Some(layout) = (!ranges.is_empty()).then(|| verifier.layout(&[], usize::MAX)) else {
        return Formula::default();
    };
    let question = Question { system, bad: Formula::constant(false), known: verifier.known.clone() };
    let claims = ranges
        .into_iter()
        .filter(|(var, _)| layout.is_numeric(*var))
        .map(|(var, (low, high))| Formula::all(Constraint::between(var.now(), [low, high]).map(Formula::from)));
    Formula::all(claims.filter(|claim| certify(&question, claim)))
}
