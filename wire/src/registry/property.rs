//! What holds for any text that is read as a registry. The fuzz target shares this file.

use serde_json::Value;

use super::{FORMAT, Registry, RegistryError};

/// Panics if reading `text` breaks a property.
pub fn check(text: &str) {
    let parsed = Registry::parse(text);
    let saved_on_windows = text.replace('\n', "\r\n");
    assert_eq!(
        format!("{:?}", Registry::parse(&saved_on_windows).ok()),
        format!("{:?}", parsed.as_ref().ok())
    );
    match parsed {
        Ok(registry) => holds_what_is_written(&registry, text),
        Err(RegistryError::Malformed(error)) => assert!(error.line() > 0, "no place: {error}"),
        Err(RegistryError::OtherFormat(format)) => assert_ne!(format, FORMAT),
    }
}

fn holds_what_is_written(registry: &Registry, text: &str) {
    assert_eq!(registry.format, FORMAT);
    for endpoint in &registry.hub_api.endpoints {
        let found = registry.endpoint(&endpoint.method, &endpoint.path).unwrap();
        assert_eq!(found.to_string(), endpoint.to_string());
        assert!(endpoint.action().is_none_or(|name| !name.contains(' ')));
    }
    let Ok(written) = serde_json::from_str::<Value>(text) else {
        // A member that is passed over may hold a number or a depth that `Value` cannot.
        serde_json::from_str::<serde::de::IgnoredAny>(text).unwrap();
        return;
    };
    let lists = [
        ("/hub_api/endpoints", registry.hub_api.endpoints.len()),
        ("/reasons/hub", registry.reasons.hub.len()),
        ("/objects", registry.objects.len()),
        ("/tags", registry.tags.len()),
    ];
    for (pointer, length) in lists {
        let list = written.pointer(pointer).and_then(Value::as_array);
        assert!(list.is_none_or(|list| list.len() == length), "{pointer}");
    }
    let from_tree: Registry = serde_json::from_value(written).unwrap();
    assert_eq!(format!("{:?}", from_tree.resolved()), format!("{registry:?}"));
}
