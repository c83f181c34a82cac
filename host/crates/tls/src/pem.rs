//! Certificates and keys in PEM files.

use std::path::{Path, PathBuf};

use retick_core::disk::read_within;
use retick_core::toml_file::FileError;
use retick_net::quic::{Pin, transport};
use tokio_rustls::rustls;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

const MAX_BYTES: usize = 1 << 20;

/// The files of a certificate and of its key, each with its path.
#[derive(PartialEq, Eq)]
pub struct Pems(pub [(PathBuf, Vec<u8>); 2]);

impl Pems {
    pub fn read(paths: &[PathBuf; 2]) -> Result<Self, FileError> {
        let [certificate, key] = paths;
        Ok(Self([(certificate.clone(), read(certificate)?), (key.clone(), read(key)?)]))
    }

    /// The settings of a server that presents the certificate, and the certificate's pin.
    /// `protocol` is its ALPN name.
    pub fn server(
        &self,
        versions: &[&'static rustls::SupportedProtocolVersion],
        protocol: &[u8],
    ) -> Result<(rustls::ServerConfig, Pin), FileError> {
        let [(chain_path, chain), (key_path, key)] = &self.0;
        let chain = certificates(chain_path, chain)?;
        // A chain begins with the server's own certificate.
        let pin = Pin::of(&chain[0]);
        let key = PrivateKeyDer::from_pem_slice(key).map_err(|_| {
            FileError::new(key_path.display(), "it holds no unencrypted private key in PEM form")
        })?;
        let unusable = |error| {
            let chain = chain_path.display();
            FileError::new(
                key_path.display(),
                format!("the key does not go with the certificate in {chain}: {error}"),
            )
        };
        let mut tls = rustls::ServerConfig::builder_with_provider(transport::provider())
            .with_protocol_versions(versions)
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
            .map_err(unusable)?;
        tls.alpn_protocols = vec![protocol.into()];
        Ok((tls, pin))
    }
}

/// Parses the certificates in `pem`, of which there must be at least one. `path` is only for the
/// error.
pub fn certificates(path: &Path, pem: &[u8]) -> Result<Vec<CertificateDer<'static>>, FileError> {
    match CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>() {
        Ok(found) if !found.is_empty() => Ok(found),
        _ => Err(FileError::new(path.display(), "it holds no certificate in PEM form")),
    }
}

/// Reads a PEM file as UTF-8.
pub fn read(path: &Path) -> Result<Vec<u8>, FileError> {
    let bytes =
        read_within(path, MAX_BYTES).map_err(|error| FileError::new(path.display(), error))?;
    // Only the blocks of Base64 count, so a comment around them may be in any encoding.
    // Decoding also removes a byte order mark.
    let (text, _, _) = encoding_rs::UTF_8.decode(&bytes);
    Ok(text.into_owned().into_bytes())
}
