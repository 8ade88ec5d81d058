use crate::json::{MAX_DEPTH, Object};

/// Why a request, a reply or a stream could not be read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("not UTF-8: {0}")]
    Encoding(#[from] std::str::Utf8Error),
    #[error("not the JSON expected: {0}")]
    Json(#[from] serde_json::Error),
    #[error("the key `{0}` appears twice in one object")]
    RepeatedKey(String),
    #[error("`{field}` must be {expected}")]
    Shape { field: &'static str, expected: &'static str },
    #[error("JSON nests more than {MAX_DEPTH} levels deep")]
    TooDeep,
    #[error("{0}")]
    Unsupported(&'static str),
    #[error("a thread cannot be continued, so send the whole history")]
    Threaded,
    #[error("the stream broke its protocol: {0}")]
    Disorder(&'static str),
    #[error("the stream ended before the reply did")]
    Cut,
    #[error("{}", .0.message)]
    Provider(Problem),
}

/// An error for a client, before it takes a protocol's shape.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Problem {
    pub status: u16,
    pub code: String,
    pub message: String,
    /// The provider's own `error` object, which is relayed as it is: clients recover by matching its text.
    pub(crate) original: Option<String>,
}

impl Problem {
    pub fn new(status: u16, code: &str, message: impl Into<String>) -> Self {
        Self { status, code: code.to_owned(), message: message.into(), original: None }
    }

    /// Reads an error body or event of any protocol.
    pub fn from_provider(status: u16, body: &str) -> Self {
        let outer = Object::parse(body).unwrap_or_default();
        let original = outer.raw("error").filter(|raw| raw.starts_with('{'));
        let error = original.and_then(|raw| Object::parse(raw).ok()).unwrap_or_else(|| outer.clone());
        Self {
            status,
            code: error.text("code").or_else(|| error.text("type")).map_or("upstream_error".into(), Into::into),
            message: error.text("message").map_or_else(|| body.to_owned(), Into::into),
            original: original.map(str::to_owned),
        }
    }

    /// The `error` object of OpenAI's two protocols.
    pub(crate) fn openai(&self) -> String {
        self.original.clone().unwrap_or_else(|| {
            let kind = if self.status >= 500 { "server_error" } else { "invalid_request_error" };
            serde_json::json!({"message": self.message, "type": kind, "param": null, "code": self.code}).to_string()
        })
    }
}
