//! Serves an admin's own page from the folder of `http.page`, in place of the built-in one.
//!
//! The admin's console and the page for recordings still need the built-in files. Those move under
//! `/built-in/`, so that the folder's files may have any names.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use axum::Router;
use axum::extract::{self, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use tokio::task::spawn_blocking;

use super::page::{self, Assets};
use crate::config::PageFolder;

/// Only the page's author knows what it loads, and can restrict that in a `<meta>` element. This
/// has what hardly any page needs, and `frame-ancestors`, which such an element cannot set.
const POLICY: &str = "object-src 'none'; base-uri 'self'; frame-ancestors 'self'";

#[derive(Clone)]
struct OwnPage {
    folder: PathBuf,
    assets: Assets,
}

/// A file of the folder that has been opened.
struct OpenFile {
    file: File,
    length: u64,
    /// Changes when the file does.
    tag: String,
}

/// What takes the place of [`page::routes`].
pub(super) fn routes(folder: &PageFolder, assets: Assets) -> Router {
    let root =
        async |own_page, headers| serve(own_page, extract::Path(String::new()), headers).await;
    Router::new()
        .route("/", get(root))
        .route("/key", post(super::key_cookie::exchange))
        .route("/built-in/{*path}", get(built_in_file))
        .route("/admin/index.html", get(admin_console))
        .route("/{*path}", get(serve))
        .with_state(OwnPage { folder: folder.0.clone(), assets })
}

/// Replaces the page at `/watch` among these routes with one that finds the built-in files.
pub(super) fn with_replay_page(routes: Router) -> Router {
    let replay_page = async || {
        let html = retick_web::index_with("replay/page.js");
        page::html(retick_web::with_files_in("built-in/", &html))
    };
    Router::new().route("/watch", get(replay_page)).fallback_service(routes)
}

async fn admin_console() -> Response {
    page::html(retick_web::with_files_in("../built-in/admin/", &retick_web::admin_index()))
}

async fn built_in_file(extract::Path(path): extract::Path<String>, request: HeaderMap) -> Response {
    // A document would look for the server's routes under this folder.
    if path.ends_with(".html") {
        return page::not_found();
    }
    page::file(&path, &request)
}

async fn serve(
    State(own_page): State<OwnPage>,
    extract::Path(mut path): extract::Path<String>,
    request: HeaderMap,
) -> Response {
    // Bundlers write to `assets/` too, so that folder is shared with the matches' files.
    if let Some(asset) = path.strip_prefix("assets/").and_then(|hash| own_page.assets.get(hash)) {
        return asset;
    }
    if path.is_empty() || path.ends_with('/') {
        path += PageFolder::INDEX;
    }
    let content_type = content_type(&path);
    let Ok(Ok(OpenFile { file, length, tag })) =
        spawn_blocking(move || open(&own_page.folder, &path)).await
    else {
        return page::not_found();
    };

    if page::is_cached(&request, &tag) {
        let response = page::respond(&content_type, POLICY, "no-cache", ());
        return (StatusCode::NOT_MODIFIED, [(header::ETAG, tag)], response).into_response();
    }
    let response = page::respond(&content_type, POLICY, "no-cache", page::stream(file, length));
    ([(header::ETAG, tag), (header::CONTENT_LENGTH, length.to_string())], response).into_response()
}

fn content_type(path: &str) -> String {
    let media_type = mime_guess::from_path(path).first_or_octet_stream();
    if media_type.type_() == "text" {
        format!("{media_type}; charset=utf-8")
    } else {
        media_type.to_string()
    }
}

/// Opens a plain file that lies within the folder and is not hidden. `path` is a stranger's.
fn open(folder: &Path, path: &str) -> io::Result<OpenFile> {
    let refusal = || io::Error::from(io::ErrorKind::NotFound);
    if !path.split('/').all(is_public_name) {
        return Err(refusal());
    }
    // The folder is looked up each time, so an admin can point a link at a new release.
    let folder = folder.canonicalize()?;
    // A link may lead out of the folder, or to a hidden file. So may a short name on Windows.
    let real = folder.join(path).canonicalize()?;
    let within = real.strip_prefix(&folder).map_err(|_| refusal())?;
    let is_public = within.iter().all(|name| name.to_str().is_some_and(is_public_name));
    // This is asked before opening, as opening a named pipe would block.
    if !is_public || !real.is_file() {
        return Err(refusal());
    }

    let file = File::open(real)?;
    let metadata = file.metadata()?;
    let modified = metadata.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default();
    let length = metadata.len();
    Ok(OpenFile { file, length, tag: format!("\"{:x}-{length:x}\"", modified.as_nanos()) })
}

/// A dot begins `..` and hidden names. On Windows, `\` and `:` name folders, drives and streams.
fn is_public_name(name: &str) -> bool {
    !name.is_empty() && !name.starts_with('.') && !name.contains(['\\', ':'])
}
