//! What a check finds, in the user's own names and free of any engine.

mod board;
mod graph;
mod trace;

pub use board::Board;
pub use graph::{Edge, Graph, Node};
pub use trace::{Ending, Step, Trace, Value};

use crate::source::{Diagnostic, Place};

const TRACE_MEGABYTES: usize = 64;

#[derive(Clone, Debug, Default)]
pub struct Report {
    pub findings: Vec<Finding>,
    pub warnings: Vec<Warning>,
    /// Counts that an engine reports, such as `states`.
    pub stats: Vec<(&'static str, u64)>,
    pub coverage: Option<Coverage>,
    /// The answer to a Horn script's `(get-model)`.
    pub model: Option<String>,
    /// For the HTML page: where each action is written, and by property the conjuncts of the invariant that proves it.
    pub sites: Vec<(String, Place)>,
    pub invariants: Vec<(String, String)>,
}

/// The actions that can fire and the local states that can be reached.
#[derive(Clone, Debug)]
pub struct Coverage {
    pub actions: Vec<Covered>,
    pub states: Vec<Covered>,
}

#[derive(Clone, Debug)]
pub struct Covered {
    pub name: String,
    /// `None` if that stayed open.
    pub reachable: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Holds,
    Violated,
    Unknown {
        reason: String,
    },
    /// The answer to a query is its value.
    Computed,
}

/// The result for one property.
#[derive(Clone, Debug)]
pub struct Finding {
    pub name: String,
    pub formula: String,
    pub verdict: Verdict,
    /// The counterexample of a violated property, or the witness of one that holds.
    pub trace: Option<Trace>,
    /// The probability, for a probabilistic property.
    pub value: Option<f64>,
    /// The most probable paths that count against a violated bound, with their probabilities. The first is `trace`.
    pub paths: Vec<(f64, Trace)>,
    /// The probability for each horizon from zero up, if it was asked for.
    pub curve: Vec<f64>,
    /// What else is known, such as `holds when size >= 2`.
    pub notes: Vec<String>,
    /// The table that `--explain` asks for.
    pub subformulas: Vec<Subformula>,
}

#[derive(Clone, Debug)]
pub struct Subformula {
    pub formula: String,
    /// Positions of earlier rows.
    pub parts: Vec<usize>,
    pub holds_in: String,
}

#[derive(Clone, Debug)]
pub struct Warning {
    pub diagnostic: Diagnostic,
    pub trace: Option<Trace>,
}

impl Report {
    pub fn traces(&self) -> impl Iterator<Item = &Trace> {
        let found =
            self.findings.iter().flat_map(|found| found.trace.iter().chain(found.paths.iter().map(|path| &path.1)));
        found.chain(self.warnings.iter().flat_map(|warning| &warning.trace))
    }

    /// Leaves out the traces that would keep the report from being written promptly.
    pub fn drop_vast_traces(&mut self) {
        let mut room = TRACE_MEGABYTES * 1_000_000;
        let mut fits = |trace: &Trace| {
            room.checked_sub(trace.steps.iter().map(Step::bytes).sum()).map(|left| room = left).is_some()
        };
        for Finding { trace, paths, notes, .. } in &mut self.findings {
            let count = paths.len();
            let is_dropped = trace.take_if(|trace| !fits(trace)).is_some();
            paths.retain(|(_, path)| fits(path));
            if is_dropped || paths.len() < count {
                notes.push(format!(
                    "a trace is left out, since those of one report may have {TRACE_MEGABYTES} MB in all"
                ));
            }
        }
        self.warnings.iter_mut().for_each(|warning| _ = warning.trace.take_if(|trace| !fits(trace)));
    }
}

impl Finding {
    pub fn new(name: &str, formula: &str, verdict: Verdict) -> Finding {
        Finding {
            name: name.to_owned(),
            formula: formula.to_owned(),
            verdict,
            trace: None,
            value: None,
            paths: Vec::new(),
            curve: Vec::new(),
            notes: Vec::new(),
            subformulas: Vec::new(),
        }
    }
}

impl Verdict {
    pub fn unknown(reason: impl ToString) -> Verdict {
        Verdict::Unknown { reason: reason.to_string() }
    }

    pub fn word(&self) -> &'static str {
        match self {
            Verdict::Holds => "holds",
            Verdict::Violated => "violated",
            Verdict::Unknown { .. } => "unknown",
            Verdict::Computed => "computed",
        }
    }
}

impl From<Diagnostic> for Warning {
    fn from(diagnostic: Diagnostic) -> Warning {
        Warning { diagnostic, trace: None }
    }
}
