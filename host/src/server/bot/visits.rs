//! Between a clerk and the lobby. Each of the clerk's people has a visit of their own, as a page has.

use std::collections::HashMap;
use std::net::IpAddr;
use std::pin::pin;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::sync::broadcast;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::time::Instant;

use super::clerk::{Clerk, News, Regular, Task, VisitId};
use super::message::User;
use crate::server::config::bot::Network;
use crate::server::door::Signpost;
use crate::server::lobby::{Errand, LobbyHandle, Notice, Overheard, Rebuff, random_word};
use crate::server::protocol::{Greeting, Word};

/// The lobby, and what makes the addresses of its seats.
#[derive(Clone)]
pub struct Office {
    pub lobby: LobbyHandle,
    pub page: String,
    pub signpost: Signpost,
}

/// What outlasts a restart of the server.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Memory {
    /// Players' keys are made from it, so that no page can pose as someone in the outside lobby.
    secret: String,
    waiting: Vec<Regular>,
}

pub struct Visits {
    pub clerk: Clerk,
    office: Office,
    host: String,
    /// The name of the setting that holds the memory.
    setting: String,
    memory: Memory,
    /// The clerk's flood control bounds what these hold.
    errands: HashMap<VisitId, UnboundedSender<Errand>>,
    news: UnboundedReceiver<(VisitId, News)>,
    news_sender: UnboundedSender<(VisitId, News)>,
    chat: broadcast::Receiver<Overheard>,
    epoch: Instant,
}

impl Visits {
    pub async fn new(mut office: Office, network: &Network) -> Result<Self, String> {
        let setting = format!("bot.{}", network.protocol.name());
        let mut memory: Memory = office.lobby.recall(setting.clone()).await?;
        if memory.secret.is_empty() {
            memory.secret = random_word(32)?;
            office.lobby.remember(setting.clone(), memory.clone()).await?;
        }
        let offer = office.lobby.offer.borrow_and_update().clone();
        office.lobby.hall.mark_changed();
        let (news_sender, news) = unbounded_channel();
        Ok(Self {
            clerk: Clerk::new(network.clone(), offer, memory.waiting.clone()),
            chat: office.lobby.overhear().await?,
            host: network.host.to_lowercase(),
            office,
            setting,
            memory,
            errands: HashMap::new(),
            news,
            news_sender,
            epoch: Instant::now(),
        })
    }

    pub fn now(&self) -> Duration {
        self.epoch.elapsed()
    }

    /// Waits for one thing from the lobby, and tells the clerk. It may be cancelled.
    pub async fn hear(&mut self) {
        let (LobbyHandle { offer, hall, .. }, epoch) = (&mut self.office.lobby, self.epoch);
        tokio::select! {
            Some((visit, news)) = self.news.recv() => self.clerk.handle_news(visit, news, epoch.elapsed()),
            line = self.chat.recv() => match line {
                Ok(line) => self.clerk.handle_chat(&line, epoch.elapsed()),
                Err(broadcast::error::RecvError::Lagged(_)) => {}
                Err(broadcast::error::RecvError::Closed) => std::future::pending().await,
            },
            Ok(()) = offer.changed() => self.clerk.handle_offer(offer.borrow_and_update().clone()),
            Ok(()) = hall.changed() => self.clerk.handle_hall(hall.borrow_and_update().clone(), epoch.elapsed()),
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

    /// Does what the clerk wants done in the lobby.
    pub async fn dispatch(&mut self) {
        while let Some(task) = self.clerk.poll_task() {
            match task {
                Task::Enter { visit, user, name, slot, invite } => {
                    let key = Some(self.key(&user));
                    let greeting = Greeting { key, slot: Some(slot), invite, native: true, ..Greeting::default() };
                    let address = user.identity.rsplit_once('@').and_then(|(_, host)| host.parse().ok());
                    let ((sender, errands), news) = (unbounded_channel(), self.news_sender.clone());
                    self.errands.insert(visit, sender);
                    let tell = move |told| _ = news.send((visit, told));
                    tokio::spawn(self.office.clone().attend((greeting, address, name), errands, tell));
                }
                Task::Ask(visit, errand) => {
                    if let Some(errands) = self.errands.get(&visit) {
                        // A visit that was not let in takes none, and the clerk is about to hear why.
                        let _ = errands.send(errand);
                    }
                }
                Task::Depart(visit) => _ = self.errands.remove(&visit),
            }
        }
        let waiting = self.clerk.waiting();
        if waiting != self.memory.waiting {
            self.memory.waiting = waiting;
            if let Err(error) = self.office.lobby.remember(self.setting.clone(), self.memory.clone()).await {
                tracing::error!("the bot will not know who waits after a restart: {error}");
            }
        }
    }

    fn key(&self, user: &User) -> String {
        let secret = blake3::derive_key("retick bot key", self.memory.secret.as_bytes());
        blake3::keyed_hash(&secret, format!("{} {}", self.host, user.identity).as_bytes()).to_string()
    }
}

impl Office {
    /// One visit, which lasts until its errands end.
    async fn attend(
        self,
        (greeting, address, name): (Greeting, Option<IpAddr>, String),
        mut errands: UnboundedReceiver<Errand>,
        tell: impl Fn(News),
    ) {
        let mut visit = match self.lobby.enter_as(greeting, address, Some(name)).await {
            Ok(visit) => visit,
            Err(Rebuff { cause, reason }) => return tell(News::Word(Word::Dismissed { cause, reason })),
        };
        loop {
            tokio::select! {
                biased;
                Some(notice) = visit.notices.recv() => match notice {
                    Notice::Word(Word::Chat(_)) => {}
                    Notice::Word(word) => tell(News::Word(word)),
                    Notice::Booked { match_name, token, .. } => tell(News::Booked {
                        link: format!("{}#seat={token}", self.page),
                        address: self.signpost.address(&match_name, Some(&token)),
                    }),
                    _ => {}
                },
                errand = errands.recv() => match errand {
                    Some(errand) => visit.ask(errand).await,
                    None => return,
                },
                Ok(()) = visit.standing.changed() => {
                    let standing = visit.standing.borrow_and_update().clone();
                    standing.into_iter().for_each(|standing| tell(News::Standing(standing)));
                }
            }
        }
    }
}
