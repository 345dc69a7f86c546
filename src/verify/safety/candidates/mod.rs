//! Invariants by guessing and checking, with no regard to the property.
//!
//! They supply what property-directed search finds hard: equalities, congruences, the phases of a loop, and facts
//! about every pair of processes. That search then finds the inequalities which complete the proof.

mod guesses;
mod houdini;
mod lattice;
mod view;

use super::flow::{Flow, program_counter};
use super::pdr::search;
use super::{Answer, Question, fixpoint};
use crate::budget::{self, MILLISECOND};
use crate::model::{Formula, satisfy};
use guesses::Hints;
use houdini::{Guess, survivors};

/// What each stage may cost at first, and the search after it.
const FIRST_GUESS: u64 = 40 * MILLISECOND;
const FIRST_SEARCH: u64 = 3 * MILLISECOND;
const SYMMETRY_WORK: u64 = 10 * MILLISECOND;

/// The kinds of guess.
#[derive(Clone, Copy, Debug)]
enum Stage {
    /// What the initial condition and each action establish.
    Actions,
    Processes,
    /// Equalities, strides and ranges for each place.
    Overview,
    Phases,
    Congruences,
    /// What widening finds.
    Polyhedra,
}

impl Stage {
    /// An inductive invariant, given `known`; nothing if the stage has no guess to make.
    fn invariant(self, question: &Question) -> Option<Formula> {
        let flow = match self {
            Stage::Overview | Stage::Phases | Stage::Congruences => Flow::new(question),
            Stage::Actions | Stage::Processes => Flow::whole(question),
            Stage::Polyhedra => return Some(fixpoint::bounds(question, FIRST_GUESS)),
        };
        let hints = Hints::new(&flow);
        let guesses = (0..flow.places.len()).map(|place| match self {
            Stage::Actions => hints.claims(place),
            Stage::Processes => hints.processes(place).into_iter().map(Guess::View).collect(),
            Stage::Overview => hints.overview(place).into_iter().map(Guess::View).collect(),
            Stage::Congruences => hints.congruences(place).into_iter().map(Guess::View).collect(),
            _ => hints.phases(place).into_iter().map(Guess::View).collect(),
        });
        let guesses: Vec<Vec<Guess>> = guesses.collect();
        if guesses.iter().all(Vec::is_empty) {
            return None;
        }
        let symmetric = matches!(self, Stage::Processes) && flow.edges.len() > 1;
        let symmetries = if symmetric { question.system.symmetries(SYMMETRY_WORK) } else { Vec::new() };
        let facts = survivors(&flow, guesses, &symmetries);
        let invariant = flow.everywhere(|place| facts[place].clone());
        tracing::debug!(stage = ?self, places = facts.len(), work = budget::spent() / MILLISECOND, "guessed");
        tracing::trace!("{}", question.system.show(&invariant));
        Some(invariant).filter(|invariant| invariant.as_constant() != Some(true))
    }
}

/// Guesses in stages, each with a search after it. Whatever runs out of work comes again with more.
pub fn guess(question: &Question<'_>) -> Option<Answer> {
    let mut stages = vec![Stage::Overview, Stage::Phases, Stage::Polyhedra, Stage::Congruences];
    if program_counter(question.system).is_none() {
        stages.splice(..0, [Stage::Actions, Stage::Processes]);
    }
    let mut informed = question.lightened().unwrap_or_else(|| question.clone());
    let (mut found, mut effort) = (Formula::constant(true), 1);
    let answer = 'rounds: loop {
        for stage in std::mem::take(&mut stages) {
            match budget::attempt(effort * FIRST_GUESS, || stage.invariant(&informed)) {
                None => stages.push(stage),
                Some(None) => {}
                Some(Some(invariant)) => {
                    found = found.and(invariant.clone());
                    informed.known = informed.known.and(invariant);
                    if let Some(answer) = conclude(&informed, effort) {
                        break 'rounds answer;
                    }
                }
            }
        }
        let work = if stages.is_empty() { u64::MAX } else { effort * FIRST_GUESS };
        if let Some(answer) = budget::attempt(work, || search(&informed)) {
            break answer?;
        }
        effort *= 4;
    };
    match answer {
        Answer::Safe(invariant) => Some(Answer::Safe(found.and(invariant))),
        run => Some(run),
    }
}

/// The answer, if what is known excludes the bad states, or a short search adds the rest.
fn conclude(question: &Question, effort: u64) -> Option<Answer> {
    let Question { system, bad, known } = question;
    let open = Formula::all([&system.restrict, known, bad].map(Formula::clone));
    if budget::attempt(effort * FIRST_GUESS, || satisfy(*system, &open).is_none())? {
        return Some(Answer::Safe(Formula::constant(true)));
    }
    budget::attempt(effort * FIRST_SEARCH, || search(question))?
}
