//! `grapnel usage`: node-hours and CPU-hours from accounting logs.
//! Each second is charged once, whatever the order of the files and however often one is given.

mod clock;
mod job;
mod ledger;
mod phase;
mod report;
mod resv;
mod table;

use std::io::{BufWriter, ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};

use crate::accounting::Log;
use ledger::Ledger;

/// Node-hours and CPU-hours by job, user and project, from accounting logs
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Accounting logs of Grapnel or OpenPBS, plain or gzipped, in any order
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let (mut log, mut ledger, mut records) = (Log::open(&self.files)?, Ledger::default(), 0_u64);
        while let Some(record) = log.next_record()? {
            match ledger.add(&record) {
                Ok(()) => records += 1,
                Err(reason) => log.skip(reason),
            }
        }
        log.skipped().reasons.iter().for_each(|reason| eprintln!("grapnel: skipped {reason}"));
        ensure!(records > 0 || log.skipped().count == 0, "no line is an accounting record that can be used");

        let report = ledger.report(log.skipped().clone());
        report.notes.iter().for_each(|note| eprintln!("grapnel: {note}"));
        let mut out = BufWriter::new(std::io::stdout().lock());
        let written = if self.json {
            serde_json::to_writer_pretty(&mut out, &report).map_err(Into::into).and_then(|()| writeln!(out))
        } else {
            table::write(&mut out, &report)
        };
        match written.and_then(|()| out.flush()) {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(ExitCode::SUCCESS),
        }
    }
}
