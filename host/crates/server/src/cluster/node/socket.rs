//! A page's socket on a node. It shows a ticket, and then carries only its match.

use std::time::Duration;

use axum::Router;
use axum::extract::{State, WebSocketUpgrade};
use axum::http::HeaderMap;
use axum::response::Response;
use axum::routing::get;
use retick_core::log::LeaveReason;

use super::hosted_match::TicketRefusal;
use super::manager::ManagerHandle;
use crate::http::page_socket::{Closed, Next, PageSocket, SocketAcceptor};
use crate::http::protocol::{Reply, Request};
use crate::http::visitor::forward_input;
use crate::matches::view::Viewer;

/// How long a socket has to show its ticket.
const GREETING_TIME_OUT: Duration = Duration::from_secs(10);

pub fn routes(gate: SocketAcceptor, host: ManagerHandle) -> Router {
    Router::new().route("/ws", get(socket)).with_state((gate, host))
}

async fn socket(
    State((gate, host)): State<(SocketAcceptor, ManagerHandle)>,
    headers: HeaderMap,
    upgrade: WebSocketUpgrade,
) -> Response {
    gate.admit(&headers, upgrade, move |link| async move {
        let _ = serve(link, &host).await;
    })
}

/// A socket that closes without a word tells the page to wait for the lobby's.
async fn serve(mut link: PageSocket, host: &ManagerHandle) -> Result<(), Closed> {
    let Next::Request(Request::Resume { token }) =
        link.next(tokio::time::sleep(GREETING_TIME_OUT)).await?
    else {
        return Err(Closed);
    };
    let mut stay = match host.enter(token).await {
        Ok(stay) => stay,
        Err(TicketRefusal::Elsewhere) => return Err(Closed),
        Err(denial) => return end(link, &denial.to_string()).await,
    };
    let own = stay.seat.map(|seat| (seat, stay.access.sender.clone()));
    link.watch(Some(Viewer::new(stay.access.feed.clone(), stay.seat)));
    loop {
        match link.next(&mut stay.ended).await? {
            Next::Request(Request::Leave) => {
                stay.leaving = LeaveReason::Quit;
                return Ok(());
            }
            Next::Request(request) => forward_input(own.as_ref(), stay.id, request),
            Next::Other(reason) => return end(link, &reason.map_err(|_| Closed)?).await,
        }
    }
}

async fn end(mut link: PageSocket, reason: &str) -> Result<(), Closed> {
    // A page that has fallen behind must still learn the outcome.
    link.catch_up().await?;
    link.watch(None);
    link.reply(Reply::Ended { reason }).await?;
    // Closing with its messages unread would reset the connection, and could cost it these.
    let mut grace = std::pin::pin!(tokio::time::sleep(GREETING_TIME_OUT));
    while let Next::Request(_) = link.next(&mut grace).await? {}
    Ok(())
}
