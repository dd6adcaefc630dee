//! The kind of answer that a finding is about.

use serde_json::Value;

use crate::{Finding, Message};

/// The members in which a hub says why it refuses.
const REASON_MEMBERS: [&str; 3] = ["reason", "errorReason", "invalidReason"];

impl Finding {
    /// What the hub did, without the ids, times and amounts that differ from run to run: a status
    /// with its reason code, a keyword, `no answer` or `wrong content`.
    pub fn answer(&self) -> String {
        let response = self.exchange.as_ref().map(|exchange| exchange.response.as_ref());
        let stated = leading_status(&self.actual);
        match response {
            Some(None) => "no answer".to_owned(),
            Some(Some(response)) if stated.is_some() && stated == status(response) => {
                let words = stated.map(|it| it.to_string()).into_iter().chain(reason(response));
                words.collect::<Vec<_>>().join(" ")
            }
            _ => keyword(&self.actual).unwrap_or_else(|| "wrong content".to_owned()),
        }
    }
}

/// The HTTP status with which `text` begins.
pub(crate) fn leading_status(text: &str) -> Option<u16> {
    let status = text.split([' ', ',']).next()?.parse().ok()?;
    (100..600).contains(&status).then_some(status)
}

pub(crate) fn status(response: &Message) -> Option<u16> {
    response.start_line.split(' ').find_map(leading_status)
}

pub(crate) fn reason(response: &Message) -> Option<String> {
    let body: Value = serde_json::from_str(&response.body.content).ok()?;
    let reason = REASON_MEMBERS.iter().find_map(|name| body.get(name)?.as_str())?;
    is_word(reason).then(|| reason.to_owned())
}

/// A JSON value that is one of a few: `true`, `null` or `"queued"`.
pub(crate) fn keyword(actual: &str) -> Option<String> {
    match serde_json::from_str(actual).ok()? {
        Value::String(word) => is_word(&word).then_some(word),
        value @ (Value::Bool(_) | Value::Null) => Some(value.to_string()),
        _ => None,
    }
}

pub(crate) fn is_word(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_')
}
