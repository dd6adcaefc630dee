//! The binary as a user meets it.

mod bench;
mod catalogue;
#[cfg(unix)]
mod federation;
mod fuzz;
mod gating;
mod hostile;
mod outputs;
mod run;
mod serve;
mod sim;
#[cfg(target_os = "linux")]
mod soak;
mod support;
mod targets;
mod usage;
mod vectors;
