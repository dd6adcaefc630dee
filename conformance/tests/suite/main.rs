//! The suite as a whole, against reference hubs that the tests start.

mod broken;
mod catalogue;
mod causes;
mod distant;
mod half_built;
mod legal;
mod lenient;
mod live;
mod lossy;
mod reference;
mod sensitivity;
mod stories;
mod support;
mod unjudged;
