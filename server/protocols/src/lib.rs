//! What to say next in a conversation, as pure functions. The engine does all the I/O.

pub mod codechat;
mod message;

pub use message::{Message, Role};
