//! Matching the functions that a component imports and exports with those of the WIT.

use retick_core::text::printable;
use retick_runtime::{self as runtime, Number};
use wasmtime_environ::component::{
    CanonicalOptionsDataModel, Export, FixedEncoding, NameMapNoIntern, OptionsIndex,
    RuntimeImportIndex, StringEncoding, Trampoline, TrampolineIndex, Transcode, TypeFuncIndex,
    UnsafeIntrinsic,
};
use wasmtime_environ::{ModuleInternedTypeIndex, WasmValType};

use super::instances::Linker;
use super::{Misfit, types, unsupported};
use crate::ScriptError;
use crate::abi::{Encoding, Lifted, Options, Signature};
use crate::host::{self, HostFunction};
use crate::inspect::{VERSION, is_wasi};
use crate::wit::EXPORTS;

impl Linker<'_> {
    /// The function that the host provides for one of the component's trampolines.
    pub fn host_function(&mut self, index: TrampolineIndex) -> Result<usize, ScriptError> {
        if let Some(known) = self.host_functions.get(&index) {
            return Ok(*known);
        }
        let function = match self.translation.trampolines[index] {
            Trampoline::LowerImport { index, lower_ty, options } => {
                self.import(self.imports[index.as_u32() as usize], lower_ty, options)?
            }
            Trampoline::Transcoder {
                op: Transcode::Copy(FixedEncoding::Utf8), from, to, ..
            } => {
                let from = self.memories[from.as_u32() as usize];
                let to = self.memories[to.as_u32() as usize];
                HostFunction::CopyString { from, to }
            }
            Trampoline::Transcoder { .. } => {
                return Err(ScriptError::Foreign(
                    "its parts pass each other strings that are not UTF-8. Generate their \
                     bindings with that encoding"
                        .into(),
                ));
            }
            Trampoline::Trap => HostFunction::AdapterTrap(adapter_trap),
            // The only resources are WASI's. Their handles are constants, so nothing tracks them.
            Trampoline::ResourceTransferOwn | Trampoline::ResourceTransferBorrow => {
                HostFunction::PassHandle
            }
            Trampoline::ResourceDrop { .. }
            | Trampoline::EnterSyncCall
            | Trampoline::ExitSyncCall => HostFunction::Nothing,
            _ => HostFunction::Asynchronous,
        };
        let signature = self.core_signature(self.translation.component.trampolines[index])?;
        let number = self.add_host_function(signature, function);
        self.host_functions.insert(index, number);
        Ok(number)
    }

    /// The function for `context.get` or `context.set`, which are the only intrinsics that a
    /// component can name. They hold the state of an asynchronous task.
    pub fn intrinsic(&mut self, intrinsic: UnsafeIntrinsic) -> Result<usize, ScriptError> {
        let ty = self.translation.component.unsafe_intrinsics[intrinsic.index() as usize];
        let Some(ty) = ty.expand() else { return unsupported("an intrinsic") };
        Ok(self.add_host_function(self.core_signature(ty)?, HostFunction::Asynchronous))
    }

    fn add_host_function(
        &mut self,
        signature: runtime::Signature,
        function: HostFunction,
    ) -> usize {
        self.plan.host_functions.push(signature);
        self.linkage.host_functions.push(function);
        self.plan.host_functions.len() - 1
    }

    fn import(
        &mut self,
        import: RuntimeImportIndex,
        ty: TypeFuncIndex,
        options: OptionsIndex,
    ) -> Result<HostFunction, ScriptError> {
        let component = &self.translation.component;
        let (instance, path) = &component.imports[import];
        let (versioned, _) = &component.import_types[*instance];
        // Inspection has checked the version.
        let interface = versioned.split('@').next().unwrap_or_default();
        let name = path.join(".");
        let shown = printable(&format!("{interface}.{name}"), 200);
        self.linkage.uses_wasi |= is_wasi(versioned);

        let Some((signature, glue)) = host::find_import(interface, &name) else {
            if is_wasi(versioned) {
                return Ok(HostFunction::Unanswered(shown));
            }
            return Err(ScriptError::Foreign(format!(
                "it imports `{shown}`, which retick:rules@{VERSION} does not have"
            )));
        };
        types::compare_function(signature, ty, self.types).map_err(|mismatch| {
            ScriptError::Foreign(format!("its import `{signature}` {}", Misfit::from(mismatch)))
        })?;
        Ok(HostFunction::Import { signature, glue, options: self.options(options) })
    }

    fn core_signature(
        &self,
        ty: ModuleInternedTypeIndex,
    ) -> Result<runtime::Signature, ScriptError> {
        let ty = self.types.module_types()[ty].unwrap_func();
        let number = |ty: &WasmValType| match ty {
            WasmValType::I32 => Ok(Number::I32),
            WasmValType::I64 => Ok(Number::I64),
            WasmValType::F32 => Ok(Number::F32),
            WasmValType::F64 => Ok(Number::F64),
            _ => unsupported("references in its calls"),
        };
        Ok(runtime::Signature {
            parameters: ty.params().iter().map(number).collect::<Result<_, _>>()?,
            result: ty.results().first().map(number).transpose()?,
        })
    }

    /// Looks up every export of the WIT. One that does not fit matters only if it is called.
    pub fn link_exports(&mut self) -> Result<(), ScriptError> {
        for signature in EXPORTS {
            let export = self.export(signature)?;
            self.linkage.exports.push(export);
        }
        Ok(())
    }

    fn export(&mut self, signature: &Signature) -> Result<Result<Lifted, Misfit>, ScriptError> {
        let component = &self.translation.component;
        let Signature { package, interface, name, .. } = signature;
        // This finds any version that is compatible.
        let instance = format!("{package}/{interface}@{VERSION}");
        let instance = component.exports.get(&instance, &NameMapNoIntern);
        let function = match instance.map(|(index, _)| &component.export_items[*index]) {
            Some(Export::Instance { exports, .. }) => exports.get(name, &NameMapNoIntern),
            _ => None,
        };
        let function = function.map(|(index, _)| &component.export_items[*index]);
        let Some(Export::LiftedFunction { ty, func, options }) = function else {
            return Ok(Err(Misfit::Missing));
        };
        if let Err(mismatch) = types::compare_function(signature, *ty, self.types) {
            return Ok(Err(mismatch.into()));
        }
        let post_return = component.options[*options].post_return;
        Ok(Ok(Lifted {
            function: self.function(func)?,
            options: self.options(*options),
            post_return: post_return.map(|index| self.post_returns[index.as_u32() as usize]),
        }))
    }

    fn options(&self, index: OptionsIndex) -> Options {
        let options = &self.translation.component.options[index];
        let realloc = match options.data_model {
            CanonicalOptionsDataModel::LinearMemory(linear) => linear.realloc,
            CanonicalOptionsDataModel::Gc {} => None,
        };
        Options {
            memory: options.memory().map(|index| self.memories[index.as_u32() as usize]),
            realloc: realloc.map(|index| self.reallocs[index.as_u32() as usize]),
            encoding: match options.string_encoding {
                StringEncoding::Utf8 => Encoding::Utf8,
                StringEncoding::Utf16 => Encoding::Utf16,
                StringEncoding::CompactUtf16 => Encoding::Latin1OrUtf16,
            },
        }
    }
}

/// The fault for the code with which an adapter has refused a call.
fn adapter_trap(code: u8) -> runtime::Trap {
    let cause = wasmtime_environ::Trap::from_u8(code).map(|trap| trap.to_string());
    runtime::Trap::new(format!(
        "one of its parts made a bad call to another: {}",
        cause.unwrap_or_default()
    ))
}
