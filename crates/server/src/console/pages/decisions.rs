//! Every verdict, newest first, by verdict, rule or tool.

use super::{Routes, Section};
use crate::console::visit::{Page, Visit};
use crate::ui::{self, Html, Icon, Table, TimeStyle, html};
use askama::Template;
use axum::Router;
use axum::extract::Query;
use axum::routing::get;
use kernel::Ruling;
use runtime::operator::{DecisionFilter, Decisions, Judged};
use serde::Deserialize;

const LISTED: usize = 50;

pub(super) const SECTION: Section =
    Section { label: "Decisions", path: "/console/decisions", icon: Icon::LIST, key: 'd', routes };

fn routes() -> Routes {
    Router::new().route("/console/decisions", get(show))
}

#[derive(Deserialize)]
struct Place {
    cursor: Option<u64>,
}

#[derive(Template)]
#[template(path = "decisions.html")]
struct View {
    filter: DecisionFilter,
    page: Decisions,
}

async fn show(visit: Visit, Query(filter): Query<DecisionFilter>, Query(Place { cursor }): Query<Place>) -> Page {
    let page = visit.operator.decisions(&filter, cursor, LISTED).await?;
    visit.page(&SECTION, "Decisions", Html::of(&View { filter, page })).await
}

impl View {
    fn url(&self, verdict: Option<Ruling>, cursor: Option<u64>) -> String {
        let query = [
            ("verdict", verdict.map_or("", Ruling::as_str)),
            ("rule", self.filter.rule.as_deref().unwrap_or_default()),
            ("tool", self.filter.tool.as_deref().unwrap_or_default()),
            ("cursor", &cursor.map(|cursor| cursor.to_string()).unwrap_or_default()),
        ];
        ui::url(SECTION.path, &query)
    }

    fn older(&self) -> Option<String> {
        self.page.next.map(|next| self.url(self.filter.verdict, Some(next)))
    }

    fn heading(&self) -> Html {
        let rule = self.filter.rule.as_ref().map(|rule| html!(" that did not meet <code>{}</code>", rule));
        let tool = self.filter.tool.as_ref().map(|tool| html!(" to <code>{}</code>", tool));
        let about = match (tool, rule) {
            (None, None) => html!("Every verdict, newest first."),
            (tool, rule) => html!("Calls{}{}. {}", tool, rule, ui::link(SECTION.path, "Show all")),
        };
        let tabs = [
            ("All", None),
            ("Allowed", Some(Ruling::Allow)),
            ("Held", Some(Ruling::Hold)),
            ("Refused", Some(Ruling::Refuse)),
        ];
        let tabs = tabs.map(|(text, verdict)| (text, self.url(verdict, None), verdict == self.filter.verdict));
        ui::heading("Decisions", about, ui::tabs("Verdict", tabs))
    }

    fn table(&self) -> Html {
        let row = |call: &Judged| {
            let name = ui::link(&ui::event_url(&call.conversation, call.event), html!("<code>{}</code>", &call.tool));
            let rules: Vec<&str> = call.unmet.iter().map(|unmet| unmet.rule.as_str()).collect();
            [
                html!("{}<small>{}</small>", name, ui::gist(call.arguments.get())),
                html!("<code>{}</code>", rules.join(", ")),
                ui::verdict(call.verdict, call.mode),
                ui::time(call.at, TimeStyle::Relative),
            ]
        };
        let nothing = match self.page.next {
            Some(_) => ui::empty(Icon::LIST, "None among the latest", "The list goes back a stretch at a time."),
            None => ui::empty(Icon::LIST, "No such decisions", "A verdict appears here as soon as it is made."),
        };
        let columns = [("Call", "wide"), ("Unmet", "minor faint"), ("Verdict", ""), ("When", "number minor faint")];
        Table::new(columns).rows(self.page.decisions.iter().map(row)).or(nothing)
    }
}
