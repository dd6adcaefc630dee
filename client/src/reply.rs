//! The record of one exchange.

use std::ops::Index;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use http::HeaderMap;
use hubcheck_wire::b64;
use hubcheck_wire::registry::{Reason, Registry, Route};
use serde_json::Value;

use crate::{Error, Request};

/// A raw response, with the request that drew it. Cheap to clone.
///
/// `reply["rid"]` is a member of the JSON body, and null if there is none. The typed readers take
/// a JSON pointer, such as `/items/0/state`, and fail with an error that names it.
#[derive(Clone, Debug)]
pub struct Reply(Arc<Exchange>);

#[derive(Debug)]
struct Exchange {
    request: Request,
    response: http::Response<Bytes>,
    json: OnceLock<Value>,
}

impl Reply {
    /// Records an exchange.
    pub fn new(request: Request, response: http::Response<Bytes>) -> Self {
        Self(Arc::new(Exchange { request, response, json: OnceLock::new() }))
    }

    /// The request as it was sent, signature included.
    pub fn request(&self) -> &Request {
        &self.0.request
    }

    /// The HTTP status.
    pub fn status(&self) -> u16 {
        self.0.response.status().as_u16()
    }

    /// All response headers.
    pub fn headers(&self) -> &HeaderMap {
        self.0.response.headers()
    }

    /// The first value of a response header.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers().get(name)?.to_str().ok()
    }

    /// The response body.
    pub fn body(&self) -> &Bytes {
        self.0.response.body()
    }

    /// The body as JSON; null if it is not JSON.
    pub fn json(&self) -> &Value {
        self.0.json.get_or_init(|| serde_json::from_slice(self.body()).unwrap_or_default())
    }

    /// Whether the status is 200.
    pub fn is_ok(&self) -> bool {
        self.0.response.status() == http::StatusCode::OK
    }

    /// The reason code of a refusal, if it is a registered one.
    pub fn reason(&self) -> Option<Reason> {
        Reason::from_code(self.reason_text()?)
    }

    /// The x402 reason of a refused payment, if it is a registered one (PAY-08, PAY-41).
    pub fn payment_reason(&self) -> Option<&'static str> {
        let code = match self.request().route()? {
            Route::X402Verify if self["isValid"] == false => self["invalidReason"].as_str()?,
            Route::X402Settle | Route::FedSettle if self["success"] == false => {
                self["errorReason"].as_str()?
            }
            Route::X402Redeem if !self.is_ok() => self["error"].as_str()?.split(':').next()?,
            _ => return None,
        };
        let registered = Registry::embedded().reasons.x402.iter();
        registered.map(|it| it.code.as_str()).find(|&it| it == code)
    }

    /// Whether this is a refusal with that code and the code's status.
    pub fn is(&self, reason: Reason) -> bool {
        self.status() == reason.status() && self.reason() == Some(reason)
    }

    /// `Retry-After`, in seconds.
    pub fn retry_after(&self) -> Option<u64> {
        self.header("retry-after")?.parse().ok()
    }

    /// The status, and the reason if there is one: `401 replayed`.
    pub fn summary(&self) -> String {
        match self.reason_text() {
            Some(reason) => format!("{} {reason:.64}", self.status()),
            None => self.status().to_string(),
        }
    }

    /// This reply if it is a 200.
    pub fn ok(self) -> Result<Self, Error> {
        if self.is_ok() { Ok(self) } else { Err(Error::Refused(self)) }
    }

    /// A string member.
    pub fn text(&self, pointer: &str) -> Result<&str, Error> {
        self.read(pointer, "a string", Value::as_str)
    }

    /// An unsigned integer member.
    pub fn uint(&self, pointer: &str) -> Result<u64, Error> {
        self.read(pointer, "an unsigned integer", Value::as_u64)
    }

    /// An array member.
    pub fn list(&self, pointer: &str) -> Result<&[Value], Error> {
        self.read(pointer, "an array", |value| value.as_array().map(Vec::as_slice))
    }

    /// A base64url member, decoded.
    pub fn binary(&self, pointer: &str) -> Result<Vec<u8>, Error> {
        self.read(pointer, "base64url", |value| b64::decode(value.as_str()?).ok())
    }

    /// A base64url member of exactly `N` bytes, decoded.
    pub fn array<const N: usize>(&self, pointer: &str) -> Result<[u8; N], Error> {
        let decode = |value: &Value| b64::decode_array(value.as_str()?).ok();
        self.read(pointer, &format!("{N} bytes of base64url"), decode)
    }

    /// The error for an answer that lacks `wanted`.
    pub fn lacks(&self, wanted: impl Into<String>) -> Error {
        Error::Malformed { reply: self.clone(), wanted: wanted.into() }
    }

    fn read<'a, T>(
        &'a self,
        pointer: &str,
        kind: &str,
        convert: impl FnOnce(&'a Value) -> Option<T>,
    ) -> Result<T, Error> {
        let member = self.json().pointer(pointer).and_then(convert);
        member.ok_or_else(|| self.lacks(format!("{kind} at {pointer}")))
    }

    fn reason_text(&self) -> Option<&str> {
        if self.0.response.status().is_success() { None } else { self["reason"].as_str() }
    }
}

impl Index<&str> for Reply {
    type Output = Value;

    fn index(&self, member: &str) -> &Value {
        &self.json()[member]
    }
}
