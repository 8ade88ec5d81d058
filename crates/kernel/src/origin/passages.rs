//! What a message or a result says, and who really wrote each part of it.

use std::borrow::Cow;

use serde::de::IgnoredAny;

use super::Origin;

/// How clients open a summary of the conversation so far, which they send as the user's.
pub const SUMMARY_OPENINGS: [&str; 7] = [
    "This session is being continued from a previous conversation",
    "Another language model started to solve this problem",
    "Here is a summary of the conversation to date",
    "Summary of the conversation so far",
    "Summary of conversation earlier",
    "[Previous conversation summary]",
    "<state_snapshot>",
];
/// How Seamgate opens its own notes, which a client may send back.
const NOTE_OPENING: &str = "[Seamgate]";
/// Clients wrap what they paste into the user's turn, such as a file or a sub-agent's report, in these.
const PASTED_TAGS: [&str; 11] = [
    "system-reminder",
    "task-notification",
    "teammate-message",
    "subagent_notification",
    "local-command-stdout",
    "bash-stdout",
    "tool_response",
    "tool_result",
    "function_results",
    "conversation_summary",
    "summary",
];
const DEEPEST_JSON: usize = 4;

/// Splits a user's or operator's message into the author's own words and what a client pasted in.
///
/// Pasted text can forge a closing tag, so it runs from the first opening tag to the last closing one.
pub(super) fn by_author(author: Origin, text: &str) -> [(Origin, &str); 3] {
    let summary =
        SUMMARY_OPENINGS.iter().chain([&NOTE_OPENING]).filter_map(|opening| Some((text.find(opening)?, text.len())));
    let tagged = PASTED_TAGS.iter().filter(|_| author == Origin::User && text.contains('<')).filter_map(|tag| {
        let start = text.find(&format!("<{tag}>")).or_else(|| text.find(&format!("<{tag} ")))?;
        Some((start, text.rfind(&format!("</{tag}>")).filter(|end| *end > start).unwrap_or(text.len())))
    });
    let pasted = summary.chain(tagged).reduce(|one, other| (one.0.min(other.0), one.1.max(other.1)));
    let (start, end) = pasted.unwrap_or((text.len(), text.len()));
    [(author, &text[..start]), (Origin::Model, &text[start..end]), (author, &text[end..])]
}

/// Text as its reader understands it: in JSON, with the escapes of its strings resolved.
pub(super) fn decoded(text: &str) -> Cow<'_, str> {
    decode(text, DEEPEST_JSON)
}

fn decode(text: &str, depth: usize) -> Cow<'_, str> {
    if depth == 0
        || !text.trim_start().starts_with(['{', '[', '"'])
        || serde_json::from_str::<IgnoredAny>(text).is_err()
    {
        return text.into();
    }
    let mut plain = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(quote) = rest.find('"') {
        let mut strings = serde_json::Deserializer::from_str(&rest[quote..]).into_iter::<String>();
        let Some(Ok(string)) = strings.next() else { break };
        plain.extend([&rest[..quote].replace(',', ", "), "\"", &decode(&string, depth - 1), "\""]);
        rest = &rest[quote + strings.byte_offset()..];
    }
    (plain + &rest.replace(',', ", ")).into()
}
