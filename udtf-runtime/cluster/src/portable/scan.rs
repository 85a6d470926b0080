//! The serializable form of a table scan.

use std::sync::Arc;

use datafusion::physical_plan::ExecutionPlan;
use serde::{Deserialize, Serialize};
use udtf_common::{Error, Result};
use udtf_connector::Source;
use udtf_connector::scan::{EncodedSplit, Work};
use udtf_engine::connectors;
use udtf_engine::scan::{ScanExec, ScanTable};

use super::PortableTable;

/// A planned scan: its table, its projection, and the splits of each partition.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PortableScan {
    table: PortableTable,
    projection: Vec<usize>,
    work: Work<EncodedSplit>,
}

impl PortableTable {
    /// Rebuilds the bounded table, without I/O. A node reads no stream.
    pub fn to_scan_table(&self) -> Result<ScanTable> {
        let spec = self.to_spec()?;
        match connectors::create_source(&spec)? {
            Source::Table(scan) => Ok(ScanTable::new(spec, scan)),
            Source::Stream(_) => Err(Error::internal(format_args!("`{}` is a stream", spec.name))),
        }
    }
}

impl PortableScan {
    /// Describes `scan` without its table's credentials.
    pub fn new(scan: &ScanExec) -> Result<Self> {
        let table = PortableTable::new(&scan.table.spec)?;
        Ok(Self { table, projection: scan.projection.to_vec(), work: scan.work.clone() })
    }

    /// Returns one scan for each partition, with only that partition's splits.
    pub fn into_partition_scans(self) -> impl Iterator<Item = Self> {
        let Self { table, projection, work } = self;
        divide_work(work).map(move |work| Self { table: table.clone(), projection: projection.clone(), work })
    }

    /// Rebuilds the scan, without I/O.
    pub fn into_plan(self) -> Result<Arc<dyn ExecutionPlan>> {
        self.table.to_scan_table()?.create_execution_plan(self.projection, self.work)
    }
}

fn divide_work<Split>(Work { partitions, rows, bytes }: Work<Split>) -> impl Iterator<Item = Work<Split>> {
    let partition_count = partitions.len() as u64;
    partitions.into_iter().map(move |splits| Work {
        partitions: vec![splits],
        rows: rows / partition_count,
        bytes: bytes / partition_count,
    })
}
