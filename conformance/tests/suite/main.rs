//! The suite as a whole, against reference hubs that the tests start.

mod broken;
mod catalogue;
mod legal;
mod lenient;
mod live;
mod reference;
mod sensitivity;
mod support;
mod unjudged;
