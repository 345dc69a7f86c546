//! Which steps signal which guards, and the proof that those signals are enough.
//!
//! Each guard has a queue, of which only the first thread is ever woken. Whoever leaves the queue, for any reason,
//! signals it again. A signal looks at the guard and then wakes the first waiter, and other threads may act between
//! a step, that look and that wake. The model adds these stages to the system, as counters of threads, and the
//! invariant says: if the first waiter sleeps on a true guard, a signal is on its way.

use itertools::Itertools;

use super::monitor::{Monitor, Step};
use super::roles::Caller;
use crate::budget::{self, MILLISECOND};
use crate::model::{Action, Formula, Prover, Restriction, Role, Sort, System, Var, Variable};
use crate::presburger::{Constraint, Int, Linear};
use crate::source::Diagnostic;
use crate::verify::safety::{Answer, Question, certify};

/// For one question whether a signal is ever needed, and for all of them.
const QUESTION_WORK: u64 = 20 * MILLISECOND;
const QUESTIONS: usize = 64;
const PROOF_WORK: u64 = 5000 * MILLISECOND;

/// Gives each step the signals that it needs, and proves them enough.
pub fn add_signals(monitor: &mut Monitor) -> Result<(), Diagnostic> {
    choose_signals(monitor);
    for guard in 0..monitor.guards.len() {
        if budget::attempt(PROOF_WORK, || is_proved(monitor, guard)) != Some(true) {
            monitor.steps.iter_mut().for_each(|step| step.signals.extend([guard]));
            if !is_proved(monitor, guard) {
                let guard = monitor.system().show(&monitor.guards[guard]);
                return Err(Diagnostic::new(format!("cannot prove that the threads waiting for `{guard}` are woken")));
            }
        }
    }
    Ok(())
}

/// A step signals a guard if it can make it true while another thread may be waiting for it.
fn choose_signals(monitor: &mut Monitor) {
    let system = monitor.verifier.system.clone();
    let (restriction, mut prover, mut questions) = (Restriction::new(&system), Prover::new(&*system), 0..QUESTIONS);
    prover.assert(&system.restrict);
    for (at, guard) in (0..monitor.steps.len()).cartesian_product(0..monitor.guards.len()) {
        let (step, condition) = (&monitor.steps[at], &monitor.guards[guard]);
        let actions = step.actions.iter().map(|&action| &system.actions[action]);
        let relevant = actions.filter(|action| action.writes.iter().any(|var| condition.dims().contains(&var.now())));
        let opens =
            Formula::any(relevant.map(|action| {
                Formula::all([action.formula.clone(), restriction.after(action), action.after(condition)])
            }));
        if opens.as_constant() == Some(false) {
            continue;
        }
        let others = waiters(monitor, guard)
            .map(|waiter| can_call(monitor, waiter, &Linear::number(i32::from(waiter.caller == step.caller))));
        let needed = Formula::all([!condition.clone(), Formula::any(others), opens]);
        if !prover.can_hold([&monitor.verifier.known, &needed]) {
            continue;
        }
        match questions.next().and_then(|_| monitor.verifier.reach(system.sources(&needed), Some(QUESTION_WORK))) {
            Some(Answer::Safe(invariant)) => monitor.verifier.known = monitor.verifier.known.clone().and(invariant),
            _ => monitor.steps[at].signals.extend([guard]),
        }
    }
}

fn waiters(monitor: &Monitor, guard: usize) -> impl Iterator<Item = &Step> {
    monitor.steps.iter().filter(move |step| step.guard == Some(guard))
}

/// More threads than `others` are in the position of `caller`.
fn is_present(monitor: &Monitor, caller: Caller, others: &Linear) -> Formula {
    caller.map(|(role, at)| monitor.roles[role].positions[at].holds_more_than(others)).unwrap_or_default()
}

fn can_call(monitor: &Monitor, step: &Step, others: &Linear) -> Formula {
    is_present(monitor, step.caller, others).and(step.ready.clone())
}

fn is_proved(monitor: &Monitor, guard: usize) -> bool {
    let Protocol { system, stranded, invariant } = Protocol::new(monitor, guard);
    certify(&Question { system: &system, bad: stranded, known: monitor.verifier.known.clone() }, &invariant)
}

/// The system together with the queue of one guard.
struct Protocol {
    system: System,
    /// A waiter sleeps on a true guard, and no signal is on its way.
    stranded: Formula,
    invariant: Formula,
}

