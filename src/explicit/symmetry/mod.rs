//! Exact symmetry reduction: one state stands for all that differ only in the names of scalarset values.
//!
//! That is sound if renaming a state only renames its successors. Most rules show this by their form.
//! The others are *audited*: run on every renaming of each state that the search reaches.

mod images;
mod layout;
mod order;
mod refine;

use std::sync::Arc;

use itertools::Itertools;

use super::{Machine, Successors};
use crate::program::{Multisets, Node, Program, Site};
use images::Images;
use layout::{FIXED, Layout};
use order::Suspects;
use refine::Refiner;

/// The largest group that is ever listed.
const MOST_RENAMINGS: usize = 5040;

pub struct Symmetry {
    /// The program, with the quantifiers that a reduced search needs.
    pub program: Program,
    /// The first code whose effect may depend on the order of a scalarset.
    pub suspect: Option<Site>,
    /// The rules and conditions with such code.
    audited: Program,
    /// Whether a suspect rule could be enabled in a renaming of a state in which none is.
    audit_always: bool,
    layout: Arc<Layout>,
    renamings: Option<Vec<Vec<usize>>>,
    images: Option<Images>,
}

/// What one thread needs to apply a [`Symmetry`].
#[derive(Clone)]
pub struct Reducer<'a> {
    symmetry: &'a Symmetry,
    refiner: Refiner,

    auditor: Machine<'a>,
}

/// All that a search can tell of the audited code in one state: truths, successors, and whether one differs.
type Behaviour = (Vec<bool>, Vec<Vec<u64>>, bool);

impl Symmetry {
    /// `None` if the state has no scalarset or millions of their values, and an error with the code that rules the reduction out.
    pub fn of(program: &Program) -> Option<Result<Symmetry, Site>> {
        let layout = Layout::of(program).filter(|layout| !layout.scalarsets.is_empty())?;
        if let Some(site) = order::quantifier_with_effects(program) {
            return Some(Err(site));
        }
        let (program, suspects) = (Program { exhaustive: true, ..program.clone() }, Suspects::of(program));
        let mut audited = program.clone();
        audited.rules.retain(|rule| rule.nodes().any(|node| suspects.find(node).is_some()));
        audited.conditions.retain(|condition| suspects.find(Node::Expr(&condition.test)).is_some());
        let tests =
            audited.rules.iter().flat_map(|rule| rule.header()).chain(audited.conditions.iter().map(|c| &c.test));
        let in_test = tests.map(Node::Expr).find_map(|node| suspects.find(node));
        let audit_always = in_test.is_some();
        let suspect =
            in_test.or_else(|| audited.rules.iter().flat_map(|rule| rule.nodes()).find_map(|node| suspects.find(node)));
        let renamings = renamings(&layout);
        let listed = renamings.as_ref().filter(|_| Multisets::of(&program).is_empty());
        let images = listed.and_then(|renamings| Images::new(&layout, program.bits(), renamings));
        Some(Ok(Symmetry { program, suspect, audited, audit_always, layout: layout.into(), renamings, images }))
    }

    pub fn reducer(&self) -> Reducer<'_> {
        let refiner = Refiner::new(self.layout.clone(), Multisets::of(&self.program));
        Reducer { symmetry: self, refiner, auditor: Machine::new(&self.audited) }
    }
}

fn renamings(layout: &Layout) -> Option<Vec<Vec<usize>>> {
    let mut factors = layout.scalarsets.iter().flat_map(|scalarset| 1..=scalarset.len());
    factors.try_fold(1, |size, factor| Some(size * factor).filter(|&size| size <= MOST_RENAMINGS))?;
    let each = layout.scalarsets.iter().map(|scalarset| scalarset.clone().permutations(scalarset.len()));
    Some(each.multi_cartesian_product().map(|parts| [vec![FIXED], parts.concat()].concat()).collect())
}

impl Reducer<'_> {
    #[inline]
    pub fn canonicalise(&mut self, state: &mut [u64]) {
        match &self.symmetry.images {
            Some(images) => images.canonicalise(state),
            None => self.refiner.canonicalise(state),
        }
    }

    /// Whether every renaming of `state` is known to behave as it does.
    #[inline]
    pub fn audit(&mut self, state: &[u64]) -> bool {
        self.symmetry.suspect.is_none() || self.compare_renamings(state)
    }

    fn compare_renamings(&mut self, state: &[u64]) -> bool {
        // A fault here is met again by the search itself.
        let Some(expected) = self.behaviour(state) else { return true };
        if expected.1.is_empty() && !self.symmetry.audit_always {
            return true;
        }
        self.symmetry.renamings.as_ref().is_some_and(|renamings| {
            renamings[1..].iter().all(|names| {
                let renamed = self.refiner.rename(state, names).to_vec();
                renamed == state || self.behaviour(&renamed).as_ref() == Some(&expected)
            })
        })
    }

    fn behaviour(&mut self, state: &[u64]) -> Option<Behaviour> {
        crate::budget::spend(2);
        let mut successors = Successors::new(&self.symmetry.audited);
        self.auditor.expand(state, &mut successors).ok()?;
        let moves = successors.iter().any(|next| next.state != state);
        successors.states_mut(0).for_each(|next| self.canonicalise(next));
        let orbits = successors.iter().map(|next| next.state.to_vec()).sorted().dedup().collect();
        Some((self.auditor.observe(state).ok()?.to_vec(), orbits, moves))
    }
}
