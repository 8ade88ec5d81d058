//! Stopping and resuming.

use super::{Routes, Section};
use crate::console::visit::{Page, Visit};
use crate::ui::{self, Html, Icon, Table, TimeStyle, Tone, html};
use askama::Template;
use axum::extract::Query;
use axum::response::{IntoResponse, Redirect};
use axum::routing::{get, post};
use axum::{Form, Router};
use kernel::{Stop, Target};
use runtime::operator::StopChange;
use serde::Deserialize;
use std::collections::BTreeSet;

const HISTORY: usize = 20;
const SUGGESTED: usize = 20;

pub(super) const SECTION: Section =
    Section { label: "Stop", path: "/console/stop", icon: Icon::STOP, key: 's', routes };

fn routes() -> Routes {
    Router::new().route("/console/stop", get(show).post(stop)).route("/console/resume", post(resume))
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, serde::Serialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    #[default]
    Everything,
    Conversation,
    Caller,
    Tool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Given {
    kind: Kind,
    name: String,
    reason: String,
    /// The stop that was just made names nothing in recent traffic.
    unseen: bool,
}

impl Given {
    fn target(&self) -> Target {
        let name = self.name.clone();
        match self.kind {
            Kind::Everything => Target::Everything,
            Kind::Conversation => Target::Conversation(name),
            Kind::Caller => Target::Caller(name),
            Kind::Tool => Target::Tool(name),
        }
    }

    fn of(target: &Target) -> (&'static str, &str) {
        match target {
            Target::Everything => ("everything", ""),
            Target::Conversation(name) => ("conversation", name),
            Target::Caller(name) => ("caller", name),
            Target::Tool(name) => ("tool", name),
        }
    }
}

#[derive(Template)]
#[template(path = "stop.html")]
struct View {
    given: Given,
    may_act: bool,
    stops: Vec<Stop>,
    history: Vec<StopChange>,
    /// Declared tools, and recent callers and conversations.
    suggestions: BTreeSet<String>,
}

async fn show(visit: Visit, Query(given): Query<Given>) -> Page {
    let operator = &visit.operator;
    let mut suggestions: BTreeSet<String> =
        visit.app.runtime.rules().program().tools().iter().map(|tool| tool.name.clone()).collect();
    suggestions.remove("*");
    for recent in operator.recent(SUGGESTED).await? {
        suggestions.extend([recent.caller().to_owned(), recent.to_string()]);
    }
    let (stops, history) = (operator.stops().await?, operator.stop_history(HISTORY).await?);
    visit.page(&SECTION, "Stop", Html::of(&View { given, may_act: visit.may_act(), stops, history, suggestions })).await
}

async fn stop(visit: Visit, Form(given): Form<Given>) -> Page {
    let given = Given { name: given.name.trim().to_owned(), ..given };
    visit.acting()?.stop(&given.target(), &given.reason).await?;
    let unseen = if visit.operator.has_seen(&given.target()).await? { "" } else { "true" };
    Ok(Redirect::to(&ui::url(SECTION.path, &[("unseen", unseen)])).into_response())
}

async fn resume(visit: Visit, Query(given): Query<Given>) -> Page {
    visit.acting()?.resume(&given.target()).await?;
    Ok(Redirect::to(SECTION.path).into_response())
}

fn described(target: &Target, reason: &str) -> Html {
    let (kind, name) = Given::of(target);
    html!("{} <code>{}</code><small>{}</small>", ui::capitalised(kind), name, reason)
}

impl View {
    const KINDS: [(Kind, &str); 4] = [
        (Kind::Everything, "Everything"),
        (Kind::Conversation, "A conversation"),
        (Kind::Caller, "A caller"),
        (Kind::Tool, "A tool"),
    ];

    fn in_force(&self) -> Html {
        let row = |stop: &Stop| {
            let (kind, name) = Given::of(&stop.target);
            let action = ui::url("/console/resume", &[("kind", kind), ("name", name)]);
            let resume = html!(r#"<form method="post" action="{}"><button>Resume</button></form>"#, action);
            [
                described(&stop.target, &stop.reason),
                (&stop.by).into(),
                ui::time(stop.at, TimeStyle::Relative),
                self.may_act.then_some(resume).into(),
            ]
        };
        let table =
            Table::new([("Stopped", "wide wraps"), ("By", "minor faint"), ("Since", "minor faint"), ("", "number")]);
        let running = ui::empty(Icon::CHECK, "Nothing is stopped", "Calls are judged by the rules alone.");
        ui::card("In force", "", table.rows(self.stops.iter().map(row)).or(running))
    }

    fn past(&self) -> Html {
        let row = |change: &StopChange| {
            let act = if change.stopped { ui::badge(Tone::Bad, "Stopped") } else { ui::badge(Tone::Plain, "Resumed") };
            [act, described(&change.target, &change.reason), (&change.by).into(), ui::time(change.at, TimeStyle::Full)]
        };
        let table = Table::new([("Act", ""), ("What", "wide wraps"), ("By", "faint"), ("When", "number minor faint")]);
        (!self.history.is_empty())
            .then(|| ui::card("History", "", table.rows(self.history.iter().map(row)).or(Html::default())))
            .into()
    }
}
