//! A verdict. An allowed call is one line; a held or refused one shows why.

use super::Entry;
use crate::ui::{self, Html, Icon, Tone, html};
use askama::Template;
use kernel::{Halt, Mode, Ruling, Saw, Subject};
use runtime::evidence::event_id;
use runtime::operator::{Judged, Moment};
use sprout::{Gate, Unmet};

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
    let ticket =
        call.ticket.as_ref().map(|ticket| ui::link(&format!("/console/approvals/{ticket}"), "Open the ticket"));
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
            r#"<div class="inset">{}{}<p class="links">{}{}</p></div>"#,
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
    /// For a limit: the amount, what was spent before, the cap and the key.
    figures: Vec<(&'static str, &'c str)>,
    more: Html,
}

impl<'c> Reason<'c> {
    fn new(call: &'c Judged, unmet: &'c Unmet, more: Html) -> Self {
        const FIGURES: [(&str, &str); 4] =
            [("amount", "This call"), ("spent", "Spent before"), ("cap", "Limit"), ("key", "Counted for")];
        let mut saw: Vec<&Saw> = call.saw.iter().filter(|saw| saw.rule == unmet.rule).collect();
        let tail = saw.len().saturating_sub(FIGURES.len());
        let has_figures = unmet.gate == Gate::Limit
            && saw[tail..].iter().map(|saw| saw.name.as_str()).eq(FIGURES.map(|(name, _)| name));
        let figures = saw.split_off(if has_figures { tail } else { saw.len() }).into_iter().zip(FIGURES);
        let figures = figures.filter_map(|(saw, (_, label))| Some((label, saw.value.as_deref()?)));
        Self { call, unmet, saw, figures: figures.filter(|(_, value)| !value.is_empty()).collect(), more }
    }
}

/// Each unmet rule with what it read, and then whatever `more` gives for it.
pub(crate) fn reasons(call: &Judged, more: impl Fn(&Unmet) -> Html) -> Html {
    call.unmet.iter().map(|unmet| Html::of(&Reason::new(call, unmet, more(unmet)))).collect()
}
