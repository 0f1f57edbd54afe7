//! Commits batches.
//!
//! A commit costs a page for each table that it touches. So its accounting lines and traces go into one
//! entry of the journal, and are settled into their files and their table later, many at a time.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use grapnel_core::{Change, Core, Settings};
use grapnel_wire::Trace;
use rusqlite::{Connection, params};

use super::database::{self, Damage};
use super::ledger::{Ledger, Lines};
use super::{Batch, Failed, Found, Script, traces};
use crate::clock;
use crate::home::Home;

/// A busy server settles when its journal has grown by this much.
const JOURNAL_BYTES: usize = 512 << 10;
/// The room that ends a spell of refusals.
const PROBE_BYTES: usize = 256 << 10;
/// The pause after which the writer does its housekeeping.
pub const IDLE: Duration = Duration::from_millis(200);

pub struct Writer {
    database: Connection,
    path: PathBuf,
    ledger: Ledger,
    /// Those in the journal.
    recent_traces: Vec<Trace>,
    next_entry: i64,
    journal_bytes: usize,
    /// Something has been deleted since the last look at the file's size.
    deleted: bool,
    shrinking: bool,
    last_batch: Instant,
}

impl Writer {
    /// Checks the database, finishes what the last server left in its journal, and gives the stored state.
    pub fn open(home: &Home, settings: Settings) -> Result<(Self, Core)> {
        let path = home.database();
        let opened = database::open(&path, home.name().is_some()).and_then(|database| {
            let core = std::thread::scope(|scope| {
                let check = scope.spawn(|| database::check(&path));
                let core = restore(&database, settings);
                check.join().map_err(|_| anyhow!("its check has failed"))?.and(core)
            })?;
            let mut writer = Self {
                database,
                path: path.clone(),
                ledger: Ledger::new(home.accounting()),
                recent_traces: Vec::new(),
                next_entry: 0,
                journal_bytes: 0,
                deleted: true,
                shrinking: false,
                last_batch: Instant::now(),
            };
            writer.replay()?;
            _ = database::pad_log(&path);
            Ok((writer, core))
        });
        opened.map_err(|error| database::explain(&path, error))
    }

    fn replay(&mut self) -> Result<()> {
        let mut select = self.database.prepare("SELECT key, checksum, bytes FROM journal ORDER BY key")?;
        let mut entries = select.query([])?;
        while let Some(entry) = entries.next()? {
            let (key, bytes) = database::verified(entry)?;
            let (lines, traces): (Vec<Lines>, Vec<Trace>) = postcard::from_bytes(bytes)?;
            self.ledger.write(lines);
            self.recent_traces.extend(traces);
            self.next_entry = key + 1;
        }
        Ok(())
    }

    pub fn take(&mut self, batch: Batch) -> Result<Found, Failed> {
        let stored = self.commit(&batch);
        self.last_batch = Instant::now();
        match stored {
            Ok(()) => Ok(self.read(&batch)),
            Err(error) => Err(Failed { batch: batch.into(), cause: error.to_string() }),
        }
    }

    /// When it succeeds, the batch is durable and its accounting lines are in their file.
    pub fn commit(&mut self, batch: &Batch) -> Result<()> {
        if batch.changes.is_empty() && !batch.probe {
            return Ok(());
        }
        let lines = self.ledger.place(&batch.changes);
        let traces = || {
            batch.changes.iter().filter_map(|change| if let Change::Trace(trace) = change { Some(trace) } else { None })
        };
        let mut entry = Vec::new();
        if !lines.is_empty() || traces().next().is_some() || batch.probe {
            entry = postcard::to_extend(&(&lines, traces().collect::<Vec<_>>()), Vec::with_capacity(1024))?;
            entry.resize(entry.len() + if batch.probe { PROBE_BYTES } else { 0 }, 0);
        }
        let store = |database: &Connection| {
            batch.changes.iter().try_for_each(|change| apply(database, change))?;
            if entry.is_empty() { Ok(()) } else { put(database, JOURNAL, self.next_entry, &entry) }
        };
        transact(&self.database, store)
            .or_else(|_| database::empty_log(&self.database).and_then(|()| transact(&self.database, store)))
            .map_err(|error| database::explain(&self.path, error))?;
        self.next_entry += i64::from(!entry.is_empty());
        self.journal_bytes += entry.len();
        self.deleted |=
            batch.changes.iter().any(|it| matches!(it, Change::Delete { .. } | Change::DeleteScript { .. }));
        self.recent_traces.extend(traces().cloned());
        self.ledger.write(lines);
        Ok(())
    }

