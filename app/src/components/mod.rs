//! Pieces that several pages share.

pub mod chart;
pub mod code;
pub mod grid;
pub mod layout;
pub mod marks;
