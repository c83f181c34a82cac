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
    pub fn read([certificate, key]: &[PathBuf; 2]) -> Result<Self, FileError> {
        Ok(Self([(certificate.clone(), read(certificate)?), (key.clone(), read(key)?)]))
    }

    /// The settings of a server that shows the certificate, and its pin.
    pub fn server(
        &self,
        versions: &[&'static rustls::SupportedProtocolVersion],
        protocol: &[u8],
    ) -> Result<(rustls::ServerConfig, Pin), FileError> {
        let [(chain_path, chain), (key_path, key)] = &self.0;
        let chain = certificates(chain_path, chain)?;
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

/// Those in the file at this path, of which there is at least one.
pub fn certificates(path: &Path, pem: &[u8]) -> Result<Vec<CertificateDer<'static>>, FileError> {
    let found: Option<Vec<_>> = CertificateDer::pem_slice_iter(pem).collect::<Result<_, _>>().ok();
    let found = found.filter(|found| !found.is_empty());
    found.ok_or_else(|| FileError::new(path.display(), "it holds no certificate in PEM form"))
}

pub fn read(path: &Path) -> Result<Vec<u8>, FileError> {
    let bytes =
        read_within(path, MAX_BYTES).map_err(|error| FileError::new(path.display(), error))?;
    // Only the blocks of Base64 count, so a comment around them may be in any encoding.
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned().into_bytes())
}
