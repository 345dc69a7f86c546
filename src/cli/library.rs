//! What `alv check` does, as a function for other programs.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::action_language::ActOptions;
use super::evidence::Evidence;
use super::supervise::on_deep_stack;
use super::symbolic;
use crate::budget::Budget;
use crate::outcome::{Board, Report};
use crate::read::{self, Overrides};
use crate::source::{Diagnostic, Source};
use crate::verify::{Options, Verifier};

/// Checks an Action Language specification. It prints nothing and installs no signal handler.
///
/// What is not decided within `timeout` is [`Unknown`](crate::outcome::Verdict::Unknown). With no
/// timeout, each property over unbounded integers gets a minute.
///
/// ```
/// use alv::outcome::Verdict;
/// use alv::{Overrides, Source};
///
/// let text = "module main()
///   integer x;
///   initial: x = 0;
///   main: x' = x + 2;
///   spec even: AG(x % 2 = 0);
///   spec small: AG(x < 4);
/// endmodule";
/// let report = alv::check(&Source::new("counter.act", text), &Overrides::default(), None)?;
///
/// assert_eq!(report.findings[0].verdict, Verdict::Holds);
/// assert_eq!(report.findings[1].verdict, Verdict::Violated);
/// let last = report.findings[1].trace.as_ref().and_then(|trace| trace.states().last()).unwrap();
/// assert_eq!(last[0].1.to_string(), "4");
/// # Ok::<(), alv::Diagnostic>(())
/// ```
///
/// # Errors
///
/// If the text is not a specification, or has no run, or time ends while it is being read.
pub fn check(source: &Source, overrides: &Overrides, timeout: Option<Duration>) -> Result<Report, Diagnostic> {
    let budget = Budget::default().child(timeout.and_then(|timeout| Instant::now().checked_add(timeout)));
    let (board, source, overrides) = (Arc::new(Board::default()), source.clone(), overrides.clone());
    let posted = Arc::clone(&board);
    let job = move || {
        let (system, properties) = symbolic::open(read::act::read(&source, &overrides)?, &board);
        let verifier = Verifier::new(system, Options::default())?;
        ActOptions::default().check(verifier, &properties, false, &mut Evidence::default(), &board)
    };
    let ending = on_deep_stack(move || budget.run(job))?;
    let report = std::mem::take(&mut *posted.report());
    match ending {
        Ok(result) => result.map(|()| report),
        Err(stop) if report.findings.is_empty() => Err(Diagnostic::new(format!("{stop} before the model was read"))),
        Err(_) => Ok(report),
    }
}
