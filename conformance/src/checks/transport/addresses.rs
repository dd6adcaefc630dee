//! The client address and its token buckets, shown on `/agents/kel:push`.
//!
//! The addresses here are reserved ones, and only ever the text of a header.

use std::fmt::Display;
use std::net::{Ipv4Addr, Ipv6Addr};

use hubcheck_wire::header;
use hubcheck_wire::registry::Limit;
use hubcheck_wire::time::{MINUTE, SECOND};

use crate::Stop;
use crate::checks::prelude::*;

const REAL_IP: &str = "x-real-ip";
/// A bucket larger than this is not worth draining.
const LARGEST_BURST: u64 = 1_000;
/// How many bucketfuls are sent before the refill counts as too quick to outrun.
const ATTEMPTS_PER_TOKEN: u64 = 5;
/// A rate at which a token takes several seconds, so that rounding shows.
const SLOW_REFILL_PER_MINUTE: u64 = 6;

pub(super) fn checks() -> Vec<Check> {
    vec![
        Check::new("transport/address/empty-bucket-names-a-wait", names_a_wait)
            .proves(&["ERR-04", "ERR-05"])
            .drains_address(),
        Check::new("transport/address/is-an-ipv4-address-or-a-64", keys)
            .proves(&["AUTH-06.a", "AUTH-06.b"])
            .drains_address(),
        Check::new("transport/address/comes-from-x-real-ip-alone", sources)
            .proves(&["AUTH-05", "AUTH-06.b"])
            .own_hub(),
        Check::new("transport/address/bucket-refills-continuously", refill)
            .proves(&["AUTH-07"])
            .frozen_clock()
            .prefers(Limit::KelPushPerMinute, SLOW_REFILL_PER_MINUTE),
    ]
}

/// Spends a token, and is then refused for its body.
fn push() -> Request {
    Request::to(Route::KelPush).json(json!({})).once()
}

fn push_from(address: impl Display) -> Request {
    push().header(REAL_IP, address)
}

/// Empties the bucket that `request` draws on, and tells whether it was full.
async fn drain(t: &Trial, request: Request) -> Step<bool> {
    let burst = t.limit(Limit::KelPushBurst);
    for served in 0..=burst.min(LARGEST_BURST) * ATTEMPTS_PER_TOKEN {
        if t.send(request.clone()).await?.status() == Reason::RateLimited.status() {
            return Ok(served >= burst);
        }
    }
    Err(Stop::skipped("the address's `kel_push` bucket could not be emptied; lower its limits"))
}

/// Two unused neighbours in 240.0.0.0/8, the first of them drained.
async fn drained_address(t: &Trial) -> Step<(Ipv4Addr, Ipv4Addr)> {
    let [a, b, c] = t.entropy().array();
    let (drained, neighbour) = (Ipv4Addr::new(240, a, b, c), Ipv4Addr::new(240, a, b, c ^ 1));
    drain(t, push_from(Ipv4Addr::new(241, a, b, c))).await?;
    if !drain(t, push_from(drained)).await? {
        return Err(Stop::skipped("the hub ignores X-Real-IP from this runner; run on its host"));
    }
    Ok((drained, neighbour))
}

/// Whether `request` finds a bucket of its own is what `rule` says.
async fn is_apart(
    t: &Trial,
    rule: &'static str,
    case: &str,
    request: Request,
    apart: bool,
) -> Step {
    let bucket = |full| {
        if full { "a full bucket" } else { "the bucket that was just emptied" }
    };
    let full = drain(t, request).await?;
    t.rule(rule).case(case).holds(full == apart, bucket(apart), bucket(full))
}

/// The rules are those that every exchange is held to.
async fn names_a_wait(t: Trial) -> Step {
    drain(&t, push()).await.map(drop)
}

async fn keys(t: Trial) -> Step {
    let (drained, neighbour) = drained_address(&t).await?;
    is_apart(&t, "AUTH-06.b", "IPv4-mapped", push_from(drained.to_ipv6_mapped()), false).await?;
    is_apart(&t, "AUTH-06.a", "the next IPv4 address", push_from(neighbour), true).await?;

    let [site, subnet] = [(); 2].map(|()| u16::from_be_bytes(t.entropy().array()));
    let host = |subnet, id| push_from(Ipv6Addr::new(0x2001, 0xdb8, site, subnet, id, 0, 0, 1));
    is_apart(&t, "AUTH-06.a", "an IPv6 address", host(subnet, 0), true).await?;
    is_apart(&t, "AUTH-06.a", "the same /64", host(subnet, u16::MAX), false).await?;
    is_apart(&t, "AUTH-06.a", "the next /64", host(subnet ^ 1, 0), true).await
}

async fn sources(t: Trial) -> Step {
    let (drained, fresh) = drained_address(&t).await?;
    let forwarded = |request: Request| request.header("x-forwarded-for", fresh);
    let first_of_two = push_from(drained).another_header(REAL_IP, fresh);
    is_apart(&t, "AUTH-05", "two X-Real-IP", first_of_two, false).await?;
    is_apart(&t, "AUTH-05", "both headers", forwarded(push_from(drained)), false).await?;

    // Where X-Real-IP is no address, the runner's own is left.
    is_apart(&t, "AUTH-06.b", "loopback", push_from("nowhere"), true).await?;
    is_apart(&t, "AUTH-05", "X-Forwarded-For", forwarded(push_from("elsewhere")), false).await
}

async fn refill(t: Trial) -> Step {
    let rule = t.rule("AUTH-07");
    let (burst, limited) = (t.limit(Limit::KelPushBurst), Reason::RateLimited);
    let token_ms = MINUTE.div_ceil(t.limit(Limit::KelPushPerMinute).max(1));
    let spend = async |case, tokens| {
        for _ in 0..tokens {
            rule.case(case).refuses(push(), Reason::BadRequest).await?;
        }
        rule.case(case).refuses(push(), limited).await
    };
    let empty = spend("a new bucket", burst).await?;
    rule.equal("Retry-After", empty.retry_after(), token_ms.div_ceil(SECOND))?;
    let faulty = push().body("?").header(header::AID, "?");
    rule.case("ahead of other faults").refuses(faulty, limited).await?;

    t.advance(token_ms - 1).await?;
    let nearly = spend("just short of a token", 0).await?;
    rule.equal("Retry-After", nearly.retry_after(), 1)?;
    t.advance(1).await?;
    spend("after one token's time", 1).await?;
    t.advance(token_ms.saturating_mul(burst).saturating_mul(2)).await?;
    spend("long after", burst).await.map(drop)
}
