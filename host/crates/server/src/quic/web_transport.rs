//! WebTransport sessions, which carry the datagrams of pages' tunnels.
//!
//! They share the UDP port of native peers. A page learns the certificate's hash over its
//! WebSocket, so the certificate needs no authority's signature, and no admin.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Weak};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use parking_lot::Mutex;
use quinn::rustls::pki_types::PrivatePkcs8KeyDer;
use quinn::rustls::server::{ClientHello, ResolvesServerCert};
use quinn::rustls::sign::CertifiedKey;
use retick_net::quic::transport;
use ring::digest::{SHA256, digest};
use web_transport_quinn::{Request, Session};

use crate::http::protocol::DatagramOffer;
use crate::http::tunnel::TunnelEnds;
use crate::random_word;

/// The name of HTTP/3 in the TLS handshake.
pub const ALPN: &[u8] = b"h3";

/// HTTP/3 has a control stream, and two for compressing headers.
pub const ONE_WAY_STREAMS: u8 = 3;

const DAY: Duration = Duration::from_secs(24 * 3600);
/// Browsers take a certificate by its hash only if it lasts for at most 14 days. Ours lasts for 13.
/// It is used in the middle of that time, so that a player's clock may be days off.
const VALID_BEFORE: Duration = DAY.saturating_mul(5);
const VALID_AFTER: Duration = DAY.saturating_mul(8);
const RENEW_AFTER: Duration = DAY.saturating_mul(3);

/// Clones share the certificate and the tickets.
#[derive(Clone, Default)]
pub struct WebTransport(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// It is made when the first page asks.
    certificate: Option<Certificate>,
    /// The tunnels that may still get a session, by the secret in their URL.
    tickets: HashMap<String, Weak<TunnelEnds>>,
}

struct Certificate {
    key: Arc<CertifiedKey>,
    made_at: SystemTime,
}

impl WebTransport {
    /// Lets one session join a tunnel. `server` is the host and the port at which the page finds us.
    pub fn offer(&self, server: &str, tunnel: &Arc<TunnelEnds>) -> Option<DatagramOffer> {
        let mut state = self.0.lock();
        let made =
            state.certificate_hash(SystemTime::now()).and_then(|hash| Ok((hash, random_word(32)?)));
        let (certificate, ticket) =
            made.inspect_err(|error| tracing::warn!("WebTransport is off: {error}")).ok()?;
        state.tickets.retain(|_, tunnel| tunnel.strong_count() > 0);
        state.tickets.insert(ticket.clone(), Arc::downgrade(tunnel));
        Some(DatagramOffer { url: format!("https://{server}/{ticket}"), certificate })
    }

    /// Reads the request on a new connection, and accepts it if it has a ticket.
    pub async fn accept(
        &self,
        connection: quinn::Connection,
    ) -> Option<(Arc<TunnelEnds>, Session)> {
        let request = Request::accept(connection).await.ok()?;
        let ticket = request.url.path().trim_start_matches('/');
        let tunnel = self.0.lock().tickets.remove(ticket)?.upgrade()?;
        Some((tunnel, request.ok().await.ok()?))
    }

    /// Shows our certificate to browsers, and leaves native peers to `for_peers`.
    pub fn beside(&self, for_peers: Arc<dyn ResolvesServerCert>) -> Arc<dyn ResolvesServerCert> {
        Arc::new(CertificateByProtocol { for_pages: self.clone(), for_peers })
    }
}

impl State {
    /// The hash of the certificate, which is renewed first if it is due.
    fn certificate_hash(&mut self, now: SystemTime) -> io::Result<Vec<u8>> {
        // If the clock has been set back, it is made again as well.
        let is_young = |certificate: &Certificate| {
            now.duration_since(certificate.made_at).is_ok_and(|age| age < RENEW_AFTER)
        };
        let certificate = match self.certificate.take().filter(is_young) {
            Some(young) => young,
            None => Certificate::generate(now).map_err(io::Error::other)?,
        };
        let hash = digest(&SHA256, &certificate.key.cert[0]).as_ref().to_vec();
        self.certificate = Some(certificate);
        Ok(hash)
    }
}

impl Certificate {
    fn generate(now: SystemTime) -> Result<Self, Box<dyn std::error::Error + Send + Sync>> {
        let date = rcgen::date_time_ymd(1970, 1, 1) + now.duration_since(UNIX_EPOCH)?;
        let mut parameters = rcgen::CertificateParams::new(["retick".to_owned()])?;
        parameters.not_before = date - VALID_BEFORE;
        parameters.not_after = date + VALID_AFTER;
        // This is the one kind of key that every browser takes by its hash.
        let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
        let chain = vec![parameters.self_signed(&key)?.der().clone()];
        let key = PrivatePkcs8KeyDer::from(key.serialize_der()).into();
        Ok(Self {
            key: CertifiedKey::from_der(chain, key, &transport::provider())?.into(),
            made_at: now,
        })
    }
}

struct CertificateByProtocol {
    for_pages: WebTransport,
    for_peers: Arc<dyn ResolvesServerCert>,
}

impl ResolvesServerCert for CertificateByProtocol {
    fn resolve(&self, hello: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        if hello.alpn().into_iter().flatten().any(|protocol| protocol == transport::ALPN) {
            return self.for_peers.resolve(hello);
        }
        Some(self.for_pages.0.lock().certificate.as_ref()?.key.clone())
    }
}

impl std::fmt::Debug for CertificateByProtocol {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("CertificateByProtocol").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_certificate_is_renewed_long_before_it_ends() {
        let start = SystemTime::now();
        let mut state = State::default();
        let [first, second, third, after_reset] =
            [0, 2, 4, 1].map(|days| state.certificate_hash(start + DAY * days).unwrap());
        assert_eq!(first, second);
        assert!(third != second && after_reset != third);
    }
}
