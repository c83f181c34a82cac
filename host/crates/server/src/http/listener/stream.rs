//! Keeps a client from holding a connection by reading or writing slowly.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use axum::body::Body;
use futures_util::StreamExt;
use hyper::body::Incoming;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::{Instant, Sleep, sleep, timeout_at};

use super::HttpConnection;

/// A body gets one more second for each so many bytes that have come.
const LEAST_BYTES_PER_SECOND: u32 = 8 << 10;

/// A write may wait for this many time-outs.
const WRITE_TIMEOUTS: u32 = 3;

/// A socket whose writes fail once the client has taken nothing for too long.
pub struct Stream {
    socket: TcpStream,
    patience: Duration,
    stall: Option<Pin<Box<Sleep>>>,
    line: Arc<HttpConnection>,
}

impl Stream {
    pub(super) fn new(socket: TcpStream, timeout: Duration, line: Arc<HttpConnection>) -> Self {
        Self { socket, patience: timeout * WRITE_TIMEOUTS, stall: None, line }
    }

    fn watch(
        &mut self,
        context: &mut Context<'_>,
        written: Poll<io::Result<usize>>,
    ) -> Poll<io::Result<usize>> {
        if written.is_ready() {
            self.stall = None;
            return written;
        }
        let patience = self.patience;
        std::task::ready!(
            self.stall.get_or_insert_with(|| Box::pin(sleep(patience))).as_mut().poll(context)
        );
        self.line.metrics.refuse("slow");
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }
}

impl AsyncRead for Stream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        into: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_read(context, into)
    }
}

impl AsyncWrite for Stream {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.socket).poll_write(context, bytes);
        self.watch(context, written)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.socket).poll_write_vectored(context, slices);
        self.watch(context, written)
    }

    fn is_write_vectored(&self) -> bool {
        self.socket.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(context)
    }
}

/// A request's body, which fails if it comes too slowly.
pub fn hurried(body: Incoming, timeout: Duration) -> Body {
    let start = (Body::new(body).into_data_stream(), Instant::now() + timeout);
    Body::from_stream(futures_util::stream::try_unfold(
        start,
        |(mut pieces, deadline)| async move {
            let late = |_| io::Error::new(io::ErrorKind::TimedOut, "the body came too slowly");
            let piece = timeout_at(deadline, pieces.next())
                .await
                .map_err(late)?
                .transpose()
                .map_err(io::Error::other)?;
            io::Result::Ok(piece.map(|piece| {
                let earned = Duration::from_secs(piece.len() as u64) / LEAST_BYTES_PER_SECOND;
                (piece, (pieces, deadline + earned))
            }))
        },
    ))
}
