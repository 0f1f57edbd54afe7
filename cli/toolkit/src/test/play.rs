//! Plays one test on a server of its own.

use std::fmt::Write as _;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use grapnel_hook_api::attribute::{server, vnode};
use grapnel_hook_api::{Kind, Object, Text};
use grapnel_wire::{Setting, Verb};
use toml::Spanned;

use super::expect::{self, Seen};
use super::file::{Nodes, Step, TestFile, leaves};
use super::names::{self, Names};
use crate::offline::{AsWritten, DEFAULT_USER, MANAGER, Offline, Ran, Shell, Site, Workers};
use crate::output::printable;
use crate::trace;

/// A failed `wait` may have thousands of events behind it.
const MAX_EVENTS_SHOWN: usize = 12;

pub struct Play<'a> {
    file: &'a TestFile,
    test: &'a Spanned<Step>,
    server: Offline<'a>,
    names: Names,
    /// The job or reservation last made or named.
    subject: Option<(Kind, Text)>,
    /// The last step's command, if it had one.
    ran: Option<Ran>,
}

impl<'a> Play<'a> {
    /// An error is the site's, so every test would meet it.
    pub fn new(
        site: &Site,
        variant: Option<&Path>,
        workers: &'a Workers,
        file: &'a TestFile,
        test: &'a Spanned<Step>,
    ) -> Result<Self> {
        let start = match &file.content.start {
            Some(start) => read_start(&start.get_ref().to_string()).with_context(|| file.place(start.span()))?,
            None => jiff::Timestamp::now().as_second(),
        };
        let mut server = site.load(workers, &AsWritten, start, variant)?;
        server.enforce_audited_hooks()?;
        Ok(Self { file, test, server, names: Names { start, made: Vec::new() }, subject: None, ran: None })
    }

    /// An error says where the test failed and why, in as many lines as it takes.
    pub fn run(mut self, site: &Site) -> Result<()> {
        let (file, test) = (self.file, self.test.get_ref());
        let for_all = file.content.users.iter().filter(|(name, _)| !test.users.contains_key(*name));
        for (name, groups) in for_all.chain(&test.users) {
            self.server.users.make_up(name, &groups.0);
        }
        [&file.content.nodes, &test.nodes].into_iter().try_for_each(|nodes| self.add_nodes(nodes))?;
        self.server.furnish();
        // So that a job can be looked at after its end.
        self.server.direct(Verb::Set, Kind::Server, "", vec![Setting::new(server::JOB_HISTORY_ENABLE, "true")])?;
        for script in [&file.content.qmgr, &test.qmgr].into_iter().flatten() {
            let first_line = file.first_line_of(script);
            self.server.qmgr(script.get_ref().as_bytes(), &site.folder).map_err(|mistake| {
                anyhow!("{}:{}: {}", file.path.display(), first_line + mistake.line - 1, mistake.message)
            })?;
        }
        self.server.settle()?;
        for (step, span) in file.steps(self.test) {
            let action = self.act(step, site).with_context(|| file.place(span.clone()))?;
            let differences = self.compare(step).with_context(|| file.place(span.clone()))?;
            if !differences.is_empty() {
                bail!("{}: {action}\n{differences}{}", file.place(span), self.account());
            }
        }
        Ok(())
    }

    fn add_nodes(&mut self, nodes: &Nodes) -> Result<()> {
        let mut nodes: Vec<_> = nodes.iter().collect();
        // Jobs are placed on the oldest nodes first.
        nodes.sort_by_key(|(name, _)| name.span().start);
        for (name, resources) in nodes {
            let offer = |(name, value)| Setting::resource(vnode::RESOURCES_AVAILABLE, name, value);
            let settings = leaves(resources).into_iter().map(offer).collect();
            let verb = if self.server.find(Kind::Vnode, name.get_ref()).is_some() { Verb::Set } else { Verb::Create };
            self.server
                .direct(verb, Kind::Vnode, name.get_ref(), settings)
                .with_context(|| self.file.place(name.span()))?;
        }
        Ok(())
    }

