//! Reliability over time, with the changes that may explain it.

use super::{percent, points, range};
use crate::ui::{self, Html, Plot, Series, Table, TimeStyle, Tone, html};
use runtime::evidence::{Counts, Mark, MarkKind, Point, Report};
use std::cmp::Reverse;

const HOUR: i64 = 3_600_000;
const RULES_SHOWN: usize = 10;

/// The main figures, each as a label, a value and a note.
pub fn headlines(report: &Report) -> Vec<(&'static str, String, String)> {
    let Counts { calls, refused_turns, repaired_turns, input_tokens, output_tokens, .. } = report.total;
    let unknown = |label, why: &str| (label, "–".to_owned(), why.to_owned());
    let level = report.reliability.map(|trend| trend.level).or(report.total.reliability());
    let mut figures = vec![level.map_or(unknown("Reliability", "no calls were judged"), |level| {
        (
            "Reliability",
            percent(level.value),
            format!("{}; the share of {} not refused", range(level), ui::count(whole(calls), "call")),
        )
    })];
    match report.reliability {
        Some(trend) => {
            // A rate by the day would reach far beyond a short record.
            let (days, unit) = if report.step_ms < HOUR { (1.0 / 24.0, "an hour") } else { (1.0, "a day") };
            let [drift, low, high] =
                [trend.drift.value, trend.drift.low, trend.drift.high].map(|drift| points(drift * days));
            let value = if trend.drifting { drift } else { "None found".to_owned() };
            figures.push(("Drift μ", value, format!("{low} to {high} points {unit}")));
            figures.push((
                "Noise σ",
                format!("{:.3}", trend.noise.value),
                format!("{:.3} to {:.3} a call", trend.noise.low, trend.noise.high),
            ));
        }
        None => figures.push(unknown("Drift μ", "too few conversations and periods to say")),
    }
    figures.push(report.repair_rate.map_or(unknown("Repair rate", "no turn was refused"), |rate| {
        (
            "Repair rate",
            percent(rate.value),
            format!("{}; {repaired_turns} of {}", range(rate), ui::count(whole(refused_turns), "refused turn")),
        )
    }));
    let [input, output, all] =
        [input_tokens, output_tokens, input_tokens + output_tokens].map(|tokens| ui::compact(tokens as f64));
    figures.push(("Tokens", all, format!("{input} in, {output} out")));
    figures
}

pub(crate) fn sections(report: &Report) -> Html {
    let stats = headlines(report).into_iter().map(|(label, value, note)| ui::stat(label, value, note));
    let calls = plot(
        report,
        "Calls",
        [
            ("Allowed", Tone::Good, |point| (point.counts.calls - point.counts.held - point.counts.refused) as f64),
            ("Held", Tone::Wait, |point| point.counts.held as f64),
            ("Refused", Tone::Bad, |point| point.counts.refused as f64),
        ],
    );
    let tokens = plot(
        report,
        "Tokens",
        [
            ("Input", Tone::Accent, |point| point.counts.input_tokens as f64),
            ("Output", Tone::Plain, |point| point.counts.output_tokens as f64),
        ],
    );
    let bars = [calls, tokens].map(|plot| ui::card(plot.label, plot.legend(), plot.bars()));
    html!(
        r#"<div class="stats">{}</div>{}{}<div class="pair">{}</div>{}{}"#,
        stats.collect::<Html>(),
        reliability(report),
        marks(report),
        Html::from_iter(bars),
        models(report),
        rules(report),
    )
}

/// A series' name, its colour, and its value at a point.
type Measure = (&'static str, Tone, fn(&Point) -> f64);

fn plot<const N: usize>(report: &Report, label: &'static str, measures: [Measure; N]) -> Plot {
    let axis = if report.step_ms < HOUR { TimeStyle::Clock } else { TimeStyle::Day };
    let series =
        |(name, tone, measure): Measure| Series { name, tone, values: report.points.iter().map(measure).collect() };
    let points = report.points.iter().map(|point| (ui::time(point.at, axis), ui::time(point.at, TimeStyle::Full)));
    Plot { label, points: points.collect(), series: measures.map(series).into() }
}

fn reliability(report: &Report) -> Html {
    let plot = plot(
        report,
        "Calls not refused, %",
        [
            ("Observed", Tone::Good, |point| point.reliability.map_or(f64::NAN, |share| share.value * 100.0)),
            ("Trend", Tone::Accent, |point| point.fitted.map_or(f64::NAN, |share| share * 100.0)),
        ],
    );
    let interval = |point: &Point| point.reliability.map(|share| (share.low * 100.0, share.high * 100.0));
    let start = report.points.first().map_or(0, |first| first.at);
    let marks = report.marks.iter().map(|mark| (mark.at - start).max(0) as f64 / report.step_ms as f64);
    let chart = plot.with_intervals(&Vec::from_iter(report.points.iter().map(interval)), &Vec::from_iter(marks));
    ui::card(plot.label, plot.legend(), chart)
}

fn marks(report: &Report) -> Html {
    let row = |(number, mark): (usize, &Mark)| {
        let kind = if mark.kind == MarkKind::Model { "Model" } else { "Rules" };
        let what = html!("<b>{}</b> {} <code>{}</code>", number, kind, &mark.name);
        [what, ui::time(mark.at, TimeStyle::Full), number_of(mark.after.calls), share_of(&mark.after)]
    };
    let columns = [
        ("Change", "wide wraps"),
        ("When", "minor faint"),
        ("Calls until the next", "number"),
        ("Not refused", "number"),
    ];
    table("Changes of model and rules", Table::new(columns).rows((1..).zip(&report.marks).map(row)))
}

fn models(report: &Report) -> Html {
    let row = |(name, counts): (&String, &Counts)| {
        let tokens = number_of(counts.input_tokens + counts.output_tokens);
        [
            html!("<code>{}</code>", name),
            number_of(counts.model_requests),
            tokens,
            number_of(counts.calls),
            share_of(counts),
        ]
    };
    let columns = [
        ("Model", "wide"),
        ("Requests", "number minor"),
        ("Tokens", "number minor"),
        ("Calls", "number"),
        ("Not refused", "number"),
    ];
    table("Models", Table::new(columns).rows(report.models.iter().map(row)))
}

fn rules(report: &Report) -> Html {
    let mut rules = Vec::from_iter(&report.rules);
    rules.sort_by_key(|(_, refused)| Reverse(**refused));
    let row = |(name, refused): (&String, &u64)| {
        [html!("<code>{}</code>", name), ui::meter(whole(*refused), whole(report.total.refused)), number_of(*refused)]
    };
    let columns = [("Rule", ""), ("", "wide"), ("Refused", "number")];
    table("Rules that refuse most", Table::new(columns).rows(rules.into_iter().take(RULES_SHOWN).map(row)))
}

/// Nothing, if it has no rows.
fn table<const N: usize>(title: &str, table: Table<N>) -> Html {
    Some(table.or(Html::default())).filter(|table| !table.is_empty()).map(|table| ui::card(title, "", table)).into()
}

fn whole(count: u64) -> i64 {
    count.try_into().unwrap_or(i64::MAX)
}

fn number_of(count: u64) -> Html {
    ui::number(whole(count)).into()
}

fn share_of(counts: &Counts) -> Html {
    counts.reliability().map_or("–".into(), |share| html!("{}<small>{}</small>", percent(share.value), range(share)))
}
