//! Ordinary traffic. Whatever else goes on, the hub may refuse none of it.

use std::sync::Arc;

use hubcheck_client::{Agent, Request};
use hubcheck_wire::registry::Route;
use rand::RngExt;
use serde_json::json;
use tokio::time::sleep;

use super::Load;
use super::hub::{Holding, insist, send_holding};

const LARGEST_CIPHERTEXT: usize = 8 << 10;
const LARGEST_PAYMENT: u64 = 20;

#[derive(Clone, Copy)]
enum Turn {
    CapabilitySend,
    SessionSend,
    Collect,
    Pay,
    LookUp(Route),
}

const TURNS: [Turn; 8] = [
    Turn::CapabilitySend,
    Turn::Pay,
    Turn::Collect,
    Turn::LookUp(Route::AgentKeys),
    Turn::SessionSend,
    Turn::CapabilitySend,
    Turn::Collect,
    Turn::LookUp(Route::Agent),
];

pub async fn take_turns(load: Arc<Load>, index: usize) {
    let (Load { hub, members, .. }, member) = (&*load, &load.members[index]);
    let entropy = hub.entropy.fork();
    let up_to = |most: usize| entropy.with(|rng| rng.random_range(1..=most));
    sleep(hub.plan.pause.mul_f64(index as f64 / members.len() as f64)).await;
    for &turn in TURNS.iter().cycle().skip(index).take_while(|_| load.goes_on()) {
        let other = &members[(index + up_to(members.len() - 1)) % members.len()];
        match turn {
            Turn::CapabilitySend => {
                send(&load, member, other, send_holding(other, up_to(LARGEST_CIPHERTEXT))).await;
            }
            Turn::SessionSend => {
                let request = member.first_contact(&other.envelope()).await.unwrap();
                send(&load, member, other, request).await;
            }
            Turn::Collect => hub.collect(member, Holding::SmallMail).await,
            Turn::Pay => {
                let amount = entropy.with(|rng| rng.random_range(1..=LARGEST_PAYMENT));
                let settle = member.payment(other.aid(), amount).settle().once();
                assert_eq!(member.call(settle).await.unwrap()["success"], true);
                hub.record.pay(member, other, amount);
            }
            Turn::LookUp(route) => {
                member.call(Request::about(route, other.aid()).once()).await.unwrap();
            }
        }
        sleep(hub.plan.pause).await;
    }
}

/// Each proves its work, registers, publishes a card and reads a page of the directory.
pub async fn welcome_newcomers(load: Arc<Load>) {
    let page = Request::to(Route::DirectoryBucket).json(json!({"prefix": "", "bits": 0}));
    while load.goes_on() {
        let mut newcomer = load.hub.newcomer();
        newcomer.join().await.unwrap();
        newcomer.publish_card(newcomer.card(1)).await.unwrap();
        assert!(!insist(&newcomer, &page).await.list("/entries").unwrap().is_empty());
        sleep(2 * load.hub.plan.pause).await;
    }
}

async fn send(load: &Load, sender: &Agent, recipient: &Agent, request: Request) {
    let answer = sender.call(request.once()).await.unwrap();
    load.hub.record.accept(recipient, &answer.request().body, &answer);
}
