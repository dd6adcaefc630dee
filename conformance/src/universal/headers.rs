//! The headers of any response.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::ops::RangeInclusive;

use http::header::RETRY_AFTER;
use hubcheck_client::Reply;
use hubcheck_wire::header;
use hubcheck_wire::header::spelt;
use hubcheck_wire::registry::{Reason, WIRE_VERSION};

use super::{Ruling, has_body};

/// It has no reason code, and waits like those that do.
const UNAVAILABLE: u16 = 503;
const WAIT_SECONDS: RangeInclusive<u64> = 1..=86_400;

pub(super) fn judge(reply: &Reply) -> Vec<Ruling> {
    let versions = lines(reply, header::WIRE);
    let expected = format_args!("one {}: {WIRE_VERSION}", spelt::WIRE);
    let stated = versions == [WIRE_VERSION.to_string()];
    let mut rulings = vec![Ruling::new("WIRE-01", stated, expected, listed(&versions))];
    rulings.extend(retry_after(reply));
    rulings.extend(floor(reply));
    rulings
}

fn retry_after(reply: &Reply) -> Vec<Ruling> {
    let (status, values) = (reply.status(), lines(reply, RETRY_AFTER.as_str()));
    let seen = listed(&values);
    let waits = match reply.reason().filter(|reason| reason.status() == status) {
        Some(reason) => reason.waits(),
        None => Reason::ALL.iter().any(|it| it.status() == status && it.waits()),
    };
    if !waits && status != UNAVAILABLE {
        let expected = format_args!("no Retry-After at status {status}");
        return vec![Ruling::new("ERR-05", values.is_empty(), expected, seen)];
    }
    let wait = reply.retry_after();
    let expected = format_args!("Retry-After in seconds at status {status}");
    let present = Ruling::new("ERR-04", wait.is_some(), expected, &seen);
    let bounded = wait.map(|wait| {
        let expected = format_args!("Retry-After in {WAIT_SECONDS:?}");
        Ruling::new("ERR-05", WAIT_SECONDS.contains(&wait), expected, &seen)
    });
    [present].into_iter().chain(bounded).collect()
}

fn floor(reply: &Reply) -> Option<Ruling> {
    let values = lines(reply, header::TS_FLOOR);
    if reply.reason() == Some(Reason::TsStale) {
        // A missing member is a finding under ERR-01.
        let floor = reply["floor"].as_u64()?.to_string();
        let expected = format!("{}: {floor}", spelt::TS_FLOOR);
        return Some(Ruling::new("AUTH-20.a", values == [floor], expected, listed(&values)));
    }
    let may_be_stale = !has_body(reply) && reply.status() == Reason::TsStale.status();
    let allowed = values.is_empty() || may_be_stale;
    Some(Ruling::new("AUTH-20.b", allowed, format_args!("no {}", spelt::TS_FLOOR), listed(&values)))
}

fn lines<'r>(reply: &'r Reply, name: &str) -> Vec<Cow<'r, str>> {
    let values = reply.headers().get_all(name).iter();
    values.map(|value| String::from_utf8_lossy(value.as_bytes())).collect()
}

fn listed(values: &[Cow<str>]) -> impl Display {
    fmt::from_fn(move |formatter| match values {
        [] => formatter.write_str("no such header"),
        _ => formatter.write_str(&values.join(" and ")),
    })
}
