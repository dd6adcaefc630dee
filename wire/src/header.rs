//! The names of the API's headers, in lower case.

/// The wire version, on every request and response.
pub const WIRE: &str = "x-anet-wire";
/// The signer of a request.
pub const AID: &str = "x-anet-aid";
/// The time of a signature or of a session send.
pub const TS: &str = "x-anet-ts";
/// The signer's key state.
pub const SEQ: &str = "x-anet-seq";
/// The signature of a request.
pub const SIG: &str = "x-anet-sig";
/// An envelope's delivery credential.
pub const ACCESS: &str = "x-anet-access";
/// The id of a session.
pub const SESSION: &str = "x-anet-session";
/// The MAC of a session send.
pub const MAC: &str = "x-anet-mac";
/// The sender's guess at the recipient's hub.
pub const HOME: &str = "x-anet-home";
/// The time that a signer must sign above, with `ts_stale`.
pub const TS_FLOOR: &str = "x-anet-ts-floor";
