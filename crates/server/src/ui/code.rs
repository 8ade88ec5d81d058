//! Sprout source, and the difference between two texts.

use super::{Html, html};
use similar::{ChangeTag, TextDiff};
use sprout::syntax::{Kind, Token, lex};
use std::ops::RangeBounds;
use std::time::Duration;

const KEYWORDS: [&str; 17] = [
    "on", "if", "then", "else", "refuse", "hold", "and", "or", "not", "in", "spend", "upto", "by", "per", "for",
    "while", "when",
];
const CONTEXT_LINES: usize = 3;
/// Past this a diff is still right, but may be longer than it need be.
const DIFF_TIME: Duration = Duration::from_millis(50);

/// The lines of `text` whose numbers are `within`, highlighted. Each has the id `{anchor}{number}`.
pub fn source(text: &str, within: impl RangeBounds<usize>, anchor: &str) -> Html {
    numbered((1..).zip(text.lines()).filter(|(number, _)| within.contains(number)), anchor)
}

/// A piece of a file, which begins at the line numbered `first`.
pub fn passage(text: &str, first: usize, anchor: &str) -> Html {
    numbered((first..).zip(text.lines()), anchor)
}

fn numbered<'t>(lines: impl Iterator<Item = (usize, &'t str)>, anchor: &str) -> Html {
    let line = |(number, line): (usize, &str)| {
        html!(r#"<div id="{}{}"><i>{}</i><code>{}</code></div>"#, anchor, number, number, highlight(line))
    };
    html!(r#"<div class="code" tabindex="0">{}</div>"#, lines.map(line).collect::<Html>())
}

/// No token spans lines, so each line can be read by itself.
fn highlight(line: &str) -> Html {
    let (mut parts, mut done) = (Vec::new(), 0);
    for token in lex(line, 0) {
        let range = token.span.range();
        if let Some(class) = class_of(&token, &line[range.clone()]) {
            parts.push(html!(r#"{}<span class="{}">{}</span>"#, &line[done..range.start], class, &line[range.clone()]));
            done = range.end;
        }
    }
    parts.into_iter().chain([Html::text(&line[done..])]).collect()
}

fn class_of(token: &Token, text: &str) -> Option<&'static str> {
    match token.kind {
        Kind::Comment => Some("comment"),
        Kind::Text | Kind::RawText => Some("text"),
        Kind::Number | Kind::Duration => Some("amount"),
        Kind::Name if token.in_column_one || KEYWORDS.contains(&text) => Some("keyword"),
        _ => None,
    }
}

/// The lines that changed, with a few around them.
pub fn diff(old: &str, new: &str) -> Html {
    let changes = TextDiff::configure().timeout(DIFF_TIME).diff_lines(old, new);
    let mut lines = Vec::new();
    for (nth, hunk) in changes.grouped_ops(CONTEXT_LINES).iter().enumerate() {
        lines.extend((nth > 0).then(|| html!(r#"<div class="gap"><i>⋯</i></div>"#)));
        for change in hunk.iter().flat_map(|operation| changes.iter_changes(operation)) {
            let (class, sign) = match change.tag() {
                ChangeTag::Delete => ("removed", "−"),
                ChangeTag::Insert => ("added", "+"),
                ChangeTag::Equal => ("", " "),
            };
            let number = change.new_index().or(change.old_index()).map(|index| index + 1);
            let text = highlight(change.value().trim_end_matches('\n'));
            lines.push(html!(r#"<div class="{}"><i>{}</i><code>{} {}</code></div>"#, class, number, sign, text));
        }
    }
    html!(r#"<div class="code" tabindex="0">{}</div>"#, lines.into_iter().collect::<Html>())
}
