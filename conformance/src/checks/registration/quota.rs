//! An open hub's daily quota of newcomers.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use hubcheck_client::Challenge;
use hubcheck_targets::AMPLE;
use hubcheck_wire::registry::{Limit, constant};
use hubcheck_wire::time::{DAY, MINUTE, SECOND};

use super::steps::*;
use crate::checks::prelude::*;

const FEW_SIGNUPS: u64 = 2;
const SIGNUPS_PER_IPV6_32: u64 = constant::SIGNUPS_PER_IPV6_32;
/// How far a correct `Retry-After` may be from the runner's own reckoning, in seconds.
const LEEWAY: u64 = 5;

pub(super) fn checks() -> Vec<Check> {
    let roomy = |check: Check| check.proves_work().own_hub().sets(Limit::RegisterBurst, AMPLE);
    let lowered = |check: Check| {
        let check = roomy(check).frozen_clock().sets(Limit::SignupsPerAddress, FEW_SIGNUPS);
        check.sets(Limit::SignupsPerNetwork, 2 * FEW_SIGNUPS)
    };
    let per_address = roomy(Check::new("registration/quota/per-address", per_address))
        .proves(&["REG-25.a", "REG-25.b", "REG-22.a", "REG-26.a", "REG-20.b", "REG-22.b"]);
    vec![
        per_address,
        lowered(Check::new("registration/quota/counts-first-registrations", what_counts))
            .proves(&["REG-25.c"]),
        lowered(Check::new("registration/quota/ends-at-midnight", ends_at_midnight))
            .proves(&["REG-25.a", "REG-25.b"]),
        lowered(Check::new("registration/quota/per-network", per_network)).proves(&["REG-25.a"]),
        roomy(Check::new("registration/quota/per-ipv6-provider", per_provider))
            .frozen_clock()
            .proves(&["REG-25.a"])
            .slow(),
    ]
}

async fn per_address(t: Trial) -> Step {
    let (challenge, day) = (challenge(&t).await?, (t.now() - MINUTE) / DAY);
    let rule = t.rule("REG-25.a");
    let mut first = proven(&t, &challenge).await;
    rule.completes(first.join().await)?;
    take_places(&t, &rule, &challenge, t.limit(Limit::SignupsPerAddress).saturating_sub(1)).await?;

    let late = proven(&t, &challenge).await;
    let reply = t.send(plain(&late)).await?;
    if (t.now() + MINUTE) / DAY != day {
        return Err(Stop::skipped("the UTC day is turning; run again in two minutes"));
    }
    rule.clone().and("REG-22.a").answered(&reply, &[Reason::RegistrationQuota.into()])?;
    let (wait, due) = (reply.retry_after().unwrap_or_default(), until_midnight(&t) / SECOND);
    t.rule("REG-25.b").within("Retry-After", wait, due.saturating_sub(LEEWAY)..=due + LEEWAY)?;
    is_unknown(&rule, &late).await?;
    enquires(&t.rule("REG-26.a"), &late, "open").await?;
    t.rule("REG-20.b").accepts(plain(&first).once()).await?;
    t.rule("REG-22.b").refuses(plain(&t.stranger()).once(), Reason::PowRequired).await.map(drop)
}

async fn what_counts(t: Trial) -> Step {
    let challenge = challenge(&t).await?;
    let (alice, bob) = (proven(&t, &challenge).await, proven(&t, &challenge).await);
    t.call(plain(&alice)).await?;
    t.call(plain(&alice)).await?;
    t.call(enquiry(&bob)).await?;
    t.send(plain(&bob).signed_by(impostor(&bob))).await?;
    t.send(plain(&t.stranger())).await?;

    let rule = t.rule("REG-25.c");
    rule.case("after a repeated and a refused registration").accepts(plain(&bob).once()).await?;
    bob.leave().await?;
    // A hub that counts AIDs, not registrations, lets Bob return and keeps its quota too.
    let carol = proven(&t, &challenge).await;
    rule.case("after a departure").refuses(plain(&carol), Reason::RegistrationQuota).await?;
    rule.detail().case("returning").refuses(plain(&bob), Reason::RegistrationQuota).await.map(drop)
}

