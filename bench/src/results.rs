//! What came of each operation: its verdict, its table and its file.

use hubcheck_reports::terminal::escaped;
use hubcheck_reports::{RunOptions, TargetKind, Verdict};
use indicatif::HumanCount;
use serde_json::{Map, Value, json};

use crate::{Figures, Operation, Unmeasured};

const FORMAT: &str = "hubcheck-bench/1";

/// The figures of one hub, and how they were made.
pub struct Results {
    /// How the hub was reached.
    pub kind: TargetKind,
    /// Its base URL.
    pub url: String,
    /// The version that it names.
    pub version: Option<String>,
    /// The commit that it names.
    pub commit: Option<String>,
    /// In RFC 3339 form.
    pub started_at: String,
    /// What the user asked for.
    pub options: RunOptions,
    /// How many requests were in flight at once.
    pub connections: usize,
    /// In the order of measuring.
    pub operations: Vec<(Operation, Result<Figures, Unmeasured>)>,
}

impl Results {
    /// The lines above the table's rows.
    pub fn heading(&self) -> String {
        let hub = match self.kind {
            TargetKind::Embedded => "The embedded reference hub, on the same cores as the load",
            _ => &self.url,
        };
        let titles = row(["", "requests", "a second", "p50 ms", "p90 ms", "p99 ms", "max ms"]);
        format!("{}; {} connections\n{titles}", escaped(hub), self.connections)
    }

    /// Enters an operation's outcome, and gives its row of the table.
    pub fn add(&mut self, operation: Operation, outcome: Result<Figures, Unmeasured>) -> String {
        let line = match &outcome {
            Ok(figures) => {
                let [requests, rate] =
                    [figures.requests, figures.rate as u64].map(|it| HumanCount(it).to_string());
                let latencies = [figures.p50_us, figures.p90_us, figures.p99_us, figures.max_us];
                let [p50, p90, p99, max] =
                    latencies.map(|micros| format!("{:.2}", micros as f64 / 1e3));
                row([operation.name(), &requests, &rate, &p50, &p90, &p99, &max])
            }
            Err(why) => format!("{operation:16}{}: {}\n", label(why), escaped(&why.to_string())),
        };
        self.operations.push((operation, outcome));
        line
    }

    /// A wrong answer fails the hub. A missing one, or no figures at all, leaves it unjudged.
    pub fn verdict(&self) -> Verdict {
        let gaps = || self.operations.iter().filter_map(|(_, outcome)| outcome.as_ref().err());
        if gaps().any(|why| matches!(why, Unmeasured::Wrong(_))) {
            Verdict::Fails
        } else if gaps().any(|why| matches!(why, Unmeasured::Unanswered(_)))
            || gaps().count() == self.operations.len()
        {
            Verdict::Inconclusive
        } else {
            Verdict::Conforms
        }
    }

    /// The text of a `hubcheck-bench/1` file.
    pub fn to_json(&self) -> String {
        let operations = self.operations.iter().map(|(operation, outcome)| {
            let record = match outcome {
                Ok(figures) => json!({"outcome": "measured", "figures": figures}),
                Err(why) => json!({"outcome": label(why), "message": why.to_string()}),
            };
            (operation.to_string(), record)
        });
        let Self { kind, url, version, commit, .. } = self;
        let document = json!({
            "format": FORMAT,
            "tool_version": env!("CARGO_PKG_VERSION"),
            "target": {"kind": kind, "url": url, "version": version, "commit": commit},
            "started_at": self.started_at,
            "options": self.options,
            "connections": self.connections,
            "operations": operations.collect::<Map<String, Value>>(),
        });
        format!("{document:#}\n")
    }
}

fn row([name, cells @ ..]: [&str; 7]) -> String {
    format!("{name:16}{}\n", cells.map(|cell| format!("{cell:>10}")).concat())
}

fn label(why: &Unmeasured) -> &'static str {
    match why {
        Unmeasured::Skipped(_) => "skipped",
        Unmeasured::Wrong(_) => "failed",
        Unmeasured::Unanswered(_) => "blocked",
    }
}
