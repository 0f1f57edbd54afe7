//! Who pays what: the charges of jobs and reservations, and their sums. This is also the shape of `--json`.

use std::collections::{BTreeMap, HashMap};

use grapnel_hook_api::Text;
use serde::Serialize;

use super::phase::{Charge, Phase, Timeline};
use crate::accounting::Skipped;

#[derive(Serialize)]
pub struct Report {
    pub total: Charge,
    pub users: BTreeMap<Text, Charge>,
    pub projects: BTreeMap<Text, Charge>,
    pub jobs: Vec<Entry>,
    pub reservations: Vec<Entry>,
    /// What the logs could not tell.
    pub notes: Vec<String>,
    pub skipped: Skipped,
}

#[derive(Serialize)]
pub struct Payer {
    pub user: Text,
    pub project: Text,
    /// The reservation that a job ran in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reservation: Option<Text>,
}

/// A job or a reservation.
#[derive(Serialize)]
pub struct Entry {
    pub id: Text,
    #[serde(flatten)]
    pub payer: Payer,
    #[serde(flatten)]
    pub charge: Charge,
    pub unfinished: bool,
    pub estimated: bool,
    pub phases: Box<[Phase]>,
}

impl Entry {
    pub fn new(id: Text, Timeline { phases, unfinished, estimated }: Timeline, payer: Payer) -> Self {
        Self { id, payer, charge: Charge::default(), unfinished, estimated, phases: phases.into() }
    }
}

impl Report {
    pub fn new(mut jobs: Vec<Entry>, mut reservations: Vec<Entry>, zone_is_known: bool, skipped: Skipped) -> Self {
        jobs.retain(|job| job.unfinished || !job.phases.is_empty());
        reservations.retain(|resv| !resv.phases.is_empty());
        discount_reserved_time(&mut jobs, &reservations);

        let (mut total, mut users, mut projects) = (Charge::default(), BTreeMap::new(), BTreeMap::new());
        for entries in [&mut jobs, &mut reservations] {
            entries.sort_unstable_by(|left, right| order(left).cmp(&order(right)));
            for entry in entries {
                entry.phases.iter().for_each(|phase| entry.charge += phase.charge);
                total += entry.charge;
                *users.entry(entry.payer.user.clone()).or_default() += entry.charge;
                *projects.entry(entry.payer.project.clone()).or_default() += entry.charge;
            }
        }

        let mut notes = Vec::from_iter(
            [
                note(
                    &jobs,
                    |job| job.unfinished,
                    "jobs with a phase that does not end in these logs, and is not charged",
                ),
                note(
                    &jobs,
                    |job| job.estimated,
                    "jobs with a phase that began before these logs, charged by its walltime",
                ),
                note(
                    &reservations,
                    |resv| resv.unfinished,
                    "reservations still running, charged up to the last record",
                ),
            ]
            .into_iter()
            .flatten(),
        );
        if !zone_is_known {
            notes.push(
                "the clocks change within these logs: set TZ to the server's zone to place each release exactly".into(),
            );
        }
        Self { total, users, projects, jobs, reservations, notes, skipped }
    }
}

/// A job pays nothing for the seconds for which its reservation pays.
fn discount_reserved_time(jobs: &mut [Entry], reservations: &[Entry]) {
    let booked: HashMap<_, _> = reservations.iter().map(|resv| (&resv.id, &resv.phases)).collect();
    for job in jobs {
        let Some(booked) = job.payer.reservation.as_ref().and_then(|id| booked.get(id)) else { continue };
        for phase in &mut job.phases {
            let from = booked.partition_point(|resv| resv.end <= phase.start);
            let overlapping = booked[from..].iter().take_while(|resv| resv.start < phase.end);
            phase.discount(overlapping.map(|resv| resv.end.min(phase.end) - resv.start.max(phase.start)).sum());
        }
    }
}

/// Puts 9 before 10, and `7[9]` before `7[10]`.
fn order(entry: &Entry) -> (usize, &str, usize, &str, Option<i64>) {
    let (number, rest) = entry.id.split_at(entry.id.find(['[', '.']).unwrap_or(entry.id.len()));
    (number.len(), number, rest.len(), rest, entry.phases.first().map(|phase| phase.start))
}

fn note(entries: &[Entry], holds: fn(&Entry) -> bool, what: &str) -> Option<String> {
    const NAMED: usize = 3;
    let ids: Vec<_> = entries.iter().filter(|entry| holds(entry)).map(|entry| entry.id.as_str()).collect();
    let more = if ids.len() > NAMED { format!(" and {} more", ids.len() - NAMED) } else { String::new() };
    (!ids.is_empty()).then(|| format!("{what}: {}{more}", ids[..ids.len().min(NAMED)].join(", ")))
}
