//! Lifting values. Every address, length and discriminant here comes from the guest.

use std::cell::Cell;

use retick_core::text::size;
use retick_runtime::{Guest, Trap};

use super::{Encoding, Layout, Lift, Options};

/// The guest's memory, while the values of one call are lifted from it.
pub struct Source<'g> {
    guest: &'g dyn Guest,
    options: Options,
    /// The most bytes that the values may take in the host. Lists may overlap in the guest, so the
    /// size of its memory is no limit on that.
    limit_bytes: usize,
    spent_bytes: Cell<usize>,
}

impl<'g> Source<'g> {
    #[inline]
    pub fn new(guest: &'g dyn Guest, options: Options, limit_bytes: usize) -> Self {
        Self { guest, options, limit_bytes, spent_bytes: Cell::new(0) }
    }

    /// Lifts a value from the core values that it was flattened to.
    #[inline]
    pub fn lift_flat<T: Lift<'g>>(&self, values: &[u64]) -> Result<T, Trap> {
        T::lift(&mut Reader { source: self, input: Input::Flat(values), position: 0 })
    }

    /// Lifts the value that is at an address.
    #[inline]
    pub fn lift_at<T: Lift<'g>>(&self, address: u32) -> Result<T, Trap> {
        let bytes = self.array(address, 1, T::LAYOUT)?;
        T::lift(&mut Reader { source: self, input: Input::Memory(bytes), position: 0 })
    }

    /// The bytes of so many values in a row.
    #[inline]
    fn array(&self, address: u32, len: u32, layout: Layout) -> Result<&'g [u8], Trap> {
        let start = address as usize;
        if !start.is_multiple_of(layout.align) {
            return Err(misaligned(start, layout.align));
        }
        let bytes = (len as usize).saturating_mul(layout.size);
        let range = start..start.saturating_add(bytes);
        let found = self.options.memory.and_then(|memory| self.guest.bytes(memory, range));
        found.ok_or_else(|| out_of_bounds(start, bytes))
    }

    #[inline]
    fn spend(&self, bytes: usize) -> Result<(), Trap> {
        self.spent_bytes.set(self.spent_bytes.get().saturating_add(bytes));
        if self.spent_bytes.get() > self.limit_bytes {
            return Err(too_much(self.limit_bytes));
        }
        Ok(())
    }
}

/// Reads one value, part by part.
pub struct Reader<'a, 'g> {
    source: &'a Source<'g>,
    input: Input<'a>,
    /// An index into the input. Both kinds have been checked to be long enough for the value.
    position: usize,
}

#[derive(Clone, Copy)]
enum Input<'a> {
    Flat(&'a [u64]),
    Memory(&'a [u8]),
}

impl<'g> Reader<'_, 'g> {
    /// The bits of a number that takes `SIZE` bytes in memory. When flat, it has at least 32.
    #[inline]
    pub fn scalar<const SIZE: usize>(&mut self) -> u64 {
        let end = self.begin(Layout::scalar(SIZE));
        let bits = match self.input {
            Input::Flat(values) if SIZE == 8 => values[self.position],
            Input::Flat(values) => u64::from(values[self.position] as u32),
            Input::Memory(bytes) => {
                let mut word = [0; 8];
                word[..SIZE].copy_from_slice(&bytes[self.position..end]);
                u64::from_le_bytes(word)
            }
        };
        self.position = end;
        bits
    }

    /// Has `fields` read a record or a tuple, and then skips its padding.
    #[inline]
    pub fn record<T>(
        &mut self,
        layout: Layout,
        fields: impl FnOnce(&mut Self) -> Result<T, Trap>,
    ) -> Result<T, Trap> {
        let end = self.begin(layout);
        let value = fields(self)?;
        self.position = end;
        Ok(value)
    }

    /// Has `payload` read the case with the number that it is given, which is less than `cases`.
    #[inline]
    pub fn variant<T>(
        &mut self,
        layout: Layout,
        cases: usize,
        payload: impl FnOnce(&mut Self, usize) -> Result<T, Trap>,
    ) -> Result<T, Trap> {
        self.record(layout, |reader| {
            let case = reader.scalar::<1>();
            if case >= cases as u64 {
                return Err(no_such_case(case, cases));
            }
            // Every payload starts at the same place, whatever its own alignment.
            reader.begin(layout);
            payload(reader, case as usize)
        })
    }

    /// The address and the length of a list or a string.
    #[inline]
    pub fn address_and_len(&mut self) -> (u32, u32) {
        let address = self.scalar::<4>() as u32;
        let len = self.scalar::<4>() as u32;
        (address, len)
    }

    /// The bytes of a list's elements, which will take `host_bytes` each once they are lifted.
    #[inline]
    pub fn elements(
        &self,
        (address, len): (u32, u32),
        layout: Layout,
        host_bytes: usize,
    ) -> Result<&'g [u8], Trap> {
        let bytes = self.source.array(address, len, layout)?;
        self.source.spend((len as usize).saturating_mul(host_bytes))?;
        Ok(bytes)
    }

    /// A reader for one element of a list.
    #[inline]
    pub fn element<'b>(&'b self, bytes: &'b [u8]) -> Reader<'b, 'g> {
        Reader { source: self.source, input: Input::Memory(bytes), position: 0 }
    }

    pub fn encoding(&self) -> Encoding {
        self.source.options.encoding
    }

    /// Moves to where a value of this layout starts, and returns where it ends.
    #[inline]
    fn begin(&mut self, layout: Layout) -> usize {
        match self.input {
            Input::Flat(_) => self.position + layout.flat,
            Input::Memory(_) => {
                self.position = self.position.next_multiple_of(layout.align);
                self.position + layout.size
            }
        }
    }
}

#[cold]
pub fn misaligned(address: usize, align: usize) -> Trap {
    Trap::new(format!("gave the host the address {address:#x}, which is not aligned to {align}"))
}

#[cold]
pub fn out_of_bounds(address: usize, bytes: usize) -> Trap {
    Trap::new(format!("gave the host {bytes} bytes at {address:#x}, out of bounds of its memory"))
}

#[cold]
fn no_such_case(case: u64, cases: usize) -> Trap {
    Trap::new(format!("gave the host the discriminant {case} for a type of {cases} cases"))
}

#[cold]
fn too_much(limit_bytes: usize) -> Trap {
    Trap::new(format!("passed the host more than the limit of {}", size(limit_bytes)))
}
