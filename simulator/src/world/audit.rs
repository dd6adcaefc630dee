//! Looking, after each step and past the faults, at whatever the step may have changed.

use std::collections::BTreeSet;

use hubcheck_client::operator::ActionKind;
use hubcheck_targets::is_ample;
use hubcheck_wire::registry::Limit;
use serde_json::json;

use super::actor::Actor;
use super::{Halt, MOST_PAGES, Played, World};
use crate::history::{Account, Event, Room};

/// What the next audit looks at.
#[derive(Default)]
pub(super) struct Touched {
    mailboxes: BTreeSet<Account>,
    balances: BTreeSet<Account>,
}

impl World {
    pub(super) fn touch_mailbox(&self, account: Account) {
        self.touched.borrow_mut().mailboxes.insert(account);
    }

    pub(super) fn touch_balance(&self, account: Account) {
        self.touched.borrow_mut().balances.insert(account);
    }

    pub(super) fn touch(&self, account: Account) {
        self.touch_mailbox(account);
        if self.hubs[account.hub].offers(ActionKind::Grant) {
            self.touch_balance(account);
        }
    }

    pub(super) async fn audit(&self) -> Played {
        let Touched { mailboxes, balances } = self.touched.take();
        let present =
            |account: Account| Some(self.actor(account.agent)).filter(|it| it.account == account);
        for actor in mailboxes.into_iter().filter_map(present) {
            self.audit_mailbox(actor).await?;
        }
        for actor in balances.into_iter().filter_map(present) {
            let (reply, credits) = actor.balance().await?;
            self.record_from(Some(&reply), Event::Balance { account: actor.account, credits });
        }
        Ok(())
    }

    /// A poll removes nothing (POLL-09), so it shows the mailbox as it is.
    async fn audit_mailbox(&self, actor: &Actor) -> Played {
        let (mut rows, mut after_id) = (Vec::new(), 0);
        for _ in 0..MOST_PAGES {
            let poll = actor.agent.call(actor.agent.poll(json!({"after_id": after_id}))).await?;
            rows.extend(self.read(&poll)?.1);
            after_id = rows.last().map_or(0, |row| row.id);
            if poll["more"] != true {
                let (now, room) = (self.hubs[actor.hub()].now(), self.room(actor));
                self.record_from(
                    Some(&poll),
                    Event::Audited { mailbox: actor.account, rows, now, room },
                );
                return Ok(());
            }
        }
        Err(Halt(format!("the mailbox of {} has no last page", actor.account)))
    }

    fn room(&self, actor: &Actor) -> Room {
        let limit = |limit| self.hubs[actor.hub()].limits.get(limit);
        Room {
            whole: (limit(Limit::MailboxEnvelopes), limit(Limit::MailboxBytes)),
            strangers: self.hubs[actor.hub()].stranger_lane(actor.quota_raised),
            ttl_ms: limit(Limit::MailboxTtlMs),
            unthrottled: is_ample(limit(Limit::FirstContactsPerMinute)),
        }
    }
}
