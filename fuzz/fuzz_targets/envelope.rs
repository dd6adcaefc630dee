//! An accepted envelope is rebuilt from what was read, and its digest is that of ENV-22.
#![no_main]

use hubcheck_wire::access::{Access, CapBody};
use hubcheck_wire::cbor::{self, Map};
use hubcheck_wire::envelope::{ACCESS_KEY, Envelope, FIRST_EXTENSION_KEY, Parsed};
use hubcheck_wire::hash::sha256;
use hubcheck_wire::registry::label;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(parsed) = Parsed::decode(bytes) else {
        return;
    };
    assert!(!parsed.to.is_empty() && !parsed.ct.is_empty());
    let envelope = Envelope {
        to: parsed.to.to_owned(),
        kid: parsed.kid,
        enc: parsed.enc,
        ct: parsed.ct.to_vec(),
        exp: parsed.exp,
    };
    let fields = cbor::parse(bytes).unwrap().open_fields().unwrap();
    let extensions = fields.iter().filter(|&(key, _)| key >= FIRST_EXTENSION_KEY);
    let outer: Map = extensions.fold(envelope.to_map(), |map, (key, value)| map.with(key, value));
    assert_eq!(parsed.digest, sha256(&[label::L4.as_bytes(), &[0], &outer.encode()]));

    let access = Access::decode(parsed.access).unwrap();
    assert_eq!(outer.with(ACCESS_KEY, access.to_map()).encode(), bytes);
    if let Access::Capability { cap, .. } = access
        && let Ok(body) = CapBody::decode(&cap.body)
    {
        assert_eq!(body.to_map().encode(), cap.body);
    }
});
