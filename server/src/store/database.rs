//! The SQLite file: its format, its checks, and its size on disk. A file that fails a check is left as it is.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use nix::sys::statvfs::fstatvfs;
use rusqlite::{Connection, ErrorCode, OpenFlags, Row};

/// Raised whenever a release could not read what an earlier one stored, or the reverse.
const FORMAT: i64 = 1;
pub const PAGE_BYTES: i64 = 4096;
/// The most pages given back at once, so that a request never waits long behind them.
const SHRINK_PAGES: i64 = 1024;
/// The size at which SQLite starts its write-ahead log again from the top.
const LOG_BYTES: u64 = 4 << 20;

/// SQLite checks its own structure but not what it holds, so rows and scripts carry a checksum.
const SCHEMA: &str = "
    CREATE TABLE rows (key INTEGER PRIMARY KEY, checksum INTEGER NOT NULL, bytes BLOB NOT NULL);
    CREATE TABLE scripts (key INTEGER PRIMARY KEY, checksum INTEGER NOT NULL, bytes BLOB NOT NULL);
    CREATE TABLE journal (key INTEGER PRIMARY KEY, checksum INTEGER NOT NULL, bytes BLOB NOT NULL);
    CREATE TABLE traces (position INTEGER PRIMARY KEY, subject TEXT NOT NULL, bytes BLOB NOT NULL);
    CREATE INDEX traces_by_subject ON traces (subject);";

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Damage(pub String);

/// Names the file, and for damage also the remedy.
pub fn explain(path: &Path, error: anyhow::Error) -> anyhow::Error {
    let code = error.downcast_ref::<rusqlite::Error>().and_then(rusqlite::Error::sqlite_error_code);
    if error.is::<Damage>() || matches!(code, Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)) {
        anyhow!("the database {} is damaged ({error}): restore it from a backup", path.display())
    } else {
        anyhow!("cannot use the database {}: {error}", path.display())
    }
}

/// `expected` says that a server has stored here before.
pub fn open(path: &Path, expected: bool) -> Result<Connection> {
    ensure!(!expected || path.metadata().is_ok_and(|file| file.len() > 0), Damage("it is missing or empty".into()));
    let database = Connection::open(path)?;
    let format = number(&database, "user_version")?;
    ensure!(format <= FORMAT, "it has format {format}, and this release reads up to {FORMAT}: run a newer Grapnel");
    ensure!(format == FORMAT || !expected, Damage("it has no format version".into()));
    if format != FORMAT {
        database.execute_batch(&format!("PRAGMA page_size = {PAGE_BYTES}; PRAGMA auto_vacuum = INCREMENTAL"))?;
        database.execute_batch(&format!("BEGIN; {SCHEMA} PRAGMA user_version = {FORMAT}; COMMIT"))?;
    }
    database
        .execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 8388608")?;
    Ok(database)
}

/// Pads the write-ahead log with zeros, which SQLite takes for its end, if the disk has plenty of room.
/// A commit that overwrites is twice as quick as one that has to grow the file.
pub fn pad_log(path: &Path) -> Result<()> {
    let mut log = File::options().append(true).open(path.with_extension("db-wal"))?;
    let disk = fstatvfs(&log)?;
    if disk.blocks_available().saturating_mul(disk.fragment_size()) > 100 * LOG_BYTES {
        // A page at a time, or the kernel would cache larger pieces and write a whole one for each commit.
        for _ in (log.metadata()?.len()..LOG_BYTES).step_by(PAGE_BYTES as usize) {
            log.write_all(&[0; PAGE_BYTES as usize])?;
        }
    }
    Ok(())
}

/// Reads every page. It has a connection of its own, so that it can run beside the loading of the rows.
pub fn check(path: &Path) -> Result<()> {
    let database = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let verdict: String = database.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
    ensure!(verdict == "ok", Damage(verdict.replace('\n', " ")));
    Ok(())
}

pub fn number(database: &Connection, pragma: &str) -> Result<i64> {
    Ok(database.pragma_query_value(None, pragma, |row| row.get(0))?)
}

pub fn checksum(key: i64, bytes: &[u8]) -> u32 {
    let mut sum = crc32fast::Hasher::new();
    sum.update(&key.to_le_bytes());
    sum.update(bytes);
    sum.finalize()
}

/// The key and the bytes of a result with the columns `key, checksum, bytes`.
pub fn verified<'a>(row: &'a Row<'_>) -> Result<(i64, &'a [u8])> {
    let key = row.get(0).context("an entry has no key")?;
    match (row.get::<_, u32>(1), row.get_ref(2)?.as_blob()) {
        (Ok(sum), Ok(bytes)) if sum == checksum(key, bytes) => Ok((key, bytes)),
        _ => bail!(Damage(format!("entry {key} does not match its checksum"))),
    }
}

/// Whether so much of the file is free that it is worth giving back.
pub fn is_sparse(database: &Connection) -> Result<bool> {
    let free = number(database, "freelist_count")?;
    Ok(free >= 16 && free * 4 >= number(database, "page_count")?)
}

/// Gives some free pages back to the file system, and says whether more are left.
pub fn shrink(database: &Connection) -> Result<bool> {
    database.pragma(None, "incremental_vacuum", SHRINK_PAGES, |_| Ok(()))?;
    let more = number(database, "freelist_count")? > 0;
    if !more {
        empty_log(database)?;
    }
    Ok(more)
}

/// Moves the write-ahead log into the file, unless a reader such as a backup is in the way.
pub fn empty_log(database: &Connection) -> Result<()> {
    database.busy_timeout(std::time::Duration::ZERO)?;
    Ok(database.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?)
}
