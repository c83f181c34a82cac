//! The bot core, a protocol adapter and a session together, in virtual time.

mod hostile;
mod people;
mod traffic;

use std::sync::Arc;
use std::time::Duration;

use retick_lobby::LobbyCommand;
use retick_lobby::chat::{ChatSource, PublicLine};
use retick_lobby::protocol::{ChatLine, LobbyEvent, TicketForm};
use retick_queue::PlayerId;

use super::bot_core::{BotCore, BotVisitId, LobbyUpdate, Task};
use super::irc::Irc;
use super::message::ChatProtocol;
use super::session::Session;
use super::spring::Spring;
use crate::config::bot::{Network, Protocol, Tls};

const TOKEN: &str = "5ec2e7";

/// A bot whose tests play both the outside server and the lobby.
struct Rig {
    network: Network,
    bot: BotCore,
    session: Session,
    now: Duration,
}

fn network(protocol: Protocol) -> Network {
    let is_irc = protocol == Protocol::Irc;
    Network {
        protocol,
        host: "lobby.test".into(),
        port: 1,
        tls: Some(Tls { trust: None }),
        name: "qm1".into(),
        password: None,
        channel: Some(if is_irc { "#play" } else { "play" }.into()),
        channel_password: None,
        ignore: vec!["Otherbot".into()],
        battle_engine: (!is_irc).then(|| ("Retick".into(), "1".into())),
        deadline: Duration::from_secs(30),
        max_waiting: 4,
        line_gap: Duration::from_secs(1),
        retry: Duration::from_secs(2),
        ping: Duration::from_secs(30),
    }
}

fn session(network: &Network, now: Duration) -> Session {
    let adapter: Box<dyn ChatProtocol> = match network.protocol {
        Protocol::Irc => Box::new(Irc::new(network.clone(), Some("hunter2".into()))),
        Protocol::Spring => Box::new(Spring::new(network.clone(), "hunter2")),
    };
    Session::new(adapter, network, now)
}

impl Rig {
    fn connected(protocol: Protocol) -> Self {
        let network = network(protocol);
        let now = Duration::ZERO;
        Self {
            bot: BotCore::new(network.clone(), Arc::default(), Vec::new()),
            session: session(&network, now),
            network,
            now,
        }
    }

    fn online(protocol: Protocol) -> Self {
        let mut rig = Self::connected(protocol);
        rig.log_in();
        rig
    }

    fn log_in(&mut self) {
        self.session = session(&self.network, self.now);
        match self.network.protocol {
            Protocol::Irc => self.feed(":s 001 qm1 :Hello\r\n:qm1!q@h JOIN :#play"),
            Protocol::Spring => {
                self.feed("TASSERVER 0.38 * 8201 0\nOK cmd=STLS");
                self.feed(
                    "TASSERVER 0.38 * 8201 0\nACCEPTED qm1\nADDUSER qm1 ?? 1 Retick\n\
                    LOGININFOEND\nJOIN play",
                );
            }
        }
        self.session.transmit(&mut self.bot, self.now).unwrap();
        self.now += Duration::from_secs(10);
    }

    fn try_feed(&mut self, lines: impl AsRef<[u8]>) -> Result<bool, String> {
        let bytes = [lines.as_ref(), b"\n"].concat();
        self.session.receive(&bytes, &mut self.bot, self.now).map_err(|error| error.to_string())
    }

    fn feed(&mut self, lines: impl AsRef<[u8]>) {
        self.try_feed(lines).unwrap();
    }

    /// What is sent now and in so many seconds, to a server that shows signs of life.
    fn send(&mut self, seconds: u32) -> String {
        let mut sent = String::new();
        for second in 0..=seconds {
            self.now += Duration::from_secs(second.min(1).into());
            self.feed("");
            self.bot.handle_time(self.now);
            sent += &self.session.transmit(&mut self.bot, self.now).unwrap();
        }
        sent
    }

    /// The same as lines, without the pings.
    fn lines(&mut self, seconds: u32) -> Vec<String> {
        self.send(seconds)
            .lines()
            .filter(|line| !line.starts_with("PING"))
            .map(str::to_owned)
            .collect()
    }

    fn tasks(&mut self) -> Vec<String> {
        let describe = |task| match task {
            Task::Enter { visit, user, name, slot, .. } => {
                format!("{} enters as {name}, {} {slot}", visit.0, user.identity)
            }
            Task::Command(visit, LobbyCommand::AddressUndelivered) => {
                format!("{} has no address", visit.0)
            }
            Task::Command(visit, LobbyCommand::Apply { .. }) => format!("{} applies", visit.0),
            Task::Command(visit, LobbyCommand::Relay { text, .. }) => {
                format!("{} says {text}", visit.0)
            }
            Task::Command(visit, LobbyCommand::Rename(name)) => format!("{} is {name}", visit.0),
            Task::Command(visit, LobbyCommand::Ready(ready)) => {
                format!("{} is ready: {ready}", visit.0)
            }
            Task::Command(visit, LobbyCommand::Leave) => format!("{} leaves", visit.0),
            Task::Command(..) => unreachable!(),
            Task::Disconnect(visit) => format!("{} departs", visit.0),
        };
        std::iter::from_fn(|| self.bot.poll_task()).map(describe).collect()
    }

    fn lobby_event(&mut self, visit: u64, event: LobbyEvent) {
        self.bot.handle_update(BotVisitId(visit), LobbyUpdate::Event(event), self.now);
    }

    fn introduce(&mut self, visit: u64, queued: bool) {
        let id = PlayerId(visit);
        let ticket = TicketForm { deadline: Some(30.0), ..TicketForm::default() };
        self.lobby_event(
            visit,
            LobbyEvent::You { id, slot: 0, name: String::new(), ticket, queued },
        );
    }

    /// Someone on IRC queues, and the lobby agrees.
    fn queue(&mut self, source: &str, visit: u64) {
        self.feed(format!(":{source} PRIVMSG qm1 :deadline 30, fill"));
        for queued in [false, true] {
            self.introduce(visit, queued);
        }
        assert_eq!(self.tasks().last(), Some(&format!("{visit} applies")));
        assert!(self.lines(2)[0].ends_with(":You are in the queue: deadline 30, fill"));
    }

    fn book(&mut self, visit: u64) {
        let link = format!("http://a.test/#seat={TOKEN}");
        let address = format!("retick://a.test:1/m?token={TOKEN}");
        self.bot.handle_update(BotVisitId(visit), LobbyUpdate::Booked { link, address }, self.now);
    }

    fn chat(&mut self, name: &str, text: &str, source: Option<ChatSource>) {
        let name = name.into();
        let text = text.into();
        let line =
            ChatLine { number: 1, from: Some(PlayerId(99)), name, text, room: None, party: false };
        self.bot.handle_chat(&PublicLine { line, source, is_members_only: false }, self.now);
    }
}
