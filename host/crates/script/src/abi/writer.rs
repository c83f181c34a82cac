//! Lowering values. Addresses come from the guest, so each is checked before it is written to.

use retick_runtime::{Guest, Trap};

use super::reader::{misaligned, out_of_bounds};
use super::{Encoding, Layout, Lower, Options};

/// Writes one value, part by part.
pub struct Writer<'a> {
    guest: &'a mut dyn Guest,
    options: Options,
    /// The core values to fill, or `None` to write to the guest's memory.
    flat: Option<&'a mut [u64]>,
    /// An index into `flat`, or else an address.
    position: usize,
}

impl Writer<'_> {
    /// Flattens a value into core values, which must be zeros.
    #[inline]
    pub fn lower_flat(
        guest: &mut dyn Guest,
        options: Options,
        value: &impl Lower,
        flat: &mut [u64],
    ) -> Result<(), Trap> {
        value.lower(&mut Writer { guest, options, flat: Some(flat), position: 0 })
    }

    /// Stores a value at an address that the guest has chosen.
    #[inline]
    pub fn lower_at<T: Lower>(
        guest: &mut dyn Guest,
        options: Options,
        value: &T,
        address: u32,
    ) -> Result<(), Trap> {
        let mut writer = Writer { guest, options, flat: None, position: address as usize };
        writer.check(address as usize, T::LAYOUT.size, T::LAYOUT.align)?;
        value.lower(&mut writer)
    }

    /// Writes a number that takes `SIZE` bytes in memory.
    #[inline]
    pub fn scalar<const SIZE: usize>(&mut self, bits: u64) -> Result<(), Trap> {
        let end = self.begin(Layout::scalar(SIZE));
        match &mut self.flat {
            Some(values) => values[self.position] = bits,
            None => self.write(self.position, &bits.to_le_bytes()[..SIZE])?,
        }
        self.position = end;
        Ok(())
    }

    /// Has `fields` write a record or a tuple, and then skips its padding.
    #[inline]
    pub fn record(
        &mut self,
        layout: Layout,
        fields: impl FnOnce(&mut Self) -> Result<(), Trap>,
    ) -> Result<(), Trap> {
        let end = self.begin(layout);
        fields(self)?;
        self.position = end;
        Ok(())
    }

    /// Writes the case with this number.
    #[inline]
    pub fn variant(&mut self, layout: Layout, case: u8, payload: &impl Lower) -> Result<(), Trap> {
        self.record(layout, |writer| {
            writer.scalar::<1>(case.into())?;
            // Every payload starts at the same place, whatever its own alignment.
            writer.begin(layout);
            payload.lower(writer)
        })
    }

    /// Writes the address and the length of a list or a string.
    #[inline]
    pub fn address_and_len(&mut self, address: usize, len: usize) -> Result<(), Trap> {
        let end = self.begin(Layout::SLICE);
        match &mut self.flat {
            Some(values) => {
                values[self.position..end].copy_from_slice(&[address as u64, len as u64])
            }
            None => self.write(self.position, bytemuck::bytes_of(&[address as u32, len as u32]))?,
        }
        self.position = end;
        Ok(())
    }

    /// A writer for the elements of a list, from this address on.
    #[inline]
    pub fn elements(&mut self, address: usize) -> Writer<'_> {
        Writer { guest: self.guest, options: self.options, flat: None, position: address }
    }

    /// Asks the guest's allocator for a block, and returns its address. It is asked for an empty
    /// one too.
    #[inline]
    pub fn allocate(&mut self, bytes: usize, align: usize) -> Result<usize, Trap> {
        self.reallocate((0, 0), bytes, align)
    }

    /// As [`allocate`](Self::allocate), in place of the block with this address and size.
    pub fn reallocate(
        &mut self,
        (old_address, old_bytes): (usize, usize),
        bytes: usize,
        align: usize,
    ) -> Result<usize, Trap> {
        let realloc = self.options.realloc.ok_or_else(|| Trap::new("has no allocator"))?;
        if i32::try_from(bytes).is_err() {
            return Err(Trap::new(format!("cannot be given {bytes} bytes at once")));
        }
        let arguments = [old_address, old_bytes, align, bytes].map(|number| number as u64);
        let address = self.guest.call(realloc, &arguments, None)? as u32 as usize;
        self.check(address, bytes, align)?;
        Ok(address)
    }

    /// Copies bytes to the guest's memory.
    #[inline]
    pub fn write(&mut self, address: usize, bytes: &[u8]) -> Result<(), Trap> {
        self.bytes_mut(address, bytes.len())?.copy_from_slice(bytes);
        Ok(())
    }

    pub fn encoding(&self) -> Encoding {
        self.options.encoding
    }

    #[inline]
    fn check(&mut self, address: usize, bytes: usize, align: usize) -> Result<(), Trap> {
        // An alignment is a power of two, and a mask is faster than a division.
        if address & (align - 1) != 0 {
            return Err(misaligned(address, align));
        }
        self.bytes_mut(address, bytes).map(drop)
    }

    #[inline]
    fn bytes_mut(&mut self, address: usize, bytes: usize) -> Result<&mut [u8], Trap> {
        let range = address..address.saturating_add(bytes);
        let found = self.options.memory.and_then(|memory| self.guest.bytes_mut(memory, range));
        found.ok_or_else(|| out_of_bounds(address, bytes))
    }

    /// Moves to where a value of this layout starts, and returns where it ends.
    #[inline]
    fn begin(&mut self, layout: Layout) -> usize {
        if self.flat.is_some() {
            return self.position + layout.flat;
        }
        self.position = self.position.next_multiple_of(layout.align);
        self.position + layout.size
    }
}
