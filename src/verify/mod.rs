//! Deciding properties.

mod confirm;
pub mod conserved;
pub mod digits;
mod label;
pub mod lint;
mod parameters;
mod race;
mod ranges;
pub mod ranking;
pub mod safety;
mod symbolic;
mod temporal;
mod turns;
mod undecided;
mod verifier;
mod witness;

pub use label::Labelling;
pub use verifier::{Decision, Engine, Options, Verifier};
pub use witness::{Example, Tail, Witness};
