use std::path::Path;

use hubcheck_vectors::fixture::File;
use hubcheck_vectors::{Golden, drift};
use rstest::rstest;
use serde_json::{Value, json};

use crate::{endpoint, files_of, ours, push, with};

#[test]
fn the_committed_vectors_are_what_the_registry_gives() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("golden");
    let differences = drift(&folder, &files_of(&ours()).unwrap()).unwrap();
    let shown = differences.concat().join("\n");
    assert!(differences.is_empty(), "{shown}\nrun `cargo run -- vectors generate`");
    // Reading a folder compiles every schema.
    assert_eq!(Golden::read(&folder).unwrap().index.files, Golden::embedded().index.files);
}

#[test]
fn every_route_has_cases_and_every_sample_error_fits_the_schema() {
    let golden = Golden::embedded();
    for route in &golden.index.routes {
        assert!(!golden.cases[&route.id].cases.is_empty(), "{}", route.id);
    }
    let samples = &golden.cases["errors"].errors;
    assert_eq!(samples.len(), golden.index.reasons.len());
    for sample in samples {
        let aid = format!("bafyrei{}", "a".repeat(52));
        let text = sample.body.as_ref().unwrap().to_string().replace("${hub}", &aid);
        assert_eq!(golden.error().unwrap().fault(&serde_json::from_str(&text).unwrap()), None);
    }
}

#[test]
fn an_added_member_changes_its_own_route_and_no_other() {
    let mut registry = ours();
    let member = json!({"name": "tag", "type": "b64url", "req": "may", "size": 2});
    push(&mut endpoint(&mut registry, "/relay/poll")["request"]["fields"], member);
    let (before, after) = (files_of(&ours()).unwrap(), files_of(&registry).unwrap());

    let changed: Vec<_> = after.keys().filter(|name| before[*name] != after[*name]).collect();
    assert_eq!(
        changed,
        [
            "http/relay_poll.json",
            "openapi.json",
            "registry/wire-3.json",
            "schemas/relay_poll.request.json"
        ]
    );
    let file = File::parse(&after["http/relay_poll.json"]).unwrap();
    let cases = file.cases.iter().filter(|case| case.name.starts_with("body/tag"));
    let cases: Vec<_> = cases
        .map(|it| (it.request.json.as_ref().unwrap().get(), it.response.status, it.is_should()))
        .collect();
    let expected = [
        (r#"{"tag":"AQE"}"#, 200, false),
        (r#"{"TAG":"AQE"}"#, 400, false),
        (r#"{"tag":"AQE","tag":"AQE"}"#, 400, true),
        (r#"{"tag":1}"#, 400, false),
        (r#"{"tag":"AQE="}"#, 400, true),
        (r#"{"tag":"AQ"}"#, 400, false),
        (r#"{"tag":"AQEB"}"#, 400, false),
    ];
    assert_eq!(cases, expected);
}

#[test]
fn a_body_with_a_made_up_signed_object_gives_no_must_and_no_success() {
    let file = &Golden::embedded().cases["reviews"];
    let with_body: Vec<_> = file.cases.iter().filter(|it| it.request.json.is_some()).collect();
    assert!(!with_body.is_empty());
    assert!(with_body.iter().all(|it| it.is_should() && it.response.status != 200));
}

#[rstest]
#[case("/reasons", json!(["oops"]), "`oops` is not in reasons.hub")]
#[case("/id", json!("../x"), "an id has only")]
#[case("/id", json!("relay_poll"), "`relay_poll` is listed twice")]
#[case("/id", json!("errors"), "no route can have this id")]
#[case("/auth", json!("relayauth send"), "`send` is not active")]
#[case("/path", json!("/relay/{box}"), "no placeholder but")]
#[case("/request/fields/0/min_items", json!(2000), "request, member items: a lower bound")]
#[case("/request/fields/0/fields/1/paired_with", json!("x"), "member handle: `x` is not")]
#[case("/request/fields/0/fields/1/size", json!(u64::MAX), "requires more than")]
#[case("/request/fields/0/fields/1/name", json!("id"), "`id` is listed twice")]
#[case("/request/example/items/0/id", json!("1"), "request, example/items/0/id: ")]
#[case("/response/fields/0/type", json!("enum"), "POST /relay/ack, response, member acked: an")]
fn a_fault_is_named_with_its_place(
    #[case] pointer: &str,
    #[case] value: Value,
    #[case] said: &str,
) {
    let mut registry = ours();
    *endpoint(&mut registry, "/relay/ack").pointer_mut(pointer).unwrap() = value;
    let fault = files_of(&registry).unwrap_err().to_string();
    assert!(fault.contains(said), "{fault}");
}

#[rstest]
#[case("/hub_api/endpoints/2/request/stict", json!(true), "POST /relay/poll, request", "strict")]
#[case("/hub_api/endpoints/2/responses", json!({}), "POST /relay/poll", "response")]
#[case("/hub_api/endpoints/0/request/fields/0/maxsize", json!(1), "member epk", "max_size")]
#[case("/hub_api/endpoints/2/auth", json!("relay-auth poll"), "/relay/poll", "relayauth poll")]
#[case("/hub_api/endpoints/4/bucket", json!("statuss"), "POST /relay/status", "status")]
#[case("/hub_api/headers/6/routes/1", json!("relay-send"), "X-ANet-Session", "relay_send")]
#[case("/objects/4/keys/5/type", json!("<MBox>"), "object EncKeySet, key 5", "Mbox")]
#[case("/objects/4/keys/2/type", json!("unit"), "object EncKeySet, key 2", "uint")]
#[case("/buckets/0/burst", json!("register_bust"), "bucket register", "register_burst")]
#[case("/limit", json!([]), "the registry", "limits")]
fn a_slip_is_named_with_the_nearest_spelling(
    #[case] pointer: &str,
    #[case] value: Value,
    #[case] place: &str,
    #[case] nearest: &str,
) {
    let said = files_of(&with(pointer, value)).unwrap_err().to_string();
    assert!(said.contains(&format!("{place}: `")), "{said}");
    assert!(said.ends_with(&format!("the nearest is `{nearest}`")), "{said}");
}

#[test]
fn a_figure_is_stated_once() {
    let files = files_of(&with("/hub_api/wire", json!(4))).unwrap();
    assert!(files["http/errors.json"].contains(r#""required_wire": 4"#));
    let copy = with("/reasons/hub/0/fields/0/value", json!("2"));
    let said = files_of(&copy).unwrap_err().to_string();
    assert!(said.ends_with("member required_wire: it says 2, but `wire` is 3"), "{said}");
}
