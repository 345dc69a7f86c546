//! Which states of a statechart can be reached.

use std::time::{Duration, Instant};

use itertools::Itertools;

use crate::budget::{self, Budget, MILLISECOND};
use crate::model::{Prover, System};
use crate::outcome::Board;
use crate::read::scxml::Landmark;
use crate::verify::Verifier;
use crate::verify::safety::{Answer, find_each};

/// For finding the unreachable states, when the run has no deadline.
const SURVEY_TIME: Duration = Duration::from_secs(10);
const SCOUT_WORK: u64 = 300 * MILLISECOND;

/// One search meets most of the states. The rest are asked about one by one, with more work in each round.
pub fn warn_of_unreachable(verifier: &Verifier, landmarks: &[Landmark], board: &Board) {
    let (now, system): (_, &System) = (Instant::now(), &verifier.system);
    let time = budget::time_left().map_or(SURVEY_TIME, |left| left / 3);
    let mut reachable = vec![None; landmarks.len()];
    // When time runs out, the states that are left get a warning of their own.
    let _ = Budget::current().child(now.checked_add(time)).run(|| {
        let mut prover = Prover::new(system);
        prover.assert(&verifier.known);
        let mut possible = Vec::new();
        for (at, landmark) in landmarks.iter().enumerate() {
            if prover.can_hold([&landmark.active]) { possible.push(at) } else { reachable[at] = Some(false) }
        }
        let targets = possible.iter().map(|&at| landmarks[at].active.clone()).collect_vec();
        budget::attempt(SCOUT_WORK, || find_each(system, &targets, |at, _| reachable[possible[at]] = Some(true)));
        let works = [Some(20 * MILLISECOND), Some(200 * MILLISECOND), None];
        for (work, at) in works.into_iter().cartesian_product(0..landmarks.len()) {
            budget::poll();
            match reachable[at].is_none().then(|| verifier.reach(landmarks[at].active.clone(), work)).flatten() {
                Some(Answer::Safe(_)) => reachable[at] = Some(false),
                Some(Answer::Unsafe(run)) => {
                    let states =
                        || run.legs.iter().flat_map(|leg| &leg.steps).map(|step| &step.state).chain([&run.start]);
                    for (known, landmark) in reachable.iter_mut().zip(landmarks).filter(|(known, _)| known.is_none()) {
                        *known = states().any(|state| system.satisfies(state, &landmark.active)).then_some(true);
                    }
                }
                None => {}
            }
        }
    });
    let reached = reachable.iter().filter(|known| **known == Some(true)).count() as u64;
    board.report().stats.push(("chart_states_reached", reached));
    for (Landmark { id, place, .. }, reachable) in landmarks.iter().zip(reachable) {
        match reachable {
            Some(true) => {}
            Some(false) => board.warn(place.diagnostic(format!("the state `{id}` is unreachable"))),
            None => {
                board.warn(place.diagnostic(format!("whether the state `{id}` is reachable was not decided in time")))
            }
        }
    }
}
