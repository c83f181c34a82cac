//! One QUIC connection as a driver wants it: datagrams, and messages on a single stream, each after
//! its length as four little-endian bytes.
//!
//! The thread with the driver holds the [`QuicSender`] and never waits. A task runs the
//! [`QuicPump`].

use std::sync::Arc;
use std::time::{Duration, Instant};

use quinn::{Connection, ConnectionError, RecvStream, SendStream, VarInt};
use retick_session::{Closed, MAX_DATAGRAM_BYTES, MAX_MESSAGE_BYTES, Transmit};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use crate::protocol_error::ProtocolError;

/// What may wait for the driver's thread. Further datagrams are dropped, and further messages are
/// not read.
const WAITING_DATAGRAMS: usize = 256;
const WAITING_MESSAGES: usize = 32;

/// A driver that is answered honestly never has this many messages unsent.
const UNSENT_MESSAGES: usize = 256;

/// How long the last messages have to get through.
const LINGER: Duration = Duration::from_secs(2);

/// A stream that stays blocked for this long is as good as closed.
const WRITE_TIME_OUT: Duration = Duration::from_secs(60);
/// The error codes with which a connection is closed.
const DONE: VarInt = VarInt::from_u32(0);
const QUIT: VarInt = VarInt::from_u32(1);

/// The sending side. Dropping it closes the connection once the messages have been delivered.
pub struct QuicSender {
    pub connection: Connection,
    outbox: Option<mpsc::Sender<Vec<u8>>>,
}

/// The side that does the I/O, on an async task.
pub struct QuicPump {
    connection: Connection,
    outbox: mpsc::Receiver<Vec<u8>>,
}

/// Something that arrived. It counts against its connection's limit until it is dropped.
pub struct Received {
    pub arrival: Payload,
    pub at: Instant,
    _permit: Option<OwnedSemaphorePermit>,
}

/// Limits how much of one connection's traffic waits for the driver's thread.
pub struct Inbox {
    datagrams: Arc<Semaphore>,
    messages: Arc<Semaphore>,
}

impl Default for Inbox {
    fn default() -> Self {
        let [datagrams, messages] =
            [WAITING_DATAGRAMS, WAITING_MESSAGES].map(|count| Arc::new(Semaphore::new(count)));
        Self { datagrams, messages }
    }
}

impl Inbox {
    /// A datagram is dropped if the driver is behind, since later ones repeat it.
    pub fn datagram(&self, bytes: &[u8]) -> Option<Received> {
        if bytes.len() > MAX_DATAGRAM_BYTES {
            return None;
        }
        let permit = self.datagrams.clone().try_acquire_owned().ok()?;
        Some(Received::new(Payload::Datagram(bytes.into()), Some(permit)))
    }

    /// A message must not be lost, so this waits, and flow control slows the sender.
    pub async fn message(&self, bytes: Vec<u8>) -> Received {
        let permit = self.messages.clone().acquire_owned().await.ok();
        Received::new(Payload::Message(bytes), permit)
    }
}

impl Received {
    fn new(arrival: Payload, permit: Option<OwnedSemaphorePermit>) -> Self {
        Self { arrival, at: Instant::now(), _permit: permit }
    }

    pub fn closed(reason: Closed) -> Self {
        Self::new(Payload::Closed(reason), None)
    }
}

/// What a connection delivers.
pub enum Payload {
    Datagram(Vec<u8>),
    Message(Vec<u8>),
    /// The last thing to arrive.
    Closed(Closed),
}

impl QuicSender {
    pub fn new(connection: Connection) -> (Self, QuicPump) {
        let (sender, outbox) = mpsc::channel(UNSENT_MESSAGES);
        let pump = QuicPump { connection: connection.clone(), outbox };
        (Self { connection, outbox: Some(sender) }, pump)
    }

    pub fn send(&mut self, transmit: Transmit) {
        let Some(outbox) = &self.outbox else { return };
        match transmit {
            // A connection that has failed says so through its pump.
            Transmit::Datagram(bytes) => _ = self.connection.send_datagram(bytes.into()),
            Transmit::Message(bytes) => {
                if let Err(mpsc::error::TrySendError::Full(_)) = outbox.try_send(bytes) {
                    self.connection.close(DONE, b"messages are not being read");
                }
            }
            Transmit::Close => self.outbox = None,
        }
    }

    /// Closes at once as a quit, for a peer that has no session yet in which to say so.
    pub fn quit(&self) {
        self.connection.close(QUIT, b"");
    }
}

impl QuicPump {
    /// Moves bytes both ways until the connection ends.
    pub async fn run(mut self, streams: (SendStream, RecvStream), deliver: impl Fn(Received)) {
        let (mut send, mut receive) = streams;
        let connection = &self.connection;
        let inbox = Inbox::default();
        let datagrams = async {
            while let Ok(bytes) = connection.read_datagram().await {
                if let Some(received) = inbox.datagram(&bytes) {
                    deliver(received);
                }
            }
        };
        let messages = async {
            let reason = loop {
                match read_message(&mut receive).await {
                    Ok(bytes) => deliver(inbox.message(bytes).await),
                    Err(reason) => break reason,
                }
            };
            let has_quit = match connection.close_reason() {
                Some(ConnectionError::ApplicationClosed(close)) => close.error_code == QUIT,
                _ => false,
            };
            connection.close(DONE, b"");
            if has_quit { Closed::Quit } else { reason }
        };
        let writing = async {
            while let Some(message) = self.outbox.recv().await {
                let framed = [&(message.len() as u32).to_le_bytes()[..], &message].concat();
                let written = tokio::time::timeout(WRITE_TIME_OUT, send.write_all(&framed)).await;
                if !matches!(written, Ok(Ok(()))) {
                    break;
                }
            }
            // The other side closes the connection when it has read to the stream's end.
            let _ = send.finish();
            tokio::time::sleep(LINGER).await;
            connection.close(DONE, b"");
        };
        // Otherwise the writer would wait on its outbox after the connection has gone.
        let writing = async {
            tokio::select! {
                () = writing => {}
                _ = connection.closed() => {}
            }
        };
        let ((), reason, ()) = tokio::join!(datagrams, messages, writing);
        deliver(Received::closed(reason));
    }
}

/// Reads one message from the stream.
pub async fn read_message(stream: &mut RecvStream) -> Result<Vec<u8>, Closed> {
    let mut length = [0; 4];
    stream.read_exact(&mut length).await.map_err(|_| Closed::Lost)?;
    let length = u32::from_le_bytes(length) as usize;
    if length > MAX_MESSAGE_BYTES {
        return Err(ProtocolError::MessageTooLarge(length).into());
    }
    let mut message = vec![0; length];
    stream.read_exact(&mut message).await.map_err(|_| Closed::Lost)?;
    Ok(message)
}
