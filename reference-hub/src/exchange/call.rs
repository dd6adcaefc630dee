//! A routed request, whose body is read only when its handler asks.

use std::net::IpAddr;
use std::pin::Pin;

use bytes::Bytes;
use http::HeaderMap;
use http::header::HOST;
use http::request::Parts;
use http::uri::Authority;
use http_body::Body;
use http_body_util::BodyExt;
use hubcheck_wire::registry::{Reason, Route};
use hubcheck_wire::{decimal, header};

use super::{Refusal, ensure};

/// A longer body of unknown length gets a buffer as large as its cap, since growing would copy it.
const LARGEST_COPIED: usize = 64 << 10;

pub(crate) struct Call<'a> {
    pub(crate) route: Route,
    pub(crate) head: &'a Parts,
    /// The path's `{aid}`, unescaped; empty on a route without one.
    pub(crate) path_aid: String,
    /// The address that limits are counted by (AUTH-05).
    pub(crate) client: IpAddr,
    pub(crate) body_cap: usize,
    pub(crate) body: Pin<&'a mut (dyn Body<Data = Bytes, Error = ()> + Send)>,
}

impl Call<'_> {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        sole_header(&self.head.headers, name)
    }

    pub(crate) fn has_any_header(&self, names: &[&str]) -> bool {
        names.iter().any(|&name| self.head.headers.contains_key(name))
    }

    /// The path and query as they were sent (AUTH-10).
    pub(crate) fn target(&self) -> &str {
        self.head.uri.path_and_query().map_or("", |target| target.as_str())
    }

    /// Each value of a query parameter, unescaped.
    pub(crate) fn parameters(&self, name: &str) -> impl Iterator<Item = String> {
        let query = self.head.uri.query().unwrap_or_default();
        let pairs = url::form_urlencoded::parse(query.as_bytes());
        pairs.filter_map(move |(found, value)| (found == name).then(|| value.into_owned()))
    }

    /// The first value of a query parameter.
    pub(crate) fn parameter(&self, name: &str) -> Option<String> {
        self.parameters(name).next()
    }

    /// The scheme and host that the client used. Only a well-formed host is repeated.
    pub(crate) fn origin(&self) -> String {
        let scheme = match self.header("x-forwarded-proto") {
            Some(scheme) if scheme.eq_ignore_ascii_case("https") => "https",
            _ => "http",
        };
        let host = self.header(HOST.as_str());
        let host = host.and_then(|host| host.parse::<Authority>().ok());
        let host = host.as_ref().or(self.head.uri.authority());
        format!("{scheme}://{}", host.map_or("localhost", Authority::as_str))
    }

    /// AUTH-01 and AUTH-02.
    pub(crate) fn require_anonymous(&self) -> Result<(), Refusal> {
        let is_anonymous = !self.has_any_header(&[header::AID, header::SEQ, header::SIG]);
        ensure(is_anonymous, Reason::IdentityHeadersNotAllowed)
    }

    /// A query parameter that, if given, is given once and as a plain decimal number.
    pub(crate) fn number_parameter(&self, name: &str) -> Result<Option<u64>, Refusal> {
        let mut values = self.parameters(name);
        let Some(text) = values.next() else {
            return Ok(None);
        };
        let number = decimal::parse(&text).filter(|_| values.next().is_none());
        let defect =
            || Refusal::bad_request(format_args!("{name} is not one plain decimal number"));
        number.map(Some).ok_or_else(defect)
    }

    /// The whole body, within the route's cap (JSON-21).
    pub(crate) async fn read_body(&mut self) -> Result<Bytes, Refusal> {
        read_capped(self.body.as_mut(), self.body_cap).await
    }
}

/// The value of a header, if it appears exactly once and is visible ASCII.
pub(crate) fn sole_header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let mut values = headers.get_all(name).iter();
    values.next().filter(|_| values.next().is_none())?.to_str().ok()
}

/// Gathers a body into one buffer of exactly its size, so that what is kept of it pins none of the
/// connection's buffers. A declared length over `cap` is refused unread.
pub(crate) async fn read_capped(
    mut body: impl Body<Data = Bytes> + Unpin,
    cap: usize,
) -> Result<Bytes, Refusal> {
    let too_large = || Refusal::naming(Reason::TooLarge, format!("the cap is {cap} bytes"));
    let declared = usize::try_from(body.size_hint().lower()).ok();
    let declared = declared.filter(|&length| length <= cap).ok_or_else(too_large)?;
    let mut bytes = Vec::new();
    // An operator may set a cap beyond the machine's memory.
    bytes.try_reserve_exact(declared).map_err(|_| too_large())?;
    while let Some(frame) = body.frame().await {
        let frame = frame.map_err(|_| Refusal::bad_request("the body stalled or broke off"))?;
        let data = frame.into_data().unwrap_or_default();
        if data.len() > cap - bytes.len() {
            return Err(too_large());
        }
        if bytes.len() + data.len() > bytes.capacity().max(LARGEST_COPIED) {
            // Pages that stay unused cost nothing, and if this fails the buffer still grows.
            bytes.try_reserve_exact(cap - bytes.len()).ok();
        }
        bytes.extend_from_slice(&data);
    }
    Ok(bytes.into_boxed_slice().into())
}
