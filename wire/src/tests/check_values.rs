//! Values that were computed elsewhere: from RELAYAUTH-3 and KEL-2B, or derived from them.

use crate::hash::sha256;
use crate::kel::{self, EventKind, Kel, KeyEvent, SignedEvent};
use crate::notice::{Notice, NoticeBody};
use crate::relayauth::SignedRequest;
use crate::sign::{Attribution, SigningKey};
use crate::{b64, cid, hex};

fn key(name: &str) -> SigningKey {
    SigningKey::from_seed(sha256(&[b"anet-golden/v016/", name.as_bytes()]))
}

fn inception(first: &str, next: &str, ts: u64, toad: u64) -> KeyEvent {
    KeyEvent {
        aid: None,
        seq: 0,
        prev: None,
        kind: EventKind::Inception,
        key: key(first).public(),
        next: Some(sha256(&[&key(next).public()])),
        ts,
        witness: None,
        toad: Some(toad),
        emergency: false,
    }
}

fn replay(events: &[SignedEvent]) -> Kel {
    Kel::decode(&kel::encode(events.iter().map(SignedEvent::to_map))).unwrap()
}

fn hub() -> Kel {
    let event = inception("KEL-2B/w1-k0", "KEL-2B/w1-k1", 1_760_000_000_000, 0);
    replay(&[event.sign(&key("KEL-2B/w1-k0"))])
}

fn agent() -> Kel {
    let first = inception("KEL-2B/k0", "KEL-2B/k1", 1_760_000_180_000, 1).sign(&key("KEL-2B/k0"));
    let rotation = KeyEvent {
        aid: Some(first.id.clone()),
        seq: 1,
        prev: Some(first.id.clone()),
        kind: EventKind::Rotation,
        witness: Some(hub().aid().to_owned()),
        ..inception("KEL-2B/k1", "KEL-2B/k2", 1_760_000_240_000, 1)
    };
    replay(&[first, rotation.sign(&key("KEL-2B/k1"))])
}

fn measure(bytes: &[u8]) -> (usize, String) {
    (bytes.len(), hex::encode(sha256(&[bytes])))
}

#[test]
fn the_cid_of_an_empty_map() {
    let aid = "bafyreigbtj4x7ip5legnfznufuopl4sg4knzc2cof6duas4b3q2fy6swua";
    assert_eq!(cid::of(&[0xa0]), aid);
    assert!(cid::is_aid(aid));
    let (raw_codec, spare_bits) = (aid.replace("bafy", "bafk"), aid.replace("swua", "swub"));
    for other in [&aid[..58], &aid.to_uppercase(), &raw_codec, &spare_bits, ""] {
        assert!(!cid::is_aid(other), "{other}");
    }
}

#[test]
fn the_histories_of_a_hub_and_its_agent() {
    let (hub, agent) = (hub(), agent());
    assert_eq!(hub.aid(), "bafyreibkccppym6ec5j7a4gq2gvk5x6w2fdjmifisqeshpmik4q2wj6aei");
    assert_eq!(hub.bytes().len(), 237);
    assert_eq!(agent.aid(), "bafyreicugkyfw2cxyg2lbucldc4tmwihy3wypdggupserzavsr7sebi2re");
    assert_eq!(agent.head(), "bafyreigj4dnwnry6t2oqlkwrj7pzraiwqmq4vtgq4v2f6fsxtgvu7mn4i4");
    let hash = "a55b9283ad6b39a09d6b9112d09f1f7d3855271bdfd7161e1b01a28de19ae1bc";
    assert_eq!(measure(agent.bytes()), (660, hash.into()));
}

#[test]
fn the_hubs_notice_for_that_agent() {
    let (hub, agent, now) = (hub(), agent(), 1_760_000_250_000);
    let body = NoticeBody {
        aid: agent.aid().into(),
        seq: 1,
        head: agent.head().into(),
        observed_at: now,
        witness: hub.aid().into(),
    };
    let signed = body.to_map().encode();
    assert_eq!(signed.len(), 211);
    let attribution = Attribution::new(hub.aid(), 0, key("KEL-2B/w1-k0").sign(&signed));
    let notice = Notice { body, attribution };
    let hash = "bc2976a44500b30d58a60ec47e88a76991c0cd955c055ea828d513450c9eec07";
    assert_eq!(measure(&notice.encode()), (350, hash.into()));
    assert_eq!(notice.verify(&agent, &hub, now), Ok(()));
}

