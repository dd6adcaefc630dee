//! Faults in the signature headers, and in the CBOR of envelopes, key histories and key sets.

use super::{Mutation, UNAUTHORIZED, Verdict};
use crate::fuzz::cbor::CborFault;
use crate::fuzz::chooser::Chooser;
use crate::fuzz::edit::Edit;
use crate::fuzz::site::{ENVELOPE, Site};
use crate::fuzz::spelling::Misspelling;
use crate::fuzz::tampering::{Header, Tampering};

const SPOILABLE_OBJECTS: [&str; 3] = [ENVELOPE, "[SignedEvent]", "SignedEncKeySet"];
/// Above each key that those objects define, and below those that an envelope tolerates.
const UNKNOWN_KEYS: [u8; 4] = [23, 24, 40, 63];
/// More than the entries or the bytes of an object; the count wraps around.
const PLACES: usize = 4_096;
const SIGNATURE_BITS: usize = 512;
const SPOILT: Verdict = Verdict::RefusedAndUnder("FUZZ-05");

pub(super) const ALL: &[Mutation] = &[
    Mutation {
        name: "a signature with one bit flipped",
        rule: "AUTH-31",
        verdict: UNAUTHORIZED,
        suits: is_request,
        edits: |_, chooser| tamper(Tampering::SignatureBit(chooser.below(SIGNATURE_BITS) as u16)),
    },
    Mutation {
        name: "a body changed after signing",
        rule: "AUTH-12",
        verdict: UNAUTHORIZED,
        suits: is_request,
        edits: |_, _| tamper(Tampering::Body),
    },
    Mutation {
        name: "a signature header that is missing or empty",
        rule: "AUTH-13.b",
        verdict: UNAUTHORIZED,
        suits: is_request,
        edits: |_, chooser| {
            tamper(chooser.pick([Tampering::Missing, Tampering::Empty])(any_header(chooser)))
        },
    },
    Mutation {
        name: "a repeated signature header",
        rule: "AUTH-13.b",
        verdict: UNAUTHORIZED,
        suits: is_request,
        edits: |_, chooser| tamper(Tampering::Repeated(any_header(chooser))),
    },
    Mutation {
        name: "a time or seq that is not canonical",
        rule: "AUTH-13.b",
        verdict: UNAUTHORIZED,
        suits: is_request,
        edits: |_, chooser| {
            let header = chooser.pick([Header::Ts, Header::Seq]);
            tamper(chooser.pick([Tampering::LeadingZero, Tampering::PlusSign])(header))
        },
    },
    Mutation {
        name: "a misspelt signature",
        rule: "JSON-20",
        verdict: UNAUTHORIZED,
        suits: is_request,
        edits: |_, chooser| {
            use Misspelling::*;
            let way = chooser.pick([Padded, StandardAlphabet, UnusedBit, DanglingCharacter]);
            tamper(Tampering::SignatureMisspelt(way))
        },
    },
    Mutation {
        name: "a repeated CBOR key",
        rule: "CBOR-05",
        verdict: SPOILT,
        suits: holds_object,
        edits: |site, chooser| spoil(site, CborFault::RepeatedKey, chooser),
    },
    Mutation {
        name: "an unknown CBOR key",
        rule: "CBOR-05",
        verdict: SPOILT,
        suits: holds_object,
        edits: |site, chooser| {
            spoil(site, CborFault::UnknownKey(chooser.pick(UNKNOWN_KEYS)), chooser)
        },
    },
    Mutation {
        name: "a CBOR tag",
        rule: "CBOR-05",
        verdict: SPOILT,
        suits: holds_object,
        edits: |site, chooser| spoil(site, CborFault::Tag, chooser),
    },
    Mutation {
        name: "CBOR null or undefined",
        rule: "CBOR-06",
        verdict: SPOILT,
        suits: holds_object,
        edits: |site, chooser| {
            spoil(site, chooser.pick([CborFault::Null, CborFault::Undefined]), chooser)
        },
    },
    Mutation {
        name: "a CBOR value of another type",
        rule: "CBOR-07",
        verdict: SPOILT,
        suits: holds_object,
        edits: |site, chooser| spoil(site, CborFault::OtherType, chooser),
    },
    Mutation {
        name: "a byte after a CBOR object",
        rule: "CBOR-07",
        verdict: SPOILT,
        suits: holds_object,
        edits: |site, chooser| spoil(site, CborFault::TrailingByte(chooser.seed() as u8), chooser),
    },
    Mutation {
        name: "CBOR that is cut short",
        rule: "CBOR-07",
        verdict: SPOILT,
        suits: holds_object,
        edits: |site, chooser| spoil(site, CborFault::Truncated, chooser),
    },
    Mutation {
        name: "CBOR that nests too deep",
        rule: "CBOR-08",
        verdict: SPOILT,
        suits: holds_object,
        edits: |site, chooser| {
            spoil(site, CborFault::Nested(chooser.pick([33, 200, 2_000])), chooser)
        },
    },
];

fn is_request(site: &Site) -> bool {
    site.depth() == 0
}

/// Only a required member is sure to hold a valid object.
fn holds_object(site: &Site) -> bool {
    site.setup.is_empty() && site.carries.is_some_and(|it| SPOILABLE_OBJECTS.contains(&it))
}

fn any_header(chooser: &mut Chooser) -> Header {
    chooser.pick([Header::Sig, Header::Aid, Header::Ts, Header::Seq])
}

fn tamper(tampering: Tampering) -> Vec<Edit> {
    vec![Edit::Tamper(tampering)]
}

fn spoil(site: &Site, fault: CborFault, chooser: &mut Chooser) -> Vec<Edit> {
    vec![Edit::Cbor { at: site.pointer.clone(), entry: chooser.below(PLACES), fault }]
}
