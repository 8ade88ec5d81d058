//! Programs that copy, move, link, pack and download files.

use std::rc::Rc;

use super::{Arguments, Call};
use crate::run::Outcome;
use crate::text::{Text, among};
use crate::{Action, path};

const CURL_VALUED: &str = "-o -c -d -D -F -H -K -T -X -u -A -b -w -m --output --output-dir --config --cookie-jar --data \
    --data-binary --data-urlencode --dump-header --form --header --upload-file";

pub(super) fn run(call: &mut Call) -> Option<Outcome> {
    match call.program {
        "cp" | "mv" | "ln" | "install" => copy(call, "-t -S -m -o -g --target-directory --suffix"),
        "scp" => copy(call, "-i -P -o -F -J -l"),
        "rsync" => copy(call, "-e -f --rsh --exclude --include --filter --exclude-from"),
        "tar" | "gtar" | "bsdtar" => return Some(tar(call)),
        "zip" | "7z" | "gzip" | "bzip2" | "xz" | "zstd" => {
            let arguments = call.arguments("-x");
            call.touch(Action::Read, true, &arguments.operands);
            if !among(call.program, "zip 7z") && !arguments.has("-c -k") {
                call.touch(Action::Write, false, &arguments.operands);
            } else if arguments.has("-m --move") {
                call.touch(Action::Delete, true, arguments.after(1));
            }
        }
        "unzip" => {
            let arguments = call.arguments("-d");
            call.touch(Action::Write, false, arguments.values("-d"));
            unpack(call, arguments.has("-p -c"), arguments.after(1));
        }
        "curl" | "wget" => download(call),
        _ => return None,
    }
    Some(call.opaque())
}

fn copy(call: &mut Call, valued: &str) {
    let arguments = call.arguments(valued);
    let here = Text::new(".");
    let folder = arguments.values("-t --target-directory").next();
    let (target, sources) = match (folder, arguments.operands.split_last()) {
        (Some(folder), _) => (folder, &arguments.operands[..]),
        (None, Some((_, []))) => (&here, &arguments.operands[..]),
        (None, Some(split)) => split,
        (None, None) => return,
    };
    let recursive = call.program == "mv" || arguments.has("-r -R -a --recursive --archive");
    let symbolic = call.program == "ln" && arguments.has("-s --symbolic");
    call.touch(if symbolic { Action::Mention } else { Action::Read }, recursive, sources);
    if call.program == "mv" {
        call.touch(if target.value == "/dev/null" { Action::Delete } else { Action::Write }, true, sources);
    }
    if arguments.has("--remove-source-files") {
        call.touch(Action::Delete, recursive, sources);
    }
    let is_remote = target.value.split('/').next().is_some_and(|host| host.contains(':'));
    if !is_remote && arguments.options.iter().any(|(option, _)| option.starts_with("--del")) {
        call.touch(Action::Delete, true, [&target.with(format!("{}/*", target.value))]);
    }
    arguments.values("-e --rsh").for_each(|script| drop(call.run.script(script, &call.state, Some(&Text::EMPTY))));
    for source in sources {
        if recursive && (source.value.ends_with("/.") || call.program == "rsync" && source.value.ends_with('/')) {
            call.touch(Action::Write, true, [target]);
        }
        // Whether the target is a folder is not known, so both readings are kept.
        let inside = target.with(format!("{}/{}", target.value, path::name(&source.value)));
        for written in [target, &inside] {
            call.touch(Action::Write, false, [written]);
            if let Some(content) = call.run.content(&call.state, &source.value) {
                call.store(&written.value, content);
            }
        }
        if symbolic {
            let is_folder = folder.is_some() || target.value.ends_with(['/', '.']);
            let link = call.run.absolute(&call.state, if is_folder { &inside.value } else { &target.value });
            Rc::make_mut(&mut call.state).links.insert(link, source.value.clone());
        }
    }
}

