//! What a report keeps of an exchange.

use hubcheck_client::{Reply, Request};
use hubcheck_reports::{Body, Exchange, Message};
use hubcheck_wire::registry::Route;

/// Bytes kept of what a finding expected or saw; a hub's values can be of any length.
const LONGEST_REMARK: usize = 600;

/// What a finding is about.
#[derive(Clone, Copy)]
pub(super) enum Evidence<'a> {
    Reply(&'a Reply),
    /// One that got no answer, or that the hub itself sent.
    Request(&'a Request),
}

impl Evidence<'_> {
    pub fn route(self) -> Option<Route> {
        match self {
            Self::Reply(reply) => reply.request().route(),
            Self::Request(request) => request.route(),
        }
    }

    /// The exchange, with the member that `expected` and `actual` speak of.
    pub fn exchange(self, expected: &str, actual: &str) -> Exchange {
        match self {
            Self::Reply(reply) => {
                let mut exchange = transcript(reply);
                if let Some(response) = &mut exchange.response {
                    response.body.keep_member(reply.json(), expected, actual);
                }
                exchange
            }
            Self::Request(request) => unanswered(request),
        }
    }
}

/// What a finding expected and saw, cut to size around the place where the two part.
pub(super) fn remarks(expected: &str, actual: &str) -> (String, String) {
    if let Some((what, due)) = expected.split_once(" = ").filter(|_| actual.len() > LONGEST_REMARK)
    {
        let alike = due.bytes().zip(actual.bytes()).take_while(|(due, seen)| due == seen).count();
        if let start @ 1.. = due.floor_char_boundary(alike.saturating_sub(LONGEST_REMARK / 4)) {
            let (due, actual) = (&due[start..], &actual[start..]);
            return (shortened(&format!("{what} = …{due}")), shortened(&format!("…{actual}")));
        }
    }
    (shortened(expected), shortened(actual))
}

/// The middle goes, since a schema's complaint comes after the value that it is about.
fn shortened(text: &str) -> String {
    if text.len() <= LONGEST_REMARK {
        return text.to_owned();
    }
    let head = text.floor_char_boundary(LONGEST_REMARK * 2 / 3);
    let tail = text.ceil_char_boundary(text.len() - LONGEST_REMARK / 3);
    format!("{}…{}", &text[..head], &text[tail..])
}

pub(super) fn transcript(reply: &Reply) -> Exchange {
    let headers = reply.headers().iter().map(|(name, value)| {
        (name.to_string(), shortened(&String::from_utf8_lossy(value.as_bytes())))
    });
    Exchange {
        request: message(reply.request()),
        response: Some(Message {
            start_line: reply.status().to_string(),
            headers: headers.collect(),
            body: Body::capture(reply.body()),
        }),
    }
}

pub(super) fn unanswered(request: &Request) -> Exchange {
    Exchange { request: message(request), response: None }
}

fn message(request: &Request) -> Message {
    Message {
        start_line: format!("{} {}", request.method, request.target),
        headers: request.headers.clone(),
        body: Body::capture(&request.body),
    }
}
