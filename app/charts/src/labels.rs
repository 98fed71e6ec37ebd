//! Each curve's name, beside its end.

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::marks::ToPixel;
use crate::{Area, Curve, DrawResult, TEXT};

/// The room for the names, in pixels. `style/charts.css` allows for it.
pub const WIDTH: u32 = 210;
const MAX_CHARS: usize = 26;
const LINE_HEIGHT: i32 = 18;

pub fn draw(
    area: &Area<'_>,
    curves: &[Curve],
    position: usize,
    to_pixel: ToPixel<'_>,
) -> DrawResult {
    let end = |curve: &Curve| Some(to_pixel(0.0, curve.points.iter().flatten().last()?.value).1);
    let wanted: Vec<_> = curves.iter().map(end).collect();
    let Some(y) =
        spread(&wanted, to_pixel(0.0, 1.0).1, to_pixel(0.0, 0.0).1 + LINE_HEIGHT)[position]
    else {
        return Ok(());
    };
    let x = (area.dim_in_pixel().0 - WIDTH) as i32;
    curves[position].look.marker(area, (x + 4, y))?;
    let style = ("sans-serif", 15).into_font().color(&TEXT).pos(Pos::new(HPos::Left, VPos::Center));
    area.draw_text(&shortened(&curves[position].name), &style, (x + 15, y))
}

/// Moves labels apart, in their order and between `top` and `bottom`, until none overlaps.
fn spread(wanted: &[Option<i32>], top: i32, bottom: i32) -> Vec<Option<i32>> {
    let mut order: Vec<_> =
        wanted.iter().enumerate().filter_map(|(at, y)| Some(((*y)?, at))).collect();
    order.sort_unstable();
    let step = LINE_HEIGHT.min((bottom - top) / order.len().max(1) as i32);
    let (mut placed, mut next) = (vec![None; wanted.len()], top);
    for (below, (y, at)) in (0..order.len() as i32).rev().zip(order) {
        let y = y.max(next).min(bottom - step * below);
        placed[at] = Some(y);
        next = y + step;
    }
    placed
}

/// Cuts the middle out of a long name, since names often differ only at their ends.
fn shortened(name: &str) -> String {
    let letters: Vec<char> = name.chars().collect();
    if letters.len() <= MAX_CHARS {
        return name.into();
    }
    let half = MAX_CHARS / 2;
    letters[..half].iter().chain(&['…']).chain(&letters[letters.len() + 1 - half..]).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn labels_that_end_together_at_the_bottom_are_moved_up_in_order() {
        let placed = super::spread(&[Some(200), None, Some(50), Some(200), Some(195)], 0, 200);
        assert_eq!(placed, [Some(182), None, Some(50), Some(200), Some(164)]);
    }
}
