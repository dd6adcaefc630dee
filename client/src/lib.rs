//! Protocol actors, transport and operator actions for ANet hubs.
//!
//! This crate acts and records; it never judges. A [`Request`] goes through a [`Connection`] and
//! comes back as a [`Reply`], whatever its status. An [`Agent`] knows the protocol's verbs.

mod agent;
mod clock;
pub mod commands;
mod connection;
mod control;
mod entropy;
mod error;
mod extra_headers;
mod faults;
mod http_transport;
mod kept_identities;
mod listener;
pub mod operator;
mod parcel;
mod payment;
mod peer;
mod proof;
mod reply;
mod request;
mod signer;
mod task;
mod transport;

pub use agent::{Agent, Mail};
pub use clock::Clock;
pub use connection::{Connection, Observer};
pub use control::ControlApi;
pub use entropy::Entropy;
pub use error::Error;
pub use extra_headers::ExtraHeaders;
pub use faults::{Fault, FaultLayer, InFlight};
pub use http_transport::{HttpTransport, UnusableCa};
pub use kept_identities::{KeptIdentities, Returning};
pub use listener::Listener;
pub use parcel::Parcel;
pub use payment::Payment;
pub use peer::{PeerAnswer, PeerHub};
pub use proof::Challenge;
pub use reply::Reply;
pub use request::Request;
pub use signer::Signer;
pub use task::Task;
pub use transport::{AnswerLimit, Transport, TransportError};
