//! What the agents have been doing, and what the rules made of it.

use super::{Routes, Section};
use crate::console::visit::{Page, Visit};
use crate::ui::{self, Html, Icon, Plot, Series, Table, TimeStyle, Tone, html};
use askama::Template;
use axum::Router;
use axum::extract::Query;
use axum::routing::get;
use runtime::operator::{Bucket, Count, Overview, Period};
use serde::Deserialize;

const RULES_SHOWN: usize = 6;

pub(super) const SECTION: Section =
    Section { label: "Overview", path: "/console", icon: Icon::CHART, key: 'o', routes };

fn routes() -> Routes {
    Router::new().route("/console", get(show))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Asked {
    period: Period,
}

#[derive(Template)]
#[template(path = "overview.html")]
struct View {
    period: Period,
    overview: Overview,
    /// Whether the ledger has no conversation at all yet.
    is_new: bool,
}

async fn show(visit: Visit, Query(Asked { period }): Query<Asked>) -> Page {
    let overview = visit.operator.overview(period).await?;
    let is_quiet = overview.total.enforced.total() + overview.total.observed.total() == 0;
    let is_new = is_quiet && visit.operator.conversations(None, 8).await?.conversations.is_empty();
    visit.page(&SECTION, "Overview", Html::of(&View { period, overview, is_new })).await
}

/// A series' name, its colour, and its value in a bucket.
type Measure = (&'static str, Tone, fn(&Bucket) -> i64);

impl View {
    fn stats(&self) -> Html {
        let Bucket { enforced, observed, approved, denied, repaired, gave_up, .. } = self.overview.total;
        let (judged, retried) = (enforced.total() + observed.total(), repaired + gave_up);
        let share = |part: i64, whole: i64| {
            format!("{}%", ui::compact((1000.0 * part as f64 / whole.max(1) as f64).round() / 10.0))
        };
        let or_observed = |count: i64, usual: String| {
            if count > 0 { format!("and {} more only observed", ui::number(count)) } else { usual }
        };
        let repairs = match retried {
            0 => ("–".to_owned(), "No refusals at the gateway".to_owned()),
            _ => (
                share(repaired, retried),
                format!("{} of {}", ui::number(repaired), ui::count(retried, "refused request")),
            ),
        };
        [
            ui::stat(
                "Calls judged",
                ui::number(judged),
                format!("{} allowed", ui::number(enforced.allow + observed.allow)),
            ),
            ui::stat(
                "Held",
                ui::number(enforced.hold),
                or_observed(observed.hold, format!("{approved} approved, {denied} denied")),
            ),
            ui::stat(
                "Refused",
                ui::number(enforced.refuse),
                or_observed(observed.refuse, share(enforced.refuse, judged) + " of calls"),
            ),
            ui::stat("Repair success", repairs.0, repairs.1),
        ]
        .into_iter()
        .collect()
    }

    fn verdicts(&self) -> Html {
        let mut measures: Vec<Measure> = vec![
            ("Allowed", Tone::Good, |bucket| bucket.enforced.allow + bucket.observed.allow),
            ("Held", Tone::Wait, |bucket| bucket.enforced.hold),
            ("Refused", Tone::Bad, |bucket| bucket.enforced.refuse),
        ];
        let unenforced = |bucket: &Bucket| bucket.observed.hold + bucket.observed.refuse;
        if unenforced(&self.overview.total) > 0 {
            measures.push(("Unmet, but only observed", Tone::Plain, unenforced));
        }
        let quiet = ui::empty(Icon::CHART, "No calls in this period", "Choose a longer one to see earlier verdicts.");
        self.chart("Verdicts", &measures, quiet)
    }

    fn tokens(&self) -> Html {
        let measures: [Measure; 2] = [
            ("Input", Tone::Accent, |bucket| bucket.input_tokens),
            ("Output", Tone::Plain, |bucket| bucket.output_tokens),
        ];
        let quiet = ui::empty(
            Icon::SPARK,
            "No tokens used",
            "Tokens are counted for model requests that pass through the gateway.",
        );
        self.chart("Tokens", &measures, quiet)
    }

    fn chart(&self, label: &'static str, measures: &[Measure], quiet: Html) -> Html {
        let Overview { buckets, total, .. } = &self.overview;
        let sum: i64 = measures.iter().map(|(.., measure)| measure(total)).sum();
        if sum == 0 {
            return ui::card(label, "", quiet);
        }
        let axis = if matches!(self.period, Period::Hour | Period::Day) { TimeStyle::Clock } else { TimeStyle::Day };
        let points =
            buckets.iter().map(|bucket| (ui::time(bucket.at, axis), ui::time(bucket.at, TimeStyle::Full))).collect();
        let series = |&(name, tone, measure): &Measure| Series {
            name,
            tone,
            values: buckets.iter().map(|bucket| measure(bucket) as f64).collect(),
        };
        let plot = Plot { label, points, series: measures.iter().map(series).collect() };
        ui::card(html!("{} <small>{}</small>", label, ui::compact(sum as f64)), plot.legend(), plot.bars())
    }

    fn rules(&self) -> Html {
        let most = self.overview.rules.first().map_or(0, |first| first.count);
        let row = |Count { name, count }: &Count| {
            let hits = ui::url("/console/decisions", &[("rule", name)]);
            [ui::link(&hits, html!("<code>{}</code>", name)), ui::meter(*count, most), ui::number(*count).into()]
        };
        let table = Table::new([("Rule", ""), ("", "wide"), ("Hits", "number")])
            .rows(self.overview.rules.iter().take(RULES_SHOWN).map(row));
        let quiet = ui::empty(Icon::SHIELD, "No rule has fired", "Every call in this period met every rule.");
        ui::card("Rules that fire most", ui::link("/console/rules", "All rules"), table.or(quiet))
    }
}
