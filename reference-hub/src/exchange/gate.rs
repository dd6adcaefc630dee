//! The checks that come before routing, and the headers that every response gets.

use std::cmp::Ordering;
use std::sync::LazyLock;

use bytes::Bytes;
use http::header::{
    ACCESS_CONTROL_ALLOW_HEADERS, ACCESS_CONTROL_ALLOW_METHODS, ACCESS_CONTROL_ALLOW_ORIGIN,
    ACCESS_CONTROL_EXPOSE_HEADERS, CONTENT_LENGTH,
};
use http::request::Parts;
use http::{HeaderValue, Method, Response};
use hubcheck_wire::header::{self, spelt};
use hubcheck_wire::registry::{REQUIRED_ANET, Reason, Route, WIRE_VERSION};
use percent_encoding::percent_decode_str;

use super::{Refusal, ensure_form};

const GATED_PLANES: [&str; 2] = ["relay", "fed"];
const FEDERATION_PREFIX: &str = "/fed/v3/";
const ALLOWED_METHODS: &str = "GET, POST, OPTIONS";
const ALLOWED_HEADERS: [&str; 7] =
    ["Content-Type", "If-None-Match", spelt::WIRE, spelt::AID, spelt::TS, spelt::SEQ, spelt::SIG];

/// The wire version, then the target's characters. An HTTP header cannot hold U+0000.
pub(crate) fn check(head: &Parts) -> Result<(), Refusal> {
    check_version(head)?;
    let path = head.uri.path();
    let has_nul = path.contains("%00") || head.uri.query().is_some_and(|it| it.contains("%00"));
    ensure_form(!has_nul, "the path or query holds U+0000")?;
    ensure_form(!has_broken_escape(path), "a % in the path is not followed by two hex digits")
}

/// Every path is open to browsers but those that hubs use among themselves (WIRE-11).
pub(crate) fn is_for_browsers(path: &str) -> bool {
    path != Route::HubIdentity.path() && !is_federation(path)
}

pub(crate) fn is_federation(path: &str) -> bool {
    path.starts_with(FEDERATION_PREFIX)
}

/// Adds the CORS headers, if the path is open to browsers.
pub(crate) fn allow_browsers(path: &str, mut response: Response<Bytes>) -> Response<Bytes> {
    static ALLOWED: LazyLock<String> = LazyLock::new(|| ALLOWED_HEADERS.join(", "));
    if is_for_browsers(path) {
        allow_any_origin(&mut response);
        let headers = response.headers_mut();
        headers.insert(ACCESS_CONTROL_ALLOW_METHODS, HeaderValue::from_static(ALLOWED_METHODS));
        headers.insert(ACCESS_CONTROL_ALLOW_HEADERS, HeaderValue::from_static(&ALLOWED));
        headers.insert(ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static("ETag"));
    }
    response
}

pub(crate) fn allow_any_origin(response: &mut Response<Bytes>) {
    response.headers_mut().insert(ACCESS_CONTROL_ALLOW_ORIGIN, HeaderValue::from_static("*"));
}

/// States the version (WIRE-01), and takes the body off an answer to HEAD (WIRE-12).
pub(crate) fn finish(method: &Method, mut response: Response<Bytes>) -> Response<Bytes> {
    response.headers_mut().insert(header::WIRE, WIRE_VERSION.into());
    if method == Method::HEAD {
        let length = std::mem::take(response.body_mut()).len();
        response.headers_mut().insert(CONTENT_LENGTH, length.into());
    }
    response
}

fn check_version(head: &Parts) -> Result<(), Refusal> {
    let mut lines = head.headers.get_all(header::WIRE).iter();
    let declared = lines.next().and_then(|line| line.to_str().ok()).unwrap_or_default();
    ensure_form(lines.next().is_none(), format_args!("{} appears more than once", spelt::WIRE))?;
    match compare_version(declared) {
        Ordering::Greater => Err(Reason::WireTooNew.into()),
        Ordering::Less if is_gated(head) => Err(Refusal::from(Reason::WireTooOld)
            .with("required_wire", WIRE_VERSION)
            .with("required_anet", REQUIRED_ANET)),
        _ => Ok(()),
    }
}

/// Only digits make a number, and it may have any length (WIRE-06, WIRE-07).
fn compare_version(declared: &str) -> Ordering {
    if declared.is_empty() || !declared.bytes().all(|byte| byte.is_ascii_digit()) {
        return Ordering::Less;
    }
    declared.parse().unwrap_or(u64::MAX).cmp(&WIRE_VERSION)
}

/// Whether the request has to name this wire version (WIRE-03).
fn is_gated(head: &Parts) -> bool {
    match head.method {
        Method::OPTIONS => false,
        Method::GET | Method::HEAD => is_on_gated_plane(head.uri.path()),
        _ => true,
    }
}

/// WIRE-09: by the first segment of the decoded, cleaned path.
fn is_on_gated_plane(path: &str) -> bool {
    let path = percent_decode_str(path).decode_utf8_lossy();
    let mut segments = Vec::new();
    for segment in path.split('/') {
        match segment {
            "" | "." => {}
            ".." => drop(segments.pop()),
            name => segments.push(name),
        }
    }
    segments.first().is_some_and(|first| GATED_PLANES.contains(first))
}

fn has_broken_escape(path: &str) -> bool {
    let is_escape = |rest: &str| {
        rest.as_bytes()
            .first_chunk::<2>()
            .is_some_and(|pair| pair.iter().all(u8::is_ascii_hexdigit))
    };
    !path.split('%').skip(1).all(is_escape)
}
