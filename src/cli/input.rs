//! The options that say which model to read, and how.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use itertools::Itertools;

use crate::read::Overrides;
use crate::source::{Diagnostic, Source};

#[derive(Args, Clone)]
pub struct Input {
    /// The model
    pub file: PathBuf,
    /// The language of the model, if its extension does not say
    #[arg(long = "input", value_name = "KIND", ignore_case = true)]
    kind: Option<Kind>,
    /// Use only this property (repeatable)
    #[arg(long = "property", value_name = "NAME")]
    properties: Vec<String>,
    /// Use this formula in place of the file's properties (repeatable)
    #[arg(long = "spec", value_name = "FORMULA", allow_hyphen_values = true)]
    specs: Vec<String>,
    /// Fix parameters or constants, as in n=3,m=4 (repeatable); `alv check` sweeps a range such as n=2..8
    #[arg(long = "set", value_name = "NAME=VALUE", value_delimiter = ',', value_parser = setting)]
    settings: Vec<(String, String)>,
}

/// A variant's name and aliases are also the extensions that pick it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Kind {
    /// Action Language
    Act,
    /// MIST counter system
    Spec,
    /// Linear Horn clauses
    #[value(alias = "horn")]
    Smt2,
    /// Murphi or FHP-Murphi
    #[value(aliases = ["m", "mur"])]
    Murphi,
    /// A Markov chain in the PRISM language
    #[value(alias = "pm")]
    Prism,
    /// A W3C SCXML statechart
    Scxml,
    /// SCR tables in Markdown
    #[value(aliases = ["md", "markdown"])]
    Scr,
}

fn setting(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}

impl Input {
    pub fn kind(&self) -> Result<Kind, Diagnostic> {
        let by_extension = || Kind::from_str(self.file.extension()?.to_str()?, true).ok();
        self.kind.or_else(by_extension).ok_or_else(|| {
            Diagnostic::new(format!("the extension of {} names no input language", self.file.display()))
                .with_help("name the language with --input; `alv check --help` lists them")
        })
    }

    /// Refuses to write over the model.
    pub fn spare(&self, outputs: &[&Option<PathBuf>]) -> Result<(), Diagnostic> {
        let mut existing = outputs.iter().filter_map(|path| path.as_deref()?.canonicalize().ok());
        if existing.any(|path| self.file.canonicalize().is_ok_and(|own| own == path)) {
            return Err(Diagnostic::new(format!("{} is the model, so it is not overwritten", self.file.display())));
        }
        Ok(())
    }

    pub fn source(&self) -> Result<Source, Diagnostic> {
        self.settings().and_then(|_| Source::read(&self.file))
    }

    pub fn settings(&self) -> Result<&[(String, String)], Diagnostic> {
        match self.settings.iter().map(|(name, _)| name).duplicates().next() {
            Some(name) => Err(Diagnostic::new(format!("--set: `{name}` is set twice"))),
            None => Ok(&self.settings),
        }
    }

    pub fn overrides(&self) -> Overrides {
        let specs = self.specs.iter().map(|text| Source::new("--spec", text)).collect();
        Overrides { settings: self.settings.clone(), specs }
    }

    pub fn names_properties(&self) -> bool {
        !self.properties.is_empty() || !self.specs.is_empty()
    }

    /// Keeps the properties that `--property` names, or all if it names none.
    pub fn select<P>(&self, properties: &mut Vec<P>, name: impl Fn(&P) -> &str) -> Result<(), Diagnostic> {
        if let Some(missing) = self.properties.iter().find(|wanted| properties.iter().all(|p| name(p) != *wanted)) {
            let error = Diagnostic::new(format!("{} has no property `{missing}`", self.file.display()));
            return Err(error.suggesting(missing, properties.iter().map(&name)));
        }
        properties.retain(|p| self.properties.is_empty() || self.properties.iter().any(|wanted| wanted == name(p)));
        Ok(())
    }
}
