//! The routes by which a program gets a join address: `POST /join` and `GET /matches`.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Json;
use axum::body::Bytes;
use axum::extract::{ConnectInfo, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::listener::refusal;
use super::protocol::{DismissCause, Greeting, LobbyEvent};
use crate::lobby::{EntryError, LobbyCommand, Notice};
use crate::{RouteState, drain};

pub const MAX_BODY_BYTES: usize = 16 << 10;

/// Answers once the ticket in the body has a seat. A request that is abandoned takes it out of the
/// queue.
pub async fn join(
    State(site): State<Arc<RouteState>>,
    ConnectInfo(from): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    if site.drain.is_on() {
        return refusal(StatusCode::SERVICE_UNAVAILABLE, drain::REFUSAL);
    }
    let body = match retick_core::text::decode(&body) {
        Ok(body) => body,
        Err(why) => {
            return refusal(StatusCode::BAD_REQUEST, &format!("the body is not a ticket: {why}"));
        }
    };
    let body = if body.trim().is_empty() { "{}" } else { &body };
    let read = serde_json::from_str(body)
        .and_then(|application| Ok((application, serde_json::from_str(body)?)));
    let (application, greeting) = match read {
        Ok(read) => read,
        Err(error) => {
            return refusal(StatusCode::BAD_REQUEST, &format!("the body is not a ticket: {error}"));
        }
    };
    let mut visit =
        match site.lobby.enter(Greeting { native: true, ..greeting }, Some(from.ip())).await {
            Ok(visit) => visit,
            Err(EntryError { cause: DismissCause::Failed, reason }) => {
                return refusal(StatusCode::CONFLICT, &reason);
            }
            Err(EntryError { reason, .. }) => return refusal(StatusCode::FORBIDDEN, &reason),
        };
    visit.ask(LobbyCommand::Play(application)).await;
    loop {
        match visit.notices.recv().await {
            Some(Notice::Booked { match_name, token, seat }) => {
                let address = site.addresses.seen_by(&headers).address(&match_name, Some(&token));
                return answer(json!({ "address": address, "seat": seat }));
            }
            Some(Notice::Word(LobbyEvent::ReadyCheck { .. })) => {
                visit.ask(LobbyCommand::Ready(true)).await
            }
            Some(Notice::Word(
                LobbyEvent::Refused { reason } | LobbyEvent::Dismissed { reason, .. },
            )) => {
                return refusal(StatusCode::CONFLICT, &reason);
            }
            Some(_) => {}
            None => return refusal(StatusCode::SERVICE_UNAVAILABLE, "the server is stopping"),
        }
    }
}

pub async fn matches(State(site): State<Arc<RouteState>>, headers: HeaderMap) -> Response {
    let addresses = site.addresses.seen_by(&headers);
    let listings = site.lobby.listings.borrow().clone();
    let matches = listings.iter().map(|listing| {
        let mut value = json!(listing);
        value["address"] = addresses.address(&listing.name, None).into();
        value
    });
    answer(json!({ "matches": matches.collect::<Vec<_>>() }))
}

fn answer(body: Value) -> Response {
    ([(header::CACHE_CONTROL, "no-store")], Json(body)).into_response()
}
