//! Reachability by saturation, for systems with no integers in polyhedra.
//!
//! A transition leaves the levels above its top one alone. So a diagram is closed from the bottom
//! up: each subdiagram under all the transitions that fit inside it, before any higher one fires.
//! Loosely coupled processes then cost about the sum of their sizes, not the product.

use rustc_hash::FxHashMap;

use super::{Bdd, Diagrams, Direction, Encoding, Region, Transition};

/// After this many rounds, a group fires only from the new states. Until then the whole set is likely to be the simpler one.
const WHOLE_ROUNDS: usize = 4;

/// Transitions grouped by their top level, from the top down.
pub struct Saturation(Vec<(u32, Vec<Transition>)>);

struct Closing<'a> {
    groups: &'a [(u32, Vec<Transition>)],
    diagrams: &'a Diagrams,
    direction: Direction,
    known: FxHashMap<(Bdd, Bdd, usize), Bdd>,
}

impl Saturation {
    pub fn new(encoding: &Encoding<'_>) -> Saturation {
        Saturation(Transition::by_top_level(encoding))
    }

    /// `start` and all that it reaches through states of `within`.
    pub fn closure(&self, diagrams: &Diagrams, direction: Direction, start: &Region, within: &Region) -> Bdd {
        let [start, within] =
            [start, within].map(|set| diagrams.any(set.atoms().iter().map(|atom| atom.control().clone())));
        Closing { groups: &self.0, diagrams, direction, known: FxHashMap::default() }.closed(start, within, 0)
    }
}

impl Closing<'_> {
    /// Under the groups from `first` on.
    fn closed(&mut self, set: Bdd, within: Bdd, first: usize) -> Bdd {
        let Some((top, transitions)) = self.groups.get(first) else { return set };
        if set.is_false() || set.is_true() || within.is_false() {
            return set;
        }
        let key = (set, within, first);
        if let Some(closed) = self.known.get(&key) {
            return closed.clone();
        }
        let (set, within, _) = &key;
        let branches = [set, within].map(Bdd::branches);
        let closed = match branches.iter().flatten().map(|(level, _)| *level).min().filter(|level| level < top) {
            Some(level) => {
                let [no, yes] = [0, 1].map(|side| {
                    let below = |at: usize, whole: &Bdd| match &branches[at] {
                        Some((own, sides)) if *own == level => sides[side].clone(),
                        _ => whole.clone(),
                    };
                    self.closed(below(0, set), below(1, within), first)
                });
                self.diagrams.literal(level, true).select(&yes, &no)
            }
            None => {
                let (mut closed, mut done, mut rounds) = (set.clone(), set.clone(), 0..WHOLE_ROUNDS);
                loop {
                    closed = self.closed(closed, within.clone(), first + 1);
                    let fresh = if rounds.next().is_some() { closed.clone() } else { &closed - &done };
                    let fire = |set: Bdd, transition: &Transition| {
                        &set | &(&transition.control_image(self.direction, &set) & within)
                    };
                    let fired = &transitions.iter().fold(fresh, fire) | &closed;
                    if fired == closed {
                        break closed;
                    }
                    done = std::mem::replace(&mut closed, fired);
                }
            }
        };
        self.known.insert(key, closed.clone());
        closed
    }
}
