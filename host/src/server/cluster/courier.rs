//! The threads that wait for the store, so that nothing else does. They connect again for as long as it takes.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Weak};
use std::thread::{Builder, JoinHandle};
use std::time::{Duration, Instant};

use super::exchange::{Exchange, Outcome, Session, Trouble};

/// What a courier does in the store.
pub trait Errands: Send + 'static {
    type Order: Send + 'static;

    fn take(&mut self, order: Self::Order);

    /// The stream has named these matches.
    fn wake(&mut self, names: Vec<String>);

    /// Renews the lease. It comes first on each connection.
    fn beat(&mut self, session: &mut Session) -> Outcome<()>;

    /// Does one thing that is due, so that no beat is late, and says whether there was any.
    fn step(&mut self, session: &mut Session) -> Outcome<bool>;

    /// The connection has failed, and the store may come back with anything or nothing in it.
    fn lose(&mut self, trouble: &Trouble);

    /// Says goodbye, after the last step.
    fn leave(&mut self, _: &mut Session) -> Outcome<()> {
        Ok(())
    }
}

enum Message<O> {
    Order(O),
    Wake(Vec<String>),
    Stop,
}

/// Dropping it waits for what is due, if the store is there.
pub struct Courier<O> {
    sender: Sender<Message<O>>,
    thread: Option<JoinHandle<()>>,
}

impl<O: Send + 'static> Courier<O> {
    pub fn spawn(exchange: &Exchange, stream: String, errands: impl Errands<Order = O>) -> std::io::Result<Self> {
        let ((sender, messages), alive) = (channel(), Arc::new(()));
        let (own, wake, weak) = (exchange.clone(), sender.clone(), Arc::downgrade(&alive));
        Builder::new().name("store-stream".into()).spawn(move || listen(&own, &stream, &wake, &weak))?;
        let exchange = exchange.clone();
        let thread = Builder::new().name("store".into()).spawn(move || {
            run(&exchange, errands, &messages);
            drop(alive);
        })?;
        Ok(Self { sender, thread: Some(thread) })
    }

    pub fn send(&self, order: O) {
        // The thread ends only after this is dropped.
        let _ = self.sender.send(Message::Order(order));
    }
}

impl<O> Drop for Courier<O> {
    fn drop(&mut self) {
        let _ = self.sender.send(Message::Stop);
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

fn run<E: Errands>(exchange: &Exchange, mut errands: E, messages: &Receiver<Message<E::Order>>) {
    let (mut session, mut complaint) = (None, None);
    let (mut beat_at, mut is_busy, mut is_stopping) = (Instant::now(), false, false);
    while is_busy || !is_stopping {
        let wait = if is_busy { Duration::ZERO } else { beat_at.saturating_duration_since(Instant::now()) };
        for message in messages.recv_timeout(wait).into_iter().chain(messages.try_iter()) {
            match message {
                Message::Order(order) => errands.take(order),
                Message::Wake(names) => errands.wake(names),
                Message::Stop => is_stopping = true,
            }
        }
        let mut work = || {
            if Instant::now() >= beat_at {
                beat_at = Instant::now() + exchange.period();
                let connected = session.take().map_or_else(|| exchange.connect(), Ok)?;
                errands.beat(session.insert(connected))?;
            }
            session.as_mut().map_or(Ok(false), |session| errands.step(session))
        };
        match work() {
            Ok(more) => {
                is_busy = more;
                if !more && session.is_some() && complaint.take().is_some() {
                    tracing::info!("the store {} is back", exchange.address);
                }
            }
            Err(trouble) => {
                (session, is_busy) = (None, false);
                errands.lose(&trouble);
                let text = trouble.to_string();
                if complaint.replace(text.clone()).is_none_or(|last| last != text) {
                    tracing::warn!("the store {} cannot be used, and is tried again: {text}", exchange.address);
                }
            }
        }
    }
    // A lease that cannot be given up lapses.
    let _ = session.as_mut().map(|session| errands.leave(session));
}

/// Its failures need no word, as the other thread has them too.
fn listen<O>(exchange: &Exchange, stream: &str, wake: &Sender<Message<O>>, alive: &Weak<()>) {
    while alive.strong_count() > 0 {
        if let Ok(mut session) = exchange.connect() {
            while alive.strong_count() > 0
                && session.listen(stream, |names| _ = wake.send(Message::Wake(names))).is_ok()
            {}
        }
        std::thread::sleep(exchange.period());
    }
}
