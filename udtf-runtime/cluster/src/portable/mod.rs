//! Serializable forms of calls, tables, scans and sinks, from which another process rebuilds them.

mod call;
mod scan;
mod sink;
mod table;

pub use call::PortableCall;
pub use scan::PortableScan;
pub use sink::PortableSink;
pub use table::PortableTable;
