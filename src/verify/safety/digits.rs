//! Any strategy, on the system in [`Digits`].

use super::{Answer, Question, Strategy};
use crate::budget::MILLISECOND;
use crate::verify::conserved;
use crate::verify::digits::Digits;

const FACT_WORK: u64 = 20 * MILLISECOND;

pub fn in_digits(question: &Question<'_>, strategy: Strategy) -> Option<Answer> {
    let digits = Digits::of(question.system, &question.known, std::slice::from_ref(&question.bad))?;
    let system = &*digits.system;
    let facts = conserved::invariants(system, FACT_WORK);
    let known = digits.rewritten(&question.known).and(facts.clone());
    match strategy(&Question { system, bad: digits.rewritten(&question.bad), known })? {
        Answer::Safe(invariant) => digits.restored(&invariant.and(facts)).map(Answer::Safe),
        Answer::Unsafe(run) => digits.restored_run(&run).map(Answer::Unsafe),
    }
}
