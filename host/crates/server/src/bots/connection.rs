//! A bot's socket and clock: it connects, carries a session's bytes, and tries again when that
//! ends.

use std::convert::Infallible;
use std::io;
use std::time::Duration;

use retick_core::toml_file::FileError;
use retick_tls::trust::Trust;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::pki_types::ServerName;

use super::irc::Irc;
use super::message::ChatProtocol;
use super::session::Session;
use super::spring::Spring;
use super::visits::{LobbyAccess, Visits};
use crate::config::bot::{Network, Protocol, Tls};

/// The bot core and the session are shown the time at least this often.
const TICK: Duration = Duration::from_millis(250);

const LONGEST_PAUSE: Duration = Duration::from_secs(300);

/// After a connection that has lasted this long, the pauses are short again.
const STEADY: Duration = Duration::from_secs(60);

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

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

    /// It ends only if the lobby has.
    pub async fn run(self, access: LobbyAccess) -> std::io::Result<Infallible> {
        let mut visits = Visits::new(access, &self.network).await?;
        let mut failures = 0;
        loop {
            let mut session = Session::new(self.dialect(), &self.network, visits.now());
            let Err(why) = self.converse(&mut session, &mut visits).await;
            visits.bot.handle_offline();
            if session.online_since.is_some_and(|since| visits.now() >= since + STEADY) {
                failures = 0;
            }
            let pause = pause(self.network.retry, failures, getrandom::u32().unwrap_or_default());
            failures += 1;
            tracing::warn!("{}: {why}; trying again in {:.1} s", self.network, pause.as_secs_f64());
            visits.meanwhile(sleep(pause)).await;
        }
    }

    fn dialect(&self) -> Box<dyn ChatProtocol> {
        match self.network.protocol {
            Protocol::Irc => Box::new(Irc::new(self.network.clone(), self.password.clone())),
            Protocol::Spring => {
                Box::new(Spring::new(self.network.clone(), self.password.as_deref().unwrap_or("")))
            }
        }
    }

    async fn converse(
        &self,
        session: &mut Session,
        visits: &mut Visits,
    ) -> Result<Infallible, String> {
        let connecting = TcpStream::connect((self.network.host.as_str(), self.network.port));
        let stream = visits.meanwhile(self.in_time("cannot connect", connecting)).await?;
        let _ = stream.set_nodelay(true);
        let mut stream: Box<dyn Stream> = Box::new(stream);
        let mut bytes = vec![0; 8 << 10];
        let mut starts_tls = self.network.protocol == Protocol::Irc;
        let mut is_announced = false;
        loop {
            if let Some(tls) = self.tls.as_ref().filter(|_| std::mem::take(&mut starts_tls)) {
                let name = ServerName::try_from(self.network.host.clone())
                    .map_err(|error| error.to_string())?;
                stream = Box::new(
                    visits
                        .meanwhile(self.in_time("TLS has failed", tls.connect(name, stream)))
                        .await?,
                );
            }
            let now = visits.now();
            visits.bot.handle_time(now);
            let text = session.transmit(&mut visits.bot, now)?;
            if !text.is_empty() {
                let sending =
                    async { stream.write_all(text.as_bytes()).await.and(stream.flush().await) };
                self.in_time("cannot send", sending).await?;
            }
            visits.dispatch().await;
            if session.online_since.is_some() && !std::mem::replace(&mut is_announced, true) {
                tracing::info!("{}: logged in", self.network);
            }
            let until_free = session.free_at().checked_sub(now).filter(|wait| !wait.is_zero());
            tokio::select! {
                read = stream.read(&mut bytes) => {
                    let count = read.map_err(|error| format!("the connection was lost: {error}"))?;
                    if count == 0 {
                        return Err("the server has closed the connection".into());
                    }
                    let now = visits.now();
                    let received = session.receive(&bytes[..count], &mut visits.bot, now);
                    session.take_warnings().iter().for_each(|warning| tracing::warn!("{}: {warning}", self.network));
                    starts_tls = received?;
                }
                () = visits.hear() => {}
                () = sleep(until_free.map_or(TICK, |wait| wait.min(TICK))) => {}
            }
        }
    }

    async fn in_time<T>(
        &self,
        failure: &str,
        work: impl Future<Output = io::Result<T>>,
    ) -> Result<T, String> {
        let done = timeout(self.network.ping, work)
            .await
            .unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into()));
        done.map_err(|error| format!("{failure}: {error}"))
    }
}

/// It doubles with each failure. Up to a quarter is taken off by lot, so that a server's clients do
/// not return together.
pub fn pause(first: Duration, failures: u32, lot: u32) -> Duration {
    let whole = first.saturating_mul(1 << failures.min(20)).min(LONGEST_PAUSE);
    whole.mul_f64(1.0 - f64::from(lot) / f64::from(u32::MAX) / 4.0)
}
