//! The parts of a page that also run in the browser.

mod chart_hover;
mod drop_zone;
mod live_progress;

pub use chart_hover::{ChartHover, Readout};
pub use drop_zone::DropZone;
pub use live_progress::{Counts, LiveProgress};
