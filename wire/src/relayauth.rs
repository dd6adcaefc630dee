//! What the signature of a request covers (AUTH-08).

use crate::b64;
use crate::hash::sha256;
use crate::registry::label;

/// Everything that a request's signature binds.
#[derive(Clone, Copy, Debug)]
pub struct SignedRequest<'a> {
    /// The route's action.
    pub action: &'a str,
    /// The signer's AID.
    pub signer: &'a str,
    /// The receiving hub's AID.
    pub hub: &'a str,
    /// The signing time.
    pub ts: u64,
    /// The method, in upper case.
    pub method: &'a str,
    /// The path and query, as sent.
    pub target: &'a str,
    /// The body, as sent.
    pub body: &'a [u8],
}

impl SignedRequest<'_> {
    /// The digest of method, target and body, in base64url.
    pub fn digest(&self) -> String {
        b64::encode(sha256(&[
            self.method.as_bytes(),
            &[0],
            self.target.as_bytes(),
            &[0],
            self.body,
        ]))
    }

    /// The text that is signed.
    pub fn preimage(&self) -> String {
        let Self { action, signer, hub, ts, .. } = self;
        format!("{}{action}/{signer}/{hub}/{ts}/{}", label::L22, self.digest())
    }
}
