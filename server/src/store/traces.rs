//! What hooks did, kept for `explain` within a bound on size. The oldest go first.
//!
//! A trace's key is the size of all that were ever stored up to its end, so the bound is one range of keys.

use anyhow::Result;
use grapnel_wire::Trace;
use rusqlite::{Connection, params};

use super::database::{self, PAGE_BYTES};

const MOST_BYTES: i64 = 256 << 20;
/// What stays when everything else has been purged.
const LEAST_BYTES: i64 = 256 << 10;
/// What SQLite adds to a row and to its index entry.
const OVERHEAD_BYTES: usize = 24;

fn ends(database: &Connection) -> Result<(i64, i64)> {
    let sql = "SELECT coalesce((SELECT min(position) FROM traces), 0), coalesce((SELECT max(position) FROM traces), 0)";
    Ok(database.prepare_cached(sql)?.query_row([], |row| Ok((row.get(0)?, row.get(1)?)))?)
}

fn drop_through(database: &Connection, position: i64) -> Result<()> {
    database.prepare_cached("DELETE FROM traces WHERE position <= ?")?.execute([position])?;
    Ok(())
}

pub fn add(database: &Connection, traces: &[Trace]) -> Result<()> {
    let (_, mut position) = ends(database)?;
    let mut insert = database.prepare_cached("INSERT INTO traces VALUES (?, ?, ?)")?;
    for trace in traces {
        let bytes = postcard::to_stdvec(trace)?;
        position += (bytes.len() + 2 * trace.subject.len() + OVERHEAD_BYTES) as i64;
        insert.execute(params![position, trace.subject.as_str(), bytes])?;
    }
    drop_through(database, position - MOST_BYTES)
}

/// After a large purge: keeps traces in proportion to what is left of the rest.
pub fn trim(database: &Connection) -> Result<()> {
    let (first, last) = ends(database)?;
    let used = (database::number(database, "page_count")? - database::number(database, "freelist_count")?) * PAGE_BYTES;
    // Pages are not full, so traces take about a quarter more than their size.
    let rest = (used - (last - first) * 5 / 4).max(0);
    drop_through(database, last - LEAST_BYTES - 4 * rest)
}

/// Oldest first.
pub fn of(database: &Connection, subject: &str) -> Result<Vec<Trace>> {
    const MOST: u32 = 1000;
    let mut select =
        database.prepare_cached("SELECT bytes FROM traces WHERE subject = ? ORDER BY position DESC LIMIT ?")?;
    let read = |row: &rusqlite::Row<'_>| Ok(postcard::from_bytes(row.get_ref(0)?.as_blob()?)?);
    let mut traces = select.query_and_then(params![subject, MOST], read)?.collect::<Result<Vec<_>>>()?;
    traces.reverse();
    Ok(traces)
}
