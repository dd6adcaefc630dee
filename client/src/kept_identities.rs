//! Agents whose AIDs stay the same from run to run, so that an operator admits them once.

use hubcheck_wire::hash::sha256;
use hubcheck_wire::identity::Identity;
use hubcheck_wire::kel::Kel;
use hubcheck_wire::registry::Route;

use crate::{Agent, Connection, Entropy, Error, Request};

/// More than a run uses, since a history only grows and an agent's own limits outlast a run.
const IDENTITIES: u8 = 16;
/// Leaves room below the 256 events of REG-10 for the rotations of one run.
const LONGEST_USABLE_HISTORY: u64 = 192;

/// Identities that derive from one secret. All else is read back from the hub.
#[derive(Clone)]
pub struct KeptIdentities {
    /// The secret.
    pub seed: [u8; 32],
    /// The time of every inception.
    pub created_ms: u64,
}

/// A kept identity, ready to register.
pub struct Returning {
    /// Its history ends in a rotation that names the hub.
    pub agent: Agent,
    /// A run that was killed has left it registered.
    pub registered: bool,
}

impl KeptIdentities {
    /// The AIDs, for the operator to admit.
    pub fn aids(&self) -> impl Iterator<Item = String> {
        self.inceptions().map(|it| it.aid().to_owned())
    }

    /// The identities that can still register at `hub`: those left registered first, then the
    /// least worn. Each continues the history that the hub holds (LEAVE-06), or else names the
    /// hub now, since an older rotation would be refused (REG-14).
    pub async fn return_to(
        &self,
        hub: &Connection,
        entropy: &Entropy,
    ) -> Result<Vec<Returning>, Error> {
        let mut usable = Vec::new();
        for mut identity in self.inceptions() {
            let held = hub.send(Request::about(Route::AgentKel, identity.aid())).await?;
            if held.status() != http::StatusCode::NOT_FOUND {
                let kel = Kel::decode(&held.clone().ok()?.binary("/kel")?).ok();
                let resumed = kel.and_then(|kel| identity.resumed(&kel));
                identity = resumed.ok_or_else(|| held.lacks("the agent's own key history"))?;
            }
            let tip = identity.events().last().map(|tip| &tip.event);
            let names_hub = tip.is_some_and(|tip| tip.witness.as_deref() == Some(hub.aid()));
            if tip.is_some_and(|tip| tip.next.is_none() || tip.seq > LONGEST_USABLE_HISTORY) {
                continue;
            }
            let wear = identity.seq();
            if !names_hub {
                identity.rotate(Some(hub.aid()), hub.clock().now_ms());
            }
            let registered = held["registered"] == true;
            let agent = Agent::with_identity(hub, identity, entropy.fork());
            let order = (!registered, wear, entropy.array::<8>());
            usable.push((order, Returning { agent, registered }));
        }
        usable.sort_by_key(|&(order, _)| order);
        Ok(usable.into_iter().map(|(_, it)| it).collect())
    }

    /// Stored seeds depend on this derivation, so it never changes.
    fn inceptions(&self) -> impl Iterator<Item = Identity> {
        (0..IDENTITIES).map(|number| {
            let seed = sha256(&[b"hubcheck-kept-identity/1", &self.seed, &[number]]);
            Identity::agent(seed, self.created_ms)
        })
    }
}
