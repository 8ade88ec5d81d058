//! Settings from the environment and from `seamgate.toml`.
//!
//! Each flag of a server is also a variable and a key, so a new flag needs nothing here. A flag beats its variable,
//! which beats its key.

use anyhow::{Context, Result, anyhow, bail};
use clap::{Arg, Command};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use toml::Value;

const USUAL_FILE: &str = "seamgate.toml";
const SERVERS: [&str; 2] = ["serve", "agent"];
/// Other commands take only this key, so that they act on the server's ledger.
const LEDGER: &str = "ledger";
/// `hook` runs in the folder of the agent that it guards, which must not be able to write its settings.
/// To `init` a ledger is one source among others, which it reads only when told to.
const UNCONFIGURED: [&str; 2] = ["hook", "init"];

/// Each key's values, as they would be typed.
type Settings = BTreeMap<String, Vec<String>>;

/// The command with variables and with the file's settings as defaults, and the file if one was read.
pub(super) fn configure(command: Command, arguments: &[OsString]) -> Result<(Command, Option<PathBuf>)> {
    if arguments.get(1).is_some_and(|name| UNCONFIGURED.iter().any(|unconfigured| name == unconfigured)) {
        return Ok((command, None));
    }
    let command = command.mut_subcommands(|sub| if is_server(&sub) { sub.mut_args(with_variable) } else { sub });
    let Ok(glance) = command.clone().ignore_errors(true).try_get_matches_from(arguments) else {
        return Ok((command, None));
    };
    let chosen = glance.subcommand_name().and_then(|name| command.find_subcommand(name));
    let usual = || Some(PathBuf::from(USUAL_FILE)).filter(|file| file.exists());
    let file = glance.get_one::<PathBuf>("config").cloned().or_else(usual);
    let (Some(name), Some(file)) =
        (chosen.filter(|chosen| is_configured(chosen)).map(|sub| sub.get_name().to_owned()), file)
    else {
        return Ok((command, None));
    };
    let settings = read(&file, &command).with_context(|| format!("cannot use the settings in {}", file.display()))?;
    Ok((command.mut_subcommand(name, |sub| with_defaults(sub, &settings)), Some(file)))
}

fn is_server(command: &Command) -> bool {
    SERVERS.contains(&command.get_name())
}

fn is_configured(command: &Command) -> bool {
    let has_ledger = command.get_arguments().any(|arg| key(arg) == Some(LEDGER));
    !UNCONFIGURED.contains(&command.get_name()) && (has_ledger || command.get_subcommands().any(is_configured))
}

fn key(arg: &Arg) -> Option<&str> {
    arg.get_long().or((arg.get_id() == "file").then_some("rules"))
}

/// Values stay out of `--help`, since a URL may hold a password.
fn with_variable(arg: Arg) -> Arg {
    match key(&arg).filter(|_| arg.get_env().is_none()).map(|key| key.to_uppercase().replace('-', "_")) {
        Some(name) => arg.env(&*format!("SEAMGATE_{name}").leak()).hide_env_values(true),
        None => arg,
    }
}

fn with_defaults(command: Command, settings: &Settings) -> Command {
    let takes_all = is_server(&command);
    let with_default =
        |arg: Arg| match key(&arg).filter(|key| takes_all || *key == LEDGER).and_then(|key| settings.get(key)) {
            Some(values) => arg.default_values(values.iter().map(|value| &*value.clone().leak())).required(false),
            None => arg,
        };
    command.mut_args(with_default).mut_subcommands(|sub| with_defaults(sub, settings))
}

fn read(file: &Path, command: &Command) -> Result<Settings> {
    let text = runtime::read_text(file)?;
    // The parser's own message would quote the line.
    let table = text.parse::<toml::Table>().map_err(|cause| {
        let line = text[..cause.span().map_or(0, |span| span.start)].split('\n').count();
        anyhow!("line {line}: {}", cause.message())
    })?;
    let flags = command.get_subcommands().filter(|sub| is_server(sub)).flat_map(Command::get_arguments);
    let known: BTreeMap<&str, &Arg> = flags.filter_map(|arg| Some((key(arg)?, arg))).collect();
    let setting = |(name, value): (String, Value)| {
        let name = name.replace('_', "-");
        let Some(arg) = known.get(name.as_str()) else {
            bail!(
                "there is no setting {name:?}; the settings are {}",
                known.keys().copied().collect::<Vec<_>>().join(", ")
            )
        };
        let values = match value {
            Value::Array(values) if matches!(arg.get_action(), clap::ArgAction::Append) => values,
            single => vec![single],
        };
        let values: Option<_> = values.into_iter().map(|value| typed(value, arg, file)).collect();
        Ok((name.clone(), values.with_context(|| format!("{name:?} takes text, a number, true or false"))?))
    };
    table.into_iter().map(setting).collect()
}

/// A path is taken from the file's own folder.
fn typed(value: Value, arg: &Arg, file: &Path) -> Option<String> {
    let is_path =
        key(arg) == Some(LEDGER) || arg.get_value_parser().type_id() == clap::value_parser!(PathBuf).type_id();
    match value {
        Value::String(path) if is_path && !path.contains("://") => {
            Some(file.with_file_name("").join(path).display().to_string())
        }
        Value::String(text) => Some(text),
        Value::Integer(number) => Some(number.to_string()),
        Value::Float(number) => Some(number.to_string()),
        Value::Boolean(switch) => Some(switch.to_string()),
        Value::Datetime(_) | Value::Array(_) | Value::Table(_) => None,
    }
}
