//! Deciding the properties of a relational system, with the time shared between them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use itertools::Itertools;

use super::digits::Digits;
use super::race::{Lane, race};
use super::safety::{self, Answer, Induction};
use super::{confirm, conserved, parameters, ranges, temporal, turns, undecided};
use crate::budget::{self, Budget, MILLISECOND, Stop};
use crate::logic::Temporal;
use crate::model::{Claim, Condition, Formula, Proof, Property, Run, System, pinned};
use crate::outcome::{Subformula, Verdict};
use crate::sets::Layout;
use crate::source::Diagnostic;

/// For each property over unbounded integers, when the run has no deadline.
const DEFAULT_TIME: Duration = Duration::from_secs(60);
/// For the witness and the table of such a property.
const ILLUSTRATION_TIME: Duration = Duration::from_secs(5);
/// Every job gets this long before any gets more.
const FIRST_SLICE: Duration = Duration::from_millis(500);
const NET_WORK: u64 = 1000 * MILLISECOND;
const FACT_WORK: u64 = 200 * MILLISECOND;
const CONTROL_WORK: u64 = 500 * MILLISECOND;
const CONTROL_TIME: Duration = Duration::from_secs(3);
const INDUCTION_WORK: u64 = MILLISECOND / 4;
/// For each subformula of the system and of what is known.
const INDUCTION_WORK_PER_PART: u64 = 40;
/// From this many invariants on, they are first tried by induction together.
const MANY_INVARIANTS: usize = 8;
/// A proved invariant of more subformulas than this would slow the other proofs down.
const LARGEST_LEMMA: usize = 300;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Engine {
    /// Every strategy, and BDDs for the integers that they suit
    #[default]
    Auto,
    /// Fixpoints alone, with every integer in polyhedra
    Composite,
    /// Fixpoints alone, with every integer in BDDs
    Bdd,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub engine: Engine,
    /// Zero counts as one.
    pub threads: usize,
    /// Give the table of subformulas.
    pub explain: bool,
    /// Give a run for a property that holds, where a run can show it.
    pub witnesses: bool,
    /// Give the proof of a property that holds.
    pub proofs: bool,
}

#[derive(Clone, Debug)]
pub struct Decision {
    pub verdict: Verdict,
    /// It has been replayed.
    pub run: Option<Run>,
    /// The system that the run belongs to, if it is not the verifier's own.
    pub system: Option<Arc<System>>,
    pub proof: Option<Proof>,
    pub notes: Vec<String>,
    pub subformulas: Vec<Subformula>,
}

#[derive(Clone)]
pub struct Verifier {
    pub system: Arc<System>,
    pub options: Options,
    /// An inductive invariant, which grows as properties are proved.
    pub known: Formula,
}

/// An invariant goes to the race of strategies; all other properties share one space of sets.
enum Job {
    Invariant(usize, Formula),
    Temporal(Vec<usize>),
}

impl Decision {
    pub fn new(verdict: Verdict) -> Decision {
        Decision { verdict, run: None, system: None, proof: None, notes: Vec::new(), subformulas: Vec::new() }
    }

    pub(super) fn violated(run: Run) -> Decision {
        Decision { run: Some(run), ..Decision::new(Verdict::Violated) }
    }

    pub fn is_settled(&self) -> bool {
        !matches!(self.verdict, Verdict::Unknown { .. })
    }
}

impl Verifier {
    pub fn new(system: Arc<System>, options: Options) -> Result<Verifier, Diagnostic> {
        let known = conserved::invariants(&system, FACT_WORK);
        tracing::debug!("found the invariant {}", system.show(&known));
        let mut verifier = Verifier { system, options, known };
        let ranges = budget::attempt(FACT_WORK / 10, || ranges::written_ranges(&verifier));
        verifier.known = verifier.known.and(ranges.unwrap_or_default());
        if options.engine == Engine::Bdd
            && let Some(unbounded) = verifier.layout(&[], usize::MAX).numeric().next()
        {
            let variable = verifier.system.variable(unbounded);
            let message = format!(
                "`--engine bdd` needs bounds on `{}` and on every integer that it is compared with",
                variable.name
            );
            return Err(Diagnostic { place: variable.place.clone(), ..Diagnostic::new(message) }
                .with_help("bound it with `restrict`, or leave the option out"));
        }
        Ok(verifier)
    }

    /// An invariant of a counter system, if the search made for those settles it quickly. That takes
    /// less time than the facts and the threads that a verifier starts with.
    pub fn decide_as_net(system: &Arc<System>, options: Options, formula: &Temporal<Condition>) -> Option<Decision> {
        let mut verifier = Verifier { system: system.clone(), options, known: Formula::default() };
        let bad = verifier.bad_states(formula).filter(|_| !options.explain && !options.witnesses)?;
        let question = safety::Question { system, bad: bad.clone(), known: Formula::default() };
        // A net with one initial marking is often finite, and then other strategies may suit it better.
        let is_finite = system.initial.conjuncts().into_iter().all(|fact| pinned(&**system, fact).is_some());
        let work = if is_finite { NET_WORK / 10 + 100 * system.actions.len() as u64 } else { NET_WORK };
        let answer = safety::checked(&question, budget::attempt(work, || safety::cover(&question))??)?;
        Some(verifier.conclude(answer, bad))
    }

