//! A request under construction: valid by default, and easy to break in one place.

use bytes::Bytes;
use http::Method;
use hubcheck_wire::header;
use hubcheck_wire::registry::{Route, WIRE_VERSION};

use crate::{AnswerLimit, Signer, StartingPlace};

/// An HTTP request to a hub, relative to its base URL.
#[derive(Clone, Debug)]
pub struct Request {
    /// The method.
    pub method: Method,
    /// The path and query, escaped as they are sent and signed.
    pub target: String,
    /// One entry for each header line, with lower-case names.
    pub headers: Vec<(String, String)>,
    /// The body.
    pub body: Bytes,
    pub(crate) signer: Option<Box<Signer>>,
    pub(crate) patient: bool,
    pub(crate) answer_limit: AnswerLimit,
    starting_place: Option<StartingPlace>,
}

impl Request {
    /// A request with the wire header and nothing else.
    pub fn new(method: Method, target: impl Into<String>) -> Self {
        Self {
            method,
            target: target.into(),
            headers: vec![(header::WIRE.to_owned(), WIRE_VERSION.to_string())],
            body: Bytes::new(),
            signer: None,
            patient: true,
            answer_limit: AnswerLimit::default(),
            starting_place: None,
        }
    }

    /// A request to a route whose path names no agent.
    pub fn to(route: Route) -> Self {
        Self::about(route, "")
    }

    /// A request to a route, with `aid` in its path if it has a place for one.
    pub fn about(route: Route, aid: &str) -> Self {
        let method = route.method().parse().expect("the registry holds HTTP methods");
        Self::new(method, route.path().replace("{aid}", aid))
    }

    /// Appends `?` and an already escaped query.
    pub fn query(mut self, query: impl AsRef<str>) -> Self {
        self.target = format!("{}?{}", self.target, query.as_ref());
        self
    }

    /// Sets a JSON body.
    pub fn json(self, value: serde_json::Value) -> Self {
        self.json_text(value.to_string())
    }

    /// Sets a body that is labelled JSON and sent as given.
    pub fn json_text(self, text: impl Into<Bytes>) -> Self {
        self.header("content-type", "application/json").body(text)
    }

    /// Sets the body and leaves the headers.
    pub fn body(mut self, body: impl Into<Bytes>) -> Self {
        self.body = body.into();
        self
    }

    /// Sets a header, replacing any of that name.
    pub fn header(self, name: &str, value: impl ToString) -> Self {
        self.without_header(name).another_header(name, value)
    }

    /// Adds a header line beside any of that name.
    pub fn another_header(mut self, name: &str, value: impl ToString) -> Self {
        self.headers.push((name.to_ascii_lowercase(), value.to_string()));
        self
    }

    /// Removes every header line of that name.
    pub fn without_header(mut self, name: &str) -> Self {
        self.headers.retain(|(present, _)| !present.eq_ignore_ascii_case(name));
        self
    }

    /// Has the request signed at the moment it is sent, over whatever it holds by then.
    /// To tamper with a signature or to replay one, use [`Signer::sign`] instead.
    pub fn signed_by(mut self, signer: Signer) -> Self {
        self.signer = Some(Box::new(signer));
        self
    }

    /// Sends the body in chunks, so that its length is not known in advance.
    pub fn chunked(self) -> Self {
        self.header("transfer-encoding", "chunked")
    }

    /// Takes the first answer, instead of waiting out a short `Retry-After`.
    pub fn once(mut self) -> Self {
        self.patient = false;
        self
    }

    /// Signs now, if there is a signer, and has the request sent once, together with the others of
    /// its race.
    pub fn racing(mut self, place: StartingPlace) -> Self {
        self.starting_place = Some(place);
        match self.signer.take() {
            Some(signer) => signer.sign(self).once(),
            None => self.once(),
        }
    }

    /// Who signs the request when it is sent.
    pub fn signer_aid(&self) -> Option<&str> {
        self.signer.as_ref().map(|signer| &*signer.aid)
    }

    /// Allows a response body of up to `bytes`.
    pub fn answer_up_to(mut self, bytes: usize) -> Self {
        self.answer_limit = AnswerLimit(bytes);
        self
    }

    /// False after [`Request::once`].
    pub fn is_patient(&self) -> bool {
        self.patient
    }

    /// Whether it only reads, and can be signed anew if it is signed at all.
    pub fn is_repeatable(&self) -> bool {
        use Route::{DirectoryBucket, RelayPoll, RelayStatus, X402Verify};
        let asks =
            matches!(self.route(), Some(RelayPoll | RelayStatus | DirectoryBucket | X402Verify));
        self.patient && (asks || self.method.is_safe()) && self.header_value(header::SIG).is_none()
    }

    /// The first value of a header.
    pub fn header_value(&self, name: &str) -> Option<&str> {
        let line = self.headers.iter().find(|(present, _)| present.eq_ignore_ascii_case(name));
        line.map(|(_, value)| value.as_str())
    }

    /// The target without its query.
    pub fn path(&self) -> &str {
        self.target.split_once('?').map_or(&self.target, |(path, _)| path)
    }

    /// The route that the method and path select.
    pub fn route(&self) -> Option<Route> {
        Route::find(self.method.as_str(), self.path()).map(|(route, _)| route)
    }

    /// The route, or the method and path where there is none.
    pub fn summary(&self) -> String {
        match self.route() {
            Some(route) => route.to_string(),
            None => format!("{} {}", self.method, self.path()),
        }
    }

    /// The request as a [`Transport`](crate::Transport) takes it. It is not signed here.
    pub fn to_http(&self, base_url: &str) -> http::Result<http::Request<Bytes>> {
        let mut start = http::Request::builder()
            .method(&self.method)
            .uri(format!("{base_url}{}", self.target))
            .extension(self.answer_limit);
        if let Some(place) = &self.starting_place {
            start = start.extension(place.clone());
        }
        let headed =
            self.headers.iter().fold(start, |so_far, (name, value)| so_far.header(name, value));
        headed.body(self.body.clone())
    }
}

impl From<http::Request<Bytes>> for Request {
    /// The record of a request that has arrived.
    fn from(request: http::Request<Bytes>) -> Self {
        let (head, body) = request.into_parts();
        let target = head.uri.path_and_query().map_or("", |target| target.as_str());
        let headers = head.headers.iter().map(|(name, value)| {
            (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned())
        });
        Self { headers: headers.collect(), body, ..Self::new(head.method, target) }
    }
}
