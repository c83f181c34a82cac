//! The settings that the commands' HTTP clients share.

use reqwest::blocking::{Client, ClientBuilder};
use reqwest::redirect::Policy;
use retick_tls::trust::Trust;

/// A client that talks only to the host in a request's URL: it uses no proxy, and follows no
/// redirect.
pub(crate) fn direct(trust: Trust) -> ClientBuilder {
    // reqwest is built without a crypto provider, so it needs TLS settings even for plain HTTP.
    Client::builder()
        .tls_backend_preconfigured(trust.into_config())
        .no_proxy()
        .redirect(Policy::none())
}
