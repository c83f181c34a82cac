//! Removes the types from TypeScript, with the library that Node uses for that.
//!
//! It is a component and not a part of the host, because its parser is recursive. Deeply nested
//! source then overflows the sandbox's stack, and not the server's.

use std::sync::mpsc::{Sender, channel};

use exports::retick::rules::type_stripper::{Guest, Mistake};
use swc_common::errors::{Diagnostic, DiagnosticBuilder, Emitter, Handler};
use swc_common::sync::Lrc;
use swc_common::{GLOBALS, Globals, SourceMap};
use swc_ts_fast_strip::{ErrorCode, Mode, Options, operate};

wit_bindgen::generate!({ path: "../../wit", world: "typescript" });

const UNSUPPORTED: &str = "only types are taken out of TypeScript, so write this without an enum, \
                           a namespace, a parameter property or a `<Type>` cast";

struct Stripper;

export!(Stripper);

impl Guest for Stripper {
    fn strip_types(source: String) -> Result<String, Mistake> {
        let files = Lrc::<SourceMap>::default();
        let (sender, diagnostics) = channel();
        let handler = Handler::with_emitter(false, false, Box::new(Collector(sender)));
        let options = Options { module: Some(true), mode: Mode::StripOnly, ..Options::default() };
        let error =
            match GLOBALS.set(&Globals::new(), || operate(&files, &handler, source, options)) {
                Ok(output) => return Ok(output.code),
                Err(error) => error,
            };

        let Ok(first) = diagnostics.try_recv() else {
            return Err(Mistake { line: 1, message: error.message });
        };
        let line = first.span.primary_span().map_or(1, |span| files.lookup_char_pos(span.lo).line);
        let message = match error.code {
            ErrorCode::UnsupportedSyntax => UNSUPPORTED.into(),
            _ => format!("SyntaxError: {}", first.message()),
        };
        Err(Mistake { line: line as u32, message })
    }
}

/// Passes on what the parser reports, in place of printing it.
struct Collector(Sender<Diagnostic>);

impl Emitter for Collector {
    fn emit(&mut self, diagnostic: &mut DiagnosticBuilder<'_>) {
        _ = self.0.send(diagnostic.take());
    }
}
