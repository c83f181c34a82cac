//! The threads that wait for Valkey, so that nothing else does. They reconnect for as long as it
//! takes.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Weak};
use std::thread::{Builder, JoinHandle};
use std::time::{Duration, Instant};

use super::valkey::{ValkeyClient, ValkeyConnection, ValkeyError, ValkeyResult};

/// The work of a [`ValkeyWorker`]: the lobby's dispatcher, or a node's agent.
pub trait ValkeyTask: Send + 'static {
    type Command: Send + 'static;

    /// Notes what is to be done, without waiting for Valkey.
    fn handle_command(&mut self, command: Self::Command);

    /// The stream says that these matches have changed.
    fn handle_changed(&mut self, names: Vec<String>);

    /// Renews the lease. It comes first on each connection.
    fn heartbeat(&mut self, connection: &mut ValkeyConnection) -> ValkeyResult<()>;

    /// Does one thing that is due, so that no heartbeat is late, and says whether there was any.
    fn step(&mut self, connection: &mut ValkeyConnection) -> ValkeyResult<bool>;

    /// The connection has failed, and Valkey may come back with anything or nothing in it.
    fn handle_disconnect(&mut self, error: &ValkeyError);

    /// Gives up the lease, after the last step.
    fn sign_off(&mut self, _: &mut ValkeyConnection) -> ValkeyResult<()> {
        Ok(())
    }
}

enum Message<C> {
    Command(C),
    Changed(Vec<String>),
    Stop,
}

/// Runs a [`ValkeyTask`] on one thread, and reads its stream on another. Dropping it waits for the
/// work that is due, unless Valkey is away.
pub struct ValkeyWorker<C> {
    sender: Sender<Message<C>>,
    thread: Option<JoinHandle<()>>,
}

impl<C: Send + 'static> ValkeyWorker<C> {
    pub fn spawn(
        valkey: &ValkeyClient,
        stream: String,
        task: impl ValkeyTask<Command = C>,
    ) -> std::io::Result<Self> {
        let (sender, messages) = channel();
        // The stream's thread blocks in reads, so it is not joined: it ends once it sees that this
        // is gone.
        let alive = Arc::new(());
        let stream_client = valkey.clone();
        let stream_sender = sender.clone();
        let weak = Arc::downgrade(&alive);
        Builder::new()
            .name("valkey-stream".into())
            .spawn(move || listen(&stream_client, &stream, &stream_sender, &weak))?;
        let valkey = valkey.clone();
        let thread = Builder::new().name("valkey".into()).spawn(move || {
            run(&valkey, task, &messages);
            drop(alive);
        })?;
        Ok(Self { sender, thread: Some(thread) })
    }

    pub fn send(&self, command: C) {
        // The thread ends only after this is dropped.
        let _ = self.sender.send(Message::Command(command));
    }
}

impl<C> Drop for ValkeyWorker<C> {
    fn drop(&mut self) {
        let _ = self.sender.send(Message::Stop);
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

fn run<T: ValkeyTask>(
    valkey: &ValkeyClient,
    mut task: T,
    messages: &Receiver<Message<T::Command>>,
) {
    let mut connection = None;
    let mut logged_error = None;
    let mut heartbeat_at = Instant::now();
    let mut is_busy = false;
    let mut is_stopping = false;
    while is_busy || !is_stopping {
        let wait = if is_busy {
            Duration::ZERO
        } else {
            heartbeat_at.saturating_duration_since(Instant::now())
        };
        for message in messages.recv_timeout(wait).into_iter().chain(messages.try_iter()) {
            match message {
                Message::Command(command) => task.handle_command(command),
                Message::Changed(names) => task.handle_changed(names),
                Message::Stop => is_stopping = true,
            }
        }
        let mut work = || {
            // Connecting only when a heartbeat is due spaces out the attempts, and puts a heartbeat
            // first on each connection.
            if Instant::now() >= heartbeat_at {
                heartbeat_at = Instant::now() + valkey.period();
                let connected = connection.take().map_or_else(|| valkey.connect(), Ok)?;
                task.heartbeat(connection.insert(connected))?;
            }
            connection.as_mut().map_or(Ok(false), |connection| task.step(connection))
        };
        match work() {
            Ok(more) => {
                is_busy = more;
                if !more && connection.is_some() && logged_error.is_some() {
                    logged_error = None;
                    tracing::info!("the store {} is back", valkey.address);
                }
            }
            Err(error) => {
                connection = None;
                is_busy = false;
                task.handle_disconnect(&error);
                let text = error.to_string();
                if logged_error.as_ref() != Some(&text) {
                    tracing::warn!(
                        "the store {} cannot be used, and is tried again: {text}",
                        valkey.address
                    );
                    logged_error = Some(text);
                }
            }
        }
    }
    // A lease that cannot be given up lapses.
    if let Some(connection) = &mut connection {
        let _ = task.sign_off(connection);
    }
}

/// Reads the stream until the worker has ended. It logs no failures, as the worker has the same
/// ones.
fn listen<C>(
    valkey: &ValkeyClient,
    stream: &str,
    stream_sender: &Sender<Message<C>>,
    alive: &Weak<()>,
) {
    while alive.strong_count() > 0 {
        if let Ok(mut connection) = valkey.connect() {
            while alive.strong_count() > 0 {
                if connection
                    .listen(stream, |names| _ = stream_sender.send(Message::Changed(names)))
                    .is_err()
                {
                    break;
                }
            }
        }
        std::thread::sleep(valkey.period());
    }
}
