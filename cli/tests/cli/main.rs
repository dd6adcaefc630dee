//! The binary as a user meets it.

mod bench;
mod catalogue;
mod control;
mod exploring;
#[cfg(unix)]
mod federation;
mod fuzz;
mod gateway;
mod gating;
mod hostile;
#[cfg(target_os = "linux")]
mod network;
mod outputs;
#[cfg(unix)]
mod pipelines;
mod released;
mod run;
mod serve;
mod sim;
mod sim_targets;
#[cfg(target_os = "linux")]
mod soak;
#[cfg(target_os = "linux")]
mod stopping;
mod support;
mod targets;
mod usage;
mod vectors;
