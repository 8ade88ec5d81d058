//! Charts. The marks are an SVG that stretches to fit; labels and tooltips are HTML over it, so text keeps its size.

use super::{Html, Tone, compact, html};
use askama::Template;

/// The drawing's height in its own units. Each point is one unit wide.
const HEIGHT: f64 = 100.0;
const MOST_AXIS_LABELS: usize = 6;

pub struct Series {
    pub name: &'static str,
    pub tone: Tone,
    /// One for each point of the plot. A line passes over one that is NaN.
    pub values: Vec<f64>,
}

pub struct Plot {
    /// Says what it shows, to someone who cannot see it.
    pub label: &'static str,
    /// For each point, its label on the axis and the title of its tooltip.
    pub points: Vec<(Html, Html)>,
    pub series: Vec<Series>,
}

#[derive(Template)]
#[template(path = "ui/plot.html")]
struct Drawn<'p> {
    plot: &'p Plot,
    marks: Html,
    /// Drawn over the marks, and not stretched with them.
    overlay: Html,
    ticks: [String; 3],
    label_every: usize,
}

struct Scale {
    low: f64,
    high: f64,
}

impl Scale {
    /// From zero or below, to round numbers.
    fn covering(values: impl Iterator<Item = f64>) -> Self {
        let (low, high) = values.fold((0.0, 0.0), |(low, high), value| (value.min(low), value.max(high)));
        Self { low: if low < 0.0 { -round_up(-low) } else { 0.0 }, high: if high > 0.0 { round_up(high) } else { 1.0 } }
    }

    /// Just wide enough, between multiples of a round number.
    fn fitting(values: impl Iterator<Item = f64>) -> Self {
        let (low, high) = values.fold((f64::NAN, f64::NAN), |(low, high), value| (value.min(low), value.max(high)));
        let unit = 10_f64.powf((high - low).log10().floor());
        if low < high {
            Self { low: (low / unit).floor() * unit, high: (high / unit).ceil() * unit }
        } else {
            Self::covering([high].into_iter())
        }
    }

    fn y(&self, value: f64) -> f64 {
        HEIGHT * (self.high - value) / (self.high - self.low)
    }
}

impl Series {
    fn line(&self, scale: &Scale) -> Html {
        let known = self.values.iter().enumerate().filter(|(_, value)| !value.is_nan());
        let points: String = known.map(|(point, value)| format!("{point}.5,{:.2} ", scale.y(*value))).collect();
        html!(r#"<polyline class="{}" points="{}"/>"#, self.tone.class(), points)
    }
}

fn round_up(value: f64) -> f64 {
    let unit = 10_f64.powf(value.log10().floor());
    [1.0, 2.0, 3.0, 4.0, 6.0, 8.0]
        .into_iter()
        .map(|step| step * unit)
        .find(|round| *round >= value)
        .unwrap_or(10.0 * unit)
}

impl Plot {
    /// The series stacked, the first at the bottom. Values must not be negative.
    pub fn bars(&self) -> Html {
        let total = |point: usize| self.series.iter().filter_map(|series| series.values.get(point)).sum();
        let scale = Scale::covering((0..self.points.len()).map(total));
        let mut stacked = vec![0.0; self.points.len()];
        let layer = |series: &Series| {
            let mut path = String::new();
            for (point, (value, below)) in
                series.values.iter().zip(&mut stacked).enumerate().filter(|(_, (value, _))| **value > 0.0)
            {
                path += &format!("M{point}.16 {:.2}h.68V{:.2}h-.68z", scale.y(*below), scale.y(*below + value));
                *below += value;
            }
            html!(r#"<path class="bars {}" d="{}"/>"#, series.tone.class(), path)
        };
        self.draw(self.series.iter().map(layer).collect(), &scale)
    }

    pub fn lines(&self) -> Html {
        let scale = Scale::covering(self.series.iter().flat_map(|series| &series.values).copied());
        self.draw(self.series.iter().map(|series| series.line(&scale)).collect(), &scale)
    }

    /// Lines over a range at each point, on a scale that need not start at zero. Each of `marks` is a numbered
    /// upright, placed in points from the left edge.
    pub fn with_intervals(&self, intervals: &[Option<(f64, f64)>], marks: &[f64]) -> Html {
        let ends = intervals.iter().flatten().flat_map(|(low, high)| [low, high]);
        let scale = Scale::fitting(self.series.iter().flat_map(|series| &series.values).chain(ends).copied());
        let range = |(point, interval): (usize, &Option<(f64, f64)>)| {
            interval.map(|(low, high)| format!("M{point}.16 {:.2}h.68V{:.2}h-.68z", scale.y(low), scale.y(high)))
        };
        let ranges = html!(
            r#"<path class="ranges" d="{}"/>"#,
            intervals.iter().enumerate().filter_map(range).collect::<String>()
        );
        let across = |at: &f64| format!("{:.2}%", 100.0 * (at / self.points.len() as f64).min(1.0));
        let mark = |(number, at): (usize, &f64)| {
            html!(
                r#"<line x1="{0}" x2="{0}" y2="100%"/><text x="{0}" y="{1}" dx="4">{2}</text>"#,
                across(at),
                10 + (number - 1) % 3 * 13,
                number
            )
        };
        let uprights = html!(r#"<svg class="uprights">{}</svg>"#, (1..).zip(marks).map(mark).collect::<Html>());
        let lines = self.series.iter().map(|series| series.line(&scale));
        self.draw_under(uprights, [ranges].into_iter().chain(lines).collect(), &scale)
    }

    pub fn legend(&self) -> Html {
        let key = |series: &Series| html!(r#"<span class="key {}">{}</span>"#, series.tone.class(), series.name);
        html!(r#"<div class="legend">{}</div>"#, self.series.iter().map(key).collect::<Html>())
    }

    fn draw(&self, marks: Html, scale: &Scale) -> Html {
        self.draw_under(Html::default(), marks, scale)
    }

    fn draw_under(&self, overlay: Html, marks: Html, scale: &Scale) -> Html {
        let ticks = [scale.high, scale.high.midpoint(scale.low), scale.low].map(compact);
        Html::of(&Drawn {
            plot: self,
            marks,
            overlay,
            ticks,
            label_every: self.points.len().div_ceil(MOST_AXIS_LABELS).max(1),
        })
    }

    fn reading(series: &Series, point: &usize) -> String {
        series.values.get(*point).copied().filter(|value| !value.is_nan()).map(compact).unwrap_or_default()
    }
}
