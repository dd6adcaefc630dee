//! Protocol actors, transport and operator actions for ANet hubs.
//!
//! This crate acts and records; it never judges. A [`Request`] goes through a [`Connection`] and
//! comes back as a [`Reply`], whatever its status. An [`Agent`] knows the protocol's verbs.

mod agent;
mod connection;
mod control;
mod entropy;
mod error;
mod extra_headers;
mod faults;
mod kept_identities;
mod pairing;
mod parcel;
mod payment;
mod peer;
mod proof;
mod reply;
mod request;
mod retry;
mod signer;
mod task;

pub use agent::{Agent, Mail};
pub use connection::{Connection, Observer};
pub use control::ControlApi;
pub use entropy::Entropy;
pub use error::{Error, persist};
pub use extra_headers::ExtraHeaders;
pub use faults::{Fault, FaultLayer, InFlight};
pub use hubcheck_common::{
    AnswerLimit, Clock, HttpTransport, Listener, StartingPlace, Transport, TransportError,
    UnusableCa, operator,
};
pub use kept_identities::{KeptIdentities, Returning};
pub use pairing::{Consent, Paired};
pub use parcel::Parcel;
pub use payment::Payment;
pub use peer::{PeerAnswer, PeerHub};
pub use proof::Challenge;
pub use reply::Reply;
pub use request::Request;
pub use retry::MOST_TRIES;
pub use signer::Signer;
pub use task::Task;
