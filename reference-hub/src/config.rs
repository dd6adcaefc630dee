//! What a hub is made from.

use hubcheck_client::Clock;
use hubcheck_client::operator::Admission;
use hubcheck_wire::registry::Limits;

/// Everything that a [`Hub`](crate::Hub) takes from outside.
#[derive(Clone)]
pub struct HubConfig {
    /// The hub's time. Operator actions move this clock, and so its clones.
    pub clock: Clock,
    /// The source of the hub's identity and of all its randomness. Keep it secret.
    pub seed: [u8; 32],
    /// Who may register at first.
    pub admission: Admission,
    /// The limits in force at first.
    pub limits: Limits,
    /// The address that the hub gives as its own, in place of the one that a request came to.
    pub public_url: Option<String>,
}

impl HubConfig {
    /// An open hub with the default limits.
    pub fn new(clock: Clock, seed: [u8; 32]) -> Self {
        Self {
            clock,
            seed,
            admission: Admission::Open,
            limits: Limits::default(),
            public_url: None,
        }
    }
}
