//! An envelope that leaves a mailbox frees its own room, and no more, while others stay.

use hubcheck_wire::registry::Limit;

use super::steps::*;
use crate::checks::prelude::*;

/// The sizes of the envelopes that fill the room. The first one leaves.
const SIZES: [u64; 3] = [4_000, 3_000, 2_000];

/// What a limit measures, the mail that counts against it, and how more is refused.
#[derive(Clone, Copy)]
struct Room {
    in_bytes: bool,
    class: Class,
    refusal: Reason,
    rule: &'static str,
}

pub(super) fn checks() -> Vec<Check> {
    let whole = ("mailbox", Class::Contact, Reason::MailboxFull, "BOX-01.b");
    let share = ("strangers", Class::Stranger, Reason::StrangersBusy, "BOX-04");
    let table = [
        (whole, Limit::MailboxEnvelopes, false),
        (whole, Limit::MailboxBytes, true),
        (share, Limit::StrangerEnvelopes, false),
        (share, Limit::StrangerBytes, true),
    ];
    let check = |((topic, class, refusal, rule), limit, in_bytes)| {
        let room = Room { in_bytes, class, refusal, rule };
        let (unit, most) =
            if in_bytes { ("bytes", SIZES.iter().sum()) } else { ("place", SIZES.len() as u64) };
        Check::new(format!("relay/{topic}/ack-frees-its-own-{unit}"), move |t| frees(t, room))
            .proves(&["BOX-07.b", rule])
            .agents(1)
            .sets(limit, most)
    };
    table.map(check).into()
}

async fn frees(t: Trial, Room { in_bytes, class, refusal, rule }: Room) -> Step {
    let bob = t.agent().await?;
    let (edge, sized) = (t.rule(rule), |bytes| letter_of_size(&bob, class, bytes));
    let [freed, others @ .., smallest] = SIZES;
    let is_full = async |case: &str| {
        edge.case(case).refuses(sized(smallest)?.send().once(), refusal).await.map(drop)
    };
    let first = Waiting::holding(&t, &bob, sized(freed)?).await?;
    for bytes in others.into_iter().chain([smallest]) {
        queues(&edge, sized(bytes)?.send().once()).await?;
    }
    if class == Class::Stranger {
        let contact = Waiting::in_mailbox_of(&t, &bob).await?;
        t.call(bob.ack(json!([contact.bare()]))).await?;
        is_full("after a contact's envelope has left").await?;
    }

    t.call(bob.ack(json!([first.bare()]))).await?;
    if in_bytes {
        let larger = sized(freed + 1)?.send().once();
        edge.case("one byte more than has left").refuses(larger, refusal).await?;
    }
    queues(&t.rule("BOX-07.b").case("as much as has left"), sized(freed)?.send().once()).await?;
    is_full("once the room is taken again").await
}
