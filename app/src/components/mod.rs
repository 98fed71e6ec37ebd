//! Pieces that several pages share.

pub mod cautions;
pub mod chart;
pub mod code;
pub mod form;
pub mod grid;
pub mod layout;
pub mod marks;
pub mod scatter;
pub mod scores;
