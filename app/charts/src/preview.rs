//! The image that chat and mail programs show beside a link. They show no SVG, so it is a PNG.

use std::error::Error;
use std::sync::Once;

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::{GRID, Look, TEXT};

/// This is the size that Open Graph recommends.
const WIDTH: u32 = 1200;
const HEIGHT: u32 = 630;
const MARGIN: i32 = 60;
const MAX_BARS: usize = 5;
const FONT: &str = "preview";
const INK: RGBColor = RGBColor(0x17, 0x1C, 0x24);
const ACCENT: RGBColor = RGBColor(0x24, 0x53, 0xC4);

type Canvas<'a> = DrawingArea<BitMapBackend<'a>, Shift>;
type Drawn<T = ()> = Result<T, Box<dyn Error>>;

pub struct Preview {
    pub title: String,
    pub answer: String,
    /// What the bars measure.
    pub caption: String,
    pub bars: Vec<PreviewBar>,
}

pub struct PreviewBar {
    pub name: String,
    pub look: Look,
    /// The bar's length and its interval, each from 0 to 1.
    pub share: f64,
    pub interval: Option<(f64, f64)>,
    pub text: String,
}

impl Preview {
    pub fn png(&self) -> Vec<u8> {
        static REGISTER: Once = Once::new();
        REGISTER.call_once(|| {
            for (style, font) in [
                (FontStyle::Normal, dejavu::sans::regular()),
                (FontStyle::Bold, dejavu::sans::bold()),
            ] {
                assert!(
                    plotters::style::register_font(FONT, style, font).is_ok(),
                    "the font is built in"
                );
            }
        });
        self.encode().expect("drawing in memory cannot fail")
    }

    fn encode(&self) -> Drawn<Vec<u8>> {
        let mut pixels = vec![0; (3 * WIDTH * HEIGHT) as usize];
        self.draw(&BitMapBackend::with_buffer(&mut pixels, (WIDTH, HEIGHT)).into_drawing_area())?;
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, WIDTH, HEIGHT);
        encoder.set_color(png::ColorType::Rgb);
        encoder.set_compression(png::Compression::Fast);
        encoder.write_header()?.write_image_data(&pixels)?;
        Ok(file)
    }

    fn draw(&self, canvas: &Canvas<'_>) -> Drawn {
        let right = WIDTH as i32 - MARGIN;
        let text = |size, weight, colour| {
            (FONT, size, weight).into_font().color(colour).pos(Pos::new(HPos::Left, VPos::Top))
        };
        let rectangle = |corners: [(i32, i32); 2], colour: RGBColor| {
            canvas.draw(&Rectangle::new(corners, colour.filled()))
        };
        canvas.fill(&WHITE)?;
        rectangle([(0, 0), (WIDTH as i32, 10)], ACCENT)?;
        canvas.draw_text(
            "Turnproof decision record",
            &text(26, FontStyle::Bold, &ACCENT),
            (MARGIN, 44),
        )?;
        write(canvas, &self.title, &text(48, FontStyle::Bold, &INK), (88, right), 1)?;
        write(canvas, &self.answer, &text(27, FontStyle::Normal, &INK), (154, right), 4)?;

        let more = self.bars.len().saturating_sub(MAX_BARS);
        let caption = if more > 0 {
            format!("{}; {more} more inside", self.caption)
        } else {
            self.caption.clone()
        };
        write(canvas, &caption, &text(21, FontStyle::Normal, &TEXT), (314, right), 1)?;
        let across = |share: f64| 540 + (share.clamp(0.0, 1.0) * 480.0) as i32;
        for (bar, top) in self.bars.iter().take(MAX_BARS).zip((354..).step_by(50)) {
            write(
                canvas,
                &bar.name,
                &text(27, FontStyle::Normal, &INK),
                (top, across(0.0) - 20),
                1,
            )?;
            rectangle([(across(0.0), top), (across(1.0), top + 26)], GRID)?;
            rectangle([(across(0.0), top), (across(bar.share), top + 26)], bar.look.colour())?;
            if let Some((low, high)) = bar.interval {
                rectangle([(across(low), top + 12), (across(high), top + 14)], INK)?;
            }
            canvas.draw_text(
                &bar.text,
                &text(27, FontStyle::Bold, &INK),
                (across(1.0) + 20, top),
            )?;
        }
        Ok(())
    }
}

/// Writes text from the left margin, wrapped at `right`. What does not fit ends in an ellipsis.
fn write(
    canvas: &Canvas<'_>,
    text: &str,
    style: &TextStyle<'_>,
    (top, right): (i32, i32),
    max_lines: i32,
) -> Drawn {
    let fits = |line: &str| {
        canvas
            .estimate_text_size(&format!("{line}…"), style)
            .is_ok_and(|(width, _)| MARGIN + width as i32 <= right)
    };
    let mut rest = text;
    for number in 0..max_lines {
        let ends: Vec<_> =
            rest.char_indices().map(|(at, letter)| at + letter.len_utf8()).take(200).collect();
        let end =
            ends[..ends.partition_point(|end| fits(&rest[..*end]))].last().copied().unwrap_or(0);
        let line = if end == rest.len() {
            std::mem::take(&mut rest).to_owned()
        } else if number + 1 == max_lines {
            format!("{}…", rest[..end].trim_end())
        } else {
            let (line, later) = rest.split_at(rest[..end].rfind(' ').unwrap_or(end));
            rest = later.trim_start();
            line.to_owned()
        };
        canvas.draw_text(&line, style, (MARGIN, top + number * 35))?;
    }
    Ok(())
}
