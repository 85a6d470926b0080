//! Converts a panic in a user's function to an error message.

use std::any::Any;
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};

thread_local! {
    static CATCHING: Cell<bool> = const { Cell::new(false) };
    static LOCATION: Cell<Option<String>> = const { Cell::new(None) };
}

/// Installs a panic hook that suppresses the output of panics that a kernel converts to a
/// [`CallError`](crate::host::CallError). If `RUST_BACKTRACE` is set, the first such panic is still printed.
pub fn quiet_panics() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        let print_backtrace = AtomicBool::new(std::env::var_os("RUST_BACKTRACE").is_some_and(|value| value != "0"));
        let previous_hook = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if CATCHING.get() {
                LOCATION.set(info.location().map(ToString::to_string));
            }
            if cfg!(panic = "abort") || !CATCHING.get() || print_backtrace.swap(false, Ordering::Relaxed) {
                previous_hook(info);
            }
        }));
    });
}

/// Runs `body`, and returns the panic message as the error if it panics.
pub fn catch_panic<T>(body: impl FnOnce() -> T) -> Result<T, String> {
    let was_catching = CATCHING.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(body));
    CATCHING.set(was_catching);
    result.map_err(|payload| format_panic_message(&*payload))
}

fn format_panic_message(payload: &(dyn Any + Send)) -> String {
    let text = payload.downcast_ref::<&str>().copied().or_else(|| payload.downcast_ref::<String>().map(String::as_str));
    let location_suffix = LOCATION.take().map(|location| format!(" at {location}")).unwrap_or_default();
    format!("panicked{location_suffix}: {}", text.unwrap_or("no message"))
}
