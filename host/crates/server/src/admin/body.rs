//! Reads the bodies of requests within their limits, and writes those of replies.

use axum::Json;
use axum::body::Bytes;
use axum::extract::{FromRequest, Query, Request};
use axum::http::{Uri, header};
use axum::response::{IntoResponse, Response};
use retick_core::text::decode;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::AdminState;
use super::error::ApiError;
use super::messages::FileQuery;

/// The largest file that a route takes.
pub const MAX_UPLOAD_BYTES: usize = 64 << 20;
const MAX_JSON_BYTES: usize = 64 << 10;

/// A request's body as JSON, whatever its `Content-Type` says.
pub(super) struct JsonBody<T>(pub T);

/// A request's body as a file, with its name in the query.
pub(super) struct Upload {
    pub name: String,
    pub bytes: Bytes,
}

/// A reply's body as JSON.
pub(super) struct JsonReply<T>(pub T);

impl<T: DeserializeOwned> FromRequest<AdminState> for JsonBody<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &AdminState) -> Result<Self, ApiError> {
        let bytes = read_body(request, MAX_JSON_BYTES).await?;
        let text = decode(&bytes).map_err(ApiError::BodyNotText)?;
        // A route whose keys are all optional, such as `plan`, needs no body.
        let json = if text.trim().is_empty() { "{}" } else { &text };
        serde_json::from_str(json).map(Self).map_err(ApiError::BodyMalformed)
    }
}

impl FromRequest<AdminState> for Upload {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &AdminState) -> Result<Self, ApiError> {
        let name = file_name(request.uri())?;
        let bytes = read_body(request, MAX_UPLOAD_BYTES).await?;
        Ok(Self { name, bytes })
    }
}

impl<T: Serialize> IntoResponse for JsonReply<T> {
    fn into_response(self) -> Response {
        // A `Value` sorts its keys, so the bytes do not depend on the order of a struct's fields.
        let value = serde_json::to_value(self.0).expect("replies have only text keys");
        Json(value).into_response()
    }
}

/// The value of `?name=`.
pub(super) fn file_name(uri: &Uri) -> Result<String, ApiError> {
    let Query(FileQuery { name }) = Query::try_from_uri(uri).map_err(|_| ApiError::NoFileName)?;
    Ok(name)
}

async fn read_body(request: Request, limit_bytes: usize) -> Result<Bytes, ApiError> {
    // A declared length lets a body be refused before any of it is read.
    let declared_bytes = request
        .headers()
        .get(header::CONTENT_LENGTH)
        .and_then(|length| length.to_str().ok()?.parse::<u64>().ok());
    if declared_bytes.is_some_and(|bytes| bytes > limit_bytes as u64) {
        return Err(ApiError::BodyTooLarge { limit_bytes });
    }
    axum::body::to_bytes(request.into_body(), limit_bytes)
        .await
        .map_err(|_| ApiError::BodyIncomplete { limit_bytes })
}
