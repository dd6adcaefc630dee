use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use hubcheck_reports::{Outcome, Report, Scope, TargetKind, Verdict};

use crate::support::{FEW_CHECKS, Served, TOKEN, exits, hubcheck, reports, typed};

fn listener() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    (listener, url)
}

#[test]
fn without_a_url_the_verdict_names_the_embedded_hub() {
    let (text, report) = reports(0, &mut hubcheck(&["run", "--seed=7", FEW_CHECKS]));
    assert!(text.contains("Verdict: conforms (partial scope) for the embedded"), "{text}");
    assert_eq!(report.target.kind, TargetKind::Embedded);
    assert_eq!((report.seed, report.scope), (7, Scope::Partial));
}

#[test]
fn a_closed_port_is_inconclusive_and_said_once() {
    // Bound but not listening, so that no other test can be given the port meanwhile.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    let (text, report) = reports(3, &mut hubcheck(&["run", &url]));
    assert_eq!(text.matches("is unreachable").count(), 1, "{text}");
    assert_eq!(report.verdict, Verdict::Inconclusive);
}

#[test]
fn a_hub_of_another_wire_version_fails() {
    let (listener, url) = listener();
    let old_hub = std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
        let answer = "HTTP/1.1 400 Bad Request\r\nX-Anet-Wire: 1\r\nContent-Length: 2\r\n\r\n{}";
        stream.write_all(answer.as_bytes()).unwrap();
    });
    let (text, _) = reports(1, &mut hubcheck(&["run", &url]));
    assert!(text.contains("speaks wire 1"), "{text}");
    old_hub.join().unwrap();
}

#[test]
fn the_rerun_command_repeats_one_check_as_it_ran() {
    let served = Served::start(TOKEN, &[]);
    let mut run = hubcheck(&["run", &served.url, "--read-only", FEW_CHECKS]);
    let (_, whole) = reports(3, &mut run);
    let skipped = whole.checks_with(Outcome::Skipped).next().unwrap();

    let words = shlex::split(skipped.rerun.as_ref().unwrap()).unwrap();
    let (_, alone) = reports(3, hubcheck(&[]).args(&words[1..]));
    assert_eq!((alone.seed, &alone.target), (whole.seed, &whole.target));
    assert_eq!(alone.checks, std::slice::from_ref(skipped));
}

#[test]
fn only_what_failed_runs_again() {
    let hub = Served::start(TOKEN, &["--limit=pow_bits=8"]);
    let folder = tempfile::tempdir().unwrap();
    let run = |options: &str| typed(&format!("run {} {options}", hub.url), &folder);
    let read = || Report::read(folder.path().join("last.json")).unwrap();
    let failing = "registration/proof/is-asked-for";
    exits(1, &mut run(&format!("--only={failing} {FEW_CHECKS} --json last.json")));
    let first = read();

    exits(2, &mut run("--only-failed last.json --html last.json"));
    let text = exits(1, &mut run("--only-failed last.json --json last.json --verbose"));
    let again = read();
    assert!(first.checks.len() > 1 && text.contains("x-anet-wire"), "{text}");
    assert_eq!(
        (again.seed, Vec::from_iter(again.checks.iter().map(|it| &*it.id))),
        (first.seed, vec![failing])
    );

    exits(0, &mut run(&format!("{FEW_CHECKS} --json last.json")));
    assert!(exits(2, &mut run("--only-failed last.json")).contains("no check failed"));
}

#[cfg(unix)]
#[rstest::rstest]
fn an_interrupted_run_still_reports(#[values("INT", "TERM")] signal: &str) {
    let (silent_hub, url) = listener();
    let run = hubcheck(&["run", &url]).spawn().unwrap();
    let _waiting_request = silent_hub.accept().unwrap();
    let kill = format!("kill -{signal} {}", run.id());
    assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());

    let text = crate::support::exited(3, run.wait_with_output().unwrap());
    assert!(text.contains("Problem: interrupted"), "{text}");
}

#[test]
fn advice_is_a_command_that_runs_as_many_skipped_checks_as_it_says() {
    let hub = Served::start(TOKEN, &["--limit=pow_bits=4"]);
    let only = "--only=registration/profile";
    let (_, first) = reports(3, &mut hubcheck(&["run", &hub.url, "--read-only", only]));
    let [writing, disposable, control] = &first.advice[..] else { panic!("{:?}", first.advice) };
    assert!(control.note.contains("empties the hub"));
    for advice in [writing, disposable, control] {
        let words = shlex::split(&advice.command.replace("CONTROL_URL", &hub.control)).unwrap();
        let mut command = hubcheck(&[]);
        let (_, then) = reports(0, command.args(&words[1..]).env("HUBCHECK_CONTROL_TOKEN", TOKEN));
        let ran = then.checks.iter().filter(|check| check.outcome.ran());
        assert_eq!(ran.count(), advice.opens, "{}", advice.command);
    }
}
