//! What follows a broken `should` is never taken for a mere warning.

use hubcheck_client::Request;
use hubcheck_client::operator::Action;
use hubcheck_conformance::{Answer, Check, Options, Step, Stop, Trial, run};
use hubcheck_reports::{CheckResult, Outcome};
use hubcheck_wire::registry::Route;
use rstest::rstest;

use crate::support::embedded;

const SHOULD: &str = "SCHEMA-01.b";
const MUST: &str = "SEND-24";

#[derive(Clone, Copy)]
enum Sequel {
    GoesOn,
    Leaves,
    LosesItsFooting,
    Panics,
    OperatorRefuses,
    QuotaIsSpent,
}

#[rstest]
#[case(Sequel::GoesOn, Outcome::Warned, &[])]
#[case(Sequel::Leaves, Outcome::Warned, &[MUST])]
#[case(Sequel::LosesItsFooting, Outcome::Warned, &[MUST])]
#[case(Sequel::Panics, Outcome::Blocked, &[])]
#[case(Sequel::OperatorRefuses, Outcome::Blocked, &[])]
#[case(Sequel::QuotaIsSpent, Outcome::Blocked, &[])]
#[tokio::test]
async fn a_should_hides_nothing(
    #[case] sequel: Sequel,
    #[case] outcome: Outcome,
    #[case] unjudged: &[&str],
) {
    let result = tell(Check::new("relay/story", move |t| story(t, sequel))).await;
    assert_eq!(result.outcome, outcome);
    assert_eq!(result.unjudged, unjudged);
    assert_eq!(result.is_complete(), matches!(sequel, Sequel::GoesOn));
}

#[tokio::test]
async fn a_server_error_is_no_refusal() {
    let story = async |t: Trial| {
        t.operate(Action::FailNext).await?;
        t.rule(MUST).answers(Request::to(Route::Healthz), &[Answer::AnyRefusal]).await.map(drop)
    };
    assert_eq!(tell(Check::new("relay/story", story)).await.outcome, Outcome::Failed);
}

async fn story(t: Trial, sequel: Sequel) -> Step {
    t.rule(SHOULD).equal("a number", 1, 2)?;
    match sequel {
        Sequel::GoesOn => {}
        Sequel::Leaves => return Ok(()),
        Sequel::LosesItsFooting => drop(t.stranger().mail().await?),
        Sequel::Panics => panic!("on purpose"),
        Sequel::OperatorRefuses => t.operate(Action::Grant { aid: "".into(), amount: 0 }).await?,
        Sequel::QuotaIsSpent => return Err(Stop::blocked("a rate bucket is spent")),
    }
    t.rule(MUST).equal("a number", 1, 1)
}

async fn tell(check: Check) -> CheckResult {
    let (checks, options) = ([check.proves(&[SHOULD, MUST])], Options::default());
    run(embedded().await, &options, &checks, &|_| {}, std::future::pending()).await.checks.remove(0)
}
