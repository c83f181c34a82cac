//! The certificate that the server shows to peers.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Arc;

use quinn::crypto::rustls::QuicServerConfig;
use quinn::rustls;
use quinn::rustls::pki_types::pem::PemObject;
use quinn::rustls::pki_types::{CertificateDer, PrivateKeyDer};

use super::{Config, ServerError};
use crate::FileError;
use crate::net::quic::{Pin, transport};

/// The generated certificate and its key, in the data folder.
const FILE_NAME: &str = "identity.pem";
const MAX_BYTES: u64 = 1 << 20;

pub struct Identity {
    pub pin: Pin,
    pub tls: Arc<QuicServerConfig>,
}

impl Identity {
    /// The admin's own, or else the one in the data folder, which is generated the first time.
    pub fn load(config: &Config) -> Result<Self, ServerError> {
        if let Some([certificate, key]) = &config.tls {
            return Ok(Self::parse((certificate, &read(certificate)?), (key, &read(key)?))?);
        }
        let path = config.data.join(FILE_NAME);
        let pem = if path.exists() { read(&path)? } else { generate(&path)? };
        Ok(Self::parse((&path, &pem), (&path, &pem))?)
    }

    fn parse((chain_path, chain): (&Path, &[u8]), (key_path, key): (&Path, &[u8])) -> Result<Self, FileError> {
        let chain: Vec<_> = CertificateDer::pem_slice_iter(chain).collect::<Result<_, _>>().unwrap_or_default();
        let pin = chain.first().map(|certificate| Pin::of(certificate));
        let pin = pin.ok_or_else(|| FileError::new(chain_path.display(), "it holds no certificate in PEM form"))?;
        let key = PrivateKeyDer::from_pem_slice(key)
            .map_err(|_| FileError::new(key_path.display(), "it holds no unencrypted private key in PEM form"))?;
        let unusable = |error: &dyn std::error::Error| {
            let chain = chain_path.display();
            FileError::new(key_path.display(), format!("the key does not go with the certificate in {chain}: {error}"))
        };
        let mut tls = rustls::ServerConfig::builder_with_provider(transport::provider())
            .with_protocol_versions(&[&rustls::version::TLS13])
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
            .map_err(|error| unusable(&error))?;
        tls.alpn_protocols = vec![transport::ALPN.into()];
        Ok(Self { pin, tls: Arc::new(tls.try_into().map_err(|error| unusable(&error))?) })
    }
}

fn read(path: &Path) -> Result<Vec<u8>, FileError> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(|error| FileError::new(path.display(), error))? as u64 > MAX_BYTES {
        return Err(FileError::new(path.display(), "it is larger than the limit of 1 MiB"));
    }
    Ok(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).to_vec())
}

/// A certificate that cannot be kept still serves until the server stops.
fn generate(path: &Path) -> io::Result<Vec<u8>> {
    let made = rcgen::generate_simple_self_signed(["retick".to_owned()]).map_err(io::Error::other)?;
    let pem = (made.cert.pem() + &made.signing_key.serialize_pem()).into_bytes();
    match keep(path, &pem) {
        Ok(()) => tracing::info!("generated a certificate for peers: {}", path.display()),
        Err(error) => tracing::warn!("the pin will change at the next start: {}: {error}", path.display()),
    }
    Ok(pem)
}

/// The file is never readable by others, and never there in part.
pub fn keep(path: &Path, pem: &[u8]) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let draft = path.with_extension(format!("{}.tmp", std::process::id()));
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.write(true).create_new(true).open(&draft)?;
    let kept = file.write_all(pem).and_then(|()| file.sync_all()).and_then(|()| fs::rename(&draft, path));
    kept.inspect_err(|_| _ = fs::remove_file(&draft))
}
