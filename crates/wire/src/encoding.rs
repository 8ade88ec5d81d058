//! The encodings that people's files come in.

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use std::io::Read;

pub(crate) type Utf8<R> = DecodeReaderBytes<R, Vec<u8>>;

/// Converts UTF-16 with a byte-order mark, which Windows PowerShell's `>` writes. Other bytes pass unchanged.
pub fn as_utf8<R: Read>(input: R) -> Utf8<R> {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).build(input)
}
