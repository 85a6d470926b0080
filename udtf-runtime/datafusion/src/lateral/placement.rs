//! Starts the threads of a parallel join on different cores.

/// Moves this thread to the next core in turn, and then leaves it to the scheduler again.
///
/// A scheduler that packs threads onto few cores, as virtual machines' and laptops' do, takes about a tenth of a second
/// to part two busy ones, and many jobs are over by then.
#[cfg(target_os = "linux")]
pub fn spread() {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
    use nix::unistd::Pid;

    static TURN: AtomicUsize = AtomicUsize::new(0);
    let this_thread = Pid::from_raw(0);
    let moved = sched_getaffinity(this_thread).and_then(|allowed| {
        let cores: Vec<usize> = (0..CpuSet::count()).filter(|core| allowed.is_set(*core) == Ok(true)).collect();
        // Each process begins at another core.
        let turn = TURN.fetch_add(1, Ordering::Relaxed) + std::process::id() as usize;
        let mut chosen = CpuSet::new();
        chosen.set(cores[turn % cores.len()])?;
        sched_setaffinity(this_thread, &chosen)?;
        sched_setaffinity(this_thread, &allowed)
    });
    // Where a sandbox forbids it, the job is only slower to start.
    let _ = moved;
}

#[cfg(not(target_os = "linux"))]
pub fn spread() {}
