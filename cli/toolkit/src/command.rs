//! The toolkit's command line, which `grapnel` takes in as its own.

use std::process::ExitCode;

use crate::{apply, explain, new, replay, run, stats, test, usage};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Test a site, then make the live server's hooks those of the site, all at once
    Apply(apply::Args),
    /// Show what each hook and the scheduler did to a job or reservation
    Explain(explain::Args),
    Usage(usage::Args),
    /// Write, try, test, replay and watch hooks
    #[command(subcommand)]
    Hook(HookCommand),
}

#[derive(Debug, clap::Subcommand)]
pub enum HookCommand {
    /// Write a working hook and its test
    New(new::Args),
    /// Show what a site's hooks do to one qsub or pbs_rsub line
    Run(run::Args),
    /// Play a site's *.test.toml files
    Test(test::Args),
    /// Put the jobs of accounting logs through a site's hooks
    Replay(replay::Args),
    /// Show the calls, rejects, failures and latencies of the live server's hooks
    Stats(stats::Args),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Apply(args) => args.run(),
            Self::Explain(args) => args.run(),
            Self::Usage(args) => args.run(),
            Self::Hook(HookCommand::New(args)) => args.run(),
            Self::Hook(HookCommand::Run(args)) => args.run(),
            Self::Hook(HookCommand::Test(args)) => args.run(),
            Self::Hook(HookCommand::Replay(args)) => args.run(),
            Self::Hook(HookCommand::Stats(args)) => args.run(),
        }
    }
}
