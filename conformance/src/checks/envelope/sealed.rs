//! One real message, from its sealing to the confirmation that its sender reads.

use hubcheck_client::Mail;
use hubcheck_wire::b64;
use hubcheck_wire::dack::{self, Outcome};
use hubcheck_wire::notice::Notice;
use hubcheck_wire::registry::Bucket;
use hubcheck_wire::seal::{self, Address, Credentials, Keyring, Message};

use crate::checks::prelude::*;
use crate::checks::relay::steps::{Session, queues, status_query};

const TEXT: &[u8] = b"hello from hubcheck";

pub(super) fn checks() -> Vec<Check> {
    vec![
        Check::new("envelope/sealed/message-arrives-and-is-confirmed", round_trip)
            .proves(&["DACK-11", "ENV-16.a", "ENV-17", "POLL-11.a", "STAT-07"])
            .agents(2)
            .costs(Bucket::Status, 2),
    ]
}

/// What the sender puts into a message to be recognised, with the notice of its latest poll.
async fn credentials(t: &Trial, sender: &Agent) -> Step<Credentials> {
    let poll = t.call(sender.poll(json!({}))).await?;
    if poll["key_state_notice"].is_null() {
        return Err(Stop::skipped(
            "the hub's poll brings no witness notice to seal a message with",
        ));
    }
    let notice = Notice::decode(&poll.binary("/key_state_notice")?);
    let notice = t.rule("POLL-11.a").verifies("a well-formed notice", notice)?;
    Ok(Credentials::new(&sender.identity, &notice, sender.key_set()))
}

async fn round_trip(t: Trial) -> Step {
    let (alice, bob) = (t.agent().await?, t.agent().await?);
    let (session, credentials) =
        (Session::proven(&t, &alice).await?, credentials(&t, &alice).await?);
    let sealed = t.entropy().with(|rng| {
        let message = Message::new(&alice.identity, credentials, bob.aid(), TEXT, t.now(), rng);
        let address = Address::new(bob.encryption_key().public());
        seal::seal(&message, alice.identity.key(), &address, rng)
    });
    let sealed = sealed.map_err(|fault| Stop::blocked(format!("a fault in hubcheck: {fault}")))?;
    let sent = queues(&t.rule("ENV-16.a"), session.send(&sealed.envelope)).await?;
    let handle = b64::encode(sealed.ack_key.handle());
    let query = status_query(json!([{"rid": sent["rid"], "handle": handle}]));
    let status = t.call(query.clone()).await?;
    t.rule("STAT-07").equal("state", &status["items"][0]["state"], "queued")?;

    let rule = t.rule("ENV-17");
    let mail = bob.mail().await?.pop().ok_or("an empty mailbox");
    let Mail { id, envelope } = rule.verifies("the envelope", mail)?;
    let keyring = Keyring::new(bob.aid(), std::slice::from_ref(bob.encryption_key()));
    let opened = rule.verifies("an envelope that opens", seal::open(&envelope, &keyring))?;
    rule.equal("the text", &opened.message.body, TEXT)?;
    let sender = opened.authenticate(&t.hub_kel()?, t.now());
    t.rule("POLL-11.a").verifies("a notice that vouches for the sender", sender)?;

    let dack = b64::encode(t.entropy().with(|rng| opened.ack_key.processed(rng)));
    let handle = b64::encode(opened.ack_key.handle());
    let rule = t.rule("DACK-11");
    rule.accepts(bob.ack(json!([{"id": id, "handle": handle, "dack": dack}]))).await?;
    let status = rule.accepts(query).await?;
    rule.equal("state", &status["items"][0]["state"], "done")?;
    let returned = rule.completes(status.binary("/items/0/dack"))?;
    let outcome = dack::verify(&returned, &[sealed.ack_key]).map(|read| read.outcome);
    rule.holds(
        outcome == Some(Outcome::Processed),
        "a dack that reads `processed`",
        format!("{outcome:?}"),
    )
}
