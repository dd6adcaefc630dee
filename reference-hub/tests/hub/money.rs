//! The books, which no route shows, and epochs that are published without a timer.

use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use bytes::Bytes;
use hubcheck_client::operator::{Action, Operator, OperatorError};
use hubcheck_client::{Agent, Request, Transport, TransportError};
use hubcheck_reference_hub::{Books, Hub};
use hubcheck_wire::payment::MOST_CREDITS;
use hubcheck_wire::registry::Route;
use hubcheck_wire::supply::Record;
use hubcheck_wire::time::{DAY, HOUR};
use parking_lot::Mutex;
use serde_json::json;

use crate::support::{START, config, in_memory, joined};

/// The way to one other hub, on which the next answer from a route can be lost.
#[derive(Default)]
pub struct Line {
    far_end: OnceLock<Hub>,
    pub loses: Mutex<Option<Route>>,
}

#[async_trait]
impl Transport for Line {
    async fn send(
        &self,
        request: http::Request<Bytes>,
    ) -> Result<http::Response<Bytes>, TransportError> {
        let path = request.uri().path();
        let lost = self.loses.lock().take_if(|route| route.path() == path);
        let answer = self.far_end.get().unwrap().send(request).await;
        if lost.is_some() {
            std::future::pending::<()>().await;
        }
        answer
    }
}

/// Two peers, each with its line to the other.
pub async fn peers() -> [(Hub, Arc<Line>); 2] {
    let hubs = [1, 2].map(|seed| {
        let (mut config, line) = (config(seed), Arc::new(Line::default()));
        config.federation.transport = line.clone();
        (Hub::new(config), line)
    });
    for ((hub, line), (other, _)) in hubs.iter().zip(hubs.iter().rev()) {
        line.far_end.get_or_init(|| other.clone());
        let (aid, endpoint) = (other.aid().into(), "http://peer.invalid".into());
        let listed = hub.perform(Action::AddPeer { aid, endpoint }).await;
        listed.unwrap();
    }
    hubs
}

pub async fn funded(hub: &Hub, name: &str, amount: u64) -> Agent {
    let agent = joined(&in_memory(hub), name).await;
    grant(hub, &agent, amount).await.unwrap();
    agent
}

async fn grant(hub: &Hub, agent: &Agent, amount: u64) -> Result<(), OperatorError> {
    let aid = agent.aid().to_owned();
    hub.perform(Action::Grant { aid, amount }).await.map(drop)
}

async fn advance(hub: &Hub, ms: u64) {
    hub.perform(Action::AdvanceClock { ms }).await.unwrap();
}

async fn chain(hub: &Hub) -> Vec<Record> {
    let reply = in_memory(hub).send(Request::to(Route::Issuance)).await;
    let reply = reply.unwrap();
    let record = |at| Record::decode(&reply.binary(&format!("/entries/{at}/record")).unwrap());
    let count = reply.list("/entries").unwrap().len();
    (0..count).map(|at| record(at).unwrap()).collect()
}

#[tokio::test]
async fn one_jump_publishes_what_hourly_steps_do() {
    let mut chains = Vec::new();
    for step in [HOUR, 16 * DAY] {
        let hub = Hub::new(config(1));
        let alice = funded(&hub, "alice", 100).await;
        for _ in 1..20 {
            let redemption = alice.payment(hub.aid(), 1).redeem("");
            alice.call(redemption).await.unwrap();
        }
        for _ in 0..16 * DAY / step {
            advance(&hub, step).await;
        }
        chains.push(chain(&hub).await);
    }
    assert_eq!(chains[0], chains[1]);
    let summary = |it: &Record| ((it.published_at - START) / HOUR, it.epoch.outstanding);
    let published: Vec<_> = chains[0].iter().map(summary).collect();
    assert_eq!(published, [(24, 81), (8 * 24, 81), (15 * 24, 81)]);
}

