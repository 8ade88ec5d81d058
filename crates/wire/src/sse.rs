//! Server-sent events, split at any byte.

use crate::Error;

/// Collects bytes into the data of whole events. Event names are dropped: each protocol repeats them in the data.
#[derive(Default)]
pub(crate) struct Framer {
    line: Vec<u8>,
    data: Option<String>,
    after_return: bool,
}

impl Framer {
    pub(crate) fn feed(
        &mut self,
        mut bytes: &[u8],
        mut event: impl FnMut(&str) -> Result<(), Error>,
    ) -> Result<(), Error> {
        while let Some(end) = memchr::memchr2(b'\n', b'\r', bytes) {
            let second_half = self.after_return && end == 0 && self.line.is_empty() && bytes[0] == b'\n';
            self.after_return = bytes[end] == b'\r';
            self.line.extend_from_slice(&bytes[..end]);
            bytes = &bytes[end + 1..];
            if !second_half && let Some(data) = self.end_line()? {
                event(&data)?;
            }
        }
        self.line.extend_from_slice(bytes);
        Ok(())
    }

    fn end_line(&mut self) -> Result<Option<String>, Error> {
        if self.line.is_empty() {
            return Ok(self.data.take().filter(|data| !data.is_empty()));
        }
        if let Some(value) = str::from_utf8(&self.line)?.trim_start_matches('\u{feff}').strip_prefix("data:") {
            self.data.get_or_insert_default().push_str(value.trim());
        }
        self.line.clear();
        Ok(None)
    }
}

/// Writes one event. JSON has line breaks only between tokens, where they can go.
pub(crate) fn write(out: &mut String, name: &str, data: &str) {
    if !name.is_empty() {
        out.extend(["event: ", &name.replace(['\n', '\r'], ""), "\n"]);
    }
    out.push_str("data: ");
    out.extend(data.split(['\n', '\r']));
    out.push_str("\n\n");
}
