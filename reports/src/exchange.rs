//! The evidence of a finding: a request and its response.

use std::borrow::Cow;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Excerpt, Report};

/// A request and what came back.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Exchange {
    /// What was sent.
    pub request: Message,
    /// `None` if the connection failed or timed out.
    pub response: Option<Message>,
}

/// An HTTP request or response.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Message {
    /// The request line or the status line.
    pub start_line: String,
    /// Names and values, in order.
    pub headers: Vec<(String, String)>,
    /// The beginning of the body.
    pub body: Body,
}

/// The beginning of a body.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Body {
    /// How `content` is written.
    pub encoding: Encoding,
    /// At most the first [`Body::KEPT_BYTES`] bytes.
    pub content: String,
    /// The length in bytes of the whole body.
    pub length: usize,
    /// The member that the finding is about, even if it lies beyond `content`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub excerpt: Option<Excerpt>,
}

/// How the content of a [`Body`] is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Encoding {
    /// As it is, being UTF-8.
    #[default]
    Text,
    /// In unpadded base64url.
    Base64url,
}

impl Report {
    /// The route that `request` is for, or else its method and path.
    pub(crate) fn route_of<'a>(&'a self, request: &'a Message) -> &'a str {
        let line = request.start_line.split('?').next().unwrap_or_default();
        let as_get = line.strip_prefix("HEAD ").map(|path| format!("GET {path}"));
        let fits = |route: &&String| {
            let mut steps = as_get.as_deref().unwrap_or(line).split('/');
            let mut fixed = route.split('/').take_while(|&step| step != "*");
            fixed.all(|due| steps.next().is_some_and(|it| it == due || due.starts_with('{')))
                && (route.ends_with('*') || steps.next().is_none())
        };
        let routes = self.coverage.routes.keys().filter(fits);
        routes.min_by_key(|route| route.contains('{')).map_or(line, String::as_str)
    }
}

impl Message {
    /// The first value of a header.
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.headers.iter();
        headers.find(|(it, _)| it.eq_ignore_ascii_case(name)).map(|(_, value)| &**value)
    }
}

impl Body {
    /// How much of a body a report keeps.
    pub const KEPT_BYTES: usize = 4096;

    /// Keeps the beginning of `bytes`, as text if it is UTF-8.
    pub fn capture(bytes: &[u8]) -> Self {
        let head = bytes.get(..Self::KEPT_BYTES).unwrap_or(bytes);
        let text = match str::from_utf8(head) {
            // The cut fell inside a character, which is no fault of the body's.
            Err(error) if error.error_len().is_none() && head.len() < bytes.len() => {
                head.utf8_chunks().next().map(|chunk| chunk.valid())
            }
            whole => whole.ok(),
        };
        let (encoding, content) = match text {
            Some(text) => (Encoding::Text, text.to_owned()),
            None => (Encoding::Base64url, URL_SAFE_NO_PAD.encode(head)),
        };
        Self { encoding, content, length: bytes.len(), excerpt: None }
    }

    /// Keeps the member of the `whole` body that a finding's `expected` and `actual` speak of.
    pub fn keep_member(&mut self, whole: &Value, expected: &str, actual: &str) {
        self.excerpt = Excerpt::of(whole, expected, actual);
    }

    /// That member as it was kept, or else as far as `content` has it.
    pub(crate) fn excerpt_for(&self, expected: &str, actual: &str) -> Option<Cow<'_, Excerpt>> {
        let found = || Excerpt::of(&serde_json::from_str(&self.content).ok()?, expected, actual);
        self.excerpt.as_ref().map(Cow::Borrowed).or_else(|| found().map(Cow::Owned))
    }

    /// How `content` differs from the body, if it does.
    pub(crate) fn note(&self) -> Option<String> {
        let form = match (self.encoding, self.is_cut()) {
            (Encoding::Text, false) => return None,
            (Encoding::Text, true) => "cut",
            (Encoding::Base64url, false) => "base64url",
            (Encoding::Base64url, true) => "base64url, cut",
        };
        Some(format!("{form}; {} bytes in all", self.length))
    }

    /// Whether the body was longer than what is kept.
    pub fn is_cut(&self) -> bool {
        self.length > Self::KEPT_BYTES
    }
}
