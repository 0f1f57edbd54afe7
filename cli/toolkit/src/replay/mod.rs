//! `grapnel hook replay`: past jobs through a site. One thread reads, one for each CPU judges, and one counts.
//! Jobs are counted in the order of the log, so a report does not depend on the number of threads.

mod fate;
mod judge;
mod past;
mod report;
mod tally;

use std::collections::BTreeSet;
use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use indicatif::{ProgressBar, ProgressStyle};

use crate::accounting::Log;
use crate::offline::{Site, Workers};
use crate::output::{counted, print, print_json};
use fate::Replayed;
use judge::{Allowance, Allowed, Judge};
use past::{History, PastJob};
use report::Report;
use tally::Tally;

const BATCH_JOBS: usize = 128;
const BATCHES_AHEAD: usize = 4;
/// Each thread has a worker for every hook, so more would cost memory that a login node may not have.
const MAX_DEFAULT_THREADS: usize = 8;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A folder with a site.qmgr
    site: PathBuf,
    /// Accounting logs, plain or gzipped
    #[arg(required = true, value_name = "ACCOUNTING-FILE")]
    files: Vec<PathBuf>,
    /// Show only the jobs that this older site treats differently
    #[arg(long, value_name = "SITE")]
    against: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Also write the report as one self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Leave hooks these grants, where the site gives them
    #[arg(long, value_name = "GRANT", value_delimiter = ',')]
    allow: Vec<Allowed>,
    /// How many jobs to replay at once [default: one for each CPU, up to 8]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..))]
    threads: Option<u8>,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let started = Instant::now();
        let sites = [Some(&self.site), self.against.as_ref()].into_iter().flatten();
        let sites = sites.map(|folder| Site::open(folder)).collect::<Result<Vec<_>>>()?;
        let mut history = History::new(Log::open(&self.files)?);
        // Found out now, rather than after a long replay.
        if let Some(folder) = self.html.as_ref().and_then(|page| page.parent()) {
            let exists = folder.as_os_str().is_empty() || folder.is_dir();
            anyhow::ensure!(exists, "--html: there is no folder {}", folder.display());
        }

        let mut tally = Tally::new(self.against.is_some());
        let notes = self.replay(&sites, &mut history, &mut tally)?;
        let report = Report::new(&self, tally, &history, notes, started.elapsed());
        if let Some(page) = &self.html {
            std::fs::write(page, report.html()?).with_context(|| format!("cannot write {}", page.display()))?;
        }
        if self.json {
            print_json(&report)?;
        } else {
            print(&report)?;
        }
        if report.jobs == 0 {
            bail!("the files hold no Q or E record with a job's request");
        }
        Ok(ExitCode::SUCCESS)
    }

    /// Gives what the reader should know of how the sites were run.
    fn replay(&self, sites: &[Site], history: &mut History, tally: &mut Tally) -> Result<BTreeSet<String>> {
        let cpus = thread::available_parallelism().map_or(1, NonZero::get).min(MAX_DEFAULT_THREADS);
        let style = ProgressStyle::with_template("{wide_bar} {percent:>3}%  {msg}  {eta} left")?;
        let progress = ProgressBar::new(history.log.total_bytes()).with_style(style);
        let start = jiff::Timestamp::now().as_second();
        let notes = thread::scope(|scope| {
            let (mut inputs, mut outputs, mut judges) = (Vec::new(), Vec::new(), Vec::new());
            for _ in 0..self.threads.map_or(cpus, usize::from) {
                let ((input, jobs), (results, output)) = (sync_channel(BATCHES_AHEAD), sync_channel(BATCHES_AHEAD));
                inputs.push(input);
                outputs.push(output);
                judges.push(scope.spawn(move || self.judge(sites, start, &jobs, &results)));
            }
            let reader = scope.spawn(|| read(history, inputs, &progress));
            for batch in outputs.iter().cycle().map_while(|output| output.recv().ok()) {
                batch.into_iter().for_each(|job| tally.add(job));
                progress.set_message(counted(tally.total.jobs(), "job"));
            }
            drop(outputs);
            let mut notes = BTreeSet::new();
            for judge in judges {
                notes.extend(judge.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
            }
            reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).map(|()| notes)
        });
        progress.finish_and_clear();
        notes
    }

    fn judge(
        &self,
        sites: &[Site],
        start: i64,
        jobs: &Receiver<Vec<PastJob>>,
        results: &SyncSender<Vec<Replayed>>,
    ) -> Result<BTreeSet<String>> {
        let (workers, allowance) = (Workers::new()?, Allowance::new(&self.allow));
        let mut judge = Judge::new(sites, &workers, &allowance, start)?;
        for batch in jobs {
            if results.send(batch.into_iter().map(|job| judge.replay(job)).collect::<Result<_>>()?).is_err() {
                break;
            }
        }
        Ok(judge.notes.into_iter().chain(allowance.notes.take()).collect())
    }
}

/// Deals the jobs out in turn, until they end or a judge has stopped.
fn read(history: &mut History, judges: Vec<SyncSender<Vec<PastJob>>>, progress: &ProgressBar) -> Result<()> {
    for judge in judges.iter().cycle() {
        let batch = std::iter::from_fn(|| history.next_job().transpose()).take(BATCH_JOBS);
        let batch = batch.collect::<Result<Vec<_>>>()?;
        progress.set_position(history.log.bytes_read());
        if batch.is_empty() || judge.send(batch).is_err() {
            break;
        }
    }
    Ok(())
}
