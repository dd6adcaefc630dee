//! The key histories that a hub holds of its peers.

use std::time::Duration;

use hubcheck_client::Signer;
use hubcheck_wire::b64;
use hubcheck_wire::identity::Identity;
use hubcheck_wire::kel::KeyEvent;
use hubcheck_wire::registry::WIRE_VERSION;
use hubcheck_wire::time::{HOUR, MINUTE, SECOND};

use super::steps::*;
use crate::checks::prelude::*;

const RENEWAL: u64 = 10 * MINUTE + SECOND;
const PATIENCE: Duration = Duration::from_secs(5);

pub(super) fn checks() -> Vec<Check> {
    vec![
        Check::new("federation/pins/are-listed", listed)
            .proves(&["PEER-16.a", "PEER-16.b", "PUSH-22.b"])
            .peers(3),
        Check::new("federation/pins/rotation-retires-a-key", rotation)
            .proves(&["PEER-11.b", "PEER-13.b"])
            .peers(1),
        Check::new("federation/pins/need-a-served-history", unserved).proves(&["PEER-08"]).peers(1),
        Check::new("federation/pins/need-a-sound-answer", unsound).proves(&["PEER-14"]).peers(6),
        Check::new("federation/pins/need-the-peers-own-inception", impostor)
            .proves(&["PEER-14"])
            .peers(2),
        Check::new("federation/pins/only-grow", only_grow)
            .proves(&["PEER-15.a", "PEER-15.b", "PEER-15.c"])
            .peers(1)
            .frozen_clock(),
        Check::new("federation/pins/are-renewed", renewed)
            .proves(&["PEER-13.a", "PEER-13.b"])
            .peers(1)
            .frozen_clock(),
    ]
}

/// A harmless request that `peer` signs with the last key of `identity`.
pub(super) fn signed_as(t: &Trial, peer: &PeerHub, identity: &Identity) -> Request {
    let signer: Signer = peer.signer(t.hub()).following(identity);
    whole_directory(Route::FedBucket).signed_by(signer).once()
}

/// Has the hub pin the peer's present history, and returns that.
pub(super) async fn pinned(t: &Trial, peer: &PeerHub) -> Step<Identity> {
    t.call(signed_as(t, peer, &peer.identity())).await?;
    Ok(peer.identity())
}

/// Whether a `GET /hub/kels` has exactly this history.
pub(super) fn lists(reply: &Reply, identity: &Identity) -> bool {
    let kel = b64::encode(identity.kel_bytes());
    let mut hubs = reply["hubs"].as_array().into_iter().flatten();
    hubs.any(|hub| hub["aid"] == identity.aid() && hub["kel"] == kel)
}

async fn holds_pin(t: &Trial, rule: &Judge, identity: &Identity) -> Step {
    let reply =
        t.send_until(PATIENCE, Request::to(Route::HubKels), |it| lists(it, identity)).await?;
    let expected = format!("the peer's history up to seq {}", identity.seq());
    rule.holds(lists(&reply, identity), expected, "another history, or none")
}

async fn listed(t: Trial) -> Step {
    let peers = t.peers::<3>()?;
    for peer in peers {
        holds_pin(&t, &t.rule("PEER-16.a"), &pinned(&t, peer).await?).await?;
    }
    let mut expected: Vec<_> = peers.iter().map(PeerHub::aid).collect();
    expected.sort_unstable();
    expected.insert(0, t.hub().aid());
    let reply = t.call(Request::to(Route::HubKels)).await?;
    let aids: Vec<_> = reply.list("/hubs")?.iter().map(|hub| &hub["aid"]).collect();
    t.rule("PEER-16.b").and("PUSH-22.b").equal("hubs", aids, expected)
}

/// Rotates the peer's key, and has the hub take a request under the new one. Moves the clock.
pub(super) async fn follow_rotation(t: &Trial, peer: &PeerHub) -> Step {
    let readings = || peer.received_at(Route::HubIdentity).len();
    let (before, longer) = (readings(), rotated(&peer.identity(), None, t.now()));
    peer.assume(longer.clone());
    if !t.send(signed_as(t, peer, &longer)).await?.is_ok() {
        t.advance(RENEWAL).await?;
        t.send_until(PATIENCE, Request::to(Route::HubKels), |it| lists(it, &longer)).await?;
    }
    if readings() == before {
        return Err(Stop::skipped("the hub has not read the peer's history since its rotation"));
    }
    t.rule("PEER-15.c").accepts(signed_as(t, peer, &longer)).await.map(drop)
}

/// Has `peer` answer `GET /hub/identity` with any AID and history.
fn serve_identity(peer: &PeerHub, status: u16, aid: &str, kel: &[u8]) {
    let body =
        json!({"aid": aid, "kel": b64::encode(kel), "wire": WIRE_VERSION, "dir_max_bits": 0});
    peer.always(Route::HubIdentity, PeerAnswer::ok(body).status(status));
}

async fn rotation(t: Trial) -> Step {
    let peer = t.peer()?;
    let old = pinned(&t, peer).await?;
    peer.assume(rotated(&old, None, t.now()));
    if !t.rule("PEER-13.b").accepts(signed_as(&t, peer, &peer.identity())).await?.is_ok() {
        // The old key is not retired at the hub; the stories on a moved clock get further.
        return Err(Stop::Violated);
    }
    t.rule("PEER-11.b").refuses(signed_as(&t, peer, &old), Reason::KeyRetired).await.map(drop)
}

