//! One call in each direction, from the arguments to the result.

use std::fmt;

use retick_runtime::{Guest, Host, Trap};

use super::reader::Source;
use super::{Lift, Lower, Options, Type, WitType, Writer};

/// Parameters that flatten to more values would cross in memory. No function of ours has so many.
const MAX_FLAT_PARAMETERS: usize = 16;
/// A result that flattens to more values crosses in memory.
const MAX_FLAT_RESULTS: usize = 1;

/// The name and the type of a function in the WIT.
pub struct Signature {
    /// Without its version.
    pub package: &'static str,
    pub interface: &'static str,
    pub name: &'static str,
    /// A tuple, or [`Type::Unit`].
    pub parameters: Type,
    pub result: Type,
}

impl Signature {
    pub const fn new<Parameters: WitType, Output: WitType>(
        package: &'static str,
        interface: &'static str,
        name: &'static str,
    ) -> Self {
        assert!(Parameters::LAYOUT.flat <= MAX_FLAT_PARAMETERS);
        Self { package, interface, name, parameters: Parameters::TYPE, result: Output::TYPE }
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}", self.interface, self.name)
    }
}

/// A function of the WIT that scripts export.
pub trait Export {
    /// Its place in the table of exports.
    const INDEX: usize;
    type Parameters<'a>: Lower;
    type Output: for<'g> Lift<'g>;
}

/// How one script implements an [`Export`]. Functions are indexes into its plan's.
#[derive(Clone, Copy)]
pub struct Lifted {
    pub function: usize,
    pub options: Options,
    /// It frees the result once the host has copied it.
    pub post_return: Option<usize>,
}

impl Lifted {
    /// Calls it. The result may take `limit_bytes` in the host.
    pub fn call<E: Export>(
        self,
        guest: &mut dyn Guest,
        host: &mut dyn Host,
        parameters: &E::Parameters<'_>,
        limit_bytes: usize,
    ) -> Result<E::Output, Trap> {
        let mut arguments = [0; MAX_FLAT_PARAMETERS];
        let arguments = &mut arguments[..E::Parameters::LAYOUT.flat];
        Writer::lower_flat(guest, self.options, parameters, arguments)?;

        let returned = [guest.call(self.function, arguments, Some(host))?];

        let source = Source::new(guest, self.options, limit_bytes);
        let flat = E::Output::LAYOUT.flat;
        let output = if flat <= MAX_FLAT_RESULTS {
            source.lift_flat(&returned)?
        } else {
            source.lift_at(returned[0] as u32)?
        };
        if let Some(post_return) = self.post_return {
            guest.call(post_return, &returned[..flat.min(MAX_FLAT_RESULTS)], None)?;
        }
        Ok(output)
    }
}

/// A call that a script has made to one of its imports, whose type was checked when it was linked.
pub struct ImportCall<'a> {
    pub guest: &'a mut dyn Guest,
    pub options: Options,
    pub arguments: &'a [u64],
    /// The most that the parameters may take in the host.
    pub limit_bytes: usize,
}

impl ImportCall<'_> {
    #[inline]
    pub fn parameters<'g, P: Lift<'g>>(&'g self) -> Result<P, Trap> {
        Source::new(self.guest, self.options, self.limit_bytes).lift_flat(self.arguments)
    }

    /// Gives the script the result, and returns what its core function is to return.
    #[inline]
    pub fn finish<R: Lower>(&mut self, result: &R) -> Result<u64, Trap> {
        let mut returned = [0];
        if R::LAYOUT.flat <= MAX_FLAT_RESULTS {
            Writer::lower_flat(self.guest, self.options, result, &mut returned)?;
        } else {
            // The script has passed an address for it, after the parameters.
            let address = self.arguments[self.arguments.len() - 1] as u32;
            Writer::lower_at(self.guest, self.options, result, address)?;
        }
        Ok(returned[0])
    }
}
