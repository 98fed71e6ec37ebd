//! What to say next in a conversation, as pure functions. The engine does all the I/O.

pub mod codechat;
pub mod codeif;
pub mod history;
mod message;

pub use message::{Message, Role};
