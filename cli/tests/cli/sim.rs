//! `hubcheck sim`, on embedded and on served hubs.

use hubcheck_reports::{Outcome, Report, Scope, Simulation};
use serde_json::{Value, json};

use crate::gateway;
use crate::support::{Served, TOKEN, TOKEN_VARIABLE, exits, hubcheck, reports};

fn figures(report: Report) -> Simulation {
    report.simulation.unwrap()
}

fn controlled(hubs: &[Served]) -> Simulation {
    let mut command = hubcheck(&["sim", "--seed=0", "--seeds=1", "--steps=60", "--strict"]);
    for hub in hubs {
        command.args(["--hub", &hub.url, "--control", &hub.control]);
    }
    figures(reports(0, command.env(TOKEN_VARIABLE, TOKEN)).1)
}

#[test]
fn one_seed_gives_one_digest_across_processes_and_jobs() {
    let digest = |seed, jobs| {
        let mut command =
            hubcheck(&["sim", "--seeds=4", "--steps=40", "--seed", seed, "--jobs", jobs]);
        figures(reports(0, &mut command).1).history_digest.unwrap()
    };
    let first = digest("7", "1");
    assert_eq!(first, digest("7", "3"));
    assert_ne!(first, digest("8", "1"));
}

#[test]
fn served_hubs_federate_with_embedded_ones_and_with_each_other() {
    let hubs = [(); 3].map(|()| Served::start(TOKEN, &[]));
    for live in [&hubs[..1], &hubs[..]] {
        let simulation = controlled(live);
        assert!(simulation.rare_paths["mail forwarded"] > 0);
        assert!(simulation.rare_paths["lost settlement retried"] > 0);
        assert_eq!((simulation.history_digest, simulation.left_out), (None, Vec::new()));
    }
}

#[test]
fn a_url_alone_runs_what_it_allows_and_says_what_it_left_out() {
    let hub = Served::start(TOKEN, &[]);
    let (text, report) = reports(0, &mut hubcheck(&["sim", "--seed=0", "--hub", &hub.url]));
    assert_eq!(report.scope, Scope::Partial);
    assert!(text.contains("Left out: payments") && text.contains("Left out: federation"), "{text}");
    assert!(figures(report).rare_paths["confirmation read"] > 0);
}

#[test]
fn a_closed_hub_is_inconclusive() {
    let hub = Served::start(TOKEN, &["--admission=closed"]);
    assert!(exits(3, &mut hubcheck(&["sim", "--hub", &hub.url])).contains("admission_required"));
}

#[test]
fn a_saved_schedule_replays_on_embedded_and_served_hubs() {
    let schedule = r#"{"format": "hubcheck-schedule/1", "seed": 1, "hubs": 2, "peerings": [[0, 1]],
        "homes": {"0": 0, "1": 1}, "limits": {},
        "steps": [{"step": "acts", "acts": [{"act": "greet", "from": 0, "to": 1}]}]}"#;
    let file = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    std::fs::write(&file, schedule).unwrap();
    let hub = Served::start(TOKEN, &[]);
    for target in [&[][..], &[&*hub.url, "--control", &hub.control]] {
        let mut command = hubcheck(&["replay", file.to_str().unwrap()]);
        let (_, report) = reports(0, command.args(target).env(TOKEN_VARIABLE, TOKEN));
        assert!(figures(report).rare_paths["mail forwarded"] > 0);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn embedded_hubs_earn_nothing_for_the_users() {
    let hub = Served::start(TOKEN, &[]);
    let without_money = |_: &str, answer: http::Response<bytes::Bytes>| {
        Some(answer.map(|body| {
            let mut state: Value = serde_json::from_slice(&body).unwrap();
            state["actions"] = json!(["reset", "admit", "set_limits", "add_peer"]);
            state.to_string().into()
        }))
    };
    let control = gateway::before(&hub.control, without_money).await;
    let mut command = hubcheck(&["sim", &hub.url, "--seed=0", "--seeds=1", "--steps=40"]);
    let (text, report) =
        reports(0, command.args(["--control", control.url()]).env(TOKEN_VARIABLE, TOKEN));
    let outcome = |id| report.checks.iter().find(|check| check.id == id).unwrap().outcome;
    assert_eq!(outcome("sim/accepted-mail-waits"), Outcome::Passed, "{text}");
    for id in ["sim/credit-is-conserved", "sim/books-balance", "sim/no-balance-is-negative"] {
        assert_eq!(outcome(id), Outcome::Skipped, "{text}");
    }
    assert_eq!(report.coverage.routes["POST /x402/settle"], hubcheck_reports::Reach::Unreached);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_printed_command_replays_a_failure_on_all_its_hubs() {
    let (folder, hubs) =
        (tempfile::tempdir().unwrap(), [(); 2].map(|()| Served::start(TOKEN, &[])));
    let alter = |path: &str, answer: http::Response<bytes::Bytes>| {
        Some(answer.map(|body| {
            match path {
                "/relay/poll" => String::from_utf8_lossy(&body)
                    .replace(r#""envelope":""#, r#""envelope":"AAAA"#)
                    .into(),
                _ => body,
            }
        }))
    };
    let altering = gateway::before(&hubs[1].url, alter).await;
    let mut command = hubcheck(&["sim", "--seed=0", "--seeds=1", "--steps=8", "--hubs=2"]);
    command.args(["--agents=2", "--hub", &hubs[0].url, "--hub", altering.url()]);
    command.args(hubs.iter().flat_map(|hub| ["--control", &hub.control]));
    let (text, report) = reports(1, command.current_dir(&folder).env(TOKEN_VARIABLE, TOKEN));
    assert!(text.contains("! auditor -> hub 1: POST /relay/poll = 200"), "{text}");

    let [check] = report.checks_with(Outcome::Failed).collect::<Vec<_>>()[..] else {
        panic!("{text}")
    };
    let words = shlex::split(check.rerun.as_ref().unwrap()).unwrap();
    let mut replay = hubcheck(&[]);
    replay.args(&words[1..]).current_dir(&folder).env(TOKEN_VARIABLE, TOKEN);
    assert!(
        reports(1, &mut replay).1.checks_with(Outcome::Failed).map(|it| &it.id).eq([&check.id])
    );
}

#[test]
fn hubs_that_do_not_fit_are_refused() {
    let hub = Served::start(TOKEN, &[]);
    let url = &*hub.url;
    assert!(exits(2, &mut hubcheck(&["sim", url, "--hub", url])).contains("named twice"));
    assert!(exits(2, &mut hubcheck(&["sim", "--control", url])).contains("belongs to a hub's URL"));
    let twice = ["run", url, "--control", url, "--control", url];
    assert!(exits(2, &mut hubcheck(&twice)).contains("only a simulation"));
}
