//! `grapnel hook run`: one `qsub` or `pbs_rsub` line against a site.

use std::fmt::{self, Display, Formatter};
use std::io::{self, IsTerminal, Read};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use console::style;
use grapnel_hook_api::attribute::{job, resv};
use grapnel_hook_api::{Denial, Event, Grant, HookSpec, Kind, Object, Text};
use grapnel_wire::{Reply, Request, Trace};
use serde_json::{Map, Value, json};

use crate::offline::{DEFAULT_USER, Offline, Ran, Restraint, Shell, Site, Workers};
use crate::output::{print, print_json, printable};
use crate::{attributes, trace};

/// A hook that makes up a new path at each call would never be satisfied.
const MAX_ROUNDS: usize = 16;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A folder with a site.qmgr
    site: PathBuf,
    /// Who runs the command. They need not exist
    #[arg(long, value_name = "NAME", default_value = DEFAULT_USER)]
    user: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Find all the grants that hooks need, by letting them really write, start programs and use the network
    #[arg(long)]
    discover: bool,
    /// qsub or pbs_rsub, and its arguments
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<String>,
}

/// The grants that hooks have turned out to need, each with its hook.
#[derive(Default)]
struct Needs {
    found: Vec<(Text, Denial)>,
    /// Every need is met, not just the harmless ones.
    meet_all: bool,
}

impl Restraint for Needs {
    /// The job is placed but not started, so nothing happens on hosts.
    fn fires(&self, event: Event) -> bool {
        !event.is_on_host() && !matches!(event, Event::Periodic | Event::Management | Event::ModifyVnode)
    }

    fn adjust(&self, hook: &mut HookSpec) {
        let grants = &mut hook.grants;
        // Reading harms nobody, unless the hook has a way to pass on what it reads.
        let is_sealed = grants.write.is_empty() && grants.exec.is_empty() && !grants.net && !grants.pbs;
        for (_, denial) in self.found.iter().filter(|(name, _)| *name == hook.name) {
            match denial.grant {
                Grant::Read if is_sealed || self.meet_all => grants.read.push(denial.subject.as_str().into()),
                _ if !self.meet_all => {}
                Grant::Write => grants.write.push(denial.subject.as_str().into()),
                Grant::Exec => grants.exec.push(denial.subject.as_str().into()),
                Grant::Net => grants.net = true,
                Grant::Read | Grant::Pbs | Grant::Root => {}
            }
        }
    }
}

impl Needs {
    /// Whether the denials held any that is new.
    fn learn(&mut self, traces: &[Trace]) -> bool {
        let known = self.found.len();
        for step in traces.iter().flat_map(|trace| &trace.steps) {
            for denial in &step.denials {
                if !self.directives().contains(&denial.directive(&step.hook)) {
                    self.found.push((step.hook.clone(), denial.clone()));
                }
            }
        }
        self.found.len() > known
    }

    fn directives(&self) -> Vec<String> {
        self.found.iter().map(|(hook, denial)| denial.directive(hook)).collect()
    }
}

struct Trial {
    ran: Ran,
    traces: Vec<Trace>,
    /// The job or reservation, if there is one now.
    made: Option<Object>,
    hosts: Vec<Text>,
    /// Its vnodes, or the scheduler's reason why it has none.
    placement: Option<String>,
}

/// Keeps what it reads, so that a second run gets the same script.
struct Tee<'a>(&'a mut Vec<u8>);

