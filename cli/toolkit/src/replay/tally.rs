//! Counts replayed jobs in memory that does not grow with their number.

use std::collections::{BTreeMap, HashMap};

use grapnel_hook_api::Text;
use serde::ser::{Serialize, SerializeMap, Serializer};

use super::fate::{Finding, Outcome, Replayed};

/// Further messages of a hook, and further users and queues, are counted together.
const MAX_GROUPS: usize = 20_000;
const OTHERS: &str = "(others)";
const SAMPLES_PER_MESSAGE: usize = 3;
/// So many of the first jobs of each outcome are kept whole, and as many again for messages that came late.
const SAMPLES_PER_OUTCOME: u64 = 500;
const MAX_MESSAGE_BYTES: usize = 1000;
pub const DAY: i64 = 86_400;

/// Jobs by outcome.
#[derive(Clone, Debug)]
pub struct Counts {
    outcomes: &'static [Outcome],
    counts: [u64; Outcome::OF_ONE_SITE.len()],
}

impl Counts {
    fn add(&mut self, outcome: Outcome) {
        if let Some(position) = self.outcomes.iter().position(|known| *known == outcome) {
            self.counts[position] += 1;
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (Outcome, u64)> {
        self.outcomes.iter().copied().zip(self.counts)
    }

    pub fn jobs(&self) -> u64 {
        self.counts.iter().sum()
    }

    pub fn notable(&self) -> u64 {
        self.iter().filter(|(outcome, _)| outcome.is_notable()).map(|(_, count)| count).sum()
    }
}

impl Serialize for Counts {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let mut map = out.serialize_map(Some(self.outcomes.len()))?;
        self.iter().try_for_each(|(outcome, count)| map.serialize_entry(&outcome, &count))?;
        map.end()
    }
}

#[derive(Debug, Default, serde::Serialize)]
pub struct Occurrences {
    pub jobs: u64,
    /// The ids of the first few.
    pub samples: Vec<Text>,
}

pub struct Tally {
    none: Counts,
    pub total: Counts,
    /// A job counts once for each hook that touched it, under the gravest thing that the hook did.
    pub hooks: HashMap<Text, Counts>,
    pub users: HashMap<Text, Counts>,
    pub queues: HashMap<Text, Counts>,
    /// By days since 1970.
    pub days: BTreeMap<i64, Counts>,
    pub messages: HashMap<Finding, Occurrences>,
    pub samples: Vec<Replayed>,
    late_samples: u64,
}

impl Tally {
    pub fn new(comparing: bool) -> Self {
        let outcomes = if comparing { Outcome::OF_TWO_SITES } else { Outcome::OF_ONE_SITE };
        let none = Counts { outcomes, counts: Default::default() };
        Self {
            total: none.clone(),
            none,
            hooks: HashMap::new(),
            users: HashMap::new(),
            queues: HashMap::new(),
            days: BTreeMap::new(),
            messages: HashMap::new(),
            samples: Vec::new(),
            late_samples: 0,
        }
    }

    pub fn add(&mut self, job: Replayed) {
        let (outcome, findings) = (job.fate.outcome, &job.fate.findings);
        let count = |groups: &mut HashMap<Text, Counts>, name: &str, outcome| {
            let name = if groups.len() < MAX_GROUPS || groups.contains_key(name) { name } else { OTHERS };
            groups.entry(name.into()).or_insert_with(|| self.none.clone()).add(outcome);
        };
        self.total.add(outcome);
        count(&mut self.users, &job.user, outcome);
        count(&mut self.queues, &job.queue, outcome);
        for (position, finding) in findings.iter().enumerate() {
            if findings[..position].iter().all(|earlier| earlier.hook != finding.hook) {
                count(&mut self.hooks, &finding.hook, finding.outcome);
            }
        }
        if self.days.len() < MAX_GROUPS {
            self.days.entry(job.time.div_euclid(DAY)).or_insert_with(|| self.none.clone()).add(outcome);
        }

        let mut is_example = false;
        findings.iter().for_each(|finding| is_example |= self.add_message(finding, &job.id));
        let is_early = self.total.iter().any(|(known, count)| known == outcome && count <= SAMPLES_PER_OUTCOME);
        if outcome.is_notable() && (is_early || is_example && self.late_samples < SAMPLES_PER_OUTCOME) {
            self.late_samples += u64::from(!is_early);
            self.samples.push(job);
        }
    }

    /// Whether the job is one of the message's samples.
    fn add_message(&mut self, finding: &Finding, id: &Text) -> bool {
        let message = finding.message[..finding.message.floor_char_boundary(MAX_MESSAGE_BYTES)].to_owned();
        let mut key = Finding { outcome: finding.outcome, hook: finding.hook.clone(), message };
        if self.messages.len() >= MAX_GROUPS && !self.messages.contains_key(&key) {
            key.message = OTHERS.into();
        }
        let found = self.messages.entry(key).or_default();
        found.jobs += 1;
        let is_sample = found.samples.len() < SAMPLES_PER_MESSAGE;
        found.samples.extend(is_sample.then(|| id.clone()));
        is_sample
    }
}
