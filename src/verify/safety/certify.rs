//! The exact check of a proposed invariant, against the system's own actions.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::flow::settings;
use super::{Answer, Question};
use crate::model::{Formula, Prover, Restriction, System, Var};
use crate::presburger::Linear;

/// Whether the invariant holds initially and, given `known` and `restrict`, is preserved and excludes `bad`.
pub fn certify(question: &Question<'_>, invariant: &Formula) -> bool {
    let proves = |question: &Question<'_>| {
        let mut induction = Induction::new(question.system, &question.known);
        let is_known = induction.is_known(invariant);
        induction.steps.assert(invariant);
        !induction.steps.can_hold([&question.bad])
            && (is_known || induction.holds_initially(invariant) && induction.is_kept(invariant, &Formula::default()))
    };
    question.lightened().is_some_and(|light| proves(&light)) || proves(question)
}

/// The strategy that proves a property which is inductive as it stands.
pub fn induction(question: &Question<'_>) -> Option<Answer> {
    let claim = !question.bad.clone();
    certify(question, &claim).then_some(Answer::Safe(claim))
}

/// Tries any number of claims with the same two solvers, each in time for the actions that touch it.
pub struct Induction<'a> {
    system: &'a System,
    restrict: Restriction<'a>,
    writers: FxHashMap<Var, Vec<usize>>,
    starts: Prover<'a>,
    steps: Prover<'a>,
}

impl<'a> Induction<'a> {
    pub fn new(system: &'a System, known: &Formula) -> Induction<'a> {
        let (mut starts, mut steps) = (Prover::new(system), Prover::new(system));
        let assumed = system.restrict.clone().and(known.clone());
        steps.assert(&assumed);
        starts.assert(&assumed.and(system.initial.clone()));
        let writes =
            system.actions.iter().enumerate().flat_map(|(at, action)| action.writes.iter().map(move |&var| (var, at)));
        let writers = writes.into_group_map_with_hasher(Default::default());
        Induction { system, restrict: Restriction::new(system), writers, starts, steps }
    }

    pub fn proves(&mut self, claim: &Formula) -> bool {
        self.is_known(claim) || self.holds_initially(claim) && self.is_kept(claim, claim)
    }

    fn is_known(&mut self, claim: &Formula) -> bool {
        !self.steps.can_hold([&!claim.clone()])
    }

    fn holds_initially(&mut self, claim: &Formula) -> bool {
        !self.starts.can_hold([&!claim.clone()])
    }

    /// By each step from a state of `given`. That, with what is asserted, must imply the claim.
    fn is_kept(&mut self, claim: &Formula, given: &Formula) -> bool {
        let claims = Restriction::to(claim);
        let writers = claims.vars().filter_map(|var| self.writers.get(&var)).flatten().sorted_unstable().dedup();
        writers.map(|&at| &self.system.actions[at]).all(|action| {
            // The values that the action sets, such as its target location, leave little of the claim.
            let settled = settings(self.system, &action.formula);
            let outcome = self.restrict.after(action).and(!claims.after(action));
            let outcome = outcome.substituted(|dim| settled.get(&dim).map(|&value| Linear::number(value)));
            !self.steps.can_hold([given, &action.formula, &outcome])
        })
    }
}
