//! Programs that run another command.

use super::interpreters::SHELLS;
use super::{Arguments, Call};
use crate::run::Outcome;
use crate::text::{Text, among};
use crate::{Action, UNKNOWN};

/// Programs, their options that take a value, and how many operands come before the command.
const WRAPPERS: [(&str, &str, usize); 13] = [
    ("sudo doas pkexec", "-u -g -h -p -C -D -R -T -U --user --group --chdir", 0),
    ("env", "-u -C -S --unset --chdir --split-string", 0),
    ("command builtin noglob nohup setsid busybox toybox unbuffer chronic caffeinate fakeroot cross-env", "", 0),
    ("exec", "-a", 0),
    ("time", "-f -o --format --output", 0),
    ("nice ionice", "-n -c --adjustment --class", 0),
    ("stdbuf", "-i -o -e", 0),
    ("strace ltrace", "-e -o -p -s -u -E", 0),
    ("npx bunx pnpx uvx", "-p -c --package --call --from --with --python", 0),
    ("timeout gtimeout", "-k -s --kill-after --signal", 1),
    ("taskset chrt chroot", "", 1),
    ("flock", "-w -E --timeout", 1),
    ("watch", "-n --interval", 0),
];

/// Tools whose `run` or `exec` subcommand takes a command.
const RUNNERS: &str = "uv:run poetry:run pipenv:run pdm:run hatch:run pixi:run conda:run bundle:exec npm:exec pnpm:exec pnpm:dlx \
    yarn:exec yarn:dlx";

pub(super) fn run(call: &mut Call) -> Option<Outcome> {
    let subcommand = call.words.first().map_or("", |word| &word.value);
    if among(&format!("{}:{subcommand}", call.program), RUNNERS) {
        let valued = "-n -p -c --name --with --python --package --extra --group --project --directory --env-file";
        let mut arguments = Arguments::leading(&call.words[1..], valued);
        call.touch(Action::Mention, false, arguments.values("--env-file"));
        if arguments.operand(0).ends_with(".py") {
            arguments.operands.insert(0, Text::new("python"));
        }
        return Some(wrapped(call, &arguments, 0));
    }
    Some(match call.program {
        "xargs" | "parallel" => xargs(call),
        "su" | "runuser" | "script" => {
            let arguments = call.arguments("-c -s -u --command");
            let script = arguments.values("-c --command").next().cloned();
            call.facts.interactive = script.is_none();
            call.shell_out(&script.or_else(|| call.input.cloned()).unwrap_or_default())
        }
        "ssh" => ssh(call),
        _ => {
            let (_, valued, skipped) = WRAPPERS.iter().find(|(programs, ..)| among(call.program, programs))?;
            let arguments = call.read_as(Arguments::leading(call.words, valued));
            wrapped(call, &arguments, *skipped)
        }
    })
}

fn wrapped(call: &mut Call, arguments: &Arguments, skipped: usize) -> Outcome {
    let mut words = arguments.after(skipped);
    let outer = call.state.clone();
    while let Some((word, rest)) = words.split_first() {
        match word.value.split_once('=') {
            Some((name, value)) if !name.contains(['/', ' ']) => {
                call.run.assign(name, vec![word.with(value)], &mut call.state)
            }
            _ if word.value == "-" => {}
            _ => break,
        }
        words = rest;
    }
    let first = words.first().map_or("", |word| &word.value);
    let mut script: Vec<Text> = arguments.values("-S --split-string --call").cloned().collect();
    call.touch(
        Action::Write,
        false,
        arguments.values("-o --output").filter(|_| among(call.program, "time strace ltrace")),
    );
    match call.program {
        "command" if arguments.has("-v -V") => return call.prints(Text::new(format!("/usr/bin/{first}\n"))),
        "command" | "builtin" | "time" | "noglob" => return unshadowed(call, words),
        "sudo" | "doas" if words.is_empty() && arguments.has("-i -s --login --shell") => {
            return call.start(&[Text::new("sh")]);
        }
        "sudo" if arguments.has("-e --edit") => call.touch(Action::Write, false, words),
        "env" if words.is_empty() && script.is_empty() => return call.prints_variables(&[]),
        "flock" if first == "-c" => return call.shell_out(&Text::join(&words[1..], " ")),
        "watch" => return call.shell_out(&Text::join(words, " ")),
        "npx" | "npm" => script.extend(arguments.values("-c").cloned()),
        _ => {}
    }
    let chdir = if call.program == "env" { "-C --chdir" } else { "-D --chdir --directory" };
    let directories: Vec<&Text> = arguments.values(chdir).collect();
    let outcome = call.inside(&directories, |call| {
        if script.is_empty() { call.start(words) } else { call.shell_out(&Text::join(&[&script, words].concat(), " ")) }
    });
    outcome.of_child(&outer)
}

/// Runs a command in this very shell, passing over a function of the same name.
fn unshadowed(call: &mut Call, words: &[Text]) -> Outcome {
    let name = words.first().map_or("", |word| &word.value);
    let hidden = std::rc::Rc::make_mut(&mut call.state).functions.remove_entry(name);
    let outcome = call.run.call(words, &call.state, call.input);
    outcome.change(|state| state.functions.extend(hidden.clone()))
}

