//! The same JSON in other bytes.

use serde_json::Value;

use crate::checks::prelude::*;

/// `request` with its members reversed and spaced out, and with a letter of each string escaped.
/// A body that is not JSON has no other spelling.
pub(super) fn respellings(request: &Request) -> Vec<Request> {
    let Ok(body @ Value::Object(_)) = serde_json::from_slice(&request.body) else {
        return Vec::new();
    };
    let texts = [format!("{:#}\n", reversed(&body)), escaped(&body)];
    texts.map(|text| request.clone().body(text)).into()
}

fn reversed(value: &Value) -> Value {
    match value {
        Value::Object(members) => Value::Object(
            members.iter().rev().map(|(key, it)| (key.clone(), reversed(it))).collect(),
        ),
        other => other.clone(),
    }
}

fn escaped(value: &Value) -> String {
    let joined = |parts: Vec<String>| parts.join(",");
    match value {
        Value::Object(members) => {
            let member = |(key, it): (&String, _)| format!("{}:{}", json!(key), escaped(it));
            format!("{{{}}}", joined(members.iter().map(member).collect()))
        }
        Value::Array(items) => format!("[{}]", joined(items.iter().map(escaped).collect())),
        Value::String(text) if text.starts_with(|it: char| it.is_ascii_alphanumeric()) => {
            format!("\"\\u{:04x}{}", text.as_bytes()[0], &value.to_string()[2..])
        }
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_has_other_bytes_and_the_same_value() {
        let body = json!({"a": ["x\"y", "", "é", 1], "b": {"c": "7", "d": null}});
        let request = Request::to(Route::Profile).json(body.clone());
        let others = respellings(&request);
        assert_eq!(others.len(), 2);
        for other in others {
            assert_ne!(other.body, request.body);
            assert_eq!(serde_json::from_slice::<Value>(&other.body).unwrap(), body);
        }
    }
}
