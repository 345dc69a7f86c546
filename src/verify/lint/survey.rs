//! Which of many things can happen, found within one allowance of work.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::walk::Walk;
use crate::budget::{self, MILLISECOND};
use crate::model::{Formula, Restriction, System, is_satisfiable, satisfy};
use crate::source::Place;
use crate::verify::Verifier;
use crate::verify::safety::{Answer, Question, checked, fixpoint};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    /// For warnings that nobody asked for.
    Quick,
    Thorough,
}

impl Effort {
    pub(super) fn work(self) -> u64 {
        if self == Effort::Quick { 5 * MILLISECOND } else { 1000 * MILLISECOND }
    }
}

#[derive(Clone)]
pub enum Goal {
    Holds(Formula),
    /// One of these actions takes a step that satisfies its formula.
    Fires(Vec<(usize, Formula)>),
}

/// Atomic actions that are taken together.
pub struct Firing<'a> {
    pub name: &'a str,
    pub place: &'a Place,
    pub goal: Goal,
}

/// The atomic actions, those under `&` included, in groups with the same key.
pub fn firings<'a, K: Hash + Eq>(system: &'a System, key: impl Fn(&'a str, &'a Place) -> K) -> Vec<Firing<'a>> {
    let (mut found, mut positions) = (Vec::new(), FxHashMap::default());
    let mut add = |name: &'a str, place: &'a Place, way: Option<(usize, Formula)>| {
        let at = *positions.entry(key(name, place)).or_insert(found.len());
        found.extend((at == found.len()).then_some((name, place, Vec::new())));
        found[at].2.extend(way);
    };
    for (at, (action, meaning)) in system.actions.iter().zip(&system.legend.meanings).enumerate() {
        meaning.parts.iter().for_each(|part| add(&part.name, &part.place, Some((at, part.fired.clone()))));
        if let Some(place) = action.place.as_ref().filter(|_| meaning.parts.is_empty()) {
            add(&action.name, place, Some((at, Formula::constant(true))));
        }
    }
    system.legend.stepless.iter().for_each(|(name, place)| add(name, place, None));
    found.into_iter().map(|(name, place, ways)| Firing { name, place, goal: Goal::Fires(ways) }).collect()
}

pub struct Survey<'a> {
    verifier: &'a Verifier,
    pub effort: Effort,
    /// The work that quick searches may still do.
    allowance: u64,
}

impl<'a> Survey<'a> {
    pub fn new(verifier: &'a Verifier, effort: Effort) -> Survey<'a> {
        Survey { verifier, effort, allowance: effort.work() }
    }

    pub fn system(&self) -> &'a System {
        &self.verifier.system
    }

    pub fn bounded<T>(&self, job: impl FnOnce() -> T) -> Option<T> {
        budget::attempt(self.effort.work() / 4, job)
    }

    pub fn is_impossible(&self, formula: &Formula) -> bool {
        formula.as_constant() == Some(false) || self.bounded(|| satisfy(self.system(), formula).is_none()) == Some(true)
    }

    /// Whether a state of `target` is reachable.
    pub fn search(&mut self, target: Formula) -> Option<Answer> {
        let (system, known) = (self.system(), self.verifier.known.clone());
        if self.is_impossible(&Formula::all([target.clone(), known.clone(), system.restrict.clone()])) {
            return Some(Answer::Safe(Formula::constant(true)));
        }
        if self.effort == Effort::Thorough {
            return self.verifier.reach(target, Some(self.effort.work()));
        }
        let (question, before) = (Question { system, bad: target, known }, budget::spent());
        let answer = (self.allowance > 0).then(|| budget::attempt(self.allowance, || fixpoint::refine(&question)));
        self.allowance = self.allowance.saturating_sub(budget::spent() - before);
        checked(&question, answer???)
    }

    /// For each goal, whether a run attains it, if that is found out.
    pub fn reachable(&mut self, goals: &[Goal]) -> Vec<Option<bool>> {
        let (system, restriction) = (self.system(), Restriction::new(self.system()));
        let mut walk = Walk::new(system, &restriction, goals);
        budget::attempt(self.effort.work() / 2, || walk.set_out());
        let states = |goal: &Goal| match goal {
            Goal::Holds(formula) => formula.clone(),
            Goal::Fires(ways) => Formula::any(ways.iter().map(|(at, steps)| {
                let action = &system.actions[*at];
                system.sources(&Formula::all([action.formula.clone(), steps.clone(), restriction.after(action)]))
            })),
        };
        let mut answers = vec![None; goals.len()];
        let mut open: Vec<(usize, Formula)> = Vec::new();
        for at in (0..goals.len()).filter(|&at| !walk.attained[at]) {
            match self.bounded(|| states(&goals[at])) {
                Some(target) if self.bounded(|| is_satisfiable(system, &target)) == Some(false) => {
                    answers[at] = Some(false)
                }
                target => open.extend(target.map(|target| (at, target))),
            }
        }
        while let Some(answer) =
            (!open.is_empty()).then(|| self.search(Formula::any(open.iter().map(|goal| goal.1.clone())))).flatten()
        {
            let Answer::Unsafe(run) = answer else {
                open.drain(..).for_each(|(at, _)| answers[at] = Some(false));
                break;
            };
            let end = run.last_state();
            open.iter()
                .filter(|(_, target)| system.satisfies(&end, target))
                .for_each(|(at, _)| walk.attained[*at] = true);
            self.bounded(|| walk.wander(end));
            open.retain(|(at, _)| !walk.attained[*at]);
        }
        answers.into_iter().zip(walk.attained).map(|(answer, attained)| answer.or(attained.then_some(true))).collect()
    }
}
