//! The admin's routes.

use std::sync::Arc;

use axum::Router;

use super::Shared;
use super::lobby::LobbyHandle;

pub fn routes(_: Arc<Shared>, _: LobbyHandle) -> Router {
    Router::new()
}
