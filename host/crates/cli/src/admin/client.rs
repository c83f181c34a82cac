//! An HTTP client for a server's admin routes.

use std::io::{self, Read, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use axum::http::Uri;
use reqwest::blocking::{RequestBuilder, Response};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Method, StatusCode};
use retick_core::disk::read_within;
use retick_core::text::printable;
use retick_server::Config;
use retick_server::admin::MAX_UPLOAD_BYTES;
use retick_server::admin::messages::ErrorReply;
use retick_tls::trust::{Trust, tls_failure};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::show;
use crate::http_client;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// An upload is answered once it has been compiled, which a busy server does slowly.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(900);
const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(6 * 3600);
const MAX_REPLY_BYTES: u64 = 1 << 30;
const MAX_ERROR_BYTES: u64 = 10 << 20;

/// Sends requests with the admin's token to one server.
///
/// Replies come as untyped JSON, so that `--json` can print keys that this release does not know.
/// [`parse`](Self::parse) gives them their types.
pub(super) struct Client {
    /// The address of the players' page, without the last `/`.
    site: String,
    /// The same for the links that are shown.
    pub public_site: String,
    token: String,
    /// The header that carries the token.
    authorization: HeaderMap,
    http: reqwest::blocking::Client,
}

/// The server understood the request, and will not carry it out.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct Refused(pub String);

impl Client {
    /// Without a scheme, the address is read as `--listen` reads one.
    pub(super) fn new(server: &str, token: String, trust: Option<&Path>) -> Result<Self> {
        let server = server.trim().trim_end_matches('/');
        let site = if server.contains("://") {
            // The address of the admin page will do too.
            server.trim_end_matches("/index.html").trim_end_matches("/admin").to_owned()
        } else {
            format!("http://{}", Config::address(server).map_err(|why| anyhow!(why))?)
        };
        let is_https = match site.parse::<Uri>().ok().as_ref().and_then(Uri::scheme_str) {
            Some("http") => false,
            Some("https") => true,
            _ => bail!("give the server's page as http://HOST:PORT or https://HOST"),
        };
        ensure!(
            token.bytes().all(|byte| byte.is_ascii_graphic()),
            "a token is ASCII characters without spaces"
        );
        let bearer = HeaderValue::try_from(format!("Bearer {token}"))?;
        let authorization = HeaderMap::from_iter([(AUTHORIZATION, bearer)]);

        // Plain HTTP must work on a system that knows no certificate authority.
        let trust = if is_https { Trust::new(trust)? } else { Trust::nobody() };
        // The token goes to the server that was named, and to no proxy or other host.
        let http = http_client::direct(trust)
            .connect_timeout(CONNECT_TIMEOUT)
            // The server closes a connection that is idle, as one is while the admin reads a plan.
            .pool_max_idle_per_host(0)
            .build()?;
        Ok(Self { public_site: site.clone(), site, token, authorization, http })
    }

    /// The address of the admin page, with the token in it.
    pub(super) fn page_url(&self) -> String {
        format!("{}/admin#token={}", self.public_site, self.token)
    }

    pub(super) fn get(&self, route: &str) -> Result<Value> {
        self.fetch_json(self.request(Method::GET, route))
    }

    pub(super) fn post(&self, route: &str, body: &impl Serialize) -> Result<Value> {
        let request = self.request(Method::POST, route).header(CONTENT_TYPE, "application/json");
        self.fetch_json(request.body(serde_json::to_vec(body)?))
    }

    /// Sends a file under this name.
    pub(super) fn upload(&self, route: &str, file: &Path, name: &str) -> Result<Value> {
        let bytes = read_within(file, MAX_UPLOAD_BYTES)
            .with_context(|| format!("cannot read {}", file.display()))?;
        // A refusal that comes in the middle of a large body would read as a broken connection. So
        // a small request finds out first whether the token is right.
        self.get("usage")?;
        self.fetch_json(self.request(Method::POST, &with_name(route, name)).body(bytes))
    }

    /// Fetches the file of this name into memory.
    pub(super) fn download(&self, route: &str, name: &str) -> Result<Vec<u8>> {
        self.fetch_bytes(self.request(Method::GET, &with_name(route, name)))
    }

