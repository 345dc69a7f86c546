//! What can still be said about a property that stayed open.

use std::time::Duration;

use itertools::Itertools;

use super::verifier::within;
use super::{Decision, Verifier, parameters};
use crate::budget::{MILLISECOND, Stop};
use crate::logic::Temporal;
use crate::model::{Condition, Formula, Prover, Simplifier, Var};
use crate::outcome::Verdict;
use crate::presburger::Int;
use crate::sets::{Direction, Space};

const PROBE_WORK: u64 = 200 * MILLISECOND;

/// Gives the reason and adds notes. A small instance may yet break the property.
pub fn explain(
    verifier: &Verifier,
    formula: &Temporal<Condition>,
    stop: Option<Stop>,
    time: Duration,
    decision: &mut Decision,
) {
    let open = match &decision.verdict {
        Verdict::Unknown { reason } if !reason.is_empty() => reason.clone(),
        _ => format!("no proof and no counterexample of {formula} was found"),
    };
    decision.verdict = Verdict::unknown(stop.map_or_else(|| open.clone(), |stop| format!("{stop}: {open}")));
    let part = Some(time / 4);
    if let Some(bad) = verifier.system.bad_states(formula) {
        decision.notes.extend(steps_without_violation(verifier, formula, &bad, part));
        decision.notes.extend(within(part, || broken_induction(verifier, &bad)).ok().flatten());
    }
    small_instances(verifier, formula, part, decision);
}

fn steps_without_violation(
    verifier: &Verifier,
    formula: &Temporal<Condition>,
    bad: &Formula,
    time: Option<Duration>,
) -> Option<String> {
    let mut steps = 0;
    let _ = within(time, || {
        verifier.explore(&[formula], |space| {
            let bad = space.states(bad, true);
            for work in std::iter::successors(Some(MILLISECOND), |work| work.checked_mul(4)).take(8) {
                space.search(Direction::Forward, &space.initial(), &space.all(), &bad, work);
                steps = space.depth();
            }
        });
    });
    (steps > 0).then(|| format!("no violation within {steps} steps"))
}

fn broken_induction(verifier: &Verifier, bad: &Formula) -> Option<String> {
    let system = &verifier.system;
    let mut prover = Prover::new(&**system);
    [&system.restrict, &verifier.known, &!bad.clone()].into_iter().for_each(|fact| prover.assert(fact));
    let broken = system.restrict.clone().and(bad.clone());
    let action = system.actions.iter().find(|action| prover.can_hold([&action.formula, &action.after(&broken)]))?;
    let read = action.formula.dims().into_iter().chain(bad.dims()).filter(|&dim| !Var::is_next(dim)).sorted().dedup();
    let values = read.take(12).map(|dim| {
        let variable = system.variable(Var::of(dim));
        format!("{} = {}", variable.name, variable.sort.value(&prover.value(dim)))
    });
    Some(format!("not inductive: {} breaks it from {}, which may be unreachable", action.name, values.format(", ")))
}

fn small_instances(
    verifier: &Verifier,
    formula: &Temporal<Condition>,
    time: Option<Duration>,
    decision: &mut Decision,
) {
    let parameters = parameters::sizes(&verifier.system);
    let (system, mut holds_for) = (&*verifier.system, None);
    let _ = within(time, || {
        for size in (1..=64).map(Int::from).take_while(|_| !parameters.is_empty()) {
            let small = Formula::all(parameters.iter().map(|parameter| parameters::at_most(parameter, &size)));
            match parameters::probe(verifier, formula, &small, PROBE_WORK) {
                Some(violation) if violation.verdict == Verdict::Violated => {
                    (*decision, holds_for) = (violation, None);
                    return;
                }
                Some(_) => holds_for = parameters::is_possible(&verifier.system, &small).then_some(small),
                None => return,
            }
        }
    });
    decision.notes.extend(holds_for.map(|small| {
        format!("holds for {}", system.show(&Simplifier::new(system, &system.restrict).simplified(&small)))
    }));
}