impl Protocol {
    fn new(monitor: &Monitor, guard: usize) -> Protocol {
        let (mut system, open) = (monitor.system().clone(), &monitor.guards[guard]);
        system.legend = Default::default();
        let mut declare = |name: &str| {
            system.declare(Variable { name: name.to_owned(), sort: Sort::Integer, role: Role::State, place: None })
        };
        // `awake` is 1 from when the first waiter is woken until it finds the guard false.
        let [awake, looking, waking] = ["awake", "looking", "waking"].map(&mut declare);
        let queued = waiters(monitor, guard).map(|step| (step, declare(&step.method))).collect_vec();
        let sum = |vars: Vec<Var>| Linear::new(vars.iter().map(|var| (var.now(), Int::ONE)), Int::ZERO);
        let waiting = |caller| sum(queued.iter().filter(|(step, _)| step.caller == caller).map(|q| q.1).collect());
        let some = |var: Var| Formula::from(Constraint::non_negative(Linear::dim(var.now()).plus(-1)));
        let anyone = Formula::any(queued.iter().map(|(_, count)| some(*count)));
        let by = |var: Var, change: i32| (var, Linear::dim(var.now()).plus(change));
        let set = |var: Var, value: i32| (var, Linear::number(value));

        for step in &monitor.steps {
            let signal = step.signals.contains(&guard).then(|| by(looking, 1));
            for &at in &step.actions {
                let action = system.actions[at].clone();
                system.actions[at] = extended(action, is_present(monitor, step.caller, &waiting(step.caller)), &signal);
            }
        }
        let mut add = |name: &str, when: Formula, changes: &[(Var, Linear)]| {
            let idle = Action { name: name.to_owned(), formula: Formula::default(), writes: Vec::new(), place: None };
            system.actions.push(extended(idle, when, changes));
        };
        for &(step, count) in &queued {
            let calls = can_call(monitor, step, &waiting(step.caller));
            add("queue first", calls.clone().and(!anyone.clone()), &[by(count, 1), set(awake, 1)]);
            add("queue behind", calls.and(anyone.clone()), &[by(count, 1)]);
            add("leave first", some(count), &[by(count, -1), by(looking, 1), set(awake, 0)]);
            add("leave behind", some(count), &[by(count, -1), by(looking, 1)]);
        }
        add("sleep", some(awake).and(!open.clone()), &[set(awake, 0)]);
        add("find no need", some(looking).and(!anyone.clone().and(open.clone())), &[by(looking, -1)]);
        add("find a need", some(looking), &[by(looking, -1), by(waking, 1)]);
        add("wake", some(waking), &[by(waking, -1), set(awake, 1)]);

        let counters = queued.iter().map(|q| q.1).chain([awake, looking, waking]).map(|var| Linear::dim(var.now()));
        system.initial = system.initial.and(Formula::all(counters.clone().map(|count| Constraint::zero(count).into())));
        let stranded = Formula::all([open.clone(), anyone, !some(awake), !some(looking), !some(waking)]);
        let stays = |&(step, count): &(&Step, Var)| {
            some(count).implies(can_call(monitor, step, &waiting(step.caller).plus(-1)))
        };
        let facts = counters.map(|count| Constraint::non_negative(count).into()).chain(queued.iter().map(stays));
        Protocol { system, invariant: Formula::all(facts).and(!stranded.clone()), stranded }
    }
}

/// `action` with one more condition and more updates.
fn extended<'c>(mut action: Action, when: Formula, changes: impl IntoIterator<Item = &'c (Var, Linear)>) -> Action {
    action.formula = action.formula.and(when);
    for (var, value) in changes {
        action.formula = action.formula.and(Constraint::equal(&Linear::dim(var.next()), value).into());
        action.writes.push(*var);
    }
    action.writes.sort();
    action
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::read::{Overrides, act};
    use crate::source::Source;
    use crate::verify::{Options, Verifier};

    #[test]
    fn without_any_one_signal_the_model_strands_a_waiter() {
        let source = Source::new("rw.act", include_str!("../../specs/readers-writers-any.act"));
        let system = act::read(&source, &Overrides::default()).unwrap().system;
        let mut monitor = Monitor::new(system, Options::default()).unwrap();
        add_signals(&mut monitor).unwrap();
        let signals =
            monitor.steps.iter().enumerate().flat_map(|(at, step)| step.signals.iter().map(move |&g| (at, g)));
        let signals = signals.collect_vec();
        assert_eq!(signals.len(), 3, "rExit wakes writers, and wExit readers and writers");
        for (at, guard) in signals {
            monitor.steps[at].signals.remove(&guard);
            assert!(!is_proved(&monitor, guard));
            let Protocol { system, stranded, .. } = Protocol::new(&monitor, guard);
            let verifier = Verifier::new(Arc::new(system), Options::default()).unwrap();
            assert!(matches!(verifier.reach(stranded, None), Some(Answer::Unsafe(_))));
            monitor.steps[at].signals.insert(guard);
        }
    }
}
