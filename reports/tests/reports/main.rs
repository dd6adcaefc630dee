//! The report model, its files and its rendering.

mod bodies;
mod causes;
mod files;
mod formats;
mod gate;
mod known;
mod page;
mod promises;
mod samples;
mod shards;
mod terminal;
mod verdicts;
