//! Mail waits for its own time, whatever it has been through and whatever else ends.

use hubcheck_wire::envelope::Envelope;
use hubcheck_wire::registry::Limit;
use hubcheck_wire::time::{DAY, HOUR, MINUTE};

use super::post::*;
use crate::checks::prelude::*;
use crate::checks::relay::duplicates::withdraw_key;
use crate::checks::relay::steps::*;

/// The longest life that every hub allows an `exp` (SEND-22).
const BRIEF: u64 = 10 * MINUTE;

pub(super) fn checks(via: Via) -> Vec<Check> {
    vec![
        via.check("mail-outlasts-what-brought-it", outlasts_credentials).proves(&["BOX-13.b"]),
        via.check("mail-waits-for-its-own-time", waits).proves(&["BOX-08", "SEND-24", "BOX-14.b"]),
        via.check("mail-ends-at-its-own-exp", expires).proves(&["POLL-08.a", "POLL-08.b"]),
        via.check("reader-sees-mail-that-comes-again", reader).proves(&["POLL-07", "ACK-05"]),
    ]
}

/// Leaves in each lane a letter that is new, one that was retried, and one each that came again
/// after a bare and a confirming acknowledgement. All are queued `gap` after the call.
async fn furnish(
    t: &Trial,
    via: Via,
    (sender, owner): (&Agent, &Agent),
    gap: u64,
) -> Step<(Post, Vec<Letter>)> {
    let (post, mut earlier) = (Post::open(t, via, sender).await?, Vec::new());
    for confirms in [false, true] {
        for &lane in ALL {
            let letter = Letter::to(t, owner, lane);
            post.deliver(&letter).await?;
            earlier.push(letter);
        }
        let ids = waiting_ids(owner).await?;
        if confirms {
            let queries = confirm(t, owner, &ids).await?;
            t.send(status_query(json!(queries.first().into_iter().collect::<Vec<_>>()))).await?;
        } else {
            acknowledge(t, owner, &ids).await?;
        }
    }
    t.advance(gap).await?;

    let (post, mut letters) = (Post::open(t, via, sender).await?, Vec::new());
    for letter in earlier {
        // Only upstream's code says that an acknowledged envelope is queued again (SEND-27).
        if t.send(post.carry(&letter)?).await?["status"] == "queued" {
            letters.push(letter);
        }
    }
    for &lane in ALL {
        let [new, retried] = [(); 2].map(|()| Letter::to(t, owner, lane));
        for letter in [&new, &retried] {
            post.deliver(letter).await?;
        }
        post.offer(&retried.copy(t, owner)).await?;
        letters.extend([new, retried]);
    }
    Ok((post, letters))
}

async fn outlasts_credentials(t: Trial, via: Via) -> Step {
    let (mut alice, mut bob) = (t.newcomer().await?, t.newcomer().await?);
    let (post, letters) = furnish(&t, via, (&alice, &bob), MINUTE).await?;
    let (rule, mail) = (t.rule("BOX-13.b"), parcels(&letters));

    let old = waiting_ids(&bob).await?;
    for it in letters.iter().rev().step_by(2).take(ALL.len()) {
        post.deliver(&Letter::of(&bob, it.lane, bob.envelope(), it.cap_id)).await?;
    }
    let mut new = waiting_ids(&bob).await?;
    new.retain(|id| !old.contains(id));
    confirm(&t, &bob, &new).await?;
    keeps(&rule.case("later mail under its credential is confirmed"), &bob, &mail).await?;

    t.call(bob.revocation(&letters.iter().map(|it| it.cap_id).collect::<Vec<_>>())).await?;
    keeps(&rule.case("its capability is revoked"), &bob, &mail).await?;
    withdraw_key(&t, &mut bob).await?;
    for letter in letters.iter().rev().take(2 * ALL.len()) {
        post.offer(letter).await?;
    }
    keeps(&rule.case("its key is withdrawn, and a copy is offered"), &bob, &mail).await?;
    alice.rotate().await?;
    alice.leave().await?;
    keeps(&rule.case("its sender has rotated and left"), &bob, &mail).await?;
    bob.start_mailbox_epoch().await?;
    bob.rotate().await?;
    t.advance((SWEEP_INTERVAL + MINUTE).min(t.limit(Limit::MailboxTtlMs) / 2)).await?;
    keeps(&rule.case("a new epoch, a rotation and a sweep"), &bob, &mail).await
}

