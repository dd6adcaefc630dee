//! Opening a session, and the MAC that a send in it carries.

use hubcheck_wire::hpke::KemKey;
use hubcheck_wire::registry::constant;
use hubcheck_wire::session::SessionKey;
use hubcheck_wire::time::HOUR;
use hubcheck_wire::{b64, header};

use super::steps::*;
use crate::checks::prelude::*;

const SEND_WINDOW: u64 = constant::SIGNATURE_SKEW_MS;

pub(super) fn checks() -> Vec<Check> {
    let key = Check::new("relay/session/key-opens-and-lasts-an-hour", key_opens)
        .proves(&["SESS-06", "SESS-07.a"])
        .agents(1);
    let window = Check::new("relay/session/send-time-is-near", send_time)
        .proves(&["SESS-11", "SEND-07.b", "SEND-30"])
        .agents(1);
    vec![
        Check::new("relay/session/needs-signature-headers", needs_headers)
            .proves(&["SESS-01.a", "SESS-01.b"]),
        Check::new("relay/session/needs-registration", needs_registration)
            .proves(&["SESS-02.a", "SESS-02.b"]),
        Check::new("relay/session/faulty-request-is-refused", faulty_request)
            .proves(&["SESS-05.a", "SESS-03", "SESS-05.b"])
            .agents(1),
        exactly(&key),
        key,
        Check::new("relay/session/mac-covers-the-request", mac_covers)
            .proves(&["SESS-10", "SEND-07.a"])
            .agents(2),
        exactly(&window),
        window,
        Check::new("relay/session/has-no-replay-rule", no_replay_rule)
            .proves(&["SESS-12"])
            .agents(2),
    ]
}

fn valid_body(t: &Trial) -> serde_json::Value {
    json!({"epk": b64::encode(t.entropy().with(KemKey::generate).public())})
}

async fn needs_headers(t: Trial) -> Step {
    let unsigned = Request::to(Route::RelaySession).json(valid_body(&t));
    t.rule("SESS-01.a").refuses(unsigned.clone(), Reason::Unauthorized).await?;

    let signed = t.stranger().signer().sign(unsigned);
    let malformed = [header::AID, header::TS, header::SEQ, header::SIG]
        .map(|name| (name, signed.clone().header(name, "x")));
    refuses_each(&t.rule("SESS-01.b"), Reason::Unauthorized, malformed).await
}

async fn needs_registration(t: Trial) -> Step {
    let nobody = t.stranger();
    let request = nobody.signed(Route::RelaySession).json(valid_body(&t));
    let rule = t.rule("SESS-02.a");
    let refusal = rule.refuses(request.clone(), Reason::AdmissionRequired).await?;
    rule.detail().equal("aid", &refusal["aid"], nobody.aid())?;

    let rule = t.rule("SESS-02.b");
    let forged = nobody.signer().sign(request).json(valid_body(&t));
    rule.case("a bad signature").refuses(forged, Reason::AdmissionRequired).await?;
    let others = [
        ("a poll", nobody.poll(json!({}))),
        ("an acknowledgement", nobody.ack(json!([{"id": 1}]))),
        ("a revocation", nobody.revocation(&[t.entropy().array()])),
    ];
    refuses_each(&rule, Reason::Unauthorized, others).await
}

async fn faulty_request(t: Trial) -> Step {
    let alice = t.agent().await?;
    let open = |body| alice.signed(Route::RelaySession).json(body);
    alice.open_session().await?;

    let mut poller = alice.signer();
    poller.action = Some("poll".to_owned());
    t.rule("SESS-03").refuses(open(valid_body(&t)).signed_by(poller), Reason::Unauthorized).await?;
    let faults = [
        ("an unknown member", open(with_member(valid_body(&t), "ttl", 1))),
        ("31 bytes", open(json!({"epk": random_text(&t, 31)}))),
        ("33 bytes", open(json!({"epk": random_text(&t, 33)}))),
    ];
    refuses_each(&t.rule("SESS-05.a"), Reason::BadRequest, faults).await?;
    let faults = [
        ("no epk", open(json!({}))),
        ("a low-order point", open(json!({"epk": b64::encode([0; 32])}))),
    ];
    refuses_each(&t.rule("SESS-05.b"), Reason::BadRequest, faults).await
}

