//! `alv simulate`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::time::Instant;

use clap::Args;
use fastrand::Rng;
use itertools::Itertools;

use super::Status;
use super::input::{Input, Kind};
use super::markov::MarkovOptions;
use super::murphi::MurphiOptions;
use super::output::{self, Format};
use super::subject::Reader;
use super::supervise::{Limits, on_deep_stack};
use crate::budget::Budget;
use crate::outcome::{Board, Verdict};
use crate::report::{json, text};
use crate::simulate::{self, Model, Move, Prompt, Subject};
use crate::source::{Diagnostic, Severity};
use crate::verify::{Options, Verifier};

#[derive(Args)]
#[command(after_help = "\
Examples:
  alv simulate bakery.act --steps 50 --seed 7
  alv simulate oven.scxml --interactive
  alv simulate oven.scxml --counterexample --property keeps_time --interactive")]
pub struct Simulate {
    #[command(flatten)]
    input: Input,
    /// How many random steps to take [default: 20, or none after a counterexample]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=100_000))]
    steps: Option<u32>,
    /// The same seed gives the same run
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Choose each step at a prompt
    #[arg(short, long, conflicts_with_all = ["steps", "format"])]
    interactive: bool,
    /// Start from the trace of the first property that is violated
    #[arg(long)]
    counterexample: bool,
    /// The properties of a PRISM model
    #[arg(long, value_name = "FILE", requires = "counterexample")]
    props: Option<PathBuf>,
    /// How to print the run
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    #[command(flatten)]
    limits: Limits,
}

impl Simulate {
    pub(super) fn run(self) -> Result<Status, Diagnostic> {
        // A prompt is not supervised, since it has no time limit and must let Ctrl-C end it.
        if self.interactive {
            return on_deep_stack(move || Budget::default().run(|| self.simulate()))?
                .map_err(|stop| Diagnostic::new(stop.to_string()))?;
        }
        let (sender, status) = mpsc::channel();
        self.limits.clone().supervise(move |_| self.simulate().map(|status| _ = sender.send(status)))?;
        Ok(status.try_recv().unwrap_or(Status::Unknown))
    }

    fn simulate(&self) -> Result<Status, Diagnostic> {
        // The last tenth is for printing the run so far.
        let deadline = self.limits.timeout.and_then(|timeout| Instant::now().checked_add(timeout / 10 * 9));
        let timed = Budget::current().child(deadline);
        let in_time = |stop| Diagnostic::new(format!("{stop} before the run could start"));
        if self.input.names_properties() && !self.counterexample {
            let error = Diagnostic::new("a random run checks no property");
            return Err(error.with_help("--property and --spec choose the trace that --counterexample starts from"));
        }
        let reader = Reader::new(&self.input)?;
        let read = || if self.counterexample { reader.read(self.input.overrides().specs) } else { reader.read_bare() };
        let (subject, reread) = (timed.run(read).map_err(in_time)??, |formula: &_| reader.reread(formula));
        let (mut model, mut rng) = (subject.model(&reread), Rng::with_seed(self.seed));
        let mut path = match self.counterexample {
            true => timed.run(|| self.refutation(&subject, &mut *model)).map_err(in_time)??,
            false => Vec::new(),
        };
        if self.interactive {
            return converse(Prompt::new(&mut *model, path, rng));
        }
        let steps = self.steps.unwrap_or(if self.counterexample { 0 } else { 20 }) as usize;
        let ending = timed.run(|| simulate::extend(&mut *model, &mut path, steps, &mut rng));
        if path.is_empty() {
            ending.map_err(in_time)??;
            return Err(Diagnostic::new(format!("{} has no initial state", self.input.file.display())));
        }
        let trace = simulate::trace(&*model, &path, matches!(ending, Ok(Ok(false))));
        match self.format {
            Format::Text => output::print(format_args!("{}\n", text::trace(&trace).iter().format("\n"))),
            Format::Json => output::print(format_args!("{}\n", json::render_trace(&trace))),
        }?;
        let (cause, status) = match ending {
            Ok(Ok(_)) => return Ok(Status::Success),
            // What points at no line of the model is a limit of ours.
            Ok(Err(limit)) if limit.place.is_none() => (limit, Status::Unknown),
            Ok(Err(fault)) => (fault, Status::Violated),
            Err(stop) => (Diagnostic::new(stop.to_string()), Status::Unknown),
        };
        output::diagnose(&cause, Severity::Error);
        Ok(status)
    }

    fn refutation(&self, subject: &Subject, model: &mut dyn Model) -> Result<Vec<Move>, Diagnostic> {
        let (markov, board) = (MarkovOptions::for_properties(self.props.clone()), Board::default());
        markov.suit(self.input.kind()?)?;
        let none = || Diagnostic::new("there is no counterexample, since no property was found to be violated");
        if let Subject::Relational(specification) = subject {
            let (mut properties, system) = (specification.properties.clone(), &specification.system);
            self.input.select(&mut properties, |property| &property.name)?;
            let options = Options { threads: self.limits.threads(), ..Options::default() };
            let mut runs = vec![None; properties.len()];
            Verifier::new(Arc::new(system.clone()), options)?.decide(&properties, |at, decision| {
                // A run of fixed instances, which confirms a counterexample under `fair:`, is none of this system.
                runs[at] =
                    decision.run.clone().filter(|_| decision.verdict == Verdict::Violated && decision.system.is_none());
            });
            let (property, run) =
                properties.iter().zip(runs).find_map(|(property, run)| Some((property, run?))).ok_or_else(none)?;
            output::tell(&format!("the counterexample to {}: {}", property.name, property.text));
            return Ok(simulate::moves_of(system, &run));
        }
        match self.input.kind()? {
            Kind::Prism => markov.check_prism(&self.input, &self.input.source()?, &self.limits, &board),
            _ => MurphiOptions::default().check(&self.input, &self.limits, &markov, false, &board),
        }?;
        let findings = std::mem::take(&mut board.report().findings);
        let violated = findings.iter().find(|finding| finding.verdict == Verdict::Violated).ok_or_else(none)?;
        output::tell(&format!("the counterexample to {}: {}", violated.name, violated.formula));
        simulate::follow(model, violated.trace.as_ref().ok_or_else(none)?)
    }
}

fn converse(mut prompt: Prompt<'_>) -> Result<Status, Diagnostic> {
    let (mut lines, is_typed) = (io::stdin().lines().map_while(Result::ok), io::stdin().is_terminal());
    let mut answer = Some(prompt.greeting());
    while let Some(said) = answer {
        match said {
            Ok(text) => output::print(text)?,
            Err(error) => output::diagnose(&error, Severity::Error),
        }
        output::print(if is_typed { "> " } else { "" })?;
        let Some(line) = lines.next() else { break };
        if !is_typed {
            output::print(format!("> {line}\n"))?;
        }
        answer = prompt.answer(&line);
    }
    Ok(Status::Success)
}
