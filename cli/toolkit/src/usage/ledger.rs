//! Gathers the records of each job and reservation, in whatever order they come.

use std::collections::HashMap;

use grapnel_hook_api::{Duration, Period, Text};
use jiff::tz::TimeZone;

use super::clock::{Clock, Moment};
use super::phase::Holding;
use super::report::{Entry, Payer, Report};
use super::{job, resv};
use crate::accounting::{Record, Skipped};

const UNKNOWN: &str = "(unknown)";

#[derive(Default)]
pub struct Ledger {
    /// By id and `ctime`, since a server's numbers come round again.
    jobs: HashMap<(Text, Option<i64>), History<job::Event>>,
    /// Their records have no `ctime`.
    suspensions: HashMap<Text, Vec<(Moment, job::Event)>>,
    resvs: HashMap<Text, History<resv::Event>>,
    clock: Clock,
    last: Option<(i64, Moment)>,
}

struct History<E> {
    payer: Payer,
    /// The stamp of the record that named the payer: the latest one counts.
    named_at: i64,
    events: Vec<(Moment, E)>,
}

impl<E> Default for History<E> {
    fn default() -> Self {
        let payer = Payer { user: UNKNOWN.into(), project: UNKNOWN.into(), reservation: None };
        Self { payer, named_at: i64::MIN, events: Vec::with_capacity(2) }
    }
}

impl<E: Copy> History<E> {
    /// Records of one second are in one file, so a stable sort leaves them in the order in which they happened.
    fn in_order(&self, clock: &Clock) -> Vec<(i64, E)> {
        let mut events: Vec<_> = self.events.iter().map(|(moment, event)| (clock.time(*moment), *event)).collect();
        events.sort_by_key(|(time, _)| *time);
        events
    }
}

