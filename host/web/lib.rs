//! The page's files.
//!
//! A release build embeds them. A debug build reads them from this folder at each request, so an
//! edit to the page needs only a reload.

use std::borrow::Cow;

#[derive(rust_embed::Embed)]
#[folder = "."]
#[include = "*.{html,css,js,svg}"]
struct Files;

/// The file at a path such as `style/base.css`.
pub fn file(path: &str) -> Option<Cow<'static, [u8]>> {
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
