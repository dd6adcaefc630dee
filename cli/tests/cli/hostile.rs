//! A target that passes the pre-flight and then misbehaves: the run ends and never passes.
//!
//! With `HUBCHECK_HOSTILE=full` the target registers agents too, and the run has default settings.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::Stdio;
use std::thread;
use std::time::{Duration, Instant};

use hubcheck_reports::Report;
use serde_json::json;

use crate::support::{Served, TOKEN, hubcheck, peak_kib};

const MOST_KIB: u64 = 256 << 10;
const DRIP: Duration = Duration::from_millis(50);

/// What a sound hub behind the target answers.
const PASSED_ON: [&str; 3] = ["GET /healthz ", "GET /hub/identity ", "POST /register "];
const QUICKLY: [&str; 4] =
    ["--timeout=1s", "--read-only", "--only=directory", "--only=transport/wire"];

type Misbehaviour = fn(&mut TcpStream) -> io::Result<()>;

#[test]
fn never_answers() {
    survives(|stream| io::copy(stream, &mut io::sink()).map(drop));
}

#[test]
fn drips_bytes() {
    survives(|stream| {
        head(stream, "200 OK", "")?;
        loop {
            stream.write_all(b" ")?;
            thread::sleep(DRIP);
        }
    });
}

#[test]
fn sends_an_endless_body() {
    survives(|stream| flood(stream, ""));
}

#[test]
fn sends_a_gibibyte() {
    survives(|stream| flood(stream, "content-length: 1073741824\r\n"));
}

#[test]
fn nests_json_deeply() {
    survives(|stream| answer(stream, "200 OK", "", &("[".repeat(100_000) + &"]".repeat(100_000))));
}

#[test]
fn sends_a_million_values() {
    survives(|stream| answer(stream, "200 OK", "", &format!("[{}0]", "[0],".repeat(1_000_000))));
}

#[test]
fn pages_for_ever() {
    survives(|stream| {
        let page = json!({
            "agents": [], "nextCursor": "AA",
            "entries": [], "next": "AA", "max_bits": 0,
            "messages": [], "more": true,
        });
        answer(stream, "200 OK", "", &page.to_string())
    });
}

#[test]
fn redirects() {
    survives(|stream| answer(stream, "307 Temporary Redirect", "location: /healthz\r\n", "{}"));
}

#[test]
fn asks_for_a_day_of_patience() {
    let refusal = |stream: &mut TcpStream| {
        answer(
            stream,
            "429 Too Many Requests",
            "retry-after: 86400\r\n",
            r#"{"reason":"rate_limited","error":"Wait."}"#,
        )
    };
    survives(refusal);
}

#[test]
fn dies_mid_run() {
    let report = judged(|stream| answer(stream, "200 OK", "", "{}"), 12);
    assert!(report.problem.unwrap().message.contains("stopped answering"));
}

fn survives(misbehave: Misbehaviour) {
    assert!(!judged(misbehave, u32::MAX).checks.is_empty());
}

/// Runs against a target that lives for so many requests.
fn judged(misbehave: Misbehaviour, life: u32) -> Report {
    let file = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    let sound = Served::start(TOKEN, &["--limit=pow_bits=8"]);
    let mut command = hubcheck(&["run", &serve(&sound.url, misbehave, life)]);
    if std::env::var_os("HUBCHECK_HOSTILE").is_none() {
        command.args(QUICKLY);
    }
    let started = Instant::now();
    let mut child = command.arg("--json").arg(&file).stdout(Stdio::null()).spawn().unwrap();
    let mut peak = 0;
    let status = loop {
        peak = peak.max(peak_kib(child.id()).unwrap_or_default());
        match child.try_wait().unwrap() {
            Some(status) => break status,
            None => thread::sleep(DRIP),
        }
    };
    let name = thread::current().name().unwrap_or_default().to_owned();
    println!("{name}: {status}, {} s, {} MiB", started.elapsed().as_secs(), peak >> 10);
    assert!(matches!(status.code(), Some(1 | 3)), "{status}");
    assert!(peak < MOST_KIB, "{peak} KiB");
    Report::read(&file).unwrap()
}

fn serve(sound_url: &str, misbehave: Misbehaviour, life: u32) -> String {
    let sound: SocketAddr = sound_url.trim_start_matches("http://").parse().unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for (mut stream, served) in listener.incoming().flatten().zip(0..) {
            if served < life {
                thread::spawn(move || respond(&mut stream, sound, misbehave));
            }
        }
    });
    url
}

fn respond(stream: &mut TcpStream, sound: SocketAddr, misbehave: Misbehaviour) -> io::Result<()> {
    let mut reader = BufReader::new(&*stream);
    let lines = reader.by_ref().lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = Vec::new();
    reader.take(length.unwrap_or_default()).read_to_end(&mut body)?;
    let head = head.join("\r\n");
    if !PASSED_ON.iter().any(|start| head.starts_with(start)) {
        return misbehave(stream);
    }
    let mut hub = TcpStream::connect(sound)?;
    hub.write_all(&[head.as_bytes(), b"\r\nconnection: close\r\n\r\n", &body].concat())?;
    io::copy(&mut hub, stream).map(drop)
}

fn head(stream: &mut TcpStream, status: &str, headers: &str) -> io::Result<()> {
    let usual = "x-anet-wire: 3\r\ncontent-type: application/json\r\nconnection: close\r\n";
    stream.write_all(format!("HTTP/1.1 {status}\r\n{usual}{headers}\r\n").as_bytes())
}

fn answer(stream: &mut TcpStream, status: &str, headers: &str, body: &str) -> io::Result<()> {
    head(stream, status, &format!("{headers}content-length: {}\r\n", body.len()))?;
    stream.write_all(body.as_bytes())
}

fn flood(stream: &mut TcpStream, headers: &str) -> io::Result<()> {
    head(stream, "200 OK", headers)?;
    io::copy(&mut io::repeat(b' '), stream).map(drop)
}
