//! Tokens and names that nobody can guess.

/// A stream of secrets. It follows from a seed, so that a simulation can be run again.
pub(crate) struct Secrets(blake3::OutputReader);

impl Secrets {
    pub fn new(seed: [u8; 32]) -> Self {
        Self(blake3::Hasher::new_keyed(&seed).finalize_xof())
    }

    /// The next secret, of up to 64 hexadecimal digits.
    pub fn hex(&mut self, digits: usize) -> String {
        let mut bytes = [0; 32];
        self.0.fill(&mut bytes);
        blake3::Hash::from_bytes(bytes).to_hex()[..digits].into()
    }
}

/// Hashes compare in constant time, so that timing does not show how much of a guess is right.
pub(crate) fn hash(secret: &str) -> blake3::Hash {
    blake3::hash(secret.as_bytes())
}

pub(crate) fn are_equal(one: &str, other: &str) -> bool {
    hash(one) == hash(other)
}
