//! Sending, acknowledging and revoking, and the limits on them.

use hubcheck_client::operator::ActionKind;
use hubcheck_wire::access::Capability;
use hubcheck_wire::hpke::KemKey;
use hubcheck_wire::registry::Limit;

use super::super::disturbances::Disturbance::*;
use super::super::effects::Effects;
use super::super::feeds::{Feed, Reader};
use super::super::{CREDENTIALS, Change, LIMITS, MAIL, Offer, Order, Trace};
use super::{Author, Fate, Operation, operation};
use crate::checks::prelude::*;
use crate::checks::relay::steps::{letter, letter_of_size, random_text, status_query, write_under};

const PLACES: u64 = 2;
/// Ids beside the one that is revoked, so that six requests fill no round number of pages.
const MANY: u64 = 172;
const LETTER_BYTES: u64 = 1_000;

/// How a letter gets to the hub.
#[derive(Clone, Copy, PartialEq)]
enum Carriage {
    /// Each under a new capability of this class.
    Granted(Class),
    /// All under one capability of this class.
    OneGrant(Class),
    Session,
    Forward,
}

pub(super) fn operations() -> Vec<Operation> {
    use Carriage::*;
    use Class::{Contact, Stranger};
    let waiting = |operation: Operation| operation.with_fates(Fate::Stays, Fate::Ends);
    // A hub takes few first contacts a minute, so these do not pile up.
    let from_afar = |it| !matches!(it, PastAPage | PastTheLargestPage);
    vec![
        waiting(operation!(Relay, "letter", MAIL, letters, Granted(Contact))).followed().harmless(),
        waiting(operation!(Relay, "first-contact", MAIL, letters, Session))
            .followed()
            .only(from_afar)
            .needing(|check| check.operates(ActionKind::Admit)),
        waiting(operation!(Federation, "forward", MAIL, letters, Forward))
            .signed_by(Author::Peer)
            .followed()
            .only(from_afar)
            .needing(|check| check.peers(2)),
        operation!(Relay, "acknowledgement", MAIL, acknowledgements)
            .signed_by(Author::Owner)
            .with_fates(Fate::Stays, Fate::Open)
            .piling_up()
            .harmless(),
        operation!(Relay, "revocation", CREDENTIALS, revocations, 0)
            .signed_by(Author::Owner)
            .with_fates(Fate::Stays, Fate::Open),
        // An agent may revoke only so often, so its list grows by many ids at a time.
        operation!(Relay, "revocation-among-many", CREDENTIALS, revocations, MANY).contest(),
        // Each request opens another session, and a restart may end them all.
        operation!(Relay, "session", CREDENTIALS, sessions)
            .with_fates(Fate::Ends, Fate::Ends)
            .only(|it| matches!(it, RacesARotation | RacesADeparture)),
        operation!(Relay, "last-session", LIMITS, last_sessions)
            .contest_in_memory()
            .needing(|check| check.sets(Limit::SessionsPerHour, PLACES)),
        operation!(Relay, "last-revocation", LIMITS, last_revocations)
            .contest()
            .needing(|check| check.sets(Limit::Revocations, PLACES)),
        operation!(Relay, "last-place", LIMITS, last_letters, Granted(Contact))
            .contest()
            .needing(|check| check.sets(Limit::MailboxEnvelopes, PLACES)),
        operation!(Relay, "last-place-once-emptied", LIMITS, last_letters_once_emptied)
            .contest()
            .only(|it| it != RacesItsCopies)
            .needing(|check| check.sets(Limit::MailboxEnvelopes, PLACES)),
        operation!(Relay, "last-bytes", LIMITS, last_bytes, Contact)
            .contest()
            .needing(|check| check.sets(Limit::MailboxBytes, PLACES * LETTER_BYTES)),
        operation!(Relay, "last-bytes-for-strangers", LIMITS, last_bytes, Stranger)
            .contest()
            .needing(|check| check.sets(Limit::StrangerBytes, PLACES * LETTER_BYTES)),
        operation!(Relay, "last-place-for-strangers", LIMITS, last_letters, Session)
            .contest_in_memory()
            .needing(|check| check.sets(Limit::StrangerEnvelopes, PLACES)),
        operation!(Relay, "last-place-of-a-capability", LIMITS, last_letters, OneGrant(Stranger))
            .contest()
            .needing(|check| check.sets(Limit::StrangerCapEnvelopes, PLACES)),
        operation!(Relay, "last-token-of-a-capability", LIMITS, last_letters, OneGrant(Contact))
            .contest_in_memory()
            .needing(|check| check.frozen_clock().sets(Limit::ContactCapBurst, PLACES)),
        operation!(Relay, "last-token-of-a-sender", LIMITS, last_letters, Session)
            .contest_in_memory()
            .needing(|check| {
                let check = check.frozen_clock().operates(ActionKind::Admit);
                check.sets(Limit::SessionSendBurst, PLACES)
            }),
        // The bucket holds twice the rate (BOX-15).
        operation!(Relay, "last-first-contact", LIMITS, last_letters, Session)
            .contest_in_memory()
            .needing(|check| check.frozen_clock().sets(Limit::FirstContactsPerMinute, PLACES / 2)),
        operation!(Federation, "last-place-for-a-forward", LIMITS, last_letters, Forward)
            .contest()
            .needing(|check| check.peers(1).sets(Limit::MailboxEnvelopes, PLACES)),
    ]
}

