//! Refusing a target file that would not do what it seems to say.

use std::path::Component;

use anyhow::{bail, ensure};

use super::{Start, TargetFile, placeholders};
use crate::commands::RESTARTS;

impl TargetFile {
    pub(super) fn validate(&self) -> anyhow::Result<()> {
        let controlled = self.control.is_some() || self.start.as_ref().is_some_and(|it| it.control);
        ensure!(
            !controlled || self.commands.keys().all(|action| RESTARTS.contains(action)),
            "a control API does all that [commands] do but `restart` and `rotate_key`; keep one of \
             the two"
        );
        let operated = self.start.is_some() || !self.commands.is_empty();
        ensure!(
            controlled || !operated || self.admission.is_some(),
            "say how the hub admits agents: `admission = \"open\"` or `admission = \"closed\"`"
        );
        ensure!(
            !self.peer_address.is_some_and(|it| it.is_unspecified()),
            "`peer_address` is given to the hub, so it must be one address of this machine"
        );
        if let Some((limit, _)) = self.limits.iter().find(|&(_, value)| value == 0) {
            bail!("limits.{limit} must be at least 1");
        }
        if let Some(start) = &self.start {
            self.validate_start(start)?;
        }
        placeholders::validate(self)
    }

    fn validate_start(&self, start: &Start) -> anyhow::Result<()> {
        let for_running_hubs = [
            ("url", self.url.is_some()),
            ("control", self.control.is_some()),
            ("identities", self.identities.is_some()),
            ("disposable = false", self.disposable == Some(false)),
        ];
        if let Some((key, _)) = for_running_hubs.iter().find(|(_, given)| *given) {
            bail!("`{key}` is for a hub that runs already, and [start] starts new ones; keep one");
        }
        let [restarts, rotates] = RESTARTS.map(|action| self.commands.contains_key(&action));
        ensure!(
            !(start.durable && restarts),
            "with `durable = true` hubcheck restarts the hub itself; leave out commands.restart"
        );
        ensure!(
            start.durable || restarts || !rotates,
            "commands.rotate_key runs while the hub is stopped, which needs `durable = true`"
        );
        let mut steps = start.peers_file.iter().flat_map(|file| file.components());
        ensure!(
            steps.all(|step| matches!(step, Component::Normal(_) | Component::CurDir)),
            "start.peers_file must be a path inside the hub's folder, such as \"federation.json\""
        );
        start.ready_within().map(drop)
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("disposible = true", "line 3: unknown field `disposible`")]
    #[case("limits.pow_bit = 4", "unknown limit")]
    #[case("limits.register_burst = 0", "at least 1")]
    #[case("peer_address = '0.0.0.0'", "one address")]
    #[case("commands.admit = 'hub admit {aid}'", "a list of strings")]
    #[case("commands.admit = []", "commands.admit: it is empty")]
    #[case("commands.admit = ['hub', '{AID}']", "{AID} is unknown")]
    #[case("commands.admit = ['hub', '{aid}', '{dir}']", "{dir} is unknown")]
    #[case("commands.grant = ['hub', '{aid}']", "must use {amount}")]
    #[case("commands.reset = ['hub']", "needs a control API")]
    #[case("start.command = ['hub']", "must use {port} or {url}")]
    #[case("start = {command = ['{port}'], control = true}", "{control_port}")]
    #[case("start = {command = ['{port}'], peers_file = '../x'}", "inside")]
    #[case("commands.restart = ['hub']", "must use {signal} or {crash}")]
    #[case("start.command = ['{port}']\ncommands.rotate_key = ['hub']", "durable = true")]
    #[case(
        "start = {command = ['{port}'], durable = true}\ncommands.restart = ['{crash}']",
        "itself"
    )]
    #[case("control = 'http://a'\ncommands.admit = ['{aid}']", "keep one")]
    #[case("url = 'http://a'\nstart.command = ['{port}']", "keep one")]
    #[case("headers.Key = 'secret", "line 3")]
    #[case("headers = 'Key: secret'", "line 3: a value of the wrong type, expected a map")]
    #[case("headers.Key = ['secret']", "a header is a string")]
    #[case("headers.Key = secret", "line 3")]
    #[case("env = 'KEY=secret, expected secret'", "expected a map")]
    #[case("env = ['KEY=secret']", "expected a map")]
    #[case("env.KEY = 12345", "a value of the wrong type, expected a string")]
    #[case("'Key: secret' = ''", "unknown field")]
    #[case("[limits]\npow_bits = 'secret'", "line 4")]
    fn a_mistake_is_named(#[case] lines: &str, #[case] cause: &str) {
        let text = format!("format = 'hubcheck-target/1'\nadmission = 'open'\n{lines}");
        let error = format!("{:#}", TargetFile::parse(&text).err().unwrap());
        assert!(error.contains(cause) && !error.contains("secret"), "{error}");
    }

    #[test]
    fn a_later_version_is_refused_as_such() {
        let error = TargetFile::parse("format = 'hubcheck-target/2'\nnew = 1").err();
        assert!(error.unwrap().to_string().contains("hubcheck-target/1"));
    }
}
