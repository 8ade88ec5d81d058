//! Turns words into the arguments that a program would receive.

use std::rc::Rc;

use super::{Input, Run, State};
use crate::syntax::{Edit, Part, Word};
use crate::text::{Text, among};
use crate::{UNKNOWN, glob};

/// Their values are not known, but each is one plain name or number, which a wildcard describes well.
const PLAIN_VARIABLES: &str = "$ ! ? # RANDOM PPID UID USER LOGNAME HOSTNAME SECONDS LINENO";
const LONGEST_EDITED_VALUE: usize = 512;

/// The arguments made so far, of which the last may still grow.
#[derive(Default)]
struct Fields {
    done: Vec<Text>,
    open: Option<Text>,
}

impl Fields {
    fn extend(&mut self, text: &Text) {
        self.open.get_or_insert_default().push(text);
    }

    fn close(&mut self) {
        self.done.extend(self.open.take());
    }

    fn split(&mut self, text: &Text) {
        for (index, piece) in text.value.split([' ', '\t', '\n']).enumerate() {
            if index > 0 {
                self.close();
            }
            if !piece.is_empty() {
                self.extend(&text.with(piece));
            }
        }
    }
}

impl Run<'_> {
    pub(super) fn expand_words(&mut self, words: &[Word], state: &mut Rc<State>, input: Input) -> Vec<Text> {
        words.iter().flat_map(|word| self.expand(word, true, state, input)).collect()
    }

    /// Expands a word where the shell does not split it, as in an assignment.
    pub(super) fn expand_whole(&mut self, word: &Word, state: &mut Rc<State>, input: Input) -> Text {
        match <[Text; 1]>::try_from(self.expand(word, false, state, input)) {
            Ok([only]) => only,
            Err(fields) => Text::join(&fields, " "),
        }
    }

    fn expand(&mut self, word: &Word, splits: bool, state: &mut Rc<State>, input: Input) -> Vec<Text> {
        let mut fields = Fields::default();
        for (position, part) in word.iter().enumerate() {
            let (items, quoted) = match part {
                Part::Bare(text) if position == 0 => (vec![Text::new(tilde(text, state))], true),
                Part::Bare(text) | Part::Quoted(text) => (vec![Text::new(text)], true),
                Part::Variable { name, edit, quoted } => (self.variable(name, edit, state, input), *quoted),
                Part::Output { of, quoted } => {
                    let output = self.statement(of, state, input).output;
                    (vec![output.with(output.value.trim_end_matches('\n'))], *quoted)
                }
                Part::Pipe { to, reads } => {
                    let unknown = Text::unknown();
                    let output =
                        self.statement(to, state, if *reads { Some(input.unwrap_or(&unknown)) } else { input }).output;
                    let path = format!("/dev/fd/{}", 63 + state.contents.len());
                    Rc::make_mut(state).contents.insert(path.clone(), output.into());
                    (vec![Text::new(path)], true)
                }
                Part::Computed { inside, gives } => (vec![self.expand_whole(inside, state, input).with(*gives)], true),
            };
            for (index, item) in items.iter().enumerate() {
                if !self.spend(item.value.len() * if quoted { 1 } else { 8 }) {
                    return vec![Text::unknown()];
                }
                if index > 0 {
                    fields.close();
                }
                match (quoted || !splits, state.variables.contains_key("IFS")) {
                    (true, _) => fields.extend(item),
                    (false, true) => fields.extend(&item.with(UNKNOWN)),
                    (false, false) => fields.split(item),
                }
            }
        }
        fields.close();
        fields.done
    }

    fn variable(&mut self, name: &str, edit: &Edit, state: &mut Rc<State>, input: Input) -> Vec<Text> {
        let items = lookup(name, state);
        let mut operand = |word| self.expand_whole(word, state, input);
        let edited = |edit: &dyn Fn(&str) -> String| {
            let can_edit = |item: &Text| item.is_known() && item.value.len() <= LONGEST_EDITED_VALUE;
            items
                .iter()
                .map(|item| if can_edit(item) { item.with(edit(&item.value)) } else { item.with(UNKNOWN) })
                .collect()
        };
        match edit {
            Edit::None => items,
            Edit::Default(word) => {
                let default = operand(word);
                if items.iter().all(|item| item.value.is_empty()) { vec![default] } else { items }
            }
            Edit::Trim { pattern, from_end, longest } => {
                let pattern = operand(pattern).value;
                edited(&|value| trim(value, &pattern, *from_end, *longest))
            }
            Edit::Replace { pattern, with, everywhere } => {
                let (pattern, with) = (operand(pattern).value, operand(with).value);
                let is_plain =
                    !pattern.is_empty() && !pattern.contains(glob::WILDCARDS) && with.len() <= LONGEST_EDITED_VALUE;
                let count = if *everywhere { usize::MAX } else { 1 };
                edited(&|value| if is_plain { value.replacen(&pattern, &with, count) } else { UNKNOWN.into() })
            }
        }
    }
}

fn lookup(name: &str, state: &State) -> Vec<Text> {
    let (key, index) = match (name.strip_suffix("[@]"), name.parse::<usize>()) {
        (Some(array), _) => (array, None),
        _ if among(name, "@ *") => ("@", None),
        (None, Ok(position @ 1..)) => ("@", Some(position - 1)),
        _ => (name, Some(0)),
    };
    match (state.variables.get(key), index) {
        (Some(items), None) => items.to_vec(),
        // One unknown item may stand for several, so nothing at or after it has a known position.
        (Some(items), Some(index)) => match items.iter().take(index).find(|item| !item.is_known()) {
            Some(unknown) => vec![unknown.with(UNKNOWN)],
            None => vec![items.get(index).cloned().unwrap_or_default()],
        },
        (None, _) if name == "IFS" => vec![Text::new(" ")],
        (None, _) if among(name, PLAIN_VARIABLES) => vec![Text::new("*")],
        (None, _) => vec![Text::of_variables([key])],
    }
}

fn tilde(text: &str, state: &State) -> String {
    let (head, rest) = text.split_at(text.find('/').unwrap_or(text.len()));
    let variable = match head {
        "~" => "HOME",
        "~+" => "PWD",
        "~-" => "OLDPWD",
        _ => return text.into(),
    };
    Text::join(&lookup(variable, state), "").value + rest
}

fn trim(value: &str, pattern: &str, from_end: bool, longest: bool) -> String {
    if pattern.len() > LONGEST_EDITED_VALUE / 8 || pattern.contains(['[', UNKNOWN]) {
        return UNKNOWN.into();
    }
    let cuts = (0..=value.len()).filter_map(|at| value.split_at_checked(at));
    let fitting = cuts.map(|(head, tail)| if from_end { (tail, head) } else { (head, tail) });
    let kept = fitting.filter(|(removed, _)| glob::matches(pattern, removed)).map(|(_, kept)| kept);
    let kept = if longest { kept.min_by_key(|kept| kept.len()) } else { kept.max_by_key(|kept| kept.len()) };
    kept.unwrap_or(value).into()
}
