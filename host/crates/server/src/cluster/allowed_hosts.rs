//! The hosts to which the page's Content-Security-Policy lets it open a WebSocket.

use std::collections::BTreeSet;
use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderValue, Uri, header};
use axum::middleware::map_response_with_state;
use axum::response::Response;
use parking_lot::Mutex;

const OWN: &str = "connect-src 'self'";

/// By default nginx takes 4 KiB for the whole head of an answer.
const MAX_BYTES: usize = 3000;

/// The hosts of the present nodes, as sources for the policy. A page that was loaded before its
/// match's node appeared reloads itself. Clones share them.
#[derive(Clone, Default)]
pub struct NodeHosts(Arc<Mutex<String>>);

impl NodeHosts {
    pub fn set<'a>(&self, urls: impl Iterator<Item = &'a str>) {
        *self.0.lock() = sources(urls);
    }

    /// Adds them to the policy of these routes.
    pub fn allow(&self, page: Router) -> Router {
        page.layer(map_response_with_state(self.clone(), widen))
    }
}

async fn widen(State(hosts): State<NodeHosts>, mut response: Response) -> Response {
    if let Some(policy) = response.headers_mut().get_mut(header::CONTENT_SECURITY_POLICY)
        && let Ok(text) = policy.to_str()
        && let Ok(wider) =
            HeaderValue::try_from(text.replace(OWN, &format!("{OWN}{}", hosts.0.lock())))
    {
        *policy = wider;
    }
    response
}

/// The policy's sources for these URLs, each after a space. The scheme alone stands for what a
/// policy cannot name: an IPv6 address, or too many hosts.
fn sources<'a>(urls: impl Iterator<Item = &'a str>) -> String {
    let source = |uri: Uri| {
        let scheme = uri.scheme_str().filter(|scheme| ["ws", "wss"].contains(scheme))?;
        let host = uri.host()?;
        // The URL comes from a node, and must not be able to add a directive to the policy.
        let is_name =
            host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-.".contains(&byte));
        Some(if is_name { format!(" {scheme}://{host}:*") } else { format!(" {scheme}:") })
    };
    let sources: BTreeSet<_> = urls.filter_map(|url| source(url.parse().ok()?)).collect();
    let all = String::from_iter(sources);
    if all.len() <= MAX_BYTES { all } else { " ws: wss:".into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_adds_its_host_and_nothing_else() {
        let of = |urls: &[&str]| sources(urls.iter().copied());
        assert_eq!(of(&[]), "");
        assert_eq!(
            of(&["wss://b.test/ws", "ws://a.test:1/x/ws", "ws://a.test:2/ws"]),
            " ws://a.test:* wss://b.test:*"
        );
        assert_eq!(of(&["wss://[::1]:1/ws", "ws://a; script-src *", "https://a.test/"]), " wss:");
        let many: Vec<_> = (0..200).map(|number| format!("wss://node-{number}.test/ws")).collect();
        assert_eq!(sources(many.iter().map(String::as_str)), " ws: wss:");
    }
}
