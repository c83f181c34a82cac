//! Sends each result to another program, signed as Standard Webhooks describes.
//!
//! The database is the only queue: it holds the results, and the number of the last one that the
//! receiver has taken. So results go in order, outlast a restart, and may come twice.

use std::convert::Infallible;
use std::error::Error;
use std::time::Duration;

use data_encoding::BASE64;
use prometheus_client::metrics::counter::Counter;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, StatusCode, redirect};
use retick_core::toml_file::FileError;
use retick_tls::trust::Trust;
use ring::hmac;
use serde_json::json;
use url::Url;

use crate::config::webhook::Settings;
use crate::storage::database::{Database, DatabaseError, PastResult, now_seconds};

/// The name of the setting that holds the number of the last result that was delivered.
const DELIVERED: &str = "webhook-delivered";

const POLL_INTERVAL: Duration = Duration::from_millis(500);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);
/// The wait after a failure doubles from the first to the longest.
const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(300);

pub(crate) struct Webhook {
    client: Client,
    url: Url,
    key: hmac::Key,
}

/// Why a result was not delivered. It never shows the URL, which may hold a secret.
#[derive(Debug, thiserror::Error)]
enum DeliveryError {
    #[error("the receiver answered {0}")]
    Refused(StatusCode),
    #[error("{}", root_cause(.0))]
    Unreachable(reqwest::Error),
    #[error(transparent)]
    Database(#[from] DatabaseError),
    #[error("the server has a bug")]
    Panicked,
}

impl Webhook {
    pub fn new(settings: &Settings) -> Result<Self, FileError> {
        // reqwest is built without a crypto provider, so it needs TLS settings even for plain HTTP.
        let trust = match settings.url.scheme() {
            "https" => Trust::new(settings.trust.as_deref())?,
            _ => Trust::nobody(),
        };
        let client = Client::builder()
            .tls_backend_preconfigured(trust.into_config())
            .no_proxy()
            // Results go only where the admin has said.
            .redirect(redirect::Policy::none())
            .timeout(REQUEST_TIMEOUT)
            .user_agent(concat!("Retick/", env!("CARGO_PKG_VERSION")))
            .build()
            .map_err(|error| FileError::new("webhook", error))?;
        let key = hmac::Key::new(hmac::HMAC_SHA256, &settings.secret);
        Ok(Self { client, url: settings.url.clone(), key })
    }

    /// A server's first webhook begins with the next result, and not with the whole history. This
    /// must come before the lobby can store one.
    pub fn mark_start(database: &Database) -> Result<(), DatabaseError> {
        if database.setting::<Option<i64>>(DELIVERED)?.is_none() {
            database.set(DELIVERED, &database.latest_result_number()?)?;
        }
        Ok(())
    }

    /// Delivers results for as long as the server runs. Without a webhook, it only waits.
    pub async fn run(webhook: Option<Self>, database: &Database, failures: &Counter) -> Infallible {
        let Some(webhook) = webhook else { return std::future::pending().await };
        let mut retry = FIRST_RETRY;
        loop {
            match webhook.deliver_next(database).await {
                Ok(true) => retry = FIRST_RETRY,
                Ok(false) => tokio::time::sleep(POLL_INTERVAL).await,
                Err(error) => {
                    failures.inc();
                    let seconds = retry.as_secs();
                    tracing::warn!(
                        "the webhook has failed, and is retried in {seconds} s: {error}"
                    );
                    tokio::time::sleep(retry).await;
                    retry = LONGEST_RETRY.min(2 * retry);
                }
            }
        }
    }

    /// Says whether there was a result to deliver.
    async fn deliver_next(&self, database: &Database) -> Result<bool, DeliveryError> {
        let next = |database: &Database| database.results_after(database.setting(DELIVERED)?, 1);
        let Some(result) = on_own_thread(database, next).await?.pop() else { return Ok(false) };
        self.post(&result).await?;
        on_own_thread(database, move |database| database.set(DELIVERED, &result.number)).await?;
        Ok(true)
    }

    async fn post(&self, result: &PastResult) -> Result<(), DeliveryError> {
        let id = &result.r#match;
        let body = json!({ "type": "match.result", "data": result }).to_string();
        let sent_at = now_seconds();
        let request = self
            .client
            .post(self.url.clone())
            .header(CONTENT_TYPE, "application/json")
            .header("webhook-id", id)
            .header("webhook-timestamp", sent_at)
            .header("webhook-signature", signature(&self.key, id, sent_at, &body))
            .body(body);
        let response = request.send().await;
        let response = response.map_err(|error| DeliveryError::Unreachable(error.without_url()))?;
        let status = response.status();
        if status.is_success() { Ok(()) } else { Err(DeliveryError::Refused(status)) }
    }
}

fn signature(key: &hmac::Key, id: &str, sent_at: u64, body: &str) -> String {
    let tag = hmac::sign(key, format!("{id}.{sent_at}.{body}").as_bytes());
    format!("v1,{}", BASE64.encode(tag.as_ref()))
}

/// The database's calls block.
async fn on_own_thread<T: Send + 'static>(
    database: &Database,
    work: impl FnOnce(&Database) -> Result<T, DatabaseError> + Send + 'static,
) -> Result<T, DeliveryError> {
    let database = database.clone();
    let outcome = tokio::task::spawn_blocking(move || work(&database)).await;
    Ok(outcome.map_err(|_| DeliveryError::Panicked)??)
}

/// The outer errors only say that the request failed.
fn root_cause<'a>(error: &'a (dyn Error + 'static)) -> &'a dyn Error {
    error.source().map_or(error, root_cause)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The example of Standard Webhooks.
    #[test]
    fn the_signature_is_the_standards() {
        let secret = BASE64.decode(b"MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw").unwrap();
        let key = hmac::Key::new(hmac::HMAC_SHA256, &secret);
        assert_eq!(
            signature(&key, "msg_p5jXN8AQM9LWM0D4loKWxJek", 1614265330, r#"{"test": 2432232314}"#),
            "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="
        );
    }
}
