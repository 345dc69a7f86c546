//! What the readers share that work by writing Action Language.
//!
//! Such a reader produces a [`Translation`], which `alv translate` prints and the Action Language
//! reader flattens. Each item remembers where it came from and each name what it stands for, so
//! that messages and traces speak of the user's own file.

mod term;
mod tokens;

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

pub use term::{Level, Term};
pub use tokens::{Fragment, Token, is_word};

use super::{Overrides, act};
use crate::model::{Condition, Formula, Property, Sort, Specification, System};
use crate::source::{Diagnostic, Place, Source};

pub const FILE_BYTES: usize = 2 << 20;
/// A term of at most this many characters reads better than a name for it.
const SHORT: usize = 36;
const LINE_WIDTH: usize = 110;
const KEYWORDS: &str = "and or not true false if then else in exists forall mu nu module endmodule main const define \
    spec restrict initial fairness fair integer boolean enumerated parameterized deadlock self \
    AG AF AX EG EF EX AU EU AND OR NOT";

/// Hands out identifiers that differ from each other and from the keywords.
#[derive(Clone)]
struct Names {
    taken: FxHashSet<String>,
    /// The last number tried after each stem.
    numbers: FxHashMap<String, usize>,
}

impl Default for Names {
    fn default() -> Names {
        Names { taken: KEYWORDS.split_whitespace().map(str::to_owned).collect(), numbers: FxHashMap::default() }
    }
}

impl Names {
    fn fresh(&mut self, wanted: &str) -> String {
        let stem = wanted.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let stem = if is_word(&stem) { stem } else { format!("_{stem}") };
        let (number, mut name) = (self.numbers.entry(stem.clone()).or_insert(1), stem.clone());
        while !self.taken.insert(name.clone()) {
            *number += 1;
            name = format!("{stem}_{number}");
        }
        name
    }
}

#[derive(Clone)]
struct Item {
    text: String,
    origin: Option<Place>,
    /// The name of a define that is left out unless a later item uses it.
    optional: Option<String>,
}

/// The items of one module, `main`.
#[derive(Clone, Default)]
pub struct Translation {
    items: Vec<Item>,
    names: Names,
    property_names: Names,
    /// What the user calls each name.
    labels: FxHashMap<String, String>,
    /// The name and the text of each property, as the user wrote them, and the position of its item.
    properties: Vec<(String, String, usize)>,
    shared: FxHashMap<Term, Term>,
}

impl Translation {
    /// A new identifier, as close to `wanted` as can be.
    pub fn fresh(&mut self, wanted: &str) -> String {
        self.names.fresh(wanted)
    }

    /// The same, for something that traces call `label`.
    pub fn labelled(&mut self, wanted: &str, label: &str) -> String {
        let name = self.fresh(wanted);
        self.labels.insert(name.clone(), label.to_owned());
        name
    }

    pub fn add(&mut self, text: String, origin: &Place) {
        self.items.push(Item { text, origin: Some(origin.clone()), optional: None });
    }

    /// Starts a paragraph.
    pub fn heading(&mut self, comment: &str) {
        let text = format!("\n// {}", comment.split_whitespace().join(" "));
        self.items.push(Item { text, origin: None, optional: None });
    }

    /// Adds `name: a and b …;` or the like, on several lines if it is long.
    pub fn add_joined(&mut self, name: &str, operator: &str, parts: &[String], origin: &Place) {
        let width: usize = parts.iter().map(|part| part.len() + operator.len() + 2).sum();
        let gap = if name.len() + width > LINE_WIDTH { "\n  " } else { " " };
        self.add(format!("{name}: {};", parts.join(&format!("{gap}{operator} "))), origin);
    }

    pub fn define(&mut self, wanted: &str, term: &Term, origin: &Place) -> Term {
        let name = self.fresh(wanted);
        let text = format!("define {name}: {term};");
        self.items.push(Item { text, origin: Some(origin.clone()), optional: Some(name.clone()) });
        Term::name(&name)
    }

    /// The term if it is short, and else a name for it, so that using it twice does not double the text.
    pub fn share(&mut self, wanted: &str, term: Term, origin: &Place) -> Term {
        if term.is_atom() || term.to_string().len() <= SHORT {
            return term;
        }
        if !self.shared.contains_key(&term) {
            let name = self.define(wanted, &term, origin);
            self.shared.insert(term.clone(), name);
        }
        self.shared[&term].clone()
    }

    pub fn add_property(&mut self, name: &str, written: &Fragment, formula: &str) -> Result<(), Diagnostic> {
        if self.properties.iter().any(|(other, ..)| other == name) {
            return Err(written.place.diagnostic(format!("there are two properties named `{name}`")));
        }
        self.properties.push((name.to_owned(), written.text.split_whitespace().join(" "), self.items.len()));
        let name = self.property_names.fresh(name);
        self.add(format!("spec {name}: {formula};"), &written.place);
        Ok(())
    }

    /// The text will have only these of the properties.
    pub fn with_only(mut self, kept: &[Property]) -> Translation {
        for (.., item) in self.properties.extract_if(.., |(name, ..)| kept.iter().all(|kept| kept.name != *name)) {
            self.items[item].text.clear();
        }
        self
    }

    pub fn text(&self) -> String {
        self.rendered().0
    }

