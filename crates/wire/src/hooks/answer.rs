//! What a hook writes back. Each host gets only keys that it knows: Codex discards a denial that has any other.

use serde_json::json;

use super::{Hook, Host, Moment};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Answer {
    Pass,
    /// Put this question to the user. Where the host cannot, the call is denied.
    Ask(String),
    Deny(String),
}

impl Hook {
    /// The text for standard output, to go with exit status 0.
    pub fn reply(&self, answer: &Answer) -> String {
        let can_ask = matches!(self.moment, Moment::Before { can_ask: true, .. });
        let (decision, reason) = match answer {
            Answer::Pass => return self.pass().to_owned(),
            Answer::Ask(reason) if can_ask => ("ask", reason),
            Answer::Ask(reason) | Answer::Deny(reason) => ("deny", reason),
        };
        let reply = match self.host {
            Host::Claude | Host::Codex => json!({"hookSpecificOutput": {
                "hookEventName": "PreToolUse",
                "permissionDecision": decision,
                "permissionDecisionReason": reason,
            }}),
            Host::Cursor => json!({"permission": decision, "user_message": reason, "agent_message": reason}),
            Host::Gemini => json!({"decision": decision, "reason": reason}),
        };
        format!("{reply}\n")
    }

    /// An explicit allow would skip the host's own permission prompt. Only Cursor needs one, as it takes silence for a fault.
    fn pass(&self) -> &'static str {
        match (self.host, &self.moment) {
            (Host::Cursor, Moment::Before { .. }) => "{\"permission\":\"allow\"}\n",
            (Host::Cursor, Moment::Prompt(_)) => "{\"continue\":true}\n",
            (Host::Cursor, Moment::After { .. } | Moment::Other) => "{}\n",
            (Host::Claude | Host::Codex | Host::Gemini, _) => "",
        }
    }
}
