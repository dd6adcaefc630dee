//! The headers of a send.

use hubcheck_wire::registry::Bucket;
use hubcheck_wire::{b64, envelope, header};

use super::steps::*;
use crate::checks::prelude::*;

const CONTENT_TYPE: &str = "content-type";
const SESSION_HEADERS: [&str; 3] = [header::SESSION, header::MAC, header::TS];
/// What 1,024 characters of base64url hold.
const LONGEST_ACCESS_BYTES: usize = 768;
/// The bytes of a capability's access around a body of 256 bytes or more.
const ACCESS_OVERHEAD: usize = 143;

pub(super) fn checks() -> Vec<Check> {
    vec![
        Check::new("relay/send/content-type-is-exact", content_type)
            .proves(&["SEND-02.a", "SEND-02.b", "SEND-30"])
            .agents(1),
        Check::new("relay/send/names-no-sender", names_no_sender)
            .proves(&["SEND-03.a", "SEND-03.b", "SEND-03.c", "SEND-30"])
            .agents(1),
        Check::new("relay/send/access-header-is-well-formed", access_header)
            .proves(&["SEND-04.a", "SEND-04.b", "SEND-04.c"])
            .agents(1)
            .costs(Bucket::RefusedCapability, 1),
        Check::new("relay/send/capability-takes-no-session", capability_with_session)
            .proves(&["SEND-05.a", "SEND-05.b"])
            .agents(1),
        Check::new("relay/send/session-headers-are-well-formed", session_headers)
            .proves(&["SEND-06.a", "SEND-06.b", "SEND-06.c", "SEND-30"])
            .agents(1),
        Check::new("relay/send/home-hint-is-an-aid", home_hint)
            .proves(&["SEND-08", "SEND-09", "SEND-30", "ENV-17"])
            .agents(1),
    ]
}

/// `request` with the header line `name` twice.
fn doubled(request: &Request, name: &str) -> Request {
    request.clone().another_header(name, request.header_value(name).unwrap_or_default())
}

/// `request` with the value of `name` rewritten.
fn respelled(request: &Request, name: &str, rewrite: impl Fn(&str) -> String) -> Request {
    request.clone().header(name, rewrite(request.header_value(name).unwrap_or_default()))
}

async fn content_type(t: Trial) -> Step {
    let bob = t.agent().await?;
    let valid = letter(&bob, Class::Contact).send();
    let typed = |value: &str| valid.clone().header(CONTENT_TYPE, value);
    let wrong = ["application/json", "application/cbor"].map(|value| (value, typed(value)));
    let missing = ("none", valid.clone().without_header(CONTENT_TYPE));
    let rule = t.rule("SEND-02.a");
    turns_away(&t, &rule, Reason::BadRequest, &bob, wrong.into_iter().chain([missing])).await?;
    t.call(valid.clone()).await?;

    let rule = t.rule("SEND-02.b");
    let faults = [
        ("a parameter", typed(&format!("{}; v=2", envelope::CONTENT_TYPE))),
        ("two lines", doubled(&valid, CONTENT_TYPE)),
    ];
    refuses_each(&rule, Reason::BadRequest, faults).await?;
    rule.case("upper case").accepts(typed(&envelope::CONTENT_TYPE.to_uppercase())).await.map(drop)
}

async fn names_no_sender(t: Trial) -> Step {
    let bob = t.agent().await?;
    let session = Session::proven(&t, &bob).await?;
    let valid = letter(&bob, Class::Contact).send();
    let (refusal, signature) = (Reason::IdentityHeadersNotAllowed, random_text(&t, 64));
    let identity = [
        ("SEND-03.a", header::AID, bob.aid()),
        ("SEND-03.b", header::SEQ, "1"),
        ("SEND-03.b", header::SIG, &signature),
    ];
    in_any_order!(for (rule, name, value) in identity {
        t.rule(rule).case(name).refuses(valid.clone().header(name, value), refusal).await?;
    });
    for (_, name, value) in identity {
        let faults = [
            (format!("{name} in a session"), session.write_to(&bob).header(name, value)),
            (format!("an empty {name}"), valid.clone().header(name, "")),
        ];
        turns_away(&t, &t.rule("SEND-03.c"), refusal, &bob, faults).await?;
    }
    t.call(valid).await.map(drop)
}

