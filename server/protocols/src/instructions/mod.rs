//! The refinements that can be asked for, and the questions that a judge is asked about them.

mod catalogue;
pub mod judge;

pub use catalogue::{Catalogue, is_refuted};
