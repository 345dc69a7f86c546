//! `alv synth`.

use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Instant;

use clap::Args;

use super::evidence::Evidence;
use super::input::{Input, Kind};
use super::supervise::Limits;
use super::{Status, output, symbolic};
use crate::budget::Budget;
use crate::outcome::{Board, Finding, Verdict};
use crate::source::{Diagnostic, Severity, Source};
use crate::synth::{self, Class, Request, Style};
use crate::verify::{Options, Verifier, lint};
use crate::{read, report};

#[derive(Args, Clone)]
pub struct Synth {
    #[command(flatten)]
    input: Input,
    /// The folder to write the class into
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// The name of the class [default: after the file]
    #[arg(long, value_name = "NAME", value_parser = class)]
    class: Option<String>,
    /// The package of the class
    #[arg(long, value_name = "NAME", value_parser = package)]
    package: Option<String>,
    /// Write the class even if a property is violated or unknown, and mark it so
    #[arg(long)]
    unverified: bool,
    /// Leave out the check that each thread calls in its module's order
    #[arg(long)]
    no_order_check: bool,
    #[command(flatten)]
    limits: Limits,
}

fn class(text: &str) -> Result<String, &'static str> {
    let expected = "expected a Java identifier that is no keyword and hides no type that the class uses";
    synth::is_class_name(text).then(|| text.to_owned()).ok_or(expected)
}

fn package(text: &str) -> Result<String, &'static str> {
    text.split('.').all(synth::is_identifier).then(|| text.to_owned()).ok_or("expected Java identifiers joined by dots")
}

impl Synth {
    pub(super) fn run(self) -> Result<Status, Diagnostic> {
        if self.input.kind()? != Kind::Act {
            return Err(Diagnostic::new("`alv synth` reads only the Action Language"));
        }
        let stem = self.input.file.file_stem().unwrap_or_default().to_string_lossy();
        let class = self.class.clone().unwrap_or_else(|| synth::class_name(&stem));
        let path = self.output.join(format!("{class}.java"));
        let style = Style { class, package: self.package.clone(), checks_order: !self.no_order_check };
        let (job, (sender, written)) = (self.clone(), mpsc::channel());
        let report = self.limits.supervise(move |board| job.generate(&style, board, &sender))?;
        report.warnings.iter().for_each(|warning| output::diagnose(&warning.diagnostic, Severity::Warning));
        output::print(report::text::render(&report))?;

        let Ok(Class { text, notes }) = written.try_recv() else {
            return Ok(self.refuse(&report.findings));
        };
        write(&path, &text)?;
        let notes: String = notes.iter().map(|note| format!("note: {note}\n")).collect();
        let mark = if all_hold(&report.findings) { "" } else { ", marked as unverified" };
        output::print(format!("{notes}wrote {}{mark}\n", path.display()))?;
        Ok(Status::Success)
    }

    /// Posts the verdicts, and sends the class if they allow one.
    fn generate(&self, style: &Style, board: &Board, sender: &mpsc::Sender<Class>) -> Result<(), Diagnostic> {
        let (source, overrides) = (self.input.source()?, self.input.overrides());
        let options = Options { threads: self.limits.threads(), ..Options::default() };
        let mut specification = read::act::read(&source, &overrides)?;
        self.input.select(&mut specification.properties, |property| &property.name)?;
        let (system, properties) = symbolic::open(specification, board);
        let mut verifier = Verifier::new(system, options)?;
        lint::require_a_run(&verifier)?;

        // A quarter of the time is kept for the class.
        let (budget, now) = (Budget::current(), Instant::now());
        let deadline = budget.deadline().map(|end| end - end.saturating_duration_since(now) / 4);
        let decide = || symbolic::decide(&mut verifier, &properties, &mut Evidence::default(), board);
        budget.child(deadline).run(decide).unwrap_or(Ok(()))?;
        let findings = board.report().findings.clone();
        if self.unverified || all_hold(&findings) {
            *board.activity() = "building the monitor".to_owned();
            let request = Request { source: &source, overrides: &overrides, findings: &findings, options, style };
            // Nobody listens if the run has been given up.
            let _ = sender.send(synth::synthesize(&request)?);
        }
        Ok(())
    }

    /// Says why there is no class.
    fn refuse(&self, findings: &[Finding]) -> Status {
        let unproved = |cause: &str| {
            Diagnostic::new(format!("nothing was written, since a property is {cause}")).with_help(
                "`--property NAME` picks the properties that count, and `--unverified` writes the class anyway",
            )
        };
        let (error, status) = if self.unverified || all_hold(findings) {
            (
                Diagnostic::new("nothing was written, since the run was stopped before the class was ready"),
                Status::Unknown,
            )
        } else if findings.iter().any(|finding| finding.verdict == Verdict::Violated) {
            (unproved("violated"), Status::Violated)
        } else {
            (unproved("unknown"), Status::Unknown)
        };
        output::diagnose(&error, Severity::Error);
        status
    }
}

fn all_hold(findings: &[Finding]) -> bool {
    findings.iter().all(|finding| finding.verdict == Verdict::Holds)
}

fn write(path: &Path, text: &str) -> Result<(), Diagnostic> {
    if path.symlink_metadata().is_ok() && !Source::read(path)?.text().starts_with(synth::MARK) {
        let error = Diagnostic::new(format!("{} was not generated by alv, so it is not overwritten", path.display()));
        return Err(error.with_help("move it, or give another `--class` or folder"));
    }
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder)
        .map_err(|cause| Diagnostic::new(format!("cannot create {}: {cause}", folder.display())))?;
    output::write_file(path, text)
}
