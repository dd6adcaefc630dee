//! Operator actions as commands.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use hubcheck_client::Clock;
use hubcheck_client::operator::{Action, ActionKind, Admission, HubState, Operator, OperatorError};
use hubcheck_wire::time::MINUTE;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;

use super::template::Values;
use super::{command, program};
use crate::TargetFile;

/// Long enough for a command that waits a minute for the hub to notice it.
const COMMAND_DEADLINE: Duration = Duration::from_secs(90);

/// An [`Operator`] that runs one command for each action. It reports what the user has declared.
pub struct CommandOperator {
    file: Arc<TargetFile>,
    /// The placeholders that describe the hub.
    values: Values,
    pub(super) state: Mutex<HubState>,
}

impl CommandOperator {
    /// Operates the hub that runs at `url`.
    pub fn at(url: &str, file: Arc<TargetFile>) -> Self {
        Self::new(file, [("url".to_owned(), url.to_owned())].into())
    }

    pub(super) fn new(file: Arc<TargetFile>, values: Values) -> Self {
        let state = Mutex::new(HubState {
            aid: None,
            actions: file.commands.keys().copied().collect(),
            now_ms: 0,
            frozen: false,
            admission: file.admission.unwrap_or(Admission::Closed),
            limits: file.limits.clone(),
            adjustable_limits: BTreeSet::new(),
        });
        Self { file, values, state }
    }

    fn words_for(&self, action: &Action) -> Option<Vec<String>> {
        let members = serde_json::to_value(action).ok()?;
        let kind = ActionKind::deserialize(&members["action"]).ok()?;
        let template = self.file.commands.get(&kind)?;
        let mut values = self.values.clone();
        for (name, value) in members.as_object()? {
            let text = match value {
                Value::String(text) => text.clone(),
                other => other.to_string(),
            };
            values.insert(name.clone(), text);
        }
        match action {
            Action::OpenWindow { duration_ms, .. } => {
                let minutes = duration_ms.div_ceil(MINUTE).to_string();
                values.insert("duration_minutes".to_owned(), minutes);
            }
            // Admitting without the grant would make a correct hub look as if it had not paid.
            Action::Admit { grant: 1.., .. } => {
                template.placeholders().find(|&name| name == "grant")?;
            }
            _ => {}
        }
        Some(template.fill(&values))
    }

    async fn run(&self, words: &[String]) -> Result<(), OperatorError> {
        let program = program(words);
        let failed = |why: String| OperatorError::Failed(format!("`{program}` {why}"));
        let mut command = tokio::process::Command::from(command(&self.file, words));
        let output = tokio::time::timeout(COMMAND_DEADLINE, command.kill_on_drop(true).output())
            .await
            .map_err(|_| failed(format!("did not end within {COMMAND_DEADLINE:?}")))?
            .map_err(|error| failed(format!("cannot be run: {error}")))?;
        if output.status.success() {
            return Ok(());
        }
        let complaint = String::from_utf8_lossy(&output.stderr);
        let last_line = complaint.trim().lines().last().unwrap_or_default();
        Err(OperatorError::Refused(format!(
            "`{program}` ended with {}: {last_line:.300}",
            output.status
        )))
    }
}

#[async_trait]
impl Operator for CommandOperator {
    async fn state(&self) -> Result<HubState, OperatorError> {
        Ok(HubState { now_ms: Clock::system().now_ms(), ..self.state.lock().clone() })
    }

    async fn perform(&self, action: Action) -> Result<HubState, OperatorError> {
        let words = self.words_for(&action).ok_or(OperatorError::Unsupported)?;
        self.run(&words).await?;
        if let Action::SetAdmission { mode } = action {
            self.state.lock().admission = mode;
        }
        self.state().await
    }

    fn reads_the_clock(&self) -> bool {
        false
    }
}
