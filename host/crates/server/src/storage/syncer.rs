//! The thread that waits for the disk, so that no frame does.

use std::io;
use std::sync::mpsc::{Sender, channel};

use tokio::sync::oneshot;

/// It does its writes in order, and ends when it is dropped.
pub struct Syncer(Sender<Box<dyn FnOnce() + Send>>);

/// A write that is under way.
pub struct Syncing(oneshot::Receiver<io::Result<()>>);

impl Syncer {
    pub fn spawn() -> io::Result<Self> {
        let (sender, writes) = channel::<Box<dyn FnOnce() + Send>>();
        std::thread::Builder::new().name("syncer".into()).spawn(move || {
            for write in writes {
                write();
            }
        })?;
        Ok(Self(sender))
    }

    /// Queues a write, and returns at once.
    pub fn run(&self, write: impl FnOnce() -> io::Result<()> + Send + 'static) -> Syncing {
        let (answer, answered) = oneshot::channel();
        // If the thread has gone, the answer is dropped, which counts as a failure.
        let _ = self.0.send(Box::new(move || _ = answer.send(write())));
        Syncing(answered)
    }
}

impl Syncing {
    /// How the write went, once it is done.
    pub fn poll(&mut self) -> Option<io::Result<()>> {
        match self.0.try_recv() {
            Ok(outcome) => Some(outcome),
            Err(oneshot::error::TryRecvError::Empty) => None,
            Err(oneshot::error::TryRecvError::Closed) => {
                Some(Err(io::Error::other("the server has a bug")))
            }
        }
    }
}
