//! The answer to a whole property, which is about the start of the chain.
//!
//! If the start states have a distribution, each outermost probability is taken over it. Otherwise
//! a formula must hold in every start state, and a quantity has a range.

use std::cmp::Ordering;

use itertools::Itertools;

use super::graph::{Graph, States};
use super::label::without;
use super::number::{Estimate, Value};
use super::{Outcome, forward};
use crate::outcome::{Finding, Verdict};
use crate::presburger::Rational;
use crate::program::exact;
use crate::program::pctl::{Bound, Pctl, Quantity, Query, Summary, Until};

/// An error bound below this is mentioned only for a result that a limit defines.
const NOTABLE_ERROR: f64 = 1e-6;
const USELESS_ERROR: f64 = 0.1;
/// Of a curve.
const MAX_POINTS: u64 = 1 << 21;

/// What shows that a property is violated.
pub enum Evidence {
    /// The paths that count against a bound, from this start state or from the distribution.
    Paths(Bound, Option<usize>),
    /// A way to one of these states.
    States(States),
}

/// The bound that `formula` comes to, if it is one under negations.
pub fn as_bound(formula: &Pctl) -> Option<Bound> {
    match formula {
        Pctl::Bound(bound) => Some((**bound).clone()),
        Pctl::Not(inner) => as_bound(inner).map(Bound::negated),
        _ => None,
    }
}

/// The operators of `formula` that only connectives stand above.
pub fn outermost(formula: &Pctl) -> Vec<&Pctl> {
    match formula {
        Pctl::Bound(_) | Pctl::Throughout(..) => vec![formula],
        _ => formula.operands().iter().flat_map(outermost).collect(),
    }
}

/// Keeps the first estimate as the property's value, unless not one of its digits is sure.
pub fn record(finding: &mut Finding, estimate: Estimate, is_limit: bool) {
    if finding.value.is_none()
        && estimate.value.is_finite()
        && estimate.error < USELESS_ERROR
        && !estimate.has_underflowed()
    {
        finding.value = Some(estimate.value);
        if is_limit || estimate.error > NOTABLE_ERROR {
            finding.notes.push(format!("relative error at most {:.1e}", 1.1 * estimate.error.exp_m1()));
        }
    }
}

/// Answers a query.
pub fn conclude(finding: &mut Finding, estimate: Estimate, is_limit: bool) {
    record(finding, estimate, is_limit);
    finding.verdict = match finding.value {
        Some(_) => Verdict::Computed,
        None if estimate.value.is_finite() => Verdict::unknown("the error of rounding could be as large as the value"),
        None => Verdict::unknown("it divides by zero"),
    };
}

fn is_limit(quantity: &Quantity) -> bool {
    match quantity {
        Quantity::Probability(paths) => paths.to.is_none(),
        Quantity::Summary(_, _, inner) => is_limit(inner),
        _ => false,
    }
}