    /// Adds to what is known which control states can occur together, which is most of what keeps a statechart in order.
    pub fn learn_control(&mut self) {
        // On a thread of its own, since one operation on BDDs can take any time.
        let system = Arc::clone(&self.system);
        let job = Box::new(move || budget::attempt(CONTROL_WORK, || safety::control_states(&system)));
        let time = budget::time_left().map(|left| left / 3);
        let learn = || race(vec![Lane { name: "control", share: 1, job }], 1, None);
        let control = within(Some(time.unwrap_or(CONTROL_TIME).min(CONTROL_TIME)), learn).ok().flatten();
        self.known = self.known.clone().and(control.unwrap_or_default());
    }

    pub(super) fn in_digits(&self, digits: &Digits) -> Verifier {
        let system = Arc::clone(&digits.system);
        let known = digits.rewritten(&self.known).and(conserved::invariants(&system, FACT_WORK / 10));
        Verifier { system, options: Options { proofs: false, ..self.options }, known }
    }

    pub(super) fn layout(&self, observed: &[Formula], widest: usize) -> Layout {
        Layout::new(&self.system, &self.system.restrict.clone().and(self.known.clone()), observed, widest)
    }

    /// Whether a state of `bad` is reachable, if a strategy finds out within `work`.
    pub fn reach(&self, bad: Formula, work: Option<u64>) -> Option<Answer> {
        safety::decide(self, bad.clone(), self.induction_work(&bad), work)
    }

    fn induction_work(&self, claim: &Formula) -> u64 {
        let actions = self.system.actions.iter().map(|action| action.formula.clone());
        let all = Formula::all(actions.chain([self.system.starts(), self.known.clone(), claim.clone()]));
        INDUCTION_WORK + INDUCTION_WORK_PER_PART * all.subformulas().count() as u64
    }

    /// Proves the invariants that are inductive as they stand, in time for their sum and not for each with the system.
    fn induce_together(&mut self, jobs: &[Job], mut post: impl FnMut(usize, Decision)) {
        let invariant = |job: &Job| if let Job::Invariant(at, bad) = job { Some((*at, bad.clone())) } else { None };
        let (invariants, mut proved) = (jobs.iter().filter_map(invariant).collect_vec(), Vec::new());
        if invariants.len() < MANY_INVARIANTS {
            return;
        }
        let work = self.induction_work(&Formula::any(invariants.iter().map(|(_, bad)| bad.clone())));
        budget::attempt(work + invariants.len() as u64 * INDUCTION_WORK, || {
            let mut induction = Induction::new(&self.system, &self.known);
            invariants.into_iter().filter(|(_, bad)| induction.proves(&!bad.clone())).for_each(|job| proved.push(job));
        });
        proved.into_iter().for_each(|(at, bad)| post(at, self.conclude(Answer::Safe(!bad.clone()), bad)));
    }

    /// One property with no regard for time, if about `work` suffices for each strategy.
    pub fn decide_within(&self, formula: &Temporal<Condition>, work: u64) -> Option<Decision> {
        match self.bad_states(formula) {
            Some(bad) => Some(self.clone().conclude(self.reach(bad.clone(), Some(work))?, bad)),
            None => {
                let mut last = None;
                temporal::decide(self, &[formula], Some(work), |_, decision| last = Some(decision));
                last.filter(Decision::is_settled)
            }
        }
    }

    /// Calls `report` with a property's position whenever more is known about it.
    ///
    /// Each job first gets a short slice, so that a hard one holds up no easy one; those still open
    /// then share the rest of the time.
    pub fn decide(&mut self, properties: &[Property], mut report: impl FnMut(usize, &Decision)) {
        let mut decisions = vec![Decision::new(Verdict::unknown("")); properties.len()];
        let (mut jobs, system) = (self.jobs(properties), Arc::clone(&self.system));
        let mut report = |at: usize, decision: &Decision| match confirm::is_needed(&system, &properties[at], decision) {
            true if decision.system.is_none() => report(at, &confirm::unconfirmed()),
            _ => report(at, decision),
        };
        self.induce_together(&jobs, |at, decision| {
            report(at, &decision);
            decisions[at] = decision;
        });
        jobs.retain_mut(|job| job.retain(|at| !decisions[at].is_settled()));
        for brief in [true, false].into_iter().skip(usize::from(jobs.len() == 1)) {
            for (done, job) in jobs.iter().enumerate() {
                let share = Verifier::share(job, &jobs[done..]);
                let slice = match brief {
                    true => Some(share.map_or(FIRST_SLICE, |share| share.min(FIRST_SLICE))),
                    false => share.or_else(|| self.default_time(job)),
                };
                let closing =
                    slice.filter(|_| !brief).map_or(Duration::ZERO, |slice| (slice / 25).min(Duration::from_secs(1)));
                let mut post = |at: usize, decision: Decision| {
                    report(at, &decision);
                    decisions[at] = decision;
                };
                let ending = within(slice.map(|slice| slice - closing), || self.work_on(job, properties, &mut post));
                let open: Vec<usize> =
                    job.properties().iter().copied().filter(|&at| !brief && !decisions[at].is_settled()).collect();
                for &at in &open {
                    let time = Some(closing / open.len() as u32).filter(|time| !time.is_zero()).unwrap_or(FIRST_SLICE);
                    undecided::explain(self, &properties[at].formula, ending.err(), time, &mut decisions[at]);
                    report(at, &decisions[at]);
                }
            }
            jobs.retain_mut(|job| job.retain(|at| !decisions[at].is_settled()));
        }
        for (at, (property, decision)) in properties.iter().zip(&mut decisions).enumerate() {
            if confirm::is_needed(&system, property, decision) {
                *decision = confirm::confirmed(self, property, decision.run.as_ref());
            } else if decision.verdict == Verdict::Violated {
                parameters::sharpen(self, &property.formula, decision);
            }
            self.illustrate(&property.formula, decision, properties.len() - at);
            report(at, decision);
        }
    }

