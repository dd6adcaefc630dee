//! Each limit on a mailbox counts just the mail that waits there, however the rest has left.

use hubcheck_wire::registry::Limit;
use hubcheck_wire::time::{DAY, MINUTE};

use super::post::*;
use crate::checks::prelude::*;
use crate::checks::relay::steps::*;

const PLACES: usize = 4;
const CIPHERTEXT_BYTES: usize = 4_000;
/// Holds [`PLACES`] envelopes, and not one more.
const BYTES: u64 = 19_900;
const RULE: &str = "BOX-07.c";

/// The lanes that count against a limit, and how it refuses.
#[derive(Clone, Copy)]
struct Bound {
    lanes: &'static [Entrance],
    refusal: Reason,
    per_capability: bool,
}

struct FilledMailbox {
    t: Trial,
    post: Post,
    bound: Bound,
    /// Both owners issue it, which shows a count that is not keyed by the owner.
    cap_id: [u8; 16],
}

pub(super) fn checks(via: Via) -> Vec<Check> {
    let whole = Bound { lanes: ALL, refusal: Reason::MailboxFull, per_capability: false };
    let share = Bound { lanes: STRANGERS, refusal: Reason::StrangersBusy, ..whole };
    let one = Bound { lanes: &[Entrance::Stranger], per_capability: true, ..share };
    let table = [
        ("mailbox-count", Limit::MailboxEnvelopes, PLACES as u64, whole),
        ("mailbox-bytes", Limit::MailboxBytes, BYTES, whole),
        ("share-count", Limit::StrangerEnvelopes, PLACES as u64, share),
        ("share-bytes", Limit::StrangerBytes, BYTES, share),
        ("capability-count", Limit::StrangerCapEnvelopes, PLACES as u64, one),
    ];
    let check = |(name, limit, value, bound)| {
        let name = format!("{name}-follows-the-mail");
        via.check(&name, move |t, via| story(t, via, bound)).proves(&[RULE]).sets(limit, value)
    };
    table.map(check).into()
}

async fn story(t: Trial, via: Via, bound: Bound) -> Step {
    let (mut bob, carol) = (t.newcomer().await?, t.newcomer().await?);
    let post = Post::open(&t, via, &carol).await?;
    let mut scene = FilledMailbox { t: t.clone(), post, bound, cap_id: t.entropy().array() };
    scene.has_room("at first", &carol, PLACES).await?;
    let letters = scene.has_room("beside a full neighbour", &bob, PLACES).await?;

    // One envelope stays, since an empty mailbox may start its counts anew.
    let leaving = async |owner: &Agent| {
        Step::Ok(waiting_ids(owner).await?.into_iter().take(PLACES - 1).collect::<Vec<_>>())
    };
    let ids = leaving(&bob).await?;
    confirm(&t, &bob, &[&ids[..], &ids[..]].concat()).await?;
    acknowledge(&t, &bob, &ids).await?;
    for letter in letters.iter().skip(1).chain(letters.last()) {
        scene.post.offer(letter).await?;
    }
    let free = PLACES.saturating_sub(waiting_ids(&bob).await?.len());
    scene.has_room("after confirmations, repeats and retries", &bob, free).await?;
    acknowledge(&t, &bob, &leaving(&bob).await?).await?;
    scene.has_room("after mail that came twice has left", &bob, PLACES - 1).await?;

    bob.leave().await?;
    bob.join().await?;
    let free = PLACES.saturating_sub(waiting_ids(&bob).await?.len());
    scene.has_room("after leaving and returning", &bob, free).await?;
    scene.has_room("the neighbour", &carol, 0).await?;
    if !bound.per_capability {
        t.call(bob.revocation(&[scene.cap_id])).await?;
        scene.cap_id = t.entropy().array();
        scene.has_room("after a revocation", &bob, 0).await?;
    }

    let kept = t.limit(Limit::MailboxTtlMs);
    let gap = (3 * DAY).min(kept / 2);
    live_through(&t, &mut bob, gap).await?;
    scene.post = Post::open(&t, via, &bob).await?;
    scene.has_room("once the credentials have expired", &bob, 0).await?;
    acknowledge(&t, &bob, waiting_ids(&bob).await?.get(..1).unwrap_or_default()).await?;
    scene.has_room("after old mail has left", &bob, 1).await?;
    live_through(&t, &mut bob, kept - gap / 2).await?;
    scene.post = Post::open(&t, via, &bob).await?;
    scene.has_room("after mail was dropped by age", &bob, PLACES - 1).await.map(drop)
}

impl FilledMailbox {
    /// Exactly `places` more envelopes fit. Returns them.
    async fn has_room(&self, case: &str, owner: &Agent, places: usize) -> Step<Vec<Letter>> {
        // Refills the buckets.
        self.t.advance(MINUTE).await?;
        let (rule, lanes) = (self.t.rule(RULE).case(case), self.bound.lanes);
        let to =
            |&lane| Letter::of(owner, lane, owner.envelope_holding(CIPHERTEXT_BYTES), self.cap_id);
        let letters: Vec<_> = lanes.iter().cycle().take(places).map(to).collect();
        for letter in &letters {
            rule.accepts(self.post.carry(letter)?).await?;
        }
        for surplus in lanes.iter().map(to) {
            rule.refuses(self.post.carry(&surplus)?, self.bound.refusal).await?;
        }
        Ok(letters)
    }
}
