//! How each kind of event looks on a timeline. A kind that is not listed shows its fields as they are.

mod basic;
mod decision;
mod gateway;
mod governor;
mod program;

pub(super) use decision::reasons;
pub(super) use governor::plot as governor_plot;
pub(super) use program::rewritten_text;

use crate::gateway::{Exchanged, Noted, Offered};
use crate::ui::{self, Html, Icon, TimeStyle, Tone, html};
use askama::Template;
use kernel::{Answered, Conversation, Decision, Event, Finished, Forked, Governing, Halt, Message, Steered, Usage};
use runtime::operator::{Moment, Timeline};

/// An event with more text than this is shown only on a page of its own.
const LARGEST_AMONG_OTHERS: usize = 32 << 10;

type Renderer = fn(&Moment) -> Result<Entry, Halt>;

const RENDERERS: &[(&str, Renderer)] = &[
    (Message::KIND, basic::message),
    (Decision::KIND, decision::decision),
    (Finished::KIND, basic::result),
    (Answered::KIND, basic::answer),
    (Usage::KIND, basic::usage),
    (Forked::KIND, basic::fork),
    (kernel::agent::Acted::KIND, program::act),
    (kernel::agent::BatchEnded::KIND, program::batch_ended),
    (kernel::agent::CycleEnded::KIND, program::cycle_ended),
    (kernel::agent::Moved::KIND, program::moved),
    (kernel::agent::Rewritten::KIND, program::rewritten),
    (kernel::EffectStarted::KIND, program::effect_started),
    (kernel::EffectEnded::KIND, program::effect_ended),
    (Steered::KIND, governor::steered),
    (Governing::KIND, governor::governing),
    (Exchanged::KIND, gateway::exchange),
    (Noted::KIND, gateway::note),
    (Offered::KIND, gateway::tools),
];

pub(super) struct Entry {
    pub(super) icon: Icon,
    pub(super) tone: Tone,
    /// One line.
    pub(super) title: Html,
    pub(super) body: Html,
    /// Whether the body shows only when asked for.
    pub(super) folded: bool,
}

impl Entry {
    /// An entry that is only its title.
    pub(super) fn line(icon: Icon, title: Html) -> Self {
        Self { icon, tone: Tone::Plain, title, body: Html::default(), folded: false }
    }

    /// For an event that would tell a reader nothing.
    pub(super) fn hidden() -> Self {
        Self::line(Icon::DOT, Html::default())
    }
}

/// The event as the `E` that its renderer was listed for.
pub(super) fn read<E: Event>(moment: &Moment) -> Result<E, Halt> {
    moment.recorded.read()?.ok_or_else(|| Halt::corrupt(E::KIND, "another kind of event is in its place"))
}

#[derive(Template)]
#[template(path = "entries/list.html")]
struct List<'t> {
    entries: Vec<(&'t Moment, Entry)>,
    conversation: &'t Conversation,
    /// The event to unfold and mark.
    chosen: Option<u64>,
}

pub(super) fn list(timeline: &Timeline, chosen: Option<u64>) -> Html {
    let entries = timeline.events.iter().map(|moment| (moment, entry(timeline, moment)));
    let entries = entries.filter(|(_, entry)| !entry.title.is_empty()).collect();
    Html::of(&List { entries, conversation: &timeline.conversation, chosen })
}

fn entry(timeline: &Timeline, moment: &Moment) -> Entry {
    let renderer = RENDERERS.iter().find(|(kind, _)| *kind == moment.kind);
    let mut entry = renderer.and_then(|(_, render)| render(moment).ok()).unwrap_or_else(|| unknown(moment));
    let bytes: usize = moment.bodies.iter().flatten().map(String::len).sum();
    if moment.recorded.is_erased() && !entry.title.is_empty() {
        entry.title = html!("{} {}", entry.title, ui::badge(Tone::Plain, "Erased"));
        entry.body = Html::default();
    } else if bytes > LARGEST_AMONG_OTHERS && timeline.events.len() > 1 {
        let alone = format!("{}&from={}&limit=1", ui::timeline_url(&timeline.conversation), moment.event);
        entry.body = html!("<p>{}</p>", ui::link(&alone, format!("Show all {}B", ui::compact(bytes as f64))));
    }
    entry
}

fn unknown(moment: &Moment) -> Entry {
    let name = ui::capitalised(&moment.kind.replace(['.', '_', '-'], " "));
    let bodies: Html =
        moment.bodies.iter().flatten().filter(|body| !body.is_empty()).map(|body| ui::fields(body)).collect();
    Entry {
        body: html!(r#"<div class="inset">{}{}</div>"#, ui::fields(moment.data.get()), bodies),
        folded: true,
        ..Entry::line(Icon::DOT, html!("<span>{}</span>{}", name, ui::gist(moment.data.get())))
    }
}

impl List<'_> {
    fn is_chosen(&self, moment: &Moment) -> bool {
        self.chosen == Some(moment.event)
    }
}
