//! What let an envelope in once lets in nothing after it has ended, not even that envelope.

use hubcheck_wire::registry::constant;
use hubcheck_wire::time::{DAY, HOUR};

use self::End::*;
use super::post::*;
use crate::checks::prelude::*;
use crate::checks::relay::duplicates::withdraw_key;
use crate::checks::relay::steps::*;

const SESSIONS: &[Entrance] = &[Entrance::FirstContact];

#[derive(Clone, Copy, PartialEq)]
enum End {
    Revocation,
    Epoch,
    CapabilityExpiry,
    SessionExpiry,
    Rotation,
    KeyWithdrawal,
    KeyExpiry,
}

pub(super) fn checks(via: Via) -> Vec<Check> {
    let table = [
        ("a-revoked-capability", Revocation, CAPABILITIES, "REVK-06.a", Reason::AccessInvalid),
        ("an-earlier-epoch", Epoch, CAPABILITIES, "CAP-17.b", Reason::AccessInvalid),
        ("an-expired-capability", CapabilityExpiry, CAPABILITIES, "CAP-19", Reason::AccessInvalid),
        ("an-expired-session", SessionExpiry, SESSIONS, "SEND-07.a", Reason::SessionInvalid),
        ("an-ended-session", Rotation, SESSIONS, "SESS-09.a", Reason::SessionInvalid),
        ("a-withdrawn-key", KeyWithdrawal, ALL, "SEND-31.a", Reason::KidStale),
        ("an-expired-key", KeyExpiry, ALL, "SEND-32.b", Reason::KidStale),
    ];
    let rows =
        table.into_iter().filter(|row| via == Via::Client || row.4 != Reason::SessionInvalid);
    let check = |(name, end, lanes, rule, reason)| {
        let story = move |t, via| story(t, via, end, lanes, (rule, reason));
        via.check(&format!("{name}-serves-no-more"), story).proves(&[rule, "SEND-30"])
    };
    rows.map(check).collect()
}

async fn story(
    t: Trial,
    via: Via,
    end: End,
    lanes: &[Entrance],
    (rule, reason): (&'static str, Reason),
) -> Step {
    let mut bob = t.newcomer().await?;
    let (mut post, mut letters) = (Post::open(&t, via, &bob).await?, Vec::new());
    for &lane in lanes {
        let envelopes = [bob.envelope(), bob.envelope()];
        let [first, next] = Letter::sharing(&bob, lane, envelopes, t.entropy().array());
        post.deliver(&first).await?;
        letters.extend([("the same envelope", first), ("a new envelope", next)]);
    }
    bob.collect().await?;

    match end {
        Revocation => {
            let ids: Vec<_> = letters.iter().map(|(_, letter)| letter.cap_id).collect();
            t.call(bob.revocation(&ids)).await?;
        }
        Epoch => drop(bob.start_mailbox_epoch().await?),
        CapabilityExpiry => live_through(&t, &mut bob, DAY + HOUR).await?,
        SessionExpiry => t.advance(2 * constant::SESSION_LIFETIME_MS).await?,
        Rotation => bob.rotate().await?,
        KeyWithdrawal => withdraw_key(&t, &mut bob).await?,
        KeyExpiry => {
            let last = bob.key_set().keys.iter().map(|key| key.not_after).max();
            t.advance_to(last.unwrap_or_default() + 3 * HOUR).await?;
            post = Post::open(&t, via, &bob).await?;
            letters.iter_mut().for_each(|(_, letter)| *letter = letter.copy(&t, &bob));
        }
    }
    for (name, letter) in &letters {
        let (rule, request) = (t.rule(rule), post.carry(letter)?);
        let rule = rule.case(format_args!("{name}, {:?}", letter.lane));
        let reply = t.send(request).await?;
        // A hub may remember an acknowledged envelope, and look at the `kid` only after that.
        if reason != Reason::KidStale || reply["status"] != "duplicate" {
            rule.answered(&reply, &[reason.into()])?;
        }
    }
    keeps(&t.rule("SEND-30"), &bob, &[]).await
}
