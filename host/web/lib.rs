//! The page's files.
//!
//! A release build embeds them. A debug build reads them from this folder at each request, so an
//! edit to the page needs only a reload.

use std::borrow::Cow;

#[derive(rust_embed::Embed)]
#[folder = "."]
struct Files;

/// The folder also holds this crate and the page's type declarations, which are not served.
const SERVED_EXTENSIONS: [&str; 5] = ["bin", "css", "html", "js", "svg"];

/// The script of the worker in which a page runs a match.
pub const WORKER: &str = "worker/main.js";

pub struct File {
    pub bytes: Cow<'static, [u8]>,
    /// Its SHA-256 hash.
    pub hash: [u8; 32],
}

/// The file at a path such as `style/base.css`.
pub fn file(path: &str) -> Option<File> {
    let (_, extension) = path.rsplit_once('.')?;
    if !SERVED_EXTENSIONS.contains(&extension) {
        return None;
    }
    Files::get(path).map(|file| File { hash: file.metadata.sha256_hash(), bytes: file.data })
}

/// Every file, with its path.
pub fn files() -> impl Iterator<Item = (Cow<'static, str>, File)> {
    Files::iter().filter_map(|path| file(&path).map(|file| (path, file)))
}

/// The page, run by another script than `main.js`.
pub fn index_with(script: &str) -> String {
    document("index.html").replacen("main.js", script, 1)
}

/// The admin's console.
pub fn admin_index() -> String {
    document("admin/index.html")
}

/// One of our documents, with a folder put before the addresses of its icon, styles and script.
pub fn with_files_in(folder: &str, document: &str) -> String {
    let moved = |line: &str| match line.trim_start().split(' ').next() {
        Some("<link") => line.replace("href=\"", &format!("href=\"{folder}")),
        Some("<script") => line.replace("src=\"", &format!("src=\"{folder}")),
        _ => line.to_owned(),
    };
    document.split_inclusive('\n').map(moved).collect()
}

fn document(path: &str) -> String {
    let file = file(path).expect("it is in this folder");
    String::from_utf8_lossy(&file.bytes).into_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_page_is_served() {
        assert!(super::file("style/base.css").is_some());
        for path in
            ["lib.rs", "Cargo.toml", "../../eslint.config.js", "style/../../../eslint.config.js"]
        {
            assert!(super::file(path).is_none(), "{path}");
        }
    }
}
