//! An envelope is queued as often as any other, whatever happens between its queueings.

use hubcheck_wire::envelope::Envelope;
use hubcheck_wire::time::{DAY, HOUR, MINUTE};

use self::Between::*;
use super::post::*;
use crate::checks::prelude::*;
use crate::checks::relay::duplicates::{ENDLESS_DELIVERIES, withdraw_key};
use crate::checks::relay::steps::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Between {
    Collection,
    Retries,
    Confirmation,
    FetchedConfirmation,
    Revocation,
    Refusals,
    AnotherLane,
    AnotherSender,
    Departure,
    Hours,
}

pub(super) fn checks(via: Via) -> Vec<Check> {
    let table: [(_, &[_], &[_]); 4] = [
        ("retries", &[Retries, Refusals], ALL),
        ("confirmations", &[Confirmation, Revocation], ALL),
        ("other-ways", &[AnotherLane, AnotherSender, Departure], &[Entrance::Stranger]),
        ("time", &[FetchedConfirmation, Hours], &[Entrance::Contact]),
    ];
    let check = |(name, rows, lanes)| {
        let name = format!("queueings-are-counted-across-{name}");
        via.check(&name, move |t, via| story(t, via, rows, lanes)).proves(&["SEND-28.c"])
    };
    let again = via.check("queueings-are-counted-each-day", each_day).proves(&["SEND-28.c"]);
    table.map(check).into_iter().chain([again]).collect()
}

/// The count is known from upstream's code alone, so a plain envelope is the measure.
async fn measure(t: &Trial, via: Via, owner: &mut Agent) -> Step<(Letter, usize)> {
    // From the start of a UTC day, so that a hub may count by the calendar.
    live_through(t, owner, DAY - t.now() % DAY).await?;
    let plain = Letter::to(t, owner, Entrance::Contact);
    let usual = queueings(t, via, owner, &plain, Collection).await?;
    t.rule("SEND-28.c").within("queueings", usual as u64, 1..ENDLESS_DELIVERIES as u64)?;
    Ok((plain, usual))
}

async fn story(t: Trial, via: Via, rows: &[Between], lanes: &[Entrance]) -> Step {
    let mut bob = t.newcomer().await?;
    let (_, usual) = measure(&t, via, &mut bob).await?;
    // A hub that never queues an envelope twice has nothing to count.
    for &between in rows.iter().filter(|_| usual > 1) {
        for &lane in lanes {
            // Refills the buckets.
            t.advance(MINUTE).await?;
            let letter = Letter::to(&t, &bob, lane);
            let count = queueings(&t, via, &mut bob, &letter, between).await?;
            let rule = t.rule("SEND-28.c").case(format_args!("{between:?}, {lane:?}"));
            rule.equal("queueings, against a plain envelope's", count, usual)?;
        }
    }
    Ok(())
}

async fn each_day(t: Trial, via: Via) -> Step {
    let mut bob = t.newcomer().await?;
    let ((worn, usual), rule) = (measure(&t, via, &mut bob).await?, t.rule("SEND-28.c"));
    let brief = Envelope { exp: Some(t.now() + MINUTE), ..bob.envelope() };
    let brief = Letter::of(&bob, Entrance::Contact, brief, t.entropy().array());
    let count = queueings(&t, via, &mut bob, &brief, Collection).await?;
    rule.case("an envelope with an exp").within("queueings", count as u64, ..=usual as u64)?;
    if usual > 1 {
        live_through(&t, &mut bob, 2 * DAY).await?;
        let count = queueings(&t, via, &mut bob, &worn, Collection).await?;
        rule.case("two days later").equal("queueings", count, usual)?;
    }
    Ok(())
}

/// Sends copies of `letter` until one does not arrive, and counts those that did.
async fn queueings(
    t: &Trial,
    via: Via,
    owner: &mut Agent,
    letter: &Letter,
    between: Between,
) -> Step<usize> {
    let (mut post, mut letter) = (Post::open(t, via, owner).await?, letter.clone());
    for count in 0..ENDLESS_DELIVERIES {
        letter = letter.copy(t, owner);
        post.offer(&letter).await?;
        let ids = waiting_ids(owner).await?;
        if ids.is_empty() {
            return Ok(count);
        }
        // Once is enough, and a hub may allow many queueings.
        let between = if count == 0 || between.is_cheap() { between } else { Collection };
        match between {
            Retries => drop(post.offer(&letter).await?),
            Confirmation => drop(confirm(t, owner, &ids).await?),
            FetchedConfirmation => {
                t.send(status_query(json!(confirm(t, owner, &ids).await?))).await?;
                t.advance(2 * SWEEP_INTERVAL).await?;
            }
            Revocation => drop(t.call(owner.revocation(&[letter.cap_id])).await?),
            Refusals => {
                acknowledge(t, owner, &ids).await?;
                withdraw_key(t, owner).await?;
                post.offer(&letter).await?;
                owner.renew_keys().await?;
            }
            AnotherLane => letter.lane = ALL[count % ALL.len()],
            AnotherSender => {
                post = Post::open(t, Via::Client, &t.newcomer().await?).await?;
                letter.lane = Entrance::FirstContact;
            }
            Departure => {
                owner.leave().await?;
                owner.join().await?;
            }
            Hours => t.advance(12 * HOUR).await?,
            Collection => {}
        }
        acknowledge(t, owner, &ids).await?;
    }
    Ok(ENDLESS_DELIVERIES)
}

impl Between {
    fn is_cheap(self) -> bool {
        matches!(self, Retries | Confirmation | AnotherLane)
    }
}
