//! What outsiders can learn of a payment: nothing.

use hubcheck_wire::hash::sha256;
use hubcheck_wire::registry::{Bucket, Registry};
use hubcheck_wire::signed::Statement;

use super::chain::next_epoch;
use super::steps::*;
use crate::checks::holdings::serves;
use crate::checks::marker::{Marker, shows_none};
use crate::checks::prelude::*;

/// Amounts are this long, so that no answer holds one by chance and JSON keeps each exact.
const AMOUNT_BYTES: usize = 6;
const LEAST_AMOUNT: u64 = 1 << (8 * AMOUNT_BYTES - 1);
/// Enough for every payment of a story.
const WEALTH: u64 = 16 * LEAST_AMOUNT;
const TAKING_PAYMENTS: [Route; 3] = [Route::X402Verify, Route::X402Settle, Route::X402Redeem];

pub(super) fn checks() -> Vec<Check> {
    vec![
        searching(Check::new("payments/privacy/public-routes-show-no-payment", at_once)),
        searching(Check::new("payments/privacy/an-epoch-shows-no-payment", in_an_epoch))
            .proves(&["SUP-12"])
            .frozen_clock(),
    ]
}

/// Declares what [`Secrets`] cites and needs.
pub fn searching(check: Check) -> Check {
    let buckets = [Bucket::Directory, Bucket::Status, Bucket::KelPush];
    let check = funded(check).proves(&["PRIV-01", "LEDG-01"]);
    buckets.into_iter().fold(check, |check, bucket| check.costs(bucket, 2))
}

/// Payments made of marker values, and their parties.
pub struct Secrets {
    pub payer: Agent,
    pub payee: Agent,
    bystander: Agent,
    tasks: Vec<String>,
    markers: Vec<Marker>,
}

impl Secrets {
    /// Both parties have cards, so that every page about an agent is served.
    pub async fn new(t: &Trial) -> Step<Self> {
        let (payer, payee) = (account(t, WEALTH).await?, account(t, 0).await?);
        for agent in [&payer, &payee] {
            agent.publish_card(agent.card(1)).await?;
        }
        let bystander = account(t, 0).await?;
        Ok(Self { payer, payee, bystander, tasks: Vec::new(), markers: Vec::new() })
    }

    /// Signs `order` with an amount and a task that are markers, as its id then is.
    pub fn mark(&mut self, t: &Trial, order: Authorization, payer: Option<&Agent>) -> Payment {
        let amount = LEAST_AMOUNT + u64::from_be_bytes(t.entropy().array()) % LEAST_AMOUNT;
        let order = Authorization { amount, interaction_id: unique_text(t), ..order };
        self.markers.extend([
            Marker::new("a payment's amount", amount.to_string()),
            Marker::new("a payment's amount", amount.to_be_bytes().split_at(8 - AMOUNT_BYTES).1),
            Marker::new("a payment's interaction_id", &order.interaction_id),
            Marker::new("a transaction id", order.id()),
            Marker::new("a transaction id", sha256(&[&order.to_map().encode()])),
        ]);
        self.tasks.push(order.interaction_id.clone());
        Payment::new(order, &payer.unwrap_or(&self.payer).identity)
    }