    /// Adds the witness and the table that the options ask for, in a share of the time of `waiting` properties.
    fn illustrate(&self, formula: &Temporal<Condition>, decision: &mut Decision, waiting: usize) {
        if !self.options.explain && !self.options.witnesses {
            return;
        }
        let share = budget::time_left().map(|left| left * 9 / 10 / waiting as u32);
        let limit = (!self.layout(&[], usize::MAX).is_finite()).then_some(ILLUSTRATION_TIME);
        if within(share.into_iter().chain(limit).min(), || temporal::illustrate(self, formula, decision)).is_err() {
            decision.notes.push("time ran out on the witness or the table of subformulas".to_owned());
        }
    }

    fn jobs(&self, properties: &[Property]) -> Vec<Job> {
        let (mut jobs, mut others) = (Vec::new(), Vec::new());
        for (at, property) in properties.iter().enumerate() {
            match self.bad_states(&property.formula) {
                Some(bad) => jobs.push(Job::Invariant(at, bad)),
                None => others.push(at),
            }
        }
        jobs.extend((!others.is_empty()).then_some(Job::Temporal(others)));
        jobs
    }

    /// The states that break a property, if it is an invariant for the race of strategies.
    pub(super) fn bad_states(&self, formula: &Temporal<Condition>) -> Option<Formula> {
        // Spelling out `deadlock` can cost more than finding it among the sets.
        (self.options.engine == Engine::Auto)
            .then(|| budget::attempt(FACT_WORK, || self.system.bad_states(formula)))??
    }

    /// A job's part of the time that `waiting`, itself among them, have left, if there is a deadline.
    fn share(job: &Job, waiting: &[Job]) -> Option<Duration> {
        let left = budget::time_left()?;
        let total: usize = waiting.iter().map(|job| job.properties().len()).sum();
        Some(left / total as u32 * job.properties().len() as u32)
    }

    /// A finite search has no limit.
    fn default_time(&self, job: &Job) -> Option<Duration> {
        self.layout(&[], usize::MAX).numeric().next().map(|_| DEFAULT_TIME * job.properties().len() as u32)
    }

    fn work_on(&mut self, job: &Job, properties: &[Property], post: &mut impl FnMut(usize, Decision)) {
        match job {
            Job::Invariant(at, bad) => {
                let _span = tracing::info_span!("property", name = properties[*at].name).entered();
                if let Some(answer) = self.reach(bad.clone(), None) {
                    post(*at, self.conclude(answer, bad.clone()));
                }
                // The race returns when time is up, where other work unwinds.
                budget::poll();
            }
            Job::Temporal(open) => {
                let formulas: Vec<_> = open.iter().map(|&at| &properties[at].formula).collect();
                turns::decide(self, &formulas, |at, decision| post(open[at], decision));
            }
        }
    }

    fn conclude(&mut self, answer: Answer, bad: Formula) -> Decision {
        let found = match answer {
            Answer::Unsafe(run) => return Decision::violated(run),
            Answer::Safe(invariant) => invariant,
        };
        let invariant = self.known.clone().and(found.clone());
        if found.subformulas().nth(LARGEST_LEMMA).is_none() {
            self.known = invariant.clone();
        }
        Decision { proof: Some(Proof { invariant, claim: Claim::Never(bad) }), ..Decision::new(Verdict::Holds) }
    }
}

/// Runs `job` for at most `time`.
pub(super) fn within<T>(time: Option<Duration>, job: impl FnOnce() -> T) -> Result<T, Stop> {
    Budget::current().child(time.and_then(|time| Instant::now().checked_add(time))).run(job)
}

impl Job {
    fn properties(&self) -> &[usize] {
        match self {
            Job::Invariant(at, _) => std::slice::from_ref(at),
            Job::Temporal(open) => open,
        }
    }

    /// Keeps the open properties, and says whether there are any.
    fn retain(&mut self, is_open: impl Fn(usize) -> bool) -> bool {
        if let Job::Temporal(open) = self {
            open.retain(|&at| is_open(at));
        }
        self.properties().iter().any(|&at| is_open(at))
    }
}
