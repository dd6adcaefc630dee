//! An in-memory reference hub for the ANet hub API, wire 3.
//!
//! [`Hub`] is the whole protocol: requests in, responses out. It is handed its clock and its
//! randomness and spawns nothing, so one seed gives one behaviour. [`Server`] puts a hub on a
//! socket, with the control API beside it, and [`EmbeddedHubs`] starts such servers on demand.
//!
//! To follow a request, start in `routes`. It leads to a handler in the module of its area, which
//! makes the route's checks in order and then changes `state`.

#![deny(clippy::disallowed_methods, clippy::iter_over_hash_type)]

mod auth;
mod config;
mod control;
mod directory;
mod exchange;
mod federation;
mod hub;
mod ids;
mod info;
mod money;
mod registration;
mod relay;
mod reviews;
mod routes;
mod server;
mod state;
mod tables;

pub use config::{FederationConfig, HubConfig};
pub use hub::Hub;
pub use money::Books;
pub use server::{ControlConfig, EmbeddedHubs, Server, ServerConfig, StartError};
