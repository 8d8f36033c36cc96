//! The `scrimp-ld` command.

fn main() -> std::process::ExitCode {
    scrimp::cli::linker_main()
}
