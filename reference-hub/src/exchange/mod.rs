//! What every request and response goes through, whatever its route.

mod call;
pub(crate) mod gate;
mod refusal;

use bytes::Bytes;
use http::header::{CACHE_CONTROL, CONTENT_TYPE};
use http::{HeaderValue, Response, StatusCode};
use serde::Serialize;

pub(crate) use call::{Call, read_capped, sole_header};
pub(crate) use refusal::{Refusal, ensure, ensure_form};

pub(crate) const JSON: &str = "application/json";

/// What a handler gives back.
pub(crate) type Answer = Result<Response<Bytes>, Refusal>;

/// A 200 with this body.
pub(crate) fn reply(content_type: &'static str, body: impl Into<Bytes>) -> Response<Bytes> {
    let mut response = Response::new(body.into());
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

/// A 200 with this JSON body.
pub(crate) fn json_reply(body: &impl Serialize) -> Response<Bytes> {
    let mut text = serde_json::to_vec(body).expect("an answer's members have text as their names");
    text.push(b'\n');
    reply(JSON, text)
}

pub(crate) fn empty_reply(status: StatusCode) -> Response<Bytes> {
    let mut response = Response::default();
    *response.status_mut() = status;
    response
}

/// Adds `Cache-Control`.
pub(crate) fn with_caching(mut response: Response<Bytes>, policy: &'static str) -> Response<Bytes> {
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static(policy));
    response
}
