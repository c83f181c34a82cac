//! The `retick` command.

fn main() -> std::process::ExitCode {
    retick::unstable::main()
}
