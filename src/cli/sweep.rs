//! Sweeps: `alv check` once for each value of some settings, here or through a file of commands.
//!
//! Either way a run is this program again, with the same options but for single values.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use itertools::Itertools;

use super::children::Children;
use super::supervise::Limits;
use super::{Status, output};
use crate::read::lower::is_word;
use crate::report::sweep::{self, Run};
use crate::source::Diagnostic;

const RUNS: usize = 10_000;

pub struct Sweep {
    /// For each run, the values of the swept settings, as in `n=2,m=3`.
    points: Vec<String>,
    /// The other settings.
    fixed: Vec<String>,
}

impl Sweep {
    /// `None` if no setting has a range.
    pub fn of(settings: &[(String, String)]) -> Result<Option<Sweep>, Diagnostic> {
        let (mut axes, mut fixed, mut runs) = (Vec::new(), Vec::new(), 1_usize);
        for (name, value) in settings {
            let Some((low, high)) = value.split_once("..") else {
                fixed.push(format!("--set={name}={value}"));
                continue;
            };
            let refuse = |cause: &str| Diagnostic::new(format!("--set {name}={value}: {cause}"));
            let ends = low.trim().parse::<i64>().ok().zip(high.trim().parse::<i64>().ok());
            let (low, high) = ends
                .filter(|(low, high)| low <= high && is_word(name))
                .ok_or_else(|| refuse("expected NAME=LOW..HIGH, with integers in that order"))?;
            runs = runs.saturating_mul((high.abs_diff(low) as usize).saturating_add(1));
            if runs > RUNS {
                return Err(refuse(&format!("the sweep has more runs than the limit of {RUNS}")));
            }
            axes.push((low..=high).map(|value| format!("{name}={value}")).collect_vec());
        }
        let points = || axes.iter().multi_cartesian_product().map(|point| point.into_iter().join(",")).collect();
        Ok((!axes.is_empty()).then(|| Sweep { points: points(), fixed }))
    }

    /// Our own arguments for one run, without the options in `replaced`, each of which has one value.
    fn arguments(&self, point: &str, replaced: &[&str]) -> Vec<String> {
        let mut given = std::env::args_os().skip(1).map(|argument| argument.to_string_lossy().into_owned());
        let mut kept = Vec::new();
        while let Some(argument) = given.next().filter(|argument| argument != "--") {
            let (option, attached) =
                argument.split_once('=').map_or((argument.as_str(), false), |(option, _)| (option, true));
            if !["--set", "--format", "--jobs-file"].contains(&option) && !replaced.contains(&option) {
                kept.push(argument);
            } else if !attached {
                given.next();
            }
        }
        let files = given.collect_vec();
        let own = [format!("--set={point}"), "--format=json".to_owned()];
        kept.into_iter()
            .chain(self.fixed.clone())
            .chain(own)
            .chain((!files.is_empty()).then(|| "--".to_owned()))
            .chain(files)
            .collect()
    }

    /// The limits are those of the whole sweep, and each run gets its share.
    pub fn run(&self, limits: &Limits, as_json: bool) -> Result<Status, Diagnostic> {
        let program = super::own_program()?;
        let (workers, started, next) = (limits.threads().min(self.points.len()), Instant::now(), AtomicUsize::new(0));
        let shares = [
            format!("--threads={}", limits.threads() / workers),
            format!("--memory={}", limits.memory() / workers as u64),
        ];
        let children = Children::ended_by_signals();
        let run = |at: usize| {
            let rounds = (self.points.len() - at).div_ceil(workers) as u32;
            let time = limits
                .timeout
                .map(|timeout| (timeout.saturating_sub(started.elapsed()) / rounds).max(Duration::from_millis(1)));
            let mut arguments = self.arguments(&self.points[at], &["--threads", "--memory", "--timeout"]);
            let end = arguments.iter().position(|argument| argument == "--").unwrap_or(arguments.len());
            arguments.splice(
                end..end,
                shares.iter().cloned().chain(time.map(|time| format!("--timeout={}", time.as_secs_f64()))),
            );
            (at, children.run(at, Command::new(&program).args(arguments)))
        };
        let in_time = || !children.are_ended() && limits.timeout.is_none_or(|timeout| started.elapsed() < timeout);
        let work = || {
            let turns = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            turns.take_while(|&at| at < self.points.len() && in_time()).map(run).collect_vec()
        };
        let ended = std::thread::scope(|scope| {
            let threads = (0..workers).map(|_| scope.spawn(work)).collect_vec();
            threads.into_iter().flat_map(|thread| thread.join().expect("a worker only waits")).collect_vec()
        });
        let unstarted = if children.are_ended() { "interrupted" } else { "out of time" };
        let mut runs = self.points.iter().map(|point| Run::new(point.clone(), b"", unstarted)).collect_vec();
        let (mut failed, mut messages) = (false, Vec::new());
        for (at, ending) in ended.into_iter().sorted_by_key(|(at, _)| *at) {
            let Output { status, stdout, stderr } =
                ending.map_err(|cause| Diagnostic::new(format!("cannot start a run: {cause}")))?;
            let is_killed = children.are_ended() && status.code().is_none();
            runs[at] = Run::new(self.points[at].clone(), &stdout, if is_killed { "interrupted" } else { "failed" });
            failed |= status.code() == Some(Status::BadInput as i32);
            messages.push((at, String::from_utf8_lossy(&stderr).trim_end().to_owned()));
        }
        for (at, message) in
            messages.into_iter().filter(|(_, message)| !message.is_empty()).unique_by(|(_, message)| message.clone())
        {
            output::tell(&format!("with {}:\n{message}", self.points[at]));
        }
        print(&runs, as_json).map(|status| if failed { Status::BadInput } else { status })
    }

    /// Writes a shell command for each run, and clears away what earlier ones left.
    pub fn write_jobs(&self, path: &Path) -> Result<Status, Diagnostic> {
        let (folder, program) = (results_folder(path), std::env::args_os().next().unwrap_or_default());
        let failure = |cause| Diagnostic::new(format!("cannot prepare {}: {cause}", folder.display()));
        std::fs::create_dir_all(&folder).map_err(failure)?;
        let mut text = String::new();
        for point in &self.points {
            let result = folder.join(format!("{point}.json"));
            if result.exists() {
                std::fs::remove_file(&result).map_err(failure)?;
            }
            let words = std::iter::once(program.to_string_lossy().into_owned()).chain(self.arguments(point, &[]));
            let line = format!("{} > {}", words.map(|word| quoted(&word)).join(" "), quoted(&result.to_string_lossy()));
            if line.contains(['\n', '\r']) {
                return Err(Diagnostic::new(
                    "--jobs-file writes one line for each run, so no option can hold a line break",
                ));
            }
            text += &(line + "\n");
        }
        output::write_file(path, &text)?;
        output::tell(&format!(
            "wrote {} commands; when they have run, see `alv report {}`",
            self.points.len(),
            path.display()
        ));
        Ok(Status::Success)
    }
}

pub fn results_folder(jobs: &Path) -> PathBuf {
    jobs.with_added_extension("results")
}

/// As a POSIX shell reads it back.
fn quoted(word: &str) -> String {
    let plain = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "_-./=,".contains(c));
    if plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

pub fn print(runs: &[Run], as_json: bool) -> Result<Status, Diagnostic> {
    output::print(if as_json { sweep::json(runs) } else { sweep::table(runs) })?;
    Ok(if runs.iter().any(|run| run.has("violated")) {
        Status::Violated
    } else if runs.iter().any(|run| run.has("unknown") || run.result.is_err()) {
        Status::Unknown
    } else {
        Status::Success
    })
}
