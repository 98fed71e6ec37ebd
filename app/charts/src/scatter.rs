//! A scatter plot of score against cost.

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::{
    Area, DrawResult, GRID, Look, MARGIN_BOTTOM, MARGIN_LEFT, MARGIN_TOP, TEXT, legend, render,
};

/// Room for the last label on the cost axis.
const MARGIN_RIGHT: u32 = 28;

#[derive(Clone, Debug)]
pub struct Dot {
    pub name: String,
    pub look: Look,
    pub cost: f64,
    pub score: f64,
    pub interval: Option<(f64, f64)>,
}

pub struct Scatter {
    pub title: String,
    pub x_label: &'static str,
    pub y_label: &'static str,
    /// The top of the score axis.
    pub most: f64,
    pub score_text: fn(f64) -> String,
    pub dots: Vec<Dot>,
    pub cost_text: fn(Option<f64>) -> String,
}

impl Scatter {
    pub fn svg(&self, width: u32, height: u32) -> String {
        render((width, height), |area| self.draw(area))
    }

    pub fn standalone_svg(&self) -> String {
        let entries: Vec<_> = self.dots.iter().map(|dot| (dot.look, &*dot.name)).collect();
        legend::standalone(&self.title, &entries, |plot| self.draw(plot))
    }

    fn draw(&self, area: &Area<'_>) -> DrawResult {
        let max_cost = self.dots.iter().map(|dot| dot.cost).fold(0.0, f64::max);
        let step = round_step(max_cost / 4.0);
        let max_score = self.most;
        let steps = (max_cost / step).floor() + 1.0;
        let plot = area.margin(MARGIN_TOP, MARGIN_BOTTOM, MARGIN_LEFT, MARGIN_RIGHT);
        let chart =
            ChartBuilder::on(&plot).build_cartesian_2d(0.0..steps * step, 0.0..max_score)?;
        let (left, top) = area.get_base_pixel();
        let (_, height) = area.dim_in_pixel();
        let to_pixel = |cost: f64, score: f64| {
            let (x, y) = chart.backend_coord(&(cost, score));
            (x - left, y - top)
        };
        let text = |horizontal| {
            ("sans-serif", 15).into_font().color(&TEXT).pos(Pos::new(horizontal, VPos::Center))
        };
        let score_step = round_step(max_score / 5.0);
        for score in
            (0..=(max_score / score_step + 1e-9) as u32).map(|count| f64::from(count) * score_step)
        {
            let start = to_pixel(0.0, score);
            let end = to_pixel(steps * step, score);
            area.draw(&PathElement::new([start, end], GRID))?;
            area.draw_text(&(self.score_text)(score), &text(HPos::Right), (start.0 - 8, start.1))?;
        }
        for cost in (0..=steps as u32).map(|count| f64::from(count) * step) {
            let (x, y) = to_pixel(cost, 0.0);
            area.draw_text(&(self.cost_text)(Some(cost)), &text(HPos::Center), (x, y + 15))?;
        }
        let (x, y) = to_pixel(steps * step / 2.0, max_score / 2.0);
        area.draw_text(self.x_label, &text(HPos::Center), (x, height as i32 - 9))?;
        area.draw_text(
            self.y_label,
            &text(HPos::Center).transform(FontTransform::Rotate270),
            (7, y),
        )?;
        for dot in &self.dots {
            if let Some((low, high)) = dot.interval {
                area.draw(&PathElement::new(
                    [to_pixel(dot.cost, low), to_pixel(dot.cost, high)],
                    dot.look.colour().stroke_width(2),
                ))?;
            }
            dot.look.marker(area, to_pixel(dot.cost, dot.score))?;
        }
        Ok(())
    }
}

/// Returns the smallest of 1, 2 and 5 times a power of ten that is at least `min_step`.
fn round_step(min_step: f64) -> f64 {
    if min_step <= 0.0 {
        return 1.0;
    }
    let power = 10_f64.powf(min_step.log10().floor());
    [1.0, 2.0, 5.0]
        .map(|digit| digit * power)
        .into_iter()
        .find(|step| *step >= min_step)
        .unwrap_or(10.0 * power)
}

#[cfg(test)]
mod tests {
    #[test]
    fn steps_are_round_and_free_runs_have_one_too() {
        assert_eq!([0.0, 0.013, 3.0, 70.0].map(super::round_step), [1.0, 0.02, 5.0, 100.0]);
    }
}
