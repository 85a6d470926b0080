//! The `udtf` command, with the built-in functions.

fn main() -> std::process::ExitCode {
    udtf_runtime::main()
}
