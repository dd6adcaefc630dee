//! Payments by a key that no longer speaks for the payer.

use super::books::Books;
use super::steps::*;
use crate::checks::prelude::*;

/// The rules that [`retired_keys`] cites.
pub const RETIRED: &[&str] = &["PAY-32", "PAY-24", "PAY-22", "PAY-36.a"];
const LOCAL_ROUTES: [Route; 2] = [Route::X402Settle, Route::X402Redeem];

pub(super) fn checks() -> Vec<Check> {
    let everywhere = async |t| {
        for route in LOCAL_ROUTES {
            retired_keys(&t, route).await?;
        }
        Ok(())
    };
    vec![
        funded(Check::new("payments/key/retired-one-moves-nothing", everywhere)).proves(RETIRED),
        timed(Check::new("payments/key/retired-one-signs-nothing-new", everywhere)).proves(RETIRED),
        timed(Check::new("payments/key/rotation-spares-what-the-hub-has-seen", seen_before))
            .proves(&["PAY-32", "PAY-42", "PAY-31"]),
    ]
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Ending {
    PushedEmergencyRotation,
    RegisteredEmergencyRotation,
    EmergencyRotationWhileAway,
    /// It is tried only once the hour of grace is over (KEL-32), so it needs a clock that moves.
    PlannedRotation,
    Deactivation,
    Departure,
}

impl Ending {
    async fn befall(self, t: &Trial, agent: &mut Agent) -> Step {
        let hub = Some(t.hub().aid());
        match self {
            Self::Departure => return Ok(agent.leave().await.map(drop)?),
            Self::Deactivation => agent.identity.deactivate(t.now()),
            Self::PlannedRotation => agent.identity.rotate(hub, t.now()),
            Self::EmergencyRotationWhileAway => {
                agent.leave().await?;
                admit(t, agent, 0).await?;
                agent.identity.rotate_urgently(hub, t.now());
            }
            _ => agent.identity.rotate_urgently(hub, t.now()),
        }
        let registers =
            matches!(self, Self::RegisteredEmergencyRotation | Self::EmergencyRotationWhileAway);
        t.call(if registers { agent.registration(json!({})) } else { agent.push() }).await?;
        if self == Self::PlannedRotation {
            t.advance(HOUR + MINUTE).await?;
        }
        Ok(())
    }
}

/// However a key ends, what it signs afterwards moves nothing at `route`, also if it is backdated.
pub async fn retired_keys(t: &Trial, route: Route) -> Step {
    use Ending::*;
    let bob = account(t, 0).await?;
    let (pay_to, moving) = (payee_at(t, route, &bob), t.rule("PAY-36.a"));
    let planned = t.hub().clock().is_frozen().then_some(PlannedRotation);
    let rotations =
        [PushedEmergencyRotation, RegisteredEmergencyRotation, EmergencyRotationWhileAway];
    for ending in rotations.into_iter().chain(planned).chain([Deactivation, Departure]) {
        let mut alice = account(t, FUNDS).await?;
        let mut books = Books::open(t, &[&alice, &bob]).await?;
        books.takes(&moving, &alice.payment(&pay_to, PRICE), route).await?;
        let former = alice.identity.clone();
        let backdated = || lasting(&alice, &pay_to, t.now() - MINUTE);
        let (unseen, announced) = (backdated(), backdated());
        let mut announcement = announced.clone();
        announcement.authorization.attribution.sig.reverse();
        t.send(presented(t, route, announcement.body())?).await?;

        ending.befall(t, &mut alice).await?;
        let goes_on = !matches!(ending, Deactivation | Departure);
        if goes_on {
            books.rekey(&alice);
        } else {
            books = Books::open(t, &[&bob]).await?;
        }
        let later = lasting(&alice, &pay_to, t.now() + MINUTE).authorization.body;
        for (rule, case, payment) in [
            ("PAY-24", "dated after", Payment::new(later, &former)),
            ("PAY-32", "dated before", unseen),
            ("PAY-32", "shown with a forged signature before", announced),
        ] {
            let rule = t.rule(if ending == Departure { "PAY-22" } else { rule });
            let rule = rule.case(format!("{case} a {ending:?}"));
            // A refusal must not count as having seen the payment.
            for route in [Route::X402Verify, route, route] {
                let reply = books.refuses(&rule, presented(t, route, payment.body())?).await?;
                if goes_on && pay_to == bob.aid() {
                    rule.declined(&reply, &[INVALID_SIGNATURE])?;
                }
            }
        }
        if goes_on {
            let fresh = alice.payment(&pay_to, PRICE);
            let reply = books.follows(&moving, &fresh, presented(t, route, fresh.body())?).await?;
            let rule = t.rule("PAY-24").detail().case(format!("the new key after a {ending:?}"));
            rule.on(&reply).holds(
                is_granted(&reply),
                "a success",
                json!(reply.payment_reason()),
            )?;
        }
    }
    Ok(())
}

async fn seen_before(t: Trial) -> Step {
    let ((mut alice, bob), rule) = (parties(&t).await?, t.rule("PAY-32"));
    let [unseen, verified, lapsed] = [(); 3].map(|()| alice.payment(bob.aid(), PRICE));
    let unfunded = alice.payment(bob.aid(), FUNDS + 1);
    let premature = altered(&alice, bob.aid(), |it| it.issued_at += (FORGIVEN + 1).cast_signed());
    let redemption = alice.payment(t.hub().aid(), FUNDS + 1);
    for payment in [&verified, &lapsed, &premature] {
        t.call(payment.verify()).await?;
    }
    t.send(unfunded.settle()).await?;
    t.send(redemption.redeem("")).await?;

    t.advance(FORGIVEN + MINUTE).await?;
    Ending::PushedEmergencyRotation.befall(&t, &mut alice).await?;
    grant(&t, &alice, 3 * FUNDS).await?;
    is_declined(&t, &rule.case("never seen"), &unseen, INVALID_SIGNATURE).await?;
    // These two were shown under the current key, so a hub that spares them harms nobody.
    is_declined(&t, &rule.detail().case("seen too early"), &premature, INVALID_SIGNATURE).await?;
    let reply = t.send(redemption.redeem("")).await?;
    t.rule("PAY-42").detail().declined(&reply, &[INVALID_SIGNATURE])?;

    t.advance_to(not_after(&verified)).await?;
    for (case, payment) in [("seen at verify", verified), ("seen at settle", unfunded)] {
        is_valid(&rule.case(case), &payment).await?;
        settles(&t, &rule.case(case), &payment).await?;
    }
    t.advance(HOUR).await?;
    let (books, rule) = (Books::open(&t, &[&alice, &bob]).await?, t.rule("PAY-31"));
    books.refuses(&rule.case("seen, and expired since"), lapsed.settle()).await.map(drop)
}
