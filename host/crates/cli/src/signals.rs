//! The signals that shut a server or a node down.

use std::io;

use tokio::sync::oneshot;

/// What a signal asks for.
enum Request {
    Drain,
    Stop,
}

/// Returns a future for when to drain and one for when to stop. Any second signal stops. It must be
/// called on a tokio runtime, and the handlers are in place when it returns.
pub(crate) fn install() -> io::Result<(impl Future<Output = ()>, impl Future<Output = ()>)> {
    let mut next_request = listen()?;

    // Only `stop` listens for signals, so `drain` is ready only while `stop` is being polled too.
    let (start_drain, drain_started) = oneshot::channel();
    let drain = async {
        // The sender is dropped by a stop without draining.
        if drain_started.await.is_err() {
            std::future::pending().await
        }
    };
    let stop = async move {
        if let Request::Drain = next_request().await {
            let _ = start_drain.send(());
            next_request().await;
        }
    };
    Ok((drain, stop))
}

/// SIGTERM drains, and Ctrl-C stops.
#[cfg(unix)]
fn listen() -> io::Result<impl AsyncFnMut() -> Request> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move || {
        tokio::select! {
            _ = terminate.recv() => Request::Drain,
            _ = interrupt.recv() => Request::Stop,
        }
    })
}

/// Ctrl-Break drains, and Ctrl-C stops. So does closing the console or shutting Windows down, after
/// which a process has only a few seconds.
#[cfg(windows)]
fn listen() -> io::Result<impl AsyncFnMut() -> Request> {
    use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close, ctrl_shutdown};

    let mut terminate = ctrl_break()?;
    let mut interrupt = ctrl_c()?;
    let mut close = ctrl_close()?;
    let mut shutdown = ctrl_shutdown()?;
    Ok(async move || {
        tokio::select! {
            _ = terminate.recv() => Request::Drain,
            _ = interrupt.recv() => Request::Stop,
            _ = close.recv() => Request::Stop,
            _ = shutdown.recv() => Request::Stop,
        }
    })
}
