//! The `udtf` command, with the example functions linked in.

// An unreferenced crate is not linked.
use udtf_examples as _;

fn main() -> std::process::ExitCode {
    udtf_runtime::main()
}
