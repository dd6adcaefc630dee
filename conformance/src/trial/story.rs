//! What a check has done, in words, for a finding that no single exchange explains.

use std::collections::VecDeque;

const MOST_LINES: usize = 40;

/// The end of a story.
#[derive(Default)]
pub(super) struct Story {
    lines: VecDeque<String>,
    dropped: usize,
}

impl Story {
    pub fn add(&mut self, line: String) {
        self.lines.push_back(line);
        if self.lines.len() > MOST_LINES {
            self.lines.pop_front();
            self.dropped += 1;
        }
    }

    pub fn lines(&self) -> Vec<String> {
        let dropped = (self.dropped > 0).then(|| format!("({} earlier steps)", self.dropped));
        dropped.into_iter().chain(self.lines.iter().cloned()).collect()
    }
}
