//! The threads that wait for the store, so that nothing else does. They connect again for as long
//! as it takes.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Weak};
use std::thread::{Builder, JoinHandle};
use std::time::{Duration, Instant};

use super::valkey::{ValkeyClient, ValkeyConnection, ValkeyError, ValkeyResult};

/// What a worker does in the store.
pub trait ValkeyTask: Send + 'static {
    type Order: Send + 'static;

    fn take(&mut self, order: Self::Order);

    /// The stream has named these matches.
    fn wake(&mut self, names: Vec<String>);

    /// Renews the lease. It comes first on each connection.
    fn beat(&mut self, session: &mut ValkeyConnection) -> ValkeyResult<()>;

    /// Does one thing that is due, so that no beat is late, and says whether there was any.
    fn step(&mut self, session: &mut ValkeyConnection) -> ValkeyResult<bool>;

    /// The connection has failed, and the store may come back with anything or nothing in it.
    fn lose(&mut self, trouble: &ValkeyError);

    /// Says goodbye, after the last step.
    fn leave(&mut self, _: &mut ValkeyConnection) -> ValkeyResult<()> {
        Ok(())
    }
}

enum Message<O> {
    Order(O),
    Wake(Vec<String>),
    Stop,
}

/// Dropping it waits for what is due, if the store is there.
pub struct ValkeyWorker<O> {
    sender: Sender<Message<O>>,
    thread: Option<JoinHandle<()>>,
}

impl<O: Send + 'static> ValkeyWorker<O> {
    pub fn spawn(
        valkey: &ValkeyClient,
        stream: String,
        commands: impl ValkeyTask<Order = O>,
    ) -> std::io::Result<Self> {
        let (sender, messages) = channel();
        let alive = Arc::new(());
        let own = valkey.clone();
        let wake = sender.clone();
        let weak = Arc::downgrade(&alive);
        Builder::new()
            .name("store-stream".into())
            .spawn(move || listen(&own, &stream, &wake, &weak))?;
        let valkey = valkey.clone();
        let thread = Builder::new().name("store".into()).spawn(move || {
            run(&valkey, commands, &messages);
            drop(alive);
        })?;
        Ok(Self { sender, thread: Some(thread) })
    }

    pub fn send(&self, order: O) {
        // The thread ends only after this is dropped.
        let _ = self.sender.send(Message::Order(order));
    }
}

impl<O> Drop for ValkeyWorker<O> {
    fn drop(&mut self) {
        let _ = self.sender.send(Message::Stop);
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

fn run<E: ValkeyTask>(
    valkey: &ValkeyClient,
    mut commands: E,
    messages: &Receiver<Message<E::Order>>,
) {
    let mut session = None;
    let mut complaint = None;
    let mut beat_at = Instant::now();
    let mut is_busy = false;
    let mut is_stopping = false;
    while is_busy || !is_stopping {
        let wait = if is_busy {
            Duration::ZERO
        } else {
            beat_at.saturating_duration_since(Instant::now())
        };
        for message in messages.recv_timeout(wait).into_iter().chain(messages.try_iter()) {
            match message {
                Message::Order(order) => commands.take(order),
                Message::Wake(names) => commands.wake(names),
                Message::Stop => is_stopping = true,
            }
        }
        let mut work = || {
            if Instant::now() >= beat_at {
                beat_at = Instant::now() + valkey.period();
                let connected = session.take().map_or_else(|| valkey.connect(), Ok)?;
                commands.beat(session.insert(connected))?;
            }
            session.as_mut().map_or(Ok(false), |session| commands.step(session))
        };
        match work() {
            Ok(more) => {
                is_busy = more;
                if !more && session.is_some() && complaint.take().is_some() {
                    tracing::info!("the store {} is back", valkey.address);
                }
            }
            Err(trouble) => {
                session = None;
                is_busy = false;
                commands.lose(&trouble);
                let text = trouble.to_string();
                if complaint.replace(text.clone()).is_none_or(|last| last != text) {
                    tracing::warn!(
                        "the store {} cannot be used, and is tried again: {text}",
                        valkey.address
                    );
                }
            }
        }
    }
    // A lease that cannot be given up lapses.
    let _ = session.as_mut().map(|session| commands.leave(session));
}

/// Its failures need no word, as the other thread has them too.
fn listen<O>(valkey: &ValkeyClient, stream: &str, wake: &Sender<Message<O>>, alive: &Weak<()>) {
    while alive.strong_count() > 0 {
        if let Ok(mut session) = valkey.connect() {
            while alive.strong_count() > 0
                && session.listen(stream, |names| _ = wake.send(Message::Wake(names))).is_ok()
            {
            }
        }
        std::thread::sleep(valkey.period());
    }
}
