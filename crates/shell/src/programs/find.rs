//! `find` and `fd`. What they would match is described by wildcards below the folders searched.

use super::wrappers::substitute;
use super::{Arguments, Call};
use crate::run::Outcome;
use crate::text::{Text, among};
use crate::{Action, path};

pub(super) fn run(call: &mut Call) -> Option<Outcome> {
    match call.program {
        "find" | "gfind" => Some(find(call)),
        "fd" | "fdfind" => Some(fd(call)),
        _ => None,
    }
}

fn find(call: &mut Call) -> Outcome {
    let words =
        &call.words[call.words.iter().take_while(|word| among(&word.value, "-H -L -P -E -x -- -O1 -O2 -O3")).count()..];
    let (roots, expression) =
        words.split_at(words.iter().take_while(|word| !word.value.starts_with(['-', '(', '!'])).count());
    let has = |names| expression.iter().any(|word| among(&word.value, names));
    let after = |names| expression.windows(2).filter(move |pair| among(&pair[0].value, names)).map(|pair| &pair[1]);
    let mut names: Vec<&str> = after("-name -iname").map(|name| name.value.as_str()).collect();
    if has("! -not -prune") && has("-o -or") || after("! -not").any(|test| among(&test.value, "-name -iname")) {
        names.clear();
    }
    let selects = has("-name -iname -path -ipath -regex -empty -mtime -mmin -newer -size -mindepth");
    let found = matches(call, roots, &names, selects);
    if has("-delete") {
        call.touch(Action::Delete, true, &found);
    }
    call.touch(Action::Write, false, after("-fprint -fprint0 -fprintf -fls"));
    for clause in expression.split(|word| among(&word.value, "; +")) {
        if let Some(start) = clause.iter().position(|word| among(&word.value, "-exec -execdir -ok -okdir")) {
            execute(call, &clause[start + 1..], &found);
        }
    }
    if has("-exec -execdir -printf -ls") { call.opaque() } else { call.lists(found.into_iter().map(|path| path.value)) }
}

fn fd(call: &mut Call) -> Outcome {
    let mut parts = call.words.splitn(2, |word| among(&word.value, "-x -X --exec --exec-batch"));
    let arguments = Arguments::anywhere(parts.next().unwrap_or_default(), "-e -t -d -E --extension --type --exclude");
    let mut found = matches(call, arguments.after(1), &[], true);
    let name = arguments.operand(0).replace(['^', '$', '\\'], "");
    if name.contains(char::is_alphabetic) {
        found.extend(matches(call, arguments.after(1), &[&name], true));
    }
    let Some(command) = parts.next() else { return call.lists(found.into_iter().map(|path| path.value)) };
    let marker = (!command.iter().any(|word| word.value.contains("{}"))).then(|| Text::new("{}"));
    execute(call, &command.iter().cloned().chain(marker).collect::<Vec<_>>(), &found);
    call.opaque()
}

fn matches(call: &mut Call, roots: &[Text], names: &[&str], selects: bool) -> Vec<Text> {
    let here = [Text::new(".")];
    let mut patterns = Vec::new();
    for root in if roots.is_empty() { &here } else { roots } {
        if !call.run.spend(names.iter().map(|name| name.len() + root.value.len() + 64).sum()) {
            break;
        }
        let in_project = path::within(&call.run.absolute(&call.state, &root.value), call.run.place.project);
        let root = root.value.trim_end_matches('/');
        patterns.extend(names.iter().flat_map(|name| [format!("{root}/{name}"), format!("{root}/*/{name}")]));
        if names.is_empty() {
            patterns.push(format!("{root}/*"));
            // Unlike a wildcard, a search also enters hidden folders.
            patterns.extend((!in_project && !selects).then(|| format!("{root}/.*/*")));
        }
    }
    let source = Text { sources: [call.program.into()].into(), ..Text::default() };
    patterns.into_iter().map(|pattern| source.with(pattern)).collect()
}

fn execute(call: &mut Call, command: &[Text], found: &[Text]) {
    for path in found {
        if let Some(words) = substitute(call, command, "{}", path) {
            call.start(&words);
        }
    }
}
