//! Signed A2A cards.

mod sign;

pub use sign::{header, key_id, minimal, sign, signature};

/// The extension that binds a card to an AID.
pub const IDENTITY_EXTENSION: &str = "https://agentnetwork.org.cn/a2a/ext/anet-card/v1";
/// The binding of an interface that is reached through a hub.
pub const RELAY_BINDING: &str = "https://agentnetwork.org.cn/a2a/bindings/anet-relay/v2";
