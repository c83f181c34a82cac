//! Which servers this program trusts when it is an HTTPS client or a bot.

use std::io::{self, Read, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use retick_core::toml_file::FileError;
use retick_net::quic::transport;
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::client::WebPkiServerVerifier;
use tokio_rustls::rustls::client::danger::{
    HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier,
};
use tokio_rustls::rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use tokio_rustls::rustls::{
    ClientConfig, ClientConnection, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    StreamOwned, crypto,
};

use crate::pem;

/// A blocking stream with TLS over it.
pub type Secured<S> = StreamOwned<ClientConnection, S>;

/// The TLS settings of a client, with the certificates that it trusts.
#[derive(Clone, Debug)]
pub struct Trust(Arc<ClientConfig>);

/// Accepts a certificate that is exactly one of those given, and checks any other against its
/// issuers. The usual self-signed certificate calls itself an authority, and so would fail that
/// check as a server's.
#[derive(Debug)]
struct Verifier {
    given: Vec<CertificateDer<'static>>,
    by_issuer: Arc<WebPkiServerVerifier>,
}

impl Trust {
    /// Trusts the certificates in a PEM file, each a server's own or an authority's. Without a
    /// file, it trusts the system's authorities.
    pub fn new(file: Option<&Path>) -> Result<Self, FileError> {
        let mut given = Vec::new();
        let mut roots = RootCertStore::empty();
        if let Some(file) = file {
            given = pem::certificates(file, &pem::read(file)?)?;
            roots.add_parsable_certificates(given.clone());
        } else {
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        }
        let by_issuer =
            WebPkiServerVerifier::builder_with_provider(roots.into(), transport::provider())
                .build();
        let by_issuer = by_issuer.map_err(|_| match file {
            Some(file) => FileError::new(file.display(), "its certificates cannot be read"),
            None => FileError::general(
                "this system knows no certificate authority; give one with --trust".into(),
            ),
        })?;
        let config = ClientConfig::builder_with_provider(transport::provider())
            .with_safe_default_protocol_versions()
            .map_err(|error| FileError::general(error.to_string()))?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(Verifier { given, by_issuer }));
        Ok(Self(Arc::new(config.with_no_client_auth())))
    }

    /// Trusts no server. It is for a client that must have TLS settings, but speaks only plain
    /// HTTP.
    pub fn nobody() -> Self {
        let config = ClientConfig::builder_with_provider(transport::provider())
            .with_safe_default_protocol_versions()
            .expect("ring supports the default versions of TLS")
            .with_root_certificates(RootCertStore::empty());
        Self(Arc::new(config.with_no_client_auth()))
    }

    /// The settings, for a client that does its own handshakes.
    pub fn into_config(self) -> ClientConfig {
        Arc::unwrap_or_clone(self.0)
    }

    pub fn connector(self) -> TlsConnector {
        self.0.into()
    }

    /// Does the TLS handshake with `host`. If its certificate is not trusted, the error is
    /// `InvalidData`.
    pub fn secure<S: Read + Write>(&self, host: &str, mut stream: S) -> io::Result<Secured<S>> {
        // An IPv6 address has brackets in a URL, and none as a server name.
        let name = ServerName::try_from(host.trim_matches(['[', ']']).to_owned())
            .map_err(io::Error::other)?;
        let mut connection =
            ClientConnection::new(self.0.clone(), name).map_err(io::Error::other)?;
        while connection.is_handshaking() {
            connection.complete_io(&mut stream).map_err(explain)?;
        }
        Ok(StreamOwned::new(connection, stream))
    }
}

/// Describes the TLS failure among the causes of an HTTP client's error, if there is one.
pub fn tls_failure(error: &(dyn std::error::Error + 'static)) -> Option<String> {
    if let Some(error) = error.downcast_ref::<Error>() {
        return Some(advice(error).unwrap_or_else(|| error.to_string()));
    }
    // The `source` of an `io::Error` skips the error that it wraps.
    match error.downcast_ref::<io::Error>() {
        Some(error) => tls_failure(error.get_ref()?),
        None => tls_failure(error.source()?),
    }
}

/// Replaces a handshake's error by its [`advice`], if it has any.
fn explain(error: io::Error) -> io::Error {
    match error.get_ref().and_then(|inner| advice(inner.downcast_ref()?)) {
        Some(why) => io::Error::new(io::ErrorKind::InvalidData, why),
        None => error,
    }
}

/// Rewords the handshake errors that a user can do something about.
fn advice(error: &Error) -> Option<String> {
    match error {
        Error::InvalidCertificate(why) => Some(format!(
            "its certificate is not trusted ({why}); if it is a private one, \
             give it or its issuer with --trust"
        )),
        Error::InvalidMessage(_) => Some("it does not speak HTTPS".into()),
        _ => None,
    }
}

impl Verifier {
    fn is_given(&self, certificate: &CertificateDer<'_>) -> bool {
        self.given.iter().any(|given| given[..] == certificate[..])
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.is_given(certificate) {
            return Ok(ServerCertVerified::assertion());
        }
        self.by_issuer.verify_server_cert(certificate, intermediates, name, ocsp, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.by_issuer.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        // Some servers make themselves a certificate of X.509 version 1, which rustls does not
        // parse. So a given certificate is checked by its bare key.
        if self.is_given(certificate)
            && let Some(key) = public_key(certificate)
        {
            let algorithms = transport::provider().signature_verification_algorithms;
            return crypto::verify_tls13_signature_with_raw_key(
                message,
                &key.into(),
                signature,
                &algorithms,
            );
        }
        self.by_issuer.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.by_issuer.supported_verify_schemes()
    }
}

/// A certificate's `subjectPublicKeyInfo`, which follows an optional version and five other fields.
fn public_key(certificate: &[u8]) -> Option<&[u8]> {
    const VERSION_TAG: u8 = 0xa0;
    // A certificate is a sequence, whose first element is the sequence of its signed fields.
    let outer = certificate.get(contents_range(certificate)?)?;
    let mut fields = outer.get(contents_range(outer)?)?;
    let has_version = fields.first() == Some(&VERSION_TAG);
    for _ in 0..5 + usize::from(has_version) {
        fields = fields.get(contents_range(fields)?.end..)?;
    }
    fields.get(..contents_range(fields)?.end)
}

/// Where the contents of the first DER value start and end.
fn contents_range(der: &[u8]) -> Option<Range<usize>> {
    // After the tag comes a length under 128, or else 0x80 plus the number of bytes of the length.
    let (start, length) = match *der.get(1..)? {
        [length @ ..=0x7f, ..] => (2, length.into()),
        [0x81, length, ..] => (3, length.into()),
        [0x82, high, low, ..] => (4, u16::from_be_bytes([high, low])),
        _ => return None,
    };
    Some(start..start + usize::from(length))
}