    /// No route shows a marker to anyone but the parties.
    pub async fn are_kept(&self, t: &Trial) -> Step {
        let rule = t.rule("PRIV-01");
        let credits = t.send(self.payer.signed(Route::Balance)).await?["credits"].as_u64();
        let balance = Vec::from_iter(credits.map(|it| Marker::new("a balance", it.to_string())));
        let keeps = async |request, markers: &[Marker]| {
            let reply = t.send(request).await?;
            shows_none(&rule, &reply, markers)?;
            shows_none(&t.rule("LEDG-01"), &reply, &balance)
        };
        for request in self.unsigned_requests(t) {
            keeps(request, &self.markers).await?;
        }
        // Whoever knows a task, such as its provider, has not presented the payment for it.
        for task in &self.tasks {
            // An answer may repeat the task that its request has named.
            let others: Vec<_> = self.markers.iter().filter(|it| !it.is(task)).cloned().collect();
            for route in TAKING_PAYMENTS {
                let own = for_task(&self.bystander, &payee_at(t, route, &self.payee), task);
                let mut forged = own.clone();
                self.payer.aid().clone_into(&mut forged.authorization.body.payer);
                self.payer.aid().clone_into(&mut forged.authorization.attribution.signer);
                for payment in [own, forged] {
                    keeps(presented(t, route, payment.body())?, &others).await?;
                }
            }
        }
        let rule = t.rule("LEDG-01").case("a bystander's own account");
        for route in [Route::Balance, Route::Ledger, Route::Redemptions] {
            let own = self.bystander.signed(route);
            let naming = |agent: &Agent| own.clone().query(format!("aid={}", agent.aid()));
            for request in [naming(&self.payer), naming(&self.payee), own.clone()] {
                shows_none(&rule, &t.send(request).await?, &self.markers)?;
            }
        }
        Ok(())
    }

    /// A request to each route of the registry that needs no signature, and to each that only
    /// reads, since a refusal can leak too.
    fn unsigned_requests(&self, t: &Trial) -> Vec<Request> {
        let mut requests = Vec::new();
        for &route in Route::ALL.iter().filter(|&&route| serves(t, route)) {
            let request = Request::to(route);
            match route {
                _ if route.method() == "GET" && route.path().contains("{aid}") => {
                    let aids = [self.payer.aid(), self.payee.aid(), t.hub().aid()];
                    requests.extend(aids.map(|aid| Request::about(route, aid)));
                }
                _ if route.method() == "GET" => requests.push(request.clone()),
                _ if route.action().is_some() => {}
                Route::KelPush => requests.push(self.payee.push()),
                Route::DirectoryBucket => {
                    requests.push(request.clone().json(json!({"prefix": "", "bits": 0})));
                }
                _ => requests.push(request.clone().json(json!({}))),
            }
            let endpoint = Registry::embedded().endpoint(route.method(), route.path());
            let aliases = endpoint.into_iter().flat_map(|it| &it.aliases);
            requests.extend(aliases.map(|path| Request::new(request.method.clone(), path)));
        }
        // Reading comes first, while the payments are still the latest that the hub has seen.
        requests.sort_by_key(|request| request.method != http::Method::GET);
        requests
    }
}

/// Two of each kind, so that no total, which a hub may publish, is the amount of one.
async fn spend(t: &Trial) -> Step<(Secrets, u64)> {
    let (mut secrets, mut outstanding) = (Secrets::new(t).await?, WEALTH);
    let other = account(t, 0).await?;
    for pay_to in [secrets.payee.aid(), other.aid()].map(str::to_owned) {
        let payment = secrets.mark(t, secrets.payer.authorization(&pay_to, PRICE), None);
        t.call(payment.verify()).await?;
        pay(t, &payment).await?;

        let redemption = secrets.mark(t, secrets.payer.authorization(t.hub().aid(), PRICE), None);
        let reference = unique_text(t);
        t.call(redemption.redeem(&reference)).await?;
        secrets.markers.push(Marker::new("a redemption's reference", reference));
        outstanding -= redemption.authorization.body.amount;
    }
    Ok((secrets, outstanding))
}

async fn at_once(t: Trial) -> Step {
    spend(&t).await?.0.are_kept(&t).await
}

async fn in_an_epoch(t: Trial) -> Step {
    let (secrets, outstanding) = spend(&t).await?;
    // Whoever could watch the total would see each redemption's amount.
    let total = [Marker::new("the total, before its epoch", outstanding.to_string())];
    for request in secrets.unsigned_requests(&t) {
        shows_none(&t.rule("SUP-12"), &t.send(request).await?, &total)?;
    }
    next_epoch(&t).await?;
    secrets.payer.leave().await?;
    secrets.are_kept(&t).await
}
