//! The CBOR reader accepts exactly what another library writes back unchanged, with sorted keys.
#![no_main]

use ciborium::Value;
use hubcheck_wire::cbor::{self, Map, Node};

/// CBOR-08.
const DEEPEST: usize = 32;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let decoded = ciborium::from_reader::<Value, _>(bytes).ok();
    let expected = decoded.filter(|value| is_allowed(value, 0) && encode(value) == bytes);
    match (cbor::parse(bytes), expected) {
        (Ok(node), Some(value)) => {
            assert!(cbor::is_one_item(bytes));
            assert_reads_as(node, &value);
        }
        (Err(_), None) => {}
        (ours, theirs) => panic!("we read {ours:?}, ciborium {theirs:?}"),
    }
});

fn encode(value: &Value) -> Vec<u8> {
    let mut bytes = Vec::new();
    ciborium::into_writer(value, &mut bytes).unwrap();
    bytes
}

/// The rules that survive a round trip through ciborium (CBOR-01, CBOR-02, CBOR-05).
fn is_allowed(value: &Value, depth: usize) -> bool {
    let inner = |value| is_allowed(value, depth + 1);
    match value {
        Value::Tag(..) => false,
        Value::Float(number) => number.is_finite(),
        Value::Array(items) => depth < DEEPEST && items.iter().all(inner),
        Value::Map(entries) => {
            let keys = entries.iter().map(|(key, _)| encode(key));
            depth < DEEPEST
                && entries.iter().all(|(key, value)| inner(key) && inner(value))
                && keys.is_sorted_by(|earlier, later| earlier < later)
        }
        _ => true,
    }
}

fn assert_reads_as(node: Node, value: &Value) {
    let integer = value.as_integer();
    assert_eq!(node.get().ok(), integer.and_then(|it| u64::try_from(it).ok()));
    assert_eq!(node.get().ok(), integer.and_then(|it| i64::try_from(it).ok()));
    assert_eq!(node.get().ok(), value.as_bool());
    assert_eq!(node.get().ok(), value.as_text());
    assert_eq!(node.get::<Vec<u8>>().ok().as_ref(), value.as_bytes());
    let (items, entries) = (node.items().ok(), node.entries().ok());
    assert_eq!(items.as_ref().map(Vec::len), value.as_array().map(Vec::len));
    assert_eq!(entries.as_ref().map(Vec::len), value.as_map().map(Vec::len));
    if let Some((items, values)) = items.zip(value.as_array()) {
        for (item, value) in items.into_iter().zip(values) {
            assert_reads_as(item, value);
        }
    }
    if let Some((entries, pairs)) = entries.zip(value.as_map()) {
        assert_eq!(Map::parse(node.raw()).unwrap().encode(), node.raw());
        for (entry, pair) in entries.into_iter().zip(pairs) {
            assert_reads_as(entry.0, &pair.0);
            assert_reads_as(entry.1, &pair.1);
        }
    }
}
