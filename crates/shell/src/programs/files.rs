//! Programs that read, change or delete the files named to them.

use super::{Arguments, Call, embedded, git, interpreters, wrappers};
use crate::run::Outcome;
use crate::text::{Text, among};
use crate::{Action, UNKNOWN};

/// Programs that print what they read, and their options that take a value.
const READERS: [(&str, &str); 8] = [
    (
        "cat tac nl less more bat strings rev od hexdump base64 base32 zcat bzcat xzcat zstdcat zless zmore batcat pr fold fmt expand column paste",
        "",
    ),
    ("head tail", "-n -c --lines --bytes"),
    ("sort", "-k -t -o -S -T --key --output"),
    ("xxd", "-c -g -l -s"),
    ("uniq", "-f -s -w"),
    ("comm join cmp diff colordiff sdiff", "-U -I -x"),
    ("cut", "-b -c -d -f"),
    ("iconv", "-f -t -o"),
];
const SEARCH_VALUED: &str = "-e -f -m -A -B -C -g -t -T --regexp --file --glob --iglob --type --type-not --include \
    --exclude --exclude-dir --max-count --max-depth --context --after-context --before-context --pre";

pub(super) fn run(call: &mut Call) -> Option<Outcome> {
    match call.program {
        "rm" | "grm" | "unlink" | "rmdir" | "shred" | "srm" | "rimraf" | "trash" | "trash-put" | "del-cli" => {
            delete(call)
        }
        "gio" | "cmake" => {
            let verb = call.words.iter().position(|word| among(&word.value, "trash remove remove_directory"))?;
            call.touch(Action::Delete, true, &call.words[verb + 1..]);
        }
        "touch" | "truncate" | "mkdir" | "chmod" | "chown" | "chgrp" | "chattr" | "setfacl" => change(call),
        "vi" | "vim" | "nvim" | "nano" | "emacs" | "ed" | "ex" | "sudoedit" => {
            let files = call.arguments("-c").operands;
            call.touch(Action::Read, false, &files);
            call.touch(Action::Write, false, &files);
            wrappers::guess(call);
        }
        "tee" | "sponge" => return Some(tee(call)),
        "dd" => {
            for (key, action) in [("if=", Action::Read), ("of=", Action::Write)] {
                let named = call.words.iter().filter_map(|word| Some(word.with(word.value.strip_prefix(key)?)));
                call.touch(action, false, &named.collect::<Vec<_>>());
            }
        }
        "patch" | "apply_patch" | "applypatch" => {
            git::apply(call);
            let target = call.arguments("-p -i -d -o").operands.into_iter().next();
            call.touch(Action::Write, false, &target.filter(|target| !target.value.contains('\n')));
        }
        "grep" | "egrep" | "fgrep" | "zgrep" | "rg" | "ag" | "ack" => return Some(search(call)),
        "sed" | "gsed" | "awk" | "gawk" | "mawk" | "jq" | "yq" => return Some(edit_stream(call)),
        _ => {
            let (_, valued) = READERS.iter().find(|(programs, _)| among(call.program, programs))?;
            return Some(read(call, valued));
        }
    }
    Some(call.opaque())
}

fn delete(call: &mut Call) {
    let arguments = call.arguments(if call.program == "shred" { "-n -s" } else { "" });
    // An unknown word may turn out to be `-r`.
    let unsure = call.words.iter().any(|word| word.value.trim_start_matches('-').starts_with(UNKNOWN));
    let recursive =
        unsure || arguments.has("-r -R --recursive") || among(call.program, "rimraf trash trash-put del-cli");
    call.touch(Action::Delete, recursive, &arguments.operands);
}

fn change(call: &mut Call) {
    let arguments = call.arguments(if among(call.program, "touch truncate mkdir") { "-d -t -r -s -m" } else { "" });
    // A mode such as `-x` reads as an option, so the mode or owner is not told apart from the files.
    call.touch(Action::Write, arguments.has("-R --recursive"), &arguments.operands);
    if call.program == "mkdir" {
        arguments.operands.iter().for_each(|folder| call.store(&folder.value, Text::default()));
    }
}

fn tee(call: &mut Call) -> Outcome {
    let files = call.arguments("").operands;
    let input = call.input.cloned().unwrap_or_else(Text::unknown);
    call.touch(Action::Write, false, &files);
    files.iter().for_each(|file| call.store(&file.value, input.clone()));
    call.prints(input)
}

