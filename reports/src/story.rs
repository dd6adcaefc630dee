//! A simulation's figures and story, for the terminal.

use std::fmt::{self, Formatter};

use crate::terminal::escaped;
use crate::{Simulation, counted};

/// Calls shown for one step; a flood has many alike.
pub(crate) const MOST_CALLS: usize = 12;

pub(crate) fn write(f: &mut Formatter<'_>, simulation: &Simulation) -> fmt::Result {
    let exhibit = &simulation.exhibit;
    if let Some(moral) = &exhibit.moral {
        writeln!(f, "The story of seed {}:", exhibit.seed)?;
        for (number, scene) in (1..).zip(&exhibit.story) {
            writeln!(f, "{number:>3}. {}", escaped(&scene.text))?;
            for call in scene.calls.iter().take(MOST_CALLS) {
                let line =
                    format!("{} -> {}: {} = {}", call.from, call.to, call.request, call.answer);
                writeln!(f, "       {}", escaped(&line))?;
            }
            if let more @ 1.. = scene.calls.len().saturating_sub(MOST_CALLS) {
                writeln!(f, "       and {more} more calls")?;
            }
        }
        writeln!(f, "Then {}.\n", escaped(moral))?;
    }
    for part in &simulation.left_out {
        writeln!(f, "Left out: {}", escaped(part))?;
    }
    writeln!(f, "Rare paths:")?;
    for (path, times) in &simulation.rare_paths {
        writeln!(f, "{times:>9}  {}", escaped(path))?;
    }
    let seeds = counted(simulation.seeds, "seed");
    write!(f, "\nHistory: {seeds}, {} operations", simulation.operations)?;
    match &simulation.history_digest {
        Some(digest) => writeln!(f, ", digest {}", escaped(digest)),
        None => writeln!(f),
    }
}
