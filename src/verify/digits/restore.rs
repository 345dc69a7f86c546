//! From digits back to whole numbers.

use super::Digits;
use crate::budget::{self, MILLISECOND};
use crate::model::{Formula, Leg, Run, RunEnding, State, Step, exists};
use crate::presburger::{Int, Linear};

const PROJECTION_WORK: u64 = 5 * MILLISECOND;
/// In a formula that lists them.
const MOST_REMAINDERS: usize = 1 << 16;

impl Digits {
    /// A formula over the digits of a state, as one over its whole numbers.
    pub fn restored(&self, formula: &Formula) -> Option<Formula> {
        let system = &*self.system;
        self.quotients().try_fold(formula.clone(), |formula, (var, base, quotient)| {
            let whole = |digits: Formula| {
                let remainder = &Linear::dim(var.now()) - &Linear::dim(quotient.now()).scaled(base);
                let open = digits.substituted(|dim| (dim == var.now()).then(|| remainder.clone()));
                exists(system, &[quotient.now()].into(), &open)
            };
            let at = |remainder: usize| {
                let rest = formula.substituted(|dim| (dim == var.now()).then(|| Linear::number(remainder)));
                whole(system.has_value(var.now(), &remainder.into()).and(rest))
            };
            budget::attempt(PROJECTION_WORK, || whole(self.ranges([var.now()].into_iter()).and(formula.clone())))
                .or_else(|| Some(Formula::any((0..base.to_usize().filter(|&base| base <= MOST_REMAINDERS)?).map(at))))
        })
    }

    pub fn restored_run(&self, run: &Run) -> Option<Run> {
        let state = |digits: &State| -> State {
            budget::spend(digits.len() / 4);
            let mut whole: State = digits.iter().take(digits.len() - self.quotients().count()).cloned().collect();
            self.quotients().for_each(|(var, base, quotient)| whole[var.index()] += base * &digits[quotient.index()]);
            whole
        };
        let step = |step: &Step| {
            Step::drifting(
                step.action.map(|at| self.origins[at]),
                state(&step.state),
                &state(&step.state_in_round(&Int::ONE)),
            )
        };
        let leg = |leg: &Leg| Leg { steps: leg.steps.iter().map(step).collect(), times: leg.times.clone() };
        let ending = match &run.ending {
            RunEnding::Recurrent(set) => RunEnding::Recurrent(self.restored(set)?),
            other => other.clone(),
        };
        Some(Run { start: state(&run.start), legs: run.legs.iter().map(leg).collect(), ending })
    }
}
