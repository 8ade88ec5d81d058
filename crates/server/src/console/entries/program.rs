//! What a running program leaves on its timeline, beside its calls.

use super::{Entry, read};
use crate::ui::{self, Html, Icon, Tone, html};
use kernel::agent::{Act, Acted, BatchEnded, CycleEnded, Ended, Fate, Mail, Moved, Rewritten};
use kernel::{EffectEnded, EffectStarted, Halt};
use runtime::operator::Moment;

pub(super) fn act(moment: &Moment) -> Result<Entry, Halt> {
    let acted: Acted = read(moment)?;
    let by = html!("<b>{}</b>", acted.by.as_deref().unwrap_or("Seamgate"));
    let (icon, title) = match acted.act {
        Act::Claim | Act::Work | Act::Unlist => return Ok(Entry::hidden()),
        Act::Begin => (Icon::DOT, html!("A cycle began")),
        Act::Cancel => (Icon::PERSON, html!("{} cancelled the cycle", by)),
        Act::Signal => (Icon::PERSON, html!("{} signalled <code>{}</code>", by, acted.input::<String>()?)),
        Act::Discard => (Icon::PERSON, html!("{} discarded <code>{}</code>", by, acted.input::<String>()?)),
        Act::Deliver => {
            let Mail { topic, payload, .. } = acted.input()?;
            let title = html!("<span>Event <code>{}</code></span>{}", topic, ui::gist(&payload));
            return Ok(Entry { body: inset(ui::fields(&payload)), folded: true, ..Entry::line(Icon::INBOX, title) });
        }
    };
    Ok(Entry::line(icon, html!("<span>{}</span>", title)))
}

fn inset(body: Html) -> Html {
    html!(r#"<div class="inset">{}</div>"#, body)
}

pub(super) fn cycle_ended(moment: &Moment) -> Result<Entry, Halt> {
    let event: CycleEnded = read(moment)?;
    let (icon, tone, body) = match event.ended() {
        Some(Ended::Value(value)) => (Icon::CHECK, Tone::Good, inset(ui::fields(&value))),
        Some(Ended::Unmet(unmet)) => {
            (Icon::CROSS, Tone::Bad, unmet.iter().map(|unmet| ui::prose(&unmet.to_string())).collect())
        }
        None => (Icon::DOT, Tone::Plain, Html::default()),
    };
    Ok(Entry { icon, tone, title: html!("<b>Cycle {} ended</b>", Html::text(event.cycle)), body, folded: false })
}

pub(super) fn batch_ended(moment: &Moment) -> Result<Entry, Halt> {
    let BatchEnded { fate, tools, .. } = read(moment)?;
    let badge = ui::badge(if fate == Fate::Fired { Tone::Good } else { Tone::Wait }, ui::capitalised(fate.as_str()));
    Ok(Entry::line(Icon::LIST, html!("<span>Pending batch <code>{}</code></span>{}", tools.join(", "), badge)))
}

pub(super) fn rewritten(moment: &Moment) -> Result<Entry, Halt> {
    let event: Rewritten = read(moment)?;
    let title = html!("<span><b>{}</b> <code>{}</code></span>", ui::capitalised(event.how.as_str()), &event.name);
    Ok(Entry { tone: Tone::Accent, body: rewritten_text(&event), ..Entry::line(Icon::SHIELD, title) })
}

pub(in crate::console) fn rewritten_text(Rewritten { before, after, .. }: &Rewritten) -> Html {
    if before == after { html!(r#"<div class="padded"><pre>{}</pre></div>"#, after) } else { ui::diff(before, after) }
}

pub(super) fn moved(moment: &Moment) -> Result<Entry, Halt> {
    let Moved { machine, from, to, key, .. } = read(moment)?;
    Ok(Entry::line(Icon::FORK, html!("<span>{} {}: <code>{}</code> to <code>{}</code></span>", machine, key, from, to)))
}

/// A first attempt and its answer are told by the decision and the result.
pub(super) fn effect_started(moment: &Moment) -> Result<Entry, Halt> {
    let EffectStarted { attempt, tool, .. } = read(moment)?;
    let again =
        || Entry::line(Icon::RETURN, html!("<span>Attempt {} at <code>{}</code></span>", Html::text(attempt), &tool));
    Ok(if attempt > 1 { again() } else { Entry::hidden() })
}

pub(super) fn effect_ended(moment: &Moment) -> Result<Entry, Halt> {
    let EffectEnded { key, by, .. } = read(moment)?;
    let settled = |by| Entry::line(Icon::PERSON, html!("<span><b>{}</b> settled <code>{}</code></span>", by, key));
    Ok(by.map_or_else(Entry::hidden, settled))
}
