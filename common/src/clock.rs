//! A clock that can be set, frozen and advanced.

use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use parking_lot::Mutex;
use tokio::time::Instant;

/// Unix milliseconds, as a hub or an actor sees them. Clones share one time.
#[derive(Clone, Debug)]
pub struct Clock {
    source: Source,
    setting: Arc<Mutex<Setting>>,
}

#[derive(Clone, Copy, Debug)]
enum Source {
    Wall,
    Runtime { origin: Instant, origin_ms: u64 },
}

#[derive(Clone, Copy, Debug)]
enum Setting {
    Running { offset_ms: i64 },
    Frozen { now_ms: u64 },
}

impl Clock {
    /// The machine's clock.
    pub fn system() -> Self {
        Self::following(Source::Wall)
    }

    /// A clock that reads `now_ms` now and follows tokio's time: virtual on a paused runtime.
    pub fn starting_at(now_ms: u64) -> Self {
        Self::following(Source::Runtime { origin: Instant::now(), origin_ms: now_ms })
    }

    /// A clock with the same time that is not moved when this one is.
    pub fn detached(&self) -> Self {
        Self { source: self.source, setting: Arc::new(Mutex::new(*self.setting.lock())) }
    }

    /// The present time.
    pub fn now_ms(&self) -> u64 {
        match *self.setting.lock() {
            Setting::Running { offset_ms } => self.source.read().saturating_add_signed(offset_ms),
            Setting::Frozen { now_ms } => now_ms,
        }
    }

    /// Whether time stands still.
    pub fn is_frozen(&self) -> bool {
        matches!(*self.setting.lock(), Setting::Frozen { .. })
    }

    /// Moves to `now_ms`, and stays there if `frozen`.
    pub fn set(&self, now_ms: u64, frozen: bool) {
        *self.setting.lock() = if frozen {
            Setting::Frozen { now_ms }
        } else {
            let offset_ms = now_ms.checked_signed_diff(self.source.read()).unwrap_or(i64::MAX);
            Setting::Running { offset_ms }
        };
    }

    /// Jumps ahead. A frozen clock stays frozen.
    pub fn advance(&self, ms: u64) {
        match &mut *self.setting.lock() {
            Setting::Running { offset_ms } => *offset_ms = offset_ms.saturating_add_unsigned(ms),
            Setting::Frozen { now_ms } => *now_ms = now_ms.saturating_add(ms),
        }
    }

    fn following(source: Source) -> Self {
        Self { source, setting: Arc::new(Mutex::new(Setting::Running { offset_ms: 0 })) }
    }
}

impl Source {
    fn read(self) -> u64 {
        let millis = |span: Duration| u64::try_from(span.as_millis()).unwrap_or(u64::MAX);
        match self {
            Self::Wall => SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, millis),
            Self::Runtime { origin, origin_ms } => {
                origin_ms.saturating_add(millis(origin.elapsed()))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn only_a_running_clock_follows_time() {
        let running = Clock::starting_at(1_000);
        let frozen = running.detached();
        frozen.set(500, true);
        tokio::time::sleep(Duration::from_millis(40)).await;
        running.advance(2);
        frozen.advance(2);
        assert_eq!((running.now_ms(), frozen.now_ms()), (1_042, 502));
    }
}
