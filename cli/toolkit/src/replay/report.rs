//! A replay's report. The JSON is the whole of it: the page draws that JSON, and the text is its top.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::fmt::{self, Display, Formatter};
use std::time::Duration;

use console::style;
use grapnel_hook_api::Text;
use indicatif::HumanCount;
use jiff::Timestamp;
use serde::Serialize;

use super::Args;
use super::fate::{Finding, Outcome, Replayed};
use super::past::History;
use super::tally::{Counts, DAY, Occurrences, Tally};
use crate::accounting::Skipped;
use crate::output::{counted, printable, table};
use crate::trace::describe;

/// The rows of each table in the text.
const TOP: usize = 10;
const LIMITS: [&str; 3] = [
    "A log holds each request after the old hooks and defaults, and lacks the jobs that they rejected.",
    "It holds no script or environment, and only one of a user's groups.",
    "Each job meets an empty server at today's time, so rules on other jobs or the clock do not act as they did.",
];

#[derive(Serialize)]
pub struct Report {
    site: String,
    against: Option<String>,
    files: Vec<String>,
    pub jobs: u64,
    seconds: f64,
    outcomes: Counts,
    by_hook: Vec<Group>,
    by_message: Vec<Message>,
    by_user: Vec<Group>,
    by_queue: Vec<Group>,
    /// In UTC.
    by_day: Vec<Group>,
    samples: Vec<Replayed>,
    skipped: Skipped,
    notes: Vec<String>,
    /// What a log cannot tell.
    limits: [&'static str; LIMITS.len()],
}

#[derive(Serialize)]
struct Group {
    name: Text,
    #[serde(flatten)]
    counts: Counts,
}

#[derive(Serialize)]
struct Message {
    #[serde(flatten)]
    finding: Finding,
    #[serde(flatten)]
    found: Occurrences,
}

impl Report {
    pub fn new(args: &Args, tally: Tally, history: &History, notes: BTreeSet<String>, took: Duration) -> Self {
        let mut by_message: Vec<_> =
            tally.messages.into_iter().map(|(finding, found)| Message { finding, found }).collect();
        let rank = |message: &Message| (!message.finding.outcome.stops_job(), Reverse(message.found.jobs));
        by_message.sort_by(|a, b| (rank(a), &a.finding).cmp(&(rank(b), &b.finding)));
        let day = |(day, counts): (i64, _)| {
            let date = Timestamp::from_second(day.checked_mul(DAY)?).ok()?.strftime("%F");
            Some(Group { name: date.to_string().into(), counts })
        };
        let (count, ids) = history.without_request();
        let without_request = (count > 0).then(|| {
            let (jobs, ids) = (counted(count, "job"), ids.join(", "));
            format!("{jobs} could not be replayed, having a Q record with no request and no E record, such as {ids}.")
        });
        Self {
            site: args.site.display().to_string(),
            against: args.against.as_ref().map(|site| site.display().to_string()),
            files: args.files.iter().map(|file| file.display().to_string()).collect(),
            jobs: tally.total.jobs(),
            seconds: took.as_secs_f64(),
            outcomes: tally.total,
            by_hook: ranked(tally.hooks),
            by_message,
            by_user: ranked(tally.users),
            by_queue: ranked(tally.queues),
            by_day: tally.days.into_iter().filter_map(day).collect(),
            samples: tally.samples,
            skipped: history.log.skipped().clone(),
            notes: without_request.into_iter().chain(notes).collect(),
            limits: LIMITS,
        }
    }

    pub fn html(&self) -> serde_json::Result<String> {
        // With no `<` in it, nothing that a user typed can end the element that holds the data.
        let data = serde_json::to_string(self)?.replace('<', "\\u003c");
        Ok(format!(
            include_str!("page.html"),
            style = include_str!("page.css"),
            script = include_str!("page.js"),
            data = data
        ))
    }

