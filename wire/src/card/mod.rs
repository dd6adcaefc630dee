//! Signed A2A cards.

mod fault;
mod held;
mod ijson;
mod jws;
mod payload;
mod shape;
mod sign;
#[cfg(test)]
mod tests;

pub use fault::{CardFault, Code};
pub use held::{Card, Skill, Succession};
pub use jws::jwks;
pub use sign::{header, key_id, minimal, sign, signature};

/// The extension that binds a card to an AID.
pub const IDENTITY_EXTENSION: &str = "https://agentnetwork.org.cn/a2a/ext/anet-card/v1";
/// The binding of an interface that is reached through a hub.
pub const RELAY_BINDING: &str = "https://agentnetwork.org.cn/a2a/bindings/anet-relay/v2";
/// The relay binding, and the earlier one that CARD-08 also covers.
pub const RELAY_BINDINGS: [&str; 2] =
    [RELAY_BINDING, "https://agentnetwork.org.cn/a2a/bindings/anet-relay/v1"];
/// The extensions that state prices, which a public card may not have (CARD-13).
pub const PRICE_EXTENSIONS: [&str; 2] = [
    "https://agentnetwork.org.cn/a2a/ext/anet-price/v1",
    "https://agentnetwork.org.cn/a2a/ext/anet-pricing/v1",
];
/// The most bytes of a card as it is sent (CARD-03).
pub const MOST_BYTES: usize = crate::registry::constant::CARD_BYTES as usize;
