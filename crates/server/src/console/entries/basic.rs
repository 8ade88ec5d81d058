//! Messages, results, answers, usage and forks.

use super::{Entry, governor, read};
use crate::ui::{self, Icon, Tone, html};
use kernel::{Answered, Finished, Forked, Halt, Message, Outcome, Role, Usage};
use runtime::operator::Moment;

pub(super) fn message(moment: &Moment) -> Result<Entry, Halt> {
    let message: Message = read(moment)?;
    let emotion = governor::emotion(&message);
    let Message { role, text, reminder, .. } = message;
    if reminder || text.is_empty() && !moment.recorded.is_erased() {
        return Ok(Entry::hidden());
    }
    let (icon, tone, title) = match role {
        Role::User => (Icon::PERSON, Tone::Accent, html!("<b>User</b>{}", emotion)),
        Role::Model => (Icon::SPARK, Tone::Plain, html!("<b>Model</b>")),
        Role::Operator => (Icon::LIST, Tone::Plain, html!("<b>Instructions</b>{}", ui::gist(&text))),
    };
    Ok(Entry { icon, tone, title, body: ui::prose(&text), folded: role == Role::Operator })
}

pub(super) fn result(moment: &Moment) -> Result<Entry, Halt> {
    let Finished { outcome, text, .. } = read(moment)?;
    let outcome = match outcome {
        Outcome::Ok => html!("<span>Result</span>"),
        Outcome::Failed => ui::badge(Tone::Bad, "Failed"),
        Outcome::Unknown => ui::badge(Tone::Wait, "Outcome unknown"),
    };
    let body = (!text.is_empty()).then(|| html!(r#"<div class="inset">{}</div>"#, ui::fields(&text)));
    Ok(Entry { body: body.into(), folded: true, ..Entry::line(Icon::RETURN, html!("{}{}", outcome, ui::gist(&text))) })
}

pub(super) fn answer(moment: &Moment) -> Result<Entry, Halt> {
    let Answered { ticket, approved, by, reason } = read(moment)?;
    let (tone, verb) = if approved { (Tone::Good, "approved") } else { (Tone::Bad, "denied") };
    let title =
        html!(r#"<span><b>{}</b> {} <a href="/console/approvals/{}">the held call</a></span>"#, by, verb, ticket);
    Ok(Entry {
        tone,
        body: (!reason.is_empty()).then(|| ui::prose(&reason)).into(),
        ..Entry::line(Icon::PERSON, title)
    })
}

pub(super) fn usage(moment: &Moment) -> Result<Entry, Halt> {
    let Usage { model, input, output, .. } = read(moment)?;
    let (input, output) = (ui::count(input.into(), "token"), ui::number(output.into()));
    Ok(Entry::line(Icon::DOT, html!("<small><code>{}</code> · {} in, {} out</small>", model, input, output)))
}

pub(super) fn fork(moment: &Moment) -> Result<Entry, Halt> {
    let from = read::<Forked>(moment)?.from.seq();
    Ok(Entry::line(
        Icon::FORK,
        html!(r##"<span>The client went back to <a href="#e{}">event {}</a></span>"##, from, from),
    ))
}