async fn access_header(t: Trial) -> Step {
    let bob = t.agent().await?;
    let valid = letter(&bob, Class::Contact).send();
    let access_of = |bytes: usize| {
        let long = bob.grant_with(Class::Contact, |_| vec![0; bytes - ACCESS_OVERHEAD]);
        write_under(&long, &bob)
    };
    let faults = [
        ("missing", valid.clone().without_header(header::ACCESS)),
        ("not base64url", valid.clone().header(header::ACCESS, "!!!!")),
        ("not a map", valid.clone().header(header::ACCESS, b64::encode([1]))),
    ];
    refuses_each(&t.rule("SEND-04.a"), Reason::BadEnvelope, faults).await?;
    t.rule("SEND-04.b").refuses(access_of(2 * LONGEST_ACCESS_BYTES), Reason::BadEnvelope).await?;

    let rule = t.rule("SEND-04.c");
    let faults = [
        ("two lines", doubled(&valid, header::ACCESS)),
        ("padded", respelled(&valid, header::ACCESS, |text| format!("{text}="))),
        ("1,026 characters", access_of(LONGEST_ACCESS_BYTES + 1)),
    ];
    refuses_each(&rule, Reason::BadEnvelope, faults).await?;
    let longest = access_of(LONGEST_ACCESS_BYTES);
    rule.case("1,024 characters, no capability").refuses(longest, Reason::AccessInvalid).await?;
    t.call(valid).await.map(drop)
}

async fn capability_with_session(t: Trial) -> Step {
    let bob = t.agent().await?;
    let valid = letter(&bob, Class::Contact).send();
    let in_session = valid.clone().header(header::SESSION, b64::encode(bob.session().await?.sid));
    t.rule("SEND-05.a").refuses(in_session, Reason::BadRequest).await?;
    t.call(valid.clone()).await?;

    let rule = t.rule("SEND-05.b");
    let with_mac = valid.clone().header(header::MAC, random_text(&t, 32));
    rule.case(header::MAC).refuses(with_mac, Reason::BadRequest).await?;
    rule.case(header::TS).accepts(valid.header(header::TS, 1)).await.map(drop)
}

async fn session_headers(t: Trial) -> Step {
    let bob = t.agent().await?;
    let valid = Session::proven(&t, &bob).await?.write_to(&bob);
    let missing = SESSION_HEADERS.map(|name| (name, valid.clone().without_header(name)));
    refuses_each(&t.rule("SEND-06.a"), Reason::SessionInvalid, missing).await?;

    // The true value stays in front, for a hub that compares no more than it has.
    let resized = |name, change: isize| {
        let resize = |text: &str| {
            let mut bytes = b64::decode(text).unwrap_or_default();
            bytes.resize(bytes.len().saturating_add_signed(change), 0);
            b64::encode(bytes)
        };
        (format!("{name} with {change:+} bytes"), respelled(&valid, name, resize))
    };
    let lengths = [header::SESSION, header::MAC].map(|name| [resized(name, -1), resized(name, 1)]);
    let empty = ("an empty MAC".to_owned(), valid.clone().header(header::MAC, ""));
    let faults = lengths.into_iter().flatten().chain([empty]);
    turns_away(&t, &t.rule("SEND-06.b"), Reason::SessionInvalid, &bob, faults).await?;

    let rule = t.rule("SEND-06.c");
    let repeated = SESSION_HEADERS.map(|name| (format!("{name} twice"), doubled(&valid, name)));
    refuses_each(&rule, Reason::SessionInvalid, repeated).await?;
    let times = ["+", "0"].map(|lead| {
        (format!("a leading {lead}"), respelled(&valid, header::TS, |ts| format!("{lead}{ts}")))
    });
    refuses_each(&rule, Reason::SessionInvalid, times).await
}

async fn home_hint(t: Trial) -> Step {
    let bob = t.agent().await?;
    let session = Session::proven(&t, &bob).await?;
    let (here, elsewhere) = (t.hub().aid(), t.stranger());
    let hinted = |home: &str| letter(&bob, Class::Contact).send().header(header::HOME, home);
    let in_session = |envelope, home| {
        Parcel::first_contact(&envelope).send_in(&session.key, t.now(), Some(home))
    };
    let faults = [
        ("empty", hinted("")),
        ("cut short", hinted(elsewhere.aid().split_at(elsewhere.aid().len() - 1).0)),
        ("upper case", hinted(&here.to_uppercase())),
        ("two lines", doubled(&hinted(here), header::HOME)),
        ("a word, in a session", in_session(bob.envelope(), "home")),
    ];
    turns_away(&t, &t.rule("SEND-08"), Reason::BadRequest, &bob, faults).await?;

    for (name, home) in [("this hub", here), ("no peer", elsewhere.aid())] {
        let rule = t.rule("SEND-09").case(name);
        for request in [hinted(home), in_session(bob.envelope(), home)] {
            let parcel = Parcel { body: request.body.clone(), access: Vec::new() };
            let reply = queues(&rule, request).await?;
            rule.equal("via_hub", &reply["via_hub"], ())?;
            let due = reply.is_ok().then_some(parcel);
            delivers(&t.rule("ENV-17").case(name), &bob, due.as_slice()).await?;
        }
        rule.refuses(in_session(elsewhere.envelope(), home), Reason::RecipientUnknown).await?;
    }
    Ok(())
}
