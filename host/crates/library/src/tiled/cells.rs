//! Unpacking the data of a tile layer. The crate would unpack any amount, and panics on too little.

use std::io::Read;

use super::element::Element;

/// Why a layer's data is refused. Each text goes on from the layer's name.
#[derive(Debug, thiserror::Error)]
pub enum CellsError {
    #[error("is stored as {0}; choose CSV or Base64 as the map's tile layer format")]
    Format(String),
    #[error("has `{0}` where a tile's number should be")]
    NotANumber(String),
    #[error("has damaged data: {0}")]
    Damaged(String),
    #[error("has data for only {found} of its {expected} tiles")]
    TooFew { found: usize, expected: usize },
    #[error("has data for more than its {expected} tiles")]
    TooMany { expected: usize },
}

/// The number of the tile in each cell, with its flips.
pub fn unpack(data: &Element, expected: usize) -> Result<Vec<u32>, CellsError> {
    // One more than expected is enough to know that there are too many.
    let most = expected + 1;
    let cells = match data.get("encoding") {
        Some("csv") => numbers(data.text.split(',').take(most))?,
        Some("base64") => from_base64(data, most)?,
        Some(other) => return Err(CellsError::Format(format!("`{other}`"))),
        None => numbers(data.children.iter().map(|tile| tile.get("gid").unwrap_or("0")))?,
    };
    match cells.len() {
        found if found < expected => Err(CellsError::TooFew { found, expected }),
        found if found > expected => Err(CellsError::TooMany { expected }),
        _ => Ok(cells),
    }
}

fn numbers<'a>(texts: impl Iterator<Item = &'a str>) -> Result<Vec<u32>, CellsError> {
    let parse = |text: &str| text.parse().map_err(|_| CellsError::NotANumber(text.into()));
    texts.map(str::trim).map(parse).collect()
}

fn from_base64(data: &Element, most: usize) -> Result<Vec<u32>, CellsError> {
    let damaged = |error: &dyn std::error::Error| CellsError::Damaged(error.to_string());
    let text: Vec<u8> = data.text.bytes().filter(|byte| !byte.is_ascii_whitespace()).collect();
    let packed = data_encoding::BASE64.decode(&text).map_err(|error| damaged(&error))?;
    let packed = &packed[..];
    let reader: Box<dyn Read> = match data.get("compression").unwrap_or_default() {
        "" => Box::new(packed),
        "zlib" => Box::new(flate2::bufread::ZlibDecoder::new(packed)),
        "gzip" => Box::new(flate2::bufread::GzDecoder::new(packed)),
        "zstd" => Box::new(zstd::Decoder::with_buffer(packed).map_err(|error| damaged(&error))?),
        other => return Err(CellsError::Format(format!("`{other}`"))),
    };
    let mut bytes = Vec::new();
    reader.take(4 * most as u64).read_to_end(&mut bytes).map_err(|error| damaged(&error))?;
    Ok(bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect())
}
