use axum::extract::Request;
use axum::http::{HeaderMap, StatusCode};
use parking_lot::Mutex;
use serde_json::Value;
use std::sync::Arc;

#[derive(Clone)]
pub(crate) struct Heard {
    pub(crate) path: String,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Value,
}

/// An HTTP server on loopback that gives its answers in order, and the last one from then on.
pub(crate) struct Mock {
    pub(crate) url: String,
    heard: Arc<Mutex<Vec<Heard>>>,
}

impl Mock {
    pub(crate) async fn answering(answers: &[(u16, &str)]) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mock = Self { url: format!("http://{}", listener.local_addr().unwrap()), heard: Arc::default() };
        let answers: Vec<_> =
            answers.iter().map(|(code, text)| (StatusCode::from_u16(*code).unwrap(), text.to_string())).collect();
        let heard = mock.heard.clone();
        let answer = async move |request: Request| {
            let (head, body) = request.into_parts();
            let body = serde_json::from_slice(&axum::body::to_bytes(body, usize::MAX).await.unwrap()).unwrap();
            let mut heard = heard.lock();
            heard.push(Heard { path: head.uri.path().to_owned(), headers: head.headers, body });
            answers[heard.len().min(answers.len()) - 1].clone()
        };
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());
        mock
    }

    pub(crate) fn heard(&self) -> Vec<Heard> {
        self.heard.lock().clone()
    }
}
