//! What a report keeps of an exchange.

use hubcheck_client::{Reply, Request};
use hubcheck_reports::Exchange;
use hubcheck_targets::transcript::{LONGEST_TEXT, shortened};
pub(super) use hubcheck_targets::transcript::{answered as transcript, unanswered};
use hubcheck_wire::registry::Route;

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
    if let Some((what, due)) = expected.split_once(" = ").filter(|_| actual.len() > LONGEST_TEXT) {
        let alike = due.bytes().zip(actual.bytes()).take_while(|(due, seen)| due == seen).count();
        if let start @ 1.. = due.floor_char_boundary(alike.saturating_sub(LONGEST_TEXT / 4)) {
            let (due, actual) = (&due[start..], &actual[start..]);
            return (shortened(&format!("{what} = …{due}")), shortened(&format!("…{actual}")));
        }
    }
    (shortened(expected), shortened(actual))
}
