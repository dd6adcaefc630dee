//! A routed request, whose body is read only when its handler asks.

use std::net::IpAddr;
use std::pin::Pin;

use bytes::Bytes;
use http::header::HOST;
use http::request::Parts;
use http::uri::Authority;
use http::{HeaderMap, Method, Response};
use http_body::Body;
use http_body_util::BodyExt;
use hubcheck_wire::registry::{Reason, Route};
use hubcheck_wire::{decimal, header};

use super::transit::ORDINARY_BYTES;
use super::{Answer, Claim, Refusal};

pub(crate) struct Call<'a> {
    pub(crate) route: Route,
    pub(crate) head: Parts,
    /// The path's `{aid}`, unescaped.
    pub(crate) path_aid: Option<String>,
    /// The address that limits are counted by (AUTH-05).
    pub(crate) client: IpAddr,
    pub(crate) body_cap: usize,
    pub(crate) body: Pin<&'a mut (dyn Body<Data = Bytes, Error = ()> + Send)>,
    pub(crate) upload: Claim<'a>,
    pub(crate) answer: Claim<'a>,
}

/// What a request has under a header that may appear only once.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Header<'a> {
    Absent,
    Once(&'a str),
    /// Repeated, or not visible ASCII.
    Unusable,
}

impl Call<'_> {
    pub(crate) fn header(&self, name: &str) -> Header<'_> {
        Header::of(&self.head.headers, name)
    }

    pub(crate) fn has_any_header(&self, names: &[&str]) -> bool {
        names.iter().any(|&name| self.head.headers.contains_key(name))
    }

    /// The path's `{aid}`; empty on a route without one.
    pub(crate) fn subject(&self) -> &str {
        self.path_aid.as_deref().unwrap_or_default()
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
        let scheme = match self.header("x-forwarded-proto").text() {
            Some(scheme) if scheme.eq_ignore_ascii_case("https") => "https",
            _ => "http",
        };
        let host = self.header(HOST.as_str()).text();
        let host = host.and_then(|host| host.parse::<Authority>().ok());
        let host = host.as_ref().or(self.head.uri.authority());
        format!("{scheme}://{}", host.map_or("localhost", Authority::as_str))
    }

    /// AUTH-01 and AUTH-02.
    pub(crate) fn require_anonymous(&self) -> Result<(), Refusal> {
        if self.has_any_header(&[header::AID, header::SEQ, header::SIG]) {
            return Err(Refusal::new(
                Reason::IdentityHeadersNotAllowed,
                "This route is anonymous; leave out X-ANet-AID, X-ANet-Seq and X-ANet-Sig.",
            ));
        }
        Ok(())
    }

    /// A query parameter that, if given, is given once and as a plain decimal number.
    pub(crate) fn number_parameter(&self, name: &str) -> Result<Option<u64>, Refusal> {
        let mut values = self.parameters(name);
        let Some(text) = values.next() else {
            return Ok(None);
        };
        let number = decimal::parse(&text).filter(|_| values.next().is_none());
        let fault = || Refusal::bad_request(format_args!("{name} is not one plain decimal number"));
        number.map(Some).ok_or_else(fault)
    }

    /// The whole body, within the route's cap (JSON-21).
    pub(crate) async fn read_body(&mut self) -> Result<Bytes, Refusal> {
        read_capped(self.body.as_mut(), self.body_cap, Some(&mut self.upload)).await
    }

    /// Counts a large answer for as long as it is held.
    pub(crate) fn count_answer(&mut self, response: Response<Bytes>) -> Answer {
        let length = response.body().len();
        if length <= ORDINARY_BYTES {
            return Ok(response);
        }
        let only_reads = self.route.method() == Method::GET
            || matches!(self.route, Route::RelayPoll | Route::DirectoryBucket | Route::FedBucket);
        // What has taken effect cannot be refused. Its answer is large only where it repeats the
        // request, so it takes over the request's claim.
        let claim = if only_reads {
            self.answer.grow_to(length)?;
            &mut self.answer
        } else {
            &mut self.upload
        };
        Ok(response.map(|body| claim.attach_to(body)))
    }
}

impl<'a> Header<'a> {
    pub(crate) fn of(headers: &'a HeaderMap, name: &str) -> Self {
        let mut values = headers.get_all(name).iter();
        match (values.next(), values.next()) {
            (None, _) => Self::Absent,
            (Some(value), None) => value.to_str().map_or(Self::Unusable, Self::Once),
            (Some(_), Some(_)) => Self::Unusable,
        }
    }

    pub(crate) fn text(self) -> Option<&'a str> {
        match self {
            Self::Once(text) => Some(text),
            Self::Absent | Self::Unusable => None,
        }
    }
}

/// Gathers a body into one buffer of exactly its size, so that what is kept of it pins none of the
/// connection's buffers. A declared length over `cap` is refused unread.
///
/// `claim` grows with the bytes that arrive, so a sender that stalls holds only what it has sent.
pub(crate) async fn read_capped(
    mut body: impl Body<Data = Bytes> + Unpin,
    cap: usize,
    mut claim: Option<&mut Claim<'_>>,
) -> Result<Bytes, Refusal> {
    let too_large = || {
        let sentence = format!("The body is larger than {cap} bytes; send a smaller one.");
        Refusal::new(Reason::TooLarge, sentence)
    };
    let declared = usize::try_from(body.size_hint().lower()).ok();
    let declared = declared.filter(|&length| length <= cap).ok_or_else(too_large)?;
    claim.as_ref().map_or(Ok(()), |claim| claim.foresee(declared))?;
    let mut bytes = Vec::new();
    // An operator may set a cap beyond the machine's memory.
    bytes.try_reserve_exact(declared).map_err(|_| too_large())?;
    while let Some(frame) = body.frame().await {
        let frame = frame.map_err(|_| Refusal::bad_request("the body stalled or broke off"))?;
        let data = frame.into_data().unwrap_or_default();
        if data.len() > cap - bytes.len() {
            return Err(too_large());
        }
        let length = bytes.len() + data.len();
        claim.as_mut().map_or(Ok(()), |claim| claim.grow_to(length))?;
        if length > bytes.capacity().max(ORDINARY_BYTES) {
            // Growing step by step would copy a body of unknown length. Pages that stay unused
            // cost nothing, and if the cap is too much to ask for, the steps still work.
            bytes.try_reserve_exact(cap - bytes.len()).ok();
        }
        bytes.extend_from_slice(&data);
    }
    Ok(bytes.into_boxed_slice().into())
}
