//! The parts of a page that also run in the browser.

mod chart_hover;
mod live_progress;

pub use chart_hover::{ChartHover, Readout};
pub use live_progress::{Counts, LiveProgress};
