//! The certificate for HTTPS, which is read again when it has been renewed.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use retick_core::toml_file::FileError;
use retick_tls::pem::Pems;
use tokio::sync::Mutex;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::DEFAULT_VERSIONS;

/// The files are read again for a handshake, but no more often than this.
const RELOAD_INTERVAL: Duration = Duration::from_secs(1);

/// The paths of a certificate and of its key, and the latest usable pair that they held.
pub struct Certificate {
    paths: [PathBuf; 2],
    latest: Mutex<Latest>,
}

struct Latest {
    acceptor: TlsAcceptor,
    /// What the files held when they were last read, whether or not it could be used.
    found: Result<Pems, FileError>,
    read_at: Instant,
}

impl Certificate {
    pub fn load(paths: [PathBuf; 2]) -> Result<Self, FileError> {
        let pems = Pems::read(&paths)?;
        let latest =
            Latest { acceptor: acceptor(&pems)?, found: Ok(pems), read_at: Instant::now() };
        Ok(Self { paths, latest: Mutex::new(latest) })
    }

    /// A renewal writes two files. Until they fit together, the pair before them stays in use.
    pub async fn acceptor(&self) -> TlsAcceptor {
        let mut latest = self.latest.lock().await;
        if latest.read_at.elapsed() >= RELOAD_INTERVAL {
            let paths = self.paths.clone();
            if let Ok(found) = tokio::task::spawn_blocking(move || Pems::read(&paths)).await
                && found != latest.found
            {
                match found.as_ref().map_err(FileError::clone).and_then(acceptor) {
                    Ok(acceptor) => {
                        latest.acceptor = acceptor;
                        tracing::info!("took the new certificate in {}", self.paths[0].display());
                    }
                    Err(error) => tracing::warn!("the old certificate stays in use: {error}"),
                }
                // A bad pair is remembered too, so that it is logged only once.
                latest.found = found;
            }
            latest.read_at = Instant::now();
        }
        latest.acceptor.clone()
    }
}

fn acceptor(pems: &Pems) -> Result<TlsAcceptor, FileError> {
    let (config, _pin) = pems.server(DEFAULT_VERSIONS, b"http/1.1")?;
    Ok(Arc::new(config).into())
}
