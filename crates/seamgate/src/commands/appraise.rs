//! `seamgate appraise`

use super::appraiser_args::AppraiserArgs;
use super::common::Status;
use super::files::transcripts;
use crate::terminal::{Plain, write_json};
use anyhow::Result;
use kernel::{Appraisal, Conversation, Levels, Memory, Message, Offer, Role, Rules, Step, Thread};
use runtime::{Appraiser, follow};
use serde::Serialize;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use wire::Transcript;

#[derive(clap::Args)]
pub(super) struct Args {
    /// JSON or JSON Lines files of conversations, or - for standard input
    #[arg(value_name = "TRANSCRIPT", default_value = "-")]
    transcripts: Vec<PathBuf>,
    /// Appraise this as a user's turn, in place of transcripts. Give it again for later turns
    #[arg(long, conflicts_with = "transcripts")]
    text: Vec<String>,
    #[command(flatten)]
    appraiser: AppraiserArgs,
}

/// One turn of a user's. Conversations and their turns are both counted from 0.
#[derive(Serialize)]
struct Line {
    conversation: usize,
    turn: usize,
    #[serde(flatten)]
    appraisal: Appraisal,
    #[serde(flatten)]
    levels: Levels,
}

struct Reader<W> {
    appraiser: Appraiser,
    rules: Rules,
    memory: Memory,
    conversations: usize,
    json: bool,
    out: W,
}

pub(super) async fn run(args: Args, json: bool) -> Result<Status> {
    let (appraiser, out) = (args.appraiser.load().await?, BufWriter::new(io::stdout().lock()));
    let mut reader = Reader { appraiser, rules: Rules::open(), memory: Memory::default(), conversations: 0, json, out };
    if args.text.is_empty() {
        for path in &args.transcripts {
            for transcript in transcripts(path, |file| file)? {
                reader.read(transcript?).await?;
            }
        }
    } else {
        let said = |text| wire::Message { role: Role::User, text, calls: Vec::new(), results: Vec::new() };
        reader
            .read(Transcript { messages: args.text.into_iter().map(said).collect(), ..Transcript::default() })
            .await?;
    }
    reader.out.flush()?;
    Ok(Status::Fine)
}

impl<W: Write> Reader<W> {
    async fn read(&mut self, transcript: Transcript) -> Result<()> {
        if self.conversations == 0 && !self.json {
            writeln!(self.out, "conv turn intensity valence repetition arousal posture  emotion    text")?;
        }
        let (conversation, mut thread, mut turn) = (Conversation::new("appraise", ""), Thread::default(), 0);
        for mut message in transcript.messages {
            let text = if message.role == Role::User { std::mem::take(&mut message.text) } else { String::new() };
            self.memory
                .run(&self.rules, &conversation, &mut thread, 0, |step| follow(step, &message, |_| Offer::Unknown))?;
            if text.is_empty() && (message.role != Role::User || !message.results.is_empty()) {
                continue;
            }
            let appraisal = self.appraiser.appraise(&text).await?;
            let said = Message { appraisal: Some(appraisal), ..Message::new(Role::User, &text) };
            let observe = |step: &mut Step<'_>| step.observe(said).and_then(|_| step.levels());
            let (levels, _) = self.memory.run(&self.rules, &conversation, &mut thread, 0, observe)?;
            self.print(&Line { conversation: self.conversations, turn, appraisal, levels }, &text)?;
            turn += 1;
        }
        self.conversations += 1;
        Ok(())
    }

    fn print(&mut self, line: &Line, text: &str) -> io::Result<()> {
        if self.json {
            return write_json(&mut self.out, line);
        }
        let Line { conversation, turn, appraisal: Appraisal { intensity, valence, emotion }, levels } = line;
        let (Levels { repetition, arousal, posture, .. }, emotion) = (levels, emotion.name());
        let numbers =
            format!("{conversation:>4} {turn:>4} {intensity:>9.2} {valence:>7.2} {repetition:>10.2} {arousal:>7.2}");
        writeln!(self.out, "{numbers} {posture:<8} {emotion:<10} {:.50}", Plain(text))
    }
}
