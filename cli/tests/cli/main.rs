//! The binary as a user meets it.

mod catalogue;
mod run;
mod serve;
mod support;
mod usage;
mod vectors;
