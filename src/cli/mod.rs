//! Arguments, files, progress and the exit status.

mod action_language;
mod check;
mod children;
mod completions;
mod evidence;
mod input;
mod library;
mod lowered;
mod lsp;
mod markov;
mod murphi;
mod output;
mod pictures;
mod report;
mod simulate;
mod subject;
mod supervise;
mod sweep;
mod symbolic;
mod synth;
mod translate;

pub use library::check;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::source::{Diagnostic, Severity};

/// A model checker for infinite-state, explicit-state and probabilistic systems.
#[derive(Parser)]
#[command(
    name = "alv",
    version,
    after_help = "\
Examples:
  alv check bakery.act
  alv check oven.scxml --report oven.html
  alv simulate bakery.act --interactive

Exit status: 0 all hold, 1 one is violated, 2 bad input, 3 one is unknown."
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Log what the engines do to standard error; repeat for more
    #[arg(short, long, global = true, action = clap::ArgAction::Count)]
    verbose: u8,
}

#[derive(Subcommand)]
enum Command {
    /// Prove the properties of a model, or show traces that break them
    Check(Box<check::Check>),
    /// Verify a specification and write it as a Java monitor
    Synth(synth::Synth),
    /// Run a model at random, or step by step
    Simulate(simulate::Simulate),
    /// Write a model as Action Language or as Horn clauses
    Translate(translate::Translate),
    /// Merge the results of a sweep that ran elsewhere
    Report(report::Report),
    /// Serve an editor by the Language Server Protocol
    Lsp(lsp::Lsp),
    /// Print the script that makes a shell complete these commands
    Completions(completions::Completions),
}

/// The exit statuses that scripts rely on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Status {
    Success = 0,
    Violated = 1,
    BadInput = 2,
    Unknown = 3,
}

fn own_program() -> Result<PathBuf, Diagnostic> {
    std::env::current_exe().map_err(|cause| Diagnostic::new(format!("cannot find this program: {cause}")))
}

pub fn main() -> ExitCode {
    let arguments = Arguments::parse();
    output::start_logging(arguments.verbose);
    let result = match arguments.command {
        Command::Check(check) => check.run(),
        Command::Synth(synth) => synth.run(),
        Command::Translate(translate) => translate.run(),
        Command::Simulate(simulate) => simulate.run(),
        Command::Report(report) => report.run(),
        Command::Lsp(lsp) => lsp.run(),
        Command::Completions(completions) => completions.run(),
    };
    let status = result.unwrap_or_else(|error| {
        output::diagnose(&error, Severity::Error);
        Status::BadInput
    });
    ExitCode::from(status as u8)
}