async fn letters(
    t: &Trial,
    owner: &Agent,
    Order { count, .. }: Order,
    carriage: Carriage,
) -> Step<Offer> {
    let sender = if carriage == Carriage::Session { Some(t.newcomer().await?) } else { None };
    let (mut changes, mut bodies) = (Vec::new(), Vec::new());
    let mut capability = None;
    for _ in 0..count {
        let envelope = owner.envelope();
        let (first, way) = match (carriage, &sender) {
            (Carriage::Granted(class) | Carriage::OneGrant(class), _) => {
                let kept = capability.take().filter(|_| carriage == Carriage::OneGrant(class));
                let capability = capability.insert(kept.unwrap_or_else(|| owner.grant(class)));
                let parcel = Parcel::under(capability, &envelope);
                (parcel.body.clone(), parcel.send())
            }
            (_, Some(sender)) => {
                (Parcel::first_contact(&envelope).body, sender.first_contact(&envelope).await?)
            }
            (_, None) => {
                let (parcel, signer) =
                    (Parcel::first_contact(&envelope), t.peer()?.signer(t.hub()));
                (parcel.body.clone(), parcel.posted_to(Route::FedForward).signed_by(signer))
            }
        };
        // The same sealed bytes under another credential are the same letter (SEND-25).
        let second = Parcel::under(&owner.grant(Class::Contact), &envelope);
        changes
            .push(Change::by([way, second.send()]).leaving(Trace::DeliveriesLeft(second.send())));
        bodies.push(vec![first, second.body]);
    }
    Ok(Offer::of(changes, Effects::InFeed(Feed::Mailbox, bodies)))
}

/// A contact's copy would pass by most limits, so each letter has one way.
async fn last_letters(t: &Trial, owner: &Agent, order: Order, carriage: Carriage) -> Step<Offer> {
    let mut offer = letters(t, owner, order, carriage).await?;
    if carriage != Carriage::Forward {
        offer.changes.iter_mut().for_each(|change| change.ways.truncate(1));
    }
    Ok(offer.with_places(PLACES as usize))
}

/// Acknowledgements that race with their copies must free each place once.
async fn last_letters_once_emptied(t: &Trial, owner: &Agent, order: Order) -> Step<Offer> {
    let Offer { changes, .. } = acknowledgements(t, owner, Order::of(PLACES as usize)).await?;
    let acks: Vec<_> = changes.into_iter().flat_map(|change| change.ways).collect();
    t.race(acks.iter().flat_map(|ack| [ack.clone(), ack.clone()]).collect()).await?;
    owner.collect().await?;
    last_letters(t, owner, order, Carriage::Granted(Class::Contact)).await
}

async fn last_bytes(
    _: &Trial,
    owner: &Agent,
    Order { count, .. }: Order,
    class: Class,
) -> Step<Offer> {
    let parcels = (0..count).map(|_| letter_of_size(owner, class, LETTER_BYTES));
    let parcels: Vec<_> = parcels.collect::<Step<_>>()?;
    let changes = parcels.iter().map(|parcel| Change::by([parcel.send()])).collect();
    let bodies = parcels.into_iter().map(|parcel| vec![parcel.body]).collect();
    Ok(Offer::of(changes, Effects::InFeed(Feed::Mailbox, bodies)).with_places(PLACES as usize))
}

async fn acknowledgements(t: &Trial, owner: &Agent, Order { count, .. }: Order) -> Step<Offer> {
    let parcels: Vec<_> = (0..count).map(|_| letter(owner, Class::Contact)).collect();
    in_any_order!(for parcel in &parcels {
        t.call(parcel.send()).await?;
    });
    let mail = Reader::through(&Feed::Mailbox, t, owner).await?.mail;
    let change = |parcel: &Parcel| {
        let waiting = mail.iter().find(|mail| mail.envelope == parcel.body);
        let missing = || Stop::blocked("a prerequisite failed: a queued envelope is not polled");
        let (id, handle) = (waiting.ok_or_else(missing)?.id, random_text(t, 16));
        let ack = owner.ack(json!([{"id": id, "handle": handle, "dack": random_text(t, 80)}]));
        let query = status_query(json!([{"rid": random_text(t, 16), "handle": handle}]));
        Ok(Change::by([ack]).leaving(Trace::shown("confirmations", query, "\"done\"")))
    };
    let changes = parcels.iter().map(change).collect::<Step<_>>()?;
    Ok(Offer::of(changes, Effects::Deletions(parcels.into_iter().map(|it| it.body).collect())))
}

async fn revocations(
    t: &Trial,
    owner: &Agent,
    Order { count, .. }: Order,
    others: u64,
) -> Step<Offer> {
    let others = others.min((t.limit(Limit::Revocations) / count as u64).saturating_sub(1));
    let among_others =
        |id| (0..others).map(|_| t.entropy().array()).chain([id]).collect::<Vec<_>>();
    let capabilities: Vec<_> = (0..count).map(|_| owner.grant(Class::Contact)).collect();
    let change = |capability: &Capability| Change {
        users: vec![write_under(capability, owner), write_under(capability, owner)],
        ..Change::by([owner.revocation(&among_others(capability.id))])
    };
    Ok(Offer::of(capabilities.iter().map(change).collect(), Effects::Revocations(capabilities)))
}

async fn last_revocations(t: &Trial, owner: &Agent, order: Order) -> Step<Offer> {
    Ok(revocations(t, owner, order, 0).await?.with_places(PLACES as usize))
}

async fn sessions(t: &Trial, owner: &Agent, Order { count, .. }: Order) -> Step<Offer> {
    let keys: Vec<_> = (0..count).map(|_| t.entropy().with(KemKey::generate)).collect();
    let changes = keys.iter().map(|key| Change::by([owner.session_request(key)])).collect();
    Ok(Offer::of(changes, Effects::Sessions(keys)))
}

async fn last_sessions(t: &Trial, owner: &Agent, order: Order) -> Step<Offer> {
    Ok(sessions(t, owner, order).await?.with_places(PLACES as usize))
}
