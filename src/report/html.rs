//! The report as one page that needs nothing else.

use askama::Template;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::plot::Plot;
use super::text;
use crate::outcome::{Finding, Report, Trace, Value, Verdict};
use crate::source::{Place, Source};

/// Of a longer trace, the first and the last half of this are shown.
const ROWS: usize = 1000;
const COLUMNS: usize = 200;
/// Of all tables together, which get fewer rows if there are many.
const CELLS: usize = 1_000_000;
const SERIES: usize = 8;
const SOURCE_LINES: usize = 20_000;

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'r> {
    file: &'r str,
    summary: String,
    sections: Vec<Section<'r>>,
    warnings: Vec<Notice<'r>>,
    stats: String,
    lines: Vec<&'r str>,
    is_cut: bool,
}

struct Section<'r> {
    finding: &'r Finding,
    remarks: Vec<String>,
    invariant: Option<&'r str>,
    tables: Vec<Table>,
    curve: Option<Plot>,
}

struct Notice<'r> {
    message: &'r str,
    line: Option<usize>,
    table: Option<Table>,
}

struct Table {
    title: String,
    /// The values that no step changes.
    steady: String,
    columns: Vec<String>,
    rows: Vec<Row>,
    remarks: Vec<String>,
    plot: Option<Plot>,
}

struct Row {
    number: usize,
    action: String,
    /// Those of the source on which the action is written.
    lines: String,
    /// Each value, and whether this step changed it.
    cells: Vec<(String, bool)>,
}

/// The line of each action, by its name without instance numbers or arguments.
struct Lines(FxHashMap<String, usize>);

/// What all tables share.
struct Style {
    lines: Lines,
    cells: usize,
}

pub fn render(report: &Report, source: &Source) -> String {
    let style = Style { lines: Lines::new(&report.sites, source), cells: CELLS / report.traces().count().max(1) };
    let counts = report.findings.iter().map(|finding| finding.verdict.word()).counts();
    let warnings = report.warnings.iter().map(|warning| Notice {
        message: &warning.diagnostic.message,
        line: warning
            .diagnostic
            .place
            .as_ref()
            .filter(|place| place.source.name() == source.name())
            .map(|place| place.line_and_column().0),
        table: warning.trace.as_ref().map(|trace| table("Trace".to_owned(), trace, &style)),
    });
    let page = Page {
        file: source.name(),
        summary: counts.into_iter().sorted().map(|(word, count)| format!("{word}: {count}")).join(" · "),
        sections: report.findings.iter().map(|finding| section(report, finding, &style)).collect(),
        warnings: warnings.collect(),
        stats: report.stats.iter().map(|(name, count)| format!(" · {}: {count}", name.replace('_', " "))).collect(),
        lines: source.text().lines().take(SOURCE_LINES).collect(),
        is_cut: source.text().lines().nth(SOURCE_LINES).is_some(),
    };
    page.render().expect("writing to a string succeeds")
}

fn section<'r>(report: &'r Report, finding: &'r Finding, style: &Style) -> Section<'r> {
    let title = if finding.verdict == Verdict::Violated { "Counterexample" } else { "Witness" };
    let paths = finding
        .paths
        .iter()
        .map(|(probability, path)| table(format!("Path with probability {probability:?}"), path, style));
    let only =
        finding.trace.iter().filter(|_| finding.paths.is_empty()).map(|trace| table(title.to_owned(), trace, style));
    let curve = Plot::new("horizon", &[("probability".to_owned(), finding.curve.clone())], false);
    let invariant = report.invariants.iter().find(|(name, _)| *name == finding.name).map(|(_, text)| text.as_str());
    Section { finding, invariant, remarks: text::remarks(finding), tables: paths.chain(only).collect(), curve }
}

fn table(title: String, trace: &Trace, Style { lines, cells }: &Style) -> Table {
    let length = trace.steps.len();
    let changed: FxHashSet<_> =
        trace.steps.iter().skip(1).flat_map(|step| &step.changes).map(|(name, _)| name).collect();
    let firsts = trace.steps.iter().flat_map(|step| &step.changes).unique_by(|(name, _)| name);
    let (steady, mut moving): (Vec<_>, Vec<_>) = firsts.partition(|(name, _)| length > 1 && !changed.contains(name));

    let rows = (cells / moving.len().clamp(1, COLUMNS)).clamp(10, ROWS) / 2 * 2;
    let mut remarks = Vec::from_iter(text::ending(trace));
    remarks.extend((length > rows).then(|| format!("{} steps in the middle are left out", length - rows)));
    remarks.extend((moving.len() > COLUMNS).then(|| format!("{} more variables are left out", moving.len() - COLUMNS)));
    moving.truncate(COLUMNS);
    let columns = moving.into_iter().map(|(name, _)| name.clone()).collect_vec();
    let (numbers, states): (Vec<_>, Vec<_>) = shown_rows(trace, &columns, rows).unzip();
    let row = |(at, &number): (usize, &usize)| Row {
        number,
        action: text::label(number, &trace.steps[number]),
        lines: trace.steps[number].actions.iter().flat_map(|action| lines.of(action)).join(" "),
        cells: (states[at].iter().zip(&states[at.saturating_sub(1)]))
            .map(|(value, before)| (value.to_string(), value != before))
            .collect(),
    };
    let series = |(column, name): (usize, &String)| {
        let number = |state: &Vec<&Value>| match state[column] {
            value @ (Value::Integer(_) | Value::Real(_)) => value.to_string().parse().ok(),
            _ => None,
        };
        Some((name.clone(), states.iter().map(number).collect::<Option<_>>()?))
    };
    Table {
        title,
        steady: steady.iter().map(|(name, value)| format!("{name} = {value}")).join(", "),
        rows: numbers.iter().enumerate().map(row).collect(),
        plot: Plot::new("row", &columns.iter().enumerate().filter_map(series).take(SERIES).collect_vec(), true),
        columns,
        remarks,
    }
}

/// The number of each step that gets a row, and the values of `columns` after it.
fn shown_rows<'t>(trace: &'t Trace, columns: &[String], rows: usize) -> impl Iterator<Item = (usize, Vec<&'t Value>)> {
    let positions: FxHashMap<_, _> = columns.iter().zip(0..).collect();
    let mut state = vec![&Value::Absent; columns.len()];
    trace.steps.iter().enumerate().filter_map(move |(at, step)| {
        for (name, value) in &step.changes {
            positions.get(name).into_iter().for_each(|&column: &usize| state[column] = value);
        }
        (at < rows / 2 || at + rows / 2 >= trace.steps.len()).then(|| (at, state.clone()))
    })
}

impl Lines {
    fn new(sites: &[(String, Place)], source: &Source) -> Lines {
        let breaks = source.text().match_indices('\n').map(|(at, _)| at).collect_vec();
        let line = |place: &Place| breaks.partition_point(|&at| at < place.span.start) + 1;
        let by_name = sites.iter().map(|(name, place)| (Lines::key(name), line(place))).into_group_map();
        // A name that several rules share tells nothing.
        Lines(
            by_name
                .into_iter()
                .filter_map(|(name, lines)| Some((name, lines.into_iter().all_equal_value().ok()?)))
                .collect(),
        )
    }

    fn key(action: &str) -> String {
        action.split(['[', ']', '(', ')']).step_by(2).collect::<String>().trim().to_owned()
    }

    fn of(&self, action: &str) -> impl Iterator<Item = usize> {
        action.split(" & ").filter_map(|part| self.0.get(&Lines::key(part)).copied())
    }
}
