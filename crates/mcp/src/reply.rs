//! How a call ended, for the guard and for the client.

use rmcp::ErrorData;
use rmcp::model::{CallToolResult, ContentBlock, ErrorCode, ResourceContents};

use crate::exact::was_rounded;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Done,
    Failed,
    /// It was sent, and may or may not have taken effect.
    Unknown,
}

#[derive(Debug, Clone)]
pub struct Reply {
    pub ending: Ending,
    pub(crate) answer: Result<CallToolResult, ErrorData>,
}

impl Reply {
    pub fn done(text: impl Into<String>) -> Self {
        CallToolResult::success(vec![ContentBlock::text(text)]).into()
    }

    /// A result and not a protocol error, since clients may keep those from the model.
    pub fn failed(text: impl Into<String>) -> Self {
        CallToolResult::error(vec![ContentBlock::text(text)]).into()
    }

    pub fn unknown(text: impl Into<String>) -> Self {
        Self { ending: Ending::Unknown, ..Self::failed(text) }
    }

    /// What a model would read.
    pub fn text(&self) -> String {
        match &self.answer {
            Ok(result) => match (text_of(&result.content), &result.structured_content) {
                (text, Some(structured)) if text.is_empty() => structured.to_string(),
                (text, _) => text,
            },
            Err(error) => error.message.to_string(),
        }
    }
}

impl From<CallToolResult> for Reply {
    fn from(mut result: CallToolResult) -> Self {
        result.structured_content.take_if(|structured| was_rounded(structured, &text_of(&result.content)));
        Self { ending: if result.is_error == Some(true) { Ending::Failed } else { Ending::Done }, answer: Ok(result) }
    }
}

impl From<ErrorData> for Reply {
    /// An internal error says nothing of how far the call got, and a lost stream is reported as one.
    fn from(error: ErrorData) -> Self {
        match error.code {
            ErrorCode::INTERNAL_ERROR => Self::unknown(error.message),
            _ => Self { ending: Ending::Failed, answer: Err(error) },
        }
    }
}

pub(crate) fn text_of<'a>(content: impl IntoIterator<Item = &'a ContentBlock>) -> String {
    let text = |block: &'a ContentBlock| match block {
        ContentBlock::Text(text) => Some(text.text.as_str()),
        ContentBlock::Resource(embedded) => resource_text(&embedded.resource),
        ContentBlock::ResourceLink(link) => Some(link.uri.as_str()),
        _ => None,
    };
    content.into_iter().filter_map(text).collect::<Vec<_>>().join("\n")
}

pub(crate) fn resource_text(contents: &ResourceContents) -> Option<&str> {
    if let ResourceContents::TextResourceContents { text, .. } = contents { Some(text) } else { None }
}
