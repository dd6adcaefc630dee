//! The HTML page.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use hubcheck_reports::{Level::*, Outcome::*, *};
use rstest::rstest;
use sha2::{Digest, Sha256};

use crate::samples::*;

fn page(report: &Report) -> String {
    report.render(Form::Html).unwrap()
}

fn page_with_body(body: &[u8]) -> String {
    let mut finding = finding("AUTH-19", Must, "200");
    finding.exchange.as_mut().unwrap().request.body = Body::capture(body);
    page(&report(vec![broken("a", Failed, &[finding])], None))
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    text.split_once(start).unwrap().1.split_once(end).unwrap().0
}

#[test]
fn the_policy_admits_the_pages_own_style_and_script_and_nothing_else() {
    let page = page(&mixed());
    let hash = |start, end| STANDARD.encode(Sha256::digest(between(&page, start, end)));
    let (style, script) = (hash("<style>", "</style>"), hash("\"module\">", "</script>"));
    let policy =
        format!("default-src 'none'; style-src 'sha256-{style}'; script-src 'sha256-{script}';");
    assert!(page.contains(&policy));
}

#[test]
fn text_from_a_hub_stays_text() {
    let page = page(&hostile());
    assert!(page.contains("&lt;script&gt;"));
    assert!(page.contains("sign each request") && page.contains("the hub panicked"));
    assert_eq!(page.matches("<script").count(), 1);
    assert!(!page.contains("\" onload") && !page.contains(INVISIBLE));
}

#[test]
fn a_checks_row_names_the_broken_rule_and_links_to_its_cause() {
    let page = page(&mixed());
    assert_eq!(page.matches(r#"id="cause-accepts-401-replayed""#).count(), 1);
    for check in ["auth/replay/ack", "auth/replay/poll"] {
        let row = between(&page, &format!("id=\"check-{check}\""), "</li>");
        assert!(
            row.contains("Broke AUTH-19") && row.contains("#cause-accepts-401-replayed"),
            "{row}"
        );
    }
}

#[test]
fn what_only_a_failed_check_met_is_not_called_unreached() {
    let mut failed = check("a", Failed);
    failed.reached[0].answer = "ts_stale".into();
    let mut report = report(vec![failed], None);
    report.coverage.reasons.insert("ts_stale".into(), Reach::Unreached);
    assert!(page(&report).contains(r#"title="unconfirmed">ts_stale<"#));
}

#[rstest]
#[case("protocol/rules/relay.md#send-24", true)]
#[case("javascript:alert(1)", false)]
fn a_finding_links_only_to_the_reference(#[case] link: &str, #[case] is_followed: bool) {
    let finding = Finding { link: Some(link.into()), ..finding("AUTH-19", Must, "200") };
    let page = page(&report(vec![broken("a", Failed, &[finding])], None));
    assert_eq!(page.contains(&format!("href=\"{link}\"")), is_followed);
}

#[test]
fn the_matrix_tells_sound_checks_from_others() {
    let mut failed = check("b", Failed);
    failed.reached.push(Reached { route: "POST /relay/poll".into(), answer: "replayed".into() });
    let page = page(&report(vec![check("a", Passed), failed], None));
    let cells = between(&page, "POST /relay/poll</span></th>", "</tr>").split("</td>");
    let marks: String = cells.filter_map(|cell| cell.chars().last()).collect();
    assert_eq!(marks, "●>○");
}

#[rstest]
#[case::map(b"\xa2\x01\x42\xff\x00\x02\x61a", "{\n  1: h'ff00',\n  2: &quot;a&quot;\n}")]
#[case::embedded(b"\x81\x42\x81\x07", "[\n  &lt;&lt;[\n    7\n  ]&gt;&gt;\n]")]
#[case::repeated_key(b"\xa2\x01\x01\x01\x02", "{\n  1: 1,\n  1: 2\n}")]
#[case::indefinite(b"\x9f\x01\xff", "[_ 1]")]
#[case::cut(b"\x9b\xff\xff\xff\xff\xff\xff\xff\xff\x01", "[1,  !!! decoding error")]
fn a_cbor_body_is_decoded(#[case] body: &[u8], #[case] notation: &str) {
    let page = page_with_body(body);
    assert!(between(&page, "body</code> as CBOR", "</pre>").contains(notation));
}

#[test]
fn cbor_in_a_json_member_is_decoded_even_if_the_body_is_cut() {
    let body = format!(r#"{{"kel": ["{}", "gQ"#, URL_SAFE_NO_PAD.encode(b"\x81\x18\x2a"));
    let page = page_with_body(body.as_bytes());
    assert!(between(&page, "kel</code> as CBOR", "</pre>").ends_with("[\n  42\n]"));
}

#[test]
fn deep_cbor_does_not_blow_up_the_page() {
    let deep = [[0x81; Body::KEPT_BYTES - 1].as_slice(), &[0]].concat();
    assert!(page_with_body(&deep).len() < page_with_body(b"").len() + 4 * Body::KEPT_BYTES);
}

#[test]
fn a_simulation_is_drawn() {
    let page = page(&simulated());
    assert_eq!(between(&page, "class=\"topology", "</svg>").matches("<circle").count(), 2);
    assert_eq!(page.matches("marker-end").count(), 1);
    // From 0 at step 0, to the top at step 5 of 10, and back.
    assert!(page.contains("H287.0V10.0H510.0V146.0"));
    for words in [", in a simulation</title>", "mix (1)", "reply lost (3)", "rect class=\"culprit"]
    {
        assert!(page.contains(words), "{words}");
    }
    assert!(between(&page, "Then a message was lost", "Topology").contains("polled bytes"));
    assert!(page.contains("broken by 1 seed<") && page.contains(">unchecked<"));
}

#[test]
fn drawings_bear_figures_at_the_extremes() {
    let mut report = simulated();
    let exhibit = &mut report.simulation.as_mut().unwrap().exhibit;
    exhibit.hubs = vec![exhibit.hubs[0].clone(); 101];
    exhibit.peerings.push((usize::MAX, 100));
    exhibit.balances[0].points = vec![(0, i64::MIN), (u64::MAX, i64::MAX)];
    let page = page(&report);
    assert_eq!(page.matches("<circle").count(), 100);
    assert!(page.contains("The first 100 hubs are drawn") && !page.contains("NaN"));
}
