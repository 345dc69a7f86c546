//! Folding the repeated stretches of a run.

use super::{Leg, Run, RunEnding, Step, System};
use crate::presburger::Int;

const LONGEST_CYCLE: usize = 16;
const FEWEST_ROUNDS: usize = 3;

impl Run {
    /// The same run, with each cycle of steps that repeats with a steady drift as one leg.
    /// The step that closes a loop stays a leg of its own.
    pub fn folded(self, system: &System) -> Run {
        let Run { start, mut legs, ending } = self;
        let RunEnding::Loop(at) = ending else { return Run { start, legs: fold(system, legs), ending } };
        let mut cycle = legs.split_off(at);
        let closing = cycle.pop().map(unfold_last_round).unwrap_or_default();
        let (last, others) =
            closing.split_last().map_or((None, &[][..]), |(last, others)| (Some(last.clone()), others));
        cycle.extend_from_slice(others);
        let stem = fold(system, legs);
        let ending = RunEnding::Loop(stem.len());
        Run { start, legs: stem.into_iter().chain(fold(system, cycle)).chain(last).collect(), ending }
    }
}

fn unfold_last_round(leg: Leg) -> Vec<Leg> {
    let times = &leg.times - Int::ONE;
    let singles: Vec<_> = leg.steps.iter().map(|step| Leg::single(step.action, step.state_in_round(&times))).collect();
    times.is_positive().then_some(Leg { steps: leg.steps, times }).into_iter().chain(singles).collect()
}

fn fold(system: &System, legs: Vec<Leg>) -> Vec<Leg> {
    let legs: Vec<Leg> =
        legs.into_iter().flat_map(|leg| if leg.times.is_one() { unfold_last_round(leg) } else { vec![leg] }).collect();
    let mut folded: Vec<Leg> = Vec::new();
    let mut rest = &legs[..];
    while let Some(first) = rest.first() {
        let repeating = (1..=LONGEST_CYCLE).find_map(|length| repetition(system, rest, length));
        let (mut leg, mut used) = repeating.unwrap_or_else(|| (first.clone(), 1));
        while !leg.times.is_one()
            && let Some((rounds, more)) = continuation(&leg, &rest[used..])
        {
            leg.times += rounds;
            used += more;
        }
        rest = &rest[used..];
        absorb_earlier_rounds(&mut leg, &mut folded);
        folded.push(leg);
    }
    folded
}

/// The leg that the first few rounds of `length` single steps make, and how many legs they are.
fn repetition(system: &System, legs: &[Leg], length: usize) -> Option<(Leg, usize)> {
    let singles = legs.get(..length * FEWEST_ROUNDS).filter(|legs| legs.iter().all(|leg| leg.times.is_one()))?;
    let step = |at: usize| &singles[at].steps[0];
    if (length..singles.len()).any(|at| step(at).action.is_none() || step(at).action != step(at - length).action) {
        return None;
    }
    let drifting = |at: usize| Step::drifting(step(at).action, step(at).state.clone(), &step(at + length).state);
    let leg = Leg { steps: (0..length).map(drifting).collect(), times: Int::from(FEWEST_ROUNDS) };
    let steady = singles.chunks(length).enumerate().all(|(round, legs)| is_round(&leg, &Int::from(round), legs));
    (steady && leg.steps.iter().all(|step| step.drifts_only_integers(system))).then_some((leg, singles.len()))
}

/// How many more rounds of `leg` the start of `rest` is, and in how many legs.
fn continuation(leg: &Leg, rest: &[Leg]) -> Option<(Int, usize)> {
    let next = rest.first()?;
    if next.times.is_one() {
        return is_round(leg, &leg.times, rest.get(..leg.steps.len())?).then_some((Int::ONE, leg.steps.len()));
    }
    let follows =
        |(a, b): (&Step, &Step)| a.action == b.action && a.drift == b.drift && a.state_in_round(&leg.times) == b.state;
    (leg.steps.len() == next.steps.len() && leg.steps.iter().zip(&next.steps).all(follows))
        .then(|| (next.times.clone(), 1))
}

fn absorb_earlier_rounds(leg: &mut Leg, before: &mut Vec<Leg>) {
    while !leg.times.is_one()
        && let Some(start) = before.len().checked_sub(leg.steps.len())
        && is_round(leg, &Int::MINUS_ONE, &before[start..])
    {
        leg.steps.iter_mut().for_each(|step| step.state = step.state_in_round(&Int::MINUS_ONE));
        leg.times += Int::ONE;
        before.truncate(start);
    }
}

fn is_round(leg: &Leg, round: &Int, singles: &[Leg]) -> bool {
    leg.steps.iter().zip(singles).all(|(step, single)| {
        single.times.is_one()
            && single.steps[0].action == step.action
            && single.steps[0].state == step.state_in_round(round)
    })
}
