//! The key histories that a hub holds of its peers.

use std::time::Duration;

use hubcheck_client::Signer;
use hubcheck_wire::b64;
use hubcheck_wire::identity::Identity;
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
        Check::new("federation/pins/need-a-sound-answer", unsound).proves(&["PEER-14"]).peers(4),
        Check::new("federation/pins/only-grow", only_grow)
            .proves(&["PEER-15.a", "PEER-15.b"])
            .peers(1)
            .frozen_clock(),
        Check::new("federation/pins/are-renewed", renewed)
            .proves(&["PEER-13.a", "PEER-13.b"])
            .peers(1)
            .frozen_clock(),
    ]
}

/// A harmless request that `peer` signs with the last key of `identity`.
fn signed_as(t: &Trial, peer: &PeerHub, identity: &Identity) -> Request {
    let signer: Signer = peer.signer(t.hub()).following(identity);
    whole_directory(Route::FedBucket).signed_by(signer).once()
}

fn rotated(identity: &Identity, ts: u64) -> Identity {
    let mut longer = identity.clone();
    longer.rotate(None, ts);
    longer
}

/// Has the hub pin the peer's present history, and returns that.
async fn pinned(t: &Trial, peer: &PeerHub) -> Step<Identity> {
    t.call(signed_as(t, peer, &peer.identity())).await?;
    Ok(peer.identity())
}

/// Whether a `GET /hub/kels` has exactly this history.
fn lists(reply: &Reply, identity: &Identity) -> bool {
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

async fn rotation(t: Trial) -> Step {
    let peer = t.peer()?;
    let old = pinned(&t, peer).await?;
    peer.assume(rotated(&old, t.now()));
    t.rule("PEER-13.b").accepts(signed_as(&t, peer, &peer.identity())).await?.ok()?;
    t.rule("PEER-11.b").refuses(signed_as(&t, peer, &old), Reason::KeyRetired).await.map(drop)
}

async fn unserved(t: Trial) -> Step {
    let peer = t.peer()?;
    let served = pinned(&t, peer).await?;
    let (rule, secret) = (t.rule("PEER-08"), rotated(&served, t.now()));
    rule.refuses(signed_as(&t, peer, &secret), Reason::Unauthorized).await?;
    rule.case("the served key").accepts(signed_as(&t, peer, &served)).await.map(drop)
}

/// Each fault has a peer of its own, since a hub fetches from one only once a minute.
async fn unsound(t: Trial) -> Step {
    let [failing, misnamed, foreign, early] = t.peers()?;
    let (now, other) = (t.now(), rotated(&Identity::hub(t.entropy().array(), 1), t.now()));
    let longer = |peer: &PeerHub| rotated(&peer.identity(), now);
    let faults = [
        ("status 500", failing, failing.aid(), longer(failing), 500),
        ("another aid", misnamed, other.aid(), longer(misnamed), 200),
        ("another hub's history", foreign, foreign.aid(), other.clone(), 200),
        ("a future event", early, early.aid(), rotated(&early.identity(), now + HOUR), 200),
    ];
    for (name, peer, aid, identity, status) in faults {
        let (rule, held) = (t.rule("PEER-14").case(name), pinned(&t, peer).await?);
        let kel = b64::encode(identity.kel_bytes());
        let body = json!({"aid": aid, "kel": kel, "wire": WIRE_VERSION, "dir_max_bits": 0});
        peer.always(Route::HubIdentity, PeerAnswer::ok(body).status(status));
        rule.refuses(signed_as(&t, peer, &identity), Reason::Unauthorized).await?;
        holds_pin(&t, &rule, &held).await?;
    }
    Ok(())
}

async fn only_grow(t: Trial) -> Step {
    let peer = t.peer()?;
    let inception = pinned(&t, peer).await?;
    peer.assume(rotated(&inception, t.now()));
    t.advance(RENEWAL).await?;
    let held = pinned(&t, peer).await?;

    let fork = rotated(&rotated(&inception, t.now()), t.now());
    let rule = t.rule("PEER-15.a");
    for (rule, served) in [(rule, fork.clone()), (t.rule("PEER-15.b"), inception)] {
        peer.assume(served);
        t.advance(RENEWAL).await?;
        rule.answers(signed_as(&t, peer, &fork), &[Answer::AnyRefusal]).await?;
        holds_pin(&t, &rule, &held).await?;
    }
    Ok(())
}

async fn renewed(t: Trial) -> Step {
    let (peer, rule) = (t.peer()?, t.rule("PEER-13.b"));
    let rotate = || {
        peer.assume(rotated(&peer.identity(), t.now()));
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
