//! Programs that touch no file's content, and what they print where that can be known.

use super::{Arguments, Call};
use crate::run::Outcome;
use crate::text::{Text, among, unescape};
use crate::{Action, UNKNOWN, path};

const SILENT: &str = ": true false test [ sleep wait shopt umask ulimit kill ssh-add";
const UNREVEALING: &str = "stat file du df wc tree type man ps pgrep lsof md5sum sha1sum sha256sum shasum";
/// Each prints one plain name or number.
const PLAIN: &str = "whoami id uname nproc hostname seq date uuidgen arch";

pub(super) fn run(call: &mut Call) -> Option<Outcome> {
    let valued = match call.program {
        "mktemp" => "-p",
        "tree" => "-o",
        "date" | "file" | "wc" | "du" => "-f --file --files-from --files0-from",
        _ => "",
    };
    let arguments = Arguments::anywhere(call.words, valued);
    if !valued.is_empty() {
        // Their error messages repeat the lines of such a file.
        call.touch(Action::Read, false, arguments.values("-f --file --files-from --files0-from"));
        call.touch(Action::Write, false, arguments.values("-o"));
    }
    let first = arguments.operand(0);
    let line = match call.program {
        "echo" => return Some(echo(call)),
        "printenv" => return Some(call.prints_variables(&arguments.operands)),
        "tr" => return Some(call.prints(Text { listing: false, ..call.input.unwrap_or(&Text::EMPTY).with(UNKNOWN) })),
        "printf" => return Some(printf(call)),
        "ls" if arguments.has("-l -R -a -A") => return Some(call.opaque()),
        "ls" if arguments.operands.is_empty() => return Some(call.lists(["*".into()])),
        "ls" => return Some(call.lists(arguments.operands.into_iter().map(|path| path.value))),
        "pwd" => call.state.directory.clone(),
        "dirname" => path::parent(first).into(),
        "basename" => path::name(first).trim_end_matches(arguments.operand(1)).into(),
        "realpath" | "readlink" if first.contains(UNKNOWN) => UNKNOWN.into(),
        "realpath" | "readlink" => call.run.at(&call.state, |place| place.resolve(first)),
        "which" => format!("/usr/bin/{first}"),
        "mktemp" => {
            let folder = arguments.values("-p --tmpdir").next().map_or("/tmp", |folder| &folder.value);
            let made = if first.contains('/') { first.into() } else { format!("{folder}/tmp.XXXXXX") };
            call.store(&made, Text::default());
            made
        }
        "date" | "seq" if call.words.iter().any(|word| word.value.contains(['/', ' ', '.'])) => UNKNOWN.into(),
        program if among(program, PLAIN) => return Some(call.lists(["*".into()])),
        program if among(program, SILENT) => return Some(call.silent()),
        program if among(program, UNREVEALING) => return Some(call.opaque()),
        _ => return None,
    };
    Some(call.prints(Text::new(line + "\n")))
}

fn echo(call: &Call) -> Outcome {
    let is_option = |word: &&Text| {
        word.value
            .strip_prefix('-')
            .is_some_and(|flags| !flags.is_empty() && flags.chars().all(|flag| "neE".contains(flag)))
    };
    let (options, words) = call.words.split_at(call.words.iter().take_while(is_option).count());
    let ending = if options.iter().any(|option| option.value.contains('n')) { "" } else { "\n" };
    // Some shells decode escapes even without `-e`.
    let line = Text::join(words, " ");
    call.prints(line.with(unescape(&line.value) + ending))
}

fn printf(call: &mut Call) -> Outcome {
    let arguments = Arguments::leading(call.words, "-v");
    let format = unescape(arguments.operand(0));
    let mut values = arguments.after(1).iter().peekable();
    let mut printed = String::new();
    while call.run.spend(format.len()) {
        let mut pieces = format.split('%');
        printed.extend(pieces.next());
        for piece in pieces {
            let value = values.next().map_or("", |value| &value.value);
            match piece.strip_prefix('s') {
                Some(rest) => printed.extend([value, rest]),
                None => printed.extend([UNKNOWN].into_iter().chain(piece.chars())),
            }
        }
        if values.peek().is_none() || !format.contains('%') {
            break;
        }
    }
    let printed = Text::join(call.words, "").with(printed);
    let Some(name) = arguments.values("-v").next() else { return call.prints(printed) };
    call.run.assign(&name.value, vec![printed], &mut call.state);
    call.silent()
}
