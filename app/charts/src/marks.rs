//! Lines, bands and markers.

use plotters::prelude::*;

use crate::{Area, Curve, DrawResult, render};

/// Okabe and Ito's colours, which colour-blind readers can tell apart, and a grey.
const PALETTE: [RGBColor; 7] = [
    RGBColor(0x00, 0x72, 0xB2),
    RGBColor(0xD5, 0x5E, 0x00),
    RGBColor(0x00, 0x9E, 0x73),
    RGBColor(0xCC, 0x79, 0xA7),
    RGBColor(0xE6, 0x9F, 0x00),
    RGBColor(0x56, 0xB4, 0xE9),
    RGBColor(0x85, 0x85, 0x85),
];

/// A function that maps a turn and a share to a pixel.
pub type ToPixel<'a> = &'a dyn Fn(f64, f64) -> (i32, i32);

/// A series' colour and marker. Seven colours and four markers give 28 looks before one repeats.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Look(pub u32);

impl Look {
    pub const COUNT: u32 = 28;

    pub(crate) fn colour(self) -> RGBColor {
        PALETTE[self.0 as usize % PALETTE.len()]
    }

    pub(crate) fn marker(self, area: &Area<'_>, (x, y): (i32, i32)) -> DrawResult {
        let corners: &[(i32, i32)] = match self.0 % 4 {
            0 => return area.draw(&Circle::new((x, y), 4, self.colour().filled())),
            1 => &[(-4, -4), (4, -4), (4, 4), (-4, 4)],
            2 => &[(0, -5), (5, 4), (-5, 4)],
            _ => &[(0, -5), (5, 0), (0, 5), (-5, 0)],
        };
        let corners: Vec<_> = corners.iter().map(|(dx, dy)| (x + dx, y + dy)).collect();
        area.draw(&Polygon::new(corners, self.colour().filled()))
    }

    pub(crate) fn sample(self, area: &Area<'_>, (x, y): (i32, i32)) -> DrawResult {
        area.draw(&PathElement::new([(x - 10, y), (x + 10, y)], self.colour().stroke_width(2)))?;
        self.marker(area, (x, y))
    }
}

/// Renders a short piece of a curve, for a legend.
pub fn swatch(look: Look) -> String {
    render((22, 12), |area| look.sample(area, (11, 6)))
}

/// Splits a series at its gaps, and pairs each value with its turn.
fn segments<T: Copy>(series: impl Iterator<Item = Option<T>>) -> Vec<Vec<(f64, T)>> {
    let numbered: Vec<_> =
        series.enumerate().map(|(turn, value)| Some((turn as f64, value?))).collect();
    let parts = numbered.split(Option::is_none).filter(|part| !part.is_empty());
    parts.map(|part| part.iter().flatten().copied().collect()).collect()
}

pub fn line(area: &Area<'_>, curve: &Curve, to_pixel: ToPixel<'_>, markers: bool) -> DrawResult {
    for segment in segments(curve.points.iter().copied()) {
        let pixels: Vec<_> =
            segment.iter().map(|(turn, point)| to_pixel(*turn, point.value)).collect();
        area.draw(&PathElement::new(pixels.clone(), curve.look.colour().stroke_width(2)))?;
        // A point between two gaps has no line to show it.
        if markers || pixels.len() == 1 {
            pixels.into_iter().try_for_each(|pixel| curve.look.marker(area, pixel))?;
        }
    }
    Ok(())
}

pub fn band(area: &Area<'_>, curve: &Curve, to_pixel: ToPixel<'_>) -> DrawResult {
    for mut segment in segments(curve.points.iter().map(|point| point.as_ref()?.interval)) {
        if let [(turn, interval)] = segment[..] {
            segment = vec![(turn - 0.05, interval), (turn + 0.05, interval)];
        }
        let upper = segment.iter().map(|(turn, (_, high))| to_pixel(*turn, *high));
        let lower = segment.iter().rev().map(|(turn, (low, _))| to_pixel(*turn, *low));
        area.draw(&Polygon::new(
            upper.chain(lower).collect::<Vec<_>>(),
            curve.look.colour().mix(0.12),
        ))?;
    }
    Ok(())
}
