//! Giving the fuzzer's bytes a structure that survives its mutations.

use serde::Serialize;
use serde::de::DeserializeOwned;

/// Parts are divided by this and not by their lengths, so that the fuzzer can lengthen one.
const SEPARATOR: &[u8] = b"\xfe--\xfe";

/// Splits an input into its parts. There is always at least one.
pub fn split(mut input: &[u8]) -> Vec<&[u8]> {
    let mut parts = Vec::new();
    while let Some(end) = input.windows(SEPARATOR.len()).position(|window| window == SEPARATOR) {
        parts.push(&input[..end]);
        input = &input[end + SEPARATOR.len()..];
    }
    parts.push(input);
    parts
}

/// The input that has these parts.
pub fn join(parts: &[Vec<u8>]) -> Vec<u8> {
    parts.join(SEPARATOR)
}

/// Reads values in postcard, one after another. A byte that begins none is skipped, so that one
/// mutation does not lose all that follows it.
pub fn decode_each<T: DeserializeOwned>(mut input: &[u8]) -> Vec<T> {
    let mut values = Vec::new();
    while !input.is_empty() {
        match postcard::take_from_bytes(input) {
            Ok((value, rest)) => {
                values.push(value);
                input = rest;
            }
            Err(_) => input = &input[1..],
        }
    }
    values
}

/// The input that has these values.
pub fn encode_each(values: &[impl Serialize]) -> Vec<u8> {
    values.iter().flat_map(encode).collect()
}

/// A value in postcard.
pub fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).unwrap()
}

/// Compresses with zstd, as fast as it goes.
pub fn compress(bytes: &[u8]) -> Vec<u8> {
    zstd::bulk::compress(bytes, 1).unwrap()
}

/// The first byte of an input says how the target is to read the rest.
pub fn with_mode(mode: u8, rest: &[u8]) -> Vec<u8> {
    [&[mode], rest].concat()
}
