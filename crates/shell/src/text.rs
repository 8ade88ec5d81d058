//! Text that remembers which programs produced it.

use std::collections::BTreeSet;

use crate::UNKNOWN;

/// A word, a variable's value or a stream.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Text {
    pub(crate) value: String,
    pub(crate) sources: BTreeSet<String>,
    /// The variables, set before the line, whose values it may hold. `*` stands for them all.
    pub(crate) variables: BTreeSet<String>,
    /// Each line is a pattern for file names, so sorting or dropping lines leaves it a true description.
    pub(crate) listing: bool,
}

impl Text {
    pub(crate) const EMPTY: Self =
        Self { value: String::new(), sources: BTreeSet::new(), variables: BTreeSet::new(), listing: false };

    pub(crate) fn new(value: impl Into<String>) -> Self {
        Self { value: value.into(), ..Self::default() }
    }

    pub(crate) fn unknown() -> Self {
        Self::new(UNKNOWN)
    }

    /// The values of variables that were set before the line.
    pub(crate) fn of_variables<'n>(names: impl IntoIterator<Item = &'n str>) -> Self {
        Self { variables: names.into_iter().map(String::from).collect(), ..Self::unknown() }
    }

    /// Other text from the same sources.
    pub(crate) fn with(&self, value: impl Into<String>) -> Self {
        Self {
            value: value.into(),
            sources: self.sources.clone(),
            variables: self.variables.clone(),
            listing: self.listing,
        }
    }

    pub(crate) fn is_known(&self) -> bool {
        !self.value.contains(UNKNOWN)
    }

    pub(crate) fn push(&mut self, more: &Self) {
        if !more.value.is_empty() {
            self.listing = more.listing && (self.listing || self.value.is_empty());
        }
        self.value.push_str(&more.value);
        self.inherit(more);
    }

    /// What is known of text that is either `self` or `other`.
    pub(crate) fn or(mut self, other: &Self) -> Self {
        if self.value != other.value {
            self.value = UNKNOWN.into();
            self.listing = false;
        }
        self.inherit(other);
        self
    }

    fn inherit(&mut self, other: &Self) {
        self.sources.extend(other.sources.iter().cloned());
        self.variables.extend(other.variables.iter().cloned());
    }

    pub(crate) fn join(words: &[Self], separator: &str) -> Self {
        let values: Vec<&str> = words.iter().map(|word| word.value.as_str()).collect();
        let mut joined = Self::new(values.join(separator));
        words.iter().for_each(|word| joined.inherit(word));
        joined
    }
}

/// Whether `name` is one of the space-separated `names`.
pub(crate) fn among(name: &str, names: &str) -> bool {
    names.split_ascii_whitespace().any(|listed| listed == name)
}

/// Decodes the backslash escapes of `$'…'`, `printf` and `echo -e`.
pub(crate) fn unescape(text: &str) -> String {
    let mut decoded = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        decoded.push_str(before);
        let mut chars = after.chars();
        let (character, remaining) = match chars.next() {
            Some('x') => code_point(chars.as_str(), 16, 2),
            Some('u') => code_point(chars.as_str(), 16, 4),
            Some('U') => code_point(chars.as_str(), 16, 8),
            Some('0'..='7') => code_point(after, 8, 3),
            Some('n') => ('\n', chars.as_str()),
            Some('t') => ('\t', chars.as_str()),
            Some('r') => ('\r', chars.as_str()),
            Some(same @ ('\\' | '\'' | '"')) => (same, chars.as_str()),
            Some('a' | 'b' | 'c' | 'e' | 'E' | 'f' | 'v') => (UNKNOWN, chars.as_str()),
            _ => ('\\', after),
        };
        decoded.push(character);
        rest = remaining;
    }
    decoded + rest
}

fn code_point(text: &str, radix: u32, most_digits: usize) -> (char, &str) {
    let length = text.chars().take(most_digits).take_while(|digit| digit.is_digit(radix)).count();
    let (digits, rest) = text.split_at(length);
    // A NUL ends the string in some shells and is dropped by others.
    let code = u32::from_str_radix(digits, radix).ok().filter(|code| *code != 0);
    (code.and_then(char::from_u32).unwrap_or(UNKNOWN), rest)
}
