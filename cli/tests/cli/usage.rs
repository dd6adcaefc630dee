use rstest::rstest;

use crate::support::{exits, hubcheck};

#[rstest]
#[case::no_command(&[], "Usage:")]
#[case::unknown_option(&["run", "--strikt"], "--strict")]
#[case::empty_url(&["run", ""], "URL is unusable: it is empty")]
#[case::no_scheme(&["run", "localhost:1"], "must start with http://")]
#[case::query(&["run", "http://127.0.0.1:1/?a"], "has a query")]
#[case::control_alone(&["run", "--control", "http://127.0.0.1:1"], "give its <URL>")]
#[case::no_token(&["run", "http://127.0.0.1:1", "--control=http://127.0.0.1:1"], "_TOKEN")]
#[case::contradiction(&["run", "--disposable", "--read-only"], "cannot be used with")]
#[case::idle_pattern(&["run", "--only", "rellay"], "`rellay` matches no check")]
#[case::unknown_area(&["run", "--without", "mail"], "the areas are")]
#[case::no_jobs(&["run", "--jobs", "0"], "--jobs")]
#[case::no_time(&["run", "--timeout", "0s"], "--timeout")]
#[case::report_folder(&["run", "--json", "no-such-folder/a.json"], "folder does not exist")]
#[case::fixture_folder(&["run", "--fixtures", "no-such-folder"], "no-such-folder")]
#[case::bare_port(&["serve", "--listen", "8088"], "HOST:PORT")]
fn wrong_usage_is_status_2_and_names_the_cause(#[case] arguments: &[&str], #[case] cause: &str) {
    let text = exits(2, &mut hubcheck(arguments));
    assert!(text.contains(cause), "{text}");
}

#[test]
fn a_password_in_a_url_is_refused_and_not_repeated() {
    let text = exits(2, &mut hubcheck(&["run", "http://me:hunter2@127.0.0.1:1"]));
    assert!(text.contains("password") && !text.contains("hunter2"), "{text}");
}
