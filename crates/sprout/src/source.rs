//! Source files and positions in them.

use std::cmp::Ordering;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// One file of a program.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    pub name: String,
    pub text: String,
}

impl Source {
    /// Drops a byte-order mark and carriage returns, so that the way a file was saved changes no hash.
    pub fn cleaned(name: &str, text: &str) -> Self {
        let text = text.trim_start_matches('\u{feff}');
        let text = if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.to_owned() };
        Self { name: name.to_owned(), text }
    }

    /// Whether it is a module that ships with the language, such as `std/shell`.
    pub fn is_standard(&self) -> bool {
        self.name.starts_with("std/") && !self.name.contains('.')
    }
}

/// A position as people count it: lines and characters, both from 1.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Place {
    pub file: String,
    pub line: u32,
    pub column: u32,
    /// Bytes to underline. It is neither stored nor compared.
    #[serde(skip)]
    pub length: u32,
}

impl Ord for Place {
    fn cmp(&self, other: &Self) -> Ordering {
        (&self.file, self.line, self.column).cmp(&(&other.file, other.line, other.column))
    }
}

impl PartialOrd for Place {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Place {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Place {}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// A range of bytes in one of a program's files.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Span {
    pub file: u32,
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn to(self, last: Span) -> Span {
        Span { end: last.end.max(self.end), ..self }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Debug)]
pub(crate) struct File {
    pub(crate) source: Source,
    line_starts: Vec<u32>,
}

/// The files that spans point into.
#[derive(Debug, Clone, Default)]
pub(crate) struct Files(Vec<Arc<File>>);

impl Files {
    pub(crate) fn add(&mut self, source: Source) -> (u32, Arc<File>) {
        let breaks = memchr::memchr_iter(b'\n', source.text.as_bytes()).map(|at| at as u32 + 1);
        let file = Arc::new(File { line_starts: std::iter::once(0).chain(breaks).collect(), source });
        self.0.push(file.clone());
        (self.0.len() as u32 - 1, file)
    }

    pub(crate) fn source(&self, span: Span) -> &Source {
        &self.0[span.file as usize].source
    }

    pub(crate) fn text(&self, span: Span) -> &str {
        &self.source(span).text[span.range()]
    }

    pub(crate) fn place(&self, span: Span) -> Place {
        let starts = &self.0[span.file as usize].line_starts;
        let line = starts.partition_point(|&start| start <= span.start);
        let before = self.text(Span { start: starts[line - 1], end: span.start, ..span });
        Place {
            file: self.source(span).name.clone(),
            line: line as u32,
            column: before.chars().count() as u32 + 1,
            length: span.end - span.start,
        }
    }
}