    /// The text, and the offset in it of each item that has an origin.
    fn rendered(&self) -> (String, Vec<(usize, &Place)>) {
        let (mut used, mut kept) = (FxHashSet::default(), Vec::new());
        for item in self.items.iter().rev() {
            if item.optional.as_ref().is_none_or(|name| used.contains(name.as_str())) {
                used.extend(words(&item.text));
                kept.push(item);
            }
        }
        let (mut text, mut origins) = ("module main()".to_owned(), Vec::new());
        for (at, item) in kept.into_iter().rev().enumerate() {
            origins.extend(item.origin.as_ref().map(|origin| (text.len(), origin)));
            for line in item.text.lines().skip_while(|line| at == 0 && line.is_empty()) {
                text.extend([if line.is_empty() { "\n" } else { "\n  " }, line]);
            }
        }
        (text + "\nendmodule\n", origins)
    }

    /// Flattens the text, and puts the user's names and places back.
    pub fn read(&self) -> Result<Specification, Diagnostic> {
        self.read_testing(&[]).map(|(specification, _)| specification)
    }

    /// The same, with a formula for each pair of an enumerated variable and one of its values.
    pub fn read_testing(&self, tests: &[[Term; 2]]) -> Result<(Specification, Vec<Formula>), Diagnostic> {
        let (text, origins) = self.rendered();
        let source = Source::new(origins.first().map_or("", |(_, origin)| origin.source.name()), &text);
        if text.len() > act::FILE_BYTES {
            let (name, limit) = (source.name(), act::FILE_BYTES >> 20);
            return Err(Diagnostic::new(format!(
                "{name} is too large: its translation passes the limit of {limit} MiB"
            )));
        }
        let relocate = |place: &mut Place| {
            let item = origins.partition_point(|(start, _)| *start <= place.span.start).saturating_sub(1);
            *place = tokens::narrowed(origins[item].1, place.source.slice(place.span));
        };
        let reword = |mut diagnostic: Diagnostic| {
            diagnostic.place.iter_mut().for_each(relocate);
            for text in std::iter::once(&mut diagnostic.message).chain(&mut diagnostic.help) {
                let quoted =
                    |(at, part): (usize, &str)| if at % 2 == 1 { self.restored(part) } else { part.to_owned() };
                *text = text.split('`').enumerate().map(quoted).join("`");
            }
            diagnostic
        };
        let mut specification = act::read(&source, &Overrides::default()).map_err(reword)?;
        specification.warnings = specification.warnings.into_iter().map(reword).collect();
        let formulas = formulas(&specification.system, tests);
        self.restore(&mut specification, relocate);
        Ok((specification, formulas))
    }

    fn restore(&self, Specification { system, properties, .. }: &mut Specification, relocate: impl Fn(&mut Place)) {
        let condition = |atom: &Condition| Condition { text: self.restored(&atom.text), ..atom.clone() };
        for variable in &mut system.variables {
            variable.name = self.restored(&variable.name);
            variable.place.iter_mut().for_each(&relocate);
            if let Sort::Enumerated(values) = &mut variable.sort {
                *values = values.iter().map(|value| self.restored(value)).collect();
            }
        }
        for action in &mut system.actions {
            action.name = self.restored(&action.name);
            action.place.iter_mut().for_each(&relocate);
        }
        let legend = Arc::make_mut(&mut system.legend);
        legend.clauses.iter_mut().flat_map(|(place, _)| place).chain(&mut legend.fairness).for_each(&relocate);
        for meaning in &mut legend.meanings {
            for part in &mut meaning.parts {
                part.name = self.restored(&part.name);
                relocate(&mut part.place);
            }
            meaning.parts.retain(|part| !part.name.is_empty());
        }
        let mut renamed = FxHashMap::default();
        for (property, (name, text, _)) in properties.iter_mut().zip(&self.properties) {
            renamed.insert(std::mem::replace(&mut property.name, name.clone()), name);
            property.text = text.clone();
            property.formula = property.formula.map(&mut |atom| condition(atom));
            property.place.iter_mut().for_each(&relocate);
        }
        for premise in &mut legend.premises {
            premise.property = renamed[&premise.property].clone();
            premise.condition = condition(&premise.condition);
            relocate(&mut premise.place);
        }
    }

    /// `text` with the user's word for each name in it.
    fn restored(&self, text: &str) -> String {
        let pieces = text.split_inclusive(|c| !tokens::is_letter(c)).flat_map(|piece| {
            let (word, rest) = piece.split_at(piece.find(|c| !tokens::is_letter(c)).unwrap_or(piece.len()));
            [self.labels.get(word).map_or(word, String::as_str), rest]
        });
        pieces.collect()
    }
}

fn formulas(system: &System, tests: &[[Term; 2]]) -> Vec<Formula> {
    let vars: FxHashMap<_, _> = system.vars().map(|var| (system.variable(var).name.as_str(), var)).collect();
    let formula = |test: &[Term; 2]| {
        let [name, value] = test.each_ref().map(Term::to_string);
        let var = *vars.get(name.as_str())?;
        let Sort::Enumerated(values) = &system.variable(var).sort else { return None };
        Some(Formula::is(var.now(), values.iter().position(|own| *own == value)? as u32))
    };
    tests.iter().map(|test| formula(test).expect("the translation declares both")).collect()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !tokens::is_letter(c))
}
