//! What a run adds for a hub that lacks routes.

use std::sync::Arc;

use hubcheck_conformance::{Check, Options};
use hubcheck_reference_hub::EmbeddedHubs;
use hubcheck_reports::Report;
use hubcheck_targets::Access;

use crate::stopping;

/// Has the embedded hub show how many checks the next part opens.
pub async fn count_opened(
    report: &mut Report,
    options: &Options,
    checks: &[Check],
) -> anyhow::Result<()> {
    if report.absent.is_none() || stopping::is_requested() {
        return Ok(());
    }
    // The report stands without the count.
    if let Ok(complete) = Access::default().open(Arc::new(EmbeddedHubs::default())).await? {
        hubcheck_conformance::count_opened(report, complete, options, checks, stopping::request()?)
            .await;
    }
    Ok(())
}
