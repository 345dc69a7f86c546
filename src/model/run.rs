//! Concrete runs of a system, with long regular stretches folded.

use super::{Formula, Sort, State, System, Var};
use crate::presburger::Int;

#[derive(Clone, Debug)]
pub struct Run {
    pub start: State,
    pub legs: Vec<Leg>,
    pub ending: RunEnding,
}

/// A cycle of steps taken `times` times, at least once.
#[derive(Clone, Debug)]
pub struct Leg {
    pub steps: Vec<Step>,
    pub times: Int,
}

/// In round `k` of its leg, counted from 0, the step leads to `state + k * drift`.
#[derive(Clone, Debug)]
pub struct Step {
    /// A position in `System::actions`, or `None` where a state with no step repeats.
    pub action: Option<usize>,
    pub state: State,
    /// Sorted, and without zeros. Only integers drift.
    pub drift: Vec<(Var, Int)>,
}

#[derive(Clone, Debug)]
pub enum RunEnding {
    Finite,
    /// The run ends in the state that it had before the leg at this position.
    Loop(usize),
    /// The last state lies in this set, and the run can stay there for ever.
    Recurrent(Formula),
}

impl Run {
    pub fn starting_at(start: State) -> Run {
        Run { start, legs: Vec::new(), ending: RunEnding::Finite }
    }

    pub fn push(&mut self, action: usize, state: State) {
        self.legs.push(Leg::single(Some(action), state));
    }

    pub fn last_state(&self) -> State {
        self.legs.last().map_or_else(|| self.start.clone(), Leg::last_state)
    }
}

impl Leg {
    pub fn single(action: Option<usize>, state: State) -> Leg {
        Leg { steps: vec![Step { action, state, drift: Vec::new() }], times: Int::ONE }
    }

    pub fn last_state(&self) -> State {
        self.steps[self.steps.len() - 1].state_in_round(&(&self.times - Int::ONE))
    }
}

impl Step {
    /// The step that leads to `first` in its first round, and to `second` in the next.
    pub fn drifting(action: Option<usize>, first: State, second: &State) -> Step {
        let drift = |var: Var| (var, &second[var.index()] - &first[var.index()]);
        Step { action, drift: first.differences(second).into_iter().map(drift).collect(), state: first }
    }

    pub(super) fn drifts_only_integers(&self, system: &System) -> bool {
        self.drift.iter().all(|(var, _)| system.variable(*var).sort == Sort::Integer)
    }

    pub fn state_in_round(&self, round: &Int) -> State {
        let mut state = self.state.clone();
        self.drift.iter().for_each(|(var, drift)| state[var.index()] += drift * round);
        state
    }
}
