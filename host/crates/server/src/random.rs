//! Secrets from the system's random numbers.

use std::io;

pub(crate) fn bytes<const N: usize>() -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|error| {
        io::Error::other(format!("the system gives no random numbers: {error}"))
    })?;
    Ok(bytes)
}

/// A secret, or a name that cannot be guessed, of up to 32 hexadecimal digits.
pub fn random_word(digits: usize) -> io::Result<String> {
    Ok(data_encoding::HEXLOWER.encode(&bytes::<16>()?)[..digits].into())
}
