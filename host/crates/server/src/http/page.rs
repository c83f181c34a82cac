//! The routes that serve the page and the assets of its matches. They need no queue and no match.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::sync::{Arc, Weak};

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use data_encoding::HEXLOWER;
use parking_lot::RwLock;
use retick_core::content::{Content, ContentHash};
use retick_sim::Launch;
use tokio::task::spawn_blocking;

use super::headers;
use super::protocol::{AssetLink, media_type};

/// The page's Content-Security-Policy.
const PAGE_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self' blob:; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

/// Only the worker may compile WebAssembly. `https:` is for WebTransport, whose host and port the
/// lobby or a node names.
const WORKER_POLICY: &str =
    "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; connect-src 'self' https:";

/// Assets come from mods. An SVG that is opened on its own must not run script as this site.
const ASSET_POLICY: &str = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:";

const DOWNLOAD_PIECE_BYTES: u64 = 64 << 10;

/// `/`, the files that it loads, `/key` and `/assets/HASH`.
pub fn routes(assets: Assets) -> Router {
    Router::new()
        .route("/", get(async |request: HeaderMap| file("index.html", &request)))
        .route("/key", post(super::key_cookie::exchange))
        .route("/assets/{hash}", get(asset))
        .route(
            "/{*path}",
            get(async |Path(path): Path<String>, request: HeaderMap| file(&path, &request)),
        )
        .with_state(assets)
}

/// The images and sounds that may be fetched. Clones share them.
#[derive(Clone, Default)]
pub struct Assets(Arc<RwLock<HashMap<ContentHash, Asset>>>);

struct Asset {
    content_type: &'static str,
    /// One for each `Content` that it was published from. They are weak, so that serving an asset
    /// does not keep it alive.
    copies: Vec<Weak<[u8]>>,
}

impl Assets {
    /// Serves a match's assets for as long as its content is kept, and says where.
    pub fn publish(&self, launch: &Launch, content: &Content) -> Vec<AssetLink> {
        self.sweep();
        let mut served = self.0.write();
        let links = AssetLink::all(launch);
        for &AssetLink { hash, content_type, .. } in &links {
            let Some(bytes) = content.get(hash) else { continue };
            let copy = Arc::downgrade(bytes);
            let asset = served.entry(hash).or_insert(Asset { content_type, copies: Vec::new() });
            if !asset.copies.iter().any(|known| known.ptr_eq(&copy)) {
                asset.copies.push(copy);
            }
        }
        links
    }

    /// Forgets the assets whose content has gone. Until then their memory is held, though it cannot
    /// be read.
    pub fn sweep(&self) {
        self.0.write().retain(|_, asset| {
            asset.copies.retain(|copy| copy.strong_count() > 0);
            !asset.copies.is_empty()
        });
    }

    /// The response for the asset with this hash.
    pub fn get(&self, hash: &str) -> Option<Response> {
        let served = self.0.read();
        let Asset { content_type, copies } = served.get(&hash.parse().ok()?)?;
        let bytes = copies.iter().find_map(Weak::upgrade)?;
        // The address has the hash in it, so what is there never changes.
        Some(respond(
            content_type,
            ASSET_POLICY,
            "public, max-age=31536000, immutable",
            Bytes::from_owner(bytes),
        ))
    }
}

async fn asset(State(assets): State<Assets>, Path(hash): Path<String>) -> Response {
    let missing =
        || (StatusCode::NOT_FOUND, "No match here has an asset with that hash.\n").into_response();
    assets.get(&hash).unwrap_or_else(missing)
}

/// The page, run by another script than `main.js`.
pub fn index_with(script: &str) -> Response {
    html(retick_web::index_with(script))
}

/// One of the built-in documents.
pub(super) fn html(document: String) -> Response {
    respond("text/html; charset=utf-8", PAGE_POLICY, "no-cache", document)
}

pub(super) fn not_found() -> Response {
    (StatusCode::NOT_FOUND, "There is no such page.\n").into_response()
}

/// The next `length` bytes of a file, as a download that is streamed and not held in memory.
pub fn attachment(file: File, length: u64) -> Response {
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream"),
        (header::CONTENT_DISPOSITION, "attachment"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    (headers, [(header::CONTENT_LENGTH, length.to_string())], stream(file, length)).into_response()
}

/// The next `length` bytes of a file, read as the client takes them.
pub(super) fn stream(file: File, length: u64) -> Body {
    let read = |mut file: io::Take<File>| {
        let mut piece = Vec::new();
        let length = file.by_ref().take(DOWNLOAD_PIECE_BYTES).read_to_end(&mut piece)?;
        io::Result::Ok((length > 0).then_some((piece, file)))
    };
    let pieces = futures_util::stream::try_unfold(file.take(length), move |file| async move {
        spawn_blocking(move || read(file)).await.map_err(io::Error::other)?
    });
    Body::from_stream(pieces)
}

/// One of the page's own files. A browser asks again at each load, and is sent it only if it has
/// changed.
pub(super) fn file(path: &str, request: &HeaderMap) -> Response {
    let Some(file) = retick_web::file(path) else { return not_found() };
    let content_type = match extension(path) {
        "html" => "text/html; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "js" => "text/javascript; charset=utf-8",
        _ => media_type(path).unwrap_or("application/octet-stream"),
    };
    let policy = if path == retick_web::WORKER { WORKER_POLICY } else { PAGE_POLICY };
    let tag = format!("\"{}\"", HEXLOWER.encode(&file.hash[..16]));
    let (status, body) = match is_cached(request, &tag) {
        true => (StatusCode::NOT_MODIFIED, Bytes::new()),
        false => (StatusCode::OK, Bytes::from_owner(file.bytes)),
    };
    (status, [(header::ETAG, tag)], respond(content_type, policy, "no-cache", body)).into_response()
}

/// Whether the client has the version of a file that has this tag.
pub(super) fn is_cached(request: &HeaderMap, tag: &str) -> bool {
    // A proxy that compresses the file puts `W/` before its tag.
    headers::text(request, "if-none-match").is_some_and(|tags| tags.contains(tag))
}

pub(super) fn respond(
    content_type: &str,
    policy: &'static str,
    caching: &'static str,
    body: impl IntoResponse,
) -> Response {
    let headers = [
        (header::CONTENT_TYPE, content_type),
        (header::CONTENT_SECURITY_POLICY, policy),
        (header::CACHE_CONTROL, caching),
        // A code in the page's address would otherwise go with each of its requests, and into a
        // proxy's log.
        (header::REFERRER_POLICY, "strict-origin"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    (headers, body).into_response()
}

fn extension(name: &str) -> &str {
    name.rsplit_once('.').map_or("", |(_, extension)| extension)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_asset_is_forgotten_with_its_last_copy() {
        let assets = Assets::default();
        let hash = ContentHash::of(b"image");
        let mut copies: Vec<Arc<[u8]>> = vec![b"image"[..].into(), b"image"[..].into()];
        let asset = Asset {
            content_type: "image/png",
            copies: copies.iter().map(Arc::downgrade).collect(),
        };
        assets.0.write().insert(hash, asset);
        for left in [Some(1), None] {
            copies.pop();
            assets.sweep();
            assert_eq!(assets.0.read().get(&hash).map(|asset| asset.copies.len()), left);
            assert_eq!(assets.get(&hash.to_string()).is_some(), left.is_some());
        }
    }
}
