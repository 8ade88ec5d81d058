//! Files named on the command line, where `-` is a standard stream.

use anyhow::{Context, Result, anyhow, ensure};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;
use wire::{Transcript, Transcripts};

/// Gives each conversation of a file to `take`. `through` may wrap the reader, to show progress.
pub(super) fn read_transcripts<R: Read>(
    path: &Path,
    through: impl FnOnce(Box<dyn Read>) -> R,
    mut take: impl FnMut(Transcript) -> Result<()>,
) -> Result<()> {
    transcripts(path, through)?.try_for_each(|read| take(read?))
}

pub(super) fn transcripts<R: Read>(
    path: &Path,
    through: impl FnOnce(Box<dyn Read>) -> R,
) -> Result<impl Iterator<Item = Result<Transcript>>> {
    transcripts_in(path, through(open(path)?))
}

pub(super) fn open(path: &Path) -> Result<Box<dyn Read>> {
    if path == Path::new("-") {
        return Ok(Box::new(io::stdin().lock()));
    }
    Ok(Box::new(File::open(path).with_context(|| format!("cannot read {}", path.display()))?))
}

/// `path` only names `input` in errors.
pub(super) fn transcripts_in(path: &Path, input: impl Read) -> Result<impl Iterator<Item = Result<Transcript>>> {
    let mut transcripts = Transcripts::new(input).peekable();
    ensure!(transcripts.peek().is_some(), "{}: there is no conversation in it", path.display());
    Ok(transcripts.map(|read| read.map_err(|bad| anyhow!("{}:{}: {}", path.display(), bad.line, bad.cause))))
}

/// Never replaces a file, which a server might be watching. Gives false for `-`, and then writes nothing.
pub(super) fn write_new(path: &Path, text: &str) -> Result<bool> {
    if path == Path::new("-") {
        return Ok(false);
    }
    let written = File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes()));
    written.map(|()| true).with_context(|| format!("cannot create {}", path.display()))
}

/// Whoever watches the file never sees half of it. A link, as dotfile managers make, is followed and kept.
pub(super) fn replace(path: &Path, text: &str) -> io::Result<()> {
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let folder = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    if let Ok(earlier) = fs::metadata(&path) {
        file.as_file().set_permissions(earlier.permissions())?;
    }
    file.as_file().sync_all()?;
    file.persist(path).map(drop).map_err(|failed| failed.error)
}