/// Action, method, target, body, digest and signature.
type Row<'a> = (&'a str, &'a str, &'a str, &'a [u8], &'a str, &'a str);

const REQUESTS: [Row; 6] = [
    (
        "poll",
        "POST",
        "/relay/poll",
        br#"{"limit":10}"#,
        "hCAMXAkVelLFbcB075tmRaNOpqET4lTzNIZwhZmLTpg",
        "ZhTqbKh7bHrshpoZivgL8xgw7ip_Tg62QUiRq_uMN9FT_B_jir81EV_FnnYbrGfEWxgXxg8W7FAAswao2G6KAw",
    ),
    (
        "ack",
        "POST",
        "/relay/ack",
        br#"{"items":[{"id":1}]}"#,
        "QoYTAkjSzNkpFrJimtv02SgUesqpqQbSqcG8Kgm5PhM",
        "2Xodmfu_8WoG9albSU62KTqNPxuqfqb_IvKlm0PByrJIPWHIvq3I1cHrxxsvvFUQXGr_lwEO5L9iAiZ7uSZRCg",
    ),
    (
        "balance",
        "GET",
        "/agents/{A}/balance",
        b"",
        "2UezxbeCQYvpmuQL_oInPJGyKFHbGJKPT2KI9QO2l9Y",
        "w5SfoRmJ3jmWOIg9SNJEtdeuaBxnbPN7vrb7lF-G8c8rRgqCL39-xNAX3J6MWKgX6lmQeRBBOxFhr_w-LK42Cg",
    ),
    (
        "ledger",
        "GET",
        "/agents/{A}/ledger?limit=10",
        b"",
        "qDfr8hVW8UzedKzgDmakEJVsfo-b72PuLHdoV2TvdZw",
        "LUIqP675SGFbNngXZnUeJb5kXjeYm6NA_O_7L8NqmstL5n-3mdMjlQqKbPN5f_RhgmlTzEeioDMJVmGs120HDQ",
    ),
    (
        "fed_forward",
        "POST",
        "/fed/v3/forward",
        b"\xa6\x01\x02",
        "6Tqoo1hDOID93zWOkH3AMDNCzyRh4rymndO1zfO86yc",
        "MGs0yKjhOX2h7EB0LuutfAWtMYpu-TocKVn67eIrsb23Oye9vvBhp5Cnb-wL3_mHZr-AmNB5_koGmfXQct9VBA",
    ),
    (
        "fed_bucket",
        "POST",
        "/fed/v3/directory:bucket",
        br#"{"prefix":"AA","bits":8}"#,
        "i6Z0g0s0_N5JXBIfzMA2wPBKzanZzl1P4prPzmNrEtY",
        "FF5FZ5cp_BM5KeuAFQg7SG5WecOfbac06-XY5IMRsm_9DQRvLFQTh5ydBoER0-iOr21t_s1UDiNJFs4hqE5bCA",
    ),
];

#[test]
fn the_signatures_of_six_requests() {
    let agent = "bafyreihnnooeomsi5widaw5oc2xiisivmuipzalyxxb7mybqwu4uj7ipay";
    for (action, method, target, body, digest, signature) in REQUESTS {
        let (signer, key) = if action.starts_with("fed_") {
            ("bafyreianotherhub", key("RELAYAUTH-3/peer-hub"))
        } else {
            (agent, key("RELAYAUTH-3/agent"))
        };
        let request = SignedRequest {
            action,
            signer,
            hub: "bafyreicg3paeuo2nt4n575adgnovtr2y7aizti7643fxhk6zbmiaaa7q7y",
            ts: 1_767_225_600_000,
            method,
            target: &target.replace("{A}", agent),
            body,
        };
        assert_eq!(request.digest(), digest, "{action}");
        assert_eq!(b64::encode(key.sign(request.preimage().as_bytes())), signature, "{action}");
    }
}
