//! Rejects binary files in a text table, whose lines `ignore-parse-errors` would otherwise skip one by one.

use udtf_common::{Error, Result};

const AVRO_MAGIC: &[u8] = b"Obj\x01";
const DECOMPRESS: &str = "decompress it; only .gz and .zst files are decompressed when they are read";

/// The magic bytes, the name and the remedy of each file type.
const SIGNATURES: [(&[u8], &str, &str); 9] = [
    (b"\x1f\x8b\x08", "gzip", "a file is decompressed only if its name ends in .gz"),
    (b"\x28\xb5\x2f\xfd", "Zstandard", "a file is decompressed only if its name ends in .zst"),
    (b"BZh91AY&SY", "bzip2", DECOMPRESS),
    (b"\xfd7zXZ\0", "xz", DECOMPRESS),
    (b"\x04\x22\x4d\x18", "LZ4", DECOMPRESS),
    (b"\xff\x06\0\0sNaPpY", "Snappy", DECOMPRESS),
    (b"PK\x03\x04", "ZIP", "extract the archive; if it is a spreadsheet, export it as CSV"),
    (b"PAR1\x15", "Parquet", "set 'format' = 'parquet'"),
    (AVRO_MAGIC, "Avro", "convert it to Parquet or JSON"),
];

/// Fails if `start`, the first bytes of an input, identifies a binary file type.
pub fn check_signature(start: &[u8]) -> Result<()> {
    // Avro's magic bytes are also the field `Obj` before Hive's default delimiter.
    if start.starts_with(AVRO_MAGIC) && memchr::memmem::find(start, b"avro.schema").is_none() {
        return Ok(());
    }
    match SIGNATURES.iter().find(|(magic, ..)| start.starts_with(magic)) {
        Some((_, name, remedy)) => Err(Error::data(format_args!("the input is {name} data, not text")).help(remedy)),
        None => Ok(()),
    }
}