fn tar(call: &mut Call) -> Outcome {
    let mut words = call.words.to_vec();
    if let Some(first) = words.first_mut().filter(|first| !first.value.starts_with('-')) {
        first.value.insert(0, '-');
    }
    let arguments = call.read_as(Arguments::anywhere(&words, "-f -C -T -X --file --directory --exclude"));
    let packs = arguments.has("-c -r -u --create --append");
    call.touch(if packs { Action::Write } else { Action::Mention }, false, arguments.values("-f --file"));
    call.touch(Action::Read, false, arguments.values("-T --files-from"));
    for action in arguments.values("--checkpoint-action") {
        call.shell_out(&action.with(action.value.strip_prefix("exec=").unwrap_or_default()));
    }
    arguments.values("--to-command --use-compress-program").for_each(|script| drop(call.shell_out(script)));
    call.inside(&arguments.values("-C --directory").collect::<Vec<_>>(), |call| {
        if packs {
            call.touch(Action::Read, true, &arguments.operands);
        } else if arguments.has("-x --extract") {
            call.touch(Action::Write, false, [&Text::new(".")]);
            unpack(call, arguments.has("-O --to-stdout --to-command"), &arguments.operands);
        }
        if arguments.has("--remove-files") {
            call.touch(Action::Delete, true, &arguments.operands);
        }
        call.opaque()
    })
}

/// Members of an archive are judged by their names, as if they lay in this folder.
fn unpack(call: &mut Call, prints: bool, members: &[Text]) {
    call.touch(if prints { Action::Read } else { Action::Write }, false, members);
}

fn download(call: &mut Call) {
    let is_curl = call.program == "curl";
    let (valued, output) = if is_curl {
        (CURL_VALUED, "-o --output")
    } else {
        (
            "-O -P -i -o --input-file --output-file --output-document --post-file --body-file --header",
            "-O --output-document",
        )
    };
    let arguments = call.arguments(valued);
    call.touch(
        Action::Read,
        false,
        arguments.values("-T -K -i --config --input-file --upload-file --post-file --body-file"),
    );
    call.touch(
        Action::Write,
        false,
        arguments.values(if is_curl { "-c -D --cookie-jar --dump-header" } else { "-o --output-file" }),
    );
    let encoded = arguments.values("--data-urlencode").filter(|data| !data.value.contains('='));
    let encoded: Vec<Text> = encoded.filter_map(|data| Some(data.with(data.value.split_once('@')?.1))).collect();
    call.touch(Action::Read, false, &encoded);
    let data = arguments.options.iter().filter_map(|(_, value)| value.as_ref()).chain(&arguments.operands);
    for word in data {
        let sent = word.value.strip_prefix('@').or_else(|| word.value.strip_prefix("file://"));
        let sent = sent.or_else(|| Some(word.value.split_once("=@").or_else(|| word.value.split_once("=<"))?.1));
        call.touch(Action::Read, false, &sent.and_then(|sent| sent.split(';').next()).map(Text::new));
    }
    let mut saved: Vec<Text> = arguments.values(output).cloned().collect();
    if saved.is_empty() && (!is_curl || arguments.has("-O --remote-name")) {
        let folder = arguments.values("-P").next().map_or(".", |folder| &folder.value);
        let name =
            |url: &Text| path::name(url.value.split('?').next().unwrap_or_default()).replace(crate::UNKNOWN, "*");
        saved.extend(arguments.operands.iter().map(|url| Text::new(format!("{folder}/{}", name(url)))));
    }
    // `--output` would pass for this option cut short.
    if let Some((_, Some(folder))) = arguments.options.iter().find(|(option, _)| option == "--output-dir") {
        saved.iter_mut().for_each(|file| file.value = format!("{}/{}", folder.value, file.value));
    }
    call.touch(Action::Write, false, &saved);
    saved.iter().for_each(|file| call.store(&file.value, Text::unknown()));
}