#[tokio::test]
async fn a_clock_set_back_publishes_no_day_twice() {
    let hub = Hub::new(config(1));
    funded(&hub, "alice", 5).await;
    advance(&hub, 7 * DAY).await;
    let (now_ms, frozen) = (START, true);
    let rewound = hub.perform(Action::SetClock { now_ms, frozen }).await;
    rewound.unwrap();
    advance(&hub, 14 * DAY).await;
    let [first, second] = &chain(&hub).await[..] else {
        panic!("not two epochs");
    };
    assert!(first.follows(None) && second.follows(Some(first)));
}

#[tokio::test]
async fn a_redemption_gives_no_room_back() {
    let hub = Hub::new(config(1));
    let alice = funded(&hub, "alice", MOST_CREDITS).await;
    let to_herself = alice.payment(alice.aid(), MOST_CREDITS).settle();
    assert_eq!(alice.call(to_herself).await.unwrap()["success"], true);
    let redemption = alice.payment(hub.aid(), 7).redeem("");
    alice.call(redemption).await.unwrap();
    for amount in [0, 1, u64::MAX] {
        let refused = grant(&hub, &alice, amount).await;
        assert!(matches!(refused, Err(OperatorError::Refused(_))));
    }
    let books = Books {
        issued: MOST_CREDITS,
        redeemed: 7,
        balances: (MOST_CREDITS - 7).into(),
        ..Books::default()
    };
    assert_eq!(hub.books(), books);
    let page = alice.call(alice.signed(Route::Ledger)).await.unwrap();
    let at = "2026-01-01T00:00:00.000000000Z";
    let first = json!({"seq": 2, "delta": MOST_CREDITS, "reason": "operator grant", "at": at});
    assert_eq!(page["entries"][0], first);
    assert_eq!(page["sum"], MOST_CREDITS - 7);
}

#[tokio::test(start_paused = true)]
async fn lost_replies_leave_the_books_of_two_hubs_as_the_rules_say() {
    let [(ledger_hub, to_entry), (entry_hub, to_ledger)] = peers().await;
    let payer = funded(&ledger_hub, "payer", 100).await;
    let payee = joined(&in_memory(&entry_hub), "payee").await;
    let debts = || {
        let (due, owed) = (ledger_hub.books().due, entry_hub.books().owed);
        (due.into_values().sum(), owed.into_values().sum())
    };

    let settlement = payer.payment(payee.aid(), 30).settle();
    *to_ledger.loses.lock() = Some(Route::FedSettle);
    let unanswered = payee.call(settlement.clone()).await.unwrap();
    assert_eq!(unanswered["errorReason"], "settlement_pending");
    assert_eq!(debts(), (30_u64, 0_u64));
    for _ in 0..2 {
        let retried = payee.call(settlement.clone()).await.unwrap();
        assert_eq!(retried["success"], true);
        assert_eq!(debts(), (30, 30));
    }

    let clear = |amount| {
        let peer = entry_hub.aid().to_owned();
        ledger_hub.perform(Action::ClearDebt { peer, amount })
    };
    assert!(matches!(clear(31).await, Err(OperatorError::Refused(_))));
    clear(10).await.unwrap();
    assert_eq!(debts(), (20, 20));
    *to_entry.loses.lock() = Some(Route::FedClear);
    assert!(matches!(clear(5).await, Err(OperatorError::Failed(_))));
    assert_eq!(debts(), (20, 15));
    assert!(matches!(clear(20).await, Err(OperatorError::Refused(_))));
    assert_eq!(debts(), (20, 15));

    let totals = |books: Books| (books.issued, books.redeemed, books.balances);
    assert_eq!(totals(ledger_hub.books()), (100, 30, 70));
    assert_eq!(totals(entry_hub.books()), (30, 0, 30));
}

#[tokio::test]
async fn a_payer_is_not_charged_for_credit_that_cannot_be_issued() {
    let [(ledger_hub, _), (entry_hub, _)] = peers().await;
    let payer = funded(&ledger_hub, "payer", 100).await;
    let payee = funded(&entry_hub, "payee", MOST_CREDITS - 29).await;
    let answer = payee.call(payer.payment(payee.aid(), 30).settle()).await;
    assert_eq!(answer.unwrap()["errorReason"], "settlement_failed");
    assert_eq!(ledger_hub.books().balances, 100);
}
