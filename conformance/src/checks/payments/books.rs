//! Balances that are read back after every payment, whatever the hub has answered.

use std::collections::BTreeSet;

use hubcheck_wire::payment::network;

use super::steps::*;
use crate::checks::prelude::*;

/// What some agents must hold by now.
pub struct Books {
    t: Trial,
    accounts: Vec<Account>,
    /// The authorizations that have had their one movement.
    booked: BTreeSet<String>,
}

struct Account {
    aid: String,
    read: Request,
    credits: i128,
}

impl Books {
    /// Starts from what the agents hold now.
    pub async fn open(t: &Trial, agents: &[&Agent]) -> Step<Self> {
        let mut accounts = Vec::new();
        for agent in agents {
            let read = agent.signed(Route::Balance);
            let credits = credits_in(&t.call(read.clone()).await?)?;
            accounts.push(Account { aid: agent.aid().to_owned(), read, credits });
        }
        Ok(Self { t: t.clone(), accounts, booked: BTreeSet::new() })
    }

    /// Reads the agent's balance with its new key from now on.
    pub fn rekey(&mut self, agent: &Agent) {
        for account in self.accounts.iter_mut().filter(|it| it.aid == agent.aid()) {
            account.read = agent.signed(Route::Balance);
        }
    }

    /// Sends a payment that must be refused, in whichever words, and move nothing.
    pub async fn refuses(&self, rule: &Judge, request: Request) -> Step<Reply> {
        let reply = self.send(request).await?;
        let expected = format!("a refusal by {}", reply.request().summary());
        rule.holds(!is_granted(&reply), expected, "a success")?;
        self.audit(&rule.on(&reply)).await?;
        Ok(reply)
    }

    /// Sends a payment that the hub may take or refuse. Its first success moves the signed amount,
    /// and no other answer moves anything.
    pub async fn follows(
        &mut self,
        rule: &Judge,
        payment: &Payment,
        request: Request,
    ) -> Step<Reply> {
        let (route, reply) = (request.route(), self.send(request).await?);
        let is_spent = is_granted(&reply) && route != Some(Route::X402Verify);
        if is_spent && self.booked.insert(payment.id()) {
            let order = &payment.authorization.body;
            let is_drawn_here = order.network == network(self.t.hub().aid());
            for account in &mut self.accounts {
                if is_drawn_here && account.aid == order.payer {
                    account.credits -= i128::from(order.amount);
                }
                if route == Some(Route::X402Settle) && account.aid == order.pay_to {
                    account.credits += i128::from(order.amount);
                }
            }
        }
        self.audit(&rule.on(&reply)).await?;
        Ok(reply)
    }

    /// Like [`Books::follows`], for a valid payment that the story builds on.
    pub async fn takes(&mut self, rule: &Judge, payment: &Payment, route: Route) -> Step<Reply> {
        let request = presented(&self.t, route, payment.body())?;
        granted(self.follows(rule, payment, request).await?)
    }

    async fn audit(&self, rule: &Judge) -> Step {
        for Account { aid, read, credits } in &self.accounts {
            let held = credits_in(&self.t.call(read.clone()).await?)?;
            let expected = format!("afterwards, {credits} credits for {aid}");
            rule.holds(held == *credits && held >= 0, expected, held)?;
        }
        Ok(())
    }

    async fn send(&self, request: Request) -> Step<Reply> {
        let reply = self.t.send(request).await?;
        Stop::excusing(&reply).map_or(Ok(reply), Err)
    }
}

/// A broken hub's balance may be negative, or above the most that there can be.
fn credits_in(reply: &Reply) -> Step<i128> {
    let credits = reply["credits"].as_number().and_then(|it| it.as_i128());
    credits.ok_or_else(|| reply.lacks("a whole number at /credits").into())
}
