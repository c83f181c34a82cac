//! One attempt to reach a server, and the life of the connection that comes of it.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::mpsc::Sender;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use quinn::crypto::rustls::QuicClientConfig;
use quinn::rustls::client::danger::{
    HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier,
};
use quinn::rustls::crypto::{self, WebPkiSupportedAlgorithms};
use quinn::rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use quinn::rustls::{self, CertificateError, DigitallySignedStruct, SignatureScheme};
use quinn::{Connection, ConnectionError, Endpoint, RecvStream, SendStream, TransportErrorCode};
use retick_core::text::printable;
use tokio::task::JoinSet;

use super::line::{QuicSender, Received};
use super::{JoinAddress, JoinError, Pin, transport};

/// How long a server has to answer. A closed UDP port is silent, so this is also how long that
/// takes to notice.
pub(super) const TIME_OUT: Duration = Duration::from_secs(4);

/// A name's addresses are tried together, since `localhost` may have one that nothing listens on.
const MAX_CANDIDATES: usize = 4;

pub(super) enum DialEvent {
    Failed(JoinError),
    Open(QuicSender),
    Parcel(Received),
}

/// Drops `reports` only when the server has had its chance to hear of the end.
pub(super) async fn run(address: JoinAddress, reports: Sender<DialEvent>) {
    // A client that has stopped listening has dropped its line, which ends all this.
    let report = |report| _ = reports.send(report);
    let reached = tokio::time::timeout(TIME_OUT, reach(&address)).await;
    match reached.unwrap_or_else(|_| Err(JoinError::Unreachable(address.server()))) {
        Err(error) => report(DialEvent::Failed(error)),
        Ok((endpoint, connection, streams)) => {
            let (line, carrier) = QuicSender::new(connection);
            report(DialEvent::Open(line));
            carrier.run(streams, |parcel| report(DialEvent::Parcel(parcel))).await;
            endpoint.wait_idle().await;
        }
    }
}

pub(super) type Reached = (Endpoint, Connection, (SendStream, RecvStream));

pub(super) async fn reach(address: &JoinAddress) -> Result<Reached, JoinError> {
    let found = tokio::net::lookup_host((address.host.as_str(), address.port)).await;
    let found = found.map_err(|cause| JoinError::Unknown { server: address.server(), cause })?;
    let mut attempts: JoinSet<_> = found
        .take(MAX_CANDIDATES)
        .map(|target| connect(target, address.server(), address.pin))
        .collect();
    let mut failure = JoinError::Unreachable(address.server());
    while let Some(Ok(result)) = attempts.join_next().await {
        match result {
            // This machine may have no IPv6, say.
            Err(error @ JoinError::System(_)) => failure = error,
            answer => return answer,
        }
    }
    Err(failure)
}

async fn connect(target: SocketAddr, server: String, pin: Pin) -> Result<Reached, JoinError> {
    let local: IpAddr = match (target.is_ipv4(), target.ip().is_loopback()) {
        (true, true) => Ipv4Addr::LOCALHOST.into(),
        (true, false) => Ipv4Addr::UNSPECIFIED.into(),
        (false, true) => Ipv6Addr::LOCALHOST.into(),
        (false, false) => Ipv6Addr::UNSPECIFIED.into(),
    };
    let endpoint = Endpoint::client((local, 0).into()).map_err(JoinError::System)?;
    let provider = transport::provider();
    let verifier = Arc::new(Pinned {
        pin,
        other: OnceLock::new(),
        algorithms: provider.signature_verification_algorithms,
    });
    let attempt = async {
        let mut tls = rustls::ClientConfig::builder_with_provider(provider)
            .with_protocol_versions(&[&rustls::version::TLS13])?
            .dangerous()
            .with_custom_certificate_verifier(verifier.clone())
            .with_no_client_auth();
        tls.alpn_protocols = vec![transport::ALPN.into()];
        let mut config = quinn::ClientConfig::new(Arc::new(QuicClientConfig::try_from(tls)?));
        config.transport_config(transport::config(0));
        let connecting = endpoint.connect_with(config, target, &target.ip().to_string())?;
        let connection = connecting.await?;
        let streams = connection.open_bi().await?;
        Ok::<_, Box<dyn std::error::Error + Send + Sync>>((connection, streams))
    };
    let error = match attempt.await {
        Ok((connection, streams)) => return Ok((endpoint, connection, streams)),
        Err(error) => error,
    };
    Err(match (verifier.other.get(), error.downcast_ref()) {
        (Some(&found), _) => JoinError::WrongPin { server, found },
        (_, Some(ConnectionError::ConnectionClosed(close)))
            if close.error_code == TransportErrorCode::CONNECTION_REFUSED =>
        {
            JoinError::Full(server)
        }
        _ => JoinError::Handshake { server, cause: printable(&error.to_string(), 300) },
    })
}

/// Trusts one certificate, whatever its names, dates and issuer. The server must still prove that
/// it has the key.
#[derive(Debug)]
struct Pinned {
    pin: Pin,
    /// What was shown instead.
    other: OnceLock<Pin>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Pinned {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let found = Pin::of(certificate);
        if found != self.pin {
            self.other.get_or_init(|| found);
            return Err(CertificateError::ApplicationVerificationFailure.into());
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
