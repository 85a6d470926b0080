//! The status line on stderr, which shows the progress of a job.

use std::convert::Infallible;
use std::io::IsTerminal;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{FormattedDuration, HumanCount, ProgressBar};
use udtf_engine::job::Progress;

/// The status line appears only after a job has run for this long.
const INITIAL_DELAY: Duration = Duration::from_secs(1);
const REFRESH_INTERVAL: Duration = Duration::from_millis(500);

static STATUS_LINE: Mutex<Option<ProgressBar>> = Mutex::new(None);

fn lock_status_line() -> MutexGuard<'static, Option<ProgressBar>> {
    STATUS_LINE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes the status line, so that other output does not overwrite it.
pub fn clear_status_line() {
    if let Some(line) = lock_status_line().take() {
        line.finish_and_clear();
    }
}

/// Returns counters that remove the status line before a row is printed to the terminal.
pub fn create_progress() -> Progress {
    Progress::new(|| {
        if std::io::stdout().is_terminal() {
            clear_status_line();
        }
    })
}

/// Refreshes the status line from `progress` for as long as it is polled.
pub async fn show_progress(progress: &Progress) -> Infallible {
    let start = Instant::now();
    let (mut previous_totals, mut previous_time) = ([0; 3], start);
    tokio::time::sleep(INITIAL_DELAY).await;
    loop {
        let (totals, seconds) = (progress.totals(), previous_time.elapsed().as_secs_f64());
        let [read, joined, written] = [0, 1, 2].map(|index| {
            let rate = totals[index].saturating_sub(previous_totals[index]) as f64 / seconds;
            format!("{} ({}/s)", HumanCount(totals[index]), HumanCount(rate as u64))
        });
        (previous_totals, previous_time) = (totals, Instant::now());
        let elapsed = FormattedDuration(start.elapsed());
        draw_status_line(progress, format!("{elapsed}  rows read {read}, joined {joined}, written {written}"));
        tokio::time::sleep(REFRESH_INTERVAL).await;
    }
}

fn draw_status_line(progress: &Progress, status: String) {
    let mut line = lock_status_line();
    // Rows on the terminal already show progress, and would be interleaved with the status line.
    if !(progress.has_printed() && std::io::stdout().is_terminal()) {
        line.get_or_insert_with(ProgressBar::new_spinner).set_message(status);
    }
}
