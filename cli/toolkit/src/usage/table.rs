//! The report as tables for a terminal.

use std::collections::BTreeMap;
use std::io::{Result, Write};

use grapnel_hook_api::{Duration, Text};

use super::phase::Charge;
use super::report::{Entry, Report};

/// A longer name pushes its own row to the right, rather than every row.
const WIDEST_COLUMN: usize = 32;

pub fn write(out: &mut impl Write, report: &Report) -> Result<()> {
    let entries = || report.jobs.iter().chain(&report.reservations);
    let width = |heading: &str, name: fn(&Entry) -> &str| {
        entries().map(|entry| name(entry).len()).fold(heading.len(), usize::max).min(WIDEST_COLUMN)
    };
    let widths = [
        width("Reservation", |entry| &entry.id),
        width("User", |entry| &entry.payer.user),
        width("Project", |entry| &entry.payer.project),
    ];
    let mut table = Table { out, widths, label_width: (widths.iter().sum::<usize>() + 4).max(40) };
    table.entries("Job", &report.jobs)?;
    table.entries("Reservation", &report.reservations)?;
    table.sums("User", &report.users)?;
    table.sums("Project", &report.projects)?;
    table.row("Total", &report.total, "")
}

struct Table<'a, W> {
    out: &'a mut W,
    widths: [usize; 3],
    label_width: usize,
}

impl<W: Write> Table<'_, W> {
    fn entries(&mut self, heading: &str, entries: &[Entry]) -> Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        self.heading(&self.label([heading, "User", "Project"]))?;
        for entry in entries {
            let inside = entry.payer.reservation.as_ref().map(|id| format!("  in {id}")).unwrap_or_default();
            let remark = format!("{inside}{}", if entry.unfinished { "  unfinished" } else { "" });
            self.row(&self.label([&entry.id, &entry.payer.user, &entry.payer.project]), &entry.charge, &remark)?;
            for phase in entry.phases.iter().filter(|_| entry.phases.len() > 1) {
                let (length, nodes, cpus) = (Duration::from_seconds(phase.seconds), phase.held.nodes, phase.held.cpus);
                self.row(&format!("  {length} nodes={nodes} cpus={cpus}"), &phase.charge, "")?;
            }
        }
        writeln!(self.out)
    }

    fn sums(&mut self, heading: &str, sums: &BTreeMap<Text, Charge>) -> Result<()> {
        self.heading(heading)?;
        sums.iter().try_for_each(|(name, charge)| self.row(name, charge, ""))?;
        writeln!(self.out)
    }

    fn label(&self, [id, user, project]: [&str; 3]) -> String {
        format!("{id:0$}  {user:1$}  {project}", self.widths[0], self.widths[1])
    }

    fn heading(&mut self, label: &str) -> Result<()> {
        writeln!(self.out, "{label:0$}    Node-hours     CPU-hours  Saved node-h   Saved CPU-h", self.label_width)
    }

    fn row(&mut self, label: &str, charge: &Charge, remark: &str) -> Result<()> {
        let harmless = |text: &str| text.replace(char::is_control, "?");
        write!(self.out, "{:1$}", harmless(label), self.label_width)?;
        for hours in [charge.node_hours, charge.cpu_hours, charge.saved_node_hours, charge.saved_cpu_hours] {
            write!(self.out, "{:14.4}", hours.get())?;
        }
        writeln!(self.out, "{}", harmless(remark))
    }
}
