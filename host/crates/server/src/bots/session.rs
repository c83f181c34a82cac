//! One connection, without its socket: it splits bytes into lines, limits the rate of what is sent,
//! and notices a server that has gone silent.

use std::time::Duration;

use retick_core::rate_limit::RateLimiter;
use retick_core::text::printable;

use super::bot_core::BotCore;
use super::message::{ChatProtocol, Effects};
use crate::config::bot::Network;

/// A longer line is skipped.
const MAX_LINE_BYTES: usize = 16 << 10;

/// How many lines are sent at once.
pub const BURST: u32 = 5;

/// Why a session has ended.
#[derive(Debug, thiserror::Error)]
pub enum SessionError {
    /// The text of a protocol error, made safe to log.
    #[error("{0}")]
    Protocol(String),
    #[error("the server sent more in the clear after it had agreed to TLS")]
    PlaintextAfterTls,
    #[error("the server has stopped answering")]
    Silent,
    #[error("the server does not answer the login")]
    LoginUnanswered,
}

/// Joins a protocol adapter to the bot core, for the life of one connection.
pub struct Session {
    adapter: Box<dyn ChatProtocol>,
    effects: Effects,
    limiter: RateLimiter,
    /// The line so far, or enough of it to show that it is too long.
    line: Vec<u8>,
    /// The time between pings.
    ping: Duration,
    pinged_at: Duration,
    /// When the server last sent anything. Nothing counts before the login, which therefore has a
    /// time limit.
    received_at: Duration,
    pub online_since: Option<Duration>,
    /// The adapter's warnings for the log, without repeats and within a rate limit.
    warnings: Vec<String>,
    last_warning: Option<String>,
    warning_limiter: RateLimiter,
}

impl Session {
    pub fn new(mut adapter: Box<dyn ChatProtocol>, network: &Network, now: Duration) -> Self {
        let mut effects = Effects::default();
        adapter.open(&mut effects);
        Self {
            adapter,
            effects,
            limiter: RateLimiter::new(BURST, network.line_gap),
            line: Vec::new(),
            ping: network.ping,
            pinged_at: now,
            received_at: now,
            online_since: None,
            warnings: Vec::new(),
            last_warning: None,
            warning_limiter: RateLimiter::new(10, Duration::from_secs(10)),
        }
    }

    /// Handles bytes from the server, and returns whether TLS begins now.
    pub fn receive(
        &mut self,
        bytes: &[u8],
        bot: &mut BotCore,
        now: Duration,
    ) -> Result<bool, SessionError> {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            // Lines that follow the agreement in the clear could have been injected, and must not
            // pass for encrypted ones.
            if self.effects.starts_tls {
                return Err(SessionError::PlaintextAfterTls);
            }
            self.line.extend(piece.iter().take(MAX_LINE_BYTES + 1 - self.line.len()));
            if !piece.ends_with(b"\n") {
                break;
            }
            let line = std::mem::take(&mut self.line);
            if line.len() <= MAX_LINE_BYTES {
                let line = String::from_utf8_lossy(&line);
                let read =
                    self.adapter.read(line.trim_end_matches(['\r', '\n']), &mut self.effects);
                read.map_err(|error| SessionError::Protocol(self.redact(error.to_string())))?;
                self.forward_effects(bot, now);
            }
        }
        if self.online_since.is_some() {
            self.received_at = now;
        }
        Ok(std::mem::take(&mut self.effects.starts_tls))
    }

    /// What to send now. Lines that keep the connection alive never wait, but others wait for them.
    pub fn transmit(&mut self, bot: &mut BotCore, now: Duration) -> Result<String, SessionError> {
        if now > self.received_at + self.ping * 2 {
            return Err(match self.online_since {
                Some(_) => SessionError::Silent,
                None => SessionError::LoginUnanswered,
            });
        }
        if self.online_since.is_some() && now >= self.pinged_at + self.ping {
            self.pinged_at = now;
            self.adapter.keep_alive(&mut self.effects);
        }
        let mut text = String::new();
        loop {
            for line in self.effects.lines.drain(..) {
                self.limiter.spend(now);
                self.limiter.add_half_gaps(self.adapter.extra_cost(&line));
                text.extend([&line, self.adapter.line_end()]);
            }
            if now < self.limiter.next_allowed_at() {
                return Ok(text);
            }
            let Some(command) = bot.poll_command(now) else { return Ok(text) };
            self.adapter.write(command, &mut self.effects);
            self.forward_effects(bot, now);
        }
    }

    /// When the pace allows another line.
    pub fn free_at(&self) -> Duration {
        self.limiter.next_allowed_at()
    }

    pub fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.warnings)
    }

    fn forward_effects(&mut self, bot: &mut BotCore, now: Duration) {
        for event in self.effects.events.drain(..) {
            bot.handle_chat_event(event, now);
        }
        if bot.is_online() {
            self.online_since.get_or_insert(now);
        }
        for warning in std::mem::take(&mut self.effects.warnings) {
            let is_repeat = self.last_warning.as_ref() == Some(&warning);
            self.last_warning = Some(warning.clone());
            if !is_repeat && self.warning_limiter.try_spend(now) {
                self.warnings.push(self.redact(warning));
            }
        }
    }

    /// Removes passwords and control characters from text that came from the server.
    fn redact(&self, mut text: String) -> String {
        for secret in self.adapter.secrets() {
            text = text.replace(&secret, "…");
        }
        printable(&text, 300)
    }
}
