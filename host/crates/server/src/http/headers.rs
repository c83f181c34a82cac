//! Reading the request headers that several routes and guards depend on.

use std::net::IpAddr;

use axum::http::uri::Authority;
use axum::http::{HeaderMap, header};

/// A header's first value, if it is ASCII text.
pub fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// The values of the cookies with this name. A browser sends several if their paths differ.
pub fn cookies<'a>(headers: &'a HeaderMap, name: &str) -> impl Iterator<Item = &'a str> {
    let lines = headers.get_all(header::COOKIE).iter().filter_map(|line| line.to_str().ok());
    let pairs = lines.flat_map(|line| line.split(';'));
    pairs.filter_map(move |pair| pair.trim().strip_prefix(name)?.strip_prefix('='))
}

/// The name and port by which the client knows this server.
pub fn host(headers: &HeaderMap) -> Option<Authority> {
    Authority::try_from(headers.get(header::HOST)?.as_bytes()).ok()
}

/// Whether the `Host` is `localhost` or an IP address. Any other name may be one that a stranger
/// has pointed at this machine (DNS rebinding).
pub fn is_host_literal(headers: &HeaderMap) -> bool {
    let Some(authority) = host(headers) else { return false };
    let name = authority.host();
    name.eq_ignore_ascii_case("localhost")
        || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
}

/// Whether the `Origin` is the `Host`, or there is none. Browsers always send an origin, so that
/// another site's page cannot pass for this one. Programs send none.
pub fn is_own_origin(headers: &HeaderMap) -> bool {
    if !headers.contains_key(header::ORIGIN) {
        return true;
    }
    let Some(origin) = text(headers, "origin") else { return false };
    let Some(host) = text(headers, "host") else { return false };
    let authority = origin.strip_prefix("http://").or(origin.strip_prefix("https://"));
    authority.is_some_and(|authority| authority.eq_ignore_ascii_case(host))
}
