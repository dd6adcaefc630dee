//! Replaying and fuzzing, beside other tools that do the same work on the same hub.

use std::fmt::Write;
use std::fs;
use std::process::Command;

use anyhow::{Context, ensure};
use hubcheck_reports::{Outcome, Report};
use hubcheck_vectors::Golden;
use hubcheck_vectors::fixture::{Case, FORMAT, File, INDEPENDENT};
use hubcheck_wire::b64;

use crate::process::{Served, hubcheck, timed};
use crate::row::Quantity::PerSecond;
use crate::row::{Row, median};

const PASSES: usize = 3;
/// How often the cases are repeated, so that neither tool is timed by its start.
const REPEATS: usize = 48;
const FUZZ_CASES: u32 = 50_000;
const SCHEMATHESIS_CASES: u32 = 1_000;
const OPENAPI: &str = include_str!("../../../vectors/golden/openapi.json");

pub fn replay() -> anyhow::Result<Vec<Row>> {
    let (served, golden, folder) = (Served::start(&[])?, Golden::embedded(), tempfile::tempdir()?);
    let all = golden.cases.values().flat_map(|file| &file.cases);
    let named = all.filter(|case| is_anonymous(case)).zip(0..);
    let cases: Vec<_> =
        named.map(|(it, number)| Case { name: format!("{number}"), ..it.clone() }).collect();
    let script: String =
        cases.iter().map(|it| in_hurl(&served.url, it)).collect::<Result<_, _>>()?;
    let count = cases.len() * REPEATS;
    let setup = Some(INDEPENDENT.to_owned());
    let file =
        File { format: FORMAT.into(), about: String::new(), setup, errors: Vec::new(), cases };
    let mut hurl = Command::new("hurl");
    hurl.args(["--test", "--path-as-is"]);
    for number in 0..REPEATS {
        let path = folder.path().join(number.to_string());
        fs::write(path.with_extension("json"), serde_json::to_string(&file)?)?;
        fs::write(path.with_extension("hurl"), &script)?;
        hurl.arg(path.with_extension("hurl"));
    }
    let mut run = hubcheck(&["run", &served.url, "--control", &served.control, "--fixtures"])?;
    run.arg(folder.path());

    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..PASSES {
        ours.push(count as f64 / timed(&mut run)?.0);
        theirs.push(count as f64 / timed(&mut hurl)?.0);
    }
    let saved = folder.path().join("report");
    timed(run.arg("--json").arg(&saved))?;
    let passed =
        Report::read(&saved)?.checks.into_iter().filter(|it| it.outcome == Outcome::Passed);
    ensure!(passed.count() == count, "not every case was replayed");
    let row = Row::new(format!("vector replay, {count} cases"), PerSecond(median(ours)));
    Ok(vec![row.beside(PerSecond(median(theirs)), "hurl").at_least(2.0)])
}

pub fn fuzz() -> anyhow::Result<Vec<Row>> {
    let (served, folder) = (Served::start(&[])?, tempfile::tempdir()?);
    let rate = |route: &str, cases: u32| {
        let mut fuzz = hubcheck(&["fuzz", &served.url, "--control", &served.control])?;
        fuzz.args([format!("--only=transport/fuzz/{route}"), format!("--cases={cases}")]);
        let (seconds, output) = timed(fuzz.current_dir(&folder))?;
        anyhow::Ok(count_beside(&output, |words| words[0] == "Judged", 1)? / seconds)
    };
    let ours = (0..PASSES).map(|_| rate("relay-status", FUZZ_CASES)).collect::<Result<_, _>>()?;
    let signed = Row::new(
        "fuzzer, the signed `/relay/poll`",
        PerSecond(rate("relay-poll", FUZZ_CASES / 10)?),
    );

    fs::write(folder.path().join("openapi.json"), OPENAPI)?;
    let mut schemathesis = Command::new("schemathesis");
    schemathesis.current_dir(&folder).args(["run", "openapi.json", "--url", &served.url]);
    schemathesis.args(["--include-path=/relay/status", "--header=x-anet-wire:3", "--no-color"]);
    schemathesis.args(["--phases=fuzzing", "--checks=not_a_server_error"]);
    let (seconds, output) =
        timed(schemathesis.arg(format!("--max-examples={SCHEMATHESIS_CASES}")))?;
    let theirs = count_beside(&output, |words| words[1].starts_with("generated"), 0)? / seconds;
    let row = Row::new("fuzzer, `/relay/status`", PerSecond(median(ours)));
    Ok(vec![row.beside(PerSecond(theirs), "Schemathesis").at_least(25.0), signed])
}

/// Whether the case needs neither a signature nor a value from a set-up.
fn is_anonymous(case: &Case) -> bool {
    let is_literal = serde_json::to_string(case).is_ok_and(|text| !text.contains("${"));
    is_literal && case.request.sign.is_none()
}

fn in_hurl(url: &str, Case { request, response, .. }: &Case) -> anyhow::Result<String> {
    let mut text = format!("{} {url}{}\n", request.method, request.path);
    for (name, lines) in &request.headers {
        lines.values().iter().try_for_each(|value| writeln!(text, "{name}: {value}"))?;
    }
    if request.json.is_some() {
        text += "content-type: application/json\n";
    }
    let written = request.json.as_deref().map(|json| json.get()).or(request.text.as_deref());
    let binary = request.b64url.as_deref().map(b64::decode).transpose()?;
    if let Some(body) = written.map(str::as_bytes).or(binary.as_deref()) {
        writeln!(text, "base64,{};", b64::encode_standard(body))?;
    }
    writeln!(text, "HTTP {}", response.status)?;
    if let Some(reason) = response.body_has.as_ref().and_then(|body| body.get("reason")) {
        writeln!(text, "[Asserts]\njsonpath \"$.reason\" == {reason}")?;
    }
    Ok(text + "\n")
}

/// The number at `place` in the first pair of words of `output` that `fits`.
fn count_beside(output: &str, fits: fn(&[&str]) -> bool, place: usize) -> anyhow::Result<f64> {
    let words: Vec<_> = output.split_whitespace().collect();
    let mut counts = words.windows(2).filter(|pair| fits(pair));
    let count = counts.find_map(|pair| pair[place].replace(',', "").parse().ok());
    count.with_context(|| format!("no count of cases in:\n{output}"))
}
