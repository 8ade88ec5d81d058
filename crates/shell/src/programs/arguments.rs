//! Splits a program's words into options and operands, as `getopt` would.

use crate::text::{Text, among};

#[derive(Default)]
pub(super) struct Arguments {
    pub(super) options: Vec<(String, Option<Text>)>,
    pub(super) operands: Vec<Text>,
}

impl Arguments {
    /// Options may come anywhere. Those named in `valued` take a value.
    pub(super) fn anywhere(words: &[Text], valued: &str) -> Self {
        Self::split(words, valued, false)
    }

    /// The first operand ends the options, as for a program that runs another.
    pub(super) fn leading(words: &[Text], valued: &str) -> Self {
        Self::split(words, valued, true)
    }

    fn split(words: &[Text], valued: &str, stops: bool) -> Self {
        let mut this = Self::default();
        let mut words = words.iter();
        while let Some(word) = words.next() {
            let text = word.value.as_str();
            if text == "--" {
                break;
            } else if text.starts_with("--") || among(text, valued) {
                this.options.push(match text.split_once('=') {
                    Some((name, value)) => (name.into(), Some(word.with(value))),
                    None => (text.into(), among(text, valued).then(|| words.next().cloned()).flatten()),
                });
            } else if text.starts_with('-') && text.len() > 1 {
                this.cluster(word, valued, || words.next().cloned());
            } else {
                this.operands.push(word.clone());
                if stops {
                    break;
                }
            }
        }
        this.operands.extend(words.cloned());
        this
    }

    fn cluster(&mut self, word: &Text, valued: &str, next_word: impl FnOnce() -> Option<Text>) {
        const MOST_LETTERS: usize = 64;
        for (at, letter) in word.value.char_indices().skip(1).take(MOST_LETTERS) {
            let name = format!("-{letter}");
            if among(&name, valued) {
                let attached = &word.value[at + letter.len_utf8()..];
                self.options.push((name, if attached.is_empty() { next_word() } else { Some(word.with(attached)) }));
                return;
            }
            self.options.push((name, None));
        }
    }

    pub(super) fn has(&self, names: &str) -> bool {
        self.options.iter().any(|(option, _)| spells(option, names))
    }

    pub(super) fn values<'a>(&'a self, names: &'a str) -> impl Iterator<Item = &'a Text> {
        self.options.iter().filter(move |(option, _)| spells(option, names)).filter_map(|(_, value)| value.as_ref())
    }

    pub(super) fn operand(&self, index: usize) -> &str {
        self.operands.get(index).map_or("", |operand| &operand.value)
    }

    pub(super) fn after(&self, count: usize) -> &[Text] {
        self.operands.get(count..).unwrap_or_default()
    }
}

/// Whether `option` is one of `names`. A long option may be cut short, as GNU tools and Git allow.
fn spells(option: &str, names: &str) -> bool {
    let is_long = option.len() > 2 && option.starts_with("--");
    names.split_ascii_whitespace().any(|name| name == option || is_long && name.starts_with(option))
}
