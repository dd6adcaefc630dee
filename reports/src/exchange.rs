//! The evidence of a finding: a request and its response.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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
        Self { encoding, content, length: bytes.len() }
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
