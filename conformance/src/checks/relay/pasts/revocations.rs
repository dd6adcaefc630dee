//! A revocation holds for its own time and in its owner's list, whatever became of the id before.

use hubcheck_wire::registry::Limit;
use hubcheck_wire::time::{DAY, HOUR};

use super::post::*;
use crate::checks::prelude::*;
use crate::checks::relay::revoke::KEPT;
use crate::checks::relay::steps::*;

type Id = [u8; 16];

const PLACES: u64 = 2;

pub(super) fn checks(via: Via) -> Vec<Check> {
    let mut checks = vec![
        via.check("revocation-needs-no-key-set", without_keys).proves(&["REVK-06.a"]),
        via.check("revocation-lasts-its-own-time", own_time).proves(&["REVK-07.a"]),
    ];
    if via == Via::Client {
        let lists = via.check("each-owner-has-a-revocation-list", |t, _| own_list(t));
        checks.push(lists.proves(&["REVK-04.a"]).sets(Limit::Revocations, PLACES));
    }
    checks
}

/// Capabilities of either class with this id admit nothing.
async fn is_revoked(t: &Trial, rule: &Judge, via: Via, owner: &Agent, id: Id) -> Step {
    let post = Post::open(t, via, owner).await?;
    for &lane in CAPABILITIES {
        let letter = Letter::of(owner, lane, owner.envelope(), id);
        rule.refuses(post.carry(&letter)?, Reason::AccessInvalid).await?;
    }
    Ok(())
}

async fn without_keys(t: Trial, via: Via) -> Step {
    let (mut bob, rule) = (t.applicant().await?, t.rule("REVK-06.a"));
    let [first, second, third] = [(); 3].map(|()| t.entropy().array());
    bob.register(json!({})).await?;
    t.call(bob.revocation(&[first])).await?;
    bob.renew_keys().await?;
    is_revoked(&t, &rule.case("before the first key set"), via, &bob, first).await?;

    bob.start_mailbox_epoch().await?;
    t.call(bob.revocation(&[first])).await?;
    bob.identity.rotate(Some(t.hub().aid()), t.now());
    t.call(bob.push()).await?;
    t.call(bob.revocation(&[second])).await?;
    bob.renew_keys().await?;
    is_revoked(&t, &rule.case("again in a later epoch"), via, &bob, first).await?;
    is_revoked(&t, &rule.case("between a rotation and its keys"), via, &bob, second).await?;

    t.advance(3 * DAY).await?;
    t.call(bob.revocation(&[third])).await?;
    bob.renew_keys().await?;
    is_revoked(&t, &rule.case("while every key had expired"), via, &bob, third).await
}

async fn own_time(t: Trial, via: Via) -> Step {
    let (mut bob, mut carol) = (t.newcomer().await?, t.newcomer().await?);
    let [theirs, left, emptied, expired] = [(); 4].map(|()| t.entropy().array());
    t.call(bob.revocation(&[expired])).await?;
    carol.mail().await?;
    live_through(&t, &mut bob, KEPT + DAY).await?;
    t.call(carol.revocation(&[theirs])).await?;
    t.call(bob.revocation(&[left])).await?;
    bob.leave().await?;
    bob.join().await?;
    t.call(bob.revocation(&[emptied])).await?;
    bob.start_mailbox_epoch().await?;
    live_through(&t, &mut bob, 2 * DAY).await?;

    t.call(bob.revocation(&[theirs])).await?;
    let mut held = vec![("another owner revoked it earlier", theirs)];
    let pasts = [
        ("revoked before leaving too", left),
        ("revoked in the last epoch too", emptied),
        ("revoked a month before too", expired),
    ];
    for (past, id) in pasts {
        // Where the earlier one still stands, repeating it does not extend it (REVK-07, REVK-08).
        if t.call(bob.revocation(&[id])).await?["revoked"] == 1 {
            held.push((past, id));
        }
    }
    live_through(&t, &mut bob, KEPT - HOUR).await?;
    carol.renew_keys().await?;
    t.call(carol.revocation(&[t.entropy().array()])).await?;
    for (past, id) in held {
        is_revoked(&t, &t.rule("REVK-07.a").case(past), via, &bob, id).await?;
    }
    Ok(())
}

async fn own_list(t: Trial) -> Step {
    let (mut bob, mut carol) = (t.newcomer().await?, t.newcomer().await?);
    let ids: [Id; PLACES as usize] = std::array::from_fn(|_| t.entropy().array());
    let is_full = async |case: &str, owner: &Agent| {
        let surplus = owner.revocation(&[t.entropy().array()]).once();
        t.rule("REVK-04.a").case(case).refuses(surplus, Reason::RevocationListFull).await.map(drop)
    };
    let fills = async |case: &str, owner: &Agent| {
        for id in ids {
            t.rule("REVK-04.a").case(case).accepts(owner.revocation(&[id, id]).once()).await?;
        }
        is_full(case, owner).await
    };
    fills("the first owner", &bob).await?;
    fills("beside a full list", &carol).await?;
    carol.start_mailbox_epoch().await?;
    fills("in a new epoch", &carol).await?;
    carol.leave().await?;
    carol.join().await?;
    fills("after leaving and returning", &carol).await?;
    is_full("after another's list was emptied", &bob).await?;
    live_through(&t, &mut bob, KEPT - DAY).await?;
    is_full("a day before its ids expire", &bob).await?;
    live_through(&t, &mut bob, 2 * DAY).await?;
    fills("after its ids have expired", &bob).await
}
