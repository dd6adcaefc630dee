//! Restarts: work that is cut off, what is lost, and the rotation of the hub's key.

use std::time::Duration;

use hubcheck_client::operator::{Action, Operator};
use hubcheck_client::{Error, Payment, Request, TransportError};
use hubcheck_reference_hub::Hub;
use hubcheck_wire::kel::Kel;
use hubcheck_wire::registry::{Reason, Route};

use crate::money::{funded, peers};
use crate::support::{START, config, in_memory, joined};

const CRASH: Action = Action::Restart { crash: true };

#[tokio::test(start_paused = true)]
async fn a_settlement_that_is_cut_off_goes_unanswered_and_a_retry_completes_it_once() {
    let [(ledger_hub, _), (entry_hub, to_ledger)] = peers().await;
    let payer = funded(&ledger_hub, "payer", 100).await;
    let payee = joined(&in_memory(&entry_hub), "payee").await;
    let settlement = payer.payment(payee.aid(), 30).settle();
    let balances = || (ledger_hub.books().balances, entry_hub.books().balances);

    *to_ledger.loses.lock() = Some(Route::FedSettle);
    let (cut_off, _) = tokio::join!(payee.call(settlement.clone().once()), async {
        tokio::time::sleep(Duration::from_millis(1)).await;
        entry_hub.perform(CRASH).await.unwrap()
    });
    assert!(matches!(cut_off, Err(Error::NoAnswer { cause: TransportError::Broken(_), .. })));
    assert_eq!(balances(), (70, 0));
    for _ in 0..2 {
        assert_eq!(payee.call(settlement.clone()).await.unwrap()["success"], true);
        assert_eq!(balances(), (70, 30));
    }
}

#[tokio::test]
async fn mail_survives_while_sessions_and_requests_of_the_same_millisecond_do_not() {
    let hub = Hub::new(config(1));
    let line = in_memory(&hub);
    let (alice, bob) = (joined(&line, "alice").await, joined(&line, "bob").await);
    alice.call(alice.first_contact(&bob.envelope()).await.unwrap()).await.unwrap();
    let in_old_session = alice.first_contact(&bob.envelope()).await.unwrap();
    hub.perform(Action::AdvanceClock { ms: 1_000 }).await.unwrap();
    let read =
        bob.signer().sign_at(Request::about(Route::Balance, bob.aid()), START + 1_000).once();
    assert!(line.send(read.clone()).await.unwrap().is_ok());

    hub.perform(CRASH).await.unwrap();
    assert_eq!(line.send(read).await.unwrap().reason(), Some(Reason::TsStale));
    assert_eq!(line.send(in_old_session).await.unwrap().status(), 401);
    assert_eq!(bob.mail().await.unwrap().len(), 1);
}

#[tokio::test]
async fn a_receipt_keeps_its_bytes_and_verifies_after_a_rotation() {
    let hub = Hub::new(config(1));
    let alice = funded(&hub, "alice", 10).await;
    let receipt = async |payment: &Payment| {
        Payment::receipt_in(&alice.call(payment.settle()).await.unwrap()).unwrap()
    };
    let (early, late) = (alice.payment(alice.aid(), 1), alice.payment(alice.aid(), 2));
    let first = receipt(&early).await;

    hub.perform(Action::RotateKey).await.unwrap();
    let identity = alice.call(Request::to(Route::HubIdentity)).await.unwrap();
    let kel = Kel::decode_for(hub.aid(), &identity.binary("/kel").unwrap()).unwrap();
    assert_eq!(receipt(&early).await.encode(), first.encode());
    assert_eq!(first.verify(&kel, START).unwrap().seq, 0);
    assert_eq!(receipt(&late).await.verify(&kel, START).unwrap().seq, 1);
}
