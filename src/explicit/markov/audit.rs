//! Checks the probabilities that rules give, and keeps count of how far they may be from exact.

use itertools::Itertools;

use super::number::Number;
use super::{Failure, Outcome};
use crate::explicit::Successor;
use crate::presburger::Rational;
use crate::program::{Cancellation, Chain, Evaluator, Expr, Fault, Instance, Kind, Node, Program, Role, Rule, exact};
use crate::source::Diagnostic;

/// A sum this close to one is normalised without a word.
const NOISE: f64 = 1e-12;
/// PRISM and CMurphi accept a sum this close to one.
const LEAST_TOLERANCE: f64 = 1e-5;
const GREATEST_TOLERANCE: f64 = 0.05;
/// A difference this small may be all rounding, so it is computed again as a fraction.
const DOUBTFUL: f64 = 1e-9;
const LISTED_RULES: usize = 20;

/// Where rules fire.
#[derive(Clone, Copy)]
pub enum Origin<'s> {
    Start,
    State(&'s [u64]),
}

pub struct Auditor<'a> {
    program: &'a Program,
    evaluator: Evaluator<'a>,
    /// How far from one the model's own rounding can take a sum.
    tolerance: f64,
    /// One for each rule.
    cancellations: Vec<Cancellation>,
    /// The least probability of the form `1 - p`, which has lost the most digits.
    least_difference: f64,
    /// The greatest relative error measured for a probability of general shape.
    worst_error: f64,
    /// The most probabilities that one move multiplies, and the most roundings in one of them.
    factors: usize,
    roundings: f64,
    /// About the first sum that was normalised.
    pub warning: Option<Diagnostic>,
}

/// The fewest digits among the reals that probabilities are made of, and the size of the largest probability.
fn survey(program: &Program) -> (u32, usize) {
    let (mut digits, mut largest, mut called) = (u32::from(u8::MAX), 0, vec![false; program.routines.len()]);
    for rule in program.rules.iter().chain(&program.starts).filter(|rule| rule.probability.is_some()) {
        largest = largest.max(rule.roundings());
        let mut waiting = rule.header().map(Node::Expr).collect_vec();
        while let Some(node) = waiting.pop() {
            match node {
                Node::Expr(Expr::Round(_, precision, _)) => digits = digits.min(precision.digits),
                Node::Place(place) if let Kind::Real(precision) = place.ty.kind => {
                    digits = digits.min(precision.digits)
                }
                _ => {}
            }
            if let Some(call) = node.call().filter(|call| !std::mem::replace(&mut called[call.routine], true)) {
                waiting.extend(program.routines[call.routine].body.iter().map(Node::Stmt));
            }
            waiting.extend(node.children());
        }
    }
    (digits, largest)
}

impl<'a> Auditor<'a> {
    pub(super) fn new(chain: &'a Chain) -> Auditor<'a> {
        let (program, (digits, operations)) = (&chain.program, survey(&chain.program));
        let parties = chain.modules.iter().flat_map(|modules| &modules.roles).map(|role| match role {
            Role::Command(party) => *party as usize,
            _ => 0,
        });
        Auditor {
            program,
            evaluator: Evaluator::new(program),
            tolerance: 10f64.powi(1 - digits as i32).clamp(LEAST_TOLERANCE, GREATEST_TOLERANCE),
            cancellations: program.rules.iter().map(Rule::cancellation).collect(),
            worst_error: 0.0,
            least_difference: f64::INFINITY,
            factors: parties.fold(1, usize::max),
            roundings: 2.0 * operations as f64 + 4.0,
            warning: None,
        }
    }

    /// The relative error that one step adds to a result, if no state has more than `widest` moves.
    pub(super) fn step_error(&self, widest: usize) -> f64 {
        let each = self.roundings * (1.0 + 1.0 / self.least_difference) + self.worst_error / f64::EPSILON;
        f64::EPSILON * (self.factors as f64 * each + 2.0 * widest as f64)
    }

    fn rules(&self, origin: Origin) -> &'a [Rule] {
        if let Origin::Start = origin { &self.program.starts } else { &self.program.rules }
    }

