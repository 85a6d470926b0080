//! The `udtf` command with only the built-in functions, to load plug-ins into.

fn main() -> std::process::ExitCode {
    udtf_runtime::main()
}
