//! The admin's routes, under `/admin/api`. The page that uses them is `web/admin`, and holds no
//! secret.
//!
//! A change is answered with `{"done": …}` and a refusal with `{"error": …}`, each a sentence for
//! the admin.

mod files;
mod maps;
mod people;
mod swap;
mod token;

use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::{FromRequest, Query, Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{any, get, post};
use axum::{Json, Router};
use retick_core::text::{decode, printable, size};
use retick_lobby::admin::AdminError;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
pub(super) use swap::follow_recalls;
pub use token::{TOKEN_FILE, Token, read_token};

use crate::ServerState;
use crate::lobby::LobbyHandle;
use crate::matches::runner::STACK_BYTES;
use crate::registry::Actor;

pub const MAX_UPLOAD_BYTES: usize = 64 << 20;
const MAX_FORM_BYTES: usize = 64 << 10;

const ANY_OTHER: &str = "/{*route}";
const NO_ROUTE: &str =
    concat!("there is no such route in this server, which is Retick ", env!("CARGO_PKG_VERSION"));

#[derive(Clone)]
struct Admin {
    shared: Arc<ServerState>,
    lobby: LobbyHandle,
}

type Answer = Result<Json<Value>, Refusal>;

struct Refusal(StatusCode, String);

/// A JSON body.
struct Form<T>(T);

/// A file as the body, with its name in the query.
struct Upload {
    name: String,
    bytes: Bytes,
}

pub(super) fn routes(shared: Arc<ServerState>, lobby: LobbyHandle) -> Router {
    let admin = Admin { shared, lobby };
    let api = Router::new()
        .route("/files", get(files::list))
        .route("/upload", post(files::upload))
        .route("/revert", post(files::revert))
        .route("/variant", post(files::switch))
        .route("/usage", get(files::usage))
        .route("/audit", get(files::audit))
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
        .route("/boxes", post(maps::prefer))
        .route("/catalogue", post(maps::import))
        .route(ANY_OTHER, any(async || Refusal(StatusCode::NOT_FOUND, NO_ROUTE.into())))
        .layer(from_fn_with_state(admin.clone(), guard))
        .with_state(admin);
    Router::new()
        .nest("/admin/api", api)
        .route("/admin", get(async || Redirect::temporary("admin/index.html")))
        .route("/admin/", get(async || Redirect::temporary("index.html")))
}

/// Lies round every route, and reads no body. The origin has been checked by the front.
async fn guard(State(admin): State<Admin>, request: Request, next: Next) -> Response {
    let mut response = if !admin.shared.admin_token.is_in(request.headers()) {
        let why = format!(
            "the token is missing or wrong; it is in the file `{TOKEN_FILE}` of the server's data folder"
        );
        ([(header::WWW_AUTHENTICATE, "Bearer")], Refusal(StatusCode::UNAUTHORIZED, why))
            .into_response()
    } else {
        next.run(request).await
    };
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
        .headers_mut()
        .insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

impl Admin {
    /// Does what may wait for the disk or the compiler. It has a thread of its own, since a runtime
    /// that shuts down waits for its blocking tasks.
    async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&ServerState) -> Result<T, String> + Send + 'static,
    ) -> Result<T, String> {
        let shared = self.shared.clone();
        let (answer, answered) = tokio::sync::oneshot::channel();
        let thread = std::thread::Builder::new().name("admin".into()).stack_size(STACK_BYTES);
        thread.spawn(move || _ = answer.send(work(&shared))).map_err(|error| error.to_string())?;
        answered.await.unwrap_or_else(|_| Err("the server has a bug".into()))
    }

    /// Enters what was done in the audit log, or that the wish was refused.
    fn record(&self, wish: &str, outcome: Result<String, impl ToString>) -> Answer {
        let outcome = outcome.map_err(|error| error.to_string());
        match &outcome {
            Ok(done) => self.shared.registry.audit().note(Actor::Admin, done, None),
            Err(why) => self.shared.registry.audit().note(Actor::Admin, wish, Some(why)),
        }
        done(outcome)
    }
}

fn done(outcome: Result<String, String>) -> Answer {
    Ok(Json(json!({ "done": outcome? })))
}

impl From<String> for Refusal {
    fn from(why: String) -> Self {
        Self(StatusCode::UNPROCESSABLE_ENTITY, why)
    }
}

impl From<AdminError> for Refusal {
    fn from(error: AdminError) -> Self {
        error.to_string().into()
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, Json(json!({ "error": self.1 }))).into_response()
    }
}

impl<T: DeserializeOwned> FromRequest<Admin> for Form<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, _: &Admin) -> Result<Self, Refusal> {
        let body = read(request, MAX_FORM_BYTES).await?;
        let body = decode(&body)
            .map_err(|why| Refusal(StatusCode::BAD_REQUEST, format!("in the body, {why}")))?;
        serde_json::from_str(if body.trim().is_empty() { "{}" } else { &body }).map(Self).map_err(
            |error| {
                Refusal(
                    StatusCode::BAD_REQUEST,
                    format!("the body does not fit: {}", printable(&error.to_string(), 400)),
                )
            },
        )
    }
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

impl Named {
    fn of(uri: &axum::http::Uri) -> Result<String, Refusal> {
        let missing =
            |_| Refusal(StatusCode::BAD_REQUEST, "give the file's name as `?name=`".into());
        Query::<Self>::try_from_uri(uri).map(|query| query.0.name).map_err(missing)
    }
}

impl FromRequest<Admin> for Upload {
    type Rejection = Refusal;

    async fn from_request(request: Request, _: &Admin) -> Result<Self, Refusal> {
        Ok(Self { name: Named::of(request.uri())?, bytes: read(request, MAX_UPLOAD_BYTES).await? })
    }
}

async fn read(request: Request<Body>, limit_bytes: usize) -> Result<Bytes, Refusal> {
    let refusal = |what: &str| {
        Refusal(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("the body {what} the limit of {}", size(limit_bytes)),
        )
    };
    let length = request
        .headers()
        .get(header::CONTENT_LENGTH)
        .and_then(|length| length.to_str().ok()?.parse().ok());
    if length.is_some_and(|length: u64| length > limit_bytes as u64) {
        return Err(refusal("is larger than"));
    }
    axum::body::to_bytes(request.into_body(), limit_bytes)
        .await
        .map_err(|_| refusal("broke off, or is larger than"))
}
