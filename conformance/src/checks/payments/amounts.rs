//! Amounts where a narrow integer, a double or a comparison of text goes wrong.

use super::books::Books;
use super::steps::*;
use crate::checks::prelude::*;

/// What is signed, and the price that it meets.
pub const SUFFICIENT: [(u64, u64); 5] = [
    (100, 99),
    (1 << 31, 1 << 31),
    ((1 << 32) + 1, (1 << 32) + 1),
    ((1 << 53) + 1, (1 << 53) + 1),
    ((1 << 32) + 1, 2),
];
/// What is signed, and a price that it falls short of.
pub const SHORT: [(u64, u64); 4] =
    [(9, 10), (9, 100), (2, (1 << 32) + 1), (1 << 53, (1 << 53) + 1)];
/// Enough for all of these, on each route.
pub const WEALTH: u64 = 1 << 58;

pub(super) fn checks() -> Vec<Check> {
    vec![funded(Check::new("payments/amount/moves-exactly", exact)).proves(&["PAY-36.a"])]
}

/// `payment`, offered for `price`.
pub fn priced(mut payment: Payment, price: u64) -> Payment {
    payment.requirements["amount"] = json!(price.to_string());
    payment
}

async fn exact(t: Trial) -> Step {
    let (alice, bob) = (account(&t, WEALTH).await?, account(&t, 0).await?);
    let mut books = Books::open(&t, &[&alice, &bob]).await?;
    let rule = |amount, price| t.rule("PAY-36.a").case(format!("{amount} for a price of {price}"));
    for (amount, price) in SUFFICIENT {
        let payment = priced(alice.payment(bob.aid(), amount), price);
        books.follows(&rule(amount, price), &payment, payment.settle()).await?;
        let redemption = alice.payment(t.hub().aid(), amount);
        books.follows(&rule(amount, amount), &redemption, redemption.redeem("")).await?;
    }
    for (amount, price) in SHORT {
        let payment = priced(alice.payment(bob.aid(), amount), price);
        for request in [payment.verify(), payment.settle()] {
            books.refuses(&rule(amount, price), request).await?;
        }
    }
    Ok(())
}
