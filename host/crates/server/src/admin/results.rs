//! The route by which other programs read results.

use axum::extract::{Query, State};
use axum::http::Uri;
use serde::{Deserialize, Serialize};

use super::body::JsonReply;
use super::error::ApiError;
use super::{AdminState, ApiResult};
use crate::ServerState;
use crate::storage::database::PastResult;

const DEFAULT_LIMIT: u32 = 100;
pub(super) const MAX_LIMIT: u32 = 1000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PageQuery {
    #[serde(default)]
    after: i64,
    limit: Option<u32>,
}

#[derive(Serialize)]
pub(super) struct ResultsPage {
    results: Vec<PastResult>,
    /// What to give as `after` next time.
    next: i64,
}

pub(super) async fn list(State(admin): State<AdminState>, uri: Uri) -> ApiResult<ResultsPage> {
    let Query(PageQuery { after, limit }) =
        Query::try_from_uri(&uri).map_err(|_| ApiError::PageMalformed)?;
    let limit = limit.unwrap_or(DEFAULT_LIMIT);
    if !(1..=MAX_LIMIT).contains(&limit) {
        return Err(ApiError::PageMalformed);
    }
    let read = move |shared: &ServerState| -> ApiResult<_> {
        let results = shared.database.results_after(after, limit)?;
        let next = results.last().map_or(after, |last| last.number);
        Ok(JsonReply(ResultsPage { results, next }))
    };
    admin.run_blocking(read).await
}
