//! Each mailbox from one audit to the next.

use std::collections::BTreeMap;

use crate::history::{Account, Answer, Event, History, LetterId, Origin, Page, Room, Row};

/// What one step did to one mailbox. The audits on both sides are exact; what lies between raced.
pub(super) struct Transition<'h> {
    /// The later audit.
    pub audit: Origin,
    pub mailbox: Account,
    pub before: &'h [Row],
    pub after: &'h [Row],
    /// The hub's time at the later audit.
    pub now: u64,
    pub room: Room,
    pub during: During<'h>,
}

#[derive(Default)]
pub(super) struct During<'h> {
    pub sent: Vec<(Origin, LetterId, Answer)>,
    pub polled: Vec<(Origin, Row)>,
    pub pages: Vec<(Origin, &'h Page)>,
    pub acked: Vec<(Row, Answer)>,
}

pub(super) fn of(history: &History) -> Vec<Transition<'_>> {
    let mut transitions = Vec::new();
    let mut latest = BTreeMap::<Account, &[Row]>::new();
    let mut open = BTreeMap::<Account, During>::new();
    for (origin, event) in history.events() {
        match *event {
            Event::Sent { letter, answer, .. } => {
                open.entry(history.letters[letter].to)
                    .or_default()
                    .sent
                    .push((origin, letter, answer));
            }
            Event::Polled { mailbox, ref rows } => open
                .entry(mailbox)
                .or_default()
                .polled
                .extend(rows.iter().map(|&row| (origin, row))),
            Event::Paged { mailbox, ref page } => {
                let during = open.entry(mailbox).or_default();
                during.polled.extend(page.rows.iter().map(|&row| (origin, row)));
                during.pages.push((origin, page));
            }
            Event::Acked { mailbox, ref rows, answer } => {
                open.entry(mailbox)
                    .or_default()
                    .acked
                    .extend(rows.iter().map(|&row| (row, answer)));
            }
            Event::Audited { mailbox, ref rows, now, room } => {
                let before = latest.insert(mailbox, rows).unwrap_or_default();
                let during = open.remove(&mailbox).unwrap_or_default();
                transitions.push(Transition {
                    audit: origin,
                    mailbox,
                    before,
                    after: rows,
                    now,
                    room,
                    during,
                });
            }
            _ => {}
        }
    }
    transitions
}

impl Transition<'_> {
    /// Every row that waited at some time of the step, by id: one that left was polled first.
    pub fn ever_waiting(&self) -> BTreeMap<u64, Row> {
        self.rows().map(|row| (row.id, row)).collect()
    }

    /// The same rows, each as often as it was seen.
    pub fn rows(&self) -> impl Iterator<Item = Row> {
        self.before.iter().copied().chain(self.seen().map(|(_, row)| row))
    }

    /// The rows of the step's polls and of its audit.
    pub fn seen(&self) -> impl Iterator<Item = (Origin, Row)> {
        self.during.polled.iter().copied().chain(self.after.iter().map(|&row| (self.audit, row)))
    }

    pub fn still_waits(&self, row: &Row) -> bool {
        self.after.iter().any(|it| it.id == row.id)
    }

    /// When a hub may first drop the row for its age.
    pub fn expiry(&self, row: &Row) -> u64 {
        row.accepted_at.saturating_add(self.room.ttl_ms)
    }
}
