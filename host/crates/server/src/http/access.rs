//! Keeps the matches and recordings of a server with an invite code from those who have not given
//! it, and tells the routes who is asking.
//!
//! A request shows the key of a player who has been let in. It is answered with a cookie that
//! stands for the key, since a link or a WebSocket can carry no header.

use std::io;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use blake3::Hash;
use retick_lobby::protocol::KEY_HEADER;
use retick_lobby::storage::KeyHash;

use super::headers::cookies;
use super::listener::refusal;
use crate::ServerState;
use crate::storage::database::{Database, DatabaseError};

const COOKIE: &str = "retick-pass";

/// It needs no key, as it serves only the page, which fetches the rest.
const OPEN_ROUTE: &str = "/watch";

#[derive(Clone)]
struct AccessGuard {
    shared: Arc<ServerState>,
    /// What cookies are signed with, until the server stops.
    secret: [u8; 32],
}

/// Who has made a request. The guard adds it to the request's extensions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Requester {
    Admin,
    Player(KeyHash),
    Stranger,
}

/// Guards these routes. While the server has no invite code, everyone passes.
pub fn invited_only(routes: Router, shared: Arc<ServerState>) -> io::Result<Router> {
    let secret = crate::random::bytes()?;
    Ok(routes.route_layer(from_fn_with_state(AccessGuard { shared, secret }, guard)))
}

async fn guard(State(access): State<AccessGuard>, mut request: Request, next: Next) -> Response {
    if request.uri().path() == OPEN_ROUTE {
        return next.run(request).await;
    }
    let shown = request.headers().get(KEY_HEADER).map(|key| blake3::hash(key.as_bytes()));
    let key_hash = shown.or_else(|| access.key_hash_from_cookie(request.headers()));
    let requester = if access.shared.admin_token.is_in(request.headers()) {
        Requester::Admin
    } else {
        key_hash.map_or(Requester::Stranger, |key_hash| Requester::Player(key_hash.into()))
    };
    // The database blocks, and its one connection may be busy with a synced write.
    let database = access.shared.database.clone();
    match tokio::task::spawn_blocking(move || is_let_in(&database, requester)).await {
        Ok(Ok(true)) => {}
        Ok(Ok(false)) => {
            return refusal(
                StatusCode::FORBIDDEN,
                "this server is private; enter its lobby with the invite code first",
            );
        }
        _ => return refusal(StatusCode::INTERNAL_SERVER_ERROR, "the server's database has failed"),
    }
    request.extensions_mut().insert(requester);
    let mut response = next.run(request).await;
    if requester != Requester::Stranger {
        if let Some(cookie) = shown.and_then(|key_hash| access.cookie(key_hash)) {
            response.headers_mut().append(header::SET_COOKIE, cookie);
        }
        // The answer depends on who asked, so no cache may give it to someone else.
        response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    }
    response
}

fn is_let_in(database: &Database, requester: Requester) -> Result<bool, DatabaseError> {
    Ok(match requester {
        Requester::Admin => true,
        _ if database.invite_code()?.is_none() => true,
        Requester::Player(key_hash) => {
            database.is_invited(&key_hash)? && database.ban_on(&key_hash, None)?.is_none()
        }
        Requester::Stranger => false,
    })
}

impl AccessGuard {
    fn cookie(&self, key_hash: Hash) -> Option<HeaderValue> {
        let is_secure = self.shared.config.public_url.as_ref().is_some_and(|url| url.is_https());
        let signature = self.sign(key_hash);
        let secure = if is_secure { "; Secure" } else { "" };
        format!("{COOKIE}={key_hash}.{signature}; HttpOnly; SameSite=Strict{secure}")
            .try_into()
            .ok()
    }

    /// The hash of the key that a request's cookie stands for.
    fn key_hash_from_cookie(&self, headers: &HeaderMap) -> Option<Hash> {
        cookies(headers, COOKIE).find_map(|cookie| {
            let (key_hash, signature) = cookie.split_once('.')?;
            let key_hash = key_hash.parse().ok()?;
            // Hashes compare in constant time.
            (signature.parse::<Hash>().ok()? == self.sign(key_hash)).then_some(key_hash)
        })
    }

    fn sign(&self, key_hash: Hash) -> Hash {
        blake3::keyed_hash(&self.secret, key_hash.as_bytes())
    }
}
