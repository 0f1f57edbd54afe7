//! `grapnel explain`: what each hook and the scheduler did. The server decides how much the caller may see.

use std::fmt::{self, Display};
use std::process::ExitCode;

use anyhow::{Result, bail};
use console::style;
use grapnel_wire::{Explanation, Reply, Request};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::json;

use crate::live::Live;
use crate::output::{print, print_json, printable};
use crate::trace;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A job, a reservation, or the reference that a rejected request printed
    id: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let Reply::Explanation(explanation) = Live::from_env().ask(Request::Explain { id: self.id.trim().into() })?
        else {
            bail!("the server gave no explanation");
        };
        if self.json {
            let events: Vec<_> = explanation.traces.iter().map(trace::to_json).collect();
            print_json(&json!({ "id": explanation.id, "events": events, "placement": explanation.placement }))?;
        } else {
            print(show(&explanation))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn show(explanation: &Explanation) -> impl Display {
    let zone = TimeZone::system();
    fmt::from_fn(move |out| {
        writeln!(out, "{}", style(&explanation.id).bold())?;
        if explanation.traces.is_empty() {
            writeln!(out, "\nNo hook is on record for it.")?;
        }
        for event in &explanation.traces {
            let time = Timestamp::from_second(event.time).unwrap_or_default().to_zoned_datetime(zone.clone());
            write!(
                out,
                "\n{}  {}\n{}",
                time.strftime("%F %T"),
                style(trace::title(event)).bold(),
                trace::steps(event)
            )?;
        }
        if let Some(placement) = &explanation.placement {
            writeln!(out, "\n{}", style("scheduler").bold())?;
            placement.lines().try_for_each(|line| writeln!(out, "  {}", printable(line)))?;
        }
        Ok(())
    })
}
