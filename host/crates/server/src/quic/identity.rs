//! The certificate that the server shows to peers.

use std::io;
use std::path::Path;
use std::sync::Arc;

use quinn::crypto::rustls::QuicServerConfig;
use quinn::rustls;
use retick_core::disk::write_durably;
use retick_core::toml_file::FileError;
use retick_net::quic::{Pin, transport};
use retick_tls::pem::{Pems, read};

use super::web_transport::{self, WebTransport};
use crate::{Config, ServerError};

/// The generated certificate and its key, in the data folder.
pub const FILE_NAME: &str = "identity.pem";

/// A certificate, and the fingerprint by which peers recognise it.
pub struct Identity {
    pub pin: Pin,
    pub tls: Arc<QuicServerConfig>,
    /// It has a certificate of its own, which `tls` shows to browsers.
    pub web_transport: WebTransport,
}

impl Identity {
    /// The admin's own, or else the one in the data folder, which is generated the first time.
    pub fn load(config: &Config) -> Result<Self, ServerError> {
        let path = config.data.join(FILE_NAME);
        let pems = match &config.tls {
            Some(paths) => Pems::read(paths)?,
            None => {
                let pem = if path.exists() { read(&path)? } else { generate(&path)? };
                // One file holds both the certificate and the key.
                Pems([(path.clone(), pem.clone()), (path, pem)])
            }
        };
        let (mut tls, pin) = pems.server(&[&rustls::version::TLS13], transport::ALPN)?;
        let web_transport = WebTransport::default();
        tls.alpn_protocols.push(web_transport::ALPN.into());
        tls.cert_resolver = web_transport.beside(tls.cert_resolver);
        Ok(Self { pin, tls: Arc::new(tls.try_into().map_err(io::Error::other)?), web_transport })
    }
}

fn generate(path: &Path) -> Result<Vec<u8>, ServerError> {
    let generated =
        rcgen::generate_simple_self_signed(["retick".to_owned()]).map_err(io::Error::other)?;
    let pem = (generated.cert.pem() + &generated.signing_key.serialize_pem()).into_bytes();
    write_durably(path, &pem).map_err(|error| FileError::new(path.display(), error))?;
    tracing::info!("generated a certificate for peers: {}", path.display());
    Ok(pem)
}
