//! Revoking capabilities.

use hubcheck_wire::b64;
use hubcheck_wire::registry::{Bucket, Limit, bound, constant};
use hubcheck_wire::time::{DAY, MINUTE};

use super::expected_bucket::{ExpectedBucket, meets_limit};
use super::steps::*;
use crate::checks::prelude::*;

type Id = [u8; 16];

const MOST_IDS: usize = bound::MAILBOX_REVOKE_CAP_IDS_MAX_ITEMS;
const IDS_PER_TOKEN: usize = 100;
pub(super) const KEPT: u64 = constant::REVOCATION_LIFETIME_MS;
/// Ten times the small requests that upstream's bucket pays for.
const ENDLESS_REQUESTS: usize = 300;

pub(super) fn checks() -> Vec<Check> {
    let full = Check::new("relay/revoke/list-is-limited", list_is_limited)
        .proves(&["REVK-04.a", "REVK-04.b", "REVK-06.a"])
        .agents(1)
        .frozen_clock()
        .sets(Limit::Revocations, 5);
    vec![
        Check::new("relay/revoke/ends-a-capability", ends_capability)
            .proves(&["REVK-06.a", "CAP-21.b", "REVK-06.b"])
            .agents(2)
            .costs(Bucket::RefusedCapability, 2),
        Check::new("relay/revoke/counts-new-ids", counts)
            .proves(&["REVK-05", "REVK-06.a"])
            .agents(1)
            .costs(Bucket::RefusedCapability, 1),
        Check::new("relay/revoke/takes-1-to-1000-ids", id_count)
            .proves(&["REVK-02.a", "REVK-02.b", "REVK-06.a"])
            .agents(1)
            .costs(Bucket::RefusedCapability, 2),
        Check::new("relay/revoke/bad-id-refuses-all", bad_id).proves(&["REVK-03"]).agents(1),
        Check::new("relay/revoke/rate-is-limited", rate).proves(&["REVK-01.a"]).newcomers(),
        Check::new("relay/revoke/cost-grows-with-the-ids", costs)
            .proves(&["REVK-01.b"])
            .agents(2)
            .frozen_clock(),
        full.at_full_size(),
        full,
        Check::new("relay/revoke/lasts-31-days", lasts)
            .proves(&["REVK-07.a", "REVK-07.b"])
            .agents(1)
            .frozen_clock(),
        Check::new("relay/revoke/each-id-expires-on-its-own", expire_one_by_one)
            .proves(&["REVK-05", "REVK-07.a"])
            .agents(1)
            .frozen_clock(),
        Check::new("relay/revoke/outlasts-a-rotation", outlasts_rotation)
            .proves(&["REVK-06.a", "CAP-07"])
            .newcomers(),
        Check::new("relay/revoke/new-epoch-empties-the-list", new_epoch)
            .proves(&["REVK-08.a", "REVK-08.b"])
            .agents(1),
    ]
}

fn new_ids(t: &Trial, count: usize) -> Vec<Id> {
    (0..count).map(|_| t.entropy().array()).collect()
}

/// The request that writes to `owner` under a new capability with this id.
fn write_as(owner: &Agent, id: Id) -> Request {
    write_under(&grant_as(owner, Class::Contact, id), owner)
}

/// Revokes a new id, and returns `total`: a shared agent may have revoked others before.
async fn revoke_one(t: &Trial, owner: &Agent) -> Step<u64> {
    Ok(t.call(owner.revocation(&new_ids(t, 1))).await?.uint("/total")?)
}

/// Revokes `ids`, which has to give these `revoked` and `total`.
async fn revokes(rule: &Judge, owner: &Agent, ids: &[Id], counts: [u64; 2]) -> Step {
    let reply = rule.accepts(owner.revocation(ids)).await?;
    rule.detail().equal("revoked and total", [&reply["revoked"], &reply["total"]], counts)
}

async fn ends_capability(t: Trial) -> Step {
    let (bob, carol) = (t.agent().await?, t.agent().await?);
    let [contact, stranger, spared] =
        [Class::Contact, Class::Stranger, Class::Contact].map(|class| bob.grant(class));
    t.call(write_under(&contact, &bob)).await?;
    bob.collect().await?;
    t.call(bob.revocation(&[contact.id, stranger.id])).await?;

    let rule = t.rule("REVK-06.a").and("CAP-21.b");
    let revoked = [("used before", &contact), ("never used", &stranger)];
    let sends = revoked.map(|(name, capability)| (name, write_under(capability, &bob)));
    refuses_each(&rule, Reason::AccessInvalid, sends).await?;
    delivers(&rule, &bob, &[]).await?;
    queues(&rule.case("not revoked"), write_under(&spared, &bob)).await?;
    is_not_blocked(&t.rule("REVK-06.b"), write_as(&carol, contact.id)).await
}