    fn write_groups(&self, out: &mut Formatter<'_>, title: &str, groups: &[Group]) -> fmt::Result {
        let groups = &groups[..groups.partition_point(|group| group.counts.notable() > 0)];
        let columns = self.outcomes.iter().map(|(outcome, _)| outcome).filter(|outcome| {
            groups.iter().any(|group| group.counts.iter().any(|(known, count)| known == *outcome && count > 0))
        });
        let columns: Vec<_> = columns.filter(|outcome| outcome.is_notable()).collect();
        let heading: Vec<_> = [title].into_iter().chain(columns.iter().map(|outcome| outcome.heading())).collect();
        let row = |group: &Group| {
            let counts = group.counts.iter().filter(|(outcome, _)| columns.contains(outcome));
            [group.name.to_string()].into_iter().chain(counts.map(|(_, count)| HumanCount(count).to_string())).collect()
        };
        write!(out, "\n{}", table(&heading, 1..heading.len(), groups.iter().take(TOP).map(row)))?;
        write_rest(out, groups.len())
    }

    fn write_messages(&self, out: &mut Formatter<'_>) -> fmt::Result {
        writeln!(out, "\n{}", style("messages").bold())?;
        for Message { finding, found } in self.by_message.iter().take(TOP) {
            let (jobs, outcome) = (counted(found.jobs, "job"), finding.outcome.label());
            writeln!(out, "{jobs}, {outcome}: {}: {}", finding.hook, printable(&finding.message))?;
            let Some(job) = self.samples.iter().find(|job| found.samples.contains(&job.id)) else { continue };
            let sample = format!("{} by {}: qsub {}", job.id, job.user, job.request);
            writeln!(out, "    {}", style(printable(&sample)).dim())?;
            let own = job.fate.changes.iter().filter(|edit| edit.hook == finding.hook).map(|edit| &edit.change);
            own.take(TOP).try_for_each(|change| writeln!(out, "    {}", style(printable(&describe(change))).dim()))?;
        }
        write_rest(out, self.by_message.len())
    }
}

/// Those with the most notable jobs first.
fn ranked(groups: HashMap<Text, Counts>) -> Vec<Group> {
    let mut groups: Vec<_> = groups.into_iter().map(|(name, counts)| Group { name, counts }).collect();
    groups.sort_by_cached_key(|group| (Reverse(group.counts.notable()), group.name.clone()));
    groups
}

fn write_rest(out: &mut Formatter<'_>, rows: usize) -> fmt::Result {
    if rows > TOP { writeln!(out, "and {} more, which --json and --html list", rows - TOP) } else { Ok(()) }
}

impl Display for Report {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let against = self.against.as_ref().map(|site| format!(" against {site}")).unwrap_or_default();
        writeln!(
            out,
            "Replayed {} through {}{against} in {:.1} s.\n",
            counted(self.jobs, "job"),
            self.site,
            self.seconds
        )?;
        let row = |(outcome, count): (Outcome, u64)| {
            let share = format!("{:.1}%", count as f64 * 100.0 / self.jobs.max(1) as f64);
            vec![outcome.heading().into(), HumanCount(count).to_string(), share]
        };
        out.write_str(&table(&["outcome", "jobs", "share"], 1..3, self.outcomes.iter().map(row)))?;
        if self.outcomes.notable() > 0 {
            self.write_groups(out, "hook", &self.by_hook)?;
            self.write_messages(out)?;
            self.write_groups(out, "user", &self.by_user)?;
            self.write_groups(out, "queue", &self.by_queue)?;
        }
        let skipped: Vec<_> = self.skipped.reasons.iter().map(ToString::to_string).collect();
        let limits = self.limits.map(String::from);
        for (title, lines) in [("not used", &*skipped), ("notes", &self.notes), ("what a log cannot tell", &limits)] {
            if !lines.is_empty() {
                writeln!(out, "\n{}", style(title).bold())?;
                lines.iter().try_for_each(|line| writeln!(out, "{}", printable(line)))?;
            }
        }
        Ok(())
    }
}