    fn read(&self, batch: &Batch) -> Found {
        let traces = |subject: &str| {
            let recent = self.recent_traces.iter().filter(|trace| trace.subject == subject).cloned();
            traces::of(&self.database, subject).unwrap_or_default().into_iter().chain(recent).collect()
        };
        Found {
            scripts: batch.scripts.iter().map(|key| (*key, self.script(*key))).collect(),
            traces: batch.traces.iter().map(|subject| (subject.clone(), traces(subject))).collect(),
        }
    }

    fn script(&self, key: u64) -> Script {
        let read = || -> Result<_> {
            let mut select = self.database.prepare_cached("SELECT key, checksum, bytes FROM scripts WHERE key = ?")?;
            let mut found = select.query([key as i64])?;
            Ok(database::verified(found.next()?.ok_or_else(|| anyhow!("the job's script is not in it"))?)?.1.into())
        };
        read().map_err(|error| database::explain(&self.path, error).to_string())
    }

    pub fn is_overdue(&self) -> bool {
        self.journal_bytes >= JOURNAL_BYTES
    }

    /// Empties the journal, and says whether it is empty. A failure loses nothing: the journal stays as it was.
    pub fn settle(&mut self) -> bool {
        self.journal_bytes = 0;
        if self.next_entry == 0 {
            return true;
        }
        let Ok(kept) = self.ledger.sync() else { return false };
        let settled = transact(&self.database, |database| {
            traces::add(database, &self.recent_traces)?;
            database.execute_batch("DELETE FROM journal")?;
            let entry = postcard::to_stdvec(&(&kept, Vec::<Trace>::new()))?;
            if kept.is_empty() { Ok(()) } else { put(database, JOURNAL, 0, &entry) }
        });
        if settled.is_ok() {
            self.recent_traces = Vec::new();
            self.next_entry = i64::from(!kept.is_empty());
        }
        self.next_entry == 0
    }

    /// Does one short piece of the work that can wait, and says how long the next can.
    pub fn keep_house(&mut self) -> Duration {
        if self.last_batch.elapsed() < IDLE {
            if self.is_overdue() {
                self.settle();
            }
            return IDLE;
        }
        if !self.settle() {
            return Duration::from_secs(1);
        }
        if std::mem::take(&mut self.deleted) && !self.shrinking {
            self.shrinking =
                database::is_sparse(&self.database).unwrap_or(false) && traces::trim(&self.database).is_ok();
        }
        self.shrinking = self.shrinking && database::shrink(&self.database).unwrap_or(false);
        if self.shrinking { Duration::ZERO } else { Duration::MAX }
    }
}

const ROWS: &str = "REPLACE INTO rows VALUES (?, ?, ?)";
const SCRIPTS: &str = "REPLACE INTO scripts VALUES (?, ?, ?)";
const JOURNAL: &str = "REPLACE INTO journal VALUES (?, ?, ?)";

fn put(database: &Connection, table: &str, key: i64, bytes: &[u8]) -> Result<()> {
    database.prepare_cached(table)?.execute(params![key, database::checksum(key, bytes), bytes])?;
    Ok(())
}

fn apply(database: &Connection, change: &Change) -> Result<()> {
    let delete = |sql, key: i64| Ok(_ = database.prepare_cached(sql)?.execute([key])?);
    match change {
        Change::Put { key, row } => put(database, ROWS, *key, row),
        Change::Delete { key } => delete("DELETE FROM rows WHERE key = ?", *key),
        Change::PutScript { key, script } => put(database, SCRIPTS, *key as i64, script),
        Change::DeleteScript { key } => delete("DELETE FROM scripts WHERE key = ?", *key as i64),
        Change::Account { .. } | Change::Trace(_) => Ok(()),
    }
}

fn transact(database: &Connection, work: impl Fn(&Connection) -> Result<()>) -> Result<()> {
    let run = |sql| Ok(_ = database.prepare_cached(sql)?.execute([])?);
    let done = run("BEGIN IMMEDIATE").and_then(|()| work(database)).and_then(|()| run("COMMIT"));
    if !database.is_autocommit() {
        _ = run("ROLLBACK");
    }
    done
}

fn restore(database: &Connection, settings: Settings) -> Result<Core> {
    let mut select = database.prepare("SELECT key, checksum, bytes FROM rows ORDER BY key")?;
    let mut read = Ok(());
    let rows = select.query_and_then([], |row| database::verified(row).map(|(key, bytes)| (key, bytes.to_vec())))?;
    let mut rows = rows.map_while(|row| row.map_err(|error| read = Err(error)).ok()).peekable();
    let core = match rows.peek() {
        Some(_) => Core::restore(settings, clock::now(), &mut rows),
        None => Ok(Core::new(settings, clock::now())),
    };
    drop(rows);
    read.and(core.map_err(|cause| Damage(cause).into()))
}
