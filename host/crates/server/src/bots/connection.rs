//! A bot's socket and clock: it connects, moves a session's bytes, and reconnects when that fails.

use std::convert::Infallible;
use std::io;
use std::time::Duration;

use retick_core::toml_file::FileError;
use retick_tls::trust::Trust;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::pki_types::{InvalidDnsNameError, ServerName};

use super::irc::Irc;
use super::message::ChatProtocol;
use super::session::{Session, SessionError};
use super::spring::Spring;
use super::visits::{LobbyAccess, Visits};
use crate::config::bot::{Network, Protocol, Tls};

/// The bot core and the session are given the time at least this often.
const TICK: Duration = Duration::from_millis(250);

const MAX_BACKOFF: Duration = Duration::from_secs(300);

/// A connection that has lasted this long resets the backoff.
const STABLE_AFTER: Duration = Duration::from_secs(60);

/// A socket, with or without TLS.
trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

/// Why a connection has ended.
#[derive(Debug, thiserror::Error)]
enum ConnectionError {
    #[error("cannot connect: {0}")]
    Connect(io::Error),
    #[error(transparent)]
    ServerName(#[from] InvalidDnsNameError),
    #[error("TLS has failed: {0}")]
    Tls(io::Error),
    #[error("cannot send: {0}")]
    Send(io::Error),
    #[error("the connection was lost: {0}")]
    Lost(io::Error),
    #[error("the server has closed the connection")]
    Closed,
    #[error(transparent)]
    Session(#[from] SessionError),
}

/// The bot on one network.
pub struct BotConnection {
    network: Network,
    password: Option<String>,
    tls: Option<TlsConnector>,
}

impl BotConnection {
    pub fn new(network: &Network) -> Result<Self, FileError> {
        let password = network.password.as_ref().map(|password| password.read()).transpose()?;
        let load = |Tls { trust }: &Tls| {
            let no_roots = || {
                FileError::new(network, "this system knows no certificate authority; give `trust`")
            };
            Trust::new(trust.as_deref())
                .map_err(|error| if trust.is_some() { error } else { no_roots() })
        };
        let tls = network.tls.as_ref().map(load).transpose()?.map(Trust::connector);
        Ok(Self { password, tls, network: network.clone() })
    }

    /// Keeps the bot connected. It returns only if the saved state cannot be read or first written.
    pub async fn run(self, access: LobbyAccess) -> std::io::Result<Infallible> {
        let mut visits = Visits::new(access, &self.network).await?;
        let mut failures = 0;
        loop {
            let mut session = Session::new(self.new_adapter(), &self.network, visits.now());
            let Err(why) = self.serve(&mut session, &mut visits).await;
            visits.bot.handle_offline();
            if session.online_since.is_some_and(|since| visits.now() >= since + STABLE_AFTER) {
                failures = 0;
            }
            let pause = backoff(self.network.retry, failures, getrandom::u32().unwrap_or_default());
            failures += 1;
            tracing::warn!("{}: {why}; trying again in {:.1} s", self.network, pause.as_secs_f64());
            visits.serve_during(sleep(pause)).await;
        }
    }

    fn new_adapter(&self) -> Box<dyn ChatProtocol> {
        match self.network.protocol {
            Protocol::Irc => Box::new(Irc::new(self.network.clone(), self.password.clone())),
            Protocol::Spring => {
                Box::new(Spring::new(self.network.clone(), self.password.as_deref().unwrap_or("")))
            }
        }
    }

    /// Connects, and runs the session until it fails.
    async fn serve(
        &self,
        session: &mut Session,
        visits: &mut Visits,
    ) -> Result<Infallible, ConnectionError> {
        let connecting = TcpStream::connect((self.network.host.as_str(), self.network.port));
        let connected = visits.serve_during(self.with_timeout(connecting)).await;
        let stream = connected.map_err(ConnectionError::Connect)?;
        let _ = stream.set_nodelay(true);
        let mut stream: Box<dyn Stream> = Box::new(stream);
        let mut bytes = vec![0; 8 << 10];
        // IRC begins with TLS. Spring begins in the clear, and upgrades with `STLS`.
        let mut starts_tls = self.network.protocol == Protocol::Irc;
        let mut is_announced = false;
        loop {
            if starts_tls && let Some(tls) = &self.tls {
                starts_tls = false;
                let name = ServerName::try_from(self.network.host.clone())?;
                let secured =
                    visits.serve_during(self.with_timeout(tls.connect(name, stream))).await;
                stream = Box::new(secured.map_err(ConnectionError::Tls)?);
            }
            let now = visits.now();
            visits.bot.handle_time(now);
            let text = session.transmit(&mut visits.bot, now)?;
            if !text.is_empty() {
                let sending =
                    async { stream.write_all(text.as_bytes()).await.and(stream.flush().await) };
                self.with_timeout(sending).await.map_err(ConnectionError::Send)?;
            }
            visits.dispatch().await;
            if session.online_since.is_some() && !is_announced {
                is_announced = true;
                tracing::info!("{}: logged in", self.network);
            }
            // If the rate limit holds a line back, the loop wakes as soon as it may go.
            let until_free = session.free_at().checked_sub(now).filter(|wait| !wait.is_zero());
            tokio::select! {
                read = stream.read(&mut bytes) => {
                    let count = read.map_err(ConnectionError::Lost)?;
                    if count == 0 {
                        return Err(ConnectionError::Closed);
                    }
                    let now = visits.now();
                    let received = session.receive(&bytes[..count], &mut visits.bot, now);
                    // Warnings may explain an error, so they are logged before it is returned.
                    for warning in session.take_warnings() {
                        tracing::warn!("{}: {warning}", self.network);
                    }
                    starts_tls = received?;
                }
                () = visits.receive() => {}
                () = sleep(until_free.map_or(TICK, |wait| wait.min(TICK))) => {}
            }
        }
    }

    async fn with_timeout<T>(&self, work: impl Future<Output = io::Result<T>>) -> io::Result<T> {
        timeout(self.network.ping, work)
            .await
            .unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into()))
    }
}

/// The wait before reconnecting, which doubles with each failure. Up to a quarter is taken off at
/// random, so that a server's clients do not all return together.
pub fn backoff(first: Duration, failures: u32, random: u32) -> Duration {
    let whole = first.saturating_mul(1 << failures.min(20)).min(MAX_BACKOFF);
    whole.mul_f64(1.0 - f64::from(random) / f64::from(u32::MAX) / 4.0)
}
