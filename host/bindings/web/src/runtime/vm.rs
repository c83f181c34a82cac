//! A running guest. Its memories are not ours, so what it lends are copies.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;

use bumpalo::Bump;
use retick_runtime::marks::{self, BLOCK, HEADER_BYTES};
use retick_runtime::{Cause, Guest, Host, MAX_PARAMETERS, Trap, Vm};
use wasm_bindgen::JsValue;

use super::{exchange, js};

/// Copies are aligned like their originals, up to the size of this.
type Aligned = u128;

pub struct BrowserVm {
    guest: Arc<js::Guest>,
    import_arities: Arc<[usize]>,
    fuel: u64,
    /// The copies that have been lent for reading, since it was last borrowed mutably.
    read: Bump,
    /// The latest copy that was lent for writing, and its original until it is written back.
    lent: Vec<Aligned>,
    lent_from: Cell<Option<Original>>,
}

/// Bytes of a memory, counted from the start of its header.
#[derive(Clone, Copy)]
struct Original {
    memory: usize,
    address: usize,
    len: usize,
}

impl Original {
    /// Bytes at the addresses that the script uses.
    fn past_header(memory: usize, range: &Range<usize>) -> Self {
        Self { memory, address: HEADER_BYTES + range.start, len: range.len() }
    }

    /// Where the copy lies in its storage.
    fn place(self) -> Range<usize> {
        let start = self.address % size_of::<Aligned>();
        start..start + self.len
    }

    fn storage_len(self) -> usize {
        self.place().end.div_ceil(size_of::<Aligned>())
    }
}

impl BrowserVm {
    /// Creates the instances, and runs their start functions.
    pub fn start(
        guest: js::Guest,
        import_arities: Arc<[usize]>,
        host: &mut dyn Host,
        fuel: u64,
    ) -> Result<Self, Trap> {
        let mut vm = Self {
            guest: Arc::new(guest),
            import_arities,
            fuel,
            read: Bump::new(),
            lent: Vec::new(),
            lent_from: Cell::new(None),
        };
        vm.run(Some(host), js::Guest::start)?;
        Ok(vm)
    }

    /// Runs guest code that may call this host, or with `None` no host at all.
    fn run(
        &mut self,
        mut host: Option<&mut dyn Host>,
        code: impl FnOnce(&js::Guest) -> Result<(), JsValue>,
    ) -> Result<(), Trap> {
        self.prepare_for_guest();
        let guest = self.guest.clone();
        let mut host_trap = None;
        let mut answer = |import| {
            host_trap = match &mut host {
                Some(host) => self.answer(*host, import).err(),
                None => Some(Cause::ForbiddenImport.into()),
            };
            host_trap.is_none()
        };
        let result = exchange::with_answer(&mut answer, || code(&guest));
        let fuel = u64::try_from(exchange::fuel());
        self.fuel = fuel.unwrap_or(0);
        result.map_err(|error| match host_trap {
            Some(trap) => trap,
            None if fuel.is_err() => Cause::OutOfFuel.into(),
            None => Trap::new(js::describe(&error)),
        })
    }

    fn answer(&mut self, host: &mut dyn Host, import: usize) -> Result<(), Trap> {
        self.fuel = exchange::fuel().cast_unsigned();
        // They are copied, as the host may call the guest in turn.
        let arguments: [u64; MAX_PARAMETERS] = std::array::from_fn(exchange::value);
        let arguments = &arguments[..self.import_arities[import]];
        let result = host.call(import, self, arguments)?;
        exchange::set_value(0, result);
        self.prepare_for_guest();
        Ok(())
    }

    fn prepare_for_guest(&mut self) {
        self.write_back();
        self.read.reset();
        exchange::set_fuel(self.fuel);
    }

    /// Whoever borrowed the copy has finished with it, or this could not be called.
    fn write_back(&self) {
        if let Some(original) = self.lent_from.take() {
            let copy = &bytemuck::cast_slice(&self.lent)[original.place()];
            self.guest.write(original.memory, original.address, copy);
        }
    }

    fn lend(&mut self, original: Original) -> &mut [u8] {
        self.write_back();
        self.read.reset();
        if self.lent.len() < original.storage_len() {
            self.lent.resize(original.storage_len(), 0);
        }
        let copy = &mut bytemuck::cast_slice_mut(&mut self.lent)[original.place()];
        self.guest.read(original.memory, original.address, copy);
        self.lent_from.set(Some(original));
        copy
    }

    fn has(&self, memory: usize, range: &Range<usize>) -> bool {
        let len = self.guest.size(memory).checked_sub(HEADER_BYTES);
        range.start <= range.end && len.is_some_and(|len| range.end <= len)
    }
}

impl Guest for BrowserVm {
    fn call(
        &mut self,
        function: usize,
        arguments: &[u64],
        host: Option<&mut dyn Host>,
    ) -> Result<u64, Trap> {
        for (nth, bits) in arguments.iter().enumerate() {
            exchange::set_value(nth, *bits);
        }
        self.run(host, |guest| guest.call(function))?;
        Ok(exchange::value(0))
    }

    fn bytes(&self, memory: usize, range: Range<usize>) -> Option<&[u8]> {
        if !self.has(memory, &range) {
            return None;
        }
        self.write_back();
        let original = Original::past_header(memory, &range);
        let storage = self.read.alloc_slice_fill_copy::<Aligned>(original.storage_len(), 0);
        let copy = &mut bytemuck::cast_slice_mut(storage)[original.place()];
        self.guest.read(memory, original.address, copy);
        Some(copy)
    }

    fn bytes_mut(&mut self, memory: usize, range: Range<usize>) -> Option<&mut [u8]> {
        if !self.has(memory, &range) {
            return None;
        }
        // The marks may be what is lent.
        self.write_back();
        let marks = marks::covering(range.clone());
        self.guest.mark(memory, marks.start, marks.end);
        Some(self.unmarked_mut(memory, range))
    }

    fn fuel(&self) -> u64 {
        self.fuel
    }

    fn set_fuel(&mut self, fuel: u64) {
        self.fuel = fuel;
    }
}

impl Vm for BrowserVm {
    fn memory_len(&self, memory: usize) -> usize {
        self.guest.size(memory) - HEADER_BYTES
    }

    fn unmarked_mut(&mut self, memory: usize, range: Range<usize>) -> &mut [u8] {
        self.lend(Original::past_header(memory, &range))
    }

    fn marks(&mut self, memory: usize) -> &mut [u8] {
        self.lend(Original { memory, address: 0, len: self.memory_len(memory) / BLOCK + 1 })
    }

    fn grow(&mut self, memory: usize, pages: usize) -> Result<(), Trap> {
        self.guest.grow(memory, pages).map_err(|_| Cause::MemoryLimit.into())
    }

    fn global(&mut self, global: usize) -> u128 {
        // Only a vector reaches the second value.
        exchange::set_value(1, 0);
        self.guest.access_global(2 * global);
        u128::from(exchange::value(0)) | u128::from(exchange::value(1)) << 64
    }

    fn set_global(&mut self, global: usize, bits: u128) {
        exchange::set_value(0, bits as u64);
        exchange::set_value(1, (bits >> 64) as u64);
        self.guest.access_global(2 * global + 1);
    }
}
