//! Shells, whose code is followed, and other languages, whose code is reported.

use std::rc::Rc;

use super::{Arguments, Call};
use crate::run::Outcome;
use crate::text::{Text, among};
use crate::{Action, path};

pub(super) const SHELLS: &str = "sh bash zsh dash ksh mksh ash rbash fish csh tcsh";

/// Programs, the options that carry code, and the other options that take a value.
const LANGUAGES: [(&str, &str, &str); 7] = [
    ("python pypy ipython", "-c", "-m -W -X"),
    ("node nodejs bun tsx ts-node", "-e -p --eval --print", "-r --require --import --loader"),
    ("perl", "-e -E", "-I -M"),
    ("ruby", "-e", "-I -r"),
    ("php", "-r", "-d -S -t"),
    ("lua luajit rscript osascript julia", "-e", ""),
    ("tclsh expect", "-c", ""),
];

pub(super) fn run(call: &mut Call) -> Option<Outcome> {
    if among(call.program, SHELLS) {
        return Some(shell(call));
    }
    if among(call.program, "pwsh powershell cmd nu") {
        call.input.into_iter().chain(call.words).for_each(|text| call.runs_code_from(text));
        call.run.unclear(format!("{} has a language of its own, which is not read", call.program));
        return Some(call.opaque());
    }
    if call.program == "deno" && call.words.first().is_some_and(|word| word.value == "eval") {
        return Some(foreign(call, &Text::join(&call.words[1..], " ")));
    }
    let unversioned = call.program.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.');
    let (_, inline, valued) = LANGUAGES.iter().find(|(programs, ..)| among(unversioned, programs))?;
    Some(language(call, inline, valued))
}

/// The text of a script file, when the line itself supplies it. A script already on disk is not read.
pub(super) fn script_in(call: &mut Call, file: &Text) -> Option<Text> {
    if among(&file.value, "- /dev/stdin /dev/fd/0 /proc/self/fd/0") {
        return call.input.cloned();
    }
    if path::name(&file.value).contains(crate::UNKNOWN) {
        return Some(file.with(crate::UNKNOWN));
    }
    call.run.content(&call.state, &file.value)
}

/// Runs a file that the line has written, by its `#!` line.
pub(super) fn run_file(call: &mut Call, script: &Text) -> Outcome {
    let first_line = script.value.lines().next().unwrap_or_default();
    if first_line.starts_with("#!") && !first_line.split(['/', ' ']).any(|word| among(word, SHELLS)) {
        return foreign(call, script);
    }
    let parameters = call.words;
    in_new_shell(call, script, parameters)
}

fn shell(call: &mut Call) -> Outcome {
    let arguments = call.read_as(Arguments::leading(call.words, "-o -O +o +O --rcfile --init-file"));
    if arguments.has("--version --help -n") {
        return call.opaque();
    }
    let first = arguments.operands.first();
    if arguments.has("-c --command") {
        let script = arguments.values("--command").next().or(first).cloned().unwrap_or_else(Text::unknown);
        if let Some(name) = arguments.operands.get(1) {
            Rc::make_mut(&mut call.state).set("0", name.clone());
        }
        return in_new_shell(call, &script, arguments.after(2));
    }
    let script = match first.filter(|_| !arguments.has("-s")) {
        Some(file) => {
            call.touch(Action::Mention, false, &arguments.operands);
            script_in(call, file)
        }
        None => call.input.cloned(),
    };
    call.facts.interactive =
        call.input.is_none() && (among(arguments.operand(0), "- /dev/stdin") || first.is_none() || arguments.has("-s"));
    let Some(script) = script else { return call.opaque() };
    if first.is_none() {
        // The script has used up the input.
        call.input = Some(const { &Text::EMPTY });
    }
    in_new_shell(call, &script, arguments.after(usize::from(!arguments.has("-s"))))
}

fn in_new_shell(call: &mut Call, script: &Text, parameters: &[Text]) -> Outcome {
    let outer = Rc::clone(&call.state);
    let inner = Rc::make_mut(&mut call.state);
    inner.variables.insert("@".into(), parameters.into());
    inner.functions.clear();
    inner.exits_on_error = false;
    call.shell_out(script).of_child(&outer)
}

fn language(call: &mut Call, inline: &str, valued: &str) -> Outcome {
    let arguments = call.read_as(Arguments::leading(call.words, &format!("{inline} {valued}")));
    let pieces: Vec<Text> = arguments.values(inline).cloned().collect();
    if among(call.program, "perl ruby") && arguments.has("-i -n -p") {
        call.touch(if arguments.has("-i") { Action::Write } else { Action::Read }, false, &arguments.operands);
    } else {
        // Node loads such a file into the environment, and shows it to nobody.
        let named = call.words.iter().filter(|word| !pieces.contains(word) && !word.value.starts_with("--env-file"));
        named.for_each(|word| call.mention(&word.value));
        if arguments.has("-m") {
            super::cleaners::note_deletions(call);
        }
    }
    let code = match arguments.operands.first() {
        _ if !pieces.is_empty() => Some(Text::join(&pieces, "\n")),
        _ if arguments.has("-m --version -V --help") => None,
        Some(file) => script_in(call, file),
        None => call.input.cloned(),
    };
    match code {
        Some(code) => foreign(call, &code),
        None => call.opaque(),
    }
}

/// Code in another language: its text is reported, and the paths in its strings count as mentioned.
pub(super) fn foreign(call: &mut Call, code: &Text) -> Outcome {
    call.runs_code_from(code);
    if code.value.trim().starts_with(crate::UNKNOWN) {
        call.run.unclear(format!("{} is given code that is only known at run time", call.program));
    }
    call.run.spend(code.value.len());
    for quote in ['"', '\''] {
        code.value.split(quote).skip(1).step_by(2).for_each(|string| call.mention(string));
    }
    call.facts.code.clone_from(&code.value);
    call.opaque()
}
