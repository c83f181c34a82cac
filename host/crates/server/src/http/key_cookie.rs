//! A second home for a browser's key. Safari deletes what a page has stored after a week away, and
//! keeps a cookie that the server has set.

use axum::http::{HeaderMap, HeaderValue, header};
use axum::response::{IntoResponse, Response};

use super::access::KEY_HEADER;

/// The longest that browsers allow. Each visit renews it.
const MAX_AGE_SECONDS: u32 = 400 * 24 * 3600;

/// Answers with the key that the request shows, or else with its cookie's, and keeps that in the
/// cookie.
///
/// No other site can read the answer, or set the header.
pub async fn exchange(headers: HeaderMap) -> Response {
    let text = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
    // Browsers share a host's cookies between its ports, where there may be other servers.
    let port = text("host").and_then(|host| host.rsplit_once(':')?.1.parse::<u16>().ok());
    let prefix = format!("retick-key{}=", port.map(|port| format!("-{port}")).unwrap_or_default());
    let lines = headers.get_all(header::COOKIE).iter().filter_map(|line| line.to_str().ok());
    let kept = lines
        .flat_map(|line| line.split(';'))
        .find_map(|cookie| cookie.trim().strip_prefix(&prefix));
    let is_plain =
        |key: &&str| key.len() <= 256 && key.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let key = text(KEY_HEADER).or(kept).filter(is_plain);

    let mut response =
        ([(header::CACHE_CONTROL, "no-store")], key.unwrap_or_default().to_owned()).into_response();
    let secure = if text("origin").is_some_and(|origin| origin.starts_with("https:")) {
        "; Secure"
    } else {
        ""
    };
    let cookie = key.map(|key| {
        format!("{prefix}{key}; Max-Age={MAX_AGE_SECONDS}; HttpOnly; SameSite=Strict{secure}")
    });
    let cookie = cookie.and_then(|cookie| HeaderValue::try_from(cookie).ok());
    response.headers_mut().extend(cookie.map(|cookie| (header::SET_COOKIE, cookie)));
    response
}
