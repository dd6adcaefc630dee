use hubcheck_reports::{Body, Encoding};

#[test]
fn a_body_of_exactly_the_kept_size_is_whole() {
    let body = Body::capture(&[b'a'; Body::KEPT_BYTES]);
    assert_eq!(body.content.len(), Body::KEPT_BYTES);
    assert!(!body.is_cut());
}

#[test]
fn text_cut_inside_a_character_stays_text() {
    let body = Body::capture("中".repeat(2000).as_bytes());
    assert_eq!(body.encoding, Encoding::Text);
    assert_eq!(body.content, "中".repeat(Body::KEPT_BYTES / 3));
    assert_eq!((body.length, body.is_cut()), (6000, true));
}

#[test]
fn a_body_that_itself_ends_inside_a_character_is_binary() {
    let body = Body::capture(b"a\xe4\xb8");
    assert_eq!(body.encoding, Encoding::Base64url);
    assert_eq!(body.content, "YeS4");
}
