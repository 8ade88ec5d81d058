//! The list of conversations, and the search through them.

use super::{Routes, Section, timeline};
use crate::console::visit::{Page, Visit};
use crate::ui::{self, Html, Icon, Table, TimeStyle, Tone, html};
use askama::Template;
use axum::Router;
use axum::extract::Query;
use axum::routing::get;
use runtime::operator::{Match, Matches, Summary};
use serde::Deserialize;

const LISTED: usize = 30;

pub(super) const SECTION: Section =
    Section { label: "Conversations", path: "/console/conversations", icon: Icon::TALK, key: 'c', routes };

fn routes() -> Routes {
    Router::new().route("/console/conversations", get(show)).route("/console/timeline", get(timeline::show))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Asked {
    text: String,
    cursor: Option<u64>,
}

#[derive(Template)]
#[template(path = "conversations.html")]
struct View<'a> {
    text: &'a str,
    list: Html,
    older: Option<String>,
    /// The script then searches on by itself.
    found_nothing: bool,
}

async fn show(visit: Visit, Query(Asked { text, cursor }): Query<Asked>) -> Page {
    let text = text.trim();
    let (list, next, found_nothing) = if text.is_empty() {
        let page = visit.operator.conversations(cursor, LISTED).await?;
        let advice = "Each one appears here when its first request or call reaches Seamgate.";
        (summaries(&page.conversations, ui::empty(Icon::TALK, "No conversations", advice)), page.next, false)
    } else {
        let found = visit.operator.search(text, cursor, LISTED).await?;
        (matches(&found), found.next, found.matches.is_empty() && found.conversations.is_empty())
    };
    let older = next.map(|next| ui::url(SECTION.path, &[("text", text), ("cursor", &next.to_string())]));
    visit.page(&SECTION, "Conversations", Html::of(&View { text, list, older, found_nothing })).await
}

pub(super) fn title(summary: &Summary) -> &str {
    if summary.opening.is_empty() { summary.conversation.name() } else { &summary.opening }
}

/// What stands out in a conversation.
pub(super) fn marks(summary: &Summary) -> Html {
    let counted = |count: i64, what: &str| (count > 0).then(|| format!("{} {what}", ui::number(count)));
    let (held, refused) = if summary.observed { ("would hold", "would refuse") } else { ("held", "refused") };
    let marks = [
        (Tone::Wait, counted(summary.verdicts.hold, held)),
        (Tone::Bad, counted(summary.verdicts.refuse, refused)),
        (Tone::Plain, summary.observed.then(|| "Observe only".to_owned())),
        (Tone::Plain, summary.erased.then(|| "Erased".to_owned())),
    ];
    html!(
        r#"<span class="marks">{}</span>"#,
        marks.into_iter().filter_map(|(tone, text)| Some(ui::badge(tone, text?))).collect::<Html>()
    )
}

fn summaries(summaries: &[Summary], empty: Html) -> Html {
    let row = |summary: &Summary| {
        let conversation = &summary.conversation;
        [
            html!(
                "{}<small>{}</small>",
                ui::link(&ui::timeline_url(conversation), title(summary)),
                conversation.to_string()
            ),
            marks(summary),
            ui::number(summary.verdicts.total()).into(),
            ui::time(summary.active, TimeStyle::Relative),
        ]
    };
    let columns =
        [("Conversation", "wide"), ("", "number"), ("Calls", "number minor"), ("Last active", "number minor faint")];
    Table::new(columns).rows(summaries.iter().map(row)).or(empty)
}

fn matches(found: &Matches) -> Html {
    let row = |Match { conversation, event, at, kind, before, found, after }: &Match| {
        let excerpt =
            ui::link(&ui::event_url(conversation, *event), html!("{}<mark>{}</mark>{}", before, found, after));
        [
            html!("{}<small>{}</small>", excerpt, conversation.to_string()),
            ui::badge(Tone::Plain, ui::capitalised(kind)),
            ui::time(*at, TimeStyle::Relative),
        ]
    };
    let nothing = match found.next {
        _ if !found.conversations.is_empty() => Html::default(),
        Some(_) => ui::empty(Icon::SEARCH, "Nothing so far", "Searching further back…"),
        None => ui::empty(Icon::SEARCH, "No matches", "The search covers names, messages, arguments and results."),
    };
    let columns = [("Match", "wide wraps"), ("In", "minor"), ("When", "number minor faint")];
    html!(
        "{}{}",
        summaries(&found.conversations, Html::default()),
        Table::new(columns).rows(found.matches.iter().map(row)).or(nothing)
    )
}
