//! Finds, measures, mutates and replaces functions in six languages, on tree-sitter's syntax trees.
//! Nothing here runs the code that it reads, and nothing here does I/O.

mod constructs;
pub mod editing;
mod function;
mod language;
mod measures;
mod mutation;
mod rule;
mod tree;
mod unit;

pub use function::Function;
pub use language::Language;
pub use mutation::Mutation;
pub use rule::Rule;
pub use tree::SourceFile;
pub use unit::{Revision, Unit};
