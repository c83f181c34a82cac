//! Keeps a copy of a browser's key in a cookie. Safari deletes what a page has stored after a week
//! away, and keeps a cookie that the server has set.

use axum::http::{HeaderMap, HeaderValue, header};
use axum::response::{IntoResponse, Response};

use super::headers::{cookies, text};
use retick_lobby::protocol::KEY_HEADER;

/// The longest that browsers allow. Each visit renews it.
const MAX_AGE_SECONDS: u32 = 400 * 24 * 3600;

/// Answers with the key that the request shows, or else with its cookie's, and keeps that in the
/// cookie.
///
/// No other site can read the answer, or set the header.
pub async fn exchange(headers: HeaderMap) -> Response {
    let name = cookie_name(&headers);
    let key = text(&headers, KEY_HEADER).or_else(|| cookies(&headers, &name).next());
    let key = key.filter(|key| is_plain(key));
    let body = key.unwrap_or_default().to_owned();
    let mut response = ([(header::CACHE_CONTROL, "no-store")], body).into_response();
    let Some(key) = key else { return response };

    // A proxy may have ended TLS, so only the origin shows whether the page came over HTTPS.
    let is_https = text(&headers, "origin").is_some_and(|origin| origin.starts_with("https:"));
    let secure = if is_https { "; Secure" } else { "" };
    let cookie =
        format!("{name}={key}; Max-Age={MAX_AGE_SECONDS}; HttpOnly; SameSite=Strict{secure}");
    if let Ok(cookie) = HeaderValue::try_from(cookie) {
        response.headers_mut().insert(header::SET_COOKIE, cookie);
    }
    response
}

/// It has the port in it, since browsers share a host's cookies between its ports, where there may
/// be other servers.
fn cookie_name(headers: &HeaderMap) -> String {
    if let Some(host) = text(headers, "host")
        && let Some((_, port)) = host.rsplit_once(':')
        && let Ok(port) = port.parse::<u16>()
    {
        return format!("retick-key-{port}");
    }
    "retick-key".into()
}

/// Whether a key can stand in a cookie without adding attributes to it.
fn is_plain(key: &str) -> bool {
    key.len() <= 256 && key.bytes().all(|byte| byte.is_ascii_alphanumeric())
}
