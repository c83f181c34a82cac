//! The secret that the admin's routes ask for.

use std::path::Path;
use std::{fs, io};

use axum::http::{HeaderMap, header};

use crate::FileError;
use crate::server::identity::keep;
use crate::server::{Config, ServerError};

/// In the data folder.
pub const TOKEN_FILE: &str = "admin-token";
const MIN_BYTES: usize = 16;

/// Its hash, since hashes compare in constant time.
pub struct Token(blake3::Hash);

impl Token {
    /// The one in the data folder, which is made the first time.
    pub fn load(config: &Config) -> Result<Self, ServerError> {
        let path = config.data.join(TOKEN_FILE);
        if path.exists() {
            return Ok(Self(blake3::hash(read_token(&path)?.as_bytes())));
        }
        let mut random = [0; 32];
        getrandom::fill(&mut random).map_err(|error| io::Error::other(error.to_string()))?;
        let token = blake3::Hash::from(random).to_hex();
        match keep(&path, format!("{token}\n").as_bytes()) {
            Ok(()) => tracing::info!("made the token for /admin and `retick admin`: {}", path.display()),
            Err(error) => {
                tracing::warn!("nobody can use /admin, as its token cannot be kept: {}: {error}", path.display())
            }
        }
        Ok(Self(blake3::hash(token.as_bytes())))
    }

    pub fn is_in(&self, headers: &HeaderMap) -> bool {
        let given = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        given.is_some_and(|(scheme, token)| {
            scheme.eq_ignore_ascii_case("bearer") && blake3::hash(token.trim().as_bytes()) == self.0
        })
    }
}

/// Reads a token's file, which an admin may have written.
pub fn read_token(path: &Path) -> Result<String, FileError> {
    let text = fs::read_to_string(path).map_err(|error| FileError::new(path.display(), error))?;
    let token = text.trim_start_matches('\u{feff}').trim();
    if !(MIN_BYTES..=256).contains(&token.len()) || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        let rule =
            format!("a token is {MIN_BYTES} to 256 ASCII characters without spaces; delete the file to get a new one");
        return Err(FileError::new(path.display(), rule));
    }
    Ok(token.into())
}
