//! What backs a verdict on a relational system: certificates, and answers in the terms of Horn clauses.

use std::path::PathBuf;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::output;
use crate::model::{Property, System};
use crate::outcome::{Board, Verdict};
use crate::read::horn::Horn;
use crate::source::Diagnostic;
use crate::translate;
use crate::verify::Decision;

#[derive(Default)]
pub struct Evidence {
    /// Where to write certificates.
    folder: Option<PathBuf>,
    horn: Option<Horn>,
    /// The results are printed as a Horn solver prints them.
    as_solver: bool,
    /// Each finding is to have the invariant of its proof.
    pub shows_invariants: bool,
    /// The names of the files written, in lower case, since some file systems ignore it.
    written: FxHashSet<String>,
}

impl Evidence {
    pub fn new(folder: Option<PathBuf>, horn: Option<Horn>, as_solver: bool) -> Result<Evidence, Diagnostic> {
        if let Some(folder) = &folder {
            let failure = |cause| Diagnostic::new(format!("cannot make the folder {}: {cause}", folder.display()));
            std::fs::create_dir_all(folder).map_err(failure)?;
        }
        Ok(Evidence { folder, horn, as_solver, ..Evidence::default() })
    }

    /// Completes the finding that has been posted for a final decision.
    pub fn add(
        &mut self,
        system: &System,
        property: &Property,
        decision: &Decision,
        board: &Board,
    ) -> Result<(), Diagnostic> {
        if let Some(proof) = decision.proof.as_ref().filter(|_| self.shows_invariants) {
            let text = proof.invariant.conjuncts().into_iter().map(|part| system.show(part)).unique().join("\n");
            board
                .report()
                .invariants
                .push((property.name.clone(), if text.is_empty() { "true".to_owned() } else { text }));
        }
        let certificate = match (&mut self.horn, &decision.proof, &decision.run) {
            (Some(horn), Some(proof), _) if self.folder.is_some() || self.as_solver && horn.problem.wants_model => {
                let solution = horn.solution(&proof.invariant);
                board.report().model = horn.problem.wants_model.then(|| translate::horn::model(horn, &solution));
                Some(translate::horn::certificate(horn, &solution))
            }
            (Some(horn), _, Some(run)) if !self.as_solver => {
                // If time ends meanwhile, no trace is better than one in our own names.
                let simplified = board.report().findings[0].trace.take();
                let derivation = horn.derivation(run);
                debug_assert!(derivation.is_some(), "a run of the simplified clauses is none of the original ones");
                board.report().findings[0].trace = derivation.or(simplified);
                None
            }
            (None, Some(proof), _) if self.folder.is_some() => {
                Some(translate::certificate::certificate(system, property, proof))
            }
            _ => None,
        };
        match (self.folder.clone(), certificate) {
            (Some(folder), Some(text)) => output::write_file(&folder.join(self.file_name(&property.name)), &text),
            (Some(_), None) if decision.verdict == Verdict::Holds => {
                let mut report = board.report();
                let finding = report.findings.iter_mut().filter(|finding| finding.name == property.name);
                finding.for_each(|finding| finding.notes.push("no certificate was written for it".to_owned()));
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// A name that stays inside the folder and that no other property has.
    fn file_name(&mut self, property: &str) -> String {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "_.-[]".contains(c);
        let plain: String = property
            .trim_start_matches(['.', '-'])
            .chars()
            .take(200)
            .map(|c| if is_plain(c) { c } else { '_' })
            .collect();
        let mut name = format!("{plain}.smt2");
        for count in 2.. {
            if self.written.insert(name.to_lowercase()) {
                break;
            }
            name = format!("{plain}-{count}.smt2");
        }
        name
    }
}
