//! Steps that read a mailbox, to see what a request has really done.

use std::fmt::Display;

use hubcheck_client::{Error, Mail};
use hubcheck_wire::b64;
use hubcheck_wire::hash::sha256;
use serde_json::Value;

use crate::checks::prelude::*;

/// The mailbox holds these parcels, byte for byte, in any order, and no others. Empties it.
pub async fn delivers(rule: &Judge, owner: &Agent, parcels: &[Parcel]) -> Step {
    match owner.collect().await {
        Err(Error::Malformed { reply, wanted }) => {
            rule.on(&reply).holds(false, wanted, "mail that cannot be read")
        }
        mail => are_the_same(rule, &mail?, parcels),
    }
}

/// The same for a mailbox that stays as it is.
pub async fn keeps(rule: &Judge, owner: &Agent, parcels: &[Parcel]) -> Step {
    pages_through(rule, owner, json!({}), parcels).await.map(drop)
}

/// A reader that begins with the poll `body` and follows `more` finds just these parcels. Returns
/// the `after_id` that it would go on from.
pub async fn pages_through(
    rule: &Judge,
    owner: &Agent,
    mut body: Value,
    parcels: &[Parcel],
) -> Step<u64> {
    let mut mail = Vec::new();
    // Enough for one envelope a page, and an empty page before each.
    for _ in 0..=2 * parcels.len() {
        let page = owner.call(owner.poll(body.clone())).await?;
        mail.extend(Mail::of(&page)?);
        if let Some(last) = mail.iter().map(|it| it.id).max() {
            body["after_id"] = last.into();
        }
        if page["more"] != true || mail.len() > parcels.len() {
            break;
        }
    }
    are_the_same(rule, &mail, parcels)?;
    Ok(body["after_id"].as_u64().unwrap_or_default())
}

/// Sends `parcel` to an empty mailbox. The hub may refuse it, but not accept and lose it.
pub async fn arrives_if_accepted(rule: &Judge, owner: &Agent, parcel: Parcel) -> Step {
    let accepted = rule.accepts(parcel.send()).await?.is_ok();
    delivers(rule, owner, accepted.then_some(parcel).as_slice()).await
}

/// Each named send to an empty mailbox has to be refused with `reason`. Where a hub may be more
/// lenient than `rule`, it still keeps nothing but what it has accepted (SEND-30).
pub async fn turns_away(
    t: &Trial,
    rule: &Judge,
    reason: Reason,
    owner: &Agent,
    cases: impl IntoIterator<Item = (impl Display, Request)>,
) -> Step {
    let cases: Vec<_> = cases.into_iter().map(|(name, it)| (rule.case(name), it)).collect();
    let accepted = parking_lot::Mutex::new(Vec::new());
    in_any_order!(for (rule, request) in cases {
        let reply = rule.refuses(request, reason).await?;
        accepted.lock().extend(fingerprints(reply.is_ok().then(|| &reply.request().body)));
    });
    let accepted = accepted.into_inner();
    let mut others = fingerprints(owner.collect().await?.iter().map(|mail| &mail.envelope));
    others.retain(|it| !accepted.contains(it));
    t.rule("SEND-30").equal("envelopes waiting that were not accepted", others.len(), 0)
}

/// Short names for envelopes of any size.
pub fn fingerprints(envelopes: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<String> {
    envelopes.into_iter().map(|bytes| b64::encode(sha256(&[bytes.as_ref()]))).collect()
}

fn are_the_same(rule: &Judge, mail: &[Mail], parcels: &[Parcel]) -> Step {
    let mut found = fingerprints(mail.iter().map(|mail| &mail.envelope));
    let mut sent = fingerprints(parcels.iter().map(|parcel| &parcel.body));
    found.sort();
    sent.sort();
    rule.equal("envelopes waiting", found.len(), sent.len())?;
    rule.equal("SHA-256 of each envelope", found, sent)
}
