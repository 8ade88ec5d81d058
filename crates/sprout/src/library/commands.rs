//! What a shell command, a patch or a file tool would do.

use std::cell::RefCell;

use shell::{Access, Action, Activity, Command, Place};

use super::workspace::{at, texts};
use super::{BuiltIn, Call};
use crate::{Fault, Value};

/// The analysis gives up by itself before this takes all of a rule's fuel.
const FUEL_PER_STEP: usize = 32;

pub(super) const BUILT_INS: &[BuiltIn] = &[
    BuiltIn::new(
        "parse-shell(line: str, at: Workspace) -> Activity",
        "All that a shell command line may do. Nothing is run.",
        parse_line,
    ),
    BuiltIn::new(
        "parse-shell(words: list[str], at: Workspace) -> Activity",
        "The same for a program and its arguments.",
        |call| {
            let words: Vec<String> = call.list(0)?.iter().map(Value::to_string).collect();
            analysed(call, 1, |place| shell::analyse_words(&words, place))
        },
    ),
    BuiltIn::new(
        "parse-patch(patch: str, at: Workspace) -> Activity",
        "The files that a diff or an `apply_patch` text changes.",
        |call| {
            let patch = call.text(0)?;
            analysed(call, 1, |place| shell::analyse_patch(patch, place))
        },
    ),
    BuiltIn::new(
        "file-activity(action: str, paths: list[str], recursive: bool, at: Workspace) -> Activity",
        "What a file tool does: `read`, `write`, `delete` or `mention`.",
        file_activity,
    ),
];

fn analysed(call: &mut Call<'_>, workspace: usize, analyse: impl FnOnce(&Place) -> Activity) -> Result<Value, Fault> {
    let activity = at(call.value(workspace), analyse)?;
    call.meter.burn(activity.work * FUEL_PER_STEP)?;
    Ok(record(&activity))
}

/// Each rule on a call asks about the same line, so the last answer is kept. Every one of them pays in full.
fn parse_line(call: &mut Call<'_>) -> Result<Value, Fault> {
    thread_local! {
        static LAST: RefCell<Option<([Value; 2], usize, Value)>> = const { RefCell::new(None) };
    }
    let (line, asked) = (call.text(0)?, [call.value(0).clone(), call.value(1).clone()]);
    let (work, answer) = match LAST.take().filter(|(earlier, ..)| *earlier == asked) {
        Some((_, work, answer)) => (work, answer),
        None => {
            at(call.value(1), |place| shell::analyse(line, place)).map(|activity| (activity.work, record(&activity)))?
        }
    };
    LAST.set(Some((asked, work, answer.clone())));
    call.meter.burn(work * FUEL_PER_STEP).map(|()| answer)
}

fn file_activity(call: &mut Call<'_>) -> Result<Value, Fault> {
    let (name, paths, recursive) = (call.text(0)?, call.list(1)?, call.value(2).as_bool() == Some(true));
    let action =
        [Action::Read, Action::Write, Action::Delete, Action::Mention].into_iter().find(|action| action.name() == name);
    let action = action.ok_or_else(|| Fault::host("an action is `read`, `write`, `delete` or `mention`"))?;
    let paths = || paths.iter().filter_map(Value::as_str);
    paths().try_for_each(|path| call.meter.burn(32 * (path.len() + 16)))?;
    analysed(call, 3, |place| Activity {
        files: paths().flat_map(|path| place.accesses(action, path, recursive, "")).collect(),
        ..Activity::default()
    })
}

fn record(Activity { commands, files, shown, unclear, .. }: &Activity) -> Value {
    let command = |command: &Command| {
        Value::record([
            Value::text(&command.program),
            texts(&command.words),
            texts(&command.options),
            texts(&command.operands),
            Value::text(&command.directory),
            texts(&command.fed_by),
            texts(&command.runs_output_of),
            Value::text(&command.code),
            command.interactive.into(),
        ])
    };
    let file = |Access { action, path, written, recursive, by }: &Access| {
        Value::record([
            action.name().into(),
            Value::text(path),
            Value::text(written),
            (*recursive).into(),
            Value::text(by),
        ])
    };
    Value::record([
        Value::list(commands.iter().map(command)),
        Value::list(files.iter().map(file)),
        texts(shown),
        texts(unclear),
    ])
}
