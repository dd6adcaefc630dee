//! A simulation's figures and story, for the terminal.

use std::collections::BTreeMap;
use std::fmt::{self, Formatter};

use crate::digest::clipped;
use crate::terminal::escaped;
use crate::{Call, Message, Scene, Simulation, counted};

/// Calls shown for one step; a flood has many alike.
const MOST_CALLS: usize = 12;
/// Characters shown of a message.
const LONGEST_MESSAGE: usize = 100;

impl Scene {
    /// The first calls and the one that went wrong, and how many that leaves out.
    pub(crate) fn shown_calls(&self) -> (Vec<&Call>, usize) {
        let calls = self.calls.iter().enumerate();
        let shown = calls.filter(|(place, call)| *place < MOST_CALLS || call.exchange.is_some());
        let shown: Vec<_> = shown.map(|(_, call)| call).collect();
        let hidden = self.calls.len() - shown.len();
        (shown, hidden)
    }
}

/// As in `mix (2), mailbox (1)`.
pub(crate) fn tally(counts: &BTreeMap<String, u64>) -> String {
    let parts: Vec<_> = counts.iter().map(|(name, count)| format!("{name} ({count})")).collect();
    if parts.is_empty() { "none".to_owned() } else { parts.join(", ") }
}

pub(crate) fn write(f: &mut Formatter<'_>, simulation: &Simulation) -> fmt::Result {
    let exhibit = &simulation.exhibit;
    if let Some(moral) = &exhibit.moral {
        writeln!(f, "The story of seed {}:", exhibit.seed)?;
        for (number, scene) in (1..).zip(&exhibit.story) {
            writeln!(f, "{number:>3}. {}", escaped(&scene.text))?;
            let (shown, hidden) = scene.shown_calls();
            for call in shown {
                let line =
                    format!("{} -> {}: {} = {}", call.from, call.to, call.request, call.answer);
                let mark = if call.exchange.is_some() { "!" } else { " " };
                writeln!(f, "     {mark} {}", escaped(&line))?;
                if let Some(exchange) = &call.exchange {
                    write_message(f, "sent", &exchange.request)?;
                    exchange.response.iter().try_for_each(|it| write_message(f, "got ", it))?;
                }
            }
            if hidden > 0 {
                writeln!(f, "       and {}", counted(hidden, "more call"))?;
            }
        }
        writeln!(f, "Then {}.\n", escaped(moral))?;
    }
    for part in &simulation.left_out {
        writeln!(f, "Left out: {}", escaped(part))?;
    }
    if !simulation.scenarios.is_empty() {
        writeln!(f, "Scenarios: {}", escaped(&tally(&simulation.scenarios)))?;
    }
    writeln!(f, "Faults: {}", escaped(&tally(&simulation.faults)))?;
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

fn write_message(f: &mut Formatter<'_>, verb: &str, message: &Message) -> fmt::Result {
    let whole = format!("{} {}", message.start_line, message.body.content);
    writeln!(f, "         {verb} {}", clipped(whole.trim_end(), LONGEST_MESSAGE))
}
