//! What the governor measured and did.

use super::{Entry, read};
use crate::ui::{self, Html, Icon, Plot, Series, Tone, html};
use kernel::{Directive, Emotion, Finished, Governing, Halt, Levels, Message, Posture, Role, Steered, Temperature};
use runtime::operator::{Moment, Timeline};

const QUOTED_CHARS: usize = 40;

/// The three states after each message of the user's and each result, among the events on the page.
pub(in crate::console) fn plot(timeline: &Timeline) -> Html {
    let readings: Vec<_> = timeline.events.iter().filter_map(|moment| Some((moment.event, reading(moment)?))).collect();
    if readings.len() < 2 {
        return Html::default();
    }
    let series = |name, tone, level: fn(&Levels) -> f64| Series {
        name,
        tone,
        values: readings.iter().map(|(_, (_, levels))| level(levels)).collect(),
    };
    let plot = Plot {
        label: "Arousal, perseveration and equilibrium along the conversation",
        points: readings
            .iter()
            .map(|(event, (what, levels))| ((*event).into(), format!("{} after {what}", levels.posture).into()))
            .collect(),
        series: vec![
            series("Arousal", Tone::Bad, |levels| levels.arousal),
            series("Perseveration", Tone::Wait, |levels| levels.perseveration),
            series("Equilibrium", Tone::Good, |levels| levels.equilibrium),
        ],
    };
    ui::card("Governor, by event", plot.legend(), plot.lines())
}

fn reading(moment: &Moment) -> Option<(String, Levels)> {
    let (what, levels) = match moment.recorded.read::<Message>().ok()? {
        Some(message) if message.role == Role::User && !message.reminder => (quoted(&message.text), message.levels),
        _ => ("a result".to_owned(), moment.recorded.read::<Finished>().ok()??.levels),
    };
    Some((what, levels.unwrap_or(Levels::AT_REST)))
}

/// Enough of a message to find it on the timeline.
fn quoted(text: &str) -> String {
    let cut = if text.chars().nth(QUOTED_CHARS).is_some() { "…" } else { "" };
    format!("“{text:.QUOTED_CHARS$}{cut}”")
}

/// A tag for a message that is not neutral.
pub(super) fn emotion(message: &Message) -> Option<Html> {
    let emotion = message.appraisal?.emotion;
    let tone = match emotion {
        Emotion::Neutral => return None,
        Emotion::Warm => Tone::Good,
        Emotion::Distressed | Emotion::Irritated => Tone::Wait,
        Emotion::Hostile => Tone::Bad,
    };
    Some(ui::badge(tone, ui::capitalised(emotion.name())))
}

pub(super) fn steered(moment: &Moment) -> Result<Entry, Halt> {
    let Steered { posture, note, temperature } = read(moment)?;
    let asked = note.map(|note| match note {
        Directive::Calm => "asked for calm".to_owned(),
        Directive::Reground => "asked for another approach".to_owned(),
        Directive::FreshStart => "asked for a fresh start".to_owned(),
    });
    let capped = temperature.map(|temperature| match temperature {
        Temperature::Lowered { from, to } => format!("lowered the temperature from {from} to {to}"),
        Temperature::NotApplied { .. } => "could not lower the temperature".to_owned(),
    });
    let did = asked.into_iter().chain(capped).collect::<Vec<_>>().join(", and ");
    let tone = if posture == Posture::Default { Tone::Plain } else { Tone::Wait };
    let title = html!("{}<span>The governor {}</span>", ui::badge(tone, posture.name()), did);
    Ok(Entry {
        tone,
        body: note.map(|note| ui::prose(kernel::note(note))).into(),
        folded: true,
        ..Entry::line(Icon::SHIELD, title)
    })
}

pub(super) fn governing(moment: &Moment) -> Result<Entry, Halt> {
    let does = if read::<Governing>(moment)?.on { "steers and stops again" } else { "only watches" };
    Ok(Entry::line(Icon::DOT, html!("<small>From here the governor {}</small>", does)))
}
