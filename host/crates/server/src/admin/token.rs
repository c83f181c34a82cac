//! The secret that the admin's routes ask for.

use std::io;
use std::path::Path;

use axum::http::{HeaderMap, header};
use retick_core::disk::{read_within, write_durably};
use retick_core::text::decode;
use retick_core::toml_file::FileError;

use crate::{Config, ServerError};

/// The name of the token's file in the data folder.
pub const TOKEN_FILE: &str = "admin-token";
const MIN_BYTES: usize = 16;
const MAX_BYTES: usize = 256;
const MAX_FILE_BYTES: usize = 4096;

/// The admin's token. Only its hash is kept, since BLAKE3 hashes compare in constant time.
pub(crate) struct Token(blake3::Hash);

impl Token {
    /// Reads the token from the data folder, or makes one there if there is none.
    pub(crate) fn load(config: &Config) -> Result<Self, ServerError> {
        let path = config.data.join(TOKEN_FILE);
        if path.exists() {
            return Ok(Self::of(&read_token(&path)?));
        }
        let mut random = [0; 32];
        getrandom::fill(&mut random).map_err(|error| io::Error::other(error.to_string()))?;
        // Nothing is hashed here: `Hash` only writes the bytes as hexadecimal.
        let token = blake3::Hash::from(random).to_hex();
        write_durably(&path, format!("{token}\n").as_bytes())
            .map_err(|error| FileError::new(path.display(), error))?;
        tracing::info!("made the token for /admin and `retick admin`: {}", path.display());
        Ok(Self::of(&token))
    }

    fn of(token: &str) -> Self {
        Self(blake3::hash(token.as_bytes()))
    }

    /// Whether the headers have this token as `Authorization: Bearer TOKEN`.
    pub(crate) fn is_in(&self, headers: &HeaderMap) -> bool {
        let value = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
        let Some((scheme, token)) = value.and_then(|value| value.split_once(' ')) else {
            return false;
        };
        scheme.eq_ignore_ascii_case("bearer") && blake3::hash(token.trim().as_bytes()) == self.0
    }
}

/// Reads a token's file.
pub fn read_token(path: &Path) -> Result<String, FileError> {
    let bytes =
        read_within(path, MAX_FILE_BYTES).map_err(|error| FileError::new(path.display(), error))?;
    // An admin may have written it in an editor that adds a byte order mark or a line ending.
    let text = decode(&bytes).map_err(|why| FileError::new(path.display(), why))?;
    let token = text.trim();
    let is_valid = (MIN_BYTES..=MAX_BYTES).contains(&token.len())
        && token.bytes().all(|byte| byte.is_ascii_graphic());
    if !is_valid {
        let rule = format!(
            "a token is {MIN_BYTES} to {MAX_BYTES} ASCII characters without spaces; delete the \
             file to get a new one"
        );
        return Err(FileError::new(path.display(), rule));
    }
    Ok(token.into())
}
