//! A flat system as one module of the Action Language, with counters and instances written out.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::model::{Action, Formula, Node, Role, Sort, Specification, System, Var};
use crate::presburger::{Constraint, Int, Linear};
use crate::read::lower::{Fragment, Translation};
use crate::source::{Diagnostic, Place, Source};

/// `fair:` is left out, since what it asks of counted instances cannot be said of their counters.
pub fn module(Specification { system, properties, .. }: &Specification) -> Result<String, Diagnostic> {
    let mut writer = Writer::new(system)?;
    for property in properties {
        let formula = property.formula.map(&mut |atom| writer.system.show(&atom.formula)).to_string();
        writer.out.add_property(
            &property.name,
            &Fragment { text: property.text.clone(), place: writer.place.clone() },
            &formula,
        )?;
    }
    let text = writer.out.text();
    // A formula that is too long to show is cut short with this sign.
    if text.lines().any(|line| line.contains('…') && !line.trim_start().starts_with("//")) {
        let error = Diagnostic::new(format!(
            "a formula of {} is longer as text than the limit of 1 MiB",
            writer.place.source.name()
        ));
        return Err(error.with_help("`--to horn` has no such limit"));
    }
    Ok(text)
}

/// The same system with `formula` as its property, read in the names that [`module`] gives its variables.
pub fn with_property(system: &System, formula: &Source) -> Result<Specification, Diagnostic> {
    let (mut writer, written) = (Writer::new(system)?, Fragment::whole(formula));
    written.tokens()?;
    writer.out.add_property("formula", &written, &written.text)?;
    writer.out.read()
}

struct Writer {
    /// With identifiers for names, and with integers for all inputs.
    system: System,
    out: Translation,
    place: Place,
}

/// `count(Reader: pc = idle)` gives `count_Reader_pc_idle`.
fn plain(name: &str) -> String {
    name.replace('!', "not ")
        .replace('-', "minus ")
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
        .join("_")
}

impl Writer {
    fn new(system: &System) -> Result<Writer, Diagnostic> {
        let place = Source::new("the translation", "").place(0..0);
        let mut writer = Writer { system: system.clone(), out: Translation::default(), place };
        writer.declare();
        for (word, formula) in [("restrict", &system.restrict), ("initial", &system.initial)] {
            let conjuncts = formula.conjuncts().into_iter().map(|conjunct| writer.conjunct(conjunct)).collect_vec();
            if !conjuncts.is_empty() {
                writer.out.add_joined(word, "and", &conjuncts, &writer.place);
            }
        }
        writer.out.heading("The actions.");
        let mut names = system.actions.iter().map(|action| writer.action(action, system)).collect_vec();
        names.extend(names.is_empty().then(|| "false".to_owned()));
        writer.out.add_joined("main", "|", &names, &writer.place);
        writer.out.heading("The properties.");
        for fairness in &system.fairness {
            writer.out.add(format!("fairness: {};", writer.system.show(fairness)), &writer.place);
        }
        Ok(writer)
    }

    fn declare(&mut self) {
        let (out, mut spellings) = (&mut self.out, FxHashMap::default());
        out.heading("The variables.");
        for variable in &mut self.system.variables {
            variable.name = out.labelled(&plain(&variable.name), &variable.name);
        }
        for variable in &mut self.system.variables {
            let (name, role) = (&variable.name, if variable.role == Role::Parameter { "parameterized " } else { "" });
            let declaration = match &mut variable.sort {
                sort if variable.role == Role::Input => {
                    *sort = Sort::Integer;
                    continue;
                }
                Sort::Boolean => format!("{role}boolean {name};"),
                Sort::Integer => format!("{role}integer {name};"),
                Sort::Enumerated(values) => {
                    let is_numeral = |value: &String| value.bytes().all(|c| c.is_ascii_digit());
                    let mut spelt = |value: &String| {
                        spellings.entry(value.clone()).or_insert_with(|| out.labelled(&plain(value), value)).clone()
                    };
                    *values = values
                        .iter()
                        .map(|value| if is_numeral(value) { value.clone() } else { spelt(value) })
                        .collect();
                    format!("{role}enumerated {name} {{{}}};", values.join(", "))
                }
            };
            out.add(declaration, &self.place);
        }
    }

    fn conjunct(&self, formula: &Formula) -> String {
        let text = self.system.show(formula);
        if text.contains(" or ") || text.contains(" <=> ") { format!("({text})") } else { text }
    }

    /// Returns its name. Inputs become quantified integers.
    fn action(&mut self, action: &Action, original: &System) -> String {
        let is_input = |dim| original.is_input(Var::of(dim));
        let formula = action.formula.replace_atoms(|atom| match atom {
            Node::Is(dim, value) if is_input(*dim) => Some(Sort::Integer.has_value(*dim, &Int::from(*value))),
            _ => None,
        });
        let dims = formula.dims();
        let inputs = dims.iter().copied().filter(|&dim| is_input(dim)).collect_vec();
        let bounds = inputs.iter().filter_map(|&dim| {
            let (value, size) = (Linear::dim(dim), Linear::number(original.variable(Var::of(dim)).sort.size()?));
            Some(Formula::from(Constraint::less(&value, &size)).and(Constraint::non_negative(value).into()))
        });
        let formula = Formula::all(bounds.chain([formula]));
        let name_of = |var: Var| &self.system.variable(var).name;
        // What an action leaves free it must still prime, or the variable would keep its value.
        let free = action
            .writes
            .iter()
            .filter(|var| !dims.contains(&var.next()))
            .map(|&var| format!("{0}' = {0}'", name_of(var)));
        let mut parts =
            formula.conjuncts().into_iter().map(|conjunct| self.conjunct(conjunct)).chain(free).collect_vec();
        parts.extend(parts.is_empty().then(|| "true".to_owned()));
        if !inputs.is_empty() {
            parts[0].insert_str(0, &format!("exists {}: ", inputs.iter().map(|&dim| name_of(Var::of(dim))).join(", ")));
        }
        let name = self.out.labelled(&plain(&action.name), &action.name);
        self.out.add_joined(&name, "and", &parts, &self.place);
        name
    }
}
