//! The certificate that the server shows to peers, and the files that certificates come in.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use quinn::crypto::rustls::QuicServerConfig;
use quinn::rustls;
use quinn::rustls::pki_types::pem::PemObject;
use quinn::rustls::pki_types::{CertificateDer, PrivateKeyDer};

use super::{Config, ServerError};
use crate::FileError;
use crate::disk::{read_within, write_durably};
use crate::net::quic::{Pin, transport};

/// The generated certificate and its key, in the data folder.
pub const FILE_NAME: &str = "identity.pem";
const MAX_BYTES: usize = 1 << 20;

pub struct Identity {
    pub pin: Pin,
    pub tls: Arc<QuicServerConfig>,
}

/// The files of a certificate and of its key, each with its path.
#[derive(PartialEq, Eq)]
pub struct Pems([(PathBuf, Vec<u8>); 2]);

impl Identity {
    /// The admin's own, or else the one in the data folder, which is generated the first time.
    pub fn load(config: &Config) -> Result<Self, ServerError> {
        let path = config.data.join(FILE_NAME);
        let pems = match &config.tls {
            Some(paths) => Pems::read(paths)?,
            None => {
                let pem = if path.exists() { read(&path)? } else { generate(&path)? };
                Pems([(path.clone(), pem.clone()), (path, pem)])
            }
        };
        let (tls, pin) = pems.server(&[&rustls::version::TLS13], transport::ALPN)?;
        Ok(Self { pin, tls: Arc::new(tls.try_into().map_err(io::Error::other)?) })
    }
}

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
        let key = PrivateKeyDer::from_pem_slice(key)
            .map_err(|_| FileError::new(key_path.display(), "it holds no unencrypted private key in PEM form"))?;
        let unusable = |error| {
            let chain = chain_path.display();
            FileError::new(key_path.display(), format!("the key does not go with the certificate in {chain}: {error}"))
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
    let bytes = read_within(path, MAX_BYTES).map_err(|error| FileError::new(path.display(), error))?;
    // Only the blocks of Base64 count, so a comment around them may be in any encoding.
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned().into_bytes())
}

fn generate(path: &Path) -> Result<Vec<u8>, ServerError> {
    let made = rcgen::generate_simple_self_signed(["retick".to_owned()]).map_err(io::Error::other)?;
    let pem = (made.cert.pem() + &made.signing_key.serialize_pem()).into_bytes();
    write_durably(path, &pem).map_err(|error| FileError::new(path.display(), error))?;
    tracing::info!("generated a certificate for peers: {}", path.display());
    Ok(pem)
}
