//! The names of a sink's files: `part-{writer index}-{writer ID}-{file index}.{extension}`.

use uuid::Uuid;
use uuid::fmt::Hyphenated;

/// Returns a random ID whose first half is that of `job`, so that a reader can tell which files were committed together.
pub fn create_writer_id(job: Uuid) -> Uuid {
    Uuid::from_u64_pair(job.as_u64_pair().0, Uuid::new_v4().as_u64_pair().1)
}

pub fn format_part_name(writer_index: usize, writer_id: Uuid, file_index: usize, extension: &str) -> String {
    format!("part-{writer_index}-{writer_id}-{file_index}.{extension}")
}

/// Returns the first half of the ID of the job that wrote the file at `path`, or `None` if another program wrote it.
pub fn parse_job_id(path: &str) -> Option<u64> {
    let (_, rest) = path.rsplit('/').next()?.strip_prefix("part-")?.split_once('-')?;
    let (writer_id, rest) = rest.split_at_checked(Hyphenated::LENGTH)?;
    rest.strip_prefix('-')?.split_once('.')?.0.parse::<usize>().ok()?;
    Some(Uuid::try_parse(writer_id).ok()?.as_u64_pair().0)
}
