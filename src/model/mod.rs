//! Relational systems: variables, an initial condition and actions, kept as shared formulas.

mod cases;
mod cube;
mod fold;
mod formula;
mod guards;
mod legend;
mod print;
mod proof;
mod prover;
mod quantifiers;
mod replay;
mod roster;
mod run;
mod shape;
mod simplify;
mod state;
mod steps;
mod symmetry;
mod system;
mod trace;

pub use cases::{Case, Values, assignments, cases, factors, pinned};
pub use cube::{Cube, Literal, implicant, project};
pub use formula::{Formula, Node};
pub use guards::Guards;
pub use legend::{Crowd, Legend, Meaning, Move, Part, Premise, WithSizes};
pub use proof::{Argument, Claim, Justice, Proof, Response};
pub use prover::{Prover, gate, is_satisfiable, satisfy};
pub use quantifiers::exists;
pub use run::{Leg, Run, RunEnding, Step};
pub use simplify::Simplifier;
pub use state::State;
pub use steps::Restriction;
pub use symmetry::Symmetry;
pub use system::{Action, Condition, FairAction, Property, Role, Sort, Sorts, Specification, System, Var, Variable};
