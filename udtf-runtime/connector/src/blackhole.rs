//! The `blackhole` sink, which drops every row.

use std::sync::Arc;

use async_trait::async_trait;
use udtf_common::Result;
use udtf_common::changes::Changes;

use crate::contract::{Connector, Sink, SinkContext, SinkWriter, Staged, TableSpec};

#[derive(Debug)]
pub struct Blackhole;

impl Connector for Blackhole {
    fn sink(&self, table: &TableSpec) -> Result<Arc<dyn Sink>> {
        table.refuse_metadata()?;
        Ok(Arc::new(Self))
    }
}

#[async_trait]
impl Sink for Blackhole {
    fn accepts_changelog(&self) -> bool {
        true
    }

    fn is_parallel(&self) -> bool {
        true
    }

    async fn open(&self, _context: &SinkContext) -> Result<Box<dyn SinkWriter>> {
        Ok(Box::new(Self))
    }
}

#[async_trait]
impl SinkWriter for Blackhole {
    async fn write(&mut self, _changes: Changes) -> Result<()> {
        Ok(())
    }

    async fn finish(self: Box<Self>) -> Result<Vec<Staged>> {
        Ok(Vec::new())
    }
}
