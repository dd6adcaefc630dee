//! The report model, its files and its rendering.

mod bodies;
mod files;
mod samples;
mod terminal;
mod verdicts;