impl Graph<'_> {
    /// Fills in the verdict and the value. The value is there even if the verdict then fails.
    pub fn answer(&mut self, query: &Query, finding: &mut Finding) -> Outcome<Option<Evidence>> {
        match query {
            Query::Unsupported(reason) => finding.verdict = Verdict::unknown(reason),
            Query::Value(quantity) => {
                let estimate = self.number(quantity, finding)?;
                conclude(finding, estimate, is_limit(quantity));
            }
            Query::Truth(formula) => {
                let evidence = self.refute(formula, finding)?;
                if finding.value.is_none() {
                    finding.value = Some(f64::certain(evidence.is_none()));
                    finding.notes.push("the value is that of the verdict: 1 for true, 0 for false".to_owned());
                }
                finding.verdict = if evidence.is_none() { Verdict::Holds } else { Verdict::Violated };
                return Ok(evidence);
            }
        }
        Ok(None)
    }

    fn number(&mut self, quantity: &Quantity, finding: &mut Finding) -> Outcome<Estimate> {
        let (summary, states, inner) = match quantity {
            Quantity::Probability(paths) if self.has_distribution => return self.probability(paths),
            Quantity::Arithmetic(operator, both) if self.has_distribution => {
                let (left, right) = (self.number(&both[0], finding)?, self.number(&both[1], finding)?);
                return Ok(left.combined(*operator, right));
            }
            Quantity::Summary(summary, scope, inner) => (*summary, self.scope(scope)?, &**inner),
            _ => (Summary::Range, self.start_states(), quantity),
        };
        let (numbers, error) = self.numbers(inner, &states)?;
        let value = self.summarise(summary, &states, &numbers)?;
        if summary == Summary::Range
            && let Some(most) = numbers.iter().copied().reduce(f64::max).filter(|&most| most > value)
        {
            finding.notes.push(format!("this is the least of {} states; the greatest is {most:?}", numbers.len()));
        }
        Ok(Estimate { value, error })
    }

    /// Over the distribution. It may give the states new numbers.
    fn probability(&mut self, paths: &Until) -> Outcome<Estimate> {
        if paths.hold.is_local()
            && paths.goal.is_local()
            && let Some(estimate) = forward::probability(self, paths)?
        {
            return Ok(estimate);
        }
        let problem = self.pose(paths, &self.start_states())?;
        let (values, error) = self.estimates(&problem);
        Ok(Estimate { value: f64::expected(&self.start_numbers, &self.starts.chances, &values), error })
    }

    fn refute(&mut self, formula: &Pctl, finding: &mut Finding) -> Outcome<Option<Evidence>> {
        let (states, formula) = match formula {
            Pctl::Throughout(scope, inner) => (self.scope(scope)?, &**inner),
            _ if !self.has_distribution => (self.start_states(), formula),
            _ => return self.refute_over_distribution(formula, finding),
        };
        let bound = as_bound(formula);
        let leading = bound.clone().or_else(|| outermost(formula).into_iter().find_map(as_bound));
        let mut suspect = None;
        if let Some(leading) = leading
            && let Some((state, estimate)) = self.worst(&leading, &states)?
        {
            record(finding, estimate, leading.paths.to.is_none());
            let order = estimate.compare(exact::approximate(&leading.threshold)).filter(|_| bound.is_some());
            match order.map(|order| leading.accepts(order)) {
                Some(true) => return Ok(None),
                Some(false) => suspect = Some(States::from_iter([state])),
                None => {}
            }
        }
        let failing = match suspect {
            Some(failing) => failing,
            None => without(states.clone(), &self.satisfying(formula, &states)?),
        };
        Ok(failing.minimum().map(|first| match bound {
            Some(bound) if self.start_states().contains(first) => Evidence::Paths(bound, Some(first)),
            _ => Evidence::States(failing),
        }))
    }

    /// The one of `states` whose probability is furthest towards breaking `bound`.
    fn worst(&mut self, bound: &Bound, states: &States) -> Outcome<Option<(usize, Estimate)>> {
        let (numbers, error) = self.numbers(&Quantity::Probability(bound.paths.clone().into()), states)?;
        let badness = |value: f64| if bound.is_upper() { -value } else { value };
        let worst = states.ones().zip(numbers).min_by(|a, b| badness(a.1).total_cmp(&badness(b.1)));
        Ok(worst.map(|(state, value)| (state, Estimate { value, error })))
    }

    fn refute_over_distribution(&mut self, formula: &Pctl, finding: &mut Finding) -> Outcome<Option<Evidence>> {
        let mut truths = Vec::new();
        for operator in outermost(formula) {
            truths.push((
                operator,
                match operator {
                    Pctl::Bound(bound) => bound.accepts(self.order(bound, finding)?),
                    _ => self.refute(operator, finding)?.is_none(),
                },
            ));
        }
        let mut failing = self.start_states();
        for state in self.start_states().ones() {
            let known = |leaf: &Pctl| {
                truths.iter().find(|(operator, _)| std::ptr::eq(*operator, leaf)).map(|(_, truth)| *truth)
            };
            failing
                .set(state, formula.truth(&mut |leaf| known(leaf).or_else(|| self.surely(leaf, state))) == Some(false));
        }
        let evidence =
            |failing| as_bound(formula).map_or(Evidence::States(failing), |bound| Evidence::Paths(bound, None));
        Ok((!failing.is_clear()).then(|| evidence(failing)))
    }

    /// How the probability over the distribution compares with the threshold.
    fn order(&mut self, bound: &Bound, finding: &mut Finding) -> Outcome<Ordering> {
        let (is_first, estimate) = (finding.value.is_none(), self.probability(&bound.paths)?);
        record(finding, estimate, bound.paths.to.is_none());
        if let Some(order) = estimate.compare(exact::approximate(&bound.threshold)) {
            return Ok(order);
        }
        let starts = self.start_states();
        let mut problem = self.pose(&bound.paths, &starts)?;
        let fraction = match bound.extreme() {
            Some(side) if bool::expected(&self.start_numbers, &[], &self.differing(&mut problem, side)) => {
                finding
                    .notes
                    .push(format!("a probability rounds to {} but is not equal to it", u8::from(side.is_lt())));
                return Ok(side);
            }
            Some(_) => bound.threshold.clone(),
            None => {
                let (fractions, chances) = (self.fractions(problem, &starts)?, self.start_chances()?);
                Rational::expected(&self.start_numbers, &chances, &fractions)
            }
        };
        if is_first {
            finding.value = Some(exact::approximate(&fraction));
            finding.notes.clear();
        }
        Ok(fraction.cmp(&bound.threshold))
    }

    /// The property's value for each horizon up to its own, if it is about one until that is bounded from above alone.
    pub fn curve(&mut self, query: &Query) -> Outcome<Vec<f64>> {
        let worst = |bound: Bound| (if bound.is_upper() { Summary::Greatest } else { Summary::Least }, bound.paths);
        let (subject, scope) = match query {
            Query::Value(Quantity::Probability(paths)) => (Some((Summary::Least, (**paths).clone())), None),
            Query::Value(Quantity::Summary(summary, scope, inner)) if let Quantity::Probability(paths) = &**inner => {
                (Some((*summary, (**paths).clone())), Some(scope))
            }
            Query::Truth(Pctl::Throughout(scope, inner)) => (as_bound(inner).map(worst), Some(&**scope)),
            Query::Truth(formula) => {
                (as_bound(formula).or_else(|| outermost(formula).into_iter().find_map(as_bound)).map(worst), None)
            }
            _ => (None, None),
        };
        let Some((summary, paths @ Until { from: 0, to: Some(horizon @ ..MAX_POINTS), .. })) = subject else {
            return Ok(Vec::new());
        };
        let states = if let Some(scope) = scope { self.scope(scope)? } else { self.start_states() };
        let (problem, mut points) = (self.pose(&paths, &states)?, Vec::new());
        problem.solve_due(&self.matrix, self.step_error(), |values: &[f64]| {
            points.push(match scope {
                None if self.has_distribution => Ok(f64::expected(&self.start_numbers, &self.starts.chances, values)),
                _ => self.summarise(summary, &states, &states.ones().map(|state| values[state]).collect_vec()),
            });
        });
        let mut curve: Vec<f64> = points.into_iter().try_collect()?;
        curve.resize(horizon as usize + 1, curve[curve.len() - 1]);
        Ok(curve)
    }
}
