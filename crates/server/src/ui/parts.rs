//! Headings, cards, badges, tables and the like.

use super::{Html, Icon, html, icon, period_name, plain};
use kernel::{Mode, Ruling};
use runtime::operator::Period;

/// What a colour means. The stylesheet has a class of each name.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Tone {
    #[default]
    Plain,
    Good,
    Wait,
    Bad,
    Accent,
}

impl Tone {
    pub fn class(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Good => "good",
            Self::Wait => "wait",
            Self::Bad => "bad",
            Self::Accent => "accent",
        }
    }

    pub fn of(ruling: Ruling) -> Self {
        match ruling {
            Ruling::Allow => Self::Good,
            Ruling::Hold => Self::Wait,
            Ruling::Refuse => Self::Bad,
        }
    }
}

pub fn badge(tone: Tone, text: impl Into<Html>) -> Html {
    html!(r#"<span class="badge {}">{}</span>"#, tone.class(), text.into())
}

/// A verdict that was not enforced never reads as if it had been.
pub fn verdict(ruling: Ruling, mode: Mode) -> Html {
    match (ruling, mode) {
        (Ruling::Allow, _) => badge(Tone::Good, "Allowed"),
        (Ruling::Hold, Mode::Enforce) => badge(Tone::Wait, "Held"),
        (Ruling::Refuse, Mode::Enforce) => badge(Tone::Bad, "Refused"),
        (_, Mode::Observe | Mode::Recorded) => {
            html!(r#"<span class="badge outline {}">Would {}</span>"#, Tone::of(ruling).class(), ruling.as_str())
        }
    }
}

pub fn link(href: &str, text: impl Into<Html>) -> Html {
    html!(r#"<a href="{}">{}</a>"#, href, text.into())
}

/// A page's column. In the console it is fetched again whenever the ledger grows, so keep text inputs out of it.
pub fn page(id: &str, body: Html) -> Html {
    html!(r#"<div class="page" id="{}" data-live>{}</div>"#, id, body)
}

/// A page's title, a line under it, and controls beside it.
pub fn heading(title: impl Into<Html>, about: impl Into<Html>, controls: impl Into<Html>) -> Html {
    let markup = html!("<div><h1>{}</h1><p>{}</p></div>", title.into(), about.into());
    html!(r#"<header class="heading">{}<div class="controls">{}</div></header>"#, markup, controls.into())
}

pub fn card(title: impl Into<Html>, aside: impl Into<Html>, body: impl Into<Html>) -> Html {
    html!(
        r#"<section class="card"><header><h2>{}</h2><div>{}</div></header>{}</section>"#,
        title.into(),
        aside.into(),
        body.into()
    )
}

/// One figure. Put several in a `<div class="stats">`.
pub fn stat(label: &str, value: impl Into<Html>, note: impl Into<Html>) -> Html {
    html!(r#"<div class="stat"><h2>{}</h2><strong>{}</strong><p>{}</p></div>"#, label, value.into(), note.into())
}

/// Says why there is nothing here, and what would change that.
pub fn empty(picture: Icon, title: &str, advice: impl Into<Html>) -> Html {
    html!(r#"<div class="empty"><span>{}</span><h3>{}</h3><p>{}</p></div>"#, icon(picture), title, advice.into())
}

pub fn meter(value: i64, most: i64) -> Html {
    html!(r#"<progress value="{}" max="{}" aria-hidden="true"></progress>"#, value.to_string(), most.max(1).to_string())
}

/// Each tab is its text, its address and whether it is the current one.
pub fn tabs<'t>(label: &str, tabs: impl IntoIterator<Item = (&'t str, String, bool)>) -> Html {
    let tab = |(text, href, current): (&str, String, bool)| {
        html!(r#"<a href="{}" aria-current="{}">{}</a>"#, href, current.to_string(), text)
    };
    html!(r#"<nav class="tabs" aria-label="{}">{}</nav>"#, label, tabs.into_iter().map(tab).collect::<Html>())
}

/// Tabs that add `period` to the query of `href`.
pub fn periods(href: &str, current: Period) -> Html {
    let joint = if href.contains('?') { '&' } else { '?' };
    let tab = |period| {
        let text = if period == Period::Hour { "1 hour" } else { period_name(period) };
        (text, format!("{href}{joint}period={}", plain(&period)), period == current)
    };
    tabs("Period", [Period::Hour, Period::Day, Period::Week, Period::Month].map(tab))
}

/// A column is its title and its classes: `wide` takes the spare room, `number` aligns right, `minor` hides on phones.
/// A row's first link is followed by a click anywhere in the row, and `j` and `k` move between rows.
pub struct Table<const N: usize> {
    columns: [(&'static str, &'static str); N],
    rows: Vec<Html>,
}

impl<const N: usize> Table<N> {
    pub fn new(columns: [(&'static str, &'static str); N]) -> Self {
        Self { columns, rows: Vec::new() }
    }

    pub fn rows(mut self, rows: impl IntoIterator<Item = [Html; N]>) -> Self {
        for cells in rows {
            let cell = |(cell, (_, class)): (Html, (&str, &str))| html!(r#"<td class="{}">{}</td>"#, class, cell);
            self.rows
                .push(html!("<tr data-row>{}</tr>", cells.into_iter().zip(self.columns).map(cell).collect::<Html>()));
        }
        self
    }

    /// The table, or `empty` if it has no rows.
    pub fn or(self, empty: Html) -> Html {
        if self.rows.is_empty() {
            return empty;
        }
        let title = |(title, class): (&str, &str)| html!(r#"<th class="{}">{}</th>"#, class, title);
        let (head, body): (Html, Html) =
            (self.columns.into_iter().map(title).collect(), self.rows.into_iter().collect());
        html!(r#"<div class="table"><table><thead><tr>{}</tr></thead><tbody>{}</tbody></table></div>"#, head, body)
    }
}
