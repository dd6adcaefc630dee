//! Operator actions as commands.

use std::collections::BTreeSet;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use hubcheck_client::Clock;
use hubcheck_client::operator::{Action, ActionKind, Admission, HubState, Operator, OperatorError};
use hubcheck_wire::time::MINUTE;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;

use super::output::Output;
use super::template::Values;
use super::{RESTARTS, command, program};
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
            actions: file.commands.keys().copied().filter(|it| !RESTARTS.contains(it)).collect(),
            now_ms: 0,
            frozen: false,
            admission: file.admission.unwrap_or(Admission::Closed),
            limits: file.limits.clone(),
            adjustable_limits: BTreeSet::new(),
        });
        Self { file, values, state }
    }

    pub(crate) fn has_command_for(&self, action: ActionKind) -> bool {
        self.file.commands.contains_key(&action)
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
            Action::Restart { crash } => {
                values.insert("signal".to_owned(), if *crash { "KILL" } else { "TERM" }.to_owned());
            }
            // Admitting without the grant would make a correct hub look as if it had not paid.
            Action::Admit { grant: 1.., .. } => {
                template.placeholders().find(|&name| name == "grant")?;
            }
            _ => {}
        }
        Some(template.fill(&values))
    }

    /// Runs the action's command.
    pub(crate) async fn run(&self, action: &Action) -> Result<(), OperatorError> {
        let words = self.words_for(action).ok_or(OperatorError::Unsupported)?;
        let program = program(&words);
        let failed = |why: String| OperatorError::Failed(format!("`{program}` {why}"));
        let ended = async {
            // A pipe would stay open in a hub that the command leaves running.
            let complaints = Output::new()?;
            let mut command = tokio::process::Command::from(command(&self.file, &words));
            command.stdout(Stdio::null()).stderr(complaints.writer()?).kill_on_drop(true);
            std::io::Result::Ok((command.status().await?, complaints.end()?))
        };
        let (status, complaint) = tokio::time::timeout(COMMAND_DEADLINE, ended)
            .await
            .map_err(|_| failed(format!("did not end within {COMMAND_DEADLINE:?}")))?
            .map_err(|error| failed(format!("cannot be run: {error}")))?;
        if status.success() {
            return Ok(());
        }
        let last_line = complaint.trim().lines().last().unwrap_or_default();
        Err(OperatorError::Refused(format!("`{program}` ended with {status}: {last_line:.300}")))
    }
}

#[async_trait]
impl Operator for CommandOperator {
    async fn state(&self) -> Result<HubState, OperatorError> {
        Ok(HubState { now_ms: Clock::system().now_ms(), ..self.state.lock().clone() })
    }

    async fn perform(&self, action: Action) -> Result<HubState, OperatorError> {
        if action.restarts() {
            return Err(OperatorError::Unsupported);
        }
        self.run(&action).await?;
        if let Action::SetAdmission { mode } = action {
            self.state.lock().admission = mode;
        }
        self.state().await
    }

    fn reads_the_clock(&self) -> bool {
        false
    }
}
