//! A team's own tasks and instructions, which are accepted only if all of them work.

mod instructions;
mod scripted_turns;
mod suite;
mod task;

pub use instructions::read_instructions;
pub(crate) use suite::read_tasks;
pub use suite::{check_suite_name, read_suite};
