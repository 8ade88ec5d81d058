//! Files that people write.

use sprout::Source;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

const MOST_BYTES: u64 = 256 << 20;

/// A file's text, the same whatever its byte-order mark and line ends.
pub fn read_text(path: &Path) -> io::Result<String> {
    Ok(Source::cleaned("", &text_as_saved(File::open(path)?)?).text)
}

/// Text in UTF-8 or UTF-16, with its own line ends, for a command that writes it back.
pub fn text_as_saved(input: impl Read) -> io::Result<String> {
    let mut bytes = Vec::new();
    if wire::as_utf8(input).take(MOST_BYTES + 1).read_to_end(&mut bytes)? as u64 > MOST_BYTES {
        return Err(io::Error::other(format!("it is larger than {} MiB", MOST_BYTES >> 20)));
    }
    String::from_utf8(bytes).map_err(|error| {
        let line = error.as_bytes()[..error.utf8_error().valid_up_to()].split(|byte| *byte == b'\n').count();
        io::Error::new(io::ErrorKind::InvalidData, format!("line {line} is not UTF-8; save the file as UTF-8"))
    })
}
