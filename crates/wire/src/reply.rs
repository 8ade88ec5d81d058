//! The one form that every protocol's replies take.

use kernel::Call;

/// One finished attempt of the model.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Reply {
    pub id: String,
    pub text: String,
    /// The calls that the client would run.
    pub calls: Vec<Proposal>,
    /// The types of any calls that we cannot read. They must not reach the client.
    pub unknown: Vec<String>,
    /// `None` if the provider reported none.
    pub usage: Option<Usage>,
    /// The reply as the JSON messages that stand for it in a later request, signatures included.
    pub items: Vec<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Proposal {
    pub call: Call,
    /// The group of tools that it was declared in, or nothing.
    pub namespace: String,
    /// The protocol's name for this type of call, which decides the shape of its answer.
    pub(crate) kind: String,
}

impl Proposal {
    /// Whether the protocol defines the call, so that the request need not declare a tool of its name.
    pub fn is_built_in(&self) -> bool {
        !matches!(self.kind.as_str(), "" | "function" | "function_call" | "custom" | "custom_tool_call" | "tool_use")
    }

    pub(crate) fn new(kind: &str, id: String, tool: String, arguments: String) -> Self {
        Self { call: Call { id, tool, arguments }, namespace: String::new(), kind: kind.to_owned() }
    }
}

impl Reply {
    /// A reply that ran out of tokens may stop before its last call's arguments begin, which would read as "none".
    pub(crate) fn cut_short(&mut self) {
        if let Some(last) = self.calls.last_mut().filter(|last| last.call.arguments == "{}") {
            last.call.arguments = "{".to_owned();
        }
    }
}

/// Tokens of one attempt.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Usage {
    /// Cached tokens included.
    pub input: u64,
    pub output: u64,
}

impl Usage {
    pub fn total(self) -> u64 {
        self.input.saturating_add(self.output)
    }
}

/// What a reply of our own needs besides its text.
#[derive(Debug, Clone, Default)]
pub struct Stamp {
    /// Unique; the protocol adds its prefix.
    pub nonce: String,
    pub model: String,
    /// Seconds since 1970.
    pub created: i64,
    pub usage: Usage,
}
