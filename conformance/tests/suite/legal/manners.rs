//! Other ways to say the same: members, their order, sentences, cursors, headers and encodings.

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use flate2::write::GzEncoder;
use http::HeaderMap;
use hubcheck_client::{Transport, TransportError};
use hubcheck_wire::registry::Route;
use serde_json::{Map, Value, json};

use super::front::{Answer, Call, Habit, Rest, Site};

const CURSOR_PREFIX: &str = "opaque-";

/// The outside of a front, which puts each answer on the wire.
pub struct Manners {
    pub habits: Vec<Arc<dyn Habit>>,
    pub site: Site,
}

#[async_trait]
impl Transport for Manners {
    async fn send(
        &self,
        request: http::Request<Bytes>,
    ) -> Result<http::Response<Bytes>, TransportError> {
        if let Ok(latency) = std::env::var("HUBCHECK_LATENCY_MS") {
            tokio::time::sleep(Duration::from_millis(latency.parse().unwrap())).await;
        }
        let rest = Rest { habits: &self.habits, site: &self.site };
        let Answer { mut head, body, mut bytes } = rest.answer(&Call::new(request.into())).await;
        if let Value::Object(mut members) = body {
            if let Some(Value::String(sentence)) = members.get_mut("error") {
                sentence.push_str(" (said otherwise)");
                rest.note("sentences");
            }
            let lists = members.values_mut().filter_map(Value::as_array_mut);
            lists.flatten().filter_map(Value::as_object_mut).for_each(add_member);
            add_member(&mut members);
            let reversed: Value = members.into_iter().rev().collect();
            bytes = gzip(&serde_json::to_vec_pretty(&reversed).unwrap());
            head.headers.remove("content-length");
            head.headers.insert("content-encoding", "gzip".parse().unwrap());
            rest.note("members");
        }
        respell(&mut head.headers);
        rest.note("header spellings");
        let date = http_date(rest.now());
        for (name, value) in
            [("date", &*date), ("connection", "close"), ("x-frame-options", "DENY")]
        {
            head.headers.insert(name, value.parse().unwrap());
        }
        Ok(http::Response::from_parts(head, bytes))
    }
}

/// Cursors that are neither a hash nor an AID (DIR-16, LIST-25).
pub struct OpaqueCursors;

#[async_trait]
impl Habit for OpaqueCursors {
    async fn answer(&self, call: &Call, rest: Rest<'_>) -> Answer {
        let mut request = call.request.clone();
        let member = match (call.route, str::from_utf8(&request.body)) {
            (Some(Route::DirectoryBucket), Ok(text)) => {
                request.body = text.replace(CURSOR_PREFIX, "").into();
                "next"
            }
            (Some(Route::A2aAgents), _) => {
                request.target = request.target.replace(CURSOR_PREFIX, "");
                "nextCursor"
            }
            _ => return rest.answer(call).await,
        };
        let mut answer = rest.answer(&Call::new(request)).await;
        if let Some(Value::String(cursor)) = answer.body.get_mut(member) {
            cursor.insert_str(0, CURSOR_PREFIX);
            rest.note("opaque cursors");
        }
        answer
    }
}

/// What a framework or a compressing proxy makes of the same headers.
fn respell(headers: &mut HeaderMap) {
    for (name, value) in std::mem::take(headers).iter() {
        let value = value.to_str().unwrap();
        let lines = match name.as_str() {
            "content-type" => vec![value.to_uppercase().replace("; ", " ;")],
            "cache-control" => vec!["public".to_owned(), value.to_uppercase()],
            "etag" => vec![format!("W/{}-gzip\"", value.trim_end_matches('"'))],
            name if name.starts_with("access-control-") => {
                value.rsplit(", ").map(str::to_owned).collect()
            }
            _ => vec![value.to_owned()],
        };
        for line in lines {
            headers.append(name, line.parse().unwrap());
        }
    }
}

/// It differs each time, as a request id does.
fn add_member(members: &mut Map<String, Value>) {
    members.insert("x_vendor".to_owned(), json!({"trace": [rand::random::<u32>(), null]}));
}

fn http_date(now_ms: u64) -> String {
    let now = jiff::Timestamp::from_millisecond(now_ms.cast_signed()).unwrap();
    jiff::fmt::rfc2822::DateTimePrinter::new().timestamp_to_rfc9110_string(&now).unwrap()
}

/// In two members, as a server that flushes midway may write it.
fn gzip(bytes: &[u8]) -> Bytes {
    let member = |half: &[u8]| {
        let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::none());
        encoder.write_all(half).unwrap();
        encoder.finish().unwrap()
    };
    let (first, second) = bytes.split_at(bytes.len() / 2);
    [member(first), member(second)].concat().into()
}
