//! Reads accounting logs, OpenPBS's or Grapnel's, plain or gzipped, one record at a time.
//! Memory does not grow with the logs, and no line is dropped without being counted.

mod record;
mod skipped;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, Result, ensure};
use flate2::bufread::MultiGzDecoder;

pub use record::Record;
pub use skipped::{Reason, Skipped};

/// Several times the record of a job on 100,000 hosts.
const MAX_LINE_BYTES: u64 = 32 << 20;
const BUFFER_BYTES: usize = 256 << 10;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// Some files, read as one log in the order given.
pub struct Log {
    paths: Vec<PathBuf>,
    /// The position in `paths` of the file being read.
    file: usize,
    input: Option<Box<dyn BufRead + Send>>,
    line: String,
    line_number: u64,
    bytes_read: Arc<AtomicU64>,
    total_bytes: u64,
    skipped: Skipped,
}

impl Log {
    /// Fails at once if any file is missing, rather than after the others have been read.
    pub fn open(paths: &[PathBuf]) -> Result<Self> {
        let mut total_bytes = 0;
        for path in paths {
            let metadata = path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
            ensure!(!metadata.is_dir(), "{0} is a folder: name the logs in it, as in {0}/*", path.display());
            total_bytes += metadata.len();
        }
        Ok(Self {
            paths: paths.to_vec(),
            file: 0,
            input: None,
            line: String::new(),
            line_number: 0,
            bytes_read: Arc::default(),
            total_bytes,
            skipped: Skipped::default(),
        })
    }

    /// The next record of any type. A line that is no record is counted in [`Log::skipped`].
    pub fn next_record(&mut self) -> Result<Option<Record<'_>>> {
        while self.file < self.paths.len() {
            if !self.read_line().with_context(|| format!("cannot read {}", self.paths[self.file].display()))? {
                (self.file, self.input, self.line_number) = (self.file + 1, None, 0);
            } else if !self.line.ends_with('\n') && content(&self.line).contains('\r') {
                self.skip("its lines end with a carriage return alone: convert it with tr '\\r' '\\n'");
            } else if !content(&self.line).is_empty() {
                match record::Head::parse(content(&self.line)) {
                    Ok(head) => return Ok(Some(head.record(content(&self.line)))),
                    Err(reason) => self.skip(reason),
                }
            }
        }
        Ok(None)
    }

    /// Counts the last record as one that the caller cannot use. Lines are grouped by `reason`, so keep values out of it.
    pub fn skip(&mut self, reason: &str) {
        let place = || format!("{}:{}", self.paths[self.file.min(self.paths.len() - 1)].display(), self.line_number);
        self.skipped.add(reason, place);
    }

    pub fn skipped(&self) -> &Skipped {
        &self.skipped
    }

    /// How much of [`Log::total_bytes`] has been read, for a progress bar.
    pub fn bytes_read(&self) -> u64 {
        self.bytes_read.load(Ordering::Relaxed)
    }

    /// The size of the files as they are on disk.
    pub fn total_bytes(&self) -> u64 {
        self.total_bytes
    }

    /// False at the end of the file.
    fn read_line(&mut self) -> io::Result<bool> {
        let input = match &mut self.input {
            Some(input) => input,
            unopened => {
                let file = Metered { file: File::open(&self.paths[self.file])?, count: self.bytes_read.clone() };
                unopened.insert(unpacked(file)?)
            }
        };
        let mut bytes = std::mem::take(&mut self.line).into_bytes();
        bytes.clear();
        let length = input.take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes)?;
        self.line_number += 1;
        if length as u64 == MAX_LINE_BYTES && bytes.last() != Some(&b'\n') {
            input.skip_until(b'\n')?;
            self.skip(&format!("longer than {} MiB", MAX_LINE_BYTES >> 20));
        } else {
            self.line = String::from_utf8(bytes).unwrap_or_else(|bad| String::from_utf8_lossy(bad.as_bytes()).into());
        }
        Ok(length > 0)
    }
}

/// A crash of the machine can leave zero bytes before the next record.
fn content(line: &str) -> &str {
    line.trim_start_matches(['\u{feff}', '\0']).trim_ascii()
}

fn unpacked(file: Metered) -> io::Result<Box<dyn BufRead + Send>> {
    let mut input = BufReader::with_capacity(BUFFER_BYTES, file);
    Ok(if input.fill_buf()?.starts_with(&GZIP_MAGIC) {
        Box::new(BufReader::with_capacity(BUFFER_BYTES, MultiGzDecoder::new(input)))
    } else {
        Box::new(input)
    })
}

struct Metered {
    file: File,
    count: Arc<AtomicU64>,
}

impl Read for Metered {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.file.read(buffer)?;
        self.count.fetch_add(length as u64, Ordering::Relaxed);
        Ok(length)
    }
}
