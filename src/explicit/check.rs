//! Checks the properties of a Murphi model, and posts what it finds.
//!
//! A reduced search that meets anything which the model itself does not bear out is run again unreduced.

use std::time::Instant;

use itertools::Itertools;

use super::explorer::{Explorer, Run};
use super::graph::{Graph, Unfinished};
use super::search::{Counts, End, Resources, Search, Store, Violation};
use super::symmetry::Symmetry;
use crate::budget::{Budget, Stop};
use crate::logic::{Paths, Temporal};
use crate::outcome::{Board, Finding, Trace, Verdict};
use crate::program::murphi::{Atom, Claim, Murphi, Property};
use crate::program::{Evaluator, Expr, Fault, Program};
use crate::source::Diagnostic;
use crate::verify::{Example, Labelling, Tail};

const UNFINISHED: &str = "the run was stopped before the trace was complete";
/// Further rules that never fired share one warning.
const MOST_IDLE_RULES: usize = 20;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub resources: Resources,
    pub symmetry: bool,
    pub explain: bool,
}

/// The reduction cannot be trusted.
struct Asymmetric;

struct Checker<'a> {
    properties: &'a [Property],
    options: Options,
    board: &'a Board,
}

/// Names the remedies also when the process as a whole runs out of memory before the store does.
struct AdviceOnUnwind<'a>(&'a Checker<'a>);

impl Drop for AdviceOnUnwind<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() && Budget::current().stopped() == Some(Stop::Memory) {
            self.0.leave_open(self.0.remedies());
        }
    }
}

/// Posts a finding for each property. They are all temporal formulas, or none is.
pub fn check(model: &Murphi, options: Options, board: &Board) {
    let unfinished =
        |property: &Property| Finding::new(&property.name, &property.text, Verdict::unknown("the search did not end"));
    board.report().findings.extend(model.properties.iter().map(unfinished));
    let mut properties = model.properties.clone();
    // A search needs no graph but stops at the first violation, which suits a single invariant.
    if let [Property { claim, .. }] = properties.as_mut_slice()
        && let Claim::Temporal(Temporal::Always(Paths::All, inner)) = claim
        && let Temporal::Atom(atom) = &**inner
        && !options.explain
    {
        *claim = Claim::Invariant(atom.clone());
    }
    let checker = Checker { properties: &properties, options, board };
    let temporal = properties.iter().any(|property| matches!(property.claim, Claim::Temporal(_)));
    checker.reducing(model, if temporal { Checker::label } else { Checker::search });
}

