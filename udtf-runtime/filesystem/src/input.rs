//! The bytes of a text file, in blocks, unpacked if its name says so.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::ops::Range;

use flate2::write::MultiGzDecoder;
use udtf_common::{Error, Result};
use udtf_formats::MAX_LINE_BYTES;
use zstd::stream::{raw, zio};

use crate::storage::OpenFile;

enum Unpacker {
    Gzip(Box<MultiGzDecoder<Vec<u8>>>),
    Zstd(zio::Writer<Vec<u8>, raw::Decoder<'static>>),
}

fn extension(path: &str) -> String {
    path.rsplit_once('.').map_or("", |(_, extension)| extension).to_ascii_lowercase()
}

/// Such a file can only be read from its start.
pub fn is_packed(path: &str) -> bool {
    ["gz", "gzip", "zst", "zstd", "bz2", "xz", "deflate", "zip", "lz4", "lzo", "snappy"]
        .contains(&extension(path).as_str())
}

impl Unpacker {
    fn new(path: &str) -> Result<Self> {
        match extension(path).as_str() {
            "gz" | "gzip" => Ok(Self::Gzip(Box::new(MultiGzDecoder::new(Vec::new())))),
            "zst" | "zstd" => {
                Ok(Self::Zstd(zio::Writer::new(Vec::new(), raw::Decoder::new().map_err(Error::unsupported)?)))
            }
            other => Err(Error::unsupported(format_args!(".{other} files are not supported; .gz and .zst are"))),
        }
    }

    /// Unpacks the start of `packed` onto `out`, and says how much that was. One call yields a few blocks at most,
    /// however well they were packed.
    fn step(&mut self, packed: &[u8], is_end: bool, out: &mut Vec<u8>) -> io::Result<usize> {
        let taken = match self {
            Self::Gzip(gzip) => gzip.write(packed)?,
            Self::Zstd(zstd) => zstd.write(packed)?,
        };
        match self {
            _ if taken == 0 => return Err(io::ErrorKind::InvalidData.into()),
            _ if !is_end || taken < packed.len() => {}
            Self::Gzip(gzip) => gzip.try_finish()?,
            Self::Zstd(zstd) => zstd.finish()?,
        }
        out.append(match self {
            Self::Gzip(gzip) => gzip.get_mut(),
            Self::Zstd(zstd) => zstd.writer_mut(),
        });
        Ok(taken)
    }
}

pub struct Input {
    file: OpenFile,
    /// What has not been read from the file.
    unread: Range<u64>,
    unpacker: Option<Unpacker>,
    packed: Vec<u8>,
    fed: usize,
}

impl Input {
    pub fn new(file: OpenFile, path: &str, range: Range<u64>) -> Result<Self> {
        let unpacker = is_packed(path).then(|| Unpacker::new(path)).transpose()?;
        if unpacker.is_some() && range.is_empty() {
            return Err(Error::data("cannot unpack it: it has 0 bytes, but even empty compressed data has a header"));
        }
        Ok(Self { file, unread: range, unpacker, packed: Vec::new(), fed: 0 })
    }

    pub fn block_size(&self) -> usize {
        self.file.block_size()
    }

    pub fn is_done(&self) -> bool {
        self.unread.is_empty() && self.fed == self.packed.len()
    }

    /// Appends about `wanted` bytes to `buffer`, unless the input ends first.
    pub async fn fill(&mut self, buffer: &mut Vec<u8>, wanted: usize) -> Result<()> {
        if self.unpacker.is_none() {
            let range = self.advance(wanted);
            return self.file.read(range, buffer).await;
        }
        let goal = buffer.len() + wanted;
        while buffer.len() < goal && !self.is_done() {
            if self.fed == self.packed.len() {
                let range = self.advance(self.block_size());
                self.packed.clear();
                self.fed = 0;
                self.file.read(range, &mut self.packed).await?;
            }
            if let Some(unpacker) = &mut self.unpacker {
                let taken = unpacker.step(&self.packed[self.fed..], self.unread.is_empty(), buffer);
                self.fed += taken.map_err(|cause| Error::data(format_args!("cannot unpack it: {cause}")))?;
            }
        }
        Ok(())
    }

    /// Call it after the last [`Self::fill`]. If the range of a growing file ends within a line, appends the rest of it.
    pub fn complete_line(&mut self, buffer: &mut Vec<u8>) -> Result<()> {
        if let (OpenFile::Local(file), None) = (&self.file, &self.unpacker)
            && !matches!(buffer.last(), Some(b'\n' | b'\r'))
        {
            BufReader::new(file.take(MAX_LINE_BYTES as u64 + 1)).read_until(b'\n', buffer)?;
        }
        Ok(())
    }

    fn advance(&mut self, length: usize) -> Range<u64> {
        let start = self.unread.start;
        self.unread.start = self.unread.end.min(start + length as u64);
        start..self.unread.start
    }
}