async fn counts(t: Trial) -> Step {
    let bob = t.agent().await?;
    let (rule, before) = (t.rule("REVK-05"), revoke_one(&t, &bob).await?);
    let [a, b, c] = [(); 3].map(|()| t.entropy().array());
    let total = |added| before.saturating_add(added);
    revokes(&rule.case("one id twice"), &bob, &[a, b, a], [2, total(2)]).await?;
    revokes(&rule.case("one old, one new"), &bob, &[b, c], [1, total(3)]).await?;
    revokes(&rule.case("all old"), &bob, &[a, c], [0, total(3)]).await?;
    let rule = t.rule("REVK-06.a").case("revoked after an old id, and again");
    rule.refuses(write_as(&bob, c), Reason::AccessInvalid).await.map(drop)
}

async fn id_count(t: Trial) -> Step {
    let bob = t.agent().await?;
    let absent = bob.signed(Route::MailboxRevoke).json(json!({}));
    let faults = [("no cap_ids", absent), ("no ids", bob.revocation(&[]))];
    refuses_each(&t.rule("REVK-02.a"), Reason::BadRequest, faults).await?;
    let (rule, mut ids) = (t.rule("REVK-02.b"), new_ids(&t, MOST_IDS + 1));
    // Then the ends are the same for a hub that sorts them.
    ids.sort_unstable();
    rule.case("1001 ids").refuses(bob.revocation(&ids), Reason::BadRequest).await?;
    let reply = rule.case("1000 ids").accepts(bob.revocation(&ids[..MOST_IDS])).await?;
    rule.detail().equal("revoked", &reply["revoked"], MOST_IDS)?;
    let ends = [("the first of 1000", 0), ("the last of 1000", MOST_IDS - 1)];
    let sends = ends.map(|(name, index)| (name, write_as(&bob, ids[index])));
    refuses_each(&t.rule("REVK-06.a"), Reason::AccessInvalid, sends).await
}

async fn bad_id(t: Trial) -> Step {
    let bob = t.agent().await?;
    let (rule, good) = (t.rule("REVK-03"), t.entropy().array());
    let faults = misspellings(&t, 16).map(|(fault, text)| {
        let body = json!({"cap_ids": [b64::encode(good), text]});
        (fault, bob.signed(Route::MailboxRevoke).json(body))
    });
    refuses_each(&rule, Reason::BadRequest, faults).await?;
    let reply = t.call(bob.revocation(&[good])).await?;
    rule.case("nothing was written").equal("revoked", &reply["revoked"], 1)
}

async fn rate(t: Trial) -> Step {
    let bob = t.newcomer().await?;
    let requests = vec![bob.revocation(&new_ids(&t, MOST_IDS)); ENDLESS_REQUESTS];
    meets_limit(&t, &t.rule("REVK-01.a"), Reason::RateLimited, requests).await.map(drop)
}

async fn costs(t: Trial) -> Step {
    let (bob, carol) = (t.agent().await?, t.agent().await?);
    let (rule, expected) = (t.rule("REVK-01.b").detail(), ExpectedBucket::of(&t, Bucket::Revoke));
    let batch = |count| bob.revocation(&new_ids(&t, count)).once();
    // An empty list is refused at the price of one token, which makes it the unit of measure.
    expected.measure(&rule, || batch(0)).await?;
    let declared = if_declared(&t, "REVK-01.b", &Bucket::Revoke.limits());
    let small = carol.revocation(&new_ids(&t, 1)).once();
    declared.case("another agent").accepts(small.clone()).await?;
    // No request is free, whatever its price.
    let requests = vec![small; expected.size as usize];
    meets_limit(&t, &declared, Reason::RateLimited, requests).await?;

    for count in [1, IDS_PER_TOKEN, IDS_PER_TOKEN + 1, MOST_IDS, MOST_IDS + 1] {
        expected.refill().await?;
        t.send(batch(count)).await?;
        t.send(batch(1).body("{")).await?;
        let left = expected.size.saturating_sub(1 + count.div_ceil(IDS_PER_TOKEN) as u64);
        expected.has_tokens(&rule.case(format!("after {count} ids")), left, || batch(0)).await?;
    }
    let (rule, cost) = (rule.case("a full request"), 1 + (MOST_IDS / IDS_PER_TOKEN) as u64);
    let refusal = rule.refuses(batch(MOST_IDS), Reason::RateLimited).await?;
    rule.equal("Retry-After", refusal.retry_after(), expected.seconds_for(cost))?;

    expected.refill().await?;
    let endless = bob.revocation(&[]).json(json!({"cap_ids": vec![""; 100 * IDS_PER_TOKEN]}));
    let rule = rule.case("no request costs more than a full bucket");
    rule.refuses(endless.once(), Reason::BadRequest).await.map(drop)
}

