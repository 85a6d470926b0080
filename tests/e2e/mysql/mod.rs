//! `mysql-cdc`, `jdbc` and checkpoints, against a real server. `UDTF_MYSQL` picks its flavor.

mod binlog;
mod checkpoints;
mod coverage;
mod ddl;
mod fixture;
mod rule;
mod server;
mod sink;
mod snapshot;
mod types;
mod upgrade;
mod versions;
