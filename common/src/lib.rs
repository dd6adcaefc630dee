//! What a hub and those who call it both need, and none of the protocol's logic.
//!
//! A [`Transport`] carries one HTTP exchange. [`HttpTransport`] takes it to a socket, and a
//! [`Listener`] takes it from one.

mod clock;
mod http_transport;
mod listener;
pub mod operator;
mod proxies;
mod starting_line;
mod tls;
mod transport;

pub use clock::Clock;
pub use http_transport::HttpTransport;
pub use listener::{Listener, Responder, Upload};
pub use starting_line::StartingPlace;
pub use tls::UnusableCa;
pub use transport::{AnswerLimit, Transport, TransportError};
