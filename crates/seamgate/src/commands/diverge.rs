//! `seamgate diverge`

use super::common::{LedgerArg, Status};
use super::endpoint::{ApiName, client};
use super::keeping::{SelectionArgs, advance, progress};
use super::model_args::ModelArgs;
use crate::terminal::{BOLD, DIM, Plain, count, print_json, style_of};
use anyhow::{Context, Result};
use runtime::evidence::{Choice, Compared, Divergence, Trial, diverge, requests};
use runtime::model::{Client, Endpoint, Model};
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;

const EXAMPLES: usize = 5;

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    other: ModelArgs,
    /// Give that model these instructions in place of the recorded ones
    #[arg(long, value_name = "FILE")]
    system: Option<PathBuf>,
    /// The first model's provider, with its key in SEAMGATE_FIRST_KEY [default: the same]
    #[arg(long, value_name = "URL")]
    first_url: Option<String>,
    /// The API that it speaks
    #[arg(long, value_name = "API", default_value = "chat", requires = "first_url")]
    first_api: ApiName,
    /// The first model's name [default: as recorded]
    #[arg(long, value_name = "NAME")]
    first_model: Option<String>,
    /// How many of the latest requests to send
    #[arg(long, value_name = "N", default_value = "20")]
    requests: NonZeroUsize,
    /// Answers to draw from each model for each request
    #[arg(long, value_name = "N", default_value = "3")]
    samples: NonZeroUsize,
    /// For both models [default: the provider's]
    #[arg(long)]
    temperature: Option<f64>,
    #[command(flatten)]
    selection: SelectionArgs,
    #[command(flatten)]
    ledger: LedgerArg,
}

impl Args {
    /// One provider's key is never sent to another.
    fn first(&self, other: &Endpoint, recorded: &str) -> Result<Client> {
        let model = self.first_model.as_deref().unwrap_or(recorded);
        match &self.first_url {
            Some(url) => client(url, model, self.first_api, "SEAMGATE_FIRST_KEY"),
            None => Ok(Client::new(Endpoint { model: model.to_owned(), ..other.clone() })?),
        }
    }
}

pub(super) async fn run(args: Args, json: bool) -> Result<Status> {
    let read = |path: &PathBuf| runtime::read_text(path).with_context(|| format!("cannot read {}", path.display()));
    let system = args.system.as_ref().map(read).transpose()?;
    let (other, runtime) = (args.other.required()?, args.ledger.existing().await?);
    let requests = requests(runtime.ledger(), &args.selection.selection(), args.requests.get()).await?;
    let names: BTreeSet<&str> = requests.iter().map(|request| request.answer.usage.model.as_str()).collect();
    let clients = names
        .into_iter()
        .map(|name| Ok((name, args.first(other.endpoint(), name)?)))
        .collect::<Result<BTreeMap<_, _>>>()?;
    let first = |name: &str| &clients[name] as &dyn Model;
    let trial =
        Trial { first: &first, other: &other, system, temperature: args.temperature, samples: args.samples.get() };
    let progress = progress("requests")?;
    let divergence = diverge(runtime.ledger(), &requests, &trial, |done, all| advance(&progress, done, all)).await?;
    progress.finish_and_clear();
    if json {
        print_json(&divergence)?;
    } else {
        describe(&mut anstream::stdout().lock(), &divergence)?;
    }
    Ok(Status::fine_if(!divergence.parts()))
}

fn describe(out: &mut impl Write, divergence: &Divergence) -> io::Result<()> {
    let (requests, samples) = (count(divergence.requests.len(), "request"), count(divergence.samples, "answer"));
    writeln!(out, "{requests}, with {samples} from each model. How often they differ from the recorded answer:\n")?;
    writeln!(out, "{BOLD}           first model  other model  excess (95% interval){BOLD:#}")?;
    for (respect, parting) in divergence.partings() {
        let (first, other) = (parting.first * 100.0, parting.other * 100.0);
        let interval =
            parting.excess.map(|excess| format!(" ({:+.1} to {:+.1})", excess.low * 100.0, excess.high * 100.0));
        writeln!(
            out,
            "{respect:<9} {first:>11.1}% {other:>11.1}%  {:+.1}{}",
            other - first,
            interval.unwrap_or_default()
        )?;
    }
    let finding = if divergence.parts() {
        "parts from the record by more"
    } else {
        "was not shown to part from the record by more"
    };
    writeln!(out, "\n{BOLD}The other model {finding} than the first does from itself.{BOLD:#}")?;
    for (model, influence) in [("first", divergence.first_influence), ("other", divergence.other_influence)] {
        let (stopped, gap) = (influence.changed * 100.0, influence.gap_bits);
        writeln!(
            out,
            "The gates stop {stopped:.1}% of the {model} model's answers, and narrow its choices by {gap:.2} bits."
        )?;
    }
    for (id, cause) in &divergence.failed {
        writeln!(out, "{} was left out: {:.200}", Plain(id), Plain(cause))?;
    }
    let parted = divergence.requests.iter().take(EXAMPLES).filter(|request| request.excess() > 0.0);
    parted.into_iter().try_for_each(|request| describe_request(out, request))
}

fn describe_request(out: &mut impl Write, request: &Compared) -> io::Result<()> {
    writeln!(out, "\n{DIM}{}{DIM:#}", Plain(&request.id))?;
    describe_choice(out, "recorded", &request.recorded)?;
    for (model, choices) in [("first", &request.first), ("other", &request.other)] {
        for choice in BTreeSet::from_iter(choices) {
            describe_choice(
                out,
                &format!("{model} ×{}", choices.iter().filter(|same| *same == choice).count()),
                choice,
            )?;
        }
    }
    Ok(())
}

fn describe_choice(out: &mut impl Write, whose: &str, choice: &Choice) -> io::Result<()> {
    let (style, verdict) = (style_of(choice.verdict), choice.verdict.as_str());
    let rules = if choice.rules.is_empty() { String::new() } else { format!(" ({})", choice.rules.join(", ")) };
    writeln!(out, "  {whose:<10}{style}{verdict:<7}{style:#}{:.160}{}", Plain(&choice.to_string()), Plain(&rules))
}
