use std::io::{BufRead, BufReader};

use hubcheck_reports::{Outcome, TargetKind};

use crate::support::{FEW_CHECKS, Served, TOKEN, exits, hubcheck, reports};

#[test]
fn a_served_hub_is_judged_like_the_embedded_one() {
    let selection = ["--seed=1", "--only=relay/send"];
    let served = Served::start(TOKEN, &[]);
    let (text, controlled) = reports(0, &mut served.run(TOKEN, &selection));
    let (_, embedded) = reports(0, hubcheck(&["run"]).args(selection));

    assert_eq!(controlled.target.kind, TargetKind::Controlled);
    let passed = |report: &hubcheck_reports::Report| -> Vec<_> {
        report.checks_with(Outcome::Passed).map(|check| check.id.clone()).collect()
    };
    assert_eq!(passed(&controlled), passed(&embedded));
    assert!(!format!("{text}{controlled:?}").contains(TOKEN));
}

#[test]
fn without_a_token_the_control_api_gets_a_random_one() {
    let mut served = Served::start("", &[]);
    let mut notes = BufReader::new(served.process.stderr.take().unwrap()).lines();
    let token = notes.find_map(|line| Some(line.unwrap().split_once("_TOKEN=")?.1.to_owned()));

    exits(0, &mut served.run(&token.unwrap(), &[FEW_CHECKS]));
    let refused = exits(3, &mut served.run(TOKEN, &[FEW_CHECKS]));
    assert!(refused.contains("the token was refused"), "{refused}");
}

#[test]
fn a_closed_hub_without_its_control_api_is_inconclusive() {
    let served = Served::start(TOKEN, &["--admission", "closed"]);
    let text = exits(3, &mut hubcheck(&["run", &served.url, FEW_CHECKS]));
    assert!(text.contains("no agent could register"), "{text}");
}

#[test]
fn a_taken_port_is_named() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    let text = exits(2, &mut hubcheck(&["serve", "--listen", &address]));
    assert!(text.contains(&format!("cannot listen on {address}")), "{text}");
}
