//! Each operation under each disturbance, as text.

use std::fmt::{self, Formatter};

use super::escaped;
use super::style::{BAD, DIM, GOOD, styled};
use crate::{CellState, Exploration};

/// One letter heads each column.
const LETTERS: std::ops::RangeInclusive<char> = 'a'..='z';
const NAME_WIDTH: usize = 42;

pub fn write_table(f: &mut Formatter<'_>, table: &Exploration) -> fmt::Result {
    let columns: Vec<_> = LETTERS.zip(table.disturbances()).collect();
    for (letter, disturbance) in &columns {
        writeln!(f, "  {letter}  {}", escaped(disturbance))?;
    }
    write!(f, "  {:NAME_WIDTH$}", "")?;
    columns.iter().try_for_each(|(letter, _)| write!(f, " {letter}"))?;
    for (operation, cells) in &table.0 {
        write!(f, "\n  {:NAME_WIDTH$}", escaped(operation).to_string())?;
        for (_, disturbance) in &columns {
            match cells.get(disturbance) {
                Some(&state) => write!(f, " {}", mark(state))?,
                None => f.write_str("  ")?,
            }
        }
    }
    let legend = CellState::ALL.map(|state| format!("{} {state}", mark(state)));
    writeln!(f, "\n  {}\n", legend.join(", "))
}

fn mark(state: CellState) -> impl fmt::Display {
    let style = match state {
        CellState::Tried => GOOD,
        CellState::Broken => BAD,
        CellState::OutOfReach => DIM,
    };
    styled(style, state.mark())
}
