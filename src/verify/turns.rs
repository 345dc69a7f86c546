//! Temporal properties, by turns on each form of a system that may suit them.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use itertools::Itertools;

use super::digits::{self, Digits};
use super::temporal::{self, NARROW_BITS, NOT_REPLAYED, WIDE_BITS};
use super::{Decision, Engine, Options, Verifier};
use crate::budget::{self, MILLISECOND};
use crate::logic::Temporal;
use crate::model::{Condition, System};
use crate::outcome::Verdict;

const EARLY: u64 = 20 * MILLISECOND;
const LATE: u64 = 64 * EARLY;
/// With more bits in a state, one operation on BDDs could outlast many turns.
const FEW_BITS: usize = 48;
/// A wider integer stays in polyhedra.
const WIDEST_BITS: usize = 64;

enum Form {
    Given,
    /// The same with every integer in BDDs.
    Binary(Verifier),
    /// For the formulas at these positions, which divide alike.
    Split(Digits, Vec<usize>, OnceCell<Verifier>),
}

/// Reports on each formula until all are settled.
pub fn decide(verifier: &Verifier, formulas: &[&Temporal<Condition>], mut report: impl FnMut(usize, Decision)) {
    let others = other_forms(verifier, formulas);
    let Some(first) = others.iter().map(|(least, _)| *least).min() else {
        return temporal::decide(verifier, formulas, None, report);
    };
    let forms = [(first, Form::Given)].into_iter().chain(others).collect_vec();
    let turns = std::iter::successors(Some(first), |work| Some(work.saturating_mul(4))).cartesian_product(&forms);
    let mut open: BTreeMap<_, _> = formulas.iter().copied().enumerate().collect();
    for (work, (_, form)) in turns.filter(|(work, (least, _))| work >= least) {
        if open.is_empty() {
            return;
        }
        let suits = |at: &usize| !matches!(form, Form::Split(_, members, _) if members.binary_search(at).is_err());
        let (positions, asked): (Vec<usize>, Vec<_>) = open.clone().into_iter().filter(|(at, _)| suits(at)).unzip();
        if asked.is_empty() {
            continue;
        }
        let post = |at: usize, decision: Decision| {
            if decision.is_settled() {
                open.remove(&positions[at]);
            }
            report(positions[at], decision);
        };
        budget::attempt(work, || form.decide(verifier, &asked, post));
    }
}

/// Each with the length that the turns must have reached before it gets one.
fn other_forms(verifier: &Verifier, formulas: &[&Temporal<Condition>]) -> Vec<(u64, Form)> {
    let (observed, mut forms) = (temporal::observed(formulas), Vec::new());
    if verifier.options.engine != Engine::Auto {
        return forms;
    }
    let atoms = |members: &[usize]| temporal::observed(&members.iter().map(|&at| formulas[at]).collect_vec());
    let groups = (0..formulas.len()).into_group_map_by(|&at| digits::bases(&verifier.system, atoms(&[at])));
    for members in groups.into_values().sorted() {
        let digits = Digits::of(&verifier.system, &verifier.known, &atoms(&members));
        // The digits give no proof.
        let least = if verifier.options.proofs { LATE } else { EARLY };
        forms.extend(digits.map(|digits| (least, Form::Split(digits, members, OnceCell::new()))));
    }
    let wide = verifier.layout(&observed, WIDEST_BITS);
    if wide.is_finite() && !verifier.layout(&observed, NARROW_BITS).is_finite() {
        let binary = Verifier { options: Options { engine: Engine::Bdd, ..verifier.options }, ..verifier.clone() };
        let is_small = wide.bits() <= FEW_BITS && verifier.layout(&observed, WIDE_BITS).is_finite();
        forms.push((if is_small { EARLY } else { LATE }, Form::Binary(binary)));
    }
    forms
}

impl Form {
    fn decide(&self, given: &Verifier, formulas: &[&Temporal<Condition>], mut report: impl FnMut(usize, Decision)) {
        match self {
            Form::Given => temporal::decide(given, formulas, None, report),
            Form::Binary(verifier) => temporal::decide(verifier, formulas, None, report),
            Form::Split(digits, _, verifier) => {
                let verifier = verifier.get_or_init(|| given.in_digits(digits));
                let mut atom =
                    |atom: &Condition| Condition { formula: digits.rewritten(&atom.formula), ..atom.clone() };
                let formulas = formulas.iter().map(|formula| formula.map(&mut atom)).collect_vec();
                let report = |at, decision| report(at, restored(digits, &given.system, decision));
                temporal::decide(verifier, &formulas.iter().collect_vec(), None, report);
            }
        }
    }
}

/// With its run in whole numbers, replayed. A proof is lost, since ranking functions of the digits have no such form.
fn restored(digits: &Digits, whole: &System, decision: Decision) -> Decision {
    let Some(run) = decision.run else { return Decision::new(decision.verdict) };
    let run = digits.restored_run(&run).filter(|run| whole.replays(run));
    run.map_or_else(|| Decision::new(Verdict::unknown(NOT_REPLAYED)), Decision::violated)
}
