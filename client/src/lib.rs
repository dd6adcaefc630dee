//! Protocol actors, transport and operator actions for ANet hubs.
//!
//! This crate acts and records; it never judges. A [`Request`] goes through a [`Connection`] and
//! comes back as a [`Reply`], whatever its status. An [`Agent`] knows the protocol's verbs.

mod agent;
mod clock;
mod connection;
mod control;
mod entropy;
mod error;
mod http_transport;
pub mod operator;
mod parcel;
mod proof;
mod reply;
mod request;
mod signer;
mod transport;

pub use agent::{Agent, Mail};
pub use clock::Clock;
pub use connection::{Connection, Observer};
pub use control::ControlApi;
pub use entropy::Entropy;
pub use error::Error;
pub use http_transport::HttpTransport;
pub use parcel::Parcel;
pub use proof::Challenge;
pub use reply::Reply;
pub use request::Request;
pub use signer::Signer;
pub use transport::{AnswerLimit, Transport, TransportError};
