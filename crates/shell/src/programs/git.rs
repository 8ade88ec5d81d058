//! Git: where its subcommand starts, which files it touches, and the commands that it runs.

use super::{Arguments, Call};
use crate::run::Outcome;
use crate::text::{Text, among};
use crate::{Action, patch};

const GLOBAL_VALUED: &str = "-C -c --git-dir --work-tree --namespace --config-env --attr-source";

pub(super) fn run(call: &mut Call) -> Option<Outcome> {
    let words = match call.program.strip_prefix("git")? {
        "" => call.words.to_vec(),
        dashed => [&[Text::new(dashed.strip_prefix('-')?)], call.words].concat(),
    };
    let global = Arguments::leading(&words, GLOBAL_VALUED);
    let directories: Vec<&Text> = global.values("-C").chain(global.values("--work-tree")).collect();
    Some(call.inside(&directories, |call| {
        for setting in global.values("-c --config-env") {
            let (key, value) = setting.value.split_once('=').unwrap_or_default();
            if key.to_lowercase().starts_with("alias.") {
                call.run.unclear("it defines a Git alias and may use it at once");
            }
            configure(call, key, &setting.with(value));
        }
        let arguments = call.read_as(Arguments::anywhere(&global.operands, valued(global.operand(0))));
        subcommand(call, &arguments, global.after(2))
    }))
}

fn valued(subcommand: &str) -> &'static str {
    match subcommand {
        "commit" | "merge" | "tag" | "stash" => "-m -F -C -c --message --file --author --date",
        "push" => "-o --push-option --repo --receive-pack --exec",
        "rebase" | "difftool" => "-x -s -X --exec --extcmd --onto",
        "clean" => "-e --exclude",
        "grep" => "-e -m -A -B -C",
        "log" => "-S -G -n --grep --author --since --until",
        "config" => "-f --file",
        "checkout" | "switch" | "restore" => "-b -B -c -C -s --source",
        _ => "",
    }
}

fn subcommand(call: &mut Call, arguments: &Arguments, after_action: &[Text]) -> Outcome {
    let paths = arguments.after(1);
    arguments.values("--exec --extcmd --upload-pack --receive-pack").for_each(|script| drop(call.shell_out(script)));
    call.touch(Action::Write, false, arguments.values("--output"));
    arguments.values("-F -f --file").for_each(|file| call.mention(&file.value));
    match (arguments.operand(0), arguments.operand(1)) {
        ("rebase" | "difftool", _) => arguments.values("-x").for_each(|script| drop(call.shell_out(script))),
        ("submodule", "foreach") | ("bisect", "run") => {
            return call.shell_out(&Text::join(&Arguments::leading(after_action, "").operands, " "));
        }
        ("config", "set") => configure(call, arguments.operand(2), &Text::join(arguments.after(3), " ")),
        ("config", key) => configure(call, key, &Text::join(arguments.after(2), " ")),
        ("clean", _) if !arguments.has("-n --dry-run") => {
            let below = |folder: &Text| folder.with(format!("{}/*", folder.value));
            let folders = if paths.is_empty() { vec![Text::new("*")] } else { paths.iter().map(below).collect() };
            call.touch(Action::Delete, true, &folders);
        }
        ("rm", _) if !arguments.has("--cached") => call.touch(Action::Write, arguments.has("-r"), paths),
        ("mv" | "checkout" | "restore", _) => {
            call.touch(Action::Write, false, paths.iter().filter(|path| path.is_known()))
        }
        ("diff", _) if arguments.has("--no-index") => call.touch(Action::Read, false, paths),
        ("apply" | "am", _) => apply(call),
        ("rev-parse", _)
            if arguments.has("--show-toplevel") && call.state.directory.starts_with(call.run.place.project) =>
        {
            return call.prints(Text::new(format!("{}\n", call.run.place.project)));
        }
        ("ls-files" | "describe" | "symbolic-ref" | "merge-base", _) => return call.lists(["*".into()]),
        _ if arguments.has("--name-only --show-current --abbrev-ref --short")
            || arguments.operand(1) == "HEAD" && arguments.operand(0) == "rev-parse" =>
        {
            return call.lists(["*".into()]);
        }
        ("grep", _) if arguments.has("-l") => return call.lists(["*".into()]),
        ("grep", _) => paths.iter().skip(usize::from(!arguments.has("-e"))).for_each(|path| call.mention(&path.value)),
        ("log", _) if !arguments.has("-p --patch") => {}
        ("add" | "show" | "hash-object" | "blame" | "diff" | "log" | "cat-file", _) => {
            paths.iter().for_each(|path| call.mention(&path.value))
        }
        _ => {}
    }
    call.opaque()
}

/// Notes the files that a patch on standard input, or in a file that the line wrote, would change.
pub(super) fn apply(call: &mut Call) {
    let named =
        call.words.iter().map(|word| call.run.content(&call.state, &word.value).unwrap_or_else(|| word.clone()));
    for text in named.chain(call.input.cloned()).collect::<Vec<_>>() {
        patch::changes(&text.value).for_each(|(action, path)| call.touch(action, false, [&Text::new(path)]));
    }
}

/// Follows a setting whose value Git would run.
fn configure(call: &mut Call, key: &str, value: &Text) {
    let key = key.to_lowercase();
    let script = match value.value.strip_prefix('!') {
        Some(script) => script.into(),
        None if key.starts_with("alias.") => format!("git {}", value.value),
        None if among(&key, "core.pager core.editor core.sshcommand core.fsmonitor sequence.editor diff.external") => {
            value.value.clone()
        }
        None => return,
    };
    call.shell_out(&value.with(script));
}
