//! The routes by which a program gets a join address: `POST /join` and `GET /matches`.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::json;

use super::link::is_own_origin;
use super::lobby::{Errand, LobbyHandle, Notice};
use super::{Site, visitor};
use crate::queue::TicketId;
use crate::text::printable;

pub const MAX_BODY_BYTES: usize = 16 << 10;

/// Answers once the ticket in the body has a seat.
pub async fn join(State(site): State<Arc<Site>>, headers: HeaderMap, body: Bytes) -> Response {
    if !is_own_origin(&headers) {
        return refusal(StatusCode::FORBIDDEN, "the Origin header does not match the Host header");
    }
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body).trim_ascii();
    let form = match serde_json::from_slice(if body.is_empty() { b"{}" } else { body }) {
        Ok(form) => form,
        Err(error) => return refusal(StatusCode::BAD_REQUEST, &format!("the body is not a ticket: {error}")),
    };
    let id = site.next_id();
    let _waiting = Waiting(&site.lobby, id);
    let mut notices = site.lobby.ask(id, Errand::Book(visitor::ticket(id, form))).await;
    loop {
        match notices.recv().await {
            Some(Notice::Booked { match_name, token, seat }) => {
                let address = site.signpost.seen_by(&headers).address(&match_name, Some(&token));
                return answer(StatusCode::OK, &json!({ "address": address, "seat": seat }));
            }
            Some(Notice::Refused(reason)) => return refusal(StatusCode::CONFLICT, &reason),
            Some(_) => {}
            None => return refusal(StatusCode::SERVICE_UNAVAILABLE, "the server is stopping"),
        }
    }
}

pub async fn matches(State(site): State<Arc<Site>>, headers: HeaderMap) -> Response {
    let (signpost, listings) = (site.signpost.seen_by(&headers), site.lobby.listings().borrow().clone());
    let matches = listings.iter().map(|listing| {
        let mut value = json!(listing);
        value["address"] = signpost.address(&listing.name, None).into();
        value
    });
    answer(StatusCode::OK, &json!({ "matches": matches.collect::<Vec<_>>() }))
}

/// Takes a ticket out of the queue when its request is abandoned.
struct Waiting<'a>(&'a LobbyHandle, TicketId);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.withdraw(self.1);
    }
}

fn refusal(status: StatusCode, reason: &str) -> Response {
    answer(status, &json!({ "error": printable(reason, 1000) }))
}

fn answer(status: StatusCode, body: &serde_json::Value) -> Response {
    let headers = [(header::CONTENT_TYPE, "application/json"), (header::CACHE_CONTROL, "no-store")];
    (status, headers, format!("{body}\n")).into_response()
}