async fn waits(t: Trial, via: Via) -> Step {
    let mut bob = t.newcomer().await?;
    let (post, mut letters) = furnish(&t, via, (&bob, &bob), 3 * HOUR).await?;
    let (start, kept) = (t.now(), t.limit(Limit::MailboxTtlMs));
    let lasting = Envelope { exp: Some(start + kept + DAY), ..bob.envelope() };
    let lasting = Letter::of(&bob, Entrance::Contact, lasting, t.entropy().array());
    if post.offer(&lasting).await? {
        letters.push(lasting);
    }

    // By then every session, capability, key, confirmation and count of queueings has ended.
    t.advance_to(start + kept.saturating_sub(MINUTE)).await?;
    let (rule, mail) = (t.rule("BOX-08").case("a minute before the time is up"), parcels(&letters));
    keeps(&rule, &bob, &mail).await?;
    bob.renew_keys().await?;
    let post = Post::open(&t, via, &bob).await?;
    for letter in &letters {
        post.offer(&letter.copy(&t, &bob)).await?;
    }
    keeps(&t.rule("SEND-24").case("copies of old mail"), &bob, &mail).await?;
    t.advance(DAY / 2).await?;
    keeps(&t.rule("BOX-14.b").case("half a day after the time is up"), &bob, &[]).await
}

async fn expires(t: Trial, via: Via) -> Step {
    let bob = t.newcomer().await?;
    let (post, mut brief, mut lasting) = (Post::open(&t, via, &bob).await?, Vec::new(), Vec::new());
    let until = |lane, cap_id, life| {
        Letter::of(&bob, lane, Envelope { exp: Some(t.now() + life), ..bob.envelope() }, cap_id)
    };
    for &lane in ALL {
        let again = until(lane, t.entropy().array(), MINUTE);
        post.deliver(&again).await?;
        brief.push(again);
    }
    bob.collect().await?;
    for again in &brief {
        let retried = until(again.lane, again.cap_id, MINUTE);
        let later = until(again.lane, again.cap_id, BRIEF);
        let timeless = Letter::of(&bob, again.lane, bob.envelope(), again.cap_id);
        for letter in [again, &retried, &retried] {
            post.offer(letter).await?;
        }
        post.deliver(&timeless).await?;
        lasting.push(timeless);
        if post.offer(&later).await? {
            lasting.push(later);
        }
    }
    t.advance(BRIEF - MINUTE).await?;
    for letter in &brief {
        post.offer(letter).await?;
    }
    let rule = t.rule("POLL-08.a").and("POLL-08.b");
    keeps(&rule.case("the briefest have expired"), &bob, &parcels(&lasting)).await?;
    t.advance(2 * MINUTE).await?;
    lasting.retain(|letter| letter.envelope.exp.is_none());
    keeps(&rule.case("every exp has passed"), &bob, &parcels(&lasting)).await
}

async fn reader(t: Trial, via: Via) -> Step {
    let mut bob = t.newcomer().await?;
    let letters: Vec<_> = ALL.iter().map(|&lane| Letter::to(&t, &bob, lane)).collect();
    let mut seen = Vec::new();
    for past in ["none", "confirmed", "dropped by age", "dropped with its owner"] {
        match past {
            "confirmed" => drop(confirm(&t, &bob, &seen).await?),
            "dropped by age" => {
                live_through(&t, &mut bob, t.limit(Limit::MailboxTtlMs) + DAY).await?;
            }
            "dropped with its owner" => {
                bob.leave().await?;
                bob.join().await?;
            }
            _ => {}
        }
        let (post, mut mail) = (Post::open(&t, via, &bob).await?, Vec::new());
        for copy in letters.iter().map(|letter| letter.copy(&t, &bob)) {
            if t.send(post.carry(&copy)?).await?["status"] == "queued" {
                mail.push(copy.parcel);
            }
        }
        let cursor = json!({"after_id": seen.iter().max().unwrap_or(&0)});
        pages_through(&t.rule("POLL-07").case(past), &bob, cursor, &mail).await?;
        acknowledge(&t, &bob, &seen).await?;
        keeps(&t.rule("ACK-05").case(format!("{past}, by its old id")), &bob, &mail).await?;
        seen.extend(waiting_ids(&bob).await?);
    }
    Ok(())
}
