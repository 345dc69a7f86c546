//! Runs a job under the limits of time and memory, with progress and Ctrl-C.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use memory_stats::MemoryStats;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::budget::{self, Budget, Stop};
use crate::outcome::{Board, Report, Verdict};
use crate::source::Diagnostic;

const TICK: Duration = Duration::from_millis(20);
/// How long a stopped job may take to wind down before the board is reported as it stands.
const GRACE: Duration = Duration::from_millis(300);
const INTERRUPTED_STATUS: i32 = 130;
const PROGRESS_AFTER: Duration = Duration::from_millis(500);

#[derive(Args, Clone)]
#[command(next_help_heading = "Limits")]
pub struct Limits {
    /// Time for the whole run [default: 60 for each property over unbounded integers]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<Duration>,
    /// Memory for the whole run, as in 512M or 2G [default: what the machine or its cgroup has]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    memory: Option<u64>,
    /// Cores to use [default: what the machine or its cgroup has]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("expected a positive number of seconds")
}

fn size(text: &str) -> Result<u64, parse_size::Error> {
    parse_size::Config::new().with_binary().parse_size(text)
}

fn address_space() -> u64 {
    rlimit::Resource::AS.get_soft().unwrap_or(u64::MAX)
}

impl Limits {
    pub fn threads(&self) -> usize {
        self.threads.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get)
    }

    /// In bytes. The default leaves a tenth for everything else.
    pub fn memory(&self) -> u64 {
        self.memory.unwrap_or_else(|| {
            let total = sysinfo::System::new().map_or(u64::MAX, |mut machine| {
                machine.refresh_memory();
                machine.cgroup_limits().map_or(machine.total_memory(), |cgroup| cgroup.total_memory)
            });
            total.min(address_space() / 2) / 10 * 9
        })
    }

    /// Runs `job` on a thread of its own, and returns what it has posted when it ends or is stopped.
    pub fn supervise(
        &self,
        job: impl FnOnce(&Board) -> Result<(), Diagnostic> + Send + 'static,
    ) -> Result<Report, Diagnostic> {
        let started = Instant::now();
        let budget = Budget::default().child(self.timeout.and_then(|timeout| started.checked_add(timeout)));
        let board = Arc::new(Board::default());
        let (sender, receiver) = mpsc::channel();
        let worker = {
            let (budget, board) = (budget.clone(), board.clone());
            move || sender.send(budget.run(|| job(&board)))
        };
        budget::thread().spawn(worker).map_err(|cause| Diagnostic::new(format!("cannot start a thread: {cause}")))?;

        let mut watch = Watch { limits: self, started, memory: None, progress: None, stopped_at: None };
        let ending = loop {
            match receiver.recv_timeout(TICK) {
                Ok(Ok(result)) => break result.map(|()| None)?,
                Ok(Err(stop)) => break Some(stop.to_string()),
                Err(RecvTimeoutError::Disconnected) => break Some("an internal error ended the run".to_owned()),
                Err(RecvTimeoutError::Timeout) => {
                    if let Some(stop) = watch.overrun(&budget, &board) {
                        break Some(stop.to_string());
                    }
                }
            }
        };
        let mut report = std::mem::take(&mut *board.report());
        if let Some(cause) = ending {
            if report.findings.is_empty() {
                return Err(Diagnostic::new(format!("{cause} before there was any result")));
            }
            for finding in &mut report.findings {
                if let Verdict::Unknown { reason } = &mut finding.verdict
                    && !reason.starts_with(&cause)
                {
                    *reason = format!("{cause}; {reason}");
                }
            }
        }
        Ok(report)
    }
}

/// Runs `job` to its end, unsupervised, on a thread whose stack is deep enough for formulas.
pub fn on_deep_stack<T: Send + 'static>(job: impl FnOnce() -> T + Send + 'static) -> Result<T, Diagnostic> {
    let thread =
        budget::thread().spawn(job).map_err(|cause| Diagnostic::new(format!("cannot start a thread: {cause}")))?;
    thread.join().map_err(|_| Diagnostic::new("an internal error ended the run"))
}

/// Calls `handler` at the first Ctrl-C or request to terminate. A hangup is left alone, so that `nohup` works.
pub fn on_interrupt(handler: impl FnOnce() + Send + 'static) {
    // If this fails the signals still end the process, only with no report.
    let _ = std::thread::Builder::new().spawn(|| {
        if Signals::new([SIGINT, SIGTERM]).is_ok_and(|mut signals| signals.forever().next().is_some()) {
            handler();
        }
    });
}

/// What the supervising thread keeps between ticks. A run shorter than a tick pays for none of it.
struct Watch<'a> {
    limits: &'a Limits,
    started: Instant,
    memory: Option<u64>,
    progress: Option<ProgressBar>,
    stopped_at: Option<Instant>,
}

impl Watch<'_> {
    /// The reason for giving up on a job that was stopped and has not ended.
    fn overrun(&mut self, budget: &Budget, board: &Board) -> Option<Stop> {
        let memory = *self.memory.get_or_insert_with(|| {
            let budget = budget.clone();
            on_interrupt(move || {
                budget.stop(Stop::Interrupted);
                // The report is due after the grace; whatever runs on past that is cut off.
                std::thread::sleep(7 * GRACE);
                std::process::exit(INTERRUPTED_STATUS);
            });
            self.limits.memory()
        });
        let is_full =
            |used: MemoryStats| used.physical_mem as u64 > memory || used.virtual_mem as u64 > address_space() / 8 * 7;
        if memory_stats::memory_stats().is_some_and(is_full) {
            budget.stop(Stop::Memory);
        }
        if self.started.elapsed() > PROGRESS_AFTER {
            let progress = self.progress.get_or_insert_with(|| {
                let style = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}").expect("a valid template");
                ProgressBar::new_spinner().with_style(style)
            });
            progress.set_message(board.activity().clone());
            progress.tick();
        }
        budget.stopped().filter(|_| self.stopped_at.get_or_insert_with(Instant::now).elapsed() > GRACE)
    }
}
