//! Reading and writing numbers as bits, least significant first.

/// The error for bytes that are not a valid encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Malformed;

/// Appends bits to a buffer. The last byte is padded with zeros.
#[derive(Default)]
pub(super) struct Writer {
    bytes: Vec<u8>,
    /// In bits.
    length: usize,
}

impl Writer {
    /// Writes a flag, and returns it so that what it announces can follow in an `if`.
    pub(super) fn flag(&mut self, value: bool) -> bool {
        if self.length.is_multiple_of(8) {
            self.bytes.push(0);
        }
        self.bytes[self.length / 8] |= u8::from(value) << (self.length % 8);
        self.length += 1;
        value
    }

    pub(super) fn bits(&mut self, value: u32, width: u32) {
        for bit in 0..width {
            self.flag(value >> bit & 1 == 1);
        }
    }

    /// Writes an Elias gamma code: 1 bit for 0, 3 bits for 1 and 2, 5 bits up to 6.
    pub(super) fn count(&mut self, value: u32) {
        // The code has no form for 0, hence the shift by one. It is `width` zeros, then the leading
        // 1 bit of the number, then its other `width` bits.
        let shifted = u64::from(value) + 1;
        let width = shifted.ilog2();
        self.bits(0, width);
        self.flag(true);
        self.bits(shifted as u32, width);
    }

    pub(super) fn finish(self) -> Vec<u8> {
        self.bytes
    }
}

/// Reads what a [`Writer`] wrote.
pub(super) struct Reader<'a> {
    bytes: &'a [u8],
    /// In bits.
    position: usize,
}

impl<'a> Reader<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0 }
    }

    pub(super) fn flag(&mut self) -> Result<bool, Malformed> {
        let byte = self.bytes.get(self.position / 8).ok_or(Malformed)?;
        let value = byte >> (self.position % 8) & 1 == 1;
        self.position += 1;
        Ok(value)
    }

    pub(super) fn bits(&mut self, width: u32) -> Result<u32, Malformed> {
        let mut value = 0;
        for bit in 0..width {
            value |= u32::from(self.flag()?) << bit;
        }
        Ok(value)
    }

    /// Reads what [`Writer::count`] wrote, unless it is over the limit.
    pub(super) fn count(&mut self, limit: u32) -> Result<u32, Malformed> {
        let mut width = 0;
        while !self.flag()? {
            width += 1;
            if width > u32::BITS {
                return Err(Malformed);
            }
        }
        // This puts back the leading 1 bit, which ended the run of zeros.
        let value = (1 << width | u64::from(self.bits(width)?)) - 1;
        u32::try_from(value).ok().filter(|&value| value <= limit).ok_or(Malformed)
    }

    /// The whole bytes that have not been touched.
    pub(super) fn rest(self) -> &'a [u8] {
        &self.bytes[self.position.div_ceil(8)..]
    }
}

/// Interleaves the signs, so that numbers near zero become small ones.
pub(super) fn zigzag(value: i32) -> u32 {
    // The arithmetic shift gives all ones for a negative number: 0, -1, 1, -2 become 0, 1, 2, 3.
    (value << 1 ^ value >> 31).cast_unsigned()
}

pub(super) fn unzigzag(value: u32) -> i32 {
    (value >> 1).cast_signed() ^ -(value & 1).cast_signed()
}