fn xargs(call: &mut Call) -> Outcome {
    let valued = "-a -d -E -I -J -L -n -P -s -j --arg-file --delimiter --max-args --max-procs --jobs";
    let arguments = call.read_as(Arguments::leading(call.words, valued));
    call.touch(Action::Read, false, arguments.values("-a --arg-file"));
    let mut parts = arguments.operands.splitn(2, |word| word.value == ":::");
    let command =
        parts.next().filter(|command| !command.is_empty()).map_or_else(|| vec![Text::new("echo")], <[Text]>::to_vec);
    let input = match (parts.next(), call.input) {
        (Some(listed), _) => Text::join(listed, "\n"),
        (None, Some(input)) if !arguments.has("-a --arg-file -d --delimiter") || input.listing => input.clone(),
        (None, input) => input.cloned().unwrap_or_default().with(UNKNOWN),
    };
    // `xargs` reads quotes and backslashes in its input by rules of its own.
    let input = if input.value.contains(['"', '\'', '\\']) { input.with(UNKNOWN) } else { input };
    call.input = Some(const { &Text::EMPTY });
    let implied = call.program == "parallel" || arguments.has("-i --replace");
    let marker =
        arguments.values("-I -J --replace").next().map(|marker| marker.value.as_str()).or(implied.then_some("{}"));
    let Some(marker) =
        marker.filter(|marker| !marker.is_empty() && command.iter().any(|word| word.value.contains(marker)))
    else {
        let items = input.value.split_whitespace().map(|item| input.with(item));
        return start_or_shell_out(call, &command.into_iter().chain(items).collect::<Vec<_>>());
    };
    for line in input.value.lines().chain(input.value.is_empty().then_some("")) {
        if let Some(words) = substitute(call, &command, marker, &input.with(line)) {
            start_or_shell_out(call, &words);
        }
    }
    call.opaque()
}

fn start_or_shell_out(call: &mut Call, words: &[Text]) -> Outcome {
    if call.program == "parallel" { call.shell_out(&Text::join(words, " ")) } else { call.start(words) }
}

/// Puts `item` in place of each `marker`, unless that is more work than is left.
pub(super) fn substitute(call: &mut Call, words: &[Text], marker: &str, item: &Text) -> Option<Vec<Text>> {
    let size = words.iter().map(|word| word.value.len() + word.value.matches(marker).count() * item.value.len()).sum();
    let filled = |word: &Text| {
        if word.value.contains(marker) { item.with(word.value.replace(marker, &item.value)) } else { word.clone() }
    };
    call.run.spend(size).then(|| words.iter().map(filled).collect())
}

/// The remote command is followed too, in a directory about which nothing is known.
fn ssh(call: &mut Call) -> Outcome {
    let valued = "-b -c -D -E -e -F -i -J -L -l -m -O -o -p -R -S -W -w";
    let arguments = call.read_as(Arguments::leading(call.words, valued));
    for option in arguments.values("-o") {
        if let Some((name, script)) = option.value.split_once(['=', ' '])
            && among(&name.to_lowercase(), "proxycommand localcommand")
        {
            call.run.script(&option.with(script), &call.state, Some(&Text::EMPTY));
        }
    }
    let command = Arguments::leading(arguments.after(1), valued).operands;
    let script = if command.is_empty() { call.input.cloned().unwrap_or_default() } else { Text::join(&command, " ") };
    call.inside(&[&Text::unknown()], |call| call.shell_out(&script));
    call.opaque()
}

/// An unknown program may be a wrapper too, so arguments that read as a command of consequence are followed.
pub(super) fn guess(call: &mut Call) {
    if let Some(input) = call.input.filter(|_| call.words.last().is_some_and(|last| among(&last.value, SHELLS))) {
        call.runs_code_from(input);
    }
    if among(call.program, "docker podman kubectl nerdctl docker-compose") {
        return;
    }
    let mut before = "";
    for word in call.words {
        if let Some(script) = quoted_command(before, &word.value) {
            call.shell_out(&word.with(script));
        }
        before = &word.value;
    }
    if let Some(start) = call.words.windows(2).position(|pair| starts_command(&pair[0].value, &pair[1].value)) {
        let words = call.words;
        call.start(&words[start..]);
    } else if among(call.program, "tmux screen concurrently hyperfine entr nodemon watchexec at batch") {
        let scripts = call
            .words
            .iter()
            .filter(|word| word.value.contains(' '))
            .chain(call.input.filter(|_| among(call.program, "at batch")));
        scripts.for_each(|script| drop(call.shell_out(script)));
    }
}

fn starts_command(program: &str, next: &str) -> bool {
    match program.trim_start_matches("/usr").trim_start_matches("/bin/") {
        "rm" | "rimraf" => next.starts_with(['-', '/', '.']),
        "git" | "find" | "sudo" | "xargs" => true,
        program => among(program, SHELLS) && next.starts_with('-') && next.ends_with('c'),
    }
}

/// The command in one word, as in `--run 'git push'`, `CC='git push'` or `.shell git push`. Prose has no such mark.
fn quoted_command<'w>(before: &str, word: &'w str) -> Option<&'w str> {
    let escaped = ["!", "\\!", ".shell ", ".system "].iter().find_map(|mark| word.strip_prefix(mark));
    let assigned = word.split_once('=').filter(|(name, _)| !name.contains(' ') && !name.starts_with('-'));
    let script =
        escaped.or(assigned.map(|(_, value)| value)).or(among(before, "-c --command --run --exec").then_some(word))?;
    let mut words = script.split_whitespace();
    starts_command(words.next()?, words.next()?).then_some(script)
}
