//! Reads a Sprout file, and the files that it uses, from disk.

use crate::read_text;
use path_clean::PathClean;
use sprout::{Program, Source, Unmet};
use std::path::{Path, PathBuf};
use std::{fmt, io};

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{0}")]
    Refused(Refused),
}

/// A program that does not check, with the text needed to show why.
#[derive(Debug)]
pub struct Refused {
    pub sources: Vec<Source>,
    pub unmet: Vec<Unmet>,
    /// Every file that it tried to use, found or not.
    pub wanted: Vec<PathBuf>,
}

impl fmt::Display for Refused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&sprout::render(&self.sources, &self.unmet, false))
    }
}

/// Sources are named from the file's own folder, so that a program's hash and verdicts do not depend on where it lies.
pub fn load_program(path: &Path) -> Result<Program, LoadError> {
    let text = read_text(path).map_err(|cause| LoadError::Unreadable { path: path.to_owned(), cause })?;
    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let folder = path.parent().unwrap_or(Path::new(""));
    let (mut used, mut wanted) = (Vec::new(), Vec::new());
    let compiled = sprout::compile(&name, &text, &mut |importer, import| {
        let name = Path::new(importer).with_file_name(import).clean().to_string_lossy().into_owned();
        wanted.push(folder.join(&name));
        let text = read_text(&folder.join(&name)).map_err(|cause| cause.to_string())?;
        let source = Source { name, text };
        used.push(source.clone());
        Ok(source)
    });
    compiled.and_then(with_sound_settings).map_err(|unmet| {
        LoadError::Refused(Refused { sources: [vec![Source { name, text }], used].concat(), unmet, wanted })
    })
}

/// Checks text that is in no file, and so can use only the standard modules.
pub fn parse_program(text: &str) -> Result<Program, LoadError> {
    let source = Source { name: "(text)".to_owned(), text: text.to_owned() };
    sprout::compile(&source.name, text, &mut |_, _| Err("rules given as text cannot use a file".to_owned()))
        .and_then(with_sound_settings)
        .map_err(|unmet| LoadError::Refused(Refused { sources: vec![source.clone()], unmet, wanted: Vec::new() }))
}

fn with_sound_settings(program: Program) -> Result<Program, Vec<Unmet>> {
    autonomy::Config::check(&program).map(|()| program)
}

/// The name under which a file's rules are deployed: its full path.
pub fn deployment_name(path: &Path) -> String {
    std::path::absolute(path).unwrap_or_else(|_| path.to_owned()).to_string_lossy().into_owned()
}
