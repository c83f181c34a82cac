//! One attempt to connect to a server, and the task that then runs the connection.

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

/// What an attempt to connect tells its client: a failure, or an open connection and then all that
/// arrives on it.
pub(super) enum DialEvent {
    Failed(JoinError),
    Open(QuicSender),
    Received(Received),
}

/// Connects, and runs the connection to its end. `events` is dropped only when the server has had
/// its chance to learn of that end.
pub(super) async fn run(address: JoinAddress, events: Sender<DialEvent>) {
    // A client that has stopped listening has dropped its `QuicSender`, which ends the connection.
    let report = |event| _ = events.send(event);
    match reach(&address).await {
        Err(error) => report(DialEvent::Failed(error)),
        Ok(Connected { endpoint, connection, streams }) => {
            let (sender, pump) = QuicSender::new(connection);
            report(DialEvent::Open(sender));
            pump.run(streams, |received| report(DialEvent::Received(received))).await;
            endpoint.wait_idle().await;
        }
    }
}

/// A connection that has finished its handshake.
pub(super) struct Connected {
    pub(super) endpoint: Endpoint,
    pub(super) connection: Connection,
    /// The two halves of its one stream.
    pub(super) streams: (SendStream, RecvStream),
}

/// Connects to whichever of the host's addresses answers first, within [`TIME_OUT`].
pub(super) async fn reach(address: &JoinAddress) -> Result<Connected, JoinError> {
    let reached = tokio::time::timeout(TIME_OUT, try_addresses(address)).await;
    reached.unwrap_or_else(|_| Err(JoinError::Unreachable(address.server())))
}

async fn try_addresses(address: &JoinAddress) -> Result<Connected, JoinError> {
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

async fn connect(target: SocketAddr, server: String, pin: Pin) -> Result<Connected, JoinError> {
    let local: IpAddr = match (target.is_ipv4(), target.ip().is_loopback()) {
        (true, true) => Ipv4Addr::LOCALHOST.into(),
        (true, false) => Ipv4Addr::UNSPECIFIED.into(),
        (false, true) => Ipv6Addr::LOCALHOST.into(),
        (false, false) => Ipv6Addr::UNSPECIFIED.into(),
    };
    let endpoint = Endpoint::client((local, 0).into()).map_err(JoinError::System)?;
    let provider = transport::provider();
    let verifier = Arc::new(PinVerifier {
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
        // The server opens no streams of its own.
        config.transport_config(transport::config(0, 0));
        // TLS needs a server name, and `PinVerifier` ignores it.
        let connecting = endpoint.connect_with(config, target, &target.ip().to_string())?;
        let connection = connecting.await?;
        let streams = connection.open_bi().await?;
        Ok::<_, Box<dyn std::error::Error + Send + Sync>>((connection, streams))
    };
    let error = match attempt.await {
        Ok((connection, streams)) => return Ok(Connected { endpoint, connection, streams }),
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
struct PinVerifier {
    pin: Pin,
    /// The pin of the certificate that was shown instead. rustls cannot return it with the error.
    other: OnceLock<Pin>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for PinVerifier {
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
