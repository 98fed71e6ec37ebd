//! A team's own tasks and instructions, which are accepted only if all of them work.

mod instructions;
mod suite;
mod task;

pub use instructions::read_instructions;
pub use suite::{check_suite_name, read_suite};
