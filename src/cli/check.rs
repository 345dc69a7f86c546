//! `alv check`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::action_language::ActOptions;
use super::evidence::Evidence;
use super::input::{Input, Kind};
use super::lowered::Lowered;
use super::markov::MarkovOptions;
use super::murphi::MurphiOptions;
use super::pictures::Pictures;
use super::supervise::Limits;
use super::sweep::Sweep;
use super::{Status, output, symbolic};
use crate::outcome::{Board, Report, Verdict};
use crate::source::{Diagnostic, Severity};
use crate::verify::{Engine, Options, Verifier};
use crate::{read, report};

#[derive(Args, Clone)]
#[command(after_help = "\
Examples:
  alv check bakery.act
  alv check pool.act --spec 'AG(!deadlock)' --set size=3
  alv check pool.act --set size=1..8
  alv check oven.scxml --report oven.html --dot oven.dot
  alv check die.pm --spec 'P=? [ F done ]'")]
pub struct Check {
    #[command(flatten)]
    input: Input,
    /// How to print the results
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    /// End with status 2 if there is a warning
    #[arg(long)]
    deny_warnings: bool,
    /// List each property's subformulas and where they hold
    #[arg(long)]
    explain: bool,
    /// Write NAME.smt2 here for each proved property, for an SMT solver to confirm
    #[arg(long, value_name = "DIR")]
    certificate: Option<PathBuf>,
    /// How to represent sets of states
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    engine: Engine,
    /// Do not run a sweep, but write one command a line for `parallel` or a job array
    #[arg(long, value_name = "FILE")]
    jobs_file: Option<PathBuf>,
    #[command(flatten)]
    pictures: Pictures,
    #[command(flatten)]
    act: ActOptions,
    #[command(flatten)]
    murphi: MurphiOptions,
    #[command(flatten)]
    markov: MarkovOptions,
    #[command(flatten)]
    limits: Limits,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    /// For Horn clauses: sat, unsat or unknown, and the model if the script asks for it
    Smt,
}

impl Check {
    pub(super) fn run(mut self) -> Result<Status, Diagnostic> {
        self.input.spare(&[&self.pictures.report, &self.pictures.dot, &self.jobs_file, &self.markov.curve])?;
        match Sweep::of(self.input.settings()?)? {
            Some(sweep) => return self.sweep(&sweep),
            None if self.jobs_file.is_some() => {
                return Err(Diagnostic::new("--jobs-file needs a sweep, such as --set n=2..8"));
            }
            None => self.markov.plotted = self.pictures.report.is_some(),
        }
        let job = self.clone();
        let mut report = self.limits.supervise(move |board| job.decide(board))?;
        report.drop_vast_traces();
        for warning in &report.warnings {
            output::diagnose(&warning.diagnostic, Severity::Warning);
            for line in warning.trace.iter().flat_map(report::text::trace) {
                output::tell(&format!("    {line}"));
            }
        }
        match self.format {
            Format::Text => output::print(report::text::render(&report)),
            Format::Json => output::print(format_args!("{}\n", report::json::render(&report))),
            Format::Smt => output::print(report::smt::render(&report)),
        }?;
        self.markov.write_curves(&report)?;
        self.pictures.write_page(&self.input, &report)?;
        Ok(self.status(&report))
    }

    fn sweep(&self, sweep: &Sweep) -> Result<Status, Diagnostic> {
        self.input.kind().and(self.input.source())?;
        if self.pictures.are_wanted()
            || self.certificate.is_some()
            || self.markov.curve.is_some()
            || self.format == Format::Smt
        {
            let message = "--report, --dot, --certificate, --curve and `--format smt` apply to one run, not to a sweep";
            return Err(Diagnostic::new(message));
        }
        self.jobs_file
            .as_ref()
            .map_or_else(|| sweep.run(&self.limits, self.format == Format::Json), |path| sweep.write_jobs(path))
    }

    fn decide(&self, board: &Board) -> Result<(), Diagnostic> {
        let (kind, source, overrides) = (self.input.kind()?, self.input.source()?, self.input.overrides());
        let options = Options {
            engine: self.engine,
            threads: self.limits.threads(),
            explain: self.explain,
            proofs: self.certificate.is_some() || self.pictures.report.is_some() || self.format == Format::Smt,
            ..Options::default()
        };
        self.markov.suit(kind)?;
        if kind != Kind::Act {
            self.act.refuse()?;
        }
        if self.format == Format::Smt && kind != Kind::Smt2 {
            return Err(Diagnostic::new("`--format smt` applies only to Horn clauses"));
        }
        if self.certificate.is_some() && matches!(kind, Kind::Murphi | Kind::Prism) {
            return Err(Diagnostic::new("--certificate does not apply to Murphi or PRISM models"));
        }
        self.pictures.prepare(&self.input, board)?;
        let mut horn = None;
        let mut specification = match kind {
            Kind::Act => read::act::read(&source, &overrides)?,
            Kind::Spec => read::mist::read(&source, &overrides)?,
            Kind::Smt2 => {
                let (specification, clauses) = read::horn::read(&source, &overrides)?;
                horn = Some(clauses);
                specification
            }
            Kind::Scxml | Kind::Scr => {
                let lowered = Lowered::read(kind, &source, &overrides)?;
                return lowered.check(&self.input, options, &mut self.evidence(None)?, board);
            }
            Kind::Murphi => return self.murphi.check(&self.input, &self.limits, &self.markov, self.explain, board),
            Kind::Prism => return self.markov.check_prism(&self.input, &source, &self.limits, board),
        };
        self.input.select(&mut specification.properties, |property| &property.name)?;
        let mut evidence = self.evidence(horn)?;
        let (system, properties) = symbolic::open(specification, board);
        if kind == Kind::Spec
            && let Some(decision) = Verifier::decide_as_net(&system, options, &properties[0].formula)
        {
            symbolic::post(&system, &properties[0], &decision, board);
            return evidence.add(&system, &properties[0], &decision, board);
        }
        let mut verifier = Verifier::new(system, options)?;
        if kind == Kind::Act {
            return self.act.check(verifier, &properties, self.deny_warnings, &mut evidence, board);
        }
        symbolic::decide(&mut verifier, &properties, &mut evidence, board)
    }

    fn evidence(&self, horn: Option<read::horn::Horn>) -> Result<Evidence, Diagnostic> {
        let mut evidence = Evidence::new(self.certificate.clone(), horn, self.format == Format::Smt)?;
        evidence.shows_invariants = self.pictures.report.is_some();
        Ok(evidence)
    }

    fn status(&self, report: &Report) -> Status {
        let verdicts = || report.findings.iter().map(|finding| &finding.verdict);
        if self.deny_warnings && !report.warnings.is_empty() {
            Status::BadInput
        } else if verdicts().any(|verdict| *verdict == Verdict::Violated) {
            Status::Violated
        } else if verdicts().any(|verdict| matches!(verdict, Verdict::Unknown { .. })) {
            Status::Unknown
        } else {
            Status::Success
        }
    }
}
