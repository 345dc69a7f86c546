//! The moves of guarded commands and of Markov chains, which the machine lists in full.

use fastrand::Rng;

use super::{Model, Move, Moves, Reread, State, Subject};
use crate::explicit::markov::{self, Failure, Stepper};
use crate::explicit::{Machine, Successors};
use crate::logic::Temporal;
use crate::outcome::Value;
use crate::program::murphi::{Claim, Property};
use crate::program::pctl::{Pctl, Query};
use crate::program::{Chain, Fault, Program};
use crate::source::{Diagnostic, Source};

pub struct Explicit<'a> {
    program: &'a Program,
    engine: Engine<'a>,
    reread: Reread<'a>,
}

enum Engine<'a> {
    Rules(Box<Machine<'a>>),
    Chain(Box<Stepper<'a>>),
}

fn unpacked(words: &[u64]) -> State {
    words.iter().map(|word| word.cast_signed().into()).collect()
}

fn packed(state: &State) -> Vec<u64> {
    state.iter().map(|word| word.to_i64().expect("it was a word").cast_unsigned()).collect()
}

fn of_fault(fault: &Fault) -> Diagnostic {
    fault.site.diagnostic(&fault.message)
}

fn of_failure(failure: Failure) -> Diagnostic {
    match failure {
        Failure::Error(diagnostic) => *diagnostic,
        other => Diagnostic::new(other.to_string()),
    }
}

impl<'a> Explicit<'a> {
    pub fn of_rules(program: &'a Program, reread: Reread<'a>) -> Explicit<'a> {
        Explicit { program, engine: Engine::Rules(Machine::new(program).into()), reread }
    }

    pub fn of_chain(chain: &'a Chain, reread: Reread<'a>) -> Explicit<'a> {
        Explicit { program: &chain.program, engine: Engine::Chain(Stepper::new(chain).into()), reread }
    }

    fn all_moves(&mut self, from: Option<&State>) -> Result<Vec<Move>, Diagnostic> {
        let (from, program) = (from.map(packed), self.program);
        match &mut self.engine {
            Engine::Rules(machine) => {
                let mut out = Successors::new(program);
                match &from {
                    Some(state) => machine.expand(state, &mut out),
                    None => machine.start(&mut out),
                }
                .map_err(|fault| of_fault(&fault))?;
                let moves = out.iter().map(|next| Move {
                    action: from
                        .as_ref()
                        .map(|_| program.rules[next.instance.rule as usize].label(next.instance.choice)),
                    state: unpacked(next.state),
                    probability: None,
                });
                Ok(moves.collect())
            }
            Engine::Chain(stepper) => {
                let mut out = markov::Moves::<f64>::new(stepper.chain);
                let (out, weighted) = match &from {
                    Some(state) => stepper.moves(state, &mut out).map(|()| (out, true)),
                    None => stepper.starts(),
                }
                .map_err(of_failure)?;
                let moves = (0..out.len()).map(|at| Move {
                    action: from.as_ref().and_then(|_| out.name(at, stepper.chain)),
                    state: unpacked(out.state(at)),
                    probability: weighted.then(|| out.chances[at]),
                });
                // The chain's own repetition of a state with no command is no move.
                Ok(moves.filter(|next| from.is_none() || next.action.is_some()).collect())
            }
        }
    }

    /// The truth of a formula in each of some states.
    fn truths<'s>(&self, formula: &Source, states: impl Iterator<Item = &'s State>) -> Result<Vec<bool>, Diagnostic> {
        let temporal = || Diagnostic::new("in this kind of model, only a formula about one state can be evaluated");
        let (program, test) = match (self.reread)(formula)? {
            Subject::Rules(murphi) => match murphi.properties.as_slice() {
                [Property { claim: Claim::Temporal(Temporal::Atom(atom)), .. }] => {
                    (murphi.program, Pctl::Atom(atom.condition))
                }
                _ => return Err(temporal()),
            },
            Subject::Chain(chain, mut properties) => match properties.pop().map(|property| property.query) {
                Some(Query::Truth(test)) if test.is_local() => (chain.program, test),
                _ => return Err(temporal()),
            },
            Subject::Relational(_) => unreachable!("a model is read the same way each time"),
        };
        let mut machine = Machine::new(&program);
        let truth = |state: &State| {
            let truths = machine.observe(&packed(state)).map_err(|fault| of_fault(&fault))?;
            Ok(test.truth(&mut |leaf| if let Pctl::Atom(at) = leaf { Some(truths[*at]) } else { None }) == Some(true))
        };
        states.map(truth).collect()
    }
}

impl Model for Explicit<'_> {
    fn moves(&mut self, from: Option<&State>, most: usize, goal: Option<&Source>) -> Result<Moves, Diagnostic> {
        let mut list = self.all_moves(from)?;
        if let Some(goal) = goal {
            let mut truths = self.truths(goal, list.iter().map(|next| &next.state))?.into_iter();
            list.retain(|_| truths.next() == Some(true));
        }
        let complete = list.len() <= most;
        list.truncate(most);
        Ok(Moves { list, complete })
    }

    fn pick(&mut self, from: Option<&State>, rng: &mut Rng) -> Result<Option<Move>, Diagnostic> {
        let mut moves = self.all_moves(from)?;
        let weight = |next: &Move| next.probability.unwrap_or(1.0);
        let mut left = rng.f64() * moves.iter().map(weight).sum::<f64>();
        let hit = moves.iter().position(|next| {
            left -= weight(next);
            left < 0.0
        });
        Ok(hit.map(|at| moves.swap_remove(at)).or_else(|| moves.pop()))
    }

    fn show(&self, before: Option<&State>, state: &State) -> Vec<(String, Value)> {
        self.program.show(before.map(packed).as_deref(), &packed(state))
    }

    fn holds(&mut self, state: &State, formula: &Source) -> Result<bool, Diagnostic> {
        Ok(self.truths(formula, std::iter::once(state))?[0])
    }
}
