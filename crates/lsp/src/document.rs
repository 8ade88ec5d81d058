//! A file's text, and positions in it as the protocol counts them: lines from 0, and UTF-16 units.

use std::path::PathBuf;

use gen_lsp_types::{Position, Range, Uri};
use sprout::Place;
use url::Url;

#[derive(Clone)]
pub(crate) struct Document {
    /// A standard module has none.
    pub(crate) uri: Option<Uri>,
    /// With `\n` for every line end.
    pub(crate) text: String,
}

impl Document {
    pub(crate) fn new(uri: Option<Uri>, text: &str) -> Self {
        Self { uri, text: text.replace("\r\n", "\n").replace('\r', "\n") }
    }

    pub(crate) fn path(&self) -> Option<PathBuf> {
        Url::parse(&self.uri.as_ref()?.0).ok()?.to_file_path().ok()
    }

    fn line(&self, number: u32) -> (usize, &str) {
        let start = self.text.split_inclusive('\n').take(number as usize).map(str::len).sum();
        (start, self.text[start..].lines().next().unwrap_or_default())
    }

    pub(crate) fn offset(&self, position: Position) -> usize {
        let ((start, line), mut units) = (self.line(position.line), 0);
        let is_past = |(_, character): &(usize, char)| {
            units += character.len_utf16();
            units > position.character as usize
        };
        start + line.char_indices().find(is_past).map_or(line.len(), |(at, _)| at)
    }

    fn position(&self, offset: usize) -> Position {
        let before = &self.text[..self.text.floor_char_boundary(offset)];
        let line = before.rsplit('\n').next().unwrap_or_default();
        Position { line: before.matches('\n').count() as u32, character: line.encode_utf16().count() as u32 }
    }

    pub(crate) fn range(&self, bytes: std::ops::Range<usize>) -> Range {
        Range { start: self.position(bytes.start), end: self.position(bytes.end) }
    }

    pub(crate) fn range_of(&self, place: &Place) -> Range {
        let (start, line) = self.line(place.line.saturating_sub(1));
        // The checker does not count a byte-order mark.
        let skipped = place.column.saturating_sub(1) as usize + usize::from(start == 0 && line.starts_with('\u{feff}'));
        let start = start + line.char_indices().nth(skipped).map_or(line.len(), |(at, _)| at);
        self.range(start..start + place.length as usize)
    }
}
