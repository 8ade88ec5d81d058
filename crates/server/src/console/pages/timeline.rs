//! One conversation, event by event.

use super::conversations::{SECTION, marks};
use crate::console::entries;
use crate::console::visit::{Page, Visit};
use crate::ui::{self, Html, TimeStyle, Tone};
use askama::Template;
use axum::extract::Query;
use kernel::{Conversation, Stop, Stops};
use runtime::operator::{Summary, Timeline};
use serde::Deserialize;

const SHOWN: u64 = 200;

#[derive(Deserialize)]
pub(super) struct Asked {
    conversation: Conversation,
    /// An event to show among its neighbours.
    event: Option<u64>,
    from: Option<u64>,
    limit: Option<u64>,
}

#[derive(Template)]
#[template(path = "timeline.html")]
struct View {
    timeline: Timeline,
    summary: Summary,
    chosen: Option<u64>,
    stop: Option<Stop>,
    may_act: bool,
}

pub(super) async fn show(visit: Visit, Query(asked): Query<Asked>) -> Page {
    let from = asked.from.or(asked.event.map(|event| event.saturating_sub(SHOWN / 2)));
    let view = View {
        timeline: visit.operator.timeline(&asked.conversation, from, asked.limit.unwrap_or(SHOWN) as usize).await?,
        summary: visit.operator.summary(&asked.conversation).await?,
        chosen: asked.event.or(asked.from.filter(|_| asked.limit == Some(1))),
        stop: Stops(visit.operator.stops().await?).covering(&asked.conversation, None).cloned(),
        may_act: visit.may_act(),
    };
    visit.page(&SECTION, asked.conversation.name(), Html::of(&view)).await
}

impl View {
    fn earlier(&self) -> Option<String> {
        let first = self.timeline.events.first().map_or(self.timeline.length + 1, |first| first.event);
        (first > 1).then(|| self.starting_at(first.saturating_sub(SHOWN).max(1)))
    }

    fn later(&self) -> Option<String> {
        let last = self.timeline.events.last()?.event;
        (last < self.timeline.length).then(|| self.starting_at(last + 1))
    }

    fn starting_at(&self, event: u64) -> String {
        format!("{}&from={event}", ui::timeline_url(&self.timeline.conversation))
    }

    fn stop_url(&self) -> String {
        ui::url("/console/stop", &[("kind", "conversation"), ("name", self.timeline.conversation.stream())])
    }
}
