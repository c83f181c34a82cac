//! The secret that the admin's routes ask for.

use std::io;
use std::path::Path;

use axum::http::{HeaderMap, header};
use retick_core::disk::{read_within, write_durably};
use retick_core::text::decode;
use retick_core::toml_file::FileError;

use crate::{Config, ServerError};

/// In the data folder.
pub const TOKEN_FILE: &str = "admin-token";
const MIN_BYTES: usize = 16;
const MAX_FILE_BYTES: usize = 4096;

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
        write_durably(&path, format!("{token}\n").as_bytes())
            .map_err(|error| FileError::new(path.display(), error))?;
        tracing::info!("made the token for /admin and `retick admin`: {}", path.display());
        Ok(Self(blake3::hash(token.as_bytes())))
    }

    pub fn is_in(&self, headers: &HeaderMap) -> bool {
        let given = headers
            .get(header::AUTHORIZATION)
            .and_then(|value| value.to_str().ok()?.split_once(' '));
        given.is_some_and(|(scheme, token)| {
            scheme.eq_ignore_ascii_case("bearer") && blake3::hash(token.trim().as_bytes()) == self.0
        })
    }
}

/// Reads a token's file, which an admin may have written.
pub fn read_token(path: &Path) -> Result<String, FileError> {
    let bytes =
        read_within(path, MAX_FILE_BYTES).map_err(|error| FileError::new(path.display(), error))?;
    let text = decode(&bytes).map_err(|why| FileError::new(path.display(), why))?;
    let token = text.trim();
    if !(MIN_BYTES..=256).contains(&token.len())
        || !token.bytes().all(|byte| byte.is_ascii_graphic())
    {
        let rule = format!(
            "a token is {MIN_BYTES} to 256 ASCII characters without spaces; delete the file to get a new one"
        );
        return Err(FileError::new(path.display(), rule));
    }
    Ok(token.into())
}
