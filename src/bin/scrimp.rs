//! The `scrimp` command.

fn main() -> std::process::ExitCode {
    scrimp::cli::main()
}
