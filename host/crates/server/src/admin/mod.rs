//! The admin's routes, under `/admin/api`. The page that uses them is `host/web/admin`, and holds
//! no secret.
//!
//! Every route needs the admin's token. What the routes take and return is in [`messages`].

mod body;
mod error;
mod files;
mod maps;
pub mod messages;
mod people;
mod results;
mod swap;
mod token;

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{HeaderValue, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{any, get, post};
use body::JsonReply;
pub use body::MAX_UPLOAD_BYTES;
use error::{ApiError, WorkerError};
use messages::DoneReply;
pub(super) use swap::follow_recalls;
pub(crate) use token::Token;
pub use token::{TOKEN_FILE, read_token};
use tokio::sync::oneshot;

use crate::ServerState;
use crate::lobby::LobbyHandle;
use crate::matches::runner::STACK_BYTES;
use crate::registry::Actor;

const ANY_OTHER: &str = "/{*route}";

/// What every route has access to.
#[derive(Clone)]
struct AdminState {
    shared: Arc<ServerState>,
    lobby: LobbyHandle,
}

/// What a route that answers in JSON returns.
type ApiResult<T> = Result<JsonReply<T>, ApiError>;

// `host/tests/admin/guard.rs` reads the routes from this source, to test every one of them.
pub(super) fn routes(shared: Arc<ServerState>, lobby: LobbyHandle) -> Router {
    let admin = AdminState { shared, lobby };
    let api = Router::new()
        .route("/files", get(files::list))
        .route("/upload", post(files::upload))
        .route("/revert", post(files::revert))
        .route("/variant", post(files::switch_variant))
        .route("/usage", get(files::usage))
        .route("/audit", get(files::audit))
        .route("/results", get(results::list))
        .route("/reports", get(files::reports))
        .route("/report", get(files::report))
        .route("/backup", get(files::backup))
        .route("/plan", post(swap::plan))
        .route("/swap", post(swap::swap))
        .route("/lobby", get(people::overview))
        .route("/kick", post(people::kick))
        .route("/mute", post(people::mute))
        .route("/ban", post(people::ban))
        .route("/unban", post(people::unban))
        .route("/announce", post(people::announce))
        .route("/end", post(people::end))
        .route("/invite", post(people::invite))
        .route("/launch", post(people::launch))
        .route("/maps", get(maps::list))
        .route("/boxes", post(maps::set_boxes))
        .route("/catalogue", post(maps::import))
        // As a route, this is behind the token check like the others.
        .route(ANY_OTHER, any(async || ApiError::NoRoute))
        .layer(from_fn_with_state(admin.clone(), require_token))
        .with_state(admin);
    // The redirects are relative, so that they work under a proxy's path prefix.
    Router::new()
        .nest("/admin/api", api)
        .route("/admin", get(async || Redirect::temporary("admin/index.html")))
        .route("/admin/", get(async || Redirect::temporary("index.html")))
}

/// Runs before every route, so no body is read without the token. The listener has already checked
/// the origin.
async fn require_token(State(admin): State<AdminState>, request: Request, next: Next) -> Response {
    let mut response = if admin.shared.admin_token.is_in(request.headers()) {
        next.run(request).await
    } else {
        ([(header::WWW_AUTHENTICATE, "Bearer")], ApiError::WrongToken).into_response()
    };
    // Replies hold secrets, such as the invite code and players' addresses.
    let headers = response.headers_mut();
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

impl AdminState {
    /// Runs work that may wait for the disk or the compiler.
    async fn run_blocking<T, E>(
        &self,
        work: impl FnOnce(&ServerState) -> Result<T, E> + Send + 'static,
    ) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<WorkerError> + Send + 'static,
    {
        let shared = self.shared.clone();
        let (sender, receiver) = oneshot::channel();
        // A runtime that shuts down waits for its `spawn_blocking` tasks, so a long compile there
        // would keep the server from stopping.
        let thread = std::thread::Builder::new().name("admin".into()).stack_size(STACK_BYTES);
        thread.spawn(move || _ = sender.send(work(&shared))).map_err(WorkerError::Spawn)?;
        receiver.await.map_err(|_| WorkerError::Panicked)?
    }

    /// Writes to the audit log what was done, or that the `attempt` was refused, and makes the
    /// reply. An attempt is worded to follow "refused to".
    fn audit(
        &self,
        attempt: &str,
        outcome: Result<String, impl Into<ApiError>>,
    ) -> ApiResult<DoneReply> {
        match outcome {
            Ok(done) => {
                self.audit_done(&done);
                Ok(JsonReply(DoneReply { done }))
            }
            Err(error) => Err(self.audit_refusal(attempt, error.into())),
        }
    }

    fn audit_done(&self, done: &str) {
        self.shared.registry.audit().note(Actor::Admin, done, None);
    }

    /// Returns the error that it is given.
    fn audit_refusal(&self, attempt: &str, error: ApiError) -> ApiError {
        self.shared.registry.audit().note(Actor::Admin, attempt, Some(&error.to_string()));
        error
    }
}
