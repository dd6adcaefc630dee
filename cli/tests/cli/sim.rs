//! `hubcheck sim`, on embedded and on served hubs.

use hubcheck_reports::{Report, Scope, Simulation};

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
