//! Keeps a client from holding a connection by reading or writing slowly.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::body::{Body, BodyDataStream, Bytes};
use futures_util::StreamExt;
use hyper::body::Incoming;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::{Instant, timeout_at};
use tokio_io_timeout::TimeoutWriter;

use super::HttpConnection;

/// A body gets one more second for each so many bytes that have come.
const MIN_BYTES_PER_SECOND: u32 = 8 << 10;

/// A write may wait this many times as long as a request may take.
const WRITE_TIMEOUT_FACTOR: u32 = 3;

/// A socket whose writes fail, and count as "slow", once the client has taken nothing for too long.
///
/// It holds the connection's permits, since an upgrade to a WebSocket keeps only the socket.
pub struct ClientStream {
    socket: Pin<Box<TimeoutWriter<TcpStream>>>,
    connection: Arc<HttpConnection>,
}

impl ClientStream {
    pub(super) fn new(
        socket: TcpStream,
        timeout: Duration,
        connection: Arc<HttpConnection>,
    ) -> Self {
        let mut socket = TimeoutWriter::new(socket);
        socket.set_timeout(Some(timeout * WRITE_TIMEOUT_FACTOR));
        Self { socket: Box::pin(socket), connection }
    }

    fn count_if_slow(&self, error: &io::Error) {
        // A time-out from the system has an error number, and means that the client has gone.
        if error.kind() == io::ErrorKind::TimedOut && error.raw_os_error().is_none() {
            self.connection.metrics.refuse("slow");
        }
    }
}

impl AsyncRead for ClientStream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        into: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        self.socket.as_mut().poll_read(context, into)
    }
}

impl AsyncWrite for ClientStream {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let written = ready!(self.socket.as_mut().poll_write(context, bytes));
        Poll::Ready(written.inspect_err(|error| self.count_if_slow(error)))
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let written = ready!(self.socket.as_mut().poll_write_vectored(context, slices));
        Poll::Ready(written.inspect_err(|error| self.count_if_slow(error)))
    }

    fn is_write_vectored(&self) -> bool {
        self.socket.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.socket.as_mut().poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.socket.as_mut().poll_shutdown(context)
    }
}

/// A request's body, which fails if it comes too slowly. A time-out between chunks would not do, as
/// a client could send one byte just before each.
pub fn with_minimum_rate(body: Incoming, timeout: Duration) -> Body {
    let body = TimedBody {
        chunks: Body::new(body).into_data_stream(),
        deadline: Instant::now() + timeout,
    };
    Body::from_stream(futures_util::stream::try_unfold(body, TimedBody::next_chunk))
}

/// The rest of a body, and when its next chunk must have come.
struct TimedBody {
    chunks: BodyDataStream,
    deadline: Instant,
}

impl TimedBody {
    async fn next_chunk(mut self) -> io::Result<Option<(Bytes, Self)>> {
        let Ok(next) = timeout_at(self.deadline, self.chunks.next()).await else {
            return Err(io::Error::new(io::ErrorKind::TimedOut, "the body came too slowly"));
        };
        let Some(chunk) = next else { return Ok(None) };
        let chunk = chunk.map_err(io::Error::other)?;
        self.deadline += Duration::from_secs(chunk.len() as u64) / MIN_BYTES_PER_SECOND;
        Ok(Some((chunk, self)))
    }
}