impl Checker<'_> {
    fn reducing(&self, model: &Murphi, engine: fn(&Self, &mut Explorer) -> Result<(), Asymmetric>) {
        let mut program = model.program.clone();
        let used: Vec<_> = self
            .properties
            .iter()
            .flat_map(|property| property.claim.atoms())
            .map(|atom| atom.condition)
            .sorted()
            .collect();
        for (number, condition) in program.conditions.iter_mut().enumerate() {
            if used.binary_search(&number).is_err() {
                condition.test = Expr::Constant(true.into());
            }
        }
        let threads = self.options.resources.threads;
        if let Some(symmetry) = (self.options.symmetry && !model.asymmetric).then(|| Symmetry::of(&program)).flatten() {
            let suspect = match symmetry {
                Ok(symmetry) if engine(self, &mut Explorer::new(&program, Some(&symmetry), threads)).is_ok() => return,
                Ok(symmetry) => symmetry.suspect,
                Err(site) => Some(site),
            };
            let message = "symmetry reduction is off, since the model may depend on the order of a scalarset";
            self.board.warn(suspect.map_or_else(|| Diagnostic::new(message), |site| site.diagnostic(message)));
        }
        if engine(self, &mut Explorer::new(&program, None, threads)).is_err() {
            self.leave_open("an internal error: the evaluator does not confirm what the search found");
        }
    }

    fn update(&self, mut change: impl FnMut(&Property, &mut Finding)) {
        let mut report = self.board.report();
        let mut findings: rustc_hash::FxHashMap<_, _> =
            report.findings.iter_mut().map(|finding| (finding.name.clone(), finding)).collect();
        for property in self.properties {
            change(property, findings.get_mut(&property.name).expect("every property is posted first"));
        }
    }

    fn remedies(&self) -> &'static str {
        match self.options.resources.store {
            Store::Exact => "try a larger --memory, --disk-queue, --store compact or --store cache",
            _ => "try a larger --memory",
        }
    }

    fn leave_open(&self, reason: &str) {
        self.update(|_, finding| finding.verdict = Verdict::unknown(reason));
    }

    fn search(&self, explorer: &mut Explorer) -> Result<(), Asymmetric> {
        let deadlock = self.properties.iter().any(|property| matches!(property.claim, Claim::Deadlock));
        let (resources, started) = (self.options.resources, Instant::now());
        let progress = |counts: &Counts| self.report_progress(counts, started);
        let disk_failure = |cause: &std::io::Error| self.leave_open(&format!("the queue on disk failed: {cause}"));
        let search = match Search::new(explorer.program, deadlock, resources, &progress) {
            Ok(search) => search,
            Err(cause) => {
                disk_failure(&cause);
                return Ok(());
            }
        };
        let _advice = AdviceOnUnwind(self);
        match search.run(explorer) {
            End::Complete => self.report_success(explorer.program, &search),
            End::Violated(violation, at) => {
                match at.as_ref().map_or(Ok(Vec::new()), |(depth, state)| search.path(explorer, *depth, state)) {
                    Ok(path) => self.report_violation(
                        explorer.program,
                        *violation,
                        &explorer.replay(&path, None).ok_or(Asymmetric)?,
                    )?,
                    Err(cause) => disk_failure(&cause),
                }
            }
            End::Asymmetry => return Err(Asymmetric),
            End::Full | End::Stopped(Stop::Memory) => {
                self.leave_open(&format!("{}; {}", Stop::Memory, self.remedies()))
            }
            End::Revisiting => self.leave_open("the cache forgets too much; try a larger --memory or --store compact"),
            End::Disk(cause) => disk_failure(cause),
            End::Stopped(stop) => self.leave_open(&stop.to_string()),
        }
        Ok(())
    }

    fn report_progress(&self, counts: &Counts, started: Instant) {
        let Counts { states, rules_fired, depth, queued, store_bytes } = *counts;
        let (rate, mib) = (states as f64 / started.elapsed().as_secs_f64(), store_bytes >> 20);
        let line =
            format!("{states} states, {rate:.0} a second, depth {depth}, {queued} in the queue, {mib} MiB stored");
        tracing::info!("{line}");
        *self.board.activity() = line;
        self.board.report().stats = vec![("states", states), ("rules_fired", rules_fired)];
    }

    fn report_success(&self, program: &Program, search: &Search) {
        let note = search
            .omission()
            .map(|chance| format!("hash compaction: the omission probability is at most {chance:.1e}"));
        self.update(|_, finding| (finding.verdict, finding.notes) = (Verdict::Holds, note.iter().cloned().collect()));
        let mut idle = program.rules.iter().zip(search.fired()).filter(|(_, fired)| !fired);
        for (rule, _) in idle.by_ref().take(MOST_IDLE_RULES) {
            let message = format!("the rule `{}` never fired", rule.name);
            self.board.warn(Diagnostic { place: rule.site.as_deref().cloned(), ..Diagnostic::new(message) });
        }
        let others = idle.map(|(rule, _)| format!("`{}`", rule.name)).join(", ");
        if !others.is_empty() {
            self.board.warn(Diagnostic::new(format!("these rules never fired either: {others}")));
        }
    }

    /// Believes only what the plain evaluator finds at the end of the run.
    fn report_violation(&self, program: &Program, violation: Violation, run: &Run) -> Result<(), Asymmetric> {
        let (mut evaluator, successors) = (Evaluator::new(program), run.try_successors());
        let truths: Vec<_> = run
            .last()
            .iter()
            .flat_map(|state| program.conditions.iter().map(move |c| (c, state)))
            .map(|(c, state)| evaluator.holds(c, state))
            .collect();
        let stuck = successors.as_ref().is_ok_and(|all| all.iter().all(|next| Some(next.state) == run.last()));
        if violation == Violation::Fault {
            let fault = truths.iter().find_map(|truth| truth.as_ref().err()).or(successors.as_ref().err());
            self.report_fault(program, fault.ok_or(Asymmetric)?, run);
            return Ok(());
        }
        let broken = |property: &Property| match &property.claim {
            Claim::Invariant(atom) => matches!(truths[atom.condition], Ok(false)),
            claim => matches!(claim, Claim::Deadlock) && violation == Violation::Deadlock && stuck,
        };
        let first = self.properties.iter().find(|property| broken(property)).ok_or(Asymmetric)?;
        self.leave_open(&format!(
            "the search stopped at the violation of `{}`; --property checks this alone",
            first.name
        ));
        let broken = self.properties.iter().filter(|property| broken(property)).collect_vec();
        broken.iter().for_each(|property| self.post_violation(property, None, vec![UNFINISHED.to_owned()]));
        let notes = printed(run, None);
        // Making a trace heeds the time limit, which copying one would not.
        broken.iter().for_each(|property| self.post_violation(property, Some(run.trace()), notes.clone()));
        Ok(())
    }

    fn post_violation(&self, property: &Property, trace: Option<Trace>, notes: Vec<String>) {
        self.board.post(Finding { trace, notes, ..Finding::new(&property.name, &property.text, Verdict::Violated) });
    }

    /// A fault leaves the other properties without a meaning, so it is reported even if not asked for.
    fn report_fault(&self, program: &Program, fault: &Fault, run: &Run) {
        let rules = if run.last().is_some() { &program.rules } else { &program.starts };
        let culprit = fault
            .instance
            .map_or("a property".to_owned(), |at| format!("`{}`", rules[at.rule as usize].label(at.choice)));
        let (line, column) = fault.site.line_and_column();
        let cause = format!("{} (in {culprit}, at {}:{line}:{column})", fault.message, fault.site.source.name());
        if fault.is_limit {
            return self.leave_open(&cause);
        }
        self.leave_open("the search stopped at the violation of `assertions`");
        self.post_violation(&Property::assertions(), None, vec![cause.clone(), UNFINISHED.to_owned()]);
        self.post_violation(
            &Property::assertions(),
            Some(run.trace()),
            [vec![cause], printed(run, Some(fault))].concat(),
        );
    }

    fn label(&self, explorer: &mut Explorer) -> Result<(), Asymmetric> {
        let progress = |states| *self.board.activity() = format!("{states} states in the graph");
        let graph = match Graph::explore(explorer, self.options.resources.memory, progress) {
            Ok(graph) => graph,
            Err(Unfinished::Full) => {
                self.leave_open("out of memory; temporal formulas need the whole state graph");
                return Ok(());
            }
            Err(Unfinished::Asymmetry) => return Err(Asymmetric),
            Err(Unfinished::Fault(path)) => {
                return self.report_violation(
                    explorer.program,
                    Violation::Fault,
                    &explorer.replay(&path, None).ok_or(Asymmetric)?,
                );
            }
        };
        self.board.report().stats = vec![("states", graph.len() as u64), ("rules_fired", graph.rules_fired)];
        for property in self.properties {
            let Claim::Temporal(formula) = &property.claim else { unreachable!("formulas come without other claims") };
            self.board.post(self.judge(&graph, explorer, property, formula)?);
        }
        Ok(())
    }

    fn judge(
        &self,
        graph: &Graph,
        explorer: &mut Explorer,
        property: &Property,
        formula: &Temporal<Atom>,
    ) -> Result<Finding, Asymmetric> {
        let (mut labelling, mut finding) =
            (Labelling::new(graph), Finding::new(&property.name, &property.text, Verdict::Holds));
        match labelling.example(formula, false) {
            Example::None => {}
            Example::Open(part) => finding.verdict = Verdict::unknown(format!("`{part}` is not decided")),
            Example::Found(witness) => {
                let loops_to = if let Tail::Loop(step) = witness.tail { Some(step) } else { None };
                let run = explorer.replay(&graph.states_of(&witness.path), loops_to).ok_or(Asymmetric)?;
                (finding.verdict, finding.trace, finding.notes) =
                    (Verdict::Violated, Some(run.trace()), printed(&run, None));
            }
        }
        if self.options.explain {
            finding.subformulas = labelling.table(formula);
        }
        Ok(finding)
    }
}

fn printed(run: &Run, fault: Option<&Fault>) -> Vec<String> {
    run.output(fault.and_then(|fault| fault.instance)).lines().map(|line| format!("put: {line}")).collect()
}