async fn key_opens(t: Trial) -> Step {
    let alice = t.agent().await?;
    let one_time = t.entropy().with(KemKey::generate);
    let (rule, before) = (t.rule("SESS-06"), t.now());
    let reply = rule.accepts(alice.session_request(&one_time)).await?;
    let (sid, enc) = (rule.completes(reply.array("/sid"))?, rule.completes(reply.array("/enc"))?);
    let ct: [u8; 48] = rule.completes(reply.array("/ct"))?;
    let opened = SessionKey::open(t.hub().aid(), sid, &one_time, &enc, &ct);
    let key = rule.detail().verifies("a key sealed to epk", opened)?;

    let (lifetime, doubt) = (t.rule("SESS-07.a"), clock_doubt(&t));
    let exp = lifetime.completes(reply.uint("/exp"))?;
    let life = constant::SESSION_LIFETIME_MS;
    lifetime.within("exp", exp, before + life - doubt..=t.now() + life + doubt)?;

    queues(&rule, Parcel::first_contact(&alice.envelope()).send_in(&key, t.now(), None)).await?;
    let next = rule.completes(alice.open_session().await)?;
    rule.detail().holds(next.sid != sid, "a new sid for each session", b64::encode(sid))?;
    let borrowed = SessionKey { sid: next.sid, ..key };
    let request = Parcel::first_contact(&alice.envelope()).send_in(&borrowed, t.now(), None);
    rule.case("the key of another session").refuses(request, Reason::SessionInvalid).await.map(drop)
}

async fn mac_covers(t: Trial) -> Step {
    let (alice, bob) = (t.agent().await?, t.agent().await?);
    let session = Session::proven(&t, &alice).await?;
    let (parcel, now, home) = (Parcel::first_contact(&bob.envelope()), t.now(), t.hub().aid());
    let valid = parcel.send_in(&session.key, now, None);
    let hinted = parcel.send_in(&session.key, now, Some(home));
    let unknown = session.with_key(SessionKey { sid: t.entropy().array(), ..session.key.clone() });
    let keyless = session.with_key(SessionKey { key: [0; 32], ..session.key.clone() });
    let flipped = |bit: fn(&mut [u8]) -> Option<&mut u8>| {
        let mac = valid.header_value(header::MAC).unwrap_or_default();
        let mut mac = b64::decode(mac).unwrap_or_default();
        bit(&mut mac).into_iter().for_each(|byte| *byte ^= 1);
        valid.clone().header(header::MAC, b64::encode(mac))
    };
    // A MAC that the hub has verified once must not pass with anything else.
    t.rule("SESS-10").accepts(valid.clone()).await?;
    let faults = [
        ("an unknown session", unknown.carry(&parcel)),
        ("a key of zeros", keyless.write_to(&bob)),
        ("the first byte changed", flipped(<[u8]>::first_mut)),
        ("the last byte changed", flipped(<[u8]>::last_mut)),
        ("a random MAC", session.write_to(&bob).header(header::MAC, random_text(&t, 32))),
        ("another body", valid.clone().body(Parcel::first_contact(&bob.envelope()).body)),
        ("another time", valid.clone().header(header::TS, now + 1)),
        ("a query added", valid.clone().query("a=1")),
        ("a home hint added", valid.clone().header(header::HOME, home)),
        ("the home hint removed", hinted.clone().without_header(header::HOME)),
    ];
    let rule = t.rule("SESS-10").and("SEND-07.a");
    refuses_each(&rule, Reason::SessionInvalid, faults).await?;
    delivers(&rule, &bob, &[parcel]).await
}

async fn send_time(t: Trial) -> Step {
    let alice = t.agent().await?;
    let session = Session::proven(&t, &alice).await?;
    let dated = |ts| Parcel::first_contact(&alice.envelope()).send_in(&session.key, ts, None);
    let (inside, outside) = (SEND_WINDOW - clock_doubt(&t), SEND_WINDOW + clock_doubt(&t) + 1);

    let rule = t.rule("SESS-11");
    let stale = [("2 hours old", dated(t.now() - 2 * HOUR)), ("dated 0", dated(0))];
    turns_away(&t, &rule, Reason::SessionInvalid, &alice, stale).await?;
    let rule = rule.detail();
    queues(&rule.case("old, in the window"), dated(t.now() - inside)).await?;
    queues(&rule.case("ahead, in the window"), dated(t.now() + inside)).await?;
    rule.case("too far ahead").refuses(dated(t.now() + outside), Reason::SessionInvalid).await?;
    let old =
        rule.case("too old").refuses(dated(t.now() - outside), Reason::SessionInvalid).await?;

    for (name, bytes) in [(header::SESSION, 16), (header::MAC, 32)] {
        let other = t.send(dated(t.now()).header(name, random_text(&t, bytes))).await?;
        t.rule("SEND-07.b").case(name).equal("the refusal", wording(&other), wording(&old))?;
    }
    Ok(())
}

async fn no_replay_rule(t: Trial) -> Step {
    let (alice, bob) = (t.agent().await?, t.agent().await?);
    let session = Session::proven(&t, &alice).await?;
    let (rule, ts) = (t.rule("SESS-12"), t.now());
    let send = |envelope| Parcel::first_contact(&envelope).send_in(&session.key, ts, None);

    let request = send(bob.envelope());
    let first = queues(&rule, request.clone()).await?;
    repeats(&rule.case("the identical request"), request, &first).await?;
    queues(&rule.case("the same time, another recipient"), send(alice.envelope())).await.map(drop)
}
