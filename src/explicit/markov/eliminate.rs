//! Solves a component by eliminating its states in turn, without a subtraction.
//!
//! Each row is rewritten to lead only to later states. What comes back to the state itself is dropped,
//! and the rest is scaled to sum to one (Grassmann, Taksar and Heyman). So slow escapes lose no digits.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use itertools::Itertools;

use super::number::{Number, Value};
use super::unbounded::Component;
use crate::budget::{self, Stop};

/// Of all rewritten rows together.
const MAX_ENTRIES: usize = 1 << 25;

/// The part of a row that leaves the component.
#[derive(Clone)]
struct Exit<N> {
    chance: N,
    /// That chance, weighted by the values that it leads to.
    gain: N,
}

/// A row being rewritten.
struct Draft<N> {
    position: usize,
    chances: Vec<Option<N>>,
    earlier: BinaryHeap<Reverse<usize>>,
    later: Vec<usize>,
}

impl<N: Number> Draft<N> {
    #[inline]
    fn add(&mut self, target: usize, chance: N) {
        match &mut self.chances[target] {
            _ if target == self.position => {}
            Some(sum) => *sum = sum.plus(&chance),
            free => {
                *free = Some(chance);
                if target < self.position { self.earlier.push(Reverse(target)) } else { self.later.push(target) }
            }
        }
    }

    fn take(&mut self, target: usize) -> N {
        self.chances[target].take().expect("a listed target has a chance")
    }
}

impl<N: Number> Exit<N> {
    fn add(&mut self, share: &N, other: &Exit<N>) {
        self.chance = self.chance.plus(&share.times(&other.chance));
        self.gain = self.gain.plus(&share.times(&other.gain));
    }
}

/// The component's positions in an order of approximate minimum degree, in which elimination fills in little,
/// and about the most work that elimination then takes.
pub fn thrifty_order<V: Value>(component: &Component<V>) -> (Vec<u32>, u64) {
    let (mut ends, mut targets) = (vec![0], Vec::new());
    for &state in component.states {
        let row = component.matrix.row(state as usize).0.iter().filter_map(|&target| component.position(target));
        targets.extend(row.sorted_unstable().dedup());
        ends.push(targets.len());
    }
    budget::spend(targets.len());
    let (order, _, cost) = amd::order(component.states.len(), &ends, &targets, &amd::Control::default())
        .expect("the rows are sorted and inside the component");
    (order.into_iter().map(|position| position as u32).collect(), (cost.n_mult_subs_lu / 16 + 2 * cost.n_div) as u64)
}

/// Eliminates the positions in `order` from a component that has an exit. Gives the values of its states, and
/// how many times a row was rounded, unless a number grew too small for its type.
pub fn eliminate<V: Value<Chance = V>, N: Number>(
    component: &Component<V>,
    order: &[u32],
    convert: impl Fn(&V) -> N,
) -> Option<(Vec<N>, usize)> {
    let size = component.states.len();
    let (mut entries, mut ends, mut exits) = (Vec::<(u32, N)>::new(), vec![0], Vec::<Exit<N>>::with_capacity(size));
    let mut draft = Draft { position: 0, chances: vec![None; size], earlier: BinaryHeap::new(), later: Vec::new() };
    let mut roundings = 0;
    let mut turns = vec![0; size];
    order.iter().zip(0..).for_each(|(&position, turn)| turns[position as usize] = turn);
    for (position, state) in order.iter().map(|&at| component.states[at as usize]).enumerate() {
        draft.position = position;
        let mut exit = Exit { chance: N::whole(0), gain: N::whole(0) };
        let (targets, chances) = component.matrix.row(state as usize);
        for (&target, chance) in targets.iter().zip(chances) {
            match component.position(target) {
                Some(inside) => draft.add(turns[inside], convert(chance)),
                None => {
                    let value = unless_tiny(convert(&component.values[target as usize]))?;
                    exit.add(&unless_tiny(convert(chance))?, &Exit { chance: N::whole(1), gain: value });
                }
            }
        }
        while let Some(Reverse(earlier)) = draft.earlier.pop() {
            let (share, row) = (unless_tiny(draft.take(earlier))?, &entries[ends[earlier]..ends[earlier + 1]]);
            row.iter().for_each(|(target, chance)| draft.add(*target as usize, share.times(chance)));
            exit.add(&share, &exits[earlier]);
            budget::spend(1 + row.len() / 16);
            roundings += 1;
        }
        let total = draft
            .later
            .iter()
            .flat_map(|&later| &draft.chances[later])
            .fold(exit.chance.clone(), |sum, chance| sum.plus(chance));
        roundings += 2 * (draft.later.len() + 1);
        while let Some(later) = draft.later.pop() {
            entries.push((later as u32, unless_tiny(draft.take(later).over(&total))?));
        }
        ends.push(entries.len());
        exits.push(Exit { chance: unless_tiny(exit.chance.over(&total))?, gain: unless_tiny(exit.gain.over(&total))? });
        if entries.len() > MAX_ENTRIES {
            budget::abandon(Stop::Work);
        }
    }
    let mut values: Vec<N> = exits.into_iter().map(|exit| exit.gain).collect();
    for position in (0..size).rev() {
        for (later, chance) in &entries[ends[position]..ends[position + 1]] {
            values[position] = values[position].plus(&chance.times(&values[*later as usize]));
        }
        values[position] = unless_tiny(values[position].clone())?;
    }
    Some((turns.into_iter().map(|turn| values[turn].clone()).collect(), roundings))
}

/// Every factor passes through here, so no product underflows.
fn unless_tiny<N: Number>(factor: N) -> Option<N> {
    (!factor.is_tiny()).then_some(factor)
}
