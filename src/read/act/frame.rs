//! "These variables keep their values", in parts that the branches of a choice share.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use crate::budget;
use crate::model::{Formula, Var};

const BRANCHING: usize = 8;

pub struct Frame {
    vars: RangeInclusive<Var>,
    all_kept: Formula,
    parts: Vec<Frame>,
}

impl Frame {
    /// `scope` is sorted, and each of its variables has a formula in `keeps`.
    pub fn new(scope: &[Var], keeps: &BTreeMap<Var, Formula>) -> Frame {
        budget::spend(2);
        match *scope {
            [] => Frame { vars: Var(0)..=Var(0), all_kept: Formula::default(), parts: Vec::new() },
            [only] => Frame { vars: only..=only, all_kept: keeps[&only].clone(), parts: Vec::new() },
            [first, .., last] => {
                let parts =
                    Vec::from_iter(scope.chunks(scope.len().div_ceil(BRANCHING)).map(|part| Frame::new(part, keeps)));
                Frame {
                    vars: first..=last,
                    all_kept: Formula::all(parts.iter().map(|part| part.all_kept.clone())),
                    parts,
                }
            }
        }
    }

    /// Formulas that together keep all of the scope but the sorted `writes`.
    pub fn without(&self, writes: &[Var]) -> Vec<Formula> {
        budget::spend(1);
        match writes.get(writes.partition_point(|var| var < self.vars.start())) {
            Some(var) if self.vars.contains(var) => self.parts.iter().flat_map(|part| part.without(writes)).collect(),
            _ => vec![self.all_kept.clone()],
        }
    }
}
