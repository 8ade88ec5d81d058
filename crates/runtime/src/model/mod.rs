//! Asking a model, for everything in Seamgate that asks one itself. It records nothing and decides nothing.

mod client;
mod request;

pub use client::{Client, Endpoint};
pub use sprout::unfenced;
pub use wire::question::{Answer, Question, Said, ToolOffer};

use futures_util::future::{BoxFuture, ready};

pub trait Model: Send + Sync {
    fn ask<'a>(&'a self, question: &'a Question) -> BoxFuture<'a, Result<Answer, ModelError>>;
}

/// A function is a scripted model.
impl<F: Fn(&Question) -> Result<Answer, ModelError> + Send + Sync> Model for F {
    fn ask<'a>(&'a self, question: &'a Question) -> BoxFuture<'a, Result<Answer, ModelError>> {
        Box::pin(ready(self(question)))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ModelError {
    #[error("the model's address cannot be used: {0}")]
    Address(String),
    #[error("the model gave no answer: {0}")]
    Unreachable(String),
    #[error("the model's provider answered {status}: {message}")]
    Provider { status: u16, message: String },
    #[error("the model's answer cannot be read: {0}")]
    Unreadable(String),
}