async fn list_is_limited(t: Trial) -> Step {
    let mut bob = t.agent().await?;
    let (rule, room) = (t.rule("REVK-04.a"), t.limit(Limit::Revocations));
    let expected = ExpectedBucket::of(&t, Bucket::Revoke);
    let [old, last, surplus] = [(); 3].map(|()| t.entropy().array());
    t.call(bob.revocation(&[old])).await?;
    for batch in new_ids(&t, room.saturating_sub(2) as usize).chunks(MOST_IDS) {
        rule.accepts(bob.revocation(batch)).await?;
        expected.refill().await?;
    }
    let refusal =
        rule.refuses(bob.revocation(&[last, surplus]), Reason::RevocationListFull).await?;
    queues(&rule.case("nothing was written"), write_as(&bob, last)).await?;
    revokes(&rule.case("the last place"), &bob, &[old, last, last], [1, room]).await?;
    rule.refuses(bob.revocation(&[surplus]), Reason::RevocationListFull).await?;
    let sends = [("the oldest of a full list", old), ("its newest", last)];
    let sends = sends.map(|(name, id)| (name, write_as(&bob, id)));
    refuses_each(&t.rule("REVK-06.a"), Reason::AccessInvalid, sends).await?;
    revokes(&rule.case("already revoked"), &bob, &[old, last], [0, room]).await?;

    live_through(&t, &mut bob, KEPT + DAY).await?;
    revokes(&rule.case("the others have expired"), &bob, &[surplus], [1, 1]).await?;
    t.rule("REVK-04.b").on(&refusal).equal("Retry-After", refusal.retry_after(), USUAL_WAIT_SECONDS)
}

async fn lasts(t: Trial) -> Step {
    let mut bob = t.agent().await?;
    let id = t.entropy().array();
    let send = |owner: &Agent| write_as(owner, id);
    t.call(bob.revocation(&[id])).await?;
    live_through(&t, &mut bob, KEPT - MINUTE).await?;
    t.rule("REVK-07.a").refuses(send(&bob), Reason::AccessInvalid).await?;

    let rule = t.rule("REVK-07.b");
    revokes(&rule.case("repeated"), &bob, &[id], [0, 1]).await?;
    t.advance(MINUTE - 1).await?;
    rule.case("1 ms short of 31 days").refuses(send(&bob), Reason::AccessInvalid).await?;
    t.advance(1).await?;
    queues(&rule.detail().case("31 days old"), send(&bob)).await?;
    revokes(&rule.case("revoked anew"), &bob, &[id], [1, 1]).await?;
    rule.case("revoked anew").refuses(send(&bob), Reason::AccessInvalid).await.map(drop)
}

async fn expire_one_by_one(t: Trial) -> Step {
    let mut bob = t.agent().await?;
    let (gap, ids) = (2 * DAY, new_ids(&t, 3));
    for id in &ids {
        t.call(bob.revocation(&[*id])).await?;
        live_through(&t, &mut bob, gap).await?;
    }
    // Each count is taken a day after one id has expired, and a day before the next does.
    live_through(&t, &mut bob, KEPT + DAY - gap * ids.len() as u64).await?;
    let (rule, youngest) = (t.rule("REVK-05"), &ids[ids.len() - 1..]);
    let outlasting = t.rule("REVK-07.a").case("an older one has expired");
    outlasting.refuses(write_as(&bob, youngest[0]), Reason::AccessInvalid).await?;
    for (case, counts) in [("one", [0, 2]), ("two", [0, 1]), ("all", [1, 1])] {
        revokes(&rule.case(format!("{case} of three expired")), &bob, youngest, counts).await?;
        t.advance(gap).await?;
    }
    Ok(())
}

async fn outlasts_rotation(t: Trial) -> Step {
    let mut bob = t.newcomer().await?;
    let [revoked, spared] = [(); 2].map(|()| bob.grant(Class::Contact));
    t.call(bob.revocation(&[revoked.id])).await?;
    bob.rotate().await?;
    queues(&t.rule("CAP-07"), write_under(&spared, &bob)).await?;
    t.rule("REVK-06.a").refuses(write_under(&revoked, &bob), Reason::AccessInvalid).await.map(drop)
}

async fn new_epoch(t: Trial) -> Step {
    let mut bob = t.agent().await?;
    let before = revoke_one(&t, &bob).await?;
    bob.renew_keys().await?;
    let (rule, whole) = (t.rule("REVK-08.a"), before.saturating_add(1));
    rule.case("new keys, the same epoch").equal("total", revoke_one(&t, &bob).await?, whole)?;

    bob.start_mailbox_epoch().await?;
    let (total, whole) = (revoke_one(&t, &bob).await?, whole.saturating_add(1));
    rule.holds(total == 1 || total == whole, format_args!("total = 1 or {whole}"), total)?;
    t.rule("REVK-08.b").equal("total", total, 1)
}
