//! The file in which a run is noted, by which a new server learns what became of it.
//!
//! It is locked from before its supervisor exists until that has gone. So an unlocked record is final.

use std::fs::{File, TryLockError};
use std::io::{self, BufReader, ErrorKind};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use grapnel_core::{Report, RunId};

use crate::job::protocol::{self, Event, Place};

pub fn name(run: &RunId) -> String {
    format!("{}.{}", run.job, run.attempt)
}

pub fn run_of(name: &str) -> Option<RunId> {
    let (job, attempt) = name.rsplit_once('.')?;
    Some(RunId { job: job.into(), attempt: attempt.parse().ok()? })
}

/// Fails if there is one, so that no run is launched twice.
pub fn create(path: &Path, place: Place) -> io::Result<File> {
    let file = File::options().append(true).create_new(true).mode(0o600).open(path)?;
    file.lock()?;
    protocol::send(&file, &Event::Placed(place))?;
    Ok(file)
}

/// After a loss of power a record may lack its last steps, so a run with no result counts as begun.
pub fn distrust(path: &Path) -> io::Result<()> {
    let known = Record::read(path)?;
    if known.begun || known.result.is_some() || known.is_supervised {
        return Ok(());
    }
    let file = File::create(path)?;
    known.place.map(Event::Placed).into_iter().chain([Event::Begun]).try_for_each(|it| protocol::send(&file, &it))?;
    file.sync_all()
}

#[derive(Default)]
pub struct Record {
    pub place: Option<Place>,
    pub begun: bool,
    pub session_id: Option<i64>,
    pub result: Option<Report>,
    pub is_supervised: bool,
    /// The name of the supervisor's socket.
    pub socket: String,
}

impl Record {
    /// A run with no file has not begun.
    pub fn read(path: &Path) -> io::Result<Self> {
        let mut record = Self::default();
        let file = match File::open(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(record),
            file => file?,
        };
        match file.try_lock_shared() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => record.is_supervised = true,
            Err(TryLockError::Error(error)) => return Err(error),
        }
        record.socket = protocol::socket_name(&file)?;
        let mut events = BufReader::new(file);
        while let Ok(event) = protocol::receive(&mut events) {
            match event {
                Event::Placed(place) => record.place = Some(place),
                Event::Begun => record.begun = true,
                Event::Started { session_id } => record.session_id = Some(session_id),
                event => record.result = result_of(event),
            }
        }
        Ok(record)
    }
}

pub fn result_of(event: Event) -> Option<Report> {
    match event {
        Event::Exited { status, usage, at } => Some(Report::Exited { status, usage, at }),
        Event::NotStarted(cause) => Some(Report::NotStarted { cause }),
        _ => None,
    }
}
