//! `grapnel hook stats`: how often each hook of the live server is called, and how long it takes.

use std::fmt::{self, Display};
use std::process::ExitCode;

use anyhow::{Result, bail};
use grapnel_wire::{HookStats, Reply, Request};

use crate::live::Live;
use crate::output::{latency, print, table};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Print Prometheus's text format, for a textfile collector
    #[arg(long)]
    prometheus: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let Reply::Stats(mut hooks) = Live::from_env().ask(Request::HookStats)? else {
            bail!("the server gave no statistics");
        };
        hooks.sort_by_key(|hook| hook.builtin);
        if self.prometheus {
            print(prometheus(&hooks))?;
        } else {
            let heading = ["hook", "calls", "rejects", "failures", "p50", "p90", "p99", "max"];
            print(table(&heading, 1..heading.len(), hooks.iter().map(row)))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn row(hook: &HookStats) -> Vec<String> {
    let counts = [hook.calls, hook.rejects, hook.failures].map(|count| count.to_string());
    let times = [hook.p50_micros, hook.p90_micros, hook.p99_micros, hook.max_micros];
    let times = times.map(|micros| if hook.calls == 0 { "-".into() } else { latency(micros) });
    [hook.hook.to_string()].into_iter().chain(counts).chain(times).collect()
}

fn prometheus(hooks: &[HookStats]) -> impl Display {
    type Counter = (&'static str, &'static str, fn(&HookStats) -> u64);
    const COUNTERS: [Counter; 3] = [
        ("grapnel_hook_calls_total", "Calls of the hook.", |hook| hook.calls),
        ("grapnel_hook_rejects_total", "Calls that rejected, or would have in audit mode.", |hook| hook.rejects),
        ("grapnel_hook_failures_total", "Calls that raised, timed out, crashed or were denied.", |hook| hook.failures),
    ];
    const DURATION: &str = "grapnel_hook_duration_seconds";
    let labels = |hook: &HookStats| format!("hook={:?},builtin=\"{}\"", hook.hook, hook.builtin);
    let seconds = |micros: u64| micros as f64 / 1e6;
    fmt::from_fn(move |out| {
        for (name, help, count) in COUNTERS {
            writeln!(out, "# HELP {name} {help}\n# TYPE {name} counter")?;
            hooks.iter().try_for_each(|hook| writeln!(out, "{name}{{{}}} {}", labels(hook), count(hook)))?;
        }
        writeln!(out, "# HELP {DURATION} How long a call takes.\n# TYPE {DURATION} summary")?;
        for hook in hooks {
            let labels = labels(hook);
            let quantiles = [hook.p50_micros, hook.p90_micros, hook.p99_micros, hook.max_micros];
            for (quantile, micros) in ["0.5", "0.9", "0.99", "1"].into_iter().zip(quantiles) {
                let value = if hook.calls == 0 { f64::NAN } else { seconds(micros) };
                writeln!(out, "{DURATION}{{{labels},quantile=\"{quantile}\"}} {value}")?;
            }
            writeln!(out, "{DURATION}_sum{{{labels}}} {}", seconds(hook.total_micros))?;
            writeln!(out, "{DURATION}_count{{{labels}}} {}", hook.calls)?;
        }
        Ok(())
    })
}