    /// Does what the step says, and tells what that was.
    fn act(&mut self, step: &Step, site: &Site) -> Result<String> {
        if step.acts() {
            self.server.forget();
            self.ran = None;
        }
        if let Some(line) = &step.run {
            let test = self.test.get_ref();
            let name = step.user.as_deref().or(test.user.as_deref()).unwrap_or(DEFAULT_USER);
            let known = if name == MANAGER { Some(self.server.manager()) } else { self.server.users.known(name) };
            let user = known.unwrap_or_else(|| self.server.users.make_up(name, &[]));
            let line = self.names.expand(line)?;
            let argv = shlex::split(&line).context("the command has a quote that is not closed")?;
            let script = self.names.expand(step.script.as_deref().unwrap_or_default())?;
            let env = std::env::vars_os().filter(|(name, _)| name == "TZ").collect();
            let ran = self.server.run(&argv, Shell { user, cwd: &site.folder, env, stdin: &mut script.as_bytes() })?;
            self.names.made.extend(ran.made.clone());
            self.subject = ran.subject.clone().or(self.subject.take());
            self.ran = Some(ran);
            Ok(format!("{name} runs {}", printable(line.trim())))
        } else if let Some(length) = &step.wait {
            self.server.wait(names::seconds(length)?)?;
            Ok(format!("wait {length}"))
        } else if let Some(id) = &step.end {
            let job = self.server.status(Kind::Job, &self.names.expand(id)?)?;
            self.server.end(&job, step.exit_status.unwrap_or(0))?;
            self.subject = Some((Kind::Job, job.name.clone()));
            Ok(format!("job {} ends", job.name))
        } else {
            Ok("a look at the server".into())
        }
    }

    fn compare(&mut self, step: &Step) -> Result<String> {
        let mut differences = expect::events(step, &Seen::new(self.ran.as_ref(), &self.server.journal), &self.names)?;
        // After another verdict, the job to look at may not even exist.
        if step.looks_at_object() && (differences.is_empty() || self.ran.as_ref().is_none_or(|ran| ran.status == 0)) {
            let object = self.object(step.of.as_deref())?;
            differences.extend(expect::object(step, &object, &self.server, &self.names)?);
        }
        let heading = (!differences.is_empty()).then(|| "(- expected, + found)\n".to_owned());
        Ok(heading.into_iter().chain(differences.iter().map(ToString::to_string)).collect())
    }

    fn object(&mut self, of: Option<&str>) -> Result<Object> {
        let Some(of) = of else {
            let (kind, id) =
                self.subject.as_ref().context("there is no job or reservation to look at: name one with of")?;
            return self.server.status(*kind, id);
        };
        let of = self.names.expand(of)?;
        match of.split_whitespace().collect::<Vec<_>>()[..] {
            ["server"] => self.server.status(Kind::Server, ""),
            ["node" | "vnode", name] => self.server.status(Kind::Vnode, name),
            ["queue", name] => self.server.status(Kind::Queue, name),
            [id] if id.starts_with(|c: char| c.is_ascii_digit()) => self.server.status(Kind::Job, id),
            [id] if id.starts_with(['R', 'S', 'M']) => self.server.status(Kind::Resv, id),
            _ => bail!("of is a job, a reservation, \"node NAME\", \"queue NAME\" or \"server\", not \"{of}\""),
        }
    }

    /// What the command and the site's hooks said in the last step.
    fn account(&self) -> String {
        let mut text = String::new();
        for line in self.ran.iter().flat_map(|ran| ran.stderr.lines()) {
            let _ = writeln!(text, "{}", printable(line));
        }
        let mut events: Vec<_> = self.server.journal.traces.iter().collect();
        events.retain(|event| event.steps.iter().any(|step| !step.builtin));
        let first_failure = events.iter().position(|event| event.steps.iter().any(expect::has_failed));
        for event in events.iter().skip(first_failure.unwrap_or(0).saturating_sub(2)).take(MAX_EVENTS_SHOWN) {
            let _ = write!(text, "{}\n{}", trace::title(event), trace::steps(event));
        }
        text
    }
}

fn read_start(text: &str) -> Result<i64> {
    let local = || text.parse::<jiff::civil::DateTime>()?.to_zoned_datetime(jiff::tz::TimeZone::system());
    Ok(text.parse::<jiff::Timestamp>().or_else(|_| local().map(|time| time.timestamp()))?.as_second())
}
