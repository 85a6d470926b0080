//! Standard output and standard error, shared by every writer of the process.

use std::io::{self, Write};
use std::sync::{Arc, LazyLock, mpsc};

use async_trait::async_trait;
use tokio::sync::oneshot;
use udtf_common::changes::Changes;
use udtf_common::{Error, Result};
use udtf_formats::Encoder;

use crate::contract::{SinkWriter, Staged};

/// The most text that is gathered for one write, give or take a line.
pub const CHUNK_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, Debug)]
pub enum Console {
    Stdout,
    Stderr,
}

type Request = (Console, String, oneshot::Sender<(String, io::Result<()>)>);

/// One thread does the writing, so lines never mix, and a reader that stalls holds up no tokio worker.
static REQUESTS: LazyLock<mpsc::Sender<Request>> = LazyLock::new(|| {
    let (sender, requests) = mpsc::channel::<Request>();
    std::thread::spawn(move || {
        for (console, text, done) in requests {
            let write = |mut to: Box<dyn Write>| to.write_all(text.as_bytes()).and_then(|()| to.flush());
            let result = match console {
                Console::Stdout => write(Box::new(io::stdout().lock())),
                Console::Stderr => write(Box::new(io::stderr().lock())),
            };
            // The job may have been cancelled meanwhile.
            let _ = done.send((text, result));
        }
    });
    sender
});

impl Console {
    /// Writes whole `lines` and leaves the buffer empty. They take their turn now, whenever the result is awaited.
    pub fn drain(self, lines: &mut String) -> impl Future<Output = Result<()>> {
        let reply = (!lines.is_empty()).then(|| {
            let (done, reply) = oneshot::channel();
            // If the thread is gone, so is `done`, which the reply then tells.
            let _ = REQUESTS.send((self, std::mem::take(lines), done));
            reply
        });
        async move {
            let Some(reply) = reply else { return Ok(()) };
            let (buffer, result) = reply.await.map_err(|_| Error::output_closed())?;
            *lines = buffer;
            lines.clear();
            result.map_err(|cause| match cause.kind() {
                io::ErrorKind::BrokenPipe if matches!(self, Self::Stdout) => Error::output_closed(),
                _ => Error::io(format_args!("cannot print rows: {cause}")),
            })
        }
    }

    /// A writer that prints each batch at once.
    pub fn writer(self, encoder: Arc<dyn Encoder>) -> Box<dyn SinkWriter> {
        Box::new(LineWriter { console: self, encoder, buffer: String::new() })
    }
}

struct LineWriter {
    console: Console,
    encoder: Arc<dyn Encoder>,
    buffer: String,
}

#[async_trait]
impl SinkWriter for LineWriter {
    async fn write(&mut self, changes: Changes) -> Result<()> {
        let line = self.encoder.bind(&changes)?;
        for row in 0..changes.rows.num_rows() {
            line(row, &mut self.buffer);
            if self.buffer.len() >= CHUNK_BYTES {
                self.console.drain(&mut self.buffer).await?;
            }
        }
        self.console.drain(&mut self.buffer).await
    }

    async fn finish(self: Box<Self>) -> Result<Vec<Staged>> {
        Ok(Vec::new())
    }
}
