//! An authorization that has been spent, and is sent again whatever has happened since.

use super::books::Books;
use super::steps::*;
use crate::checks::prelude::*;

pub(super) fn checks() -> Vec<Check> {
    let on_each_route = |name: &str, route| {
        let id = format!("payments/{name}/repeat-never-moves-again");
        [
            funded(Check::new(&id, move |t| after_each_event(t, route))).proves(&["PAY-36.a"]),
            timed(Check::new(format!("{id}-later"), move |t| at_each_time(t, route)))
                .proves(&["PAY-36.a"]),
        ]
    };
    let others = [
        Check::new("payments/settle/repeat-meets-the-terms-too", |t| {
            on_other_terms(t, Route::X402Settle)
        })
        .proves(OTHER_TERMS),
        Check::new("payments/settle/task-stays-paid", |t| task_stays_paid(t, Route::X402Settle))
            .proves(&["PAY-33.a", "PAY-36.a"]),
    ];
    let (settle, redeem) =
        (on_each_route("settle", Route::X402Settle), on_each_route("redeem", Route::X402Redeem));
    settle.into_iter().chain(redeem).chain(others.map(funded)).collect()
}

/// The rules that [`on_other_terms`] cites.
pub const OTHER_TERMS: &[&str] = &["PAY-29", "PAY-28", "PAY-27", "PAY-36.a"];

/// What may make a hub forget something about an agent.
#[derive(Clone, Copy, Debug)]
pub enum Event {
    Nothing,
    SecondRegistration,
    Rotation,
    Return,
}

impl Event {
    pub const ALL: [Self; 4] =
        [Self::Nothing, Self::SecondRegistration, Self::Rotation, Self::Return];

    pub fn in_words(self) -> &'static str {
        match self {
            Self::Nothing => "nothing else",
            Self::SecondRegistration => "a second registration",
            Self::Rotation => "a rotation",
            Self::Return => "leaving and returning",
        }
    }

    /// The same as [`Event::happen`], for an agent whose books are kept.
    pub async fn befall(self, t: &Trial, agent: &mut Agent, books: &mut Books) -> Step {
        self.happen(t, agent).await?;
        books.rekey(agent);
        Ok(())
    }

    /// A rotation and a return leave the agent without a key set.
    pub async fn happen(self, t: &Trial, agent: &mut Agent) -> Step {
        match self {
            Self::Nothing => {}
            Self::SecondRegistration => drop(t.call(agent.registration(json!({}))).await?),
            Self::Rotation => {
                agent.identity.rotate(Some(t.hub().aid()), t.now());
                t.call(agent.push()).await?;
            }
            Self::Return => {
                agent.leave().await?;
                admit(t, agent, 0).await?;
                t.call(agent.registration(json!({}))).await?;
            }
        }
        Ok(())
    }
}

/// The payment is for no task, so that only its id can stop it.
pub async fn after_each_event(t: Trial, route: Route) -> Step {
    let (mut alice, mut bob) = parties(&t).await?;
    let mut books = Books::open(&t, &[&alice, &bob]).await?;
    let (pay_to, rule) = (payee_at(&t, route, &bob), t.rule("PAY-36.a"));
    let payment = lasting(&alice, &pay_to, t.now() - MINUTE);
    books.takes(&rule, &payment, route).await?;
    books.takes(&rule, &alice.payment(&pay_to, 1), route).await?;
    for event in Event::ALL {
        event.befall(&t, &mut alice, &mut books).await?;
        event.befall(&t, &mut bob, &mut books).await?;
        let signed_anew = Payment::new(payment.authorization.body.clone(), &alice.identity);
        let mut reworded = signed_anew.body();
        reworded["reference"] = json!(unique_text(&t));
        reworded["paymentRequirements"]["amount"] = json!("1");
        let rule = rule.case(format!("a repeat after: {event:?}"));
        books.refuses(&rule, signed_anew.verify()).await?;
        for body in [payment.body(), signed_anew.body(), reworded] {
            books.follows(&rule, &payment, presented(&t, route, body)?).await?;
        }
    }
    Ok(())
}

/// A hub that forgets a payment while it could still be spent charges it twice.
pub async fn at_each_time(t: Trial, route: Route) -> Step {
    let ((alice, bob), rule) = (parties(&t).await?, t.rule("PAY-36.a"));
    let mut books = Books::open(&t, &[&alice, &bob]).await?;
    let pay_to = payee_at(&t, route, &bob);
    let payment = lasting(&alice, &pay_to, t.now() + FORGIVEN);
    books.takes(&rule, &payment, route).await?;
    let end = not_after(&payment);
    for (case, moment) in [
        ("within the window", end - DAY / 2),
        ("as the window ends", end),
        ("at the last moment that is forgiven", end + FORGIVEN),
        ("just after that", end + FORGIVEN + 1),
        ("8 days later", end + 8 * DAY),
        ("40 days later", end + 40 * DAY),
    ] {
        t.advance_to(moment).await?;
        let rule = rule.case(format!("a repeat {case}"));
        // Some hubs clear their tables as they write to them.
        books.takes(&rule, &alice.payment(&pay_to, 1), route).await?;
        books.refuses(&rule, payment.verify()).await?;
        books.follows(&rule, &payment, presented(&t, route, payment.body())?).await?;
    }
    Ok(())
}

/// A payment that has settled is no proof of another that a merchant asks for.
pub async fn on_other_terms(t: Trial, route: Route) -> Step {
    let ((alice, bob), carol) = (parties(&t).await?, account(&t, 0).await?);
    let mut books = Books::open(&t, &[&alice, &bob, &carol]).await?;
    let payment = alice.payment(&payee_at(&t, route, &bob), PRICE);
    books.takes(&t.rule("PAY-36.a"), &payment, route).await?;
    for (rule, member, value) in [
        ("PAY-29", "amount", (PRICE + 1).to_string()),
        ("PAY-28", "payTo", payee_at(&t, route, &carol)),
        ("PAY-27", "network", super::faults::ELSEWHERE.to_owned()),
    ] {
        let (mut asked, rule) = (payment.clone(), t.rule(rule).case("a repeat on other terms"));
        asked.requirements[member] = json!(value);
        books.refuses(&rule, presented(&t, route, asked.body())?).await?;
        asked.accepted[member] = json!(value);
        books.refuses(&rule, presented(&t, route, asked.body())?).await?;
    }
    Ok(())
}

/// A task that was paid at `route` or at settle is paid at neither again.
pub async fn task_stays_paid(t: Trial, route: Route) -> Step {
    let (mut alice, bob) = parties(&t).await?;
    let mut books = Books::open(&t, &[&alice, &bob]).await?;
    let routes = [route, Route::X402Settle];
    let tasks = routes.map(|route| (route, unique_text(&t)));
    for (route, task) in &tasks {
        let payment = for_task(&alice, &payee_at(&t, *route, &bob), task);
        books.takes(&t.rule("PAY-36.a"), &payment, *route).await?;
    }
    for event in Event::ALL {
        event.befall(&t, &mut alice, &mut books).await?;
        let rule = t.rule("PAY-33.a").case(format!("a second payment after: {event:?}"));
        for (_, task) in &tasks {
            for route in routes {
                let second = for_task(&alice, &payee_at(&t, route, &bob), task);
                books.refuses(&rule, presented(&t, route, second.body())?).await?;
            }
        }
    }
    Ok(())
}
