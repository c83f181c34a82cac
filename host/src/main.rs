//! The `retick` command.

fn main() -> std::process::ExitCode {
    retick_cli::main()
}
