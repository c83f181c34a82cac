//! Which servers this program believes when it is the client of HTTPS, or a bot.

use std::io::{self, Read, Write};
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

pub type Secured<S> = StreamOwned<ClientConnection, S>;

#[derive(Clone, Debug)]
pub struct Trust(Arc<ClientConfig>);

/// Takes a certificate that was given as it is, and any other by its issuers. The usual self-signed
/// certificate calls itself an authority, and so would not pass as a server's.
#[derive(Debug)]
struct Verifier {
    given: Vec<CertificateDer<'static>>,
    by_issuer: Arc<WebPkiServerVerifier>,
}

impl Trust {
    /// The certificates in a PEM file, each a server's own or an authority's, or else the system's
    /// authorities.
    pub fn new(file: Option<&Path>) -> Result<Self, FileError> {
        let given = file.map(|file| pem::certificates(file, &pem::read(file)?)).transpose()?;
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(
            given.clone().unwrap_or_else(|| rustls_native_certs::load_native_certs().certs),
        );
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
            .with_custom_certificate_verifier(Arc::new(Verifier {
                given: given.unwrap_or_default(),
                by_issuer,
            }));
        Ok(Self(Arc::new(config.with_no_client_auth())))
    }

    pub fn connector(self) -> TlsConnector {
        self.0.into()
    }

    /// Shakes hands with the host at the other end. If that is not to be believed, the error is
    /// `InvalidData`.
    pub fn secure<S: Read + Write>(&self, host: &str, mut stream: S) -> io::Result<Secured<S>> {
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

fn explain(error: io::Error) -> io::Error {
    let why = match error.get_ref().and_then(|inner| inner.downcast_ref()) {
        Some(Error::InvalidCertificate(why)) => {
            format!(
                "its certificate is not trusted ({why}); if it is a private one, give it or its issuer with --trust"
            )
        }
        Some(Error::InvalidMessage(_)) => "it does not speak HTTPS".into(),
        _ => return error,
    };
    io::Error::new(io::ErrorKind::InvalidData, why)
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
        if self.given.iter().any(|given| given[..] == certificate[..]) {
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
        // parse.
        match public_key(certificate)
            .filter(|_| self.given.iter().any(|given| given[..] == certificate[..]))
        {
            Some(key) => {
                let algorithms = transport::provider().signature_verification_algorithms;
                crypto::verify_tls13_signature_with_raw_key(
                    message,
                    &key.into(),
                    signature,
                    &algorithms,
                )
            }
            None => self.by_issuer.verify_tls13_signature(message, certificate, signature),
        }
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.by_issuer.supported_verify_schemes()
    }
}

/// A certificate's `subjectPublicKeyInfo`, which follows an optional version and five other fields.
fn public_key(certificate: &[u8]) -> Option<&[u8]> {
    const VERSION_TAG: u8 = 0xa0;
    let contents = |der| extent(der).and_then(|(start, end)| der.get(start..end));
    let mut fields = contents(contents(certificate)?)?;
    for _ in 0..5 + usize::from(fields.first() == Some(&VERSION_TAG)) {
        fields = fields.get(extent(fields)?.1..)?;
    }
    fields.get(..extent(fields)?.1)
}

/// Where the contents of the first DER value start and end.
fn extent(der: &[u8]) -> Option<(usize, usize)> {
    let (start, length) = match *der.get(1..)? {
        [length @ ..=0x7f, ..] => (2, length.into()),
        [0x81, length, ..] => (3, length.into()),
        [0x82, high, low, ..] => (4, u16::from_be_bytes([high, low])),
        _ => return None,
    };
    Some((start, start + usize::from(length)))
}
