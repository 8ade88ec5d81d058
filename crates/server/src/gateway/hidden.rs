//! Putting back what the provider saw and the client did not, so that prompt caches and signatures stay valid.

use std::collections::BTreeMap;
use std::sync::Arc;

use kernel::{Halt, Role, Step};
use wire::{Edits, Request, Splice};

use super::recognise::Place;
use super::records::Hidden;

/// How far a reply is looked for from where it should be, in case the client added or dropped messages before it.
const SLACK: isize = 8;

/// The edits that turn the client's request into the one that the provider expects.
pub(super) fn restore(step: &Step, place: &Place, request: &Request) -> Result<Edits, Halt> {
    let mut edits = Edits { previous: place.previous.clone(), ..Edits::default() };
    let Some(parent) = &place.parent else { return Ok(edits) };
    if parent.in_request.is_none() {
        let owed = parent.turn.owed.clone();
        edits.splices.extend((!owed.is_empty()).then_some(Splice { range: 0..0, items: owed }));
        return Ok(edits);
    }
    let Some(latest) = parent.turn.hidden else { return Ok(edits) };
    let rows: BTreeMap<String, Arc<Hidden>> = step.all("")?.into_iter().collect();
    let row = |id: u64| rows.get(&id.to_string());
    let (mut shift, mut before) = (place.shift(), request.messages().len());
    for hidden in std::iter::successors(row(latest), |hidden| row(hidden.earlier?)) {
        let Some((start, end)) = locate(request, hidden, shift, before) else { continue };
        let end = if hidden.replaces { end } else { start };
        edits.splices.push(Splice { range: start..end, items: hidden.items.clone() });
        (shift, before) = (hidden.depth.cast_signed() - start.cast_signed(), start);
    }
    edits.splices.reverse();
    Ok(edits)
}

/// The messages that hold the reply which `hidden` led to. A window may have slid past it, or kept it pinned in front.
fn locate(request: &Request, hidden: &Hidden, shift: isize, before: usize) -> Option<(usize, usize)> {
    let expected = hidden.depth.cast_signed() - shift;
    let nearby = (1..=SLACK).flat_map(|distance| [expected - distance, expected + distance]).filter(|_| expected >= 0);
    let places = [expected].into_iter().chain(nearby).chain([hidden.depth.cast_signed()]);
    places.filter_map(|start| usize::try_from(start).ok()).filter(|start| *start < before).find_map(|start| {
        let (end, reply) = request.entry_at(start).ok()??;
        (reply.role == Role::Model && reply.signature() == hidden.signature).then_some((start, end))
    })
}
