//! An exchange with the hub, as a report keeps it.

use hubcheck_client::{Reply, Request};
use hubcheck_reports::{Body, Exchange, Message};

/// Bytes kept of a header or a remark; a hub's values can be of any length.
pub const LONGEST_TEXT: usize = 600;

/// A request with its answer.
pub fn answered(reply: &Reply) -> Exchange {
    let headers = reply.headers().iter().map(|(name, value)| {
        (name.to_string(), shortened(&String::from_utf8_lossy(value.as_bytes())))
    });
    let response = Message {
        start_line: reply.status().to_string(),
        headers: headers.collect(),
        body: Body::capture(reply.body()),
    };
    Exchange { response: Some(response), ..unanswered(reply.request()) }
}

/// A request alone.
pub fn unanswered(request: &Request) -> Exchange {
    let request = Message {
        start_line: format!("{} {}", request.method, request.target),
        headers: request.headers.clone(),
        body: Body::capture(&request.body),
    };
    Exchange { request, response: None }
}

/// The middle goes, since a schema's complaint comes after the value that it is about.
pub fn shortened(text: &str) -> String {
    if text.len() <= LONGEST_TEXT {
        return text.to_owned();
    }
    let head = text.floor_char_boundary(LONGEST_TEXT * 2 / 3);
    let tail = text.ceil_char_boundary(text.len() - LONGEST_TEXT / 3);
    format!("{}…{}", &text[..head], &text[tail..])
}
