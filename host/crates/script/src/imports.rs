//! The host's side of the imports. The match answers them through [`World`].

use std::any::Any;

use retick_core::text::printable;
use wasmtime::component::{Linker, WasmStr};
use wasmtime::{Engine, StoreContextMut, Trap, format_err};

use crate::inspect::VERSION;
use crate::lines::MAX_LINE_BYTES;
use crate::rewrite::CHANGED;
use crate::sandbox::Context;
use crate::wit::log;
use crate::wit::players::{ControlState, Player};
use crate::wit::space::{Hit, Neighbour, Terrain};
use crate::wit::types::{Value, Vec2};

/// What any call to the host costs, in fuel: about its time in WebAssembly instructions.
const CALL_FUEL: u64 = 200;

/// Why a script was wrong to call an import. The call traps with this message.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ImportError(String);

impl ImportError {
    pub fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }
}

/// What an import returns.
pub type ImportResult<T> = Result<T, ImportError>;

/// Declares [`World`] with a method for each import, and `link_world`, which forwards to them.
macro_rules! world {
    ($($interface:literal {
        $(fn $name:ident($($argument:ident: $ty:ty),*) $(-> $result:ty)?;)*
    })*) => {
        /// A match, as one call of one system sees it. `wit/` documents each method.
        pub trait World: Any + Send {
            /// The fuel that the latest method's work was worth, besides the call itself.
            fn take_cost(&mut self) -> u64;
            $($(
                fn $name(&mut self, $($argument: $ty),*)
                    -> ImportResult<world!(@result $($result)?)>;
            )*)*
        }

        fn link_world(linker: &mut Linker<Context>) -> wasmtime::Result<()> {
            $(
                let path = format!("retick:rules/{}@{VERSION}", $interface);
                let mut interface = linker.instance(&path)?;
                $(interface.func_wrap(
                    &stringify!($name).replace('_', "-"),
                    |mut store: StoreContextMut<'_, Context>, ($($argument,)*): ($($ty,)*)| {
                        let world = store.data_mut().world.as_mut().ok_or_else(|| {
                            let name = stringify!($name);
                            format_err!("called `{}.{}` outside a frame", $interface, name)
                        })?;
                        let answer = world.$name($($argument),*).map_err(wasmtime::Error::msg);
                        let cost = world.take_cost();
                        charge(&mut store, cost)?;
                        // wasmtime takes results as a tuple.
                        answer$(.map(|answer: $result| (answer,)))?
                    },
                )?;)*
            )*
            Ok(())
        }
    };
    (@result) => { () };
    (@result $result:ty) => { $result };
}

world! {
    "context" {
        fn frame_ms() -> u32;
        fn seed() -> u64;
        fn parameter(parameter: u32) -> Value;
        fn retiring() -> bool;
    }
    "entities" {
        fn get(entity: u32, component: u32) -> Option<Vec<u32>>;
        fn all(component: u32) -> (Vec<u32>, Vec<u32>);
        fn set(entity: u32, component: u32, row: Vec<u32>);
        fn remove(entity: u32, component: u32);
        fn spawn() -> u32;
        fn despawn(entity: u32);
        fn exists(entity: u32) -> bool;
    }
    "history" {
        fn get_seen(seat: u32, entity: u32, component: u32) -> Option<Vec<u32>>;
        fn all_seen(seat: u32, component: u32) -> (Vec<u32>, Vec<u32>);
    }
    "effects" {
        fn post(effect: u32, row: Vec<u32>);
        fn pending(effect: u32) -> Vec<u32>;
        fn settle(effect: u32, rows: Vec<u32>);
        fn applied(effect: u32) -> Vec<u32>;
        fn emit(event: u32, row: Vec<u32>);
    }
    "space" {
        fn get_terrain() -> Terrain;
        fn raycast(start: Vec2, end: Vec2) -> Option<Hit>;
        fn within(centre: Vec2, radius: f32, component: u32, limit: u32) -> Vec<Neighbour>;
    }
    "players" {
        fn roster() -> Vec<Player>;
        fn control(seat: u32, control: u32) -> ControlState;
        fn operating(control: u32) -> Vec<u32>;
        fn drive(seat: u32, control: u32, state: ControlState);
    }
    "referee" {
        fn progress(fraction: f32);
        fn finish(ranks: Vec<u32>);
    }
}

/// A linker with everything that a rewritten script may import.
pub fn linker(engine: &Engine) -> wasmtime::Result<Linker<Context>> {
    let mut linker = Linker::new(engine);
    link_world(&mut linker)?;

    // The cost of a line does not depend on whether anyone reads it, and neither does the script's
    // memory.
    let mut log = linker.instance(&format!("retick:rules/log@{VERSION}"))?;
    log.func_wrap(
        "write",
        |mut store: StoreContextMut<'_, Context>, (level, message): (log::Level, WasmStr)| {
            let line = read_line(&mut store, &message)?;
            store.data_mut().lines.push(level.into(), line);
            Ok(())
        },
    )?;
    log.func_wrap(
        "print",
        |mut store: StoreContextMut<'_, Context>, (level, bytes): (log::Level, Vec<u8>)| {
            charge(&mut store, 16 * bytes.len() as u64)?;
            store.data_mut().lines.print(level.into(), &bytes);
            Ok(())
        },
    )?;
    log.func_wrap("panic", |mut store: StoreContextMut<'_, Context>, (message,): (WasmStr,)| {
        store.data_mut().panic = Some(read_line(&mut store, &message)?);
        Ok(())
    })?;

    // Only the module that `rewrite` appends calls this, so the slot is in range.
    linker.root().func_wrap(
        CHANGED,
        |mut store: StoreContextMut<'_, Context>, (slot, bits): (u32, u64)| {
            store.data_mut().globals[slot as usize] = bits;
            Ok(())
        },
    )?;
    Ok(linker)
}

/// Reads a message from the script's memory, makes it safe to log, and charges for both.
fn read_line(
    store: &mut StoreContextMut<'_, Context>,
    message: &WasmStr,
) -> wasmtime::Result<String> {
    let text = message.to_str(&*store)?;
    let line = printable(&text, MAX_LINE_BYTES);
    let len = text.len();
    charge(store, (len + 16 * line.len()) as u64)?;
    Ok(line)
}

/// Takes the host's work from the script's fuel, so that a loop of calls ends as soon as any other.
fn charge(store: &mut StoreContextMut<'_, Context>, cost: u64) -> wasmtime::Result<()> {
    let left = store.get_fuel()?.checked_sub(CALL_FUEL + cost).ok_or(Trap::OutOfFuel)?;
    store.set_fuel(left)
}

/// How much a script's log line matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LogLevel {
    /// Detail for finding a fault.
    Debug,
    /// Normal operation.
    Info,
    /// Something is wrong.
    Warn,
}

impl LogLevel {
    /// Passes a script's line on to `tracing`.
    #[doc(hidden)]
    pub fn log(self, source: impl std::fmt::Display, line: &str) {
        match self {
            Self::Debug => tracing::debug!(target: "script", "{source}: {line}"),
            Self::Info => tracing::info!(target: "script", "{source}: {line}"),
            Self::Warn => tracing::warn!(target: "script", "{source}: {line}"),
        }
    }
}

#[doc(hidden)]
impl From<log::Level> for LogLevel {
    fn from(level: log::Level) -> Self {
        match level {
            log::Level::Debug => Self::Debug,
            log::Level::Info => Self::Info,
            log::Level::Warn => Self::Warn,
        }
    }
}
