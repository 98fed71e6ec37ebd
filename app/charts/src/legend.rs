//! The title and legend of a chart that leaves its page.

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::{Area, Curve, Drawn, TEXT};

const TITLE_HEIGHT: u32 = 46;
const ROW_HEIGHT: u32 = 20;

pub fn height(curves: &[Curve]) -> u32 {
    TITLE_HEIGHT + ROW_HEIGHT * curves.len() as u32
}

pub fn draw(area: &Area<'_>, title: &str, curves: &[Curve]) -> Drawn {
    let text = |size, colour| {
        ("sans-serif", size).into_font().color(colour).pos(Pos::new(HPos::Left, VPos::Center))
    };
    area.draw_text(title, &text(20, &BLACK), (14, 22))?;
    for (row, curve) in curves.iter().enumerate() {
        let y = (TITLE_HEIGHT + ROW_HEIGHT * row as u32) as i32 + 4;
        curve.look.sample(area, (24, y))?;
        area.draw_text(&curve.name, &text(15, &TEXT), (42, y))?;
    }
    Ok(())
}
