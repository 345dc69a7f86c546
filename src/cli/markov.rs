//! `alv check` on a Markov chain, in the PRISM language or in FHP-Murphi.

use std::path::PathBuf;

use clap::Args;

use super::input::{Input, Kind};
use super::output;
use super::supervise::Limits;
use crate::explicit::markov::{self, Options};
use crate::outcome::{Board, Report, Verdict};
use crate::program::Chain;
use crate::program::pctl::Property;
use crate::read::prism;
use crate::report;
use crate::source::{Diagnostic, Source};

/// What the program and its compiler take of the memory.
const BASE_BYTES: u64 = 18 << 20;

/// Of a file of curves.
const MOST_CELLS: usize = 1 << 22;

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Markov chains")]
pub struct MarkovOptions {
    /// The properties of a PRISM model
    #[arg(long, value_name = "FILE")]
    props: Option<PathBuf>,
    /// Write the probability for each horizon up to the property's own, as CSV
    #[arg(long, value_name = "FILE")]
    pub curve: Option<PathBuf>,
    /// The curves are wanted for a picture.
    #[arg(skip)]
    pub plotted: bool,
}

impl MarkovOptions {
    pub fn for_properties(props: Option<PathBuf>) -> MarkovOptions {
        MarkovOptions { props, ..MarkovOptions::default() }
    }

    pub fn check_prism(
        &self,
        input: &Input,
        source: &Source,
        limits: &Limits,
        board: &Board,
    ) -> Result<(), Diagnostic> {
        let properties = self.props.as_deref().map(Source::read).transpose()?;
        let mut model = prism::read(source, properties.as_ref(), &input.overrides())?;
        input.select(&mut model.properties, |property| &property.name)?;
        self.check(&model.chain, &model.properties, limits, board)
    }

    pub fn check(
        &self,
        chain: &Chain,
        properties: &[Property],
        limits: &Limits,
        board: &Board,
    ) -> Result<(), Diagnostic> {
        if properties.is_empty() {
            let sources = if chain.modules.is_some() { "--props FILE" } else { "`pctl` in the model" };
            return Err(Diagnostic::new("there is no property to check")
                .with_help(format!("give one with {sources} or --spec FORMULA")));
        }
        // The rest is for vectors and tables while they grow.
        let memory = limits.memory().saturating_sub(BASE_BYTES).max(1 << 20) / 4 * 3;
        let options = Options {
            memory: usize::try_from(memory).unwrap_or(usize::MAX),
            curves: self.curve.is_some() || self.plotted,
        };
        markov::check(chain, properties, options, board)
    }

    /// Refuses the options that this kind of input would ignore.
    pub fn suit(&self, kind: Kind) -> Result<(), Diagnostic> {
        match self.props {
            Some(_) if kind != Kind::Prism => Err(Diagnostic::new("--props is for models in the PRISM language")),
            _ => Ok(()),
        }
    }

    pub fn write_curves(&self, report: &Report) -> Result<(), Diagnostic> {
        let Some(path) = &self.curve else { return Ok(()) };
        if report.findings.iter().all(|finding| finding.curve.is_empty()) {
            if report.findings.iter().any(|finding| matches!(finding.verdict, Verdict::Unknown { .. })) {
                return Ok(());
            }
            let help = "a curve needs a probability that was computed and has a horizon, as `P=? [ F<=100 done ]` has";
            return Err(Diagnostic::new(format!("there is no curve to write to {}", path.display())).with_help(help));
        }
        let lengths = || report.findings.iter().map(|finding| finding.curve.len()).filter(|&length| length > 0);
        if lengths().count() * lengths().max().unwrap_or(0) > MOST_CELLS {
            let message = format!("the curves for {} have more cells than the limit of {MOST_CELLS}", path.display());
            return Err(Diagnostic::new(message).with_help("choose some of them with --property"));
        }
        output::write_file(path, &report::csv::render(report))
    }
}
