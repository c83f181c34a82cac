//! Calls between the host and a guest, through wasmtime's untyped entry points.
//!
//! Its typed ones need each signature when we compile, and its checked ones compare types on every
//! call. Here types are checked once, and a call only copies bits.

#![allow(unsafe_code)]

use std::mem::{self, MaybeUninit};
use std::ptr::NonNull;

use retick_runtime::{Cause, Host, MAX_PARAMETERS, Number, Signature, Trap};
use wasmtime::{
    AsContextMut, Caller, Engine, Func, FuncType, Store, ValRaw, ValType, WasmBacktrace,
};

use crate::vm::{Context, State};

/// The [`Host`] that the running call has borrowed. A store cannot hold a reference.
pub struct LentHost(NonNull<dyn Host>);

// SAFETY: it is used only during `with_host`, on the thread that lent it.
unsafe impl Send for LentHost {}

/// Runs guest code that may call this host, or with `None` no host at all.
#[inline]
pub fn with_host<S: AsContextMut<Data = State>, T>(
    store: &mut S,
    host: Option<&mut dyn Host>,
    run: impl FnOnce(&mut S) -> wasmtime::Result<T>,
) -> Result<T, Trap> {
    let lent = host.map(|host| {
        // SAFETY: this only erases the lifetime. All guest code runs within this function, which
        // sets the pointer first. So even one that a panic has left behind is never used.
        LentHost(unsafe {
            mem::transmute::<NonNull<dyn Host + '_>, NonNull<dyn Host>>(host.into())
        })
    });
    store.as_context_mut().data_mut().host = lent;
    let result = run(store);
    store.as_context_mut().data_mut().host = None;
    result.map_err(to_trap)
}

/// A guest's function that takes only numbers, and returns at most one.
#[derive(Clone, Copy)]
pub struct Function {
    function: Func,
    parameters: usize,
}

impl Function {
    pub fn new(store: &Store<State>, function: Func) -> Result<Self, Trap> {
        let ty = function.ty(store);
        let parameters = ty.params().len();
        let has_only_numbers = ty.params().chain(ty.results()).all(|ty| ty.is_num());
        if !has_only_numbers || parameters > MAX_PARAMETERS || ty.results().len() > 1 {
            return Err(Trap::new(format!("the host cannot call a function of the type {ty}")));
        }
        Ok(Self { function, parameters })
    }

    #[inline]
    pub fn call(
        self,
        store: &mut impl AsContextMut<Data = State>,
        arguments: &[u64],
        host: Option<&mut dyn Host>,
    ) -> Result<u64, Trap> {
        assert_eq!(arguments.len(), self.parameters);
        // The result takes the place of the first argument, so there is always one value.
        let mut values = [MaybeUninit::<ValRaw>::uninit(); MAX_PARAMETERS];
        values[0].write(ValRaw::u64(0));
        for (value, bits) in values.iter_mut().zip(arguments) {
            value.write(ValRaw::u64(*bits));
        }
        // SAFETY: so many have just been written.
        let values = unsafe { values[..arguments.len().max(1)].assume_init_mut() };
        // SAFETY: there is a value for each parameter, and room for the result. All are numbers,
        // for which any bits are valid, and a `ValRaw` keeps a 32-bit number in its low half.
        with_host(store, host, |store| unsafe { self.function.call_unchecked(store, values) })?;
        Ok(values[0].get_u64())
    }
}

/// The type of a function that the host provides.
pub struct HostFunctionType {
    ty: FuncType,
    signature: Signature,
}

impl HostFunctionType {
    pub fn new(engine: &Engine, signature: Signature) -> Self {
        assert!(signature.parameters.len() <= MAX_PARAMETERS);
        let parameters = signature.parameters.iter().copied().map(value_type);
        let ty = FuncType::new(engine, parameters, signature.result.map(value_type));
        Self { ty, signature }
    }

    /// Makes the function that passes its calls to the host under this index.
    pub fn create(&self, store: &mut Store<State>, index: usize) -> Func {
        let parameters: Box<[Number]> = self.signature.parameters.as_slice().into();
        let function = move |caller: Caller<'_, State>, values: &mut [MaybeUninit<ValRaw>]| {
            let mut arguments = [0; MAX_PARAMETERS];
            for ((argument, value), ty) in arguments.iter_mut().zip(&*values).zip(&parameters) {
                // SAFETY: wasmtime has written a value of each parameter's type.
                let value = unsafe { value.assume_init_ref() };
                *argument = match ty {
                    Number::I32 | Number::F32 => value.get_u32().into(),
                    Number::I64 | Number::F64 => value.get_u64(),
                };
            }
            let result = call_host(caller, index, &arguments[..parameters.len()])?;
            if let Some(first) = values.first_mut() {
                first.write(ValRaw::u64(result));
            }
            Ok(())
        };
        // SAFETY: the function reads the parameters by their types. A result is a number, which it
        // writes to the first value.
        unsafe { Func::new_unchecked(store, self.ty.clone(), function) }
    }
}

#[inline]
fn call_host(caller: Caller<'_, State>, index: usize, arguments: &[u64]) -> Result<u64, Trap> {
    let mut guest = Context(caller);
    let mut host = guest.0.data_mut().host.take().ok_or(Cause::ForbiddenImport)?;
    // SAFETY: `with_host` is still running, so the host is alive. The only pointer to it has been
    // taken out of the store, so guest code that this call runs cannot borrow it again.
    let result = unsafe { host.0.as_mut() }.call(index, &mut guest, arguments);
    guest.0.data_mut().host = Some(host);
    result
}

fn value_type(number: Number) -> ValType {
    match number {
        Number::I32 => ValType::I32,
        Number::I64 => ValType::I64,
        Number::F32 => ValType::F32,
        Number::F64 => ValType::F64,
    }
}

#[cold]
pub fn to_trap(error: wasmtime::Error) -> Trap {
    let trap = match (error.downcast_ref::<Trap>(), error.downcast_ref::<wasmtime::Trap>()) {
        (Some(own), _) => own.clone(),
        (_, Some(wasmtime::Trap::OutOfFuel)) => Cause::OutOfFuel.into(),
        (_, Some(wasmtime::Trap::StackOverflow)) => Cause::StackOverflow.into(),
        (_, Some(wasmtime::Trap::MemoryOutOfBounds)) => Cause::MemoryOutOfBounds.into(),
        _ => Trap::new(error.root_cause().to_string()),
    };
    let frames = error.downcast_ref::<WasmBacktrace>().map_or(&[][..], WasmBacktrace::frames);
    trap.in_function(frames.first().and_then(|frame| frame.func_name()))
}