    fn exact(&mut self, origin: Origin, instance: Instance) -> Option<Rational> {
        self.evaluate(origin, instance, Evaluator::exact_probability)
    }

    fn evaluate<T>(
        &mut self,
        origin: Origin,
        instance: Instance,
        ask: fn(&mut Evaluator<'a>, &Rule, u32, &[u64]) -> T,
    ) -> T {
        let rule = &self.rules(origin)[instance.rule as usize];
        match origin {
            Origin::Start => ask(&mut self.evaluator, rule, instance.choice, &vec![0; self.program.words()]),
            Origin::State(state) => ask(&mut self.evaluator, rule, instance.choice, state),
        }
    }

    /// The probability of a fired rule, unless that is really zero.
    #[inline]
    pub(super) fn probability(&mut self, origin: Origin, fired: &Successor) -> Outcome<Option<f64>> {
        if !(DOUBTFUL..=1.0).contains(&fired.probability) {
            return self.doubtful(origin, fired);
        }
        self.account(origin, fired);
        Ok(Some(fired.probability))
    }

    /// Notes the error of a probability that is used as it was computed.
    #[inline]
    fn account(&mut self, origin: Origin, fired: &Successor) {
        match self.cancellation(origin, fired.instance) {
            Cancellation::None => {}
            Cancellation::Complement => self.least_difference = self.least_difference.min(fired.probability.abs()),
            Cancellation::General => {
                self.worst_error = self.worst_error.max(self.width(origin, fired) / fired.probability.abs())
            }
        }
    }

    fn width(&mut self, origin: Origin, fired: &Successor) -> f64 {
        self.evaluate(origin, fired.instance, Evaluator::uncertainty).unwrap_or(f64::INFINITY)
    }

    #[inline]
    fn cancellation(&self, origin: Origin, instance: Instance) -> Cancellation {
        match origin {
            Origin::Start => self.program.starts[instance.rule as usize].cancellation(),
            Origin::State(_) => self.cancellations[instance.rule as usize],
        }
    }

    #[cold]
    fn doubtful(&mut self, origin: Origin, fired: &Successor) -> Outcome<Option<f64>> {
        let mut probability = fired.probability;
        let may_be_noise =
            probability.abs() < DOUBTFUL && self.cancellation(origin, fired.instance) != Cancellation::None;
        match may_be_noise.then(|| self.exact(origin, fired.instance)).flatten() {
            Some(fraction) if fraction == Rational::ZERO => return Ok(None),
            Some(fraction) => probability = exact::approximate(&fraction),
            None if may_be_noise && self.width(origin, fired) >= probability.abs() => {
                return Err(Failure::unknown(Cancellation::NEAR_ZERO));
            }
            None => self.account(origin, fired),
        }
        if !probability.is_normal() && probability.abs() < DOUBTFUL {
            return Err(Failure::unknown(Cancellation::NEAR_ZERO));
        }
        if (0.0..=1.0 + self.tolerance).contains(&probability) {
            return Ok(Some(probability));
        }
        let message = format!("the probability {probability:?} is not between 0 and 1");
        Err(self.diagnostic(message, origin, Some(fired.instance), &[(fired.instance, probability)]).into())
    }

    #[cold]
    fn uneven(
        &mut self,
        origin: Origin,
        command: Option<Instance>,
        rules: &[Instance],
        chances: &[f64],
    ) -> Outcome<()> {
        let sum = chances.iter().fold(0.0, |sum, chance| sum + chance);
        let is_wrong = (sum - 1.0).abs() > self.tolerance;
        if is_wrong || self.warning.is_none() {
            let remedy = if is_wrong { "not to 1" } else { "and are scaled to sum to 1" };
            let message = format!("the probabilities sum to {}, {remedy}", (sum * 1e14).round() / 1e14);
            let listed = rules.iter().copied().zip(chances.iter().copied()).collect_vec();
            let diagnostic = self.diagnostic(message, origin, command.or(rules.first().copied()), &listed);
            if is_wrong {
                return Err(diagnostic.into());
            }
            self.warning = Some(diagnostic);
        }
        Ok(())
    }

    fn diagnostic(
        &self,
        message: String,
        origin: Origin,
        culprit: Option<Instance>,
        listed: &[(Instance, f64)],
    ) -> Diagnostic {
        let rules = self.rules(origin);
        let named = |(Instance { rule, choice }, chance): &(Instance, f64)| {
            format!("\n{chance:?} for {}", rules[*rule as usize].label(*choice))
        };
        let mut help = self.whereabouts(origin) + &listed.iter().take(LISTED_RULES).map(named).join("");
        if listed.len() > LISTED_RULES {
            help += &format!("\nand {} more", listed.len() - LISTED_RULES);
        }
        let site =
            rules.get(culprit.map_or(0, |instance| instance.rule as usize)).and_then(|rule| rule.site.as_deref());
        Diagnostic { message, place: site.cloned(), help: Some(help) }
    }

    fn whereabouts(&self, origin: Origin) -> String {
        let Origin::State(state) = origin else { return "among the start states".to_owned() };
        format!(
            "in the state {}",
            self.program.show(None, state).iter().map(|(name, value)| format!("{name} = {value}")).join(", ")
        )
    }

    #[cold]
    pub(super) fn explain(&self, fault: &Fault, origin: Origin) -> Failure {
        if fault.is_limit {
            return Failure::unknown(&fault.message);
        }
        let rule = fault
            .instance
            .map(|Instance { rule, choice }| format!("\nby {}", self.rules(origin)[rule as usize].label(choice)));
        fault.site.diagnostic(&fault.message).with_help(self.whereabouts(origin) + &rule.unwrap_or_default()).into()
    }
}

/// A number that the probabilities of rules can be read as.
pub trait Chance: Number {
    /// The probability of an instance, which has been checked and is `rounded` as a double.
    fn read(auditor: &mut Auditor, origin: Origin, instance: Instance, rounded: f64) -> Outcome<Self>;