async fn ends_at_midnight(t: Trial) -> Step {
    t.advance(until_midnight(&t)).await?;
    let rule = t.rule("REG-25.a");
    take_places(&t, &rule, &challenge(&t).await?, FEW_SIGNUPS).await?;

    t.advance(DAY - SECOND).await?;
    let challenge = challenge(&t).await?;
    let late = proven(&t, &challenge).await;
    let reply = rule.case("at 23:59:59").refuses(plain(&late), Reason::RegistrationQuota).await?;
    t.rule("REG-25.b").within("Retry-After", reply.retry_after().unwrap_or_default(), 1..=2)?;

    t.advance(SECOND).await?;
    let rule = rule.case("at midnight");
    take_places(&t, &rule, &challenge, FEW_SIGNUPS).await?;
    rule.refuses(plain(&late), Reason::RegistrationQuota).await.map(drop)
}

async fn per_network(t: Trial) -> Step {
    // Addresses set aside for tests and documentation. They are only header text.
    let v4 = |network, host| IpAddr::from(Ipv4Addr::new(198, 18, network, host));
    let v6 =
        |site, subnet, host: u16| Ipv6Addr::new(0x2001, 0xdb8, site, subnet, host, 0, 0, 1).into();
    let top = 1 << 15;
    let challenge = challenge(&t).await?;
    for (case, address, has_room) in [
        ("an IPv4 address", v4(0, 0), true),
        ("the same address", v4(0, 0), true),
        ("the same address, a third time", v4(0, 0), false),
        ("its neighbour", v4(0, 1), true),
        ("the far end of the /24", v4(0, 255), true),
        ("a full /24", v4(0, 128), false),
        ("the next /24", v4(1, 0), true),
        ("an IPv6 address", v6(0, 0, 0), true),
        ("the same /64", v6(0, 0, 1), true),
        ("a full /64", v6(0, 0, top), false),
        ("the next /64", v6(0, 1, 0), true),
        ("the far end of the /48", v6(0, u16::MAX, 0), true),
        ("a full /48", v6(0, top, 0), false),
        ("the next /48", v6(1, 0, 0), true),
    ] {
        signs_up_from(&t, &challenge, case, address, has_room).await?;
    }
    Ok(())
}

async fn per_provider(t: Trial) -> Step {
    let site = |provider, site| IpAddr::from(Ipv6Addr::new(0x3fff, provider, site, 0, 0, 0, 0, 1));
    let challenge = challenge(&t).await?;
    for number in (0..).take(SIGNUPS_PER_IPV6_32 as usize) {
        signs_up_from(&t, &challenge, "another /48", site(0, number), true).await?;
    }
    signs_up_from(&t, &challenge, "a full /32", site(0, u16::MAX), false).await?;
    signs_up_from(&t, &challenge, "the next /32", site(1, 0), true).await
}

async fn signs_up_from(
    t: &Trial,
    challenge: &Challenge,
    case: &str,
    address: IpAddr,
    has_room: bool,
) -> Step {
    if !t.has_own_address() {
        return Err(Stop::skipped("the hub ignores X-Real-IP; reach it over loopback"));
    }
    let request = plain(&proven(t, challenge).await).header("x-real-ip", address).once();
    let answer = if has_room { Answer::Ok } else { Reason::RegistrationQuota.into() };
    t.rule("REG-25.a").case(case).answers(request, &[answer]).await.map(drop)
}

async fn take_places(t: &Trial, rule: &Judge, challenge: &Challenge, places: u64) -> Step {
    for _ in 0..places {
        rule.accepts(plain(&proven(t, challenge).await).once()).await?;
    }
    Ok(())
}

fn until_midnight(t: &Trial) -> u64 {
    DAY - t.now() % DAY
}
