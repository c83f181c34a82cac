//! The routes by which a program gets a join address: `POST /join` and `GET /matches`.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Json;
use axum::body::Bytes;
use axum::extract::{ConnectInfo, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::front::refusal;
use super::lobby::{Errand, Notice, Rebuff};
use super::protocol::{Cause, Greeting, Word};
use super::{Site, drain};

pub const MAX_BODY_BYTES: usize = 16 << 10;

/// Answers once the ticket in the body has a seat. A request that is abandoned takes it out of the queue.
pub async fn join(
    State(site): State<Arc<Site>>,
    ConnectInfo(from): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    if site.drain.is_on() {
        return refusal(StatusCode::SERVICE_UNAVAILABLE, drain::REFUSAL);
    }
    let body = match crate::text::decode(&body) {
        Ok(body) => body,
        Err(why) => return refusal(StatusCode::BAD_REQUEST, &format!("the body is not a ticket: {why}")),
    };
    let body = if body.trim().is_empty() { "{}" } else { &body };
    let read = serde_json::from_str(body).and_then(|application| Ok((application, serde_json::from_str(body)?)));
    let (application, greeting) = match read {
        Ok(read) => read,
        Err(error) => return refusal(StatusCode::BAD_REQUEST, &format!("the body is not a ticket: {error}")),
    };
    let mut visit = match site.lobby.enter(Greeting { native: true, ..greeting }, Some(from.ip())).await {
        Ok(visit) => visit,
        Err(Rebuff { cause: Cause::Failed, reason }) => return refusal(StatusCode::CONFLICT, &reason),
        Err(Rebuff { reason, .. }) => return refusal(StatusCode::FORBIDDEN, &reason),
    };
    visit.ask(Errand::Play(application)).await;
    loop {
        match visit.notices.recv().await {
            Some(Notice::Booked { match_name, token, seat }) => {
                let address = site.signpost.seen_by(&headers).address(&match_name, Some(&token));
                return answer(json!({ "address": address, "seat": seat }));
            }
            Some(Notice::Word(Word::ReadyCheck { .. })) => visit.ask(Errand::Ready(true)).await,
            Some(Notice::Word(Word::Refused { reason } | Word::Dismissed { reason, .. })) => {
                return refusal(StatusCode::CONFLICT, &reason);
            }
            Some(_) => {}
            None => return refusal(StatusCode::SERVICE_UNAVAILABLE, "the server is stopping"),
        }
    }
}

pub async fn matches(State(site): State<Arc<Site>>, headers: HeaderMap) -> Response {
    let (signpost, listings) = (site.signpost.seen_by(&headers), site.lobby.listings.borrow().clone());
    let matches = listings.iter().map(|listing| {
        let mut value = json!(listing);
        value["address"] = signpost.address(&listing.name, None).into();
        value
    });
    answer(json!({ "matches": matches.collect::<Vec<_>>() }))
}

fn answer(body: Value) -> Response {
    ([(header::CACHE_CONTROL, "no-store")], Json(body)).into_response()
}
