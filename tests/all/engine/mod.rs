//! The fixpoint engine on composite sets: against enumeration, and on infinite systems with known answers.

mod digits;
mod enumerated;
mod finite;
mod infinite;
mod random;
mod sets;

use std::sync::Arc;

use alv::model::{Property, System};
use alv::read::{Overrides, act};
use alv::source::Source;
use alv::verify::{Decision, Options, Verifier};

fn read(items: &str) -> (Arc<System>, Vec<Property>) {
    let source = Source::new("test.act", &format!("module main() {items}\nendmodule"));
    let specification = act::read(&source, &Overrides::default()).unwrap_or_else(|error| panic!("{error}"));
    (Arc::new(specification.system), specification.properties)
}

fn decide(system: &Arc<System>, properties: &[Property], options: Options) -> Vec<Decision> {
    let mut decisions = vec![None; properties.len()];
    let mut verifier = Verifier::new(Arc::clone(system), options).unwrap();
    verifier.decide(properties, |at, decision| decisions[at] = Some(decision.clone()));
    decisions.into_iter().flatten().collect()
}
