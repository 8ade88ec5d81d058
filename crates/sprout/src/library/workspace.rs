//! Where an agent works, and paths as they would be read there.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use shell::{Place, path};

use super::{BuiltIn, Call};
use crate::fault::OrFault;
use crate::{Fault, Value};

/// What a door knows of the machine on which calls would run. Paths are absolute.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Workspace {
    /// Where relative paths start.
    pub directory: String,
    pub project: String,
    pub home: String,
    /// The target of each symbolic link that the call may pass through.
    pub links: BTreeMap<String, String>,
    /// Seamgate's own files, as patterns.
    pub guarded: Vec<String>,
}

impl Default for Workspace {
    /// For a door that cannot see the machine. No real absolute path is in this project.
    fn default() -> Self {
        let (project, home) = ("/(project)".to_owned(), "/(home)".to_owned());
        Self { directory: project.clone(), project, home, links: BTreeMap::new(), guarded: Vec::new() }
    }
}

impl From<&Workspace> for Value {
    fn from(Workspace { directory, project, home, links, guarded }: &Workspace) -> Self {
        let links = links.iter().map(|(link, target)| (Value::text(link), Value::text(target)));
        Value::record([
            Value::text(directory),
            Value::text(project),
            Value::text(home),
            Value::map(links.collect()),
            texts(guarded),
        ])
    }
}

pub(super) fn texts(texts: &[String]) -> Value {
    Value::list(texts.iter().map(|text| Value::text(text)))
}

/// Does `work` at the place that a `Workspace` value describes.
pub(super) fn at<T>(workspace: &Value, work: impl FnOnce(&Place) -> T) -> Result<T, Fault> {
    let fields = workspace.as_record().or_ill_typed()?;
    let text = |at: usize| fields.get(at).and_then(Value::as_str).or_ill_typed();
    let links = fields.get(3).and_then(Value::as_map).or_ill_typed()?;
    let link = |path: &str| links.get(&Value::text(path)).and_then(Value::as_str).map(String::from);
    Ok(work(&Place { directory: text(0)?, project: text(1)?, home: text(2)?, link: &link }))
}

pub(super) const BUILT_INS: &[BuiltIn] = &[
    BuiltIn::new(
        "resolve-path(path: str, at: Workspace) -> str",
        "The absolute path that opening it would reach, past `~`, `..` and known links.",
        |call| {
            let written = call.text(0)?;
            call.meter.burn(16 * written.len())?;
            at(call.value(1), |place| place.resolve(written).into())
        },
    ),
    BuiltIn::new(
        "path-within(path: str, folder: str) -> bool",
        "Whether it is certainly the folder or below it. A path with `..` is not.",
        |call| {
            let (inner, folder) = (call.text(0)?, call.text(1)?);
            Ok((path::within(inner, folder) && !inner.split(['/', '\\']).any(|name| name == "..")).into())
        },
    ),
    BuiltIn::new(
        "path-matches(path: str, patterns: list[str]) -> bool",
        "Whether a resolved path can name a file that a pattern describes. `**` is any folders, and case is ignored.",
        matches,
    ),
    BuiltIn::new("file-name(path: str) -> str", "Its last name.", |call| Ok(path::name(call.text(0)?).into())),
    BuiltIn::new("parent-folder(path: str) -> str", "The path without its last name.", |call| {
        Ok(path::parent(call.text(0)?).into())
    }),
];

fn matches(call: &mut Call<'_>) -> Result<Value, Fault> {
    let resolved = call.text(0)?;
    for pattern in call.list(1)?.iter().filter_map(Value::as_str) {
        call.meter.burn((resolved.len() + 16).saturating_mul(pattern.len() + 16) / 64)?;
        if path::matches(resolved, pattern) {
            return Ok(true.into());
        }
    }
    Ok(false.into())
}
