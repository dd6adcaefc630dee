//! The commands that work on files, at today's size and at ten times that.

use std::fs;
use std::path::Path;

use anyhow::Context;
use hubcheck_reports::{CheckResult, Part, Report, Shard};
use hubcheck_wire::registry;
use serde_json::Value;

use crate::process::{Served, hubcheck, timed};
use crate::row::Quantity::Seconds;
use crate::row::{Row, median};

const PASSES: usize = 5;
const GROWTH: usize = 10;
const SHARDS: u32 = 4;
/// One check in so many is given a real failure, with its exchange.
const FAILURE_INTERVAL: usize = 10;
const COMMANDS: [(&str, &str); 4] = [
    ("report render", "all --json o.json --junit o.xml --html o.html --markdown o.md"),
    ("report diff", "all all"),
    ("report merge", "1 2 3 4 --json o.json"),
    ("vectors generate", "--registry registry --out vectors"),
];

pub fn times() -> anyhow::Result<Vec<Row>> {
    let (folders, report) = ([tempfile::tempdir()?, tempfile::tempdir()?], real_report()?);
    for (folder, copies) in folders.iter().zip([1, GROWTH]) {
        write_reports(folder.path(), &report, copies)?;
        write_registry(folder.path(), copies)?;
    }
    let mut rows = Vec::new();
    for (command, arguments) in COMMANDS {
        let time = |folder: &Path| {
            let passes = (0..PASSES).map(|_| {
                fs::remove_dir_all(folder.join("vectors")).ok();
                let words: Vec<_> = command.split(' ').chain(arguments.split(' ')).collect();
                Ok(timed(hubcheck(&words)?.current_dir(folder))?.0)
            });
            passes.collect::<anyhow::Result<_>>().map(|passes| Seconds(median(passes)))
        };
        let (small, large) = (time(folders[0].path())?, time(folders[1].path())?);
        rows.push(Row::new(format!("`{command}`"), small).at_most(1.0));
        let grown = Row::new(format!("`{command}`, ten times the size"), large);
        // A fifth more than ten times leaves room for noise, and none for a square.
        rows.push(grown.beside(small, "today's size").at_most(1.2 * GROWTH as f64));
    }
    Ok(rows)
}

/// The embedded run's report, with findings copied from a hub that asks for too little work.
fn real_report() -> anyhow::Result<Report> {
    let saved = tempfile::NamedTempFile::new()?.into_temp_path();
    let lax = Served::start(&["--limit=pow_bits=8"])?;
    let only = "--only=registration/proof/is-asked-for";
    hubcheck(&["run", &lax.url, only, "--json"])?.arg(&saved).output()?;
    let failed = Report::read(&saved)?.checks.pop().filter(|check| !check.findings.is_empty());
    let failed = failed.context("a lax hub drew no finding")?;
    timed(hubcheck(&["run", "--json"])?.arg(&saved))?;
    let mut report = Report::read(&saved)?;
    for check in report.checks.iter_mut().step_by(FAILURE_INTERVAL) {
        // As warnings, so that the commands exit with 0.
        (check.outcome, check.findings) =
            (hubcheck_reports::Outcome::Warned, failed.findings.clone());
    }
    Ok(report)
}

fn write_reports(folder: &Path, model: &Report, copies: usize) -> anyhow::Result<()> {
    let copy = |number| {
        let renamed =
            move |it: &CheckResult| CheckResult { id: format!("{}-{number}", it.id), ..it.clone() };
        model.checks.iter().map(renamed)
    };
    let whole = Report { checks: (0..copies).flat_map(copy).collect(), ..model.clone() };
    whole.write_json(folder.join("all"))?;
    let ids = whole.checks.iter().map(|check| &*check.id).collect();
    for index in 1..=SHARDS {
        let (part, mut shard) = (Part { index, count: SHARDS }, whole.clone());
        shard.checks.retain(|check| part.holds(&check.id));
        shard.shard = Some(Shard::new(part, &ids, "", whole.scope));
        shard.write_json(folder.join(index.to_string()))?;
    }
    Ok(())
}

fn write_registry(folder: &Path, copies: usize) -> anyhow::Result<()> {
    let mut registry: Value = serde_json::from_str(registry::SOURCE)?;
    let routes = registry["hub_api"]["endpoints"].as_array_mut().context("no routes")?;
    let originals = routes.clone();
    for number in 1..copies {
        for mut route in originals.clone() {
            let text = |member| route[member].as_str().unwrap_or_default().to_owned();
            let (id, path) = (text("id"), text("path"));
            route["id"] = format!("{id}_{number}").into();
            route["path"] = format!("/copy{number}{path}").into();
            route.as_object_mut().and_then(|members| members.remove("aliases"));
            routes.push(route);
        }
    }
    Ok(fs::write(folder.join("registry"), registry.to_string())?)
}
