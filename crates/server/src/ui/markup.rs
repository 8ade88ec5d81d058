//! Markup that is safe to print, and the only ways of making it.

use askama::Template;
use askama::filters::{self, HtmlSafe};
use regex::Regex;
use std::fmt::{self, Display};
use std::sync::LazyLock;

/// Characters that would hide or reorder what a person is about to approve. Joiners stay: scripts and emoji need them.
static UNSEEN: LazyLock<Result<Regex, regex::Error>> =
    LazyLock::new(|| Regex::new(r"[[\p{Cc}\p{Cf}]--[\t\n\r\u{200c}\u{200d}]]"));

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Html(String);

impl Html {
    pub fn of(template: &impl Template) -> Self {
        template.render().map_or_else(Self::text, Self)
    }

    pub fn text(text: impl Display) -> Self {
        let text = text.to_string();
        let spell = |found: &regex::Captures| found[0].escape_unicode().to_string();
        let text = UNSEEN.as_ref().map_or(text.as_str().into(), |unseen| unseen.replace_all(&text, spell));
        let Ok(escaped) = filters::escape(text, filters::Html);
        Self(escaped.to_string())
    }

    /// For [`html!`] alone.
    #[doc(hidden)]
    pub fn trusted(markup: String) -> Self {
        Self(markup)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Like `format!`, but each argument is escaped unless it is [`Html`] already. `concat!` rules out `{captures}`.
#[macro_export]
macro_rules! html {
    ($markup:literal $(, $part:expr)* $(,)?) => {
        $crate::ui::Html::trusted(format!(concat!($markup) $(, $crate::ui::Html::from($part))*))
    };
}

impl HtmlSafe for Html {}

impl Display for Html {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

macro_rules! from_text {
    ($($text:ty),*) => {$(
        impl From<$text> for Html {
            fn from(text: $text) -> Self {
                Self::text(text)
            }
        }
    )*};
}
from_text!(&str, &&str, String, &String, u32, u64, usize, i64);

impl<T: Into<Html>> From<Option<T>> for Html {
    fn from(part: Option<T>) -> Self {
        part.map(Into::into).unwrap_or_default()
    }
}

impl FromIterator<Html> for Html {
    fn from_iter<I: IntoIterator<Item = Html>>(parts: I) -> Self {
        Self(parts.into_iter().map(|part| part.0).collect())
    }
}
