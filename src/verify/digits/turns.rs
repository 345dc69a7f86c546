//! Temporal properties of a system that divides, by turns on its forms.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use itertools::Itertools;

use super::Digits;
use crate::budget::{self, MILLISECOND};
use crate::logic::Temporal;
use crate::model::{Condition, System};
use crate::outcome::Verdict;
use crate::verify::temporal::{self, NOT_REPLAYED, WIDE_BITS};
use crate::verify::{Decision, Engine, Options, Verifier};

const FIRST_TURN: u64 = 20 * MILLISECOND;
/// The digits give no proof, so the whole numbers get a fair chance first.
const FIRST_TURN_FOR_PROOFS: u64 = 1000 * MILLISECOND;

#[derive(Clone, Copy)]
enum Form {
    Whole,
    Digits,
    /// Every integer in BDDs, which polyhedra would never get round to.
    Binary,
}

impl Digits {
    /// Reports on each formula until all are settled.
    pub(in crate::verify) fn decide(
        &self,
        whole: &Verifier,
        formulas: &[&Temporal<Condition>],
        mut report: impl FnMut(usize, Decision),
    ) {
        let is_small = whole.layout(&temporal::observed(formulas), WIDE_BITS).is_finite();
        let forms = [Form::Whole, Form::Digits].into_iter().chain(is_small.then_some(Form::Binary));
        let binary = Verifier { options: Options { engine: Engine::Bdd, ..whole.options }, ..whole.clone() };
        let split = LazyCell::new(|| whole.in_digits(self));
        let first_turn = if whole.options.proofs { FIRST_TURN_FOR_PROOFS } else { FIRST_TURN };
        let mut open: BTreeMap<_, _> = formulas.iter().copied().enumerate().collect();
        for (round, form) in (0..).cartesian_product(forms) {
            let (positions, asked): (Vec<usize>, Vec<_>) = open.clone().into_iter().unzip();
            if asked.is_empty() {
                return;
            }
            let mut post = |at: usize, decision: Decision| {
                if decision.is_settled() {
                    open.remove(&positions[at]);
                }
                report(positions[at], decision);
            };
            let work = first_turn.saturating_mul(4u64.saturating_pow(round));
            match form {
                Form::Whole => budget::attempt(work, || temporal::decide(whole, &asked, None, post)),
                Form::Binary => budget::attempt(work, || temporal::decide(&binary, &asked, None, post)),
                Form::Digits => {
                    let mut atom =
                        |atom: &Condition| Condition { formula: self.rewritten(&atom.formula), ..atom.clone() };
                    let (split, asked) = (&*split, asked.iter().map(|formula| formula.map(&mut atom)).collect_vec());
                    let post = |at, decision| post(at, self.restored_decision(&whole.system, decision));
                    budget::attempt(work, || temporal::decide(split, &asked.iter().collect_vec(), None, post))
                }
            };
        }
    }

    /// Ranking functions of the digits are no terms of the whole numbers, so the proof is lost.
    fn restored_decision(&self, whole: &System, decision: Decision) -> Decision {
        let Some(run) = decision.run else { return Decision::new(decision.verdict) };
        let run = self.restored_run(&run).filter(|run| whole.replays(run));
        run.map_or_else(|| Decision::new(Verdict::unknown(NOT_REPLAYED)), Decision::violated)
    }
}
