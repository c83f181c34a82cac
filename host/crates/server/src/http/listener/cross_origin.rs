//! Lets the pages of `http.allowed_origins` use the players' routes, by CORS.
//!
//! Credentials are never allowed, so such a page cannot use the cookies of the server's own.

use axum::http::{HeaderValue, Method, Request, StatusCode, header};
use axum::response::{IntoResponse, Response};

use crate::config::Origins;

/// The routes that another site may use, by the first part of their paths. A new route is closed to
/// other sites until it is added here.
const SHARED_ROUTES: [&str; 8] =
    ["assets", "healthz", "history", "join", "leaderboard", "matches", "recordings", "ws"];

/// What CORS means for one request.
pub enum CrossOrigin {
    /// No other site may use the route.
    Closed,
    /// Some may, but the request is not from one of them.
    NotGranted,
    /// The request is from a page of this allowed origin.
    Granted(HeaderValue),
}

impl CrossOrigin {
    pub fn of<B>(request: &Request<B>, allowed: &Origins) -> Self {
        let route = request.uri().path().split('/').nth(1).unwrap_or_default();
        if allowed.is_empty() || !SHARED_ROUTES.contains(&route) {
            return Self::Closed;
        }
        match request.headers().get(header::ORIGIN) {
            Some(origin) if origin.to_str().is_ok_and(|origin| allowed.contains(origin)) => {
                Self::Granted(origin.clone())
            }
            _ => Self::NotGranted,
        }
    }

    pub fn is_granted(&self) -> bool {
        matches!(self, Self::Granted(_))
    }

    /// The answer, if the request is a browser's question whether it may make another.
    pub fn preflight<B>(&self, request: &Request<B>) -> Option<Response> {
        if !self.is_granted() || request.method() != Method::OPTIONS {
            return None;
        }
        // `Authorization` is not among the headers, so the admin's token cannot be sent.
        let headers = [
            (header::ACCESS_CONTROL_ALLOW_METHODS, "GET, POST"),
            (header::ACCESS_CONTROL_ALLOW_HEADERS, "content-type, retick-key"),
            (header::ACCESS_CONTROL_MAX_AGE, "600"),
        ];
        Some((StatusCode::NO_CONTENT, headers).into_response())
    }

    pub fn add_headers(self, mut response: Response) -> Response {
        let headers = response.headers_mut();
        if !matches!(self, Self::Closed) {
            // Assets are cached for ever, and one site's copy would not do for another.
            headers.append(header::VARY, HeaderValue::from_static("origin"));
        }
        if let Self::Granted(origin) = self {
            headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
        }
        response
    }
}
