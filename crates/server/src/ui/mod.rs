//! The parts that pages are made of. Each gives [`Html`], which a template prints as it is; all else gets escaped.

mod code;
mod fields;
mod icons;
mod markup;
mod parts;
mod plot;
mod words;

pub use crate::html;
pub use code::{diff, passage, source};
pub use fields::{fields, gist, prose, quoting_code};
pub use icons::{Icon, icon};
pub use markup::Html;
pub use parts::{Table, Tone, badge, card, empty, heading, link, meter, page, periods, stat, tabs, verdict};
pub use plot::{Plot, Series};
pub use words::{
    TimeStyle, capitalised, compact, count, event_url, number, period_name, plain, time, timeline_url, url,
};

pub(crate) const STYLE: &str =
    concat!(include_str!("style/base.css"), include_str!("style/parts.css"), include_str!("style/pages.css"));

/// A whole document that needs no server: the styles are inside it, and it has no script.
pub fn standalone(title: &str, body: Html) -> String {
    let head = html!(
        r#"<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1"><title>{}</title>"#,
        title
    );
    format!(
        "<!doctype html>\n<html lang=\"en\">{head}<style>{STYLE}</style><main class=\"page\">{body}</main></html>\n"
    )
}
