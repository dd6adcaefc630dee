//! A thread to run a hub, or its filling, on.

use tokio::runtime::{Builder, Handle, Runtime};

/// A runtime with one worker thread, as `hubcheck serve` has in these measurements.
pub struct Worker(Option<Runtime>);

impl Worker {
    pub fn new() -> std::io::Result<Self> {
        Ok(Self(Some(Builder::new_multi_thread().worker_threads(1).enable_all().build()?)))
    }

    pub fn handle(&self) -> &Handle {
        self.0.as_ref().expect("a worker has its runtime until it is dropped").handle()
    }
}

impl Drop for Worker {
    /// Dropping a runtime outright would block the async caller.
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(Runtime::shutdown_background);
    }
}
