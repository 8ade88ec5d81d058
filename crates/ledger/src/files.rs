//! Files beside the database: keys, backups and exports.

use std::fs::{DirBuilder, File};
use std::io::{self, BufRead, Read, Seek, SeekFrom};
use std::path::Path;

use crate::error::{LedgerError, Result};

pub(crate) fn failed(verb: &str, path: &Path, cause: &io::Error) -> LedgerError {
    LedgerError::Io(format!("cannot {verb} {}: {cause}", path.display()))
}

/// Creates any missing directories above a file, such that only their owner can read them.
pub(crate) fn create_parents(path: &Path) -> io::Result<()> {
    let mut directory = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut directory, 0o700);
    directory.recursive(true).create(path.parent().unwrap_or(Path::new("")))
}

/// Creates a private file that appears whole and durable, or not at all, and never replaces another.
pub(crate) fn create_whole<T>(path: &Path, fill: impl FnOnce(&File, &Path) -> Result<T>) -> Result<T> {
    let failed = |cause| failed("create", path, &cause);
    if path.exists() {
        return Err(failed(io::ErrorKind::AlreadyExists.into()));
    }
    let absolute = std::path::absolute(path).map_err(failed)?;
    let directory = absolute.parent().unwrap_or(&absolute);
    let draft = tempfile::NamedTempFile::new_in(directory).map_err(|cause| failed(cause.kind().into()))?;
    let outcome = fill(draft.as_file(), draft.path())?;
    draft.as_file().sync_all().map_err(failed)?;
    draft.persist_noclobber(path).map_err(|cause| failed(cause.error))?;
    #[cfg(unix)]
    File::open(directory).and_then(|directory| directory.sync_all()).map_err(failed)?;
    Ok(outcome)
}

pub(crate) fn ends_line(mut file: &File) -> io::Result<bool> {
    let mut last = [0];
    file.seek(SeekFrom::End(-1))?;
    file.read_exact(&mut last).map(|()| last == *b"\n")
}

/// Without white space or a byte-order mark.
pub(crate) fn trim(text: &str) -> &str {
    text.trim_start_matches('\u{feff}').trim()
}

/// The lines that are not blank, trimmed and numbered from 1.
pub(crate) fn lines(input: impl BufRead) -> impl Iterator<Item = Result<(u64, String)>> {
    (1..).zip(input.lines()).filter_map(|(number, line)| match line {
        Ok(line) => Some(trim(&line)).filter(|line| !line.is_empty()).map(|line| Ok((number, line.into()))),
        Err(cause) => Some(Err(LedgerError::Io(format!("cannot read line {number}: {cause}")))),
    })
}
