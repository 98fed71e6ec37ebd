//! The title and legend of a chart that is downloaded as a file.

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::{Area, DrawResult, Look, TEXT, render};

const TITLE_HEIGHT: u32 = 46;
const ROW_HEIGHT: u32 = 20;

pub fn standalone(
    title: &str,
    entries: &[(Look, &str)],
    plot: impl FnOnce(&Area<'_>) -> DrawResult,
) -> String {
    let (width, plot_height) = (900, 400);
    let heading = TITLE_HEIGHT + ROW_HEIGHT * entries.len() as u32;
    render((width, heading + plot_height), |area| {
        area.fill(&WHITE)?;
        let (above, below) = area.split_vertically(heading);
        draw(&above, title, entries)?;
        plot(&below.margin(0, 10, 10, 10))
    })
}

fn draw(area: &Area<'_>, title: &str, entries: &[(Look, &str)]) -> DrawResult {
    let text = |size, colour| {
        ("sans-serif", size).into_font().color(colour).pos(Pos::new(HPos::Left, VPos::Center))
    };
    area.draw_text(title, &text(20, &BLACK), (14, 22))?;
    for (row, (look, name)) in entries.iter().enumerate() {
        let y = (TITLE_HEIGHT + ROW_HEIGHT * row as u32) as i32 + 4;
        look.sample(area, (24, y))?;
        area.draw_text(name, &text(15, &TEXT), (42, y))?;
    }
    Ok(())
}
