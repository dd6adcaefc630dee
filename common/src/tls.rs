//! Whose certificates a transport believes.

use std::sync::{Arc, OnceLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::{CryptoProvider, aws_lc_rs, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};

/// What was given as a CA is none.
#[derive(Debug, thiserror::Error)]
#[error("it holds no readable certificate in PEM form")]
pub struct UnusableCa;

/// Verifies the certificates of servers.
#[derive(Debug)]
pub(crate) struct Trust {
    provider: Arc<CryptoProvider>,
    roots: Roots,
}

#[derive(Debug)]
enum Roots {
    /// Read at the first handshake, so that plain HTTP needs no CA store.
    System(OnceLock<Result<rustls_platform_verifier::Verifier, Error>>),
    Named {
        certificates: Vec<CertificateDer<'static>>,
        chains: Arc<WebPkiServerVerifier>,
    },
}

impl Trust {
    pub fn system() -> Self {
        Self {
            provider: aws_lc_rs::default_provider().into(),
            roots: Roots::System(OnceLock::new()),
        }
    }

    /// The certificates in `pem`, and those that they have issued.
    pub fn only(pem: &[u8]) -> Result<Self, UnusableCa> {
        let certificates: Vec<_> = CertificateDer::pem_slice_iter(pem)
            .collect::<Result<_, _>>()
            .map_err(|_| UnusableCa)?;
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(certificates.iter().cloned());
        let provider = Arc::new(aws_lc_rs::default_provider());
        let chains = WebPkiServerVerifier::builder_with_provider(store.into(), provider.clone());
        let chains = chains.build().map_err(|_| UnusableCa)?;
        Ok(Self { provider, roots: Roots::Named { certificates, chains } })
    }

    pub fn into_config(self) -> Result<ClientConfig, Error> {
        let builder = ClientConfig::builder_with_provider(self.provider.clone());
        let builder = builder.with_safe_default_protocol_versions()?.dangerous();
        Ok(builder.with_custom_certificate_verifier(Arc::new(self)).with_no_client_auth())
    }
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        issuers: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match &self.roots {
            Roots::System(store) => {
                let read = || rustls_platform_verifier::Verifier::new(self.provider.clone());
                let store = store.get_or_init(read).as_ref().map_err(Error::clone)?;
                store.verify_server_cert(leaf, issuers, host, ocsp, now)
            }
            Roots::Named { certificates, chains } => {
                match chains.verify_server_cert(leaf, issuers, host, ocsp, now) {
                    Err(error) if certificates.contains(leaf) && !is_untimely(&error) => {
                        verify_named(leaf, host)
                    }
                    verdict => verdict,
                }
            }
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let algorithms = &self.provider.signature_verification_algorithms;
        verify_tls12_signature(message, leaf, signed, algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let algorithms = &self.provider.signature_verification_algorithms;
        verify_tls13_signature(message, leaf, signed, algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}

/// A chain's dates are checked before all else, so any other error means that they hold.
fn is_untimely(error: &Error) -> bool {
    use CertificateError::{Expired, ExpiredContext, NotValidYet, NotValidYetContext};
    matches!(
        error,
        Error::InvalidCertificate(
            Expired | ExpiredContext { .. } | NotValidYet | NotValidYetContext { .. }
        )
    )
}

/// A certificate that the user has named needs no chain. One from a plain `openssl req -x509`
/// calls itself a CA and lists no host; one that does list hosts is held to them.
fn verify_named(
    leaf: &CertificateDer<'_>,
    host: &ServerName<'_>,
) -> Result<ServerCertVerified, Error> {
    match verify_server_name(&leaf.try_into()?, host) {
        Err(Error::InvalidCertificate(CertificateError::NotValidForNameContext {
            presented,
            ..
        })) if presented.is_empty() => Ok(ServerCertVerified::assertion()),
        verdict => verdict.map(|()| ServerCertVerified::assertion()),
    }
}
