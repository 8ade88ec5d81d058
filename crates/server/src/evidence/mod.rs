//! The reliability report as a page, for the console and as a file that stands alone.

mod divergence;
mod report;

pub use report::headlines;
pub(crate) use report::sections;

use crate::ui::{self, TimeStyle, html};
use runtime::evidence::{Divergence, Estimate, Report};

/// One HTML file, with no script and nothing to fetch.
pub fn report_page(report: &Report, divergence: Option<&Divergence>) -> String {
    let span = report.points.first().zip(report.points.last()).map(|(first, last)| {
        let (start, end) = (ui::time(first.at, TimeStyle::Full), ui::time(last.at + report.step_ms, TimeStyle::Full));
        html!("From {} to {}. Intervals are 95%.", start, end)
    });
    let heading = ui::heading("Reliability", span, "");
    ui::standalone(
        "Seamgate: reliability",
        html!("{}{}{}", heading, sections(report), divergence.map(divergence::sections)),
    )
}

fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

fn range(share: Estimate) -> String {
    format!("{} to {}", percent(share.low), percent(share.high))
}

/// A change in a share, in percentage points.
fn points(change: f64) -> String {
    let places = if (change * 100.0).abs() < 0.1 { 3 } else { 2 };
    format!("{:+.places$}", change * 100.0)
}
