use hubcheck_conformance::{Rule, catalogue};
use rstest::rstest;

use crate::support::{exits, hubcheck};

#[test]
fn list_has_a_line_for_each_check_or_rule() {
    assert_eq!(exits(0, &mut hubcheck(&["list"])).lines().count(), catalogue().len());
    assert_eq!(exits(0, &mut hubcheck(&["list", "--rules"])).lines().count(), Rule::all().count());
}

#[test]
fn a_check_and_its_rule_lead_to_each_other() {
    let check = catalogue().swap_remove(0);
    assert!(exits(0, &mut hubcheck(&["explain", &check.id])).contains(check.title()));
    let rule = check.rules[0].to_lowercase();
    assert!(exits(0, &mut hubcheck(&["explain", &rule])).contains(&check.id));
}

#[test]
fn a_reason_code_is_explained_from_the_registry() {
    let text = exits(0, &mut hubcheck(&["explain", "keys_rollback"]));
    for fact in ["HTTP 409", "stored_seq", "POST /agents/{aid}/keys"] {
        assert!(text.contains(fact), "{text}");
    }
}

#[rstest]
#[case(&["POST", "/relay/send"], "22  The envelope is queued.")]
#[case(&["capbody"], "CapBody = a700")]
#[case(&["anet-env/v2"], "preimage = 616e65742d656e762f763200")]
#[case(&["mail"], "SEND-24")]
#[case(&["HPKE suite 1"], "RFC 9180")]
fn the_reference_is_explained_entry_by_entry(#[case] name: &[&str], #[case] fact: &str) {
    let text = exits(0, hubcheck(&["explain"]).args(name));
    assert!(text.contains(fact), "{text}");
}

#[test]
fn a_link_leads_into_the_written_reference_and_is_explained() {
    let (folder, rule) = (tempfile::tempdir().unwrap(), Rule::find("SEND-24").unwrap());
    exits(0, hubcheck(&["protocol"]).current_dir(&folder));
    let link = rule.link();
    let (page, anchor) = link.split_once('#').unwrap();
    let page = std::fs::read_to_string(folder.path().join(page)).unwrap();
    assert!(page.contains(&format!("id=\"{anchor}\"")));
    assert!(exits(0, &mut hubcheck(&["explain", &link])).contains(rule.place()));

    std::fs::write(folder.path().join("README.md"), "Mine").unwrap();
    exits(2, hubcheck(&["protocol", "--out", "."]).current_dir(&folder));
}

#[test]
fn a_near_miss_gets_a_suggestion() {
    let text = exits(2, &mut hubcheck(&["explain", "kid-stale"]));
    assert!(text.contains("did you mean kid_stale"), "{text}");
}

#[test]
fn a_reader_that_has_gone_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(exits(0, hubcheck(&["list"]).stdout(writer)), "");
}