    /// Streams a reply that may be too large for memory.
    pub(super) fn download_to(&self, route: &str, output: &mut impl Write) -> Result<()> {
        let mut response = self.send(self.request(Method::GET, route).timeout(DOWNLOAD_TIMEOUT))?;
        // Otherwise some other site's page could be saved as a backup.
        ensure!(
            media_type(&response) == Some("application/octet-stream"),
            "{} is not a Retick server",
            self.site
        );
        io::copy(&mut response, output).context("the download broke off")?;
        Ok(())
    }

    /// Reads a reply as one of the types in `retick_server::admin::messages`.
    pub(super) fn parse<T: DeserializeOwned>(&self, reply: &Value) -> Result<T> {
        T::deserialize(reply).map_err(|error| {
            let why = printable(&error.to_string(), 400);
            anyhow!("{} is not a Retick server, or is of another release: {why}", self.site)
        })
    }

    fn request(&self, method: Method, route: &str) -> RequestBuilder {
        let request = self.http.request(method, format!("{}/admin/api/{route}", self.site));
        // `headers` replaces the `Authorization` that reqwest makes of a user name in the URL. A
        // timeout that is set on a request covers its whole reply, and not each read.
        request.headers(self.authorization.clone()).timeout(REQUEST_TIMEOUT)
    }

    fn fetch_json(&self, request: RequestBuilder) -> Result<Value> {
        let bytes = self.fetch_bytes(request)?;
        serde_json::from_slice(&bytes).map_err(|_| anyhow!("{} is not a Retick server", self.site))
    }

    fn fetch_bytes(&self, request: RequestBuilder) -> Result<Vec<u8>> {
        let response = self.send(request)?;
        read_body(response, MAX_REPLY_BYTES)
            .with_context(|| format!("the answer of {} broke off", self.site))
    }

    /// Fails unless the status is a success.
    fn send(&self, request: RequestBuilder) -> Result<Response> {
        let response = request.send().map_err(|error| self.connection_error(error))?;
        if response.status().is_success() { Ok(response) } else { Err(self.status_error(response)) }
    }

    fn connection_error(&self, error: reqwest::Error) -> anyhow::Error {
        let site = &self.site;
        if let Some(why) = tls_failure(&error) {
            return anyhow!("{site}: {why}");
        }
        // The outer errors only say that the request failed.
        let error = anyhow::Error::from(error);
        let cause = error.root_cause();
        anyhow!("cannot reach {site} ({cause}); start the server, or name it with --server")
    }

    fn status_error(&self, response: Response) -> anyhow::Error {
        let site = &self.site;
        let status = response.status();
        let body = read_body(response, MAX_ERROR_BYTES).unwrap_or_default();
        // The admin's routes give their errors as JSON, so any other body is not from them.
        let Ok(ErrorReply { error }) = serde_json::from_slice(&body) else {
            return match status.as_u16() {
                300..400 => anyhow!("{site} points elsewhere ({status}); it may want https://"),
                413 | 502..=504 => anyhow!("the proxy at {site} answered {status}"),
                _ => anyhow!("{site} is not a Retick server: it answered {status}"),
            };
        };
        let why = show::paragraph(&error);
        if status == StatusCode::UNPROCESSABLE_ENTITY { Refused(why).into() } else { anyhow!(why) }
    }
}

fn with_name(route: &str, name: &str) -> String {
    let name: String = form_urlencoded::byte_serialize(name.as_bytes()).collect();
    format!("{route}?name={name}")
}

/// The `Content-Type` without its parameters.
fn media_type(response: &Response) -> Option<&str> {
    let content_type = response.headers().get(CONTENT_TYPE)?.to_str().ok()?;
    content_type.split(';').next().map(str::trim)
}

fn read_body(response: Response, limit_bytes: u64) -> Result<Vec<u8>> {
    let mut body = Vec::new();
    // One byte more tells a body that is too large from one that just fits.
    response.take(limit_bytes + 1).read_to_end(&mut body)?;
    ensure!(body.len() as u64 <= limit_bytes, "it is larger than the limit of {limit_bytes} bytes");
    Ok(body)
}
