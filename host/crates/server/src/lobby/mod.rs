//! Runs the [`Lobby`](retick_lobby::Lobby) state machine on a thread of its own, and does its I/O.
//!
//! The rest of the server reaches it through a `handle`. The `service` gives it those messages and
//! the time, and carries out what it asks for: the database is used on this thread, so that it
//! holds up neither the network nor a match. Scripts never are: `scoring` and the `launcher`'s
//! trials have threads of their own.

mod drain;
mod games;
mod handle;
mod hosts;
mod launcher;
mod message;
mod scoring;
mod service;
mod visitors;

use std::io;
use std::sync::Arc;
use std::sync::mpsc::channel;
use std::thread::JoinHandle;

pub use handle::{LobbyHandle, Visit};
pub use message::{MatchHandle, MatchRow, Overview, VisitorNotice};

use crate::ServerState;
use crate::matches::runner::STACK_BYTES;

/// Dropping it ends every match that is not on a node, and waits for them.
pub struct LobbyThread {
    pub handle: LobbyHandle,
    thread: Option<JoinHandle<()>>,
}

/// The first offer is ready when it returns.
pub(crate) fn spawn(shared: Arc<ServerState>) -> io::Result<LobbyThread> {
    let (sender, messages) = channel();
    let mailbox = message::Mailbox(sender);
    let service = service::LobbyService::start(shared, mailbox.clone())?;
    let handle = LobbyHandle::new(mailbox, service.visitors());
    let thread = std::thread::Builder::new().name("lobby".into()).stack_size(STACK_BYTES);
    let thread = thread.spawn(move || service.run(&messages))?;
    Ok(LobbyThread { handle, thread: Some(thread) })
}

impl Drop for LobbyThread {
    fn drop(&mut self) {
        self.handle.mailbox.send(message::Message::Stop);
        if let Some(thread) = self.thread.take() {
            // A panic has been printed already.
            let _ = thread.join();
        }
    }
}
