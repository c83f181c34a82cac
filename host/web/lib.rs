//! The page's files.
//!
//! A release build embeds them. A debug build reads them from this folder at each request, so an
//! edit to the page needs only a reload.

use std::borrow::Cow;

#[derive(rust_embed::Embed)]
#[folder = "."]
struct Files;

/// The folder also holds this crate and the page's type declarations, which are not served.
const SERVED_EXTENSIONS: [&str; 4] = ["css", "html", "js", "svg"];

/// The file at a path such as `style/base.css`.
pub fn file(path: &str) -> Option<Cow<'static, [u8]>> {
    let (_, extension) = path.rsplit_once('.')?;
    if !SERVED_EXTENSIONS.contains(&extension) {
        return None;
    }
    Files::get(path).map(|file| file.data)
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
