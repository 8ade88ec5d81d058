//! Finds every file of a program before any is checked.

use crate::source::{Files, Span};
use crate::syntax::{Kind, Token, lex, plain_text};
use crate::{Gate, Source, Unmet};

/// Given the importing file's name and the name that it wrote, finds the source.
pub type Imports<'a> = dyn FnMut(&str, &str) -> Result<Source, String> + 'a;

const MAX_FILES: usize = 256;
pub(crate) const MAX_SOURCE_BYTES: usize = 4 << 20;

/// The modules that ship with the language.
const STANDARD: &[(&str, &str)] = &[
    ("std/coding", include_str!("../std/coding.sprout")),
    ("std/path", include_str!("../std/path.sprout")),
    ("std/shell", include_str!("../std/shell.sprout")),
    ("std/url", include_str!("../std/url.sprout")),
    ("std/workflow", include_str!("../std/workflow.sprout")),
];

/// A file and its tokens, whose spans are numbered by its place in the list.
pub(crate) type Lexed = (Source, Vec<Token>);

/// Gives `given` and all that they use. Without `imports`, `given` already holds every file but the standard ones.
pub(crate) fn load(given: Vec<Source>, mut imports: Option<&mut Imports<'_>>) -> Result<Vec<Lexed>, Vec<Unmet>> {
    let mut files: Vec<Lexed> = given.into_iter().map(|source| (source, Vec::new())).collect();
    let (mut unmet, mut bytes, mut next) = (Vec::new(), 0, 0);
    while let Some((source, _)) = files.get(next) {
        bytes += source.text.len();
        if next >= MAX_FILES || bytes > MAX_SOURCE_BYTES {
            return Err(vec![too_large()]);
        }
        let (tokens, mut used) = (lex(&source.text, next as u32), Vec::<Source>::new());
        let word = |token: &Token| &source.text[token.span.range()];
        for (at, _) in
            tokens.iter().enumerate().filter(|(at, token)| (token.in_column_one || *at == 0) && word(token) == "use")
        {
            let is_known = |name: &str| files.iter().map(|(file, _)| file).chain(&used).any(|file| file.name == name);
            let (found, span) = match (&tokens[at + 1..], &mut imports) {
                ([name, ..], Some(imports)) if name.kind == Kind::Text => {
                    let Some(written) = plain_text(&source.text, *name) else { continue };
                    (imports(&source.name, &written).map_err(|cause| unreadable(&written, &cause)), name.span)
                }
                ([std, slash, name, ..], _) if word(std) == "std" && slash.kind == Kind::Slash => {
                    let name_in_full = format!("std/{}", word(name));
                    if is_known(&name_in_full) {
                        continue;
                    }
                    (standard(&name_in_full), name.span)
                }
                _ => continue,
            };
            match found {
                Ok(file) if is_known(&file.name) => {}
                Ok(_) if used.len() >= MAX_FILES => return Err(vec![too_large()]),
                Ok(file) => used.push(Source::cleaned(&file.name, &file.text)),
                Err(problem) => unmet.push(placed(*problem, source, span)),
            }
        }
        files[next].1 = tokens;
        files.extend(used.into_iter().map(|source| (source, Vec::new())));
        next += 1;
    }
    if unmet.is_empty() { Ok(files) } else { Err(unmet) }
}

pub(crate) fn too_large() -> Unmet {
    Unmet::new(Gate::Grammar, "too-large", format!("a program may have {MAX_FILES} files, and 4 MiB of text in all"))
}

fn standard(name: &str) -> Result<Source, Box<Unmet>> {
    let found = STANDARD.iter().find(|(known, _)| *known == name).map(|(_, text)| Source::cleaned(name, text));
    found.ok_or_else(|| {
        let unmet = Unmet::new(Gate::Name, "unknown-module", format!("there is no module `{name}`"));
        unmet.suggest(name, STANDARD.iter().map(|(known, _)| *known)).into()
    })
}

fn unreadable(name: &str, cause: &str) -> Box<Unmet> {
    Unmet::new(Gate::Name, "unknown-module", format!("cannot read `{name}`: {cause}")).into()
}

fn placed(unmet: Unmet, source: &Source, span: Span) -> Unmet {
    let mut files = Files::default();
    let (file, _) = files.add(source.clone());
    unmet.at(files.place(Span { file, ..span }))
}
