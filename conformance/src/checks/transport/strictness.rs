//! Faults of JSON that every strict route refuses.

use serde_json::Value;

use super::routes::{self, Specimen, check_of, example, sending};
use crate::checks::prelude::*;

const UNKNOWN_MEMBER: &str = r#""zz_not_registered":1"#;

/// A valid body, broken in one way.
struct BadBody {
    rule: &'static str,
    name: &'static str,
    body: String,
}

type BadBodies = fn(Route, &Value) -> Vec<BadBody>;

pub(super) fn checks() -> Vec<Check> {
    let of_route = |route| {
        [
            refusing(route, "is-strict", documented_faults),
            refusing(route, "takes-one-plain-object", finer_faults),
        ]
    };
    let lenient = Check::new("transport/json/visibility-may-be-lenient", lenient)
        .proves(&["JSON-17.a", "JSON-17.b"])
        .agents(1);
    routes::judged().filter(|route| route.is_strict()).flat_map(of_route).chain([lenient]).collect()
}

fn refusing(route: Route, claim: &str, faults: BadBodies) -> Check {
    // The example has the shape of the valid body, so it draws the same faults.
    let mut rules: Vec<_> = faults(route, &example(route)).iter().map(|it| it.rule).collect();
    let requests = rules.len() + 1;
    rules.dedup();
    let check = check_of(route, "json", claim, move |t, route| refuses(t, route, faults));
    sending(check.proves(&rules), route, requests)
}

async fn refuses(t: Trial, route: Route, faults: BadBodies) -> Step {
    let specimen = Specimen::of(&t, route).await?;
    let valid = serde_json::from_slice(&specimen.request.body).unwrap_or_default();
    in_any_order!(for BadBody { rule, name, body } in faults(route, &valid) {
        t.rule(rule).case(name).refuses(specimen.valid().body(body), Reason::BadRequest).await?;
    });
    specimen.succeeds(&t).await
}

fn documented_faults(_: Route, valid: &Value) -> Vec<BadBody> {
    let (name, value) = first_member(valid);
    let (blank, mistyped) = match value {
        Value::Number(number) => (json!(1), json!(number.to_string())),
        Value::Array(_) => (json!([]), json!("text")),
        _ => (json!(""), json!(1)),
    };
    let member = format!("\"{name}\":{value}");
    let with_member = |other: String| Some(valid.to_string().replacen(&member, &other, 1));
    tabled([
        ("JSON-01.a", "an unknown member", Some(led_by(valid, UNKNOWN_MEMBER))),
        ("JSON-01.b", "an unknown nested member", nested(valid, |_| UNKNOWN_MEMBER.to_owned())),
        (
            "JSON-02",
            "a name in capitals",
            with_member(format!("\"{}\":{value}", name.to_uppercase())),
        ),
        ("JSON-03.a", "a repeated member", Some(led_by(valid, &format!("\"{name}\":{blank}")))),
        ("JSON-04", "a value of another type", with_member(format!("\"{name}\":{mistyped}"))),
        ("JSON-05.a", "null", Some("null".to_owned())),
        ("JSON-06.a", "a second value", Some(format!("{valid} {valid}"))),
    ])
}

fn finer_faults(route: Route, valid: &Value) -> Vec<BadBody> {
    let repeat = |object: &Value| {
        let (name, value) = first_member(object);
        format!("\"{name}\":{value}")
    };
    let (name, value) = first_member(valid);
    let escaped: String = name.bytes().map(|letter| format!("\\u{letter:04x}")).collect();
    let text = valid.to_string();
    tabled([
        ("JSON-03.b", "an equal repeat", Some(led_by(valid, &repeat(valid)))),
        ("JSON-03.b", "an escaped repeat", Some(led_by(valid, &format!("\"{escaped}\":{value}")))),
        ("JSON-03.b", "a nested repeat", nested(valid, repeat)),
        ("JSON-05.b", "the object in an array", Some(format!("[{valid}]"))),
        ("JSON-05.b", "its value in an array", Some(format!("[{value}]"))),
        ("JSON-06.b", "a byte-order mark", Some(format!("\u{feff}{valid}"))),
        ("JSON-06.b", "a comment", Some(format!("/**/{valid}"))),
        ("JSON-06.b", "a trailing comma", text.strip_suffix('}').map(|it| format!("{it},}}"))),
        ("JSON-07.b", "white space alone", Some(" \n".to_owned())),
        ("JSON-07.b", "zero bytes", (route != Route::RelayPoll).then(String::new)),
    ])
}

/// The rows that apply, which are those with a body.
fn tabled<const N: usize>(rows: [(&'static str, &'static str, Option<String>); N]) -> Vec<BadBody> {
    let fault = |(rule, name, body): (_, _, Option<_>)| Some(BadBody { rule, name, body: body? });
    rows.into_iter().filter_map(fault).collect()
}

fn first_member(object: &Value) -> (&str, &Value) {
    let first = object.as_object().and_then(|members| members.iter().next());
    first.map_or(("", &Value::Null), |(name, value)| (name, value))
}

/// The text of `object` with `member` ahead of its own.
fn led_by(object: &Value, member: &str) -> String {
    object.to_string().replacen('{', &format!("{{{member},"), 1)
}

/// The body with a further member in its first item, if it has a list of objects.
fn nested(body: &Value, member: impl Fn(&Value) -> String) -> Option<String> {
    let item = first_member(body).1.get(0).filter(|item| item.is_object())?;
    Some(body.to_string().replacen(&item.to_string(), &led_by(item, &member(item)), 1))
}

async fn lenient(t: Trial) -> Step {
    let specimen = Specimen::of(&t, Route::Visibility).await?;
    specimen.succeeds(&t).await?;

    let padded = specimen.valid().json(json!({"visibility": "hub-local", "zz_not_registered": 1}));
    let either = [Answer::Ok, Answer::Status(Reason::BadRequest.status())];
    let reply = t.rule("JSON-17.a").answers(padded, &either).await?;
    t.rule("JSON-17.b").answered(&reply, &[Reason::BadRequest.into()])
}
