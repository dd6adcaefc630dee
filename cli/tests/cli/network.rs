//! What lies between the runner and a correct hub: paths, gateways, certificates and proxies.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use rstest::rstest;
use tempfile::{TempDir, tempdir};
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::gateway;
use crate::support::{FEW_CHECKS, Served, TOKEN, exits, hubcheck};

const ONE_CHECK: &str = "--only=directory/info/health-names-the-build";

/// A folder with `cert.pem` and `key.pem`.
fn certificate(further: &[&str]) -> TempDir {
    let (folder, mut openssl) = (tempdir().unwrap(), Command::new("openssl"));
    openssl.args("req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem".split(' '));
    exits(0, openssl.args(["-subj", "/CN=localhost"]).args(further).current_dir(&folder));
    folder
}

/// Ends TLS in front of `hub`, and gives its address. As a `proxy` it first answers a CONNECT.
async fn tls_front(hub: &Served, keys: &Path, proxy: bool) -> String {
    let chain = vec![CertificateDer::from_pem_file(keys.join("cert.pem")).unwrap()];
    let key = PrivateKeyDer::from_pem_file(keys.join("key.pem")).unwrap();
    let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into());
    let config = config
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(chain, key);
    let tls = TlsAcceptor::from(Arc::new(config.unwrap()));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (address, hub) = (listener.local_addr().unwrap(), hub.url.replace("http://", ""));
    tokio::spawn(async move {
        while let Ok((mut stream, _)) = listener.accept().await {
            let (tls, hub) = (tls.clone(), hub.clone());
            tokio::spawn(async move {
                if proxy {
                    let mut head = Vec::new();
                    while !head.ends_with(b"\r\n\r\n") {
                        head.push(stream.read_u8().await?);
                    }
                    stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
                }
                let mut inner = TcpStream::connect(hub).await?;
                copy_bidirectional(&mut tls.accept(stream).await?, &mut inner).await
            });
        }
    });
    address.to_string()
}

fn run_trusting(keys: &TempDir, url: &str) -> Command {
    let file = keys.path().join("hubcheck.toml");
    std::fs::write(&file, "format = 'hubcheck-target/1'\nca = 'cert.pem'").unwrap();
    hubcheck(&["run", url, ONE_CHECK, "--target", file.to_str().unwrap()])
}

#[rstest]
#[case(&[], 0, "conforms")]
#[case(&["-addext", "subjectAltName=IP:127.0.0.1"], 0, "conforms")]
#[case(&["-addext", "subjectAltName=DNS:other.test"], 3, "subjectAltName")]
#[tokio::test(flavor = "multi_thread")]
async fn a_self_signed_certificate_is_trusted_once_named(
    #[case] further: &[&str],
    #[case] status: i32,
    #[case] words: &str,
) {
    let (hub, keys) = (Served::start(TOKEN, &[]), certificate(further));
    let url = format!("https://{}", tls_front(&hub, keys.path(), false).await);
    let text = exits(status, &mut run_trusting(&keys, &url));
    assert!(text.contains(words), "{text}");
    let other = certificate(further);
    for mut untrusting in [hubcheck(&["run", &url]), run_trusting(&other, &url)] {
        assert!(exits(3, &mut untrusting).contains("`ca` in a target file"));
    }
}

#[test]
fn plain_http_needs_no_ca_store() {
    let empty = tempdir().unwrap();
    let mut run = hubcheck(&["run", ONE_CHECK]);
    exits(0, run.env("SSL_CERT_DIR", empty.path()).env("SSL_CERT_FILE", "/dev/null"));
}

#[tokio::test(flavor = "multi_thread")]
async fn only_a_remote_hub_is_reached_through_the_proxy() {
    let (hub, keys) = (Served::start(TOKEN, &[]), certificate(&[]));
    let proxy = tls_front(&hub, keys.path(), true).await;
    let through = |status, url: &str, proxy: &str| {
        let mut run = run_trusting(&keys, url);
        exits(status, run.env_clear().env("HTTPS_PROXY", proxy).env("http_proxy", proxy))
    };
    through(0, "https://hub.invalid", &proxy);
    through(0, &hub.url, &proxy);
    let text = through(3, "https://hub.invalid", "ftp://user:secret@127.0.0.1");
    assert!(text.contains("HTTPS_PROXY") && !text.contains("secret"), "{text}");
}

#[rstest]
fn a_wrong_base_path_gets_a_hint(#[values("/api", "/healthz", "/agents")] path: &str) {
    let hub = Served::start(TOKEN, &[]);
    let url = format!("{}{path}", hub.url);
    let text = exits(3, &mut hubcheck(&["run", &url]));
    assert!(text.contains(&format!("try {}", hub.url)), "{text}");
    assert!(exits(3, &mut hubcheck(&["sim", "--hub", &url])).contains("base URL"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_bare_413_on_every_send_fails() {
    let hub = Served::start(TOKEN, &["--limit=pow_bits=4"]);
    let refuse = |path: &str, answer| match path {
        "/relay/send" => http::Response::builder().status(413).body(Default::default()).ok(),
        _ => Some(answer),
    };
    let gateway = gateway::before(&hub.url, refuse).await;
    exits(1, &mut hubcheck(&["run", gateway.url(), FEW_CHECKS]));
}
