//! Divides the memory limit between the operators that can spill and those that cannot.
//!
//! DataFusion's pools let the operators that can spill take everything, so that a join or a merge above them fails.

use std::fmt;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use datafusion::common::human_readable_size;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryLimit, MemoryPool, MemoryReservation};

#[derive(Debug)]
pub struct LimitedPool {
    pub limit: usize,
    reserved_bytes: AtomicUsize,
    spilling_consumer_count: AtomicUsize,
}

impl LimitedPool {
    pub fn new(limit: usize) -> Self {
        Self { limit, reserved_bytes: AtomicUsize::new(0), spilling_consumer_count: AtomicUsize::new(0) }
    }

    /// Returns the total up to which `reservation` may grow by `additional` bytes. A consumer that can spill must do so
    /// once half of the pool is in use, unless it holds nothing, or less than an equal share of that half.
    fn get_ceiling(&self, reservation: &MemoryReservation, additional: usize) -> usize {
        let equal_share = self.limit / 2 / self.spilling_consumer_count.load(Relaxed).max(1);
        let can_spill = reservation.consumer().can_spill() && reservation.size() > 0;
        let should_spill = can_spill && reservation.size() + additional > equal_share;
        if should_spill { self.limit / 2 } else { self.limit }
    }
}

impl MemoryPool for LimitedPool {
    fn name(&self) -> &str {
        "limited"
    }

    fn register(&self, consumer: &MemoryConsumer) {
        self.spilling_consumer_count.fetch_add(consumer.can_spill().into(), Relaxed);
    }

    fn unregister(&self, consumer: &MemoryConsumer) {
        self.spilling_consumer_count.fetch_sub(consumer.can_spill().into(), Relaxed);
    }

    fn grow(&self, _: &MemoryReservation, additional: usize) {
        self.reserved_bytes.fetch_add(additional, Relaxed);
    }

    fn shrink(&self, _: &MemoryReservation, released: usize) {
        self.reserved_bytes.fetch_sub(released, Relaxed);
    }

    fn try_grow(&self, reservation: &MemoryReservation, additional: usize) -> Result<()> {
        let ceiling = self.get_ceiling(reservation, additional);
        let add = |reserved: usize| reserved.checked_add(additional).filter(|total| *total <= ceiling);
        self.reserved_bytes.fetch_update(Relaxed, Relaxed, add).map(drop).map_err(|_| {
            DataFusionError::ResourcesExhausted(format!(
                "{} holds {} and cannot reserve {} more within {self}",
                reservation.consumer().name(),
                human_readable_size(reservation.size()),
                human_readable_size(additional),
            ))
        })
    }

    fn reserved(&self) -> usize {
        self.reserved_bytes.load(Relaxed)
    }

    fn memory_limit(&self) -> MemoryLimit {
        MemoryLimit::Finite(self.limit)
    }
}

impl fmt::Display for LimitedPool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the memory limit of {}", human_readable_size(self.limit))
    }
}
