//! One connection, without its socket: it divides bytes into lines, paces what is sent, and notices
//! silence.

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

pub struct Session {
    dialect: Box<dyn ChatProtocol>,
    effects: Effects,
    limiter: RateLimiter,
    /// The line so far, or enough of it to show that it is too long.
    line: Vec<u8>,
    ping: Duration,
    pinged_at: Duration,
    /// Nothing counts before the login.
    heard_at: Duration,
    pub online_since: Option<Duration>,
    /// What the dialect has had to say to the admin, once each and as far as the pace allows.
    warnings: Vec<String>,
    warned: Option<String>,
    warning_limiter: RateLimiter,
}

impl Session {
    pub fn new(mut dialect: Box<dyn ChatProtocol>, network: &Network, now: Duration) -> Self {
        let mut effects = Effects::default();
        dialect.open(&mut effects);
        Self {
            dialect,
            effects,
            limiter: RateLimiter::new(BURST, network.line_gap),
            line: Vec::new(),
            ping: network.ping,
            pinged_at: now,
            heard_at: now,
            online_since: None,
            warnings: Vec::new(),
            warned: None,
            warning_limiter: RateLimiter::new(10, Duration::from_secs(10)),
        }
    }

    /// It says whether TLS begins now. An error ends the connection.
    pub fn receive(
        &mut self,
        bytes: &[u8],
        bot: &mut BotCore,
        now: Duration,
    ) -> Result<bool, String> {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            if self.effects.starts_tls {
                return Err("the server sent more in the clear after it had agreed to TLS".into());
            }
            self.line.extend(piece.iter().take(MAX_LINE_BYTES + 1 - self.line.len()));
            if !piece.ends_with(b"\n") {
                break;
            }
            let line = std::mem::take(&mut self.line);
            if line.len() <= MAX_LINE_BYTES {
                let line = String::from_utf8_lossy(&line);
                let read =
                    self.dialect.read(line.trim_end_matches(['\r', '\n']), &mut self.effects);
                read.map_err(|why| self.for_log(why))?;
                self.pass_on(bot, now);
            }
        }
        if self.online_since.is_some() {
            self.heard_at = now;
        }
        Ok(std::mem::take(&mut self.effects.starts_tls))
    }

    /// What to send now. Lines that keep the connection alive never wait, but others wait for them.
    pub fn transmit(&mut self, bot: &mut BotCore, now: Duration) -> Result<String, String> {
        if now > self.heard_at + self.ping * 2 {
            let what = if self.online_since.is_some() {
                "has stopped answering"
            } else {
                "does not answer the login"
            };
            return Err(format!("the server {what}"));
        }
        if self.online_since.is_some() && now >= self.pinged_at + self.ping {
            self.pinged_at = now;
            self.dialect.keep_alive(&mut self.effects);
        }
        let mut text = String::new();
        loop {
            for line in self.effects.lines.drain(..) {
                self.limiter.spend(now);
                self.limiter.add_half_gaps(self.dialect.surcharge(&line));
                text.extend([&line, self.dialect.line_end()]);
            }
            let Some(speech) =
                (self.limiter.next_allowed_at() <= now).then(|| bot.poll_speech(now)).flatten()
            else {
                return Ok(text);
            };
            self.dialect.write(speech, &mut self.effects);
            self.pass_on(bot, now);
        }
    }

    /// When the pace allows another line.
    pub fn free_at(&self) -> Duration {
        self.limiter.next_allowed_at()
    }

    pub fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.warnings)
    }

    fn pass_on(&mut self, bot: &mut BotCore, now: Duration) {
        for heard in self.effects.heard.drain(..) {
            bot.handle_heard(heard, now);
        }
        if bot.is_online() {
            self.online_since.get_or_insert(now);
        }
        for warning in std::mem::take(&mut self.effects.warnings) {
            if self.warned.replace(warning.clone()).as_ref() != Some(&warning)
                && self.warning_limiter.try_spend(now)
            {
                self.warnings.push(self.for_log(warning));
            }
        }
    }

    fn for_log(&self, text: String) -> String {
        printable(
            &self.dialect.secrets().iter().fold(text, |text, secret| text.replace(secret, "…")),
            300,
        )
    }
}
