//! The `udtf` command with the example functions, and with functions that only tests call.

use udtf_tests as _;

fn main() -> std::process::ExitCode {
    udtf_runtime::main()
}
