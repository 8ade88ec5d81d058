//! The files that a patch changes.

use crate::{Action, Activity, Place};

/// Reads the headers of a patch, in the `apply_patch` format of Codex or as a unified diff.
pub fn analyse_patch(patch: &str, place: &Place) -> Activity {
    let files = changes(patch).flat_map(|(action, path)| place.accesses(action, path, false, "patch")).collect();
    Activity { files, work: patch.len() / 64, ..Activity::default() }
}

pub(crate) fn changes(patch: &str) -> impl Iterator<Item = (Action, &str)> {
    const HEADERS: [(&str, Action); 7] = [
        ("*** Add File:", Action::Write),
        ("*** Update File:", Action::Write),
        ("*** Move to:", Action::Write),
        ("*** Delete File:", Action::Delete),
        ("--- a/", Action::Write),
        ("+++ b/", Action::Write),
        ("+++ ", Action::Write),
    ];
    patch.lines().filter_map(|line| {
        let line = line.trim_start();
        let (action, path) = HEADERS.iter().find_map(|(header, action)| Some((*action, line.strip_prefix(header)?)))?;
        Some((action, path.trim().split('\t').next()?))
    })
}
