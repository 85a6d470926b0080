use std::fmt::{self, Debug, Formatter};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

// Both flags exceed any row count, so that `collect` tests for a signal and for a full chunk in one comparison.
const STOP_REQUESTED: usize = 1 << (usize::BITS - 1);
const FLUSH_REQUESTED: usize = STOP_REQUESTED >> 1;

/// A handle through which other threads signal one running kernel.
#[derive(Clone, Default)]
pub struct Control(Arc<ControlState>);

#[derive(Default)]
struct ControlState {
    signals: AtomicUsize,
    forwarder: Mutex<Option<SignalForwarder>>,
}

/// Forwards a signal to a kernel in a plug-in. The argument is true for a stop and false for a flush request.
type SignalForwarder = Box<dyn Fn(bool) + Send>;

impl Control {
    /// Stops the kernel permanently, at the next `collect` or between calls.
    pub fn stop(&self) {
        self.raise_signal(STOP_REQUESTED);
    }

    /// Requests a flush of the partial chunk, at the next `collect` or between calls.
    pub fn hurry(&self) {
        self.raise_signal(FLUSH_REQUESTED);
    }

    /// Returns true if the host or the consumer has stopped the kernel.
    pub fn is_stopped(&self) -> bool {
        self.load_signals() & STOP_REQUESTED != 0
    }

    /// The pending signal flags: zero, or a value greater than any row count.
    #[inline]
    pub(crate) fn load_signals(&self) -> usize {
        self.0.signals.load(Ordering::Relaxed)
    }

    /// Clears the request from [`Self::hurry`] after a chunk has been flushed.
    pub(crate) fn clear_flush_request(&self) {
        self.0.signals.fetch_and(!FLUSH_REQUESTED, Ordering::Relaxed);
    }

    fn raise_signal(&self, signal: usize) {
        self.0.signals.fetch_or(signal, Ordering::Relaxed);
        if let Some(forwarder) = &*self.lock_forwarder() {
            forwarder(signal == STOP_REQUESTED);
        }
    }

    /// Replaces the forwarder and replays the pending signal to the new one. On return, the previous one is not
    /// running.
    #[cfg(feature = "load")]
    pub(crate) fn set_forwarder(&self, forwarder: Option<SignalForwarder>) {
        let mut current = self.lock_forwarder();
        *current = forwarder;
        if let Some(forwarder) = current.as_ref().filter(|_| self.load_signals() != 0) {
            forwarder(self.is_stopped());
        }
    }

    fn lock_forwarder(&self) -> MutexGuard<'_, Option<SignalForwarder>> {
        self.0.forwarder.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Debug for Control {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.debug_struct("Control").field("stopped", &self.is_stopped()).finish()
    }
}
