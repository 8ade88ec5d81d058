//! The ledger as evidence: reliability over time, its own integrity, other rules, and why one verdict fell.

mod backtest;
mod explain;
mod integrity;

use super::{Routes, Section};
use crate::console::visit::{Page, Problem, Visit};
use crate::failure::Failure;
use crate::ui::{self, Html, Icon, html};
use axum::Router;
use axum::extract::Query;
use axum::http::StatusCode;
use axum::routing::get;
use ledger::Ledger;
use runtime::evidence::{Selection, report};
use runtime::operator::Period;
use serde::Deserialize;
use tokio::runtime::Handle;
use tokio::sync::Mutex;

pub(super) const SECTION: Section =
    Section { label: "Evidence", path: "/console/evidence", icon: Icon::SEARCH, key: 'e', routes };

fn routes() -> Routes {
    Router::new()
        .route(SECTION.path, get(reliability))
        .route(integrity::PATH, get(integrity::show).post(integrity::check))
        .route(backtest::PATH, get(backtest::show).post(backtest::run))
        .route(explain::PATH, get(explain::show))
}

/// These pages are not refreshed as the ledger grows, since each reads much of it.
async fn page(visit: &Visit, path: &str, title: &str, about: &str, body: Html) -> Page {
    let tabs = [
        ("Reliability", SECTION.path),
        ("Integrity", integrity::PATH),
        ("Backtest", backtest::PATH),
        ("Explain", explain::PATH),
    ];
    let tabs = ui::tabs("Evidence", tabs.map(|(text, href)| (text, href.to_owned(), href == path)));
    visit.page(&SECTION, title, html!(r#"<div class="page">{}{}</div>"#, ui::heading(title, about, tabs), body)).await
}

/// Reads the ledger on a thread of its own and for one visitor at a time, so that decisions do not wait for it.
async fn aside<T: Send + 'static>(
    visit: &Visit,
    work: impl AsyncFnOnce(&Ledger) -> Result<T, runtime::Error> + Send + 'static,
) -> Result<T, Problem> {
    static TURN: Mutex<()> = Mutex::const_new(());
    let (turn, app) = (TURN.lock().await, visit.app.clone());
    let done = tokio::task::spawn_blocking(move || {
        let _held_even_if_the_visitor_leaves = turn;
        Handle::current().block_on(app.closing.run_until_cancelled(work(app.runtime.ledger())))
    });
    match done.await {
        Ok(Some(outcome)) => Ok(outcome?),
        _ => {
            Err(Failure::new(StatusCode::SERVICE_UNAVAILABLE, "interrupted", "reading the ledger was cut short").into())
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Asked {
    period: Period,
    /// Wait for the report. Otherwise the page comes at once, and its script fetches the report.
    whole: bool,
}

async fn reliability(visit: Visit, Query(Asked { period, whole }): Query<Asked>) -> Page {
    let body = if whole {
        sections(&visit, period).await?
    } else {
        let address = ui::url(SECTION.path, &[("period", &ui::plain(&period)), ("whole", "true")]);
        let advice =
            html!(r#"The report reads every event of the period. <a href="{}" data-later>Open it</a>"#, address);
        ui::empty(Icon::CHART, "Reading the ledger…", advice)
    };
    let about = "How often the model's calls pass the rules, split into drift and noise. Intervals are 95%.";
    page(
        &visit,
        SECTION.path,
        "Reliability",
        about,
        html!(
            r#"<div class="controls">{}</div><div class="stack" id="report">{}</div>"#,
            ui::periods(SECTION.path, period),
            body
        ),
    )
    .await
}

async fn sections(visit: &Visit, period: Period) -> Result<Html, Problem> {
    let selection = Selection { caller: None, since: Some(period.ending(visit.app.runtime.now()).start) };
    let report = aside(visit, async move |ledger| report(ledger, &selection, |_, _| {}).await).await?;
    if report.points.is_empty() {
        let advice = html!("Choose a longer one, or run <code>seamgate report</code> for all time.");
        return Ok(ui::empty(Icon::CHART, "No calls in this period", advice));
    }
    Ok(crate::evidence::sections(&report))
}
