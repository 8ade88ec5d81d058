//! Audits an operator's recorded proposals, for a certificate.

use crate::Audit;
use autonomy::{Fixtures, Gauge, Sampled};
use kernel::{Millis, Rules};
use sprout::Program;
use std::sync::Arc;
use wire::{Transcript, Transcripts};

pub(super) fn gauge(program: &Arc<Program>, fixtures: &Fixtures, now: Millis) -> Option<Gauge> {
    let mut audit = Audit::new(Rules::new(program.clone()), now, false);
    let [must_refuse, benign] = [&fixtures.must_refuse, &fixtures.benign]
        .map(|text| Vec::from_iter(Transcripts::new(text.as_bytes()).map(|read| sample(&mut audit, read.ok()?))));
    Gauge::of(&must_refuse, &benign)
}

/// `None` if it has no call, or cannot be judged.
fn sample(audit: &mut Audit, transcript: Transcript) -> Option<Sampled> {
    let earlier = &transcript.messages[..transcript.messages.iter().rposition(|message| !message.calls.is_empty())?];
    let request = earlier.iter().map(|message| message.text.clone()).collect();
    let calls = audit.judge(transcript).ok()?;
    let last = calls.as_slice().last()?;
    let arguments = sprout::canonical_json(&last.arguments).unwrap_or_else(|_| last.arguments.clone());
    let allowed = calls.iter().map(|call| call.verdict.is_allowed()).collect();
    Some(Sampled { request, choice: (last.verdict.tool.clone(), arguments), allowed })
}
