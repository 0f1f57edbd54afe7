//! What a site does with one job, and how that differs from what another site does.

use std::collections::BTreeMap;

use grapnel_hook_api::attribute::job;
use grapnel_hook_api::{Attrs, Code, Refusal, Text, ToText, Verdict};
use grapnel_wire::{Change, Trace};
use serde::Serialize;

use crate::attributes::flatten;

/// The name under which the server's own refusals are counted.
const SERVER: &str = "(server)";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Rejected,
    /// A hook raised, timed out or was denied.
    Failed,
    /// By the server itself, as for a limit.
    Refused,
    Changed,
    Warned,
    #[default]
    Unchanged,
    NewlyRejected,
    NewlyAccepted,
    OtherResult,
    OtherMessage,
    Same,
}

impl Outcome {
    pub const OF_ONE_SITE: &[Self] =
        &[Self::Rejected, Self::Failed, Self::Refused, Self::Changed, Self::Warned, Self::Unchanged];
    pub const OF_TWO_SITES: &[Self] =
        &[Self::NewlyRejected, Self::NewlyAccepted, Self::OtherResult, Self::OtherMessage, Self::Same];

    pub fn label(self) -> &'static str {
        match self {
            Self::Rejected => "rejected",
            Self::Failed => "hook failed",
            Self::Refused => "server refused",
            Self::Changed => "changed",
            Self::Warned => "warned",
            Self::Unchanged => "unchanged",
            Self::NewlyRejected => "newly rejected",
            Self::NewlyAccepted => "newly accepted",
            Self::OtherResult => "other result",
            Self::OtherMessage => "other message",
            Self::Same => "same",
        }
    }

    /// Over a count of jobs, each of which is under its gravest outcome.
    pub fn heading(self) -> &'static str {
        if self == Self::Warned { "only warned" } else { self.label() }
    }

    pub fn stops_job(self) -> bool {
        matches!(self, Self::Rejected | Self::Failed | Self::Refused | Self::NewlyRejected)
    }

    pub fn is_notable(self) -> bool {
        !matches!(self, Self::Unchanged | Self::Same)
    }
}

