use hubcheck_vectors::{Diff, overlay};
use hubcheck_wire::registry::Registry;
use rstest::rstest;
use serde_json::{Value, json};

use crate::{endpoint, files_of, ours, parsed};

#[test]
fn what_the_authors_form_leaves_out_is_supplied_and_said() {
    let mut file = in_the_authors_form();
    endpoint(&mut file, "/hub/identity")["response"] = json!({"partial": true, "fields": []});
    endpoint(&mut file, "/graph")["response"] = Value::Null;
    assert!(files_of(&file).unwrap() == files_of(&ours()).unwrap());

    let said = overlay(parsed(&file)).unspecified;
    for gap in [
        "GET /healthz: the whole route",
        "GET /graph response: every member",
        "GET /hub/identity response: the members aid, kel, wire, dir_max_bits",
    ] {
        assert!(said.iter().any(|line| line == gap), "{gap} in {said:#?}");
    }
    assert_eq!(overlay(parsed(&ours())).unspecified, [""; 0]);
}

/// This is what lets `vectors check --registry` hold our registry to the authors'.
#[rstest]
#[case::route("/hub_api/endpoints/4/path", json!("/relay/state"))]
#[case::action("/hub_api/endpoints/4/auth", json!("relayauth poll"))]
#[case::header("/hub_api/headers/8/name", json!("X-ANet-Hint"))]
#[case::limit("/limits/0/default", json!(1))]
#[case::bound("/hub_api/endpoints/0/request/fields/0/size", json!(33))]
#[case::formula("/tags/5/build", json!("SHA-512"))]
#[case::new_label("/tags/22/id", json!("L99"))]
#[case::reason_of_a_route("/hub_api/endpoints/0/reasons/0", json!("probation"))]
#[case::strictness("/hub_api/endpoints/0/request/strict", json!(false))]
#[case::member_renamed("/hub_api/endpoints/0/request/fields/0/name", json!("key"))]
#[case::member_dropped("/hub_api/endpoints/0/response/fields", json!([]))]
#[case::type_("/hub_api/endpoints/0/response/fields/1/type", json!("string"))]
#[case::presence("/hub_api/endpoints/0/response/fields/1/req", json!("may"))]
#[case::values("/hub_api/endpoints/1/response/fields/0/values", json!(["queued"]))]
#[case::key("/objects/0/keys/4/size", json!(17))]
#[case::status("/reasons/hub/5/http", json!(503))]
#[case::code("/reasons/hub/5/code", json!("broken"))]
fn the_file_has_the_last_word(#[case] pointer: &str, #[case] value: Value) {
    let mut file = in_the_authors_form();
    *file.pointer_mut(pointer).unwrap() = value;
    let changes = Diff::between(Registry::embedded(), &overlay(parsed(&file)).registry).0;
    assert!(!changes.is_empty());
}

/// Our registry without ids, examples and two kinds of thing that the authors' file lacks.
fn in_the_authors_form() -> Value {
    let mut file = ours();
    let endpoints = file["hub_api"]["endpoints"].as_array_mut().unwrap();
    endpoints.retain(|it| it["id"] != "healthz");
    for endpoint in endpoints {
        let id = endpoint["id"].take();
        endpoint.pointer_mut("/request/example").map(Value::take);
        if ["agents", "a2a_agents", "fed_cards", "fed_reviews"].iter().any(|it| id == *it) {
            let mut members = endpoint["response"]["fields"].as_array().unwrap().iter();
            let entry = members.find(|it| it["type"] == "array").unwrap()["fields"].clone();
            endpoint["response"] = json!({"fields": entry});
        }
    }
    file
}
