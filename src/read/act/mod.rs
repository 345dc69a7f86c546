//! The Action Language.
//!
//! Text becomes a [`syntax`] tree (`parse`, `precedence`), which is then flattened in two passes.
//! The first creates the instances and their variables (`instances`). The second reads the
//! formulas (`evaluate`, `connectives`, `paths`) and composes the actions (`atomic`, `compose`,
//! `broadcast`, `counting`). Every convenience is rewritten on the way, so that no engine knows of it.

mod atomic;
mod broadcast;
mod compose;
mod connectives;
mod counting;
mod effects;
mod evaluate;
mod flatten;
mod frame;
mod instances;
mod limits;
mod names;
mod parse;
mod paths;
mod precedence;
mod properties;
mod scope;
mod sum;
pub mod syntax;
mod table;
mod value;
mod warnings;

pub use parse::{parse, parse_property};

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use self::counting::Crowd;
use self::effects::Effects;
use self::flatten::Draft;
use self::instances::{Application, Nesting};
pub(super) use self::limits::FILE_BYTES;
use self::scope::{Instance, InstanceId, Mode, Standing};
use self::syntax::{Definition, Expr, Module};
use self::table::Table;
use self::value::Value;
use super::Overrides;
use crate::budget;
use crate::model::{Formula, Legend, Sort, Specification};
use crate::source::{Diagnostic, Source, Span};

pub fn read(source: &Source, overrides: &Overrides) -> Result<Specification, Diagnostic> {
    read_with_sizes(source, overrides, &[])
}

/// Reads each counted module as a fixed number of instances, given in the order of [`Legend::crowds`].
fn read_with_sizes(source: &Source, overrides: &Overrides, sizes: &[usize]) -> Result<Specification, Diagnostic> {
    let main = parse(source)?;
    names::check(source, &main)?;
    flatten(source, &main, overrides, sizes)
}

/// Reads a tree that was made from that of a `source` which [`read`] accepts.
pub fn read_tree(source: &Source, main: &Module, overrides: &Overrides) -> Result<Specification, Diagnostic> {
    flatten(source, main, overrides, &[])
}

fn flatten(
    source: &Source,
    main: &Module,
    overrides: &Overrides,
    sizes: &[usize],
) -> Result<Specification, Diagnostic> {
    let given: Vec<_> =
        overrides.specs.iter().map(|spec| parse_property(spec).map(|expr| (spec, expr))).try_collect()?;
    let mut flattener = Flattener::new(source, main, overrides, sizes);
    budget::attempt(limits::WORK, || flattener.run(main, &given)).unwrap_or_else(|| {
        let error = source.diagnostic(flattener.at, "this is too large to flatten");
        Err(error.with_help("large ranges or divisors, several variable indices in one comparison, and quantifiers over many disjunctions are the usual causes"))
    })
}

struct Flattener<'a> {
    source: &'a Source,
    overrides: &'a Overrides,
    sizes: &'a [usize],
    /// By the span of their module, and their name.
    actions: FxHashMap<(Span, &'a str), &'a Definition>,
    /// The values of all enumerations.
    values: FxHashSet<&'a str>,

    table: Table,
    /// By the span of their first value.
    enumerations: FxHashMap<Span, Sort>,
    instances: Vec<Instance<'a>>,
    crowds: Vec<Crowd<'a>>,
    /// What ranges and `--set` add to `restrict`.
    implied: Vec<(InstanceId, Formula)>,
    checks_ranges: bool,
    settings_used: Vec<&'a str>,
    /// The spans of the names of the actions and modules that something uses.
    used: FxHashSet<Span>,
    /// Whether the first pass is over.
    laid_out: bool,

    draft: Draft<'a>,
    effects: Effects,
    /// The defines read so far; `None` while one is being read.
    defines: FxHashMap<(InstanceId, Span, Mode), Option<(Value<'a>, Effects)>>,
    /// The names of the actions being laid out.
    expanding: Vec<Span>,
    depth: usize,
    /// The item being read.
    at: Span,
}

impl<'a> Flattener<'a> {
    fn new(source: &'a Source, main: &'a Module, overrides: &'a Overrides, sizes: &'a [usize]) -> Flattener<'a> {
        let modules = main.family();
        let actions =
            modules.iter().flat_map(|m| m.actions.iter().map(|action| ((m.span, &*action.name.text), action)));
        Flattener {
            source,
            overrides,
            sizes,
            actions: actions.collect(),
            values: modules.iter().flat_map(|module| module.values()).map(|value| value.text.as_str()).collect(),
            table: Table::default(),
            enumerations: FxHashMap::default(),
            instances: Vec::new(),
            crowds: Vec::new(),
            implied: Vec::new(),
            checks_ranges: false,
            settings_used: Vec::new(),
            used: FxHashSet::default(),
            laid_out: false,
            draft: Draft::default(),
            effects: Effects::default(),
            defines: FxHashMap::default(),
            expanding: Vec::new(),
            depth: 0,
            at: main.name.span,
        }
    }

    fn run(&mut self, main: &'a Module, given: &'a [(&'a Source, Expr)]) -> Result<Specification, Diagnostic> {
        if let Some(formal) = main.formals.first() {
            return Err(self.source.diagnostic(formal.span, "the outermost module takes no formals"));
        }
        let whole = Application { module: main, home: None, parent: None, actuals: Vec::new(), span: main.name.span };
        let (_, plan) = self.instantiate(&whole, (0, Standing::One), Nesting::default())?;
        self.instantiate_crowds(given.is_empty())?;
        self.check_settings(main)?;
        self.laid_out = true;

        self.read_formulas(&plan)?;
        let mut legend = Legend::default();
        let properties = self.properties(given, &mut legend)?;
        if properties.iter().any(|property| properties::mentions_deadlock(&property.formula)) {
            legend.trades = self.flag_trades();
        }
        let system = self.system(legend);
        Ok(Specification { warnings: self.warnings(&system), system, properties })
    }

    fn check_settings(&self, main: &Module) -> Result<(), Diagnostic> {
        let Some((name, _)) =
            self.overrides.settings.iter().find(|(name, _)| !self.settings_used.contains(&name.as_str()))
        else {
            return Ok(());
        };
        let settable = main.family().into_iter().flat_map(|module| {
            let parameters = module.declarations.iter().filter(|d| d.parameterized).flat_map(|d| &d.variables);
            parameters.map(|(name, _)| &name.text).chain(module.constants.iter().map(|constant| &constant.name.text))
        });
        let settable = settable.collect_vec();
        // It may belong to a module that has no instance in this reading.
        if settable.contains(&name) {
            return Ok(());
        }
        Err(super::unknown_setting(self.source.name(), "parameter or constant", name, settable))
    }
}
