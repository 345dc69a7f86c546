//! The race of all strategies for one question.

use super::certify::induction;
use super::{
    Answer, Question, Strategy, certify, cover, enumerate, fixpoint, guess, in_digits, pdr, scout, slice, unroll,
};
use crate::budget::{self, MILLISECOND};
use crate::model::{Formula, Leg};
use crate::verify::Verifier;
use crate::verify::race::{Lane, race};

/// With their shares of the work, in the order of their first turns: those that answer or decline at once come first.
const STRATEGIES: &[(&str, Strategy, u64)] = &[
    ("cover", cover, 4),
    ("pdr", pdr, 4),
    ("fixpoints", fixpoint::refine, 2),
    ("unroll", unroll, 2),
    ("guess", guess, 3),
    ("counting", pdr::pdr_with_all_facts, 2),
    ("forward", fixpoint::forward, 1),
    ("enumerate", enumerate, 2),
    ("slice", slice, 1),
    ("binary", fixpoint::refine_in_binary, 1),
    ("scout", scout, 2),
    ("fixpoints in digits", |question| in_digits(question, fixpoint::refine), 2),
    ("guess in digits", |question| in_digits(question, guess), 2),
];

/// `first` is the work for plain induction, which often answers in less time than a race takes to start.
pub fn decide(verifier: &Verifier, bad: Formula, first: u64, work: Option<u64>) -> Option<Answer> {
    let question = Question { system: &verifier.system, bad: bad.clone(), known: verifier.known.clone() };
    let unfinished = match budget::attempt(first, || induction(&question)) {
        Some(Some(answer)) => return Some(answer),
        Some(None) => None,
        None => Some(&("induction", induction as Strategy, 4)),
    };
    let lane = |&(name, strategy, share): &(&'static str, Strategy, u64)| {
        let (system, known, bad) = (verifier.system.clone(), verifier.known.clone(), bad.clone());
        let job = move || {
            let question = Question { system: &system, bad, known };
            checked(&question, strategy(&question)?)
        };
        Lane { name, share, job: Box::new(job) }
    };
    race(STRATEGIES.iter().chain(unfinished).map(lane).collect(), verifier.options.threads.max(1), work)
}

/// The answer, unless a check against the system's own actions refutes it.
pub fn checked(question: &Question<'_>, answer: Answer) -> Option<Answer> {
    match answer {
        Answer::Safe(invariant) => {
            // Strategies are exact, so this second opinion gets only a share of the work. In tests it gets all it needs.
            let work = if cfg!(debug_assertions) { u64::MAX } else { MILLISECOND + budget::spent() / 2 };
            let is_refuted = budget::attempt(work, || certify(question, &invariant)) == Some(false);
            if is_refuted {
                tracing::warn!("an invariant failed its check");
            }
            debug_assert!(!is_refuted, "a strategy gave an invariant that proves nothing");
            (!is_refuted).then_some(Answer::Safe(invariant))
        }
        Answer::Unsafe(mut run) => {
            let states = [run.start.clone()].into_iter().chain(run.legs.iter().map(Leg::last_state));
            let first_bad = states.take_while(|state| !question.system.satisfies(state, &question.bad)).count();
            run.legs.truncate(first_bad);
            let run = run.folded(question.system);
            let is_counterexample =
                question.system.replays(&run) && question.system.satisfies(&run.last_state(), &question.bad);
            if !is_counterexample {
                tracing::warn!("a counterexample did not replay");
            }
            is_counterexample.then_some(Answer::Unsafe(run))
        }
    }
}
