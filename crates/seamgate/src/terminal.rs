//! Writing for people and for scripts.

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use kernel::Ruling;
use serde::Serialize;
use std::fmt::{self, Write as _};
use std::io::{self, Write};

pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();

pub(crate) fn style_of(ruling: Ruling) -> Style {
    match ruling {
        Ruling::Allow => AnsiColor::Green,
        Ruling::Hold => AnsiColor::Yellow,
        Ruling::Refuse => AnsiColor::Red,
    }
    .on_default()
}

pub(crate) fn stderr_has_colour() -> bool {
    AutoStream::choice(&io::stderr()) != ColorChoice::Never
}

/// One JSON value on a line of its own.
pub(crate) fn write_json(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    writeln!(out)
}

pub(crate) fn print_json(value: &impl Serialize) -> io::Result<()> {
    write_json(&mut io::stdout().lock(), value)
}

/// Text from a user, a model or a tool, on one line and unable to move the cursor, recolour or reorder anything.
pub(crate) struct Plain<'t>(pub(crate) &'t str);

impl fmt::Display for Plain<'_> {
    /// A precision, as in `{:.80}`, cuts it to that many characters.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rest = self.0.chars();
        for c in rest.by_ref().take(f.precision().unwrap_or(usize::MAX)) {
            match c {
                '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => write!(f, "{}", c.escape_unicode())?,
                _ if c.is_control() => write!(f, "{}", c.escape_default())?,
                _ => f.write_char(c)?,
            }
        }
        rest.next().map_or(Ok(()), |_| f.write_char('…'))
    }
}

/// `2027-01-04 12:00 UTC`.
pub(crate) fn instant(at: kernel::Millis) -> String {
    jiff::Timestamp::from_millisecond(at).unwrap_or(jiff::Timestamp::MAX).strftime("%F %R UTC").to_string()
}

/// `1 call`, `2 calls`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
