//! Programs that are not known, but are told to delete: build tools, package managers and the like.

use super::Call;
use crate::text::{Text, among};
use crate::{Action, path};

/// Subcommands, targets and options, in lower case and without dashes.
const VERBS: &str = "clean distclean clobber cleanup clear purge prune delete remove wipe destroy erase empty \
    emptyoutdir basetemp fresh";

/// Any folder that such a program is pointed at may lose its content: by a word, by a variable or by running there.
pub(super) fn note_deletions(call: &mut Call) {
    let is_verb = |word: &Text| {
        // Without dashes, a word in capitals is data, such as an HTTP method.
        let word = word.value.strip_prefix("--").map_or_else(|| word.value.clone(), str::to_lowercase);
        among(word.split(['=', ':', '-', '_']).next().unwrap_or_default(), VERBS)
    };
    if !call.words.iter().any(is_verb) {
        return;
    }
    let pointing = call.state.variables.iter().filter(|(name, _)| name.ends_with("DIR") && *name != "TMPDIR");
    let here = Text::new(".");
    let is_here_known = !call.state.directory.contains(crate::UNKNOWN);
    let words = call.words.iter().chain(pointing.flat_map(|(_, values)| values.iter()));
    let named = words.map(|word| word.with(word.value.rsplit('=').next().unwrap_or_default()));
    let is_folder = |word: &Text| {
        word.value.starts_with(['/', '.']) && !path::name(&word.value).trim_start_matches('.').contains('.')
    };
    let folders: Vec<Text> = named.filter(is_folder).chain(is_here_known.then_some(here)).collect();
    call.touch(Action::Delete, false, &folders);
}
