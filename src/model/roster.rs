//! Numbers for the counted instances of a run.
//!
//! Instances in one local state are interchangeable, so each step is given to the one with the
//! lowest number. Neighbours in the same state form a squad, which lets a million instances be
//! named as cheaply as three.

use itertools::Itertools;

use super::{Crowd, Move, State, System};
use crate::outcome::Value;
use crate::presburger::{Dim, Int};

/// In a crowd of at most this size every instance is shown on its own.
const LARGEST_LISTED: usize = 12;

/// The instances `first..end` of a crowd.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Squad {
    crowd: usize,
    first: Int,
    end: Int,
    state: usize,
}

#[derive(Clone)]
pub struct Roster<'a> {
    system: &'a System,
    /// Sorted. They are split and never joined.
    squads: Vec<Squad>,
}

/// The crowd's name and that of its acting instances, if they are counted.
pub struct Actor(Option<(String, String)>);

impl Actor {
    /// Turns `Reader.rEnter` into `Reader[2].rEnter`.
    pub fn rename(&self, action: &str) -> String {
        let renamed =
            self.0.as_ref().and_then(|(crowd, actor)| Some(format!("{actor}{}", action.strip_prefix(crowd)?)));
        renamed.unwrap_or_else(|| action.to_owned())
    }
}

impl PartialEq for Roster<'_> {
    fn eq(&self, other: &Self) -> bool {
        let agrees = |a: &Self, b: &Self| a.squads.iter().all(|squad| b.state_of(squad) == Some(squad.state));
        agrees(self, other) && agrees(other, self)
    }
}

impl<'a> Roster<'a> {
    pub fn new(system: &'a System, start: &State) -> Option<Roster<'a>> {
        let mut squads = Vec::new();
        for (at, crowd) in system.legend.crowds.iter().enumerate() {
            let mut first = Int::from(crowd.first_number + usize::from(crowd.has_apart(start)));
            let listed = crowd.size_in(start) <= Int::from(LARGEST_LISTED);
            for (state, (counter, _)) in crowd.states.iter().enumerate() {
                let size = &start[counter.index()];
                let sizes = if listed { vec![Int::ONE; size.to_usize()?] } else { vec![size.clone()] };
                for size in sizes.into_iter().filter(Int::is_positive) {
                    squads.push(Squad { crowd: at, first: first.clone(), end: &first + &size, state });
                    first += size;
                }
            }
        }
        Some(Roster { system, squads })
    }

    fn crowd(&self, squad: &Squad) -> &'a Crowd {
        &self.system.legend.crowds[squad.crowd]
    }

    fn name(&self, squad: &Squad) -> String {
        let (crowd, last) = (&self.crowd(squad).name, &squad.end - Int::ONE);
        if squad.first == last { format!("{crowd}[{last}]") } else { format!("{crowd}[{}..{last}]", squad.first) }
    }

    /// The state here of the first instance of a squad from another time.
    fn state_of(&self, squad: &Squad) -> Option<usize> {
        let after = self.squads.partition_point(|own| (own.crowd, &own.first) <= (squad.crowd, &squad.first));
        Some(self.squads.get(after.checked_sub(1)?)?.state)
    }

    /// Whether the counters of `state` count these instances.
    pub fn matches(&self, state: &State) -> bool {
        let mut uncounted = state.clone();
        self.squads
            .iter()
            .for_each(|squad| uncounted[self.crowd(squad).states[squad.state].0.index()] -= &squad.end - &squad.first);
        self.system
            .legend
            .crowds
            .iter()
            .flat_map(|crowd| &crowd.states)
            .all(|(counter, _)| uncounted[counter.index()].is_zero())
    }

    /// Lets `size` instances take `action`, by preference some that have `moved` before. A broadcast
    /// that can move someone needs the values of the `step`.
    pub fn act(
        &mut self,
        action: usize,
        size: &Int,
        moved: &mut Vec<(usize, Int)>,
        step: Option<&dyn Fn(Dim) -> Int>,
    ) -> Option<Actor> {
        let meaning = &self.system.legend.meanings[action];
        let acting = match meaning.actor {
            Some(movement) => Some((self.detach(movement, size, moved)?, movement.to)),
            None => None,
        };
        let mut reactions: Vec<&Move> = Vec::new();
        for (movement, guard) in &meaning.reactions {
            let concerns = |(crowd, state)| (movement.crowd, movement.from) == (crowd, state);
            let arrives = meaning.actor.map(|actor| (actor.crowd, actor.to));
            if self.squads.iter().map(|squad| (squad.crowd, squad.state)).chain(arrives).any(concerns) {
                reactions.extend(guard.holds_at(step?).then_some(movement));
            }
        }
        for squad in &mut self.squads {
            let reaction =
                reactions.iter().find(|movement| (movement.crowd, movement.from) == (squad.crowd, squad.state));
            squad.state = reaction.map_or(squad.state, |movement| movement.to);
        }
        Some(Actor(acting.map(|(at, to)| {
            self.squads[at].state = to;
            let squad = &self.squads[at];
            moved.push((squad.crowd, squad.first.clone()));
            (self.crowd(squad).name.clone(), self.name(squad))
        })))
    }

    /// Makes a squad of `size` instances that can make `movement`, and returns its position.
    fn detach(&mut self, movement: Move, size: &Int, moved: &[(usize, Int)]) -> Option<usize> {
        let fits = |squad: &Squad| {
            (squad.crowd, squad.state) == (movement.crowd, movement.from) && &squad.first + size <= squad.end
        };
        let is_new = |at: &usize| !moved.contains(&(movement.crowd, self.squads[*at].first.clone()));
        let at = self.squads.iter().positions(fits).min_by_key(is_new)?;
        let rest = Squad { first: &self.squads[at].first + size, ..self.squads[at].clone() };
        if rest.first < rest.end {
            self.squads[at].end = rest.first.clone();
            self.squads.insert(at + 1, rest);
        }
        Some(at)
    }

    /// The locals that differ from those `before`, in the squads of `last` so that every step has the same names.
    pub fn locals(&self, before: Option<&Roster<'a>>, last: &Roster<'a>) -> Vec<(String, Value)> {
        let mut shown = Vec::new();
        for (squad, state) in last.squads.iter().filter_map(|squad| Some((squad, self.state_of(squad)?))) {
            let (crowd, earlier) = (self.crowd(squad), before.and_then(|before| before.state_of(squad)));
            for (at, (local, value)) in crowd.locals.iter().zip(&crowd.states[state].1).enumerate() {
                if earlier.is_none_or(|earlier| crowd.states[earlier].1[at] != *value) {
                    shown.push((format!("{}.{}", self.name(squad), local.name), local.sort.value(value)));
                }
            }
            // With no locals, nothing else would tell that the instances exist.
            if crowd.locals.is_empty() && earlier.is_none() {
                shown.push((self.name(squad), Value::Name("present".to_owned())));
            }
        }
        shown
    }
}