impl Ledger {
    /// Takes a record of any type, or says why it cannot be used.
    pub fn add(&mut self, record: &Record) -> Result<(), &'static str> {
        match record.kind {
            // An array's own records stand beside those of its subjobs.
            _ if record.id.contains("[]") => {}
            'S' | 's' | 'u' | 'c' | 'e' | 'R' | 'E' => self.add_job(record, &Fields::of(record))?,
            'z' | 'r' => {
                let event = if record.kind == 'z' { job::Event::Suspend } else { job::Event::Resume };
                self.suspensions.entry(record.id.into()).or_default().push((self.clock.moment(record.stamp), event));
            }
            'U' | 'Y' | 'B' | 'K' | 'k' | 'A' if record.id.starts_with(char::is_alphabetic) => {
                self.add_resv(record, &Fields::of(record))?;
            }
            _ => {}
        }
        if self.last.is_none_or(|(stamp, _)| stamp <= record.stamp) {
            self.last = Some((record.stamp, self.clock.moment(record.stamp)));
        }
        Ok(())
    }

    fn add_job(&mut self, record: &Record, fields: &Fields) -> Result<(), &'static str> {
        let never_ran = fields.start.is_none_or(|start| start == "0") && fields.exec_host.is_none();
        if record.kind == 'E' && never_ran && fields.end.is_some() {
            return Ok(());
        }
        let start = time(fields.start).ok_or("a job's record has no valid start")?;
        let held = fields.vnodes.and_then(|vnodes| Holding::read(vnodes, fields.exec_host));
        let run = job::Run { start, held: held.ok_or("a job's record has no valid exec_vnode")? };
        let walltime = || fields.walltime?.parse::<Duration>().ok()?.seconds().try_into().ok();
        let (written, event) = match record.kind {
            'S' => (Some(start), job::Event::Start(run)),
            's' => (None, job::Event::Start(run)),
            'c' => (None, job::Event::Continue(run)),
            // Grapnel gives these an end, which is before the stamp if the job ended while the server was down.
            'u' | 'e' => (time(fields.end), job::Event::EndPhase(run, walltime())),
            _ => {
                let end = time(fields.end).filter(|end| *end >= start).ok_or("a job's last record has no valid end")?;
                (Some(end), job::Event::EndRun(run))
            }
        };
        written.inspect(|time| self.clock.observe(record.stamp, *time));
        let history = self.jobs.entry((record.id.into(), time(fields.ctime))).or_default();
        history.events.push((written.map_or(self.clock.moment(record.stamp), Moment::True), event));
        if history.named_at <= record.stamp {
            history.named_at = record.stamp;
            history.payer.user = fields.user.unwrap_or(UNKNOWN).into();
            history.payer.project = fields.project.unwrap_or(UNKNOWN).into();
        }
        history.payer.reservation = fields.resv.map(Text::from).or(history.payer.reservation.take());
        Ok(())
    }

    fn add_resv(&mut self, record: &Record, fields: &Fields) -> Result<(), &'static str> {
        let booking = || {
            let period = time(fields.start).zip(time(fields.end)).map(|(start, end)| Period { start, end });
            // Maintenance can take every host.
            let vnodes = fields.vnodes.filter(|vnodes| !vnodes.is_empty());
            let held = vnodes.map_or(Some(Holding::default()), |vnodes| Holding::read(vnodes, None));
            period.zip(held).ok_or("a reservation's record has no valid start, end or nodes")
        };
        let event = match record.kind {
            'U' => None,
            'Y' => Some(booking().map(|(period, held)| resv::Event::Confirm(period, held))?),
            'B' => {
                let (period, held) = booking()?;
                self.clock.observe(record.stamp, period.start);
                Some(resv::Event::Begin(period, held))
            }
            _ => Some(resv::Event::End),
        };
        let history = self.resvs.entry(record.id.into()).or_default();
        history.events.extend(event.map(|event| (self.clock.moment(record.stamp), event)));
        history.payer.project = "(reservations)".into();
        let requestor = fields.requestor.filter(|_| record.kind == 'U' && history.payer.user == UNKNOWN);
        if let Some(owner) = fields.owner.or(requestor) {
            history.payer.user = owner.rsplit_once('@').map_or(owner, |(user, _)| user).into();
        }
        Ok(())
    }

    pub fn report(mut self, skipped: Skipped) -> Report {
        let zone_is_known = self.clock.settle(TimeZone::system());
        let clock = &self.clock;
        let horizon = self.last.map_or(0, |(_, moment)| clock.time(moment));
        let resvs = self
            .resvs
            .into_iter()
            .map(|(id, history)| Entry::new(id, resv::timeline(&history.in_order(clock), horizon), history.payer));
        let jobs = self.jobs.into_iter().map(|((id, _), mut history)| {
            history.events.extend(self.suspensions.get(&id).into_iter().flatten());
            Entry::new(id, job::timeline(&history.in_order(clock)), history.payer)
        });
        Report::new(jobs.collect(), resvs.collect(), zone_is_known, skipped)
    }
}

/// The fields that charging needs.
#[derive(Default)]
struct Fields<'a> {
    user: Option<&'a str>,
    owner: Option<&'a str>,
    requestor: Option<&'a str>,
    project: Option<&'a str>,
    resv: Option<&'a str>,
    ctime: Option<&'a str>,
    start: Option<&'a str>,
    end: Option<&'a str>,
    exec_host: Option<&'a str>,
    vnodes: Option<&'a str>,
    walltime: Option<&'a str>,
}

impl<'a> Fields<'a> {
    fn of(record: &Record<'a>) -> Self {
        let mut fields = Self::default();
        for (key, value) in record.fields() {
            let slot = match key {
                "user" => &mut fields.user,
                "owner" => &mut fields.owner,
                "requestor" => &mut fields.requestor,
                "project" => &mut fields.project,
                "resvID" => &mut fields.resv,
                "ctime" => &mut fields.ctime,
                "start" => &mut fields.start,
                "end" => &mut fields.end,
                "exec_host" => &mut fields.exec_host,
                "exec_vnode" | "nodes" => &mut fields.vnodes,
                "resources_used.walltime" => &mut fields.walltime,
                _ => continue,
            };
            slot.get_or_insert(value);
        }
        fields
    }
}

fn time(field: Option<&str>) -> Option<i64> {
    field?.parse().ok().filter(|time| *time > 0 && jiff::Timestamp::from_second(*time).is_ok())
}
