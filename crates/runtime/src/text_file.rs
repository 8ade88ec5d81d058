//! Files that people write.

use sprout::Source;
use std::fs::File;
use std::io;
use std::path::Path;

/// A file's text, the same whatever its byte-order mark and line ends.
pub fn read_text(path: &Path) -> io::Result<String> {
    Ok(Source::cleaned("", &io::read_to_string(wire::as_utf8(File::open(path)?))?).text)
}
