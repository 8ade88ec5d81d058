//! Paths as a shell and the operating system would read them, worked out from text alone.

use typed_path::{Utf8UnixComponent, Utf8UnixPath, Utf8WindowsPath};

use crate::glob::{self, WILDCARDS};
use crate::{Access, Action, UNKNOWN};

/// Linux gives up after as many.
const MOST_LINKS: usize = 40;
const LONGEST_PATH: usize = 4096;

/// Where a command runs. The three folders are absolute.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub directory: &'a str,
    pub project: &'a str,
    pub home: &'a str,
    /// The target of the symbolic link at an absolute path, if there is one.
    pub link: &'a dyn Fn(&str) -> Option<String>,
}

impl Place<'_> {
    /// The absolute path that `written` spells, with `~` expanded and links left alone.
    pub fn absolute(&self, written: &str) -> String {
        Place { link: &|_| None, ..*self }.resolve(written)
    }

    /// The file that opening `written` would reach.
    pub fn resolve(&self, written: &str) -> String {
        self.walk(written, true)
    }

    /// The uses that `action` on `written` amounts to: of the file reached, and of its other name if a link is involved.
    pub fn accesses(&self, action: Action, written: &str, recursive: bool, by: &str) -> Vec<Access> {
        let deletes = action == Action::Delete;
        let reached = self.walk(written, !deletes || written.ends_with('/') || written.ends_with("/."));
        let spelled = self.absolute(written);
        let access = |action, path| Access { action, path, written: written.into(), recursive, by: by.into() };
        let alias = (spelled != reached).then(|| access(if deletes { Action::Write } else { action }, spelled));
        [access(action, reached)].into_iter().chain(alias).collect()
    }

    fn walk(&self, written: &str, follow_last: bool) -> String {
        let written = portable(written);
        let full = match written.strip_prefix('~') {
            Some(rest) if rest.is_empty() || rest.starts_with('/') => format!("{}{rest}", self.home),
            Some(_) => format!("{UNKNOWN}/{}", written.split_once('/').unwrap_or_default().1),
            None if written.starts_with(['/', UNKNOWN]) => written,
            None => format!("{}/{written}", self.directory),
        };
        if full.len() > LONGEST_PATH {
            return UNKNOWN.into();
        }
        let mut pending: Vec<String> = names(&full).rev().map(String::from).collect();
        let mut path = if full.starts_with('/') { String::new() } else { pending.pop().unwrap_or_default() };
        let mut links = 0;
        while let Some(name) = pending.pop() {
            if name == ".." {
                leave(&mut path);
                continue;
            }
            let next = format!("{path}/{name}");
            let target = if follow_last || !pending.is_empty() { (self.link)(&next) } else { None };
            let Some(target) = target else {
                path = next;
                continue;
            };
            links += 1;
            if links > MOST_LINKS {
                return UNKNOWN.into();
            }
            if target.starts_with(['/', UNKNOWN]) {
                path = if target.starts_with('/') { String::new() } else { UNKNOWN.into() };
            }
            pending.extend(names(&target).rev().map(String::from));
        }
        if path.is_empty() { "/".into() } else { path }
    }
}

/// Steps to the parent, which is unknown if the last name is.
fn leave(path: &mut String) {
    if name(path).contains(UNKNOWN) {
        *path = UNKNOWN.into();
    } else {
        path.truncate(path.rfind('/').unwrap_or(0));
    }
}

fn names(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    Utf8UnixPath::new(path).components().filter_map(|component| match component {
        Utf8UnixComponent::Normal(name) => Some(name),
        Utf8UnixComponent::ParentDir => Some(".."),
        Utf8UnixComponent::RootDir | Utf8UnixComponent::CurDir => None,
    })
}

/// Spells a Windows path as Git Bash does, so that `C:\Users` and `/c/Users` compare equal.
pub fn portable(path: &str) -> String {
    let plain = path.strip_prefix(r"\\?\").unwrap_or(path);
    match plain.split_once(':') {
        Some((drive, rest)) if drive.len() == 1 && Utf8WindowsPath::new(plain).is_absolute() => {
            format!("/{}{}", drive.to_lowercase(), rest.replace('\\', "/"))
        }
        _ => path.into(),
    }
}

/// The last name in a path, or nothing for the root.
pub fn name(path: &str) -> &str {
    names(path).next_back().unwrap_or_default()
}

/// The path without its last name, as `dirname` gives it.
pub fn parent(path: &str) -> &str {
    match Utf8UnixPath::new(path).parent().map(Utf8UnixPath::as_str) {
        Some("") => ".",
        Some(parent) => parent,
        None => path,
    }
}

/// Whether a resolved path is certainly `folder` or below it.
pub fn within(path: &str, folder: &str) -> bool {
    !path.contains(UNKNOWN) && !folder.is_empty() && Utf8UnixPath::new(path).starts_with(folder)
}

/// Whether a resolved path, which may hold wildcards itself, can name a file that `pattern` describes.
///
/// `**` in the pattern stands for any number of folders. Case is ignored, as it is on macOS and Windows.
pub fn matches(path: &str, pattern: &str) -> bool {
    let (path, pattern) = (path.to_lowercase(), pattern.to_lowercase());
    // Rules try long lists of patterns, and a plain path fails most of them by lacking their text.
    let lacks = |text: &str| text.len() > 1 && !path.contains(text);
    if !path.contains(WILDCARDS) && !pattern.contains('[') && pattern.split(['/', '*', '?', UNKNOWN]).any(lacks) {
        return false;
    }
    let (path, pattern): (Vec<_>, Vec<_>) = (names(&path).collect(), names(&pattern).collect());
    glob::sequence_matches(
        &pattern,
        &path,
        |wanted| *wanted == "**",
        |pattern, at, name| {
            let anywhere = at > 0 && pattern[at - 1] == "**";
            glob::matches(pattern[at], name) || expands_to(name, pattern[at], anywhere)
        },
    )
}

fn expands_to(name: &str, wanted: &str, anywhere: bool) -> bool {
    // `*` skips hidden files, and says too little to stand for a name that could be in any folder.
    let too_vague = name.starts_with(WILDCARDS) && (anywhere || wanted.starts_with('.') && !name.starts_with(UNKNOWN));
    !too_vague && name.contains(WILDCARDS) && glob::matches(name, wanted)
}
