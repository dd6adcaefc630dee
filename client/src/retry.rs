//! Trying again what the network has lost.

use std::time::Duration;

/// How often one thing is tried while the network loses it.
pub const MOST_TRIES: u32 = 5;

/// Waits a little longer after each lost try, the first of which is number 1.
pub(crate) async fn back_off(tries: u32) {
    const STEP: Duration = Duration::from_millis(20);
    tokio::time::sleep(STEP * (tries - 1).pow(2)).await;
}
