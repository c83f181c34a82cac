//! The host's side of a script's imports. The match answers most of them, through [`World`].

mod log;
mod wasi;

use retick_runtime::{Cause, Guest, Host, Trap};

use crate::abi::{ImportCall, Options, Signature};
use crate::wit::{
    LOG_IMPORTS, LogGlue, TEST_MATCH_IMPORTS, TestMatch, TestMatchGlue, WORLD_IMPORTS, World,
    WorldGlue,
};
pub use log::{LogLevel, Logger};
pub use wasi::WasiState;
use wasi_wit::{WASI_IMPORTS, WasiGlue};

/// What is generated from `wit/wasi.wit`.
pub mod wasi_wit {
    include!(concat!(env!("OUT_DIR"), "/wasi.rs"));
}

/// What any call to the host costs, in fuel: about its time in WebAssembly instructions.
const CALL_FUEL: u64 = 200;

/// Why a script was wrong to call an import. The call traps with this message.
pub type ImportError = Trap;

/// What an import returns.
pub type ImportResult<T> = Result<T, ImportError>;

/// Something that answers imports, and whose work the script pays for.
pub trait Metered {
    /// The fuel that the latest import's work was worth, besides the call itself.
    fn take_cost(&mut self) -> u64;
}

/// One of the functions that a script's core modules are given.
pub enum HostFunction {
    Import {
        signature: &'static Signature,
        glue: Glue,
        options: Options,
    },
    /// A function of WASI, by name, that needs files or a network.
    Unanswered(String),
    /// A built-in for asynchronous tasks.
    Asynchronous,
    /// Copies UTF-8 from one part of a composed component to another, by the index of each memory.
    CopyString {
        from: usize,
        to: usize,
    },
    /// An adapter between two parts has refused a call. This explains the code that it gives.
    AdapterTrap(fn(u8) -> Trap),
    /// Returns the handle that is its first argument.
    PassHandle,
    Nothing,
}

/// The generated code that lifts an import's arguments, has it answered, and lowers the result.
#[derive(Clone, Copy)]
pub enum Glue {
    World(WorldGlue),
    Log(LogGlue),
    Test(TestMatchGlue),
    Wasi(WasiGlue),
}

/// The function with this name in an interface, which has the form `PACKAGE/INTERFACE`.
pub fn find_import(interface: &str, name: &str) -> Option<(&'static Signature, Glue)> {
    let world = WORLD_IMPORTS.iter().map(|(signature, glue)| (signature, Glue::World(*glue)));
    let log = LOG_IMPORTS.iter().map(|(signature, glue)| (signature, Glue::Log(*glue)));
    let test = TEST_MATCH_IMPORTS.iter().map(|(signature, glue)| (signature, Glue::Test(*glue)));
    let wasi = WASI_IMPORTS.iter().map(|(signature, glue)| (signature, Glue::Wasi(*glue)));
    world.chain(log).chain(test).chain(wasi).find(|(signature, _)| {
        interface.split_once('/') == Some((signature.package, signature.interface))
            && name == signature.name
    })
}

/// Answers the imports during one call into a script.
pub struct Imports<'a, 'w> {
    pub functions: &'a [HostFunction],
    /// The match, during a frame.
    pub world: Option<&'a mut (dyn World + 'w)>,
    /// The match of a unit test, while that runs.
    pub test_match: Option<&'a mut (dyn TestMatch + 'w)>,
    pub logger: &'a mut Logger,
    pub wasi: &'a mut WasiState,
    /// The most that one import may be given, or be asked for.
    pub limit_bytes: usize,
}

impl Host for Imports<'_, '_> {
    fn call(
        &mut self,
        function: usize,
        guest: &mut dyn Guest,
        arguments: &[u64],
    ) -> Result<u64, Trap> {
        let (result, cost) = match &self.functions[function] {
            HostFunction::Import { signature, glue, options } => {
                let limit_bytes = self.limit_bytes;
                let mut call = ImportCall { guest, options: *options, arguments, limit_bytes };
                self.answer(signature, *glue, &mut call)?
            }
            HostFunction::Unanswered(name) => {
                return Err(Trap::new(format!(
                    "called `{name}`, but scripts have no files or network"
                )));
            }
            HostFunction::Asynchronous => {
                return Err(Trap::new(
                    "began an asynchronous task, but a call must finish at once",
                ));
            }
            HostFunction::CopyString { from, to } => {
                (0, copy_string(guest, *from, *to, arguments)?)
            }
            HostFunction::AdapterTrap(explain) => return Err(explain(arguments[0] as u8)),
            HostFunction::PassHandle => (arguments[0], 0),
            HostFunction::Nothing => (0, 0),
        };
        // The script pays for the host's work, so that a loop of calls ends as soon as any other.
        charge(guest, CALL_FUEL + cost)?;
        Ok(result)
    }
}

impl Imports<'_, '_> {
    /// Returns the core result, and what the work cost.
    #[inline]
    fn answer(
        &mut self,
        signature: &Signature,
        glue: Glue,
        call: &mut ImportCall<'_>,
    ) -> Result<(u64, u64), Trap> {
        match glue {
            Glue::World(glue) => {
                let Some(world) = self.world.as_deref_mut() else {
                    return Err(Trap::new(format!("called `{signature}` outside a frame")));
                };
                Ok((glue(world, call)?, world.take_cost()))
            }
            Glue::Log(glue) => Ok((glue(self.logger, call)?, self.logger.take_cost())),
            Glue::Test(glue) => {
                let Some(game) = self.test_match.as_deref_mut() else {
                    return Err(Trap::new(format!("called `{signature}` outside a test")));
                };
                Ok((glue(game, call)?, game.take_cost()))
            }
            Glue::Wasi(glue) => {
                let mut answers = wasi::Answers::new(self.wasi, self.logger, self.limit_bytes);
                Ok((glue(&mut answers, call)?, answers.take_cost()))
            }
        }
    }
}

/// Takes the cost of some work of the host's from a script's fuel.
#[inline]
pub fn charge(guest: &mut dyn Guest, cost: u64) -> Result<(), Trap> {
    let fuel = guest.fuel().checked_sub(cost).ok_or(Cause::OutOfFuel)?;
    guest.set_fuel(fuel);
    Ok(())
}

/// The arguments are the string's address and length, and where to put it. Returns the cost.
fn copy_string(
    guest: &mut dyn Guest,
    from: usize,
    to: usize,
    arguments: &[u64],
) -> Result<u64, Trap> {
    let [source, len, destination] = [0, 1, 2].map(|index| arguments[index] as usize);
    let range = |start: usize| start..start.saturating_add(len);
    let bytes = guest.bytes(from, range(source)).ok_or(Cause::MemoryOutOfBounds)?;
    let text = String::from_utf8(bytes.to_vec())
        .map_err(|error| Trap::new(format!("passed a string that is not valid: {error}")))?;
    let room = guest.bytes_mut(to, range(destination)).ok_or(Cause::MemoryOutOfBounds)?;
    room.copy_from_slice(text.as_bytes());
    Ok(len as u64)
}
