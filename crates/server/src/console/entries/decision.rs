//! A verdict. An allowed call is one line; a held or refused one shows why.

use super::Entry;
use crate::ui::{self, Html, Icon, Tone, html};
use askama::Template;
use kernel::{Halt, Mode, Ruling, Saw, Subject};
use runtime::evidence::event_id;
use runtime::operator::{Judged, Moment};
use sprout::Unmet;

pub(super) fn decision(moment: &Moment) -> Result<Entry, Halt> {
    let call = moment.decision.as_ref().ok_or_else(|| Halt::corrupt("decision", "it was not read"))?;
    let allowed = call.verdict == Ruling::Allow;
    let name = match call.subject {
        Subject::Call => html!("<code><b>{}</b></code>", &call.tool),
        Subject::Reply => html!("<span>The model's reply</span>"),
        Subject::Model => html!("<span>A request to the model</span>"),
    };
    let gist = (allowed && call.subject == Subject::Call).then(|| ui::gist(call.arguments.get()));
    let arguments = (call.subject != Subject::Model).then(|| ui::fields(call.arguments.get()));
    let ticket = call
        .ticket
        .as_ref()
        .map(|ticket| html!(r#"<p><a href="/console/approvals/{}">Open the ticket</a></p>"#, ticket));
    let why = ui::link(
        &ui::url("/console/evidence/explain", &[("id", &event_id(&call.conversation, call.event))]),
        "Explain",
    );
    Ok(Entry {
        icon: match call.verdict {
            Ruling::Allow => Icon::CHECK,
            Ruling::Hold => Icon::PAUSE,
            Ruling::Refuse => Icon::CROSS,
        },
        tone: Tone::of(call.verdict),
        title: html!("{}{}{}", name, marks(moment, call), gist),
        body: html!(
            r#"<div class="inset">{}{}{}<p>{}</p></div>"#,
            arguments,
            reasons(call, |_| Html::default()),
            ticket,
            why
        ),
        folded: allowed,
    })
}

fn marks(moment: &Moment, call: &Judged) -> Html {
    let allowed = call.verdict == Ruling::Allow;
    let marks = [
        (moment.repairs.is_some(), Tone::Accent, "Repaired"),
        (allowed && call.ticket.is_some(), Tone::Good, "Approved"),
        (allowed && !call.released && !call.repeat, Tone::Plain, "Withheld with its turn"),
        (call.repeat, Tone::Plain, "Repeat"),
        (!allowed && call.released && call.mode == Mode::Observe, Tone::Plain, "Observe only: it ran"),
        (!allowed && call.released && call.mode == Mode::Recorded, Tone::Plain, "Had already run"),
    ];
    let marks = marks.into_iter().filter(|(applies, ..)| *applies).map(|(_, tone, text)| ui::badge(tone, text));
    let verdict =
        if allowed { html!(r#"<span class="unseen">Allowed</span>"#) } else { ui::verdict(call.verdict, call.mode) };
    std::iter::once(verdict).chain(marks).collect()
}

#[derive(Template)]
#[template(path = "entries/reason.html")]
struct Reason<'c> {
    call: &'c Judged,
    unmet: &'c Unmet,
    saw: Vec<&'c Saw>,
    more: Html,
}

/// Each unmet rule with what it read, and then whatever `more` gives for it.
pub(crate) fn reasons(call: &Judged, more: impl Fn(&Unmet) -> Html) -> Html {
    let saw = |unmet: &Unmet| call.saw.iter().filter(|saw| saw.rule == unmet.rule).collect();
    call.unmet.iter().map(|unmet| Html::of(&Reason { call, unmet, saw: saw(unmet), more: more(unmet) })).collect()
}
