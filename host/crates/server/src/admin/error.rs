//! Why a request to the admin's API fails, and with which HTTP status.

use std::fmt::Display;
use std::io;

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use retick_core::text::{DecodeError, printable, size};
use retick_core::toml_file::FileError;
use retick_lobby::admin::AdminError;
use retick_queue::LayoutError;

use super::TOKEN_FILE;
use super::messages::ErrorReply;
use super::results::MAX_LIMIT;
use crate::storage::database::DatabaseError;

/// Its text goes to the admin as an [`ErrorReply`].
#[derive(Debug, thiserror::Error)]
pub(super) enum ApiError {
    #[error(
        "the token is missing or wrong; it is in the file `{TOKEN_FILE}` of the server's data \
         folder"
    )]
    WrongToken,
    #[error("there is no such route in this server, which is Retick {}", env!("CARGO_PKG_VERSION"))]
    NoRoute,
    #[error("give the file's name as `?name=`")]
    NoFileName,
    #[error("the query takes `after`, a result's number, and `limit`, from 1 to {MAX_LIMIT}")]
    PageMalformed,
    #[error("in the body, {0}")]
    BodyNotText(DecodeError),
    #[error("the body does not fit: {}", printable(&.0.to_string(), 400))]
    BodyMalformed(serde_json::Error),
    #[error("the body is larger than the limit of {}", size(*.limit_bytes))]
    BodyTooLarge { limit_bytes: usize },
    #[error("the body broke off, or is larger than the limit of {}", size(*.limit_bytes))]
    BodyIncomplete { limit_bytes: usize },
    /// No map or running match has the name. The text suggests those that there are.
    #[error("{0}")]
    UnknownName(String),
    /// Why the script registry has refused a change.
    #[error("{0}")]
    Registry(String),
    #[error("there is no report `{}`", printable(.0, 200))]
    NoReport(String),
    #[error("the report cannot be read: {0}")]
    ReportUnreadable(io::Error),
    #[error("the backup cannot be written in the data folder: {0}")]
    BackupUnwritable(io::Error),
    #[error("box {number} lies on walls, where nobody can start")]
    BoxOnWalls { number: usize },
    #[error(
        "the match has ended, or the scripts have changed since the plan was made; ask for a new \
         plan"
    )]
    PlansOutdated,
    /// It holds a sentence for each match.
    #[error("{}", .0.join("; "))]
    NothingSwapped(Vec<String>),
    #[error("{}", retick_lobby::DRAINING)]
    Draining,
    #[error(transparent)]
    Lobby(#[from] AdminError),
    #[error(transparent)]
    Database(#[from] DatabaseError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Layout(#[from] LayoutError),
    #[error(transparent)]
    Worker(#[from] WorkerError),
}

/// Why a request's blocking work gave no result.
#[derive(Debug, thiserror::Error)]
pub(super) enum WorkerError {
    #[error(transparent)]
    Spawn(io::Error),
    #[error("the server has a bug")]
    Panicked,
}

impl ApiError {
    pub(super) fn registry(error: impl Display) -> Self {
        Self::Registry(error.to_string())
    }

    fn status(&self) -> StatusCode {
        match self {
            Self::WrongToken => StatusCode::UNAUTHORIZED,
            Self::NoRoute | Self::NoReport(_) | Self::ReportUnreadable(_) => StatusCode::NOT_FOUND,
            Self::NoFileName
            | Self::PageMalformed
            | Self::BodyNotText(_)
            | Self::BodyMalformed(_) => StatusCode::BAD_REQUEST,
            Self::BodyTooLarge { .. } | Self::BodyIncomplete { .. } => {
                StatusCode::PAYLOAD_TOO_LARGE
            }
            // The request was understood. `retick admin` reports this status as a refusal.
            _ => StatusCode::UNPROCESSABLE_ENTITY,
        }
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        (self.status(), Json(ErrorReply { error: self.to_string() })).into_response()
    }
}
