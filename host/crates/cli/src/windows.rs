//! What a process must ask of Windows, and gets by default on other systems.

use std::process::ExitCode;

use retick_server::matches::runner::STACK_BYTES;
use windows_sys::Win32::Media::timeBeginPeriod;

/// Runs a command with fine timers and a large stack.
pub(crate) fn run(command: fn() -> ExitCode) -> ExitCode {
    // Otherwise a wait ends only at the next multiple of 15.6 ms, which is most of a frame.
    #[allow(unsafe_code)]
    // SAFETY: it takes only a number, and what it sets ends with the process.
    unsafe {
        timeBeginPeriod(1)
    };
    // Some commands run scripts on their own thread, and the main thread may have only 1 MiB.
    let thread = std::thread::Builder::new().name("command".into()).stack_size(STACK_BYTES);
    let ended = thread.spawn(command).expect("a new process has room for a thread").join();
    ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