fn read(call: &mut Call, valued: &str) -> Outcome {
    let arguments = call.arguments(valued);
    call.touch(Action::Read, call.program == "diff" && arguments.has("-r"), &arguments.operands);
    call.touch(Action::Write, false, arguments.values("-o --output"));
    call.touch(Action::Write, false, arguments.operands.get(1).filter(|_| among(call.program, "uniq xxd")));
    let read = contents(call, &arguments.operands);
    let exact = call.program == "cat" && arguments.options.is_empty();
    let keeps_lines =
        read.listing && among(call.program, "head tail sort uniq tac") && !arguments.has("-c --bytes --count");
    call.prints(if exact || keeps_lines { read } else { Text { listing: false, ..read.with(UNKNOWN) } })
}

/// What is known of the text in `files`, or on standard input if there are none.
fn contents(call: &Call, files: &[Text]) -> Text {
    let content = |file: &str| if file == "-" { call.input.cloned() } else { call.run.content(&call.state, file) };
    let mut all = Text::default();
    for file in files.iter().map(|file| file.value.as_str()).chain(files.is_empty().then_some("-")) {
        let more = content(file).unwrap_or_else(Text::unknown);
        all.push(&if all.value.len() > 1 << 20 { more.with(UNKNOWN) } else { more });
    }
    all
}

/// The files of a program whose first operand is a pattern or a script, unless an option supplied that.
fn after_script<'a>(arguments: &'a Arguments, supplied_by: &str) -> &'a [Text] {
    arguments.after(usize::from(!arguments.has(supplied_by)))
}

fn search(call: &mut Call) -> Outcome {
    // Only grep's `--color` may stand without a value.
    let colour = if call.program == "rg" { "--color" } else { "" };
    let arguments = call.arguments(&format!("{SEARCH_VALUED} {colour}"));
    if arguments.values("--pre").next().is_some() {
        call.run.unclear("it runs a command on each file that it searches");
    }
    let files = after_script(&arguments, "-e -f --regexp --file --files");
    let recursive = !call.program.ends_with("grep") || arguments.has("-r -R --recursive");
    let here = [Text::new(".")];
    let roots = if files.is_empty() && recursive && call.input.is_none() { &here } else { files };
    call.touch(Action::Read, false, arguments.values("-f --file"));
    if arguments.has("-l -L --files --files-with-matches") {
        let listed = |root: &Text| if recursive { format!("{}/*", root.value) } else { root.value.clone() };
        return call.lists(roots.iter().map(listed));
    }
    if !arguments.has("-q -c --quiet --count") {
        call.touch(Action::Read, recursive, roots);
        for chosen in arguments.values("-g --glob --iglob --include").filter(|glob| !glob.value.starts_with('!')) {
            call.touch(Action::Read, false, [&chosen.with(chosen.value.trim_start_matches("**/"))]);
        }
    }
    let mut read = contents(call, files);
    if arguments.has("-q -c --quiet --count") {
        read.variables.clear();
    } else if !arguments.has("-v -f -A -B -C") && read.variables.remove("*") {
        let patterns = arguments.values("-e --regexp").chain(arguments.operands.first());
        read.variables.extend(patterns.map(|pattern| pattern.value.clone()));
    }
    call.prints(if read.listing && !arguments.has("-o -n") {
        read
    } else {
        Text { listing: false, ..read.with(UNKNOWN) }
    })
}

fn edit_stream(call: &mut Call) -> Outcome {
    let is_awk = call.program.ends_with("awk");
    let arguments = call.arguments(match call.program {
        "sed" | "gsed" => "-e -f --expression --file",
        "jq" | "yq" => "-f --indent",
        _ => "-f -F -v -i",
    });
    let files = after_script(&arguments, "-e -f --expression --file");
    // What `jq --arg name value` passes is not a file, and need not be known.
    let files: Vec<Text> =
        files.iter().filter(|file| file.is_known() || !arguments.has("--arg --argjson")).cloned().collect();
    call.touch(if arguments.has("-i --in-place --inplace") { Action::Write } else { Action::Read }, false, &files);
    call.touch(Action::Read, false, arguments.values("-f --file"));
    let mut scripts: Vec<Text> = arguments.values("-e --expression").cloned().collect();
    scripts.extend(arguments.values("-f --file").filter_map(|file| interpreters::script_in(call, file)));
    scripts.extend(arguments.operands.first().filter(|_| !arguments.has("-e -f --expression --file")).cloned());
    let script = Text::join(&scripts, "\n");
    if is_awk {
        embedded::awk(call, &script);
    } else if call.program.ends_with("sed") {
        embedded::sed(call, &script.value);
    }
    call.prints(Text { listing: false, ..contents(call, &files).with(UNKNOWN) })
}
