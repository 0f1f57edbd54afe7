//! The submissions that accounting logs tell of: one for each job or array, from its first record that has a request.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use anyhow::Result;
use grapnel_hook_api::attribute::job;
use grapnel_hook_api::resource::{INVISIBLE, READ_ONLY};
use grapnel_hook_api::{ResourceDefs, Select, Text, text};
use grapnel_wire::{Setting, Submission};

use crate::accounting::{Log, Record};

/// Where the jobs of reservations go, whose own queues are long gone.
const RESERVATION_QUEUE: &str = "reservation";

fn is_reservation(queue: &str) -> bool {
    queue.strip_prefix(['R', 'S', 'M']).is_some_and(|number| number.parse::<u64>().is_ok())
}

/// A job as its record has it.
#[derive(Debug, Default)]
pub struct PastJob {
    pub id: Text,
    /// When it was submitted, in seconds since 1970.
    pub time: i64,
    pub user: Text,
    pub group: Option<Text>,
    pub queue: Text,
    /// Its name, project, account and array indices.
    attributes: Vec<Setting>,
    pub resources: Vec<(Text, Text)>,
}

pub struct History {
    pub log: Log,
    /// Hashes stand for jobs, to keep a million of them small.
    hasher: RandomState,
    /// The `ctime` of the last job replayed under each id.
    seen: HashMap<u64, i64>,
    /// Jobs whose `Q` record holds only a queue, as older servers write it, and whose `E` is still to come.
    awaited: HashMap<u64, Option<Box<Text>>>,
}

impl History {
    /// How many of the awaited jobs keep their ids.
    const NAMED: usize = 1000;

    pub fn new(log: Log) -> Self {
        Self { log, hasher: RandomState::new(), seen: HashMap::new(), awaited: HashMap::new() }
    }

    pub fn next_job(&mut self) -> Result<Option<PastJob>> {
        while let Some(record) = self.log.next_record()? {
            if !matches!(record.kind, 'Q' | 'E') {
                continue;
            }
            let (job, kind) = (PastJob::from(&record), record.kind);
            let id = self.hasher.hash_one(&job.id);
            // Ids start again from 0 on a busy server, so the time tells jobs apart. A subjob has a time of its own.
            let born = if job.id.contains('[') || record.get("ctime").is_none() { 0 } else { job.time };
            if job.user.is_empty() && kind == 'Q' && job.resources.is_empty() && !job.queue.is_empty() {
                if !self.seen.contains_key(&id) {
                    let name = (self.awaited.len() < Self::NAMED).then(|| Box::new(job.id));
                    self.awaited.entry(id).or_insert(name);
                }
                continue;
            }
            self.awaited.remove(&id);
            if job.user.is_empty() {
                self.log.skip("the record names no user");
            } else if job.resources.is_empty() {
                self.log.skip("the record has no Resource_List");
            } else if self.seen.insert(id, born) != Some(born) {
                return Ok(Some(job));
            }
        }
        Ok(None)
    }

    /// How many jobs were queued with no record of their request, and the ids of a few.
    pub fn without_request(&self) -> (u64, Vec<Text>) {
        let mut ids: Vec<_> = self.awaited.values().flatten().map(|id| (**id).clone()).collect();
        ids.sort();
        ids.truncate(5);
        (self.awaited.len() as u64, ids)
    }
}

impl From<&Record<'_>> for PastJob {
    fn from(record: &Record<'_>) -> Self {
        let id = match record.id.split_once('[').zip(record.id.split_once(']')) {
            Some(((number, _), (_, server))) => text!("{number}[]{server}"),
            None => record.id.into(),
        };
        let mut past = Self { id, time: record.stamp, ..Self::default() };
        for (key, value) in record.fields() {
            match key {
                "user" => past.user = value.into(),
                "group" => past.group = Some(value.into()),
                "queue" if is_reservation(value) => past.queue = RESERVATION_QUEUE.into(),
                "queue" => past.queue = value.into(),
                "ctime" => past.time = value.parse().unwrap_or(past.time),
                "jobname" => past.attributes.push(Setting::new(job::NAME, value)),
                "account" => past.attributes.push(Setting::new(job::ACCOUNT, value)),
                "array_indices" => past.attributes.push(Setting::new(job::ARRAY_INDICES_SUBMITTED, value)),
                "project" if value != "_pbs_project_default" => past.attributes.push(Setting::new(job::PROJECT, value)),
                _ => past.resources.extend(key.strip_prefix("Resource_List.").map(|name| (name.into(), value.into()))),
            }
        }
        past
    }
}

impl PastJob {
    fn resource(&self, name: &str) -> Option<&str> {
        self.resources.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    /// The resources that its select names.
    pub fn chunk_resources(&self) -> Vec<Text> {
        let select = self.resource("select").and_then(|select| Select::parse(select).ok());
        let chunks = select.into_iter().flat_map(|select| select.chunks);
        chunks.flat_map(|chunk| chunk.resources).map(|(name, _)| name).collect()
    }

    /// The request, without what the server worked out from it: totals, and the select of a `nodes=` job.
    pub fn submission(&self, defs: &ResourceDefs, in_chunks: &[Text]) -> Submission {
        let legacy = self.resource("nodes").or(self.resource("procs"));
        let has_select = self.resource("select").is_some();
        let was_typed = |name: &str| match (defs.get(name), legacy) {
            (Some(def), _) if def.has(READ_ONLY | INVISIBLE) => false,
            (_, Some(_)) if matches!(name, "select" | "place" | "ncpus" | "mpiprocs") => false,
            (_, Some(nodes)) => !(nodes.contains(&*text!(":{name}=")) || name == "ngpus" && nodes.contains(":gpus=")),
            (Some(def), None) if has_select && def.is_host_level() => false,
            _ => !in_chunks.iter().any(|known| known.eq_ignore_ascii_case(name)),
        };
        let queue = (!self.queue.is_empty()).then(|| Setting::new(job::QUEUE, self.queue.clone()));
        let resources = self.resources.iter().filter(|(name, _)| was_typed(name));
        let resources = resources.map(|(name, value)| Setting::resource(job::RESOURCE_LIST, &**name, value.clone()));
        let home = text!("/home/{}", self.user);
        Submission {
            settings: queue.into_iter().chain(self.attributes.iter().cloned()).chain(resources).collect(),
            variables: [("PBS_O_HOME", &home), ("PBS_O_LOGNAME", &self.user), ("PBS_O_WORKDIR", &home)]
                .into_iter()
                .collect(),
            script: Some(Default::default()),
            ..Submission::default()
        }
    }
}

/// A submission as the options of `qsub`.
pub fn as_options(submission: &Submission) -> String {
    let option = |setting: &Setting| {
        let flags = [(job::QUEUE, "-q"), (job::NAME, "-N"), (job::ACCOUNT, "-A"), (job::PROJECT, "-P")];
        let flag = flags.into_iter().find(|(attr, _)| attr.name() == setting.name).map_or("-J", |(_, flag)| flag);
        let is_plain = setting.value.chars().all(|letter| letter.is_alphanumeric() || "+,-./:=@_".contains(letter));
        let value =
            shlex::try_quote(&setting.value).ok().filter(|_| !is_plain).unwrap_or(setting.value.as_str().into());
        match &setting.resource {
            Some(resource) => format!("-l {resource}={value}"),
            None => format!("{flag} {value}"),
        }
    };
    submission.settings.iter().map(option).collect::<Vec<_>>().join(" ")
}
