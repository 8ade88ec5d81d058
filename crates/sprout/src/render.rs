//! Unmet records as people read them: the message above the source that it points at.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::{Place, Source, Unmet};

/// Renders each record, with its source line if `sources` holds its file.
pub fn render(sources: &[Source], unmet: &[Unmet], colour: bool) -> String {
    let sources: Vec<Source> = sources.iter().map(|source| Source::cleaned(&source.name, &source.text)).collect();
    let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
    let reports: Vec<String> = unmet.iter().map(|unmet| renderer.render(&[report(&sources, unmet)]) + "\n").collect();
    reports.join("\n")
}

fn report<'a>(sources: &'a [Source], unmet: &'a Unmet) -> Group<'a> {
    let mut group = Group::with_title(Level::ERROR.primary_title(&unmet.message).id(unmet.gate.as_str()));
    if let Some(place) = &unmet.at {
        let source = sources.iter().find(|source| source.name == place.file);
        group = match source.and_then(|source| Some((source, underlined(&source.text, place)?))) {
            Some((source, range)) => {
                let annotation = AnnotationKind::Primary.span(range).label(label(unmet));
                group.element(Snippet::source(&source.text).path(&source.name).annotation(annotation))
            }
            None => group.element(Level::NOTE.message(printable(&format!("at {place}")))),
        };
    }
    group.elements(unmet.help.iter().map(|help| Level::HELP.message(printable(help))))
}

fn label(unmet: &Unmet) -> Option<String> {
    let compared = unmet.expected.as_ref().zip(unmet.actual.as_ref());
    let derived = unmet.declared.as_ref().zip(unmet.derived.as_ref());
    compared
        .map(|(expected, actual)| format!("expected {expected}, found {actual}"))
        .filter(|label| *label != unmet.message)
        .or_else(|| derived.map(|(declared, derived)| format!("declared {declared}, derived {derived}")))
}

/// The renderer passes notes through untouched, and they can quote a file.
fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}

/// The bytes of `place`, cut at the end of its first line.
fn underlined(text: &str, place: &Place) -> Option<Range<usize>> {
    let line_start: usize = text.split_inclusive('\n').take(place.line.checked_sub(1)? as usize).map(str::len).sum();
    let line = text[line_start..].lines().next().unwrap_or_default();
    let start = line.char_indices().nth(place.column.checked_sub(1)? as usize).map_or(line.len(), |(at, _)| at);
    let end = line.ceil_char_boundary(start + place.length.max(1) as usize);
    Some(line_start + start..line_start + end)
}
