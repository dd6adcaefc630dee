//! The report model, its files and its rendering.

mod bodies;
mod files;
mod gate;
mod known;
mod samples;
mod shards;
mod terminal;
mod verdicts;