impl Read for Tee<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = if io::stdin().is_terminal() { 0 } else { io::stdin().read(buffer)? };
        self.0.extend_from_slice(&buffer[..length]);
        Ok(length)
    }
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let name = &self.command[0];
        ensure!(name == "qsub" || name == "pbs_rsub", "hook run takes qsub or pbs_rsub: try {name} in a hook test");
        let (site, workers) = (Site::open(&self.site)?, Workers::new()?);
        let (mut needs, mut script) = (Needs { meet_all: self.discover, ..Needs::default() }, Vec::new());
        let trial = self.attempt(&site, &workers, &needs, &mut Tee(&mut script))?;

        // A denial stops a hook, so what else it needs shows only once that need is met.
        let mut last = trial.traces.clone();
        for _ in 0..MAX_ROUNDS {
            let known = needs.found.len();
            if !needs.learn(&last)
                || !self.discover && needs.found[known..].iter().all(|(_, new)| new.grant != Grant::Read)
            {
                break;
            }
            last = self.attempt(&site, &workers, &needs, &mut script.as_slice())?.traces;
        }
        let is_complete = last.iter().flat_map(|trace| &trace.steps).all(|step| step.denials.is_empty());

        if self.json {
            print_json(&trial.to_json(&needs, is_complete))?;
        } else {
            print(format_args!("{trial}{}", self.show_needs(&needs, is_complete)))?;
        }
        Ok(trial.ran.status.into())
    }

    fn attempt(&self, site: &Site, workers: &Workers, needs: &Needs, stdin: &mut dyn Read) -> Result<Trial> {
        let mut server = site.load(workers, needs, jiff::Timestamp::now().as_second(), None)?;
        if needs.found.is_empty() {
            Site::warn_of_unfinished(&mut server)?;
        }
        server.furnish();
        server.settle()?;
        server.forget();
        let (user, cwd) = (server.users.real_or_made_up(&self.user, None), std::env::current_dir()?);
        let ran = server.run(&self.command, Shell { user, cwd: &cwd, env: std::env::vars_os().collect(), stdin })?;
        let made = ran.made.as_ref().and_then(|(kind, id)| server.status(*kind, id).ok());
        let hosts = made.as_ref().map(|made| attributes::hosts(&server, made)).unwrap_or_default();
        let placement = made.as_ref().and_then(|made| placement(&mut server, made));
        let mut traces = server.journal.traces;
        traces.retain(|trace| needs.fires(trace.event));
        Ok(Trial { ran, traces, made, hosts, placement })
    }

    fn show_needs(&self, needs: &Needs, is_complete: bool) -> impl Display {
        fmt::from_fn(move |out| {
            if !needs.found.is_empty() {
                writeln!(out, "\n{}", style(format!("grants needed, as lines for {}", Site::FILE)).bold())?;
            }
            needs.directives().iter().try_for_each(|directive| writeln!(out, "  {}", printable(directive)))?;
            if !is_complete && !self.discover {
                writeln!(
                    out,
                    "A hook may need more once it has these. --discover grants them for one run, and lists all."
                )?;
            }
            Ok(())
        })
    }
}

fn placement(server: &mut Offline<'_>, made: &Object) -> Option<String> {
    if let Some(vnodes) = attributes::placement(made) {
        return Some(format!("on {vnodes}"));
    }
    match server.manage(Request::Explain { id: made.name.clone() }) {
        Ok(Reply::Explanation(explanation)) => explanation.placement.map(|reason| format!("nowhere: {reason}")),
        _ => None,
    }
}

impl Trial {
    fn verdict(&self) -> &'static str {
        match self.ran.status {
            _ if self.ran.denied => "deny",
            0 => "accept",
            _ => "reject",
        }
    }

    /// What decides where it runs.
    fn summary(&self) -> Vec<(&'static str, String)> {
        let Some(made) = &self.made else { return Vec::new() };
        let (queue, resources, schedselect) = match made.kind {
            Kind::Job => (job::QUEUE, job::RESOURCE_LIST, job::SCHEDSELECT),
            _ => (resv::QUEUE, resv::RESOURCE_LIST, resv::SCHEDSELECT),
        };
        let (attrs, wanted) = (&made.attrs, made.attrs.resources(resources));
        let mut lines = vec![("queue", attrs.get(queue)), ("select", wanted.get("select"))];
        lines.extend([("schedselect", attrs.get(schedselect)), ("place", wanted.get("place"))]);
        lines.push(("walltime", wanted.get("walltime")));
        lines.into_iter().filter_map(|(name, value)| Some((name, value?.to_string()))).collect()
    }

    fn to_json(&self, needs: &Needs, is_complete: bool) -> Value {
        let attrs = self.made.iter().flat_map(|made| made.attrs.iter());
        let flat = attrs.flat_map(|(attr, value)| attributes::flatten(attr, value));
        let attributes: Map<_, _> = flat.map(|(name, value)| (name.into(), value.as_str().into())).collect();
        let mut json = json!({
            "verdict": self.verdict(),
            "stderr": self.ran.stderr,
            "events": self.traces.iter().map(trace::to_json).collect::<Vec<_>>(),
            "grants_needed": needs.directives(),
            "may_need_more_grants": !is_complete,
            "hosts": self.hosts,
            "placement": self.placement,
            "attributes": attributes,
        });
        self.summary().into_iter().for_each(|(name, value)| json[name] = value.into());
        json
    }
}

impl Display for Trial {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        for event in &self.traces {
            write!(out, "{}\n{}", style(trace::title(event)).bold(), trace::steps(event))?;
        }
        let verdict = match self.verdict() {
            "accept" => style("accepted").green(),
            "deny" => style("denied").red(),
            _ => style("rejected").red(),
        };
        writeln!(out, "{}{}", if self.traces.is_empty() { "" } else { "\n" }, verdict.bold())?;
        // The reference is to a server that is gone by now.
        let mut said = self.ran.stderr.lines().filter(|line| !line.contains("grapnel explain"));
        said.try_for_each(|line| writeln!(out, "  {}", printable(line)))?;
        let placement = self.placement.iter().flat_map(|words| words.lines()).map(|line| ("placed", line.to_owned()));
        let mut lines = self.summary().into_iter().chain(placement);
        lines.try_for_each(|(name, value)| writeln!(out, "  {:11}  {}", style(name).dim(), printable(&value)))
    }
}
