//! The `hubcheck` command.

fn main() {}
