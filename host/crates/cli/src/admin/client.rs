//! Requests to a server's admin routes.

use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use axum::http::{Response, StatusCode, Uri};
use retick_core::disk::read_within;
use retick_core::text::printable;
use retick_server::Config;
use retick_server::admin::MAX_UPLOAD_BYTES;
use retick_tls::trust::Trust;
use serde_json::Value;
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{Connector, TcpConnector};
use ureq::{Agent, Body};

use super::tls::Tls;

const CONNECT_TIME_OUT: Duration = Duration::from_secs(5);
/// An upload is answered once it has been compiled, which a busy server does slowly.
const TIME_OUT: Duration = Duration::from_secs(900);
const DOWNLOAD_TIME_OUT: Duration = Duration::from_secs(6 * 3600);
const MAX_ANSWER_BYTES: u64 = 1 << 30;

pub struct Client {
    /// The address of the players' page, without the last `/`.
    site: String,
    /// The same for the links that are shown.
    pub public_site: String,
    token: String,
    agent: Agent,
}

/// The server understood, and said no.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Refused(pub String);

impl Client {
    /// Without a scheme, the address is read as `--listen` reads one.
    pub fn new(server: &str, token: String, trust: Option<&Path>) -> Result<Self> {
        let server = server.trim().trim_end_matches('/');
        let site = match server.contains("://") {
            true => server.trim_end_matches("/index.html").trim_end_matches("/admin").to_owned(),
            false => format!("http://{}", Config::address(server).map_err(|why| anyhow!(why))?),
        };
        let is_secure = match site.parse::<Uri>().ok().as_ref().and_then(Uri::scheme_str) {
            Some("http") => false,
            Some("https") => true,
            _ => bail!("give the server's page as http://HOST:PORT or https://HOST"),
        };
        ensure!(
            token.bytes().all(|byte| byte.is_ascii_graphic()),
            "a token is ASCII characters without spaces"
        );
        // The token goes to the server that was named, and to no proxy or other host.
        let config =
            Agent::config_builder().http_status_as_error(false).proxy(None).max_redirects(0);
        let config = config.timeout_connect(Some(CONNECT_TIME_OUT)).timeout_global(Some(TIME_OUT));
        // The server closes a connection that is idle, as one is while the admin reads a plan.
        let config = config.max_idle_connections(0).build();
        let agent = match is_secure {
            true => {
                let connector = ().chain(TcpConnector::default()).chain(Tls(Trust::new(trust)?));
                Agent::with_parts(config, connector, DefaultResolver::default())
            }
            false => config.into(),
        };
        Ok(Self { public_site: site.clone(), site, token, agent })
    }

    pub fn page(&self) -> String {
        format!("{}/admin#token={}", self.public_site, self.token)
    }

    pub fn get(&self, route: &str) -> Result<Value> {
        self.json(self.agent.get(self.url(route)).header("Authorization", self.bearer()).call())
    }

    pub fn download(&self, route: &str, name: &str) -> Result<Vec<u8>> {
        self.bytes(
            self.agent
                .get(self.url(route))
                .query("name", name)
                .header("Authorization", self.bearer())
                .call(),
        )
    }

    /// For an answer that may be too large for memory.
    pub fn download_to(&self, route: &str, output: &mut impl Write) -> Result<()> {
        let request = self.agent.get(self.url(route)).header("Authorization", self.bearer());
        let mut body =
            self.body(request.config().timeout_global(Some(DOWNLOAD_TIME_OUT)).build().call())?;
        ensure!(
            body.mime_type() == Some("application/octet-stream"),
            "{} is not a Retick server",
            self.site
        );
        io::copy(&mut body.as_reader(), output).map(drop).context("the download broke off")
    }

    pub fn post(&self, route: &str, form: &Value) -> Result<Value> {
        let request = self.agent.post(self.url(route)).header("Authorization", self.bearer());
        self.json(request.content_type("application/json").send(form.to_string()))
    }

    pub fn upload(&self, route: &str, file: &Path, name: &str) -> Result<Value> {
        let bytes = read_within(file, MAX_UPLOAD_BYTES)
            .with_context(|| format!("cannot read {}", file.display()))?;
        // A refusal that comes in the middle of a large body would read as a broken connection.
        self.get("usage")?;
        let request = self
            .agent
            .post(self.url(route))
            .query("name", name)
            .header("Authorization", self.bearer());
        self.json(request.send(&bytes[..]))
    }

    fn url(&self, route: &str) -> String {
        format!("{}/admin/api/{route}", self.site)
    }

    fn bearer(&self) -> String {
        format!("Bearer {}", self.token)
    }

    fn json(&self, response: Result<Response<Body>, ureq::Error>) -> Result<Value> {
        serde_json::from_slice(&self.bytes(response)?)
            .map_err(|_| anyhow!("{} is not a Retick server", self.site))
    }

    fn bytes(&self, response: Result<Response<Body>, ureq::Error>) -> Result<Vec<u8>> {
        let bytes = self.body(response)?.with_config().limit(MAX_ANSWER_BYTES).read_to_vec();
        bytes.with_context(|| format!("the answer of {} broke off", self.site))
    }

    fn body(&self, response: Result<Response<Body>, ureq::Error>) -> Result<Body> {
        let site = &self.site;
        let response = response.map_err(|error| match error {
            ureq::Error::Io(error) if error.kind() == io::ErrorKind::InvalidData => {
                anyhow!("{site}: {error}")
            }
            error => {
                anyhow!("cannot reach {site} ({error}); start the server, or name it with --server")
            }
        })?;
        let status = response.status();
        let mut body = response.into_body();
        if status.is_success() {
            return Ok(body);
        }
        let answer: Value =
            serde_json::from_slice(&body.read_to_vec().unwrap_or_default()).unwrap_or_default();
        let why = answer["error"].as_str().with_context(|| match status.as_u16() {
            300..400 => format!("{site} points elsewhere ({status}); it may want https://"),
            413 | 502..=504 => format!("the proxy at {site} answered {status}"),
            _ => format!("{site} is not a Retick server: it answered {status}"),
        })?;
        let why = why.lines().map(|line| printable(line, 2000)).collect::<Vec<_>>().join("\n");
        match status {
            StatusCode::UNPROCESSABLE_ENTITY => Err(Refused(why).into()),
            _ => bail!(why),
        }
    }
}
