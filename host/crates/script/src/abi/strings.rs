//! How strings cross, in the encoding that the guest has chosen.
//!
//! The ABI prescribes the sizes that are allocated on the way, including the guesses that turn out
//! too large. So the steps below cannot be shortened.

use std::borrow::Cow;

use retick_runtime::Trap;

use super::{Layout, Lift, Lower, Reader, Type, WitType, Writer};

/// In [`Encoding::Latin1OrUtf16`], the bit of a length that marks UTF-16.
const UTF16_MARK: u32 = 1 << 31;

#[derive(Clone, Copy)]
pub enum Encoding {
    Utf8,
    Utf16,
    /// Each string is in Latin-1 if it can be.
    Latin1OrUtf16,
}

impl WitType for str {
    const TYPE: Type = Type::String;
    const LAYOUT: Layout = Layout::SLICE;
}

impl Lower for str {
    fn lower(&self, writer: &mut Writer<'_>) -> Result<(), Trap> {
        let (address, len) = match writer.encoding() {
            Encoding::Utf8 => {
                let address = writer.allocate(self.len(), 1)?;
                writer.write(address, self.as_bytes())?;
                (address, self.len())
            }
            Encoding::Utf16 => lower_utf16(self, writer, (0, 0))?,
            Encoding::Latin1OrUtf16 => lower_latin1_or_utf16(self, writer)?,
        };
        writer.address_and_len(address, len)
    }
}

/// Replaces a block by one that holds the text. Returns its address and the number of code units.
fn lower_utf16(
    text: &str,
    writer: &mut Writer<'_>,
    old_block: (usize, usize),
) -> Result<(usize, usize), Trap> {
    let units: Vec<u16> = text.encode_utf16().collect();
    let guess = 2 * text.len();
    let address = writer.reallocate(old_block, guess, 2)?;
    writer.write(address, bytemuck::cast_slice(&units))?;
    Ok((shrink(writer, (address, guess), 2 * units.len())?, units.len()))
}

fn lower_latin1_or_utf16(text: &str, writer: &mut Writer<'_>) -> Result<(usize, usize), Trap> {
    let latin1: Vec<u8> = text.chars().map_while(|character| character.try_into().ok()).collect();
    let address = writer.allocate(text.len(), 2)?;
    writer.write(address, &latin1)?;
    let block = (address, text.len());
    if latin1.len() == text.chars().count() {
        return Ok((shrink(writer, block, latin1.len())?, latin1.len()));
    }
    let (address, units) = lower_utf16(text, writer, block)?;
    Ok((address, units | UTF16_MARK as usize))
}

/// Gives back the end of a block, if it is longer than `bytes`. Returns its new address.
fn shrink(writer: &mut Writer<'_>, block: (usize, usize), bytes: usize) -> Result<usize, Trap> {
    let (address, old_bytes) = block;
    if bytes < old_bytes { writer.reallocate(block, bytes, 2) } else { Ok(address) }
}

impl<'g> Lift<'g> for Cow<'g, str> {
    fn lift(reader: &mut Reader<'_, 'g>) -> Result<Self, Trap> {
        let (address, len) = reader.address_and_len();
        match reader.encoding() {
            Encoding::Utf8 => {
                let bytes = reader.elements((address, len), Layout::scalar(1), 1)?;
                str::from_utf8(bytes).map(Cow::Borrowed).map_err(not_text)
            }
            Encoding::Utf16 => lift_utf16(reader, address, len),
            Encoding::Latin1OrUtf16 if len & UTF16_MARK != 0 => {
                lift_utf16(reader, address, len - UTF16_MARK)
            }
            Encoding::Latin1OrUtf16 => {
                let layout = Layout { align: 2, ..Layout::scalar(1) };
                let bytes = reader.elements((address, len), layout, 1)?;
                Ok(bytes.iter().copied().map(char::from).collect())
            }
        }
    }
}

impl<'g> Lift<'g> for String {
    fn lift(reader: &mut Reader<'_, 'g>) -> Result<Self, Trap> {
        Cow::<str>::lift(reader).map(Cow::into_owned)
    }
}

fn lift_utf16<'g>(reader: &Reader<'_, 'g>, address: u32, len: u32) -> Result<Cow<'g, str>, Trap> {
    let bytes = reader.elements((address, len), Layout::scalar(2), 2)?;
    String::from_utf16(bytemuck::cast_slice(bytes)).map(Cow::Owned).map_err(not_text)
}

fn not_text(error: impl std::fmt::Display) -> Trap {
    Trap::new(format!("gave the host a string that is not valid: {error}"))
}
