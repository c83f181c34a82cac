//! The routes for a balancer and for Prometheus.

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Router};

use super::refusal;
use super::request_source::ClientAddress;
use crate::Config;
use crate::drain::Drain;
use crate::metrics::{CONTENT_TYPE, Metrics};
use crate::storage::Health;

/// `/healthz` and `/metrics`. They need an [`HttpListener`](super::HttpListener).
pub fn status_routes(config: &Config, metrics: Metrics, drain: Drain, health: Health) -> Router {
    let readers = config.http.metrics_readers.clone();
    let health = async move || {
        let (status, text) = match health.check().await {
            Some(failure) => {
                (StatusCode::SERVICE_UNAVAILABLE, format!("storage is failing: {failure}\n"))
            }
            None if drain.is_on() => (StatusCode::SERVICE_UNAVAILABLE, "draining\n".into()),
            None => (StatusCode::OK, "ok\n".into()),
        };
        (status, [(header::CACHE_CONTROL, "no-store")], text)
    };
    let serve_metrics = async move |Extension(client): Extension<ClientAddress>| -> Response {
        // Behind a proxy that is not trusted, everyone would seem to be on this machine.
        if client.is_masked || !readers.contains(client.address) {
            return refusal(
                StatusCode::FORBIDDEN,
                "only the addresses in `http.metrics_readers` may read the metrics",
            );
        }
        (
            [(header::CONTENT_TYPE, CONTENT_TYPE), (header::CACHE_CONTROL, "no-store")],
            metrics.render(),
        )
            .into_response()
    };
    Router::new().route("/healthz", get(health)).route("/metrics", get(serve_metrics))
}
