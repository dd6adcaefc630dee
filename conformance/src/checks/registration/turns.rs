//! What may befall a registered agent between storing something and relying on it.

use hubcheck_client::operator::ActionKind;
use hubcheck_wire::time::{DAY, MINUTE};

use super::steps::*;
use crate::checks::prelude::*;

/// After each of these the agent is registered and has a key set, which may have expired.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Turn {
    KeysExpiring,
    SecondRegistration,
    InvalidOffers,
    Admission,
    Rotation,
    Return,
    IdleYear,
}

impl Turn {
    pub const ALL: [Self; 7] = [
        Self::KeysExpiring,
        Self::SecondRegistration,
        Self::InvalidOffers,
        Self::Admission,
        Self::Rotation,
        Self::Return,
        Self::IdleYear,
    ];

    /// Declares what the turns need.
    pub fn needed_by(check: Check) -> Check {
        check.newcomers().operates(ActionKind::Admit).frozen_clock()
    }

    pub async fn befall(self, t: &Trial, agent: &mut Agent) -> Step {
        // A poll keeps the sweep away (LEAVE-08), and a minute refills the address's buckets.
        agent.mail().await?;
        t.advance(MINUTE).await?;
        match self {
            Self::KeysExpiring => t.advance(3 * DAY).await?,
            Self::IdleYear => t.advance(400 * DAY).await?,
            Self::SecondRegistration => drop(t.call(plain(agent)).await?),
            Self::InvalidOffers => {
                let offers = json!({"enc_keys": "AAAA", "prev_seq": 0, "a2a_card": {}});
                t.send(agent.registration(offers)).await?;
            }
            Self::Admission => admit(t, agent).await?,
            Self::Rotation => agent.rotate().await?,
            Self::Return => {
                agent.leave().await?;
                admit(t, agent).await?;
                t.call(plain(agent)).await?;
                agent.renew_keys().await?;
            }
        }
        Ok(())
    }
}
