//! The value of `--memory-limit`, and its default.

use sysinfo::{MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, System};
use udtf_common::options::{MemorySize, OptionValue};

const MIN_LIMIT_BYTES: u64 = 1 << 20;
/// The default on a platform that reports no memory size.
const UNLIMITED: u64 = u64::MAX;

/// Parses the value of `--memory-limit` into a number of bytes.
pub fn parse_limit(text: &str) -> Result<u64, String> {
    match MemorySize::parse(text) {
        Ok(MemorySize(bytes)) if bytes >= MIN_LIMIT_BYTES => Ok(bytes),
        _ => Err("expected a size of at least 1MB, such as 512MB or 4GB".to_owned()),
    }
}

/// Operators do not count all that they allocate: a hash table that grows or spills is briefly in memory twice.
pub fn compute_default_limit() -> u64 {
    let limits = [get_physical_memory().map(|bytes| bytes / 2), get_address_space().map(|bytes| bytes / 4)];
    limits.into_iter().flatten().min().unwrap_or(UNLIMITED).max(MIN_LIMIT_BYTES)
}

/// Returns the lowest of the machine's memory and the limits of this process's cgroup and its ancestors.
fn get_physical_memory() -> Option<u64> {
    let (mut system, pid) = (System::new().ok()?, sysinfo::get_current_pid().ok()?);
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let refresh_kind = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, refresh_kind);
    let cgroup_limit = system.process(pid).and_then(|process| process.cgroup_limits()).map(|it| it.total_memory);
    cgroup_limit.into_iter().chain([system.total_memory()]).filter(|bytes| *bytes > 0).min()
}

/// Returns the address space that `ulimit -v` and `ulimit -d` leave for the heap.
#[cfg(unix)]
fn get_address_space() -> Option<u64> {
    // These limits count what is mapped and never touched: the program's code and the stacks of its threads.
    const PROCESS_MAPPED_BYTES: u64 = 512 << 20;
    const CORE_MAPPED_BYTES: u64 = 64 << 20;
    let soft_limits = [rlimit::Resource::AS, rlimit::Resource::DATA].map(|resource| resource.get_soft().ok());
    let limit = soft_limits.into_iter().flatten().filter(|bytes| *bytes != rlimit::INFINITY).min()?;
    let core_count = std::thread::available_parallelism().map_or(1, usize::from) as u64;
    Some(limit.saturating_sub(PROCESS_MAPPED_BYTES + core_count * CORE_MAPPED_BYTES).max(limit / 8))
}

#[cfg(not(unix))]
fn get_address_space() -> Option<u64> {
    None
}
