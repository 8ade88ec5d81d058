//! Commands that change the shell itself.

use std::rc::Rc;

use super::{Arguments, Call};
use crate::parse::parse;
use crate::run::{Outcome, State, States};
use crate::text::{Text, among};
use crate::{Action, UNKNOWN};

/// No shell variable can have this name.
const DIRECTORY_STACK: &str = "pushed directories";

pub(super) fn run(call: &mut Call) -> Option<Outcome> {
    Some(match call.program {
        "cd" | "chdir" | "pushd" | "popd" => change_directory(call),
        "exit" | "return" | "break" | "continue" => Outcome { left: States::one(&call.state), ..Outcome::default() },
        "eval" => {
            let script = Text::join(&Arguments::leading(call.words, "").operands, " ");
            evaluate(call, &script)
        }
        "source" | "." => source(call),
        "trap" => {
            let handler = call.arguments("").operands.first().cloned().unwrap_or_default();
            call.shell_out(&handler)
        }
        "alias" => alias(call),
        "export" | "declare" | "typeset" | "local" | "readonly" => declare(call),
        "read" | "mapfile" | "readarray" | "getopts" => read(call),
        "unset" => {
            let names = call.arguments("").operands;
            for name in names {
                state(call).functions.remove(&name.value);
                state(call).set(&name.value, Text::default());
            }
            call.silent()
        }
        "set" => set(call),
        "shift" => {
            let rest = call.state.variables.get("@").filter(|_| call.words.is_empty());
            let rest = rest.map_or_else(|| vec![Text::unknown()], |all| all.iter().skip(1).cloned().collect());
            state(call).variables.insert("@".into(), rest.into());
            call.silent()
        }
        // Keywords reach here only when the grammar has misread the line.
        "hash" | "enable" if call.words.len() < 2 => call.silent(),
        "hash" | "enable" | "coproc" | "fc" | "{" | "}" | "!" | "if" | "then" | "else" | "do" | "for" | "while"
        | "case" => {
            call.run.unclear(format!("`{}` is not followed here", call.program));
            call.opaque()
        }
        _ => return None,
    })
}

fn state<'c>(call: &'c mut Call) -> &'c mut State {
    Rc::make_mut(&mut call.state)
}

fn change_directory(call: &mut Call) -> Outcome {
    let before = States::one(&call.state);
    let arguments = call.arguments("");
    let mut stack = call.state.variables.get(DIRECTORY_STACK).map_or_else(Vec::new, |stack| stack.to_vec());
    let variable = |name| call.state.variables.get(name).and_then(|items| items.first().cloned());
    let target = match (call.program, arguments.operand(0)) {
        ("popd", "") => stack.pop(),
        ("popd", _) | ("pushd", "") => None,
        (_, "") if arguments.operands.is_empty() => variable("HOME"),
        (_, "-") => variable("OLDPWD"),
        _ => arguments.operands.first().cloned(),
    };
    let target = target.filter(Text::is_known).map_or_else(|| UNKNOWN.into(), |target| target.value);
    let directory = call
        .run
        .at(&call.state, |place| if arguments.has("-P") { place.resolve(&target) } else { place.absolute(&target) });
    if call.program == "pushd" {
        stack.push(Text::new(call.state.directory.as_str()));
    }
    if call.program.ends_with("pd") || call.program == "pushd" {
        state(call).variables.insert(DIRECTORY_STACK.into(), stack.into());
    }
    // Any other folder may be missing, and then the next line runs where this one did.
    let exists = [call.state.directory.as_str(), call.run.place.home, call.run.place.project]
        .iter()
        .any(|known| crate::path::within(known, &directory))
        || call.state.contents.contains_key(&directory);
    state(call).move_to(directory);
    Outcome { failed: if exists { States::default() } else { before }, ..Outcome::passing(&call.state) }
}

fn evaluate(call: &mut Call, script: &Text) -> Outcome {
    /// Their output is meant for `eval`, and sets up the environment.
    const SET_UP: &str = "ssh-agent pyenv rbenv nodenv fnm direnv conda micromamba mise brew opam dircolors minikube";
    call.runs_code_from(script);
    let only_output = script.value.trim() == UNKNOWN.to_string() && !script.sources.is_empty();
    if only_output && script.sources.iter().all(|source| among(source, SET_UP)) {
        return call.silent();
    }
    call.run.script(script, &call.state, call.input)
}

fn source(call: &mut Call) -> Outcome {
    let file = call.words.first().cloned().unwrap_or_default();
    call.touch(Action::Mention, false, [&file]);
    match super::interpreters::script_in(call, &file) {
        Some(script) => evaluate(call, &script),
        None => call.opaque(),
    }
}

fn alias(call: &mut Call) -> Outcome {
    let mut outcome = call.silent();
    for (name, body) in call.words.iter().filter_map(|word| word.value.split_once('=')) {
        call.run.script(&Text::new(body), &call.state, Some(&Text::default()));
        // An alias may name the program that it hides, which `command` then finds.
        let prefix = if body.split(' ').next() == Some(name) { "command" } else { "" };
        if let Ok(body) = parse(&format!("{prefix} {body} \"$@\"")) {
            state(call).functions.insert(name.into(), body.into());
            outcome = call.silent();
        }
    }
    outcome
}

fn declare(call: &mut Call) -> Outcome {
    let arguments = call.arguments("");
    if call.program != "export" && arguments.has("-n -l -u") {
        call.run.unclear("it declares a variable whose value is not the one assigned");
    }
    if arguments.has("-p") || arguments.operands.is_empty() && !arguments.has("-f -F") {
        return call.prints_variables(&arguments.operands);
    }
    for word in &arguments.operands {
        if let Some((name, value)) = word.value.split_once('=') {
            call.run.assign(name, vec![word.with(value)], &mut call.state);
        }
    }
    call.silent()
}

fn read(call: &mut Call) -> Outcome {
    let arguments = call.arguments("-a -d -i -n -N -p -t -u");
    let names: Vec<&Text> = arguments.operands.iter().chain(arguments.values("-a")).collect();
    let input = call.input.cloned().unwrap_or_default();
    let reads_name = call.program == "read" && names.len() == 1 && input.listing;
    let lines: Vec<&str> = input.value.lines().filter(|_| reads_name).collect();
    let mut states = States::default();
    for line in if lines.is_empty() { vec!["\u{FFFD}"] } else { lines } {
        let bind = |state: &mut State| names.iter().for_each(|name| state.set(&name.value, input.with(line)));
        states.add(States::one(&call.state).change(bind));
    }
    Outcome::either_way(states, Text::default())
}

fn set(call: &mut Call) -> Outcome {
    if call.words.is_empty() {
        return call.prints_variables(&[]);
    }
    let arguments = call.arguments("-o +o");
    if arguments.has("-e") || arguments.values("-o").any(|option| option.value == "errexit") {
        state(call).exits_on_error = true;
    }
    if call.words.iter().any(|word| word.value.starts_with('+')) {
        state(call).exits_on_error = false;
    } else if !arguments.operands.is_empty() {
        state(call).variables.insert("@".into(), arguments.operands.into());
    }
    call.silent()
}