async fn unserved(t: Trial) -> Step {
    let peer = t.peer()?;
    let served = pinned(&t, peer).await?;
    let (rule, secret) = (t.rule("PEER-08"), rotated(&served, None, t.now()));
    rule.refuses(signed_as(&t, peer, &secret), Reason::Unauthorized).await?;
    rule.case("the served key").accepts(signed_as(&t, peer, &served)).await.map(drop)
}

/// Each fault has a peer of its own, since a hub fetches from one only once a minute.
async fn unsound(t: Trial) -> Step {
    let [failing, misnamed, foreign, early, usurped, unsigned] = t.peers()?;
    let (effect, now) = (t.rule("PEER-14"), t.now());
    let other = rotated(&Identity::hub(t.entropy().array(), 1), None, now);
    let longer = |peer: &PeerHub, ts| rotated(&peer.identity(), None, ts);
    let whole = |identity: Identity| (identity.kel_bytes(), identity);
    let signed_by_other = |peer: &PeerHub, signer: Identity| {
        let event =
            KeyEvent { key: signer.key().public(), ..peer.identity().next_rotation(None, now) };
        (extended(&peer.identity(), event, other.key()), signer)
    };
    // The first two serve the peer's true history, which it does no harm to pin.
    let faults = [
        (
            effect.detail().case("status 500"),
            failing,
            500,
            failing.aid(),
            whole(longer(failing, now)),
        ),
        (
            effect.detail().case("another aid"),
            misnamed,
            200,
            other.aid(),
            whole(longer(misnamed, now)),
        ),
        (effect.case("another hub's history"), foreign, 200, foreign.aid(), whole(other.clone())),
        (effect.case("a future event"), early, 200, early.aid(), whole(longer(early, now + HOUR))),
        (
            effect.case("an uncommitted key"),
            usurped,
            200,
            usurped.aid(),
            signed_by_other(usurped, other.clone()),
        ),
        (
            effect.case("a forged event"),
            unsigned,
            200,
            unsigned.aid(),
            signed_by_other(unsigned, longer(unsigned, now)),
        ),
    ];
    for (rule, peer, status, aid, (kel, signer)) in faults {
        let held = pinned(&t, peer).await?;
        serve_identity(peer, status, aid, &kel);
        if !rule.refuses(signed_as(&t, peer, &signer), Reason::Unauthorized).await?.is_ok() {
            holds_pin(&t, &rule, &held).await?;
        }
    }
    Ok(())
}

/// Before the peers' first requests, when a hub may hold no pin to compare with.
async fn impostor(t: Trial) -> Step {
    let ([borrowing, renamed], thief) = (t.peers()?, Identity::hub(t.entropy().array(), 1));
    for (name, peer, aid) in [
        ("under the peer's aid", borrowing, borrowing.aid()),
        ("under its own", renamed, thief.aid()),
    ] {
        serve_identity(peer, 200, aid, &thief.kel_bytes());
        t.rule("PEER-14")
            .case(name)
            .refuses(signed_as(&t, peer, &thief), Reason::Unauthorized)
            .await?;
    }
    Ok(())
}

async fn only_grow(t: Trial) -> Step {
    let peer = t.peer()?;
    let inception = pinned(&t, peer).await?;
    follow_rotation(&t, peer).await?;
    let (held, later) = (peer.identity(), t.now() + SECOND);

    let rival = rotated(&inception, None, later);
    let fork = rotated(&rival, None, later);
    for (rule, served) in [
        (t.rule("PEER-15.a").case("a longer fork"), &fork),
        (t.rule("PEER-15.a").case("a fork of equal length"), &rival),
        (t.rule("PEER-15.b"), &inception),
    ] {
        peer.assume(served.clone());
        t.advance(RENEWAL).await?;
        for signer in [&fork, &inception] {
            rule.answers(signed_as(&t, peer, signer), &[Answer::AnyRefusal]).await?;
        }
        holds_pin(&t, &rule, &held).await?;
    }

    peer.assume(held);
    t.advance(RENEWAL).await?;
    follow_rotation(&t, peer).await
}

async fn renewed(t: Trial) -> Step {
    let (peer, rule) = (t.peer()?, t.rule("PEER-13.b"));
    let rotate = || {
        peer.assume(rotated(&peer.identity(), None, t.now()));
        signed_as(&t, peer, &peer.identity())
    };
    pinned(&t, peer).await?;
    rule.case("a first rotation").accepts(rotate()).await?;
    let second = rotate();
    rule.case("a second within the minute").refuses(second.clone(), Reason::Unauthorized).await?;
    t.advance(MINUTE - 1).await?;
    rule.case("at the minute's end").refuses(second.clone(), Reason::Unauthorized).await?;
    t.advance(SECOND).await?;
    rule.case("a minute later").accepts(second).await?;

    rotate();
    t.advance(RENEWAL).await?;
    holds_pin(&t, &t.rule("PEER-13.a"), &peer.identity()).await?;

    t.advance(RENEWAL).await?;
    pinned(&t, peer).await?;
    rule.case("just after a renewal").accepts(rotate()).await.map(drop)
}
