use hubcheck_vectors::Diff;
use hubcheck_vectors::Impact::{self, Both, Clients, Compatible, Hubs};
use hubcheck_wire::registry::Registry;
use rstest::rstest;
use serde_json::{Value, json};

use crate::{ours, parsed, with};

const REBUILD: bool = true;
const APPLIES: bool = false;

fn diff(registry: &Value) -> Diff {
    Diff::between(Registry::embedded(), &parsed(registry))
}

fn member(req: &str) -> Value {
    json!({"name": "x", "type": "uint", "req": req})
}

#[rstest]
#[case("/hub_api/wire", json!(4), Both, REBUILD, "the wire version changes from 3 to 4")]
#[case("/relayauth/prefix", json!("v3/"), Both, REBUILD, "relayauth: `prefix` changes")]
#[case("/hub_api/headers/8/name", json!("X-To"), Both, REBUILD, "header X-ANet-Home: `name`")]
#[case("/reasons/hub/22/http", json!(429), Both, REBUILD, "mailbox_full: the status changes")]
#[case("/reasons/hub/22/note", json!("Full."), Compatible, APPLIES, "`note` changes")]
#[case("/limits/0/default", json!(6000), Hubs, REBUILD, "the default changes from 5000 to 6000")]
#[case("/limits/0/default", json!(4000), Both, REBUILD, "limit mailbox_envelopes")]
#[case("/tags/4/values", json!(["m"]), Both, REBUILD, r#"L8: the text changes from "anet-sess"#)]
#[case("/objects/4/keys/6", json!({"n": 6, "name": "x", "type": "uint", "status": "active"}),
    Both, REBUILD, "object EncKeySet, key 6 (`x`): added")]
#[case("/hub_api/endpoints/2/deprecated", json!(true), Compatible, APPLIES, "now `deprecated`")]
#[case("/hub_api/endpoints/2", json!(null), Clients, REBUILD, "POST /relay/poll: removed")]
#[case("/hub_api/endpoints/2/path", json!("/x"), Both, REBUILD, "`path` changes")]
#[case("/hub_api/endpoints/2/request/fields/2", member("may"), Hubs, APPLIES, "member x: added")]
#[case("/hub_api/endpoints/2/request/fields/2", member("must"), Both, REBUILD, "member x: added")]
#[case("/hub_api/endpoints/2/response/fields/4", member("may"), Compatible, APPLIES, "x: added")]
#[case("/hub_api/endpoints/2/response/fields/4", member("must"), Hubs, APPLIES, "x: added")]
#[case("/hub_api/endpoints/2/response/fields/1", json!(null), Clients, REBUILD, "more: removed")]
#[case("/hub_api/endpoints/3/request/fields/0/max_items", json!(2000), Hubs, REBUILD, "to 2000")]
#[case("/hub_api/endpoints/1/response/fields/0/values/2", json!("x"), Clients, APPLIES, "gains")]
fn one_edit_is_one_change(
    #[case] pointer: &str,
    #[case] value: Value,
    #[case] impact: Impact,
    #[case] needs_rebuild: bool,
    #[case] words: &str,
) {
    let diff = diff(&with(pointer, value));
    let [change] = &diff.0[..] else { panic!("{diff:#?}") };
    assert_eq!((change.impact, change.needs_rebuild), (impact, needs_rebuild), "{change}");
    assert!(change.words.contains(words), "{change}");
    assert_eq!(diff.is_breaking(), impact != Compatible);
}

#[test]
fn order_is_no_change() {
    let mut registry = ours();
    for list in ["/hub_api/endpoints", "/reasons/hub", "/hub_api/removed", "/objects/0/keys"] {
        registry.pointer_mut(list).unwrap().as_array_mut().unwrap().reverse();
    }
    assert_eq!(diff(&registry).summary(), "No changes.");
}

#[test]
fn text_stays_text_in_markdown() {
    let page = diff(&with("/reasons/hub/0/note", json!("`<b>|[a](b)"))).markdown();
    assert!(page.ends_with("to \"'&lt;b>\\|\\[a](b)\" |\n"), "{page}");
}
