//! Models as Action Language text; models and proofs in SMT-LIB 2, for other solvers.

pub mod act;
pub mod certificate;
mod function;
pub mod horn;
mod smt;
mod vocabulary;
