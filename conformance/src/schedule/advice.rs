//! The commands that run skipped checks, each counted by planning the run again.

use std::sync::Arc;

use hubcheck_client::operator::{ActionKind, Admission};
use hubcheck_reports::{Advice, TargetKind};

use super::pool::MOST_AGENTS;
use super::stage::Stage;
use super::{Addresses, Pool, plan};
use crate::Check;

const READ_ONLY: &str = "--read-only";

/// The advice for the `checks` whose slot was refused, the least demanding first.
pub(super) fn advise(stage: &Stage, checks: &[Check], skipped: &[usize]) -> Vec<Advice> {
    let (options, target) = (&stage.options, &stage.target);
    // What a half-built hub needs first is its next part, and most checks would only wait.
    if skipped.is_empty() || !options.absent.is_empty() || target.kind != TargetKind::Url {
        return Vec::new();
    }
    let opened_by = |change: &dyn Fn(&mut Stage)| {
        let mut supposed = stage.twin();
        change(&mut supposed);
        let slots = plan::plan(&supposed, checks);
        skipped.iter().filter(|&&index| slots[index].is_ok()).count()
    };
    let mut all = Vec::new();
    let mut offer = |words: &[&str], opens, note: &str| {
        let kept = options.invocation.iter().map(String::as_str).filter(|it| *it != READ_ONLY);
        let command = shlex::try_join(kept.chain(words.iter().copied())).unwrap_or_default();
        let doubt = " Some may yet use what --without leaves out.";
        let note = note.to_owned() + if options.without.is_empty() { "" } else { doubt };
        all.extend((opens > 0).then_some(Advice { command, opens, note }));
    };

    if options.read_only {
        let note = "It registers four agents and removes them again, if the hub is open.";
        offer(&[], opened_by(&with_agents), note);
    } else if stage.filling.shortfall.is_some() && target.identities.is_none() {
        let note = "First have the AIDs admitted that `hubcheck identities agents.key` prints.";
        offer(&["--identities", "agents.key"], opened_by(&with_agents), note);
    } else if !options.slow {
        let note = "It waits for the rate buckets to refill, which can take many minutes.";
        offer(&["--slow"], opened_by(&|it| it.options.slow = true), note);
    }
    if !target.disposable && stage.filling.shortfall.is_none() {
        let note =
            "Only for a hub that nobody relies on: it leaves agents behind and drains limits.";
        let alone = opened_by(&|it| disposable(it, false));
        // Only a hub on loopback takes the client address from a header (AUTH-05).
        if target.is_local() {
            let note = format!("{note} It opens {alone} if the hub ignores X-Real-IP.");
            offer(&["--disposable"], opened_by(&|it| disposable(it, true)), &note);
        } else {
            offer(&["--disposable"], alone, note);
        }
    }
    let is_in_reach = |index: &&usize| plan::exclusion(stage, &checks[**index]).is_none();
    let note = "This empties the hub. It needs a control API with every action at CONTROL_URL, and \
                its token in HUBCHECK_CONTROL_TOKEN.";
    offer(&["--control", "CONTROL_URL"], skipped.iter().filter(is_in_reach).count(), note);
    all
}

fn with_agents(stage: &mut Stage) {
    stage.options.read_only = false;
    stage.pool = Some(Arc::new(Pool::new()));
    stage.filling.register_calls += u64::from(MOST_AGENTS.saturating_sub(stage.filling.agents));
    stage.filling.agents = MOST_AGENTS;
    stage.shared.admission.get_or_insert(Admission::Open);
}

fn disposable(stage: &mut Stage, separates_addresses: bool) {
    if stage.options.read_only {
        with_agents(stage);
    }
    stage.target.disposable = true;
    if separates_addresses {
        stage.addresses = Arc::new(Addresses::separate(0));
        stage.ample_buckets = true;
        stage.pool.take_if(|_| stage.shared.offers(ActionKind::Admit));
    }
}