    /// Makes the chances of `rules` sum to one, if they are close enough.
    fn normalise(
        auditor: &mut Auditor,
        origin: Origin,
        command: Option<Instance>,
        rules: &[Instance],
        chances: &mut [Self],
    ) -> Outcome<()>;

    /// Equal for equal numbers.
    fn fingerprint(&self) -> u64;
}

impl Chance for f64 {
    fn read(_: &mut Auditor, _: Origin, _: Instance, rounded: f64) -> Outcome<f64> {
        Ok(rounded)
    }

    #[inline]
    fn normalise(
        auditor: &mut Auditor,
        origin: Origin,
        command: Option<Instance>,
        rules: &[Instance],
        chances: &mut [f64],
    ) -> Outcome<()> {
        let sum: f64 = chances.iter().sum();
        if (sum - 1.0).abs() > chances.len() as f64 * f64::EPSILON / 2.0 {
            if (sum - 1.0).abs() > NOISE {
                auditor.uneven(origin, command, rules, chances)?;
            }
            chances.iter_mut().for_each(|chance| *chance /= sum);
        }
        Ok(())
    }

    fn fingerprint(&self) -> u64 {
        self.to_bits()
    }
}

fn inexact() -> Failure {
    Failure::unknown("a probability is too close to its threshold to tell, and the model's are not all fractions")
}

impl Chance for Rational {
    fn read(auditor: &mut Auditor, origin: Origin, instance: Instance, _: f64) -> Outcome<Rational> {
        auditor.exact(origin, instance).filter(|fraction| *fraction > Rational::ZERO).ok_or_else(inexact)
    }

    /// A sum that is off by less than a double can show comes from a constant that was rounded.
    fn normalise(
        _: &mut Auditor,
        _: Origin,
        _: Option<Instance>,
        _: &[Instance],
        chances: &mut [Rational],
    ) -> Outcome<()> {
        let sum = chances.iter().fold(Rational::ZERO, |sum, chance| sum.plus(chance));
        if sum != Rational::whole(1) {
            if (exact::approximate(&sum) - 1.0).abs() <= 2.0 * f64::EPSILON {
                return Err(inexact());
            }
            chances.iter_mut().for_each(|chance| *chance = chance.over(&sum));
        }
        Ok(())
    }

    fn fingerprint(&self) -> u64 {
        std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, self)
    }
}
