//! An envelope with its delivery credential, ready to send.

use bytes::Bytes;
use hubcheck_wire::access::{Access, Capability};
use hubcheck_wire::cbor::{Item, Map};
use hubcheck_wire::envelope::{self, Envelope};
use hubcheck_wire::registry::Route;
use hubcheck_wire::session::SessionKey;
use hubcheck_wire::{b64, header};

use crate::Request;

/// The body and the `X-ANet-Access` value of a send or a forward.
#[derive(Clone, Debug)]
pub struct Parcel {
    /// The encoded envelope, credential included.
    pub body: Bytes,
    /// The encoded credential.
    pub access: Vec<u8>,
}

impl Parcel {
    /// Any outer map under any credential.
    pub fn new(outer: Map, access: Vec<u8>) -> Self {
        let body = outer.with(envelope::ACCESS_KEY, Item::raw(access.clone())).encode().into();
        Self { body, access }
    }

    /// An envelope to be sent in a session.
    pub fn first_contact(envelope: &Envelope) -> Self {
        Self::new(envelope.to_map(), Access::Session.encode())
    }

    /// An envelope under a capability, with the holder's proof.
    pub fn under(capability: &Capability, envelope: &Envelope) -> Self {
        Self::map_under(capability, envelope.to_map())
    }

    /// Any outer map under a capability, with a proof that fits it.
    pub fn map_under(capability: &Capability, outer: Map) -> Self {
        let access = capability.access(&envelope::digest(&outer)).encode();
        Self::new(outer, access)
    }

    /// `POST /relay/send` with no session headers, as a capability is sent.
    pub fn send(&self) -> Request {
        self.posted_to(Route::RelaySend)
    }

    /// `POST /relay/send` in a session, dated `ts`, with an optional home hint (SESS-10).
    pub fn send_in(&self, session: &SessionKey, ts: u64, home: Option<&str>) -> Request {
        let request = self.send();
        let (method, hint) = (request.method.as_str(), home.unwrap_or_default());
        let mac = session.mac(ts, method, &request.target, hint, &self.body);
        let request = request
            .header(header::SESSION, b64::encode(session.sid))
            .header(header::MAC, b64::encode(mac))
            .header(header::TS, ts);
        match home {
            Some(home) => request.header(header::HOME, home),
            None => request,
        }
    }

    /// The parcel as the body and headers of a request to `route`.
    pub fn posted_to(&self, route: Route) -> Request {
        Request::to(route)
            .header("content-type", envelope::CONTENT_TYPE)
            .header(header::ACCESS, b64::encode(&self.access))
            .body(self.body.clone())
    }
}
