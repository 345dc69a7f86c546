//! Strategies for the question whether a bad state can be reached.

mod candidates;
mod certify;
mod cover;
mod digits;
mod enumerate;
pub mod fixpoint;
mod flow;
mod pdr;
mod portfolio;
mod scout;
mod slice;
mod unroll;

pub use candidates::guess;
pub use certify::{Induction, certify};
pub use cover::cover;
pub use digits::in_digits;
pub use enumerate::enumerate;
pub use pdr::pdr;
pub(super) use portfolio::{checked, decide};
pub use scout::{find_each, scout};
pub use slice::{control_states, slice};
pub use unroll::unroll;

use crate::model::{Formula, Node, Run, State, System};
use crate::presburger::{Constraint, Relation};

#[derive(Clone, Debug)]
pub struct Question<'a> {
    pub system: &'a System,
    /// Over the current state.
    pub bad: Formula,
    /// An inductive invariant found earlier, which a strategy may assume in every state.
    pub known: Formula,
}

/// A conjunct of `known` with more subformulas than this slows each query more than it is likely to help.
const LARGEST_LIGHT_FACT: usize = 64;
const LARGEST_LIGHT_MODULUS: u32 = 1 << 16;

impl<'a> Question<'a> {
    /// The same question without the large facts of `known`, if it has any. Its answers fit this one.
    fn lightened(&self) -> Option<Question<'a>> {
        let is_light = |fact: &&Formula| match fact.node() {
            Node::Holds(Constraint { relation: Relation::MultipleOf(modulus), .. }) => {
                *modulus <= LARGEST_LIGHT_MODULUS.into()
            }
            _ => fact.subformulas().nth(LARGEST_LIGHT_FACT).is_none(),
        };
        let (light, heavy): (Vec<_>, Vec<_>) = self.known.conjuncts().into_iter().partition(is_light);
        (!heavy.is_empty()).then(|| Question { known: Formula::all(light.into_iter().cloned()), ..self.clone() })
    }
}

#[derive(Clone, Debug)]
pub enum Answer {
    /// Together with `known` and `restrict`, this is inductive and excludes the bad states.
    Safe(Formula),
    /// From an initial state to a bad one.
    Unsafe(Run),
}

/// Runs until it has an answer, finds that it cannot get one, or its budget ends.
pub type Strategy = fn(&Question<'_>) -> Option<Answer>;

/// Numbers that grow by a factor in each step would soon fill the memory of a search through single states.
fn is_vast(state: &State) -> bool {
    state.iter().any(|value| value.to_i64().is_none() && value.to_big().bits() > 512)
}
