//! Connects a bot core to the lobby. Each outside user has a visit of their own, as a page has.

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

/// A bot core, with the lobby visits of its members.
pub struct Visits {
    pub bot: BotCore,
    access: LobbyAccess,
    host: String,
    /// The name of the database setting that holds `saved`.
    setting: String,
    saved: SavedState,
    /// The bot core's flood control bounds what these hold.
    commands: HashMap<BotVisitId, UnboundedSender<LobbyCommand>>,
    updates: UnboundedReceiver<(BotVisitId, LobbyUpdate)>,
    update_sender: UnboundedSender<(BotVisitId, LobbyUpdate)>,
    chat: broadcast::Receiver<PublicLine>,
    epoch: Instant,
}

impl Visits {
    pub async fn new(mut access: LobbyAccess, network: &Network) -> io::Result<Self> {
        let setting = format!("bot.{}", network.protocol.name());
        let mut saved: SavedState = access.load_state(&setting).await?;
        if saved.secret.is_empty() {
            saved.secret = random_word(32)?;
            access.save_state(&setting, &saved).await?;
        }
        let offer = access.lobby.offer.borrow_and_update().clone();
        // The bot core starts with an empty waiting room, and must be given the present one.
        access.lobby.waiting_room.mark_changed();
        let (update_sender, updates) = unbounded_channel();
        Ok(Self {
            bot: BotCore::new(network.clone(), offer, saved.waiting.clone()),
            chat: access.lobby.subscribe_to_chat(),
            host: network.host.to_lowercase(),
            access,
            setting,
            saved,
            commands: HashMap::new(),
            updates,
            update_sender,
            epoch: Instant::now(),
        })
    }

    pub fn now(&self) -> Duration {
        self.epoch.elapsed()
    }

    /// Waits for one update from the lobby, and passes it to the bot core. It is safe to cancel.
    pub async fn receive(&mut self) {
        let LobbyHandle { offer, waiting_room, .. } = &mut self.access.lobby;
        let epoch = self.epoch;
        tokio::select! {
            Some((visit, update)) = self.updates.recv() => {
                self.bot.handle_update(visit, update, epoch.elapsed());
            }
            line = self.chat.recv() => match line {
                Ok(line) => self.bot.handle_chat(&line, epoch.elapsed()),
                Err(broadcast::error::RecvError::Lagged(_)) => {}
                // Returning would make the caller spin while the server stops.
                Err(broadcast::error::RecvError::Closed) => std::future::pending().await,
            },
            Ok(()) = offer.changed() => self.bot.handle_offer(offer.borrow_and_update().clone()),
            Ok(()) = waiting_room.changed() => {
                let waiting_room = waiting_room.borrow_and_update().clone();
                self.bot.handle_waiting_room(waiting_room, epoch.elapsed());
            }
        }
    }

    /// Awaits `work`, and keeps serving the lobby in the meantime.
    pub async fn serve_during<T>(&mut self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        loop {
            self.dispatch().await;
            tokio::select! {
                done = &mut work => return done,
                () = self.receive() => {}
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
                    // An IRC host that is an IP address counts as the address of the visitor.
                    let address =
                        user.identity.rsplit_once('@').and_then(|(_, host)| host.parse().ok());
                    let (sender, commands) = unbounded_channel();
                    let updates = self.update_sender.clone();
                    self.commands.insert(visit, sender);
                    let emit = move |update| _ = updates.send((visit, update));
                    tokio::spawn(
                        self.access.clone().run_visit(greeting, address, name, commands, emit),
                    );
                }
                Task::Command(visit, command) => {
                    if let Some(commands) = self.commands.get(&visit) {
                        // A visit that was refused takes no commands, and the bot core is about to
                        // learn why.
                        let _ = commands.send(command);
                    }
                }
                Task::Disconnect(visit) => _ = self.commands.remove(&visit),
            }
        }
        let waiting = self.bot.waiting();
        if waiting != self.saved.waiting {
            self.saved.waiting = waiting;
            if let Err(error) = self.access.save_state(&self.setting, &self.saved).await {
                tracing::error!("the bot will not know who waits after a restart: {error}");
            }
        }
    }

    /// The player key of an outside user, which is the same each time that they come.
    fn key(&self, user: &User) -> String {
        let secret = blake3::derive_key("retick bot key", self.saved.secret.as_bytes());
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

    /// Runs one visit, which lasts until its channel of commands is closed.
    async fn run_visit(
        self,
        greeting: Greeting,
        address: Option<IpAddr>,
        name: String,
        mut commands: UnboundedReceiver<LobbyCommand>,
        emit: impl Fn(LobbyUpdate),
    ) {
        let mut visit = match self.lobby.enter_as(greeting, address, Some(name)).await {
            Ok(visit) => visit,
            Err(error) => return emit(LobbyUpdate::Event(error.into())),
        };
        loop {
            tokio::select! {
                biased;
                Some(notice) = visit.notices.recv() => match notice.notice {
                    // Chat reaches the bot core once for all members, through its own subscription.
                    Notice::Event(LobbyEvent::Chat(_)) => {}
                    Notice::Event(event) => emit(LobbyUpdate::Event(event)),
                    Notice::Booked { match_name, is_secret, token, .. } => emit(LobbyUpdate::Booked {
                        link: format!("{}#seat={token}", self.page),
                        address: self.addresses.way_in(&match_name, Some(&token), is_secret),
                    }),
                    _ => {}
                },
                command = commands.recv() => match command {
                    Some(command) => visit.send(command).await,
                    None => return,
                },
                Ok(()) = visit.ticket_status.changed() => {
                    let status = visit.ticket_status.borrow_and_update().clone();
                    if let Some(status) = status {
                        emit(LobbyUpdate::TicketStatus(status));
                    }
                }
            }
        }
    }
}
