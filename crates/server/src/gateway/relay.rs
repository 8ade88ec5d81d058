//! Requests whose answers can hold no new call.

use axum::body::Body;
use axum::response::Response;
use bytes::Bytes;
use http::request::Parts;
use wire::{Api, Request};

use super::caller::Caller;
use super::failure::Failure;
use super::history::History;
use super::{Gateway, hidden, upstream};

pub(super) async fn unchanged(gateway: &Gateway, api: Api, parts: &Parts, body: Bytes) -> Result<Response, Failure> {
    let response = async { upstream::whole(gateway.upstreams.send(api, parts, body).await?).await };
    Ok(gateway.in_time(response).await?.map(Body::from))
}

/// Counting or compacting a history must cover what the model will really be sent.
pub(super) async fn with_hidden(gateway: &Gateway, api: Api, parts: &Parts, body: Bytes) -> Result<Response, Failure> {
    let request = Request::parse(api, &body).map_err(Failure::bad_request)?;
    let caller = Caller::new(&gateway.secret, parts)?;
    let (place, _) = gateway.recognise(&caller, &mut History::new(&request)).await?;
    let edits = gateway.runtime.transact(&place.conversation, |step| hidden::restore(step, &place, &request)).await?;
    unchanged(gateway, api, parts, request.edited(&edits).map_or_else(|| body.clone(), Bytes::from)).await
}