/// One thing that one hook did.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub struct Finding {
    pub outcome: Outcome,
    pub hook: Text,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Edit {
    pub hook: Text,
    #[serde(flatten)]
    pub change: Change,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Fate {
    pub outcome: Outcome,
    pub findings: Vec<Finding>,
    pub changes: Vec<Edit>,
    /// The job as it was queued, where it is needed for a comparison.
    #[serde(skip)]
    pub result: Option<Attrs>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Replayed {
    pub id: Text,
    pub time: i64,
    pub user: Text,
    pub queue: Text,
    /// As the options of `qsub`.
    pub request: String,
    #[serde(flatten)]
    pub fate: Fate,
}

impl Fate {
    pub fn of(traces: Vec<Trace>, refusal: Option<&Refusal>) -> Self {
        let mut fate = Self::default();
        let steps = traces.into_iter().flat_map(|trace| {
            let vetoes = trace.event.def().vetoes;
            trace.steps.into_iter().map(move |step| (vetoes, step))
        });
        for (vetoes, step) in steps.filter(|(_, step)| !step.builtin) {
            let mut found =
                |outcome, message| fate.findings.push(Finding { outcome, hook: step.hook.clone(), message });
            match step.verdict {
                Verdict::Reject(message) if vetoes => found(Outcome::Rejected, message),
                Verdict::Fail(failure) => found(Outcome::Failed, format!("{}: {}", failure.kind, failure.message)),
                // A refused job keeps no edit, and its owner sees why it was refused.
                Verdict::Accept if refusal.is_none() => {
                    let own = |change| Edit { hook: step.hook.clone(), change };
                    let changes: Vec<_> = step.changes.into_iter().filter(is_real).map(own).collect();
                    if !changes.is_empty() {
                        found(Outcome::Changed, names(&changes));
                    }
                    step.warnings.into_iter().for_each(|warning| found(Outcome::Warned, warning));
                    fate.changes.extend(changes);
                }
                _ => {}
            }
        }
        if let Some(refusal) = refusal.filter(|refusal| refusal.code != Code::Hook || fate.findings.is_empty()) {
            fate.findings.push(Finding {
                outcome: Outcome::Refused,
                hook: SERVER.into(),
                message: refusal.to_string(),
            });
        }
        fate.findings.sort();
        fate.findings.dedup();
        fate.outcome = fate.findings.first().map_or(Outcome::Unchanged, |finding| finding.outcome);
        fate
    }

    /// What has become different since `old`.
    pub fn against(self, old: Self) -> Self {
        let only_in = |one: &Self, other: &Self| {
            one.findings.iter().filter(|finding| !other.findings.contains(finding)).cloned().collect::<Vec<_>>()
        };
        let (gained, lost) = (only_in(&self, &old), only_in(&old, &self));
        let said = |findings: Vec<Finding>| findings.into_iter().filter(|finding| finding.outcome != Outcome::Changed);
        let mut changes = Vec::new();
        let (outcome, findings) = match (&old.result, &self.result) {
            (Some(_), None) => (Outcome::NewlyRejected, self.findings),
            (None, Some(_)) => (Outcome::NewlyAccepted, old.findings),
            (before, after) => {
                let differing =
                    before.as_ref().zip(after.as_ref()).map(|(old, new)| difference(old, new)).unwrap_or_default();
                changes = differing.into_iter().map(|change| blame(change, &self, &old)).collect();
                let reworded = |finding: Finding| Finding { message: format!("was: {}", finding.message), ..finding };
                match changes.as_slice() {
                    [] => (Outcome::OtherMessage, said(gained).chain(said(lost).map(reworded)).collect()),
                    _ => (Outcome::OtherResult, by_hook(&changes)),
                }
            }
        };
        let findings: Vec<_> = findings.into_iter().map(|finding| Finding { outcome, ..finding }).collect();
        let same = outcome == Outcome::OtherMessage && findings.is_empty();
        Self { outcome: if same { Outcome::Same } else { outcome }, findings, changes, result: None }
    }
}

/// An action, such as `rerun()`, has no values.
fn is_real(change: &Change) -> bool {
    change.before != change.after || change.after.is_none()
}

fn names(edits: &[Edit]) -> String {
    edits.iter().map(|edit| edit.change.what.as_str()).collect::<Vec<_>>().join(", ")
}

/// The hook behind a difference: one that edits the attribute on one site alone, or else the first to edit it otherwise.
fn blame(change: Change, new: &Fate, old: &Fate) -> Edit {
    let without_twin = |are_twins: fn(&Edit, &Edit) -> bool| {
        [(new, old), (old, new)].into_iter().find_map(|(one, other)| {
            let mut edits = one.changes.iter().filter(|edit| edit.change.what == change.what);
            edits.find(|edit| !other.changes.iter().any(|twin| are_twins(edit, twin)))
        })
    };
    let cause = without_twin(|a, b| a.hook == b.hook && a.change.what == b.change.what).or(without_twin(Edit::eq));
    Edit { hook: cause.map_or(SERVER.into(), |edit| edit.hook.clone()), change }
}

/// What the server works out follows from the hooks' edits, so it is named only where no hook made a difference.
fn by_hook(edits: &[Edit]) -> Vec<Finding> {
    let mut hooks = BTreeMap::<&str, Vec<Edit>>::new();
    edits.iter().for_each(|edit| hooks.entry(&edit.hook).or_default().push(edit.clone()));
    if hooks.len() > 1 {
        hooks.remove(SERVER);
    }
    let finding = |(hook, edits): (&str, Vec<_>)| Finding {
        outcome: Outcome::OtherResult,
        hook: hook.into(),
        message: names(&edits),
    };
    hooks.into_iter().map(finding).collect()
}

fn difference(old: &Attrs, new: &Attrs) -> Vec<Change> {
    let mut values = BTreeMap::<Text, [Option<Text>; 2]>::new();
    for (side, (one, other)) in [(old, new), (new, old)].into_iter().enumerate() {
        for (attr, value) in one.iter().filter(|(attr, value)| other.get(*attr) != Some(value)) {
            // These follow from the job's number, which the two servers count apart.
            let shown = match attr {
                job::QUEUE_RANK | job::HASHNAME => continue,
                job::OUTPUT_PATH | job::ERROR_PATH => vec![(attr.name().into(), without_number(&value.to_text()))],
                _ => flatten(attr, value),
            };
            shown.into_iter().for_each(|(name, text)| values.entry(name).or_default()[side] = Some(text));
        }
    }
    let differing = values.into_iter().filter(|(_, [before, after])| before != after);
    differing.map(|(what, [before, after])| Change { what, before, after, secret: false }).collect()
}

/// `job.o12` and `job.o12.^array_index^` as `job.o`.
fn without_number(path: &str) -> Text {
    path.trim_end_matches(".^array_index^").trim_end_matches(|c: char| c.is_ascii_digit()).into()
}
