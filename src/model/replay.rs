//! The plain evaluator's check that a run is a run of the system.
//!
//! A folded leg is checked for every round at once. Along it each linear term is `a + b * round`,
//! so an atom changes its truth at one or two rounds, or with a period; it is enough to evaluate
//! one period from each such round.

use std::collections::BTreeSet;

use super::{Formula, Leg, Node, Restriction, Run, RunEnding, State, Step, System, Var};
use crate::budget;
use crate::presburger::{Dim, Int, Relation};

/// A state that moves with the round.
#[derive(Clone, Copy)]
struct Line<'a> {
    state: &'a State,
    drift: &'a [(Var, Int)],
    /// How many rounds it lags behind.
    lag: i64,
}

impl Line<'_> {
    fn fixed(state: &State) -> Line<'_> {
        Line { state, drift: &[], lag: 0 }
    }

    fn of(step: &Step, lag: i64) -> Line<'_> {
        Line { state: &step.state, drift: &step.drift, lag }
    }

    fn at(&self, var: Var, round: &Int) -> Int {
        match self.drift.binary_search_by_key(&var, |(var, _)| *var) {
            Ok(at) => &self.state[var.index()] + &self.drift[at].1 * (round - Int::from(self.lag)),
            Err(_) => self.state[var.index()].clone(),
        }
    }
}

impl System {
    pub fn satisfies(&self, state: &State, formula: &Formula) -> bool {
        formula.holds_at(|dim| state[Var::of(dim).index()].clone())
    }

    /// Whether the run starts in an initial state, takes only steps of the system, and ends as it says.
    pub fn replays(&self, run: &Run) -> bool {
        let (mut state, restriction) = (run.start.clone(), Restriction::new(self));
        let is_typed = state.len() == self.variables.len() && self.vars().all(|var| self.fits(&state, var));
        if !(is_typed && self.satisfies(&state, &self.initial) && self.satisfies(&state, &self.restrict)) {
            return false;
        }
        let mut loop_start = None;
        for (at, leg) in run.legs.iter().enumerate() {
            if matches!(run.ending, RunEnding::Loop(start) if start == at) {
                loop_start = Some(state.clone());
            }
            if !self.replays_leg(&restriction, &state, leg) {
                return false;
            }
            state = leg.last_state();
        }
        match &run.ending {
            RunEnding::Finite => true,
            RunEnding::Loop(_) => loop_start.is_some_and(|start| self.same_state(&start, &state)),
            RunEnding::Recurrent(set) => self.satisfies(&state, set),
        }
    }

    /// Whether two states agree on all but inputs.
    pub fn same_state(&self, a: &State, b: &State) -> bool {
        a.differences(b).into_iter().all(|var| self.is_input(var))
    }

    fn fits(&self, state: &State, var: Var) -> bool {
        let value = state[var.index()].to_usize();
        self.variable(var).sort.size().is_none_or(|size| value.is_some_and(|value| value < size as usize))
    }

    fn replays_leg(&self, restriction: &Restriction<'_>, start: &State, leg: &Leg) -> bool {
        let (Some(first), Some(last)) = (leg.steps.first(), leg.steps.last()) else { return false };
        let final_round = &leg.times - Int::ONE;
        let replays = |from, step, first: &Int, last: &Int| self.replays_step(restriction, from, step, first, last);
        let is_sound = |step: &Step| {
            step.state.len() == start.len()
                && step.drift.is_sorted_by(|a, b| a.0 < b.0)
                && step.drifts_only_integers(self)
        };
        leg.times.is_positive()
            && leg.steps.iter().all(is_sound)
            && replays(Line::fixed(start), first, &Int::ZERO, &Int::ZERO)
            && (final_round.is_zero() || replays(Line::of(last, 1), first, &Int::ONE, &final_round))
            && leg.steps.windows(2).all(|pair| replays(Line::of(&pair[0], 0), &pair[1], &Int::ZERO, &final_round))
    }

    /// What does not move was well typed and inside `restrict` before, and is not looked at again.
    fn replays_step(
        &self,
        restriction: &Restriction<'_>,
        from: Line<'_>,
        step: &Step,
        first: &Int,
        last: &Int,
    ) -> bool {
        let mut moving = from.state.differences(&step.state);
        moving.extend(from.drift.iter().chain(&step.drift).map(|(var, _)| *var));
        budget::spend(2 + moving.len());
        let to = Line::of(step, 0);
        let action = step.action.map(|action| &self.actions[action]);
        let may_change = |var: Var| self.is_input(var) || action.is_some_and(|action| action.changes(var));
        let kept = |var: Var| from.at(var, first) == to.at(var, first) && from.at(var, last) == to.at(var, last);
        let across = |dim: Dim, round: &Int| {
            let var = Var::of(dim);
            if Var::is_next(dim) || self.is_input(var) { to.at(var, round) } else { from.at(var, round) }
        };
        let inside = |conjunct| holds_throughout(conjunct, |dim, round| to.at(Var::of(dim), round), first, last);
        moving.iter().all(|&var| self.fits(to.state, var) && (kept(var) || may_change(var)))
            && restriction.on(&moving).all(inside)
            && match action {
                Some(action) => holds_throughout(&action.formula, across, first, last),
                None => first == last && self.is_deadlock(&step.state),
            }
    }
}

/// Whether `formula` holds in all rounds from `first` to `last`, where `point` is linear in the round.
pub(super) fn holds_throughout(formula: &Formula, point: impl Fn(Dim, &Int) -> Int, first: &Int, last: &Int) -> bool {
    let mut turns = BTreeSet::from([first.clone()]);
    let mut period = Int::ONE;
    for part in formula.subformulas().take_while(|_| first != last) {
        let Node::Holds(constraint) = part.node() else { continue };
        let [base, then] = [Int::ZERO, Int::ONE].map(|round| constraint.term.value(|dim| point(dim, &round)));
        let slope = then - &base;
        match &constraint.relation {
            Relation::MultipleOf(modulus) => {
                let own = modulus.div_euclid(&modulus.gcd(&slope));
                period = period.lcm(&own);
            }
            _ if slope.is_zero() => {}
            _ => turns.extend((-1..=1).map(|offset| (-&base).div_euclid(&slope) + Int::from(offset))),
        }
    }
    turns.range(first..=last).all(|turn| {
        let end = (turn + &period - Int::ONE).min(last.clone());
        std::iter::successors(Some(turn.clone()), |round| (*round < end).then(|| round + Int::ONE))
            .all(|round| formula.holds_at(|dim| point(dim, &round)))
    })
}
