//! The signals that shut a server or a node down.

use std::io;

use tokio::sync::oneshot;

/// Returns a future for when to drain and one for when to stop. SIGTERM drains, and Ctrl-C or a
/// second signal stops. It must be called on a tokio runtime, and the handlers are in place when it
/// returns.
pub(crate) fn install() -> io::Result<(impl Future<Output = ()>, impl Future<Output = ()>)> {
    #[cfg(unix)]
    let (mut terminate, mut interrupt) = {
        use tokio::signal::unix::{SignalKind, signal};
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?)
    };
    #[cfg(windows)]
    let (mut terminate, mut interrupt) =
        (tokio::signal::windows::ctrl_break()?, tokio::signal::windows::ctrl_c()?);

    // Only `stop` listens for signals, so `drain` is ready only while `stop` is being polled too.
    let (start_drain, drain_started) = oneshot::channel();
    let drain = async {
        // The sender is dropped on Ctrl-C, which stops without draining.
        if drain_started.await.is_err() {
            std::future::pending().await
        }
    };
    let stop = async move {
        tokio::select! {
            _ = terminate.recv() => start_drain.send(()).unwrap_or_default(),
            _ = interrupt.recv() => return,
        }
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    };
    Ok((drain, stop))
}
