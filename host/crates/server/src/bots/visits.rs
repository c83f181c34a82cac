//! Between a bot core and the lobby. Each of the bot core's people has a visit of their own, as a
//! page has.

use std::collections::HashMap;
use std::io;
use std::net::IpAddr;
use std::pin::pin;
use std::time::Duration;

use retick_lobby::chat::PublicLine;
use retick_lobby::protocol::{Greeting, LobbyEvent};
use retick_lobby::{LobbyCommand, Notice};
use serde::{Deserialize, Serialize};
use tokio::sync::broadcast;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::spawn_blocking;
use tokio::time::Instant;

use super::bot_core::{BotCore, BotVisitId, LobbyUpdate, SavedMember, Task};
use super::message::User;
use crate::config::bot::Network;
use crate::lobby::LobbyHandle;
use crate::quic::JoinAddressBuilder;
use crate::random_word;
use crate::storage::database::Database;

/// The lobby, and what makes the addresses of its seats.
#[derive(Clone)]
pub struct LobbyAccess {
    pub lobby: LobbyHandle,
    pub database: Database,
    pub page: String,
    pub addresses: JoinAddressBuilder,
}

/// What outlasts a restart of the server.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct SavedState {
    /// Players' keys are made from it, so that no page can pose as someone in the outside lobby.
    secret: String,
    waiting: Vec<SavedMember>,
}

pub struct Visits {
    pub bot: BotCore,
    access: LobbyAccess,
    host: String,
    /// The name of the setting that holds the memory.
    setting: String,
    memory: SavedState,
    /// The bot core's flood control bounds what these hold.
    commands: HashMap<BotVisitId, UnboundedSender<LobbyCommand>>,
    news: UnboundedReceiver<(BotVisitId, LobbyUpdate)>,
    news_sender: UnboundedSender<(BotVisitId, LobbyUpdate)>,
    chat: broadcast::Receiver<PublicLine>,
    epoch: Instant,
}

impl Visits {
    pub async fn new(mut access: LobbyAccess, network: &Network) -> io::Result<Self> {
        let setting = format!("bot.{}", network.protocol.name());
        let mut memory: SavedState = access.load_state(&setting).await?;
        if memory.secret.is_empty() {
            memory.secret = random_word(32)?;
            access.save_state(&setting, &memory).await?;
        }
        let offer = access.lobby.offer.borrow_and_update().clone();
        access.lobby.waiting_room.mark_changed();
        let (news_sender, news) = unbounded_channel();
        Ok(Self {
            bot: BotCore::new(network.clone(), offer, memory.waiting.clone()),
            chat: access.lobby.subscribe_to_chat(),
            host: network.host.to_lowercase(),
            access,
            setting,
            memory,
            commands: HashMap::new(),
            news,
            news_sender,
            epoch: Instant::now(),
        })
    }

    pub fn now(&self) -> Duration {
        self.epoch.elapsed()
    }

    /// Waits for one thing from the lobby, and tells the bot core. It may be cancelled.
    pub async fn hear(&mut self) {
        let LobbyHandle { offer, waiting_room: hall, .. } = &mut self.access.lobby;
        let epoch = self.epoch;
        tokio::select! {
            Some((visit, news)) = self.news.recv() => self.bot.handle_news(visit, news, epoch.elapsed()),
            line = self.chat.recv() => match line {
                Ok(line) => self.bot.handle_chat(&line, epoch.elapsed()),
                Err(broadcast::error::RecvError::Lagged(_)) => {}
                Err(broadcast::error::RecvError::Closed) => std::future::pending().await,
            },
            Ok(()) = offer.changed() => self.bot.handle_offer(offer.borrow_and_update().clone()),
            Ok(()) = hall.changed() => self.bot.handle_hall(hall.borrow_and_update().clone(), epoch.elapsed()),
        }
    }

    /// Keeps up with the lobby until something else is done.
    pub async fn meanwhile<T>(&mut self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        loop {
            self.dispatch().await;
            tokio::select! {
                done = &mut work => return done,
                () = self.hear() => {}
            }
        }
    }

    /// Does what the bot core wants done in the lobby.
    pub async fn dispatch(&mut self) {
        while let Some(task) = self.bot.poll_task() {
            match task {
                Task::Enter { visit, user, name, slot, invite } => {
                    let key = Some(self.key(&user));
                    let greeting = Greeting {
                        key,
                        slot: Some(slot),
                        invite,
                        native: true,
                        ..Greeting::default()
                    };
                    let address =
                        user.identity.rsplit_once('@').and_then(|(_, host)| host.parse().ok());
                    let (sender, commands) = unbounded_channel();
                    let news = self.news_sender.clone();
                    self.commands.insert(visit, sender);
                    let tell = move |told| _ = news.send((visit, told));
                    tokio::spawn(self.access.clone().attend(
                        (greeting, address, name),
                        commands,
                        tell,
                    ));
                }
                Task::Ask(visit, command) => {
                    if let Some(commands) = self.commands.get(&visit) {
                        // A visit that was not let in takes none, and the bot core is about to hear
                        // why.
                        let _ = commands.send(command);
                    }
                }
                Task::Depart(visit) => _ = self.commands.remove(&visit),
            }
        }
        let waiting = self.bot.waiting();
        if waiting != self.memory.waiting {
            self.memory.waiting = waiting;
            if let Err(error) = self.access.save_state(&self.setting, &self.memory).await {
                tracing::error!("the bot will not know who waits after a restart: {error}");
            }
        }
    }

    fn key(&self, user: &User) -> String {
        let secret = blake3::derive_key("retick bot key", self.memory.secret.as_bytes());
        blake3::keyed_hash(&secret, format!("{} {}", self.host, user.identity).as_bytes())
            .to_string()
    }
}

impl LobbyAccess {
    async fn load_state(&self, setting: &str) -> io::Result<SavedState> {
        let database = self.database.clone();
        let setting = setting.to_owned();
        spawn_blocking(move || database.setting(&setting)).await?.map_err(io::Error::other)
    }

    async fn save_state(&self, setting: &str, state: &SavedState) -> io::Result<()> {
        let database = self.database.clone();
        let setting = setting.to_owned();
        let state = state.clone();
        spawn_blocking(move || database.set(&setting, &state)).await?.map_err(io::Error::other)
    }

    /// One visit, which lasts until its commands end.
    async fn attend(
        self,
        (greeting, address, name): (Greeting, Option<IpAddr>, String),
        mut commands: UnboundedReceiver<LobbyCommand>,
        tell: impl Fn(LobbyUpdate),
    ) {
        let mut visit = match self.lobby.enter_as(greeting, address, Some(name)).await {
            Ok(visit) => visit,
            Err(error) => return tell(LobbyUpdate::Word(error.into())),
        };
        loop {
            tokio::select! {
                biased;
                Some(notice) = visit.notices.recv() => match notice.notice {
                    Notice::Event(LobbyEvent::Chat(_)) => {}
                    Notice::Event(word) => tell(LobbyUpdate::Word(word)),
                    Notice::Booked { match_name, token, .. } => tell(LobbyUpdate::Booked {
                        link: format!("{}#seat={token}", self.page),
                        address: self.addresses.address(&match_name, Some(&token)),
                    }),
                    _ => {}
                },
                command = commands.recv() => match command {
                    Some(command) => visit.send(command).await,
                    None => return,
                },
                Ok(()) = visit.ticket_status.changed() => {
                    let standing = visit.ticket_status.borrow_and_update().clone();
                    standing.into_iter().for_each(|standing| tell(LobbyUpdate::Standing(standing)));
                }
            }
        }
    }
}
