//! Small languages that reach files and the shell: those of sed, awk, make and cron.

use super::{Call, interpreters};
use crate::Action;
use crate::run::Outcome;
use crate::text::Text;

pub(super) fn run(call: &mut Call) -> Option<Outcome> {
    match call.program {
        "make" | "gmake" => make(call),
        "crontab" if !call.words.iter().any(|word| word.value == "-l") => {
            call.run.unclear("it sets commands to run later")
        }
        _ => return None,
    }
    Some(call.unknown_program())
}

fn make(call: &mut Call) {
    let arguments = call.arguments("-C -E -f --directory --eval --file --makefile");
    let mut files: Vec<Text> = arguments.values("-f --file --makefile").cloned().collect();
    if files.is_empty() {
        files.extend(["GNUmakefile", "makefile", "Makefile"].map(Text::new));
    }
    let mut supplied: Vec<Text> = files.iter().filter_map(|file| interpreters::script_in(call, file)).collect();
    supplied.extend(arguments.values("-E --eval").cloned());
    for text in &supplied {
        call.runs_code_from(text);
        call.run.unclear("it supplies a Makefile, which is not read");
    }
}

/// Follows the commands in `print | "command"` and `"command" | getline`.
pub(super) fn awk(call: &mut Call, program: &Text) {
    interpreters::foreign(call, program);
    let pieces: Vec<&str> = program.value.split('"').collect();
    for around in pieces.windows(3).step_by(2) {
        let (before, after) = (around[0].trim_end(), around[2].trim_start());
        let is_fed = before.ends_with('|') && !before.ends_with("||") && program.value.contains("print");
        if is_fed || after.strip_prefix('|').is_some_and(|rest| rest.trim_start().starts_with("getline")) {
            call.run.script(&program.with(around[1]), &call.state, Some(&Text::unknown()));
        }
    }
}

/// Finds the commands of a sed script that read, write or run something.
pub(super) fn sed(call: &mut Call, script: &str) {
    let mut rest = script.chars();
    while let Some(command) = rest.next() {
        match command {
            '/' => skip_part(&mut rest, '/', true),
            '\\' | 's' | 'y' => {
                let Some(delimiter) = rest.next() else { break };
                skip_part(&mut rest, delimiter, command != 'y');
                // The flags `e` and `w` that may follow mean what the commands of those names do.
                if command != '\\' {
                    skip_part(&mut rest, delimiter, false);
                    rest = rest.as_str().trim_start_matches(|flag: char| "gpiImM0123456789".contains(flag)).chars();
                }
            }
            'a' | 'i' | 'c' | '#' => skip_part(&mut rest, '\n', false),
            ':' | 'b' | 't' | 'T' => {
                rest = rest.as_str().trim_start_matches(|next| !matches!(next, ';' | '\n')).chars()
            }
            'e' => call.run.unclear("its sed script runs commands"),
            'r' | 'R' | 'w' | 'W' => {
                let file: String = rest.by_ref().take_while(|next| *next != '\n').collect();
                let action = if matches!(command, 'r' | 'R') { Action::Read } else { Action::Write };
                call.touch(action, false, [&Text::new(file.trim())]);
            }
            _ => {}
        }
    }
}

/// Moves past the next `delimiter` that is neither escaped nor, in a pattern, between brackets.
fn skip_part(rest: &mut std::str::Chars, delimiter: char, is_pattern: bool) {
    while let Some(next) = rest.next().filter(|next| *next != delimiter) {
        if next == '\\' {
            rest.next();
        } else if next == '[' && is_pattern {
            rest.next();
            rest.find(|closing| *closing == ']');
        }
    }
}
