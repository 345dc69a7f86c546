//! The JSON that scripts rely on.
//!
//! It is put together as text, since a tree of values takes hundreds of bytes for each variable in each step of a trace.

use itertools::Itertools;

use crate::outcome::{Coverage, Covered, Ending, Finding, Report, Step, Trace, Value, Verdict, Warning};

type Json = String;

/// A trace with more values than this in all its states gives only the changes after the first.
const MOST_VALUES: usize = 10_000_000;

macro_rules! json {
    ($($value:tt)+) => { serde_json::json!($($value)+).to_string() };
}

pub fn render(report: &Report) -> String {
    let stats = members(report.stats.iter().map(|(name, count)| (*name, json!(count))));
    let report = object([
        ("properties", Some(array(report.findings.iter().map(finding)))),
        ("warnings", Some(array(report.warnings.iter().map(warning)))),
        ("stats", Some(stats)),
        ("coverage", report.coverage.as_ref().map(coverage)),
    ]);
    report + "\n"
}

/// An object of the fields that have a value.
fn object<const N: usize>(fields: [(&str, Option<Json>); N]) -> Json {
    members(fields.into_iter().filter_map(|(key, value)| Some((key, value?))))
}

fn members<'a>(fields: impl Iterator<Item = (&'a str, Json)>) -> Json {
    let mut text = b"{".to_vec();
    for (at, (key, value)) in fields.enumerate() {
        text.extend((at > 0).then_some(b','));
        serde_json::to_writer(&mut text, key).expect("writing to memory succeeds");
        text.push(b':');
        text.extend(value.as_bytes());
    }
    String::from_utf8(text).expect("the pieces are text") + "}"
}

fn array(items: impl IntoIterator<Item = Json>) -> Json {
    format!("[{}]", items.into_iter().format(","))
}

fn list(items: Vec<Json>) -> Option<Json> {
    (!items.is_empty()).then(|| array(items))
}

fn finding(finding: &Finding) -> Json {
    let reason = match &finding.verdict {
        Verdict::Unknown { reason } => Some(json!(reason)),
        _ => None,
    };
    let subformulas = finding.subformulas.iter().enumerate().map(|(at, row)| {
        let parts: Vec<_> = row.parts.iter().map(|part| part + 1).collect();
        json!({"number": at + 1, "formula": row.formula, "parts": parts, "holds_in": row.holds_in})
    });
    object([
        ("name", Some(json!(finding.name))),
        ("formula", Some(json!(finding.formula))),
        ("verdict", Some(json!(finding.verdict.word()))),
        ("reason", reason),
        ("value", finding.value.map(|value| json!(value))),
        ("notes", list(finding.notes.iter().map(|note| json!(note)).collect())),
        ("subformulas", list(subformulas.collect())),
        ("trace", finding.trace.as_ref().map(trace)),
        (
            "paths",
            list(
                finding
                    .paths
                    .iter()
                    .map(|(chance, run)| object([("probability", Some(json!(chance))), ("trace", Some(trace(run)))]))
                    .collect(),
            ),
        ),
    ])
}

fn coverage(Coverage { actions, states }: &Coverage) -> Json {
    let row = |Covered { name, reachable }: &Covered| json!({"name": name, "reachable": reachable});
    object([("actions", Some(array(actions.iter().map(row)))), ("states", Some(array(states.iter().map(row))))])
}

fn warning(Warning { diagnostic, trace: run }: &Warning) -> Json {
    let place = diagnostic.place.as_ref();
    let position = place.map(|place| place.line_and_column());
    object([
        ("message", Some(json!(diagnostic.message))),
        ("file", place.map(|place| json!(place.source.name()))),
        ("line", position.map(|(line, _)| json!(line))),
        ("column", position.map(|(_, column)| json!(column))),
        ("help", diagnostic.help.as_ref().map(|help| json!(help))),
        ("trace", run.as_ref().map(trace)),
    ])
}

pub fn trace(trace: &Trace) -> Json {
    let ending = match &trace.ending {
        Ending::Finite => ("loop", Some(json!(null))),
        Ending::Loop { step, .. } => ("loop", Some(json!(step))),
        Ending::Recurrent(set) => ("recurrent", Some(json!(set))),
    };
    let width = trace.steps.iter().map(|step| step.changes.len()).max().unwrap_or(0);
    let mut states = trace.states().take(if width * trace.steps.len() > MOST_VALUES { 1 } else { usize::MAX });
    object([("steps", Some(array(trace.steps.iter().map(|taken| step(taken, states.next()))))), ending])
}

fn step(step: &Step, state: Option<Vec<(&str, &Value)>>) -> Json {
    let key = if state.is_some() { "state" } else { "changes" };
    let values = state.unwrap_or_else(|| step.changes.iter().map(|(name, shown)| (name.as_str(), shown)).collect());
    let action = match step.actions.as_slice() {
        [] => json!(null),
        [action] => json!(action),
        cycle => json!(cycle),
    };
    object([
        ("action", Some(action)),
        ("times", (!step.actions.is_empty()).then(|| step.times.to_string())),
        (key, Some(members(values.into_iter().map(|(name, shown)| (name, value(shown)))))),
    ])
}

fn value(value: &Value) -> Json {
    match value {
        Value::Boolean(truth) => json!(truth),
        Value::Integer(number) => number.to_string(),
        Value::Real(number) => json!(number),
        Value::Name(name) => json!(name),
        Value::Undefined | Value::Absent => json!(null),
    }
}
