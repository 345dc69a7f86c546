//! The report for people.

use itertools::Itertools;

use crate::outcome::{Coverage, Covered, Ending, Finding, Report, Step, Trace, Value, Verdict};

pub fn render(report: &Report) -> String {
    let mut lines: Vec<String> = report.findings.iter().flat_map(finding).collect();
    if let Some(Coverage { actions, states }) = &report.coverage {
        lines.extend(covered(actions, "actions can fire", "fires"));
        lines.extend(covered(states, "local states can be reached", "reached"));
    }
    if !report.stats.is_empty() {
        lines.push(report.stats.iter().map(|(name, count)| format!("{}: {count}", name.replace('_', " "))).join(", "));
    }
    lines.into_iter().map(|line| line + "\n").collect()
}

fn covered(rows: &[Covered], heading: &str, word: &str) -> Vec<String> {
    let reached = rows.iter().filter(|row| row.reachable == Some(true)).count();
    let line = |Covered { name, reachable }: &Covered| {
        format!("    {:9}{name}", reachable.map_or("unknown", |reachable| if reachable { word } else { "never" }))
    };
    std::iter::once(format!("{reached} of {} {heading}", rows.len())).chain(rows.iter().map(line)).collect()
}

/// All that is known about a property but its traces.
pub(super) fn remarks(finding: &Finding) -> Vec<String> {
    let mut details = Vec::new();
    if let Verdict::Unknown { reason } = &finding.verdict {
        details.push(reason.clone());
    }
    details.extend(finding.value.map(|value| format!("value {}", probability(value))));
    details.extend(finding.notes.iter().cloned());
    for (at, row) in finding.subformulas.iter().enumerate() {
        let parts = row.parts.iter().map(|part| format!("#{}", part + 1)).join(", ");
        let parts = if parts.is_empty() { parts } else { format!("  (from {parts})") };
        details.push(format!("#{} {}{parts}", at + 1, row.formula));
        details.push(format!("   holds in: {}", row.holds_in));
    }
    details
}

fn finding(finding: &Finding) -> Vec<String> {
    let mut details = remarks(finding);
    details.extend(finding.trace.iter().filter(|_| finding.paths.is_empty()).flat_map(trace));
    for (probability, path) in &finding.paths {
        details.push(format!("a path of probability {probability:.3e}:"));
        details.extend(trace(path).into_iter().map(|line| format!("  {line}")));
    }
    let heading = format!("{:9}{}: {}", finding.verdict.word(), finding.name, finding.formula);
    std::iter::once(heading).chain(details.into_iter().map(|line| format!("    {line}"))).collect()
}

/// Without the last two digits, which are rounding noise.
pub(super) fn probability(value: f64) -> String {
    format!("{:?}", format!("{value:.14e}").parse().unwrap_or(value))
}

/// One line for each step, with the values that it changes.
pub fn trace(trace: &Trace) -> Vec<String> {
    let labels: Vec<String> = trace.steps.iter().enumerate().map(|(at, step)| label(at, step)).collect();
    let width = labels.iter().map(|label| label.chars().count()).filter(|&width| width <= 40).max().unwrap_or(0);
    let digits = trace.steps.len().saturating_sub(1).to_string().len();
    let mut lines = Vec::new();
    for (at, (step, label)) in trace.steps.iter().zip(labels).enumerate() {
        let changed = step.changes.iter().filter(|(_, value)| *value != Value::Absent);
        let changes = changed.map(|(name, value)| format!("{name} = {value}")).join(", ");
        lines.push(format!("{at:digits$}  {label:width$}  {changes}").trim_end().to_owned());
    }
    lines.extend(ending(trace));
    lines
}

pub(super) fn ending(trace: &Trace) -> Option<String> {
    Some(match &trace.ending {
        Ending::Finite => return None,
        Ending::Loop { step, action: Some(action) } => format!("then {action} leads back to step {step}, for ever"),
        Ending::Loop { step, action: None } => format!("then step {step} repeats for ever"),
        Ending::Recurrent(set) => format!("then the run stays for ever in: {set}"),
    })
}

pub(super) fn label(at: usize, step: &Step) -> String {
    match step.actions.as_slice() {
        [] if at == 0 => "start".to_owned(),
        [] => "(no step)".to_owned(),
        [action] if step.times.is_one() => action.clone(),
        [action] => format!("{action} x {}", step.times),
        cycle => format!("({}) x {}", cycle.join(", "), step.times),
    }
}
