//! `registry.json` agrees with itself and with the code generated from it.

use std::collections::BTreeSet;

use data_encoding::{BASE64, BASE64URL_NOPAD};
use proptest::prelude::ProptestConfig;
use serde_json::Value;

use super::*;
use crate::tests::{damage, seeded};

#[test]
fn reasons_wait_exactly_when_their_status_does() {
    assert_eq!(Reason::ALL.len(), 50);
    for &reason in Reason::ALL {
        let waits = [429, 502, 503, 507].contains(&reason.status());
        assert_eq!(reason.waits(), waits, "{reason}");
        assert_eq!(Reason::from_code(reason.code()), Some(reason));
    }
}

#[test]
fn every_reason_is_general_or_belongs_to_a_route() {
    for reason in Reason::ALL {
        let listed = Route::ALL.iter().any(|at| at.reasons().contains(reason));
        assert!(listed || reason.is_general(), "{reason}");
    }
}

#[test]
fn active_actions_are_those_of_the_signed_routes() {
    let signed = Route::ALL.iter();
    let signed = signed.filter_map(|route| Some((route.action()?, route.to_string())));
    let actions = Registry::embedded().relayauth.actions.iter();
    let active = actions.filter(|action| action.status == Status::Active);
    let active = active.map(|action| (action.name.as_str(), action.route.clone()));
    assert_eq!(signed.collect::<Vec<_>>(), active.collect::<Vec<_>>());
}

#[test]
fn what_was_removed_is_not_also_served() {
    let registry = Registry::embedded();
    for removed in &registry.hub_api.removed {
        let (methods, path) = removed.split_once(' ').unwrap_or(("GET,POST", removed));
        for method in methods.split(',') {
            assert_eq!(Route::find(method, path), None, "{removed}");
        }
    }
    for retired in &registry.reasons.retired {
        assert_eq!(Reason::from_code(&retired.code), None);
        if let Some(successor) = &retired.replaced_by {
            assert!(Reason::from_code(successor).is_some(), "{successor}");
        }
    }
}

#[test]
fn endpoints_are_complete() {
    for &route in Route::ALL {
        let endpoint = endpoint(route);
        let takes_body = route.method() == "POST";
        assert_eq!(endpoint.request.is_some(), takes_body, "{route}");
        assert_eq!(endpoint.response.is_none(), route == Route::X402Resource);
        let cap_limit = endpoint.body_cap.as_ref().and_then(|cap| cap.limit.as_deref());
        let envelope_limit = route.body_cap().is_none().then_some("envelope_bytes");
        assert_eq!(cap_limit, envelope_limit, "{route}");
        if let Some(name) = &endpoint.bucket {
            assert!(Bucket::ALL.iter().any(|bucket| bucket.name() == name));
            assert!(route.reasons().iter().any(|reason| reason.status() == 429));
        }
    }
}

#[test]
fn members_are_fully_described() {
    for &route in Route::ALL {
        let endpoint = endpoint(route);
        check_members(route, &endpoint.query);
        let bodies = [&endpoint.request, &endpoint.response, &endpoint.refusal];
        for body in bodies.into_iter().flatten() {
            for form in body.alt.iter().chain([body]) {
                check_members(route, &form.fields);
            }
        }
    }
}

#[test]
fn every_json_request_has_an_example_that_fits_it() {
    for &route in Route::ALL {
        let request = endpoint(route).request.as_ref();
        if let Some(request) = request.filter(|request| request.raw.is_none()) {
            let example = request.example.as_ref();
            let fit = example.is_some_and(|example| object_fits(example, &request.fields));
            assert!(fit, "{route}");
        }
    }
}

#[test]
fn a_fault_is_reported_with_its_place_and_cause() {
    let broken = SOURCE.replacen(r#""type": "b64url""#, r#""type": "b65url""#, 1);
    let line = broken.lines().position(|line| line.contains("b65url"));
    let error = Registry::parse(&broken).unwrap_err().to_string();
    assert!(error.contains("unknown variant `b65url`"), "{error}");
    assert!(error.contains(&format!("at line {} ", line.unwrap() + 1)));

    let newer = Registry::parse(r#"{"format": "anet-wire-registry/2"}"#);
    assert!(matches!(newer, Err(RegistryError::OtherFormat(_))));
}

#[test]
fn crlf_is_read() {
    assert_eq!(Registry::parse(&SOURCE.replace('\n', "\r\n")).unwrap().hub_api.wire, WIRE_VERSION);
}

fn endpoint(route: Route) -> &'static Endpoint {
    let registry = Registry::embedded();
    registry.endpoint(route.method(), route.path()).unwrap()
}

fn is_object(name: &str) -> bool {
    let objects = &Registry::embedded().objects;
    objects.iter().any(|object| object.name == name)
}

fn check_members(route: Route, fields: &[Field]) {
    let names: BTreeSet<_> = fields.iter().map(|field| &field.name).collect();
    assert_eq!(names.len(), fields.len(), "{route} repeats a member");
    for field in fields {
        let at = format!("{route}: {}", field.name);
        assert_eq!(field.kind == Kind::Enum, !field.values.is_empty(), "{at}");
        let has_items = field.items.is_some() || !field.fields.is_empty();
        assert!(field.kind != Kind::Array || has_items, "{at}");
        let has_condition = field.paired_with.is_some() || field.when.is_some();
        assert_eq!(field.req == Presence::Cond, has_condition, "{at}");
        assert!(field.paired_with.iter().all(|to| names.contains(to)), "{at}");
        let carried = field.carries.as_ref().map(|of| of.trim_matches(['[', ']']));
        assert!(carried.is_none_or(is_object), "{at}");
        let listed = |code| route.reasons().iter().any(|reason| reason.code() == code);
        assert!(field.reason.as_deref().is_none_or(listed), "{at}");
        check_members(route, &field.fields);
    }
}

fn object_fits(value: &Value, fields: &[Field]) -> bool {
    let mut names = value.as_object().unwrap().keys();
    names.all(|name| fields.iter().any(|field| field.name == *name))
        && fields.iter().all(|field| match value.get(&field.name) {
            Some(member) => fits(member, field),
            None => field.req != Presence::Must,
        })
}

fn fits(value: &Value, field: &Field) -> bool {
    let decodes = |encoding: &data_encoding::Encoding, text: &str| {
        let bytes = encoding.decode(text.as_bytes());
        bytes.is_ok_and(|bytes| field.size.is_none_or(|size| size == bytes.len()))
    };
    match (field.kind, value) {
        (Kind::String, Value::String(_)) | (Kind::Bool, Value::Bool(_)) => true,
        (Kind::Uint | Kind::Int, Value::Number(number)) => number.is_u64(),
        (Kind::Enum, Value::String(text)) => field.values.contains(text),
        (Kind::B64url, Value::String(text)) => decodes(&BASE64URL_NOPAD, text),
        (Kind::Base64, Value::String(text)) => decodes(&BASE64, text),
        (Kind::Object, Value::Object(_)) => object_fits(value, &field.fields),
        (Kind::Array, Value::Array(items)) => items.iter().all(|item| match &field.items {
            Some(each) => fits(item, each),
            None => object_fits(item, &field.fields),
        }),
        _ => false,
    }
}

proptest::proptest! {
    #![proptest_config(ProptestConfig { cases: 64, ..seeded() })]

    #[test]
    fn a_damaged_registry_is_refused_with_a_place_or_read_as_written(damage in damage()) {
        property::check(&String::from_utf8_lossy(&damage.apply(SOURCE.as_bytes())));
    }
}
