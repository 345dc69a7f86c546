//! The JSON that scripts rely on.
//!
//! It is written as it is made, since a tree of values takes hundreds of bytes for each variable in each step of a trace.

use std::fmt::{self, Display};

use itertools::Itertools;

use crate::outcome::{Coverage, Covered, Ending, Finding, Report, Step, Trace, Value, Verdict, Warning};

type Json<'a> = Box<dyn Display + 'a>;

/// The bytes for whole states, of which each trace has an equal share. One that needs more gives only its changes.
const ROOM: usize = 100_000_000;

macro_rules! json {
    ($($value:tt)+) => { Box::new(serde_json::json!($($value)+)) as Json<'_> };
}

pub fn render(report: &Report) -> impl Display {
    let share = ROOM / report.traces().count().max(1);
    let stats = members(|| report.stats.iter().map(|(name, count)| (quoted(name), count)));
    object([
        ("properties", Some(array(&report.findings, move |found| finding(found, share)))),
        ("warnings", Some(array(&report.warnings, move |found| warning(found, share)))),
        ("stats", Some(stats)),
        ("coverage", report.coverage.as_ref().map(coverage)),
    ])
}

pub fn render_trace(run: &Trace) -> impl Display {
    trace(run, ROOM)
}

fn quoted(text: &str) -> String {
    serde_json::to_string(text).expect("any text can be written")
}

/// An object of the fields that have a value.
fn object<'a, const N: usize>(fields: [(&'static str, Option<Json<'a>>); N]) -> Json<'a> {
    Box::new(fmt::from_fn(move |f| {
        members(|| fields.iter().filter_map(|(key, value)| Some((quoted(key), value.as_ref()?)))).fmt(f)
    }))
}

fn members<'a, I: Iterator<Item = (String, impl Display)>>(fields: impl Fn() -> I + 'a) -> Json<'a> {
    Box::new(fmt::from_fn(move |f| {
        write!(f, "{{{}}}", fields().format_with(",", |(key, value), put| put(&format_args!("{key}:{value}"))))
    }))
}

fn array<'a, T>(items: &'a [T], item: impl Fn(&'a T) -> Json<'a> + 'a) -> Json<'a> {
    Box::new(fmt::from_fn(move |f| write!(f, "[{}]", items.iter().map(&item).format(","))))
}

fn finding(finding: &Finding, room: usize) -> Json<'_> {
    let Finding { notes, subformulas, paths, .. } = finding;
    let reason = match &finding.verdict {
        Verdict::Unknown { reason } => Some(json!(reason)),
        _ => None,
    };
    let rows = subformulas.iter().zip(1..).map(|(row, number)| {
        let parts = row.parts.iter().map(|part| part + 1).collect_vec();
        serde_json::json!({"number": number, "formula": row.formula, "parts": parts, "holds_in": row.holds_in})
    });
    let paths = (!paths.is_empty()).then(|| {
        array(paths, move |(chance, run)| {
            object([("probability", Some(json!(chance))), ("trace", Some(trace(run, room)))])
        })
    });
    object([
        ("name", Some(json!(finding.name))),
        ("formula", Some(json!(finding.formula))),
        ("verdict", Some(json!(finding.verdict.word()))),
        ("reason", reason),
        ("value", finding.value.map(|value| json!(value))),
        ("notes", (!notes.is_empty()).then(|| json!(notes))),
        ("subformulas", (!subformulas.is_empty()).then(|| json!(rows.collect_vec()))),
        ("trace", finding.trace.as_ref().map(|run| trace(run, room))),
        ("paths", paths),
    ])
}

fn coverage(Coverage { actions, states }: &Coverage) -> Json<'_> {
    let rows = |rows| Some(array(rows, |Covered { name, reachable }| json!({"name": name, "reachable": reachable})));
    object([("actions", rows(actions)), ("states", rows(states))])
}

fn warning(Warning { diagnostic, trace: run }: &Warning, room: usize) -> Json<'_> {
    let place = diagnostic.place.as_ref();
    let position = place.map(|place| place.line_and_column());
    object([
        ("message", Some(json!(diagnostic.message))),
        ("file", place.map(|place| json!(place.source.name()))),
        ("line", position.map(|(line, _)| json!(line))),
        ("column", position.map(|(_, column)| json!(column))),
        ("help", diagnostic.help.as_ref().map(|help| json!(help))),
        ("trace", run.as_ref().map(|run| trace(run, room))),
    ])
}

fn trace(trace: &Trace, room: usize) -> Json<'_> {
    let ending = match &trace.ending {
        Ending::Finite => ("loop", Some(json!(null))),
        Ending::Loop { step, .. } => ("loop", Some(json!(step))),
        Ending::Recurrent(set) => ("recurrent", Some(json!(set))),
    };
    let fits = trace.steps.iter().map(Step::bytes).max().unwrap_or(0) * trace.steps.len() <= room;
    let steps = fmt::from_fn(move |f| {
        let mut states = trace.states().take(if fits { usize::MAX } else { 1 });
        write!(f, "[{}]", trace.steps.iter().map(|taken| step(taken, states.next())).format(","))
    });
    object([("steps", Some(Box::new(steps))), ending])
}

fn step<'a>(step: &'a Step, state: Option<Vec<(&'a str, &'a Value)>>) -> Json<'a> {
    let key = if state.is_some() { "state" } else { "changes" };
    let values = state.unwrap_or_else(|| step.changes.iter().map(|(name, shown)| (name.as_str(), shown)).collect());
    let values =
        fmt::from_fn(move |f| members(|| values.iter().map(|(name, shown)| (quoted(name), value(shown)))).fmt(f));
    let action = match step.actions.as_slice() {
        [] => json!(null),
        [action] => json!(action),
        cycle => json!(cycle),
    };
    object([
        ("action", Some(action)),
        ("times", (!step.actions.is_empty()).then(|| Box::new(&step.times) as Json<'_>)),
        (key, Some(Box::new(values))),
    ])
}

fn value(value: &Value) -> impl Display {
    fmt::from_fn(move |f| match value {
        Value::Boolean(_) | Value::Integer(_) => value.fmt(f),
        Value::Real(number) => json!(number).fmt(f),
        Value::Name(name) => quoted(name).fmt(f),
        Value::Undefined | Value::Absent => f.write_str("null"),
    })
}
