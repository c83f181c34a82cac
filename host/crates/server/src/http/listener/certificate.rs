//! The certificate for HTTPS, which is read again when it has been renewed.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use retick_core::toml_file::FileError;
use retick_tls::pem::Pems;
use tokio::sync::Mutex;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::DEFAULT_VERSIONS;

/// The files are looked at for a handshake, but no more often than this.
const LOOK_GAP: Duration = Duration::from_secs(1);

pub struct Certificate {
    paths: [PathBuf; 2],
    latest: Mutex<Latest>,
}

struct Latest {
    acceptor: TlsAcceptor,
    /// What the last look found, whether or not it could be used.
    found: Result<Pems, FileError>,
    looked_at: Instant,
}

impl Certificate {
    pub fn load(paths: [PathBuf; 2]) -> Result<Self, FileError> {
        let pems = Pems::read(&paths)?;
        let latest =
            Latest { acceptor: acceptor(&pems)?, found: Ok(pems), looked_at: Instant::now() };
        Ok(Self { paths, latest: Mutex::new(latest) })
    }

    /// A renewal writes two files. Until they fit together, the pair before them stays in use.
    pub async fn acceptor(&self) -> TlsAcceptor {
        let mut latest = self.latest.lock().await;
        if latest.looked_at.elapsed() >= LOOK_GAP {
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
                latest.found = found;
            }
            latest.looked_at = Instant::now();
        }
        latest.acceptor.clone()
    }
}

fn acceptor(pems: &Pems) -> Result<TlsAcceptor, FileError> {
    Ok(Arc::new(pems.server(DEFAULT_VERSIONS, b"http/1.1")?.0).into())
}
