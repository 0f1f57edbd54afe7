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

#[cfg(test)]
mod tests {
    use grapnel_hook_api::{Event, ToText};

    use super::*;

    fn trace(number: i64) -> Trace {
        let owner = "x".repeat(1000).into();
        Trace { subject: number.to_text(), owner, time: number, event: Event::QueueJob, host: None, steps: Vec::new() }
    }

    #[test]
    fn the_oldest_traces_go_first_at_the_bound_and_after_a_purge() {
        let database = database::open(":memory:".as_ref(), false).unwrap();
        let is_kept = |number: i64| of(&database, &number.to_text()).unwrap() == [trace(number)];
        add(&database, &Vec::from_iter((0..2000).map(trace))).unwrap();
        database.execute("UPDATE traces SET position = position - ? WHERE subject = '0'", [MOST_BYTES]).unwrap();
        assert!(is_kept(0));
        add(&database, &[trace(2000)]).unwrap();
        assert!(!is_kept(0) && is_kept(1));
        trim(&database).unwrap();
        assert!(!is_kept(1) && is_kept(1900) && is_kept(2000));
    }
}
