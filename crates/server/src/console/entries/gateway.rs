//! What the gateway did between a client and its model.

use super::{Entry, read};
use crate::gateway::{Ending, Exchanged, Noted, Offered};
use crate::ui::{self, Icon, Tone, html};
use kernel::Halt;
use runtime::operator::Moment;

pub(super) fn exchange(moment: &Moment) -> Result<Entry, Halt> {
    let Exchanged { ending, unchecked, text, .. } = read(moment)?;
    let (icon, tone, title) = match ending {
        Ending::Delivered if unchecked == 0 => return Ok(Entry::hidden()),
        Ending::Delivered => {
            (Icon::DOT, Tone::Wait, html!("<span>{} left unchecked</span>", ui::count(unchecked as i64, "call")))
        }
        Ending::Resent => {
            (Icon::DOT, Tone::Plain, html!("<small>The client asked again, and was not charged twice</small>"))
        }
        Ending::Answered => {
            (Icon::SHIELD, Tone::Plain, html!("<span><b>Seamgate</b> answered in the model's place</span>"))
        }
        Ending::Failed => (Icon::CROSS, Tone::Bad, html!("<b>The request failed</b>")),
    };
    Ok(Entry { icon, tone, title, body: (!text.is_empty()).then(|| ui::prose(&text)).into(), folded: false })
}

pub(super) fn note(moment: &Moment) -> Result<Entry, Halt> {
    let Noted { text } = read(moment)?;
    let title = html!("<span><b>Seamgate</b> told the model</span>{}", ui::gist(&text));
    Ok(Entry { body: ui::prose(&text), folded: true, ..Entry::line(Icon::SHIELD, title) })
}

pub(super) fn tools(moment: &Moment) -> Result<Entry, Halt> {
    let Offered { tools, .. } = read(moment)?;
    let offered = serde_json::from_str::<Vec<serde::de::IgnoredAny>>(&tools).map_or(0, |tools| tools.len());
    let title = html!("<small>The model is offered {}</small>", ui::count(offered as i64, "tool"));
    Ok(Entry {
        body: html!(r#"<div class="inset">{}</div>"#, ui::fields(&tools)),
        folded: true,
        ..Entry::line(Icon::DOT, title)
    })
}
