//! Reading whole bodies, compressed or not, up to a limit.

use std::io::Read;

use axum::body::Body;
use bytes::Bytes;
use http::{HeaderMap, header};
use http_body_util::BodyExt;
use hyper::body::Body as _;
use tokio::time::timeout;

use super::failure::Failure;
use super::settings::Settings;

/// The most that a provider may send for one attempt.
pub(super) const MAX_REPLY_BYTES: usize = 128 << 20;

#[derive(Debug, thiserror::Error)]
pub(super) enum Unreadable {
    #[error("it is larger than {0} bytes")]
    TooLarge(usize),
    #[error("its encoding is not gzip, deflate or zstd")]
    Encoding,
    #[error("{0}")]
    Broken(String),
}

pub(super) async fn read_request(headers: &HeaderMap, body: Body, settings: &Settings) -> Result<Bytes, Failure> {
    let late = |_| Failure::new(408, "request_timeout", format!("the request's body took over {:?}", settings.timeout));
    timeout(settings.timeout, read(headers, body, settings.max_body)).await.map_err(late)?.map_err(|cause| {
        let (status, code) = match cause {
            Unreadable::TooLarge(_) => (413, "request_too_large"),
            Unreadable::Encoding => (415, "unsupported_encoding"),
            Unreadable::Broken(_) => (400, "invalid_request"),
        };
        Failure::new(status, code, format!("Seamgate cannot read the request's body: {cause}"))
    })
}

pub(super) async fn read(headers: &HeaderMap, mut body: Body, limit: usize) -> Result<Bytes, Unreadable> {
    if body.size_hint().lower() > limit as u64 {
        return Err(Unreadable::TooLarge(limit));
    }
    // Copied as it comes, so that the connection can reuse one small buffer.
    let mut bytes = Vec::with_capacity(body.size_hint().lower() as usize);
    while let Some(frame) = body.frame().await {
        let data = frame.map_err(|cause| Unreadable::Broken(cause.to_string()))?.into_data().unwrap_or_default();
        if bytes.len() + data.len() > limit {
            return Err(Unreadable::TooLarge(limit));
        }
        bytes.extend_from_slice(&data);
    }
    match headers.get(header::CONTENT_ENCODING).map(|name| name.as_bytes().to_ascii_lowercase()).as_deref() {
        None | Some(b"identity" | b"") => Ok(bytes.into()),
        Some(b"gzip" | b"x-gzip") => expand(flate2::bufread::MultiGzDecoder::new(&*bytes), limit),
        Some(b"deflate") => expand(flate2::bufread::ZlibDecoder::new(&*bytes), limit),
        Some(b"zstd") => expand(zstd::Decoder::with_buffer(&*bytes).map_err(broken)?, limit),
        Some(_) => Err(Unreadable::Encoding),
    }
}

fn expand(decoder: impl Read, limit: usize) -> Result<Bytes, Unreadable> {
    let mut plain = Vec::new();
    decoder.take(limit as u64 + 1).read_to_end(&mut plain).map_err(broken)?;
    if plain.len() > limit { Err(Unreadable::TooLarge(limit)) } else { Ok(plain.into()) }
}

fn broken(cause: std::io::Error) -> Unreadable {
    Unreadable::Broken(format!("it does not decompress: {cause}"))
}
