//! An entry as text for a terminal.

use hubcheck_conformance::PROTOCOL_FOLDER;

use crate::page::{Block, Entry, Page, tokens};

/// A column with a longer cell is not aligned.
const WIDEST_COLUMN: usize = 44;

pub fn render(page: &Page, entry: &Entry) -> String {
    let mut text = format!("{}\n", entry.heading.replace('`', ""));
    let mut follows_caption = true;
    for block in &entry.blocks {
        let is_caption = matches!(block, Block::Caption(_));
        if !std::mem::replace(&mut follows_caption, is_caption) || is_caption {
            text.push('\n');
        }
        let indent = if is_caption { "" } else { "  " };
        text.extend(
            lines(block).iter().map(|it| format!("{indent}{it}").trim_end().to_owned() + "\n"),
        );
    }
    text + &format!("\n  In the reference: {PROTOCOL_FOLDER}/{}\n", page.link_to(entry))
}

fn lines(block: &Block) -> Vec<String> {
    match block {
        Block::Text(text) => text.lines().map(quoted).collect(),
        Block::Caption(text) | Block::Code(text) => text.lines().map(str::to_owned).collect(),
        Block::Rules(rules) => {
            rules.iter().map(|it| format!("{} ({}) {}", it.id, it.level(), it.text)).collect()
        }
        Block::Table(_, rows) => {
            let width = |column: usize| {
                let widest = rows.iter().map(|row| row[column].chars().count()).max();
                widest.filter(|&it| it <= WIDEST_COLUMN).unwrap_or_default()
            };
            let cell = |(column, text): (usize, &String)| format!("{text:0$}  ", width(column));
            rows.iter().map(|row| row.iter().enumerate().map(cell).collect()).collect()
        }
    }
}

/// Names of entries go between quotes, as `hubcheck explain` takes them.
fn quoted(text: &str) -> String {
    let quote =
        |it: &str| if it.starts_with('[') { it.replace(['[', ']'], "'") } else { it.to_owned() };
    tokens(text).map(quote).collect()
}
