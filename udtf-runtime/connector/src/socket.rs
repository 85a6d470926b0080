//! The `socket` source: a TCP client that reads records for ever, and connects again when it has to.

use std::sync::Arc;
use std::time::Duration;

use arrow::buffer::Buffer;
use async_trait::async_trait;
use futures::stream::{self, BoxStream, StreamExt};
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;
use udtf_common::changes::Changes;
use udtf_common::{Error, Result};
use udtf_core::types::RowField;
use udtf_formats::{Decoder, Format, Framing, LineFormat, MAX_LINE_BYTES};

use crate::contract::{Connector, Source, SourceBatch, StreamSource, TableSpec};

const RETRY_DELAY: Duration = Duration::from_secs(1);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const READ_BYTES: usize = 256 << 10;

pub struct Socket;

impl Connector for Socket {
    fn source(&self, table: &TableSpec) -> Result<Source> {
        table.refuse_metadata()?;
        let options = &table.options;
        let fields: Arc<[RowField]> = table.columns.iter().map(|column| column.field()).collect();
        let Format::Lines(format) = Format::new(options, &fields)? else {
            return Err(options.invalid("format", "must have a record on each line to be read from a socket"));
        };
        Ok(Source::Stream(Arc::new(SocketSource {
            host: options.require("hostname")?,
            port: options.require("port")?,
            delimiter: options.get("byte-delimiter")?.unwrap_or(b'\n'),
            format,
            fields,
        })))
    }
}

#[derive(Clone, Debug)]
struct SocketSource {
    host: String,
    port: u16,
    delimiter: u8,
    format: Arc<LineFormat>,
    fields: Arc<[RowField]>,
}

#[async_trait]
impl StreamSource for SocketSource {
    fn is_bounded(&self) -> bool {
        false
    }

    fn is_changelog(&self) -> bool {
        self.format.is_changelog()
    }

    async fn open(&self) -> Result<BoxStream<'static, Result<SourceBatch>>> {
        let address = format!("{}:{}", self.host, self.port);
        let client = Client { source: self.clone(), address, connection: None, interrupted: false, failure: None };
        let next = |mut client: Client| async move { Ok(Some((client.next().await?.into(), client))) };
        Ok(stream::try_unfold(client, next).boxed())
    }
}

struct Client {
    source: SocketSource,
    address: String,
    connection: Option<Connection>,
    /// Whether the user has been told of an outage.
    interrupted: bool,
    /// Reported after the rows that came before it.
    failure: Option<Error>,
}

struct Connection {
    stream: TcpStream,
    decoder: Decoder,
    pending: Vec<u8>,
    lines: usize,
}

impl Client {
    async fn next(&mut self) -> Result<Changes> {
        loop {
            if let Some(failure) = self.failure.take() {
                return Err(failure);
            }
            let Some(connection) = &mut self.connection else {
                self.connect().await;
                continue;
            };
            let (known, delimiter) = (connection.pending.len(), self.source.delimiter);
            connection.pending.reserve(READ_BYTES);
            let is_closed = match connection.stream.read_buf(&mut connection.pending).await {
                Ok(count) => count == 0,
                Err(cause) => {
                    let loss = if known > 0 { ", and with it an unfinished line" } else { "" };
                    self.disconnect(format_args!("was lost{loss} ({cause})"));
                    continue;
                }
            };
            let has_record = memchr::memchr(delimiter, &connection.pending[known..]).is_some();
            if !(has_record || is_closed || connection.pending.len() > MAX_LINE_BYTES) {
                continue;
            }
            // A copy of the right size, since the rows keep it alive.
            let block = Buffer::from(&connection.pending[..]);
            let decoded = connection.decoder.decode(&block, is_closed)?;
            connection.pending.drain(..decoded.consumed);
            connection.lines += memchr::memchr_iter(delimiter, &block[..decoded.consumed]).count();
            let line = connection.lines + 1;
            self.failure = decoded.failure.map(|error| error.context(format_args!("{}, line {line}", self.address)));
            if is_closed {
                self.disconnect(format_args!("was closed"));
            }
            if decoded.changes.rows.num_rows() > 0 {
                return Ok(decoded.changes);
            }
        }
    }

    fn disconnect(&mut self, how: std::fmt::Arguments) {
        tracing::warn!("the connection to {} {how}; reconnecting", self.address);
        (self.connection, self.interrupted) = (None, true);
    }

    /// Makes one attempt.
    async fn connect(&mut self) {
        if self.interrupted {
            tokio::time::sleep(RETRY_DELAY).await;
        }
        let SocketSource { host, port, delimiter, format, fields } = self.source.clone();
        let attempt = tokio::time::timeout(CONNECT_TIMEOUT, TcpStream::connect((host, port))).await;
        match attempt.unwrap_or_else(|elapsed| Err(elapsed.into())) {
            Ok(stream) => {
                if std::mem::take(&mut self.interrupted) {
                    tracing::info!("connected to {}", self.address);
                }
                let wanted = vec![true; fields.len()];
                let decoder = Decoder::new(format, fields, wanted, Framing::Delimited(delimiter), true);
                self.connection = Some(Connection { stream, decoder, pending: Vec::new(), lines: 0 });
            }
            Err(cause) if !self.interrupted => {
                tracing::warn!("cannot connect to {}: {cause}; trying again every second", self.address);
                self.interrupted = true;
            }
            Err(_) => {}
        }
    }
}
