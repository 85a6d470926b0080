//! Prints the `tracing` events of udtf's crates to stderr.

use std::fmt::{Debug, Write as _};
use std::io::Write as _;

use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use super::status_line::clear_status_line;

/// Installs the subscriber, unless the program that links udtf has installed its own.
pub fn install_subscriber() {
    // The target is a prefix. Events of dependencies are excluded because they may quote credentials.
    let filter = Targets::new().with_target("udtf_", Level::INFO);
    let _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(NoteLayer).with(filter));
}

struct NoteLayer;

impl<S: Subscriber> Layer<S> for NoteLayer {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut line = "note:".to_owned();
        event.record(&mut |field: &Field, value: &dyn Debug| {
            // Writing to a string cannot fail.
            let _ = match field.name() {
                "message" => write!(line, " {value:?}"),
                name => write!(line, " {name}={value:?}"),
            };
        });
        clear_status_line();
        // A closed stderr must not fail the job.
        let _ = writeln!(std::io::stderr(), "{line}");
    }
}
