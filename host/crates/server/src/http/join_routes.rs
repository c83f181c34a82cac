//! The routes by which a program gets a join address: `POST /join` and `GET /matches`.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Json;
use axum::body::Bytes;
use axum::extract::{ConnectInfo, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use retick_lobby::protocol::{DismissCause, Greeting, LobbyEvent};
use retick_lobby::{LobbyCommand, Notice};
use serde_json::{Value, json};

use super::listener::refusal;
use super::routes::RouteState;

pub const MAX_BODY_BYTES: usize = 16 << 10;

/// Answers once the ticket in the body has a seat. A request that is abandoned takes it out of the
/// queue.
pub(super) async fn join(
    State(state): State<Arc<RouteState>>,
    ConnectInfo(from): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    if state.drain.is_on() {
        return refusal(StatusCode::SERVICE_UNAVAILABLE, retick_lobby::DRAINING);
    }
    let body = match retick_core::text::decode(&body) {
        Ok(body) => body,
        Err(why) => {
            return refusal(StatusCode::BAD_REQUEST, &format!("the body is not a ticket: {why}"));
        }
    };
    let body = if body.trim().is_empty() { "{}" } else { &body };
    // One JSON object holds both the ticket and the greeting, so it is parsed as each.
    let read = serde_json::from_str(body)
        .and_then(|application| Ok((application, serde_json::from_str(body)?)));
    let (application, greeting) = match read {
        Ok(read) => read,
        Err(error) => {
            return refusal(StatusCode::BAD_REQUEST, &format!("the body is not a ticket: {error}"));
        }
    };
    let mut visit =
        match state.lobby.enter(Greeting { native: true, ..greeting }, Some(from.ip())).await {
            Ok(visit) => visit,
            Err(error) if error.cause() == DismissCause::Failed => {
                return refusal(StatusCode::CONFLICT, &error.to_string());
            }
            Err(error) => return refusal(StatusCode::FORBIDDEN, &error.to_string()),
        };
    visit.send(LobbyCommand::Play(application)).await;
    loop {
        match visit.notices.recv().await.map(|received| received.notice) {
            Some(Notice::Booked { match_name, is_secret, token, seat }) => {
                let address =
                    state.addresses.seen_by(&headers).way_in(&match_name, Some(&token), is_secret);
                return answer(json!({ "address": address, "seat": seat }));
            }
            Some(Notice::Event(LobbyEvent::ReadyCheck { .. })) => {
                // The caller cannot be asked, and is ready for as long as its request is open.
                visit.send(LobbyCommand::Ready(true)).await
            }
            Some(Notice::Event(
                LobbyEvent::Refused { reason } | LobbyEvent::Dismissed { reason, .. },
            )) => {
                return refusal(StatusCode::CONFLICT, &reason);
            }
            Some(_) => {}
            None => return refusal(StatusCode::SERVICE_UNAVAILABLE, "the server is stopping"),
        }
    }
}

/// The running matches, each with an address for watching it.
pub(super) async fn matches(State(state): State<Arc<RouteState>>, headers: HeaderMap) -> Response {
    let addresses = state.addresses.seen_by(&headers);
    let listings = state.lobby.listings.borrow().clone();
    let matches = listings.iter().map(|listing| {
        let mut value = json!(listing);
        value["address"] = addresses.way_in(&listing.name, None, listing.secret).into();
        value
    });
    answer(json!({ "matches": matches.collect::<Vec<_>>() }))
}

fn answer(body: Value) -> Response {
    ([(header::CACHE_CONTROL, "no-store")], Json(body)).into_response()
}
