//! A page's socket on a node. It shows a ticket, and then carries only its match.

use std::time::Duration;

use axum::Router;
use axum::extract::{State, WebSocketUpgrade};
use axum::http::HeaderMap;
use axum::response::Response;
use axum::routing::get;
use retick_core::log::LeaveReason;

use super::hosted_match::TicketRefusal;
use super::message::ManagerHandle;
use crate::http::page_socket::{Closed, Next, PageSocket, SocketAcceptor};
use crate::http::protocol::{Reply, Request};
use crate::http::visitor::forward_input;

/// How long a socket has to show its ticket.
const GREETING_TIMEOUT: Duration = Duration::from_secs(10);

pub fn routes(acceptor: SocketAcceptor, manager: ManagerHandle) -> Router {
    Router::new().route("/ws", get(upgrade_socket)).with_state((acceptor, manager))
}

async fn upgrade_socket(
    State((acceptor, manager)): State<(SocketAcceptor, ManagerHandle)>,
    headers: HeaderMap,
    upgrade: WebSocketUpgrade,
) -> Response {
    acceptor.admit(&headers, upgrade, move |socket| async move {
        let _ = serve(socket, &manager).await;
    })
}

/// A socket that closes without a reason tells the page to wait for the lobby to say where the
/// match is.
async fn serve(mut socket: PageSocket, manager: &ManagerHandle) -> Result<(), Closed> {
    let Next::Request(Request::Resume { token }) =
        socket.next(tokio::time::sleep(GREETING_TIMEOUT)).await?
    else {
        return Err(Closed);
    };
    let mut page = match manager.attach_page(token).await {
        Ok(page) => page,
        Err(TicketRefusal::Elsewhere) => return Err(Closed),
        Err(refusal) => return end(socket, &refusal.to_string()).await,
    };
    let own = page.seat.map(|seat| (seat, page.access.sender.clone()));
    socket.join(page.access.clone(), page.seat.map(|seat| (seat, page.id)));
    loop {
        match socket.next(&mut page.ended).await? {
            Next::Request(Request::Leave) => {
                page.leave_reason = LeaveReason::Quit;
                return Ok(());
            }
            Next::Request(request) => forward_input(own.as_ref(), page.id, request),
            Next::Other(reason) => return end(socket, &reason.map_err(|_| Closed)?).await,
        }
    }
}

async fn end(mut socket: PageSocket, reason: &str) -> Result<(), Closed> {
    // A page that has fallen behind must still learn the outcome.
    socket.catch_up().await?;
    socket.watch(None);
    socket.reply(Reply::Ended { reason }).await?;
    // Closing with its messages unread would reset the connection, and could cost it these.
    let mut grace = std::pin::pin!(tokio::time::sleep(GREETING_TIMEOUT));
    while let Next::Request(_) = socket.next(&mut grace).await? {}
    Ok(())
}
