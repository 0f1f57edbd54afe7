//! PBS's lines for a limit that has been reached, which sites' scripts look for.

use grapnel_hook_api::attribute::queue;
use grapnel_hook_api::{Code, Entity, Refusal, Text, text};

use super::limits::Bound;
use crate::queue::Queue;

fn within(scope: Option<&Queue>, otherwise: &str) -> Text {
    scope.map_or(otherwise.into(), |queue| text!("queue {}", queue.name))
}

impl Bound<'_> {
    /// Empty for a limit on everyone together.
    fn noun(&self) -> &'static str {
        match self.entity.0 {
            Entity::User => "user",
            Entity::Group => "group",
            Entity::Project => "project",
            Entity::Overall => "",
        }
    }

    /// For a job that must wait.
    pub(super) fn comment(&self, scope: Option<&Queue>) -> Text {
        let (noun, name) = (self.noun(), self.entity.1);
        let opening = scope.map_or("Server".into(), |queue| text!("Queue {}", queue.name));
        let (inside, complex) = (within(scope, "server"), within(scope, "complex"));
        match (self.resource, self.entity.0, self.is_own) {
            (None, Entity::Overall, _) => text!("{opening} job limit has been reached."),
            (None, _, true) => text!("{opening} job limit reached for {noun} {name}"),
            (None, Entity::User, false) => text!("User has reached {inside} running job limit."),
            (None, Entity::Group, false) => text!("Group has reached {inside} running limit."),
            (None, Entity::Project, false) => {
                text!("Project has reached {inside}{} running limit.", if scope.is_some() { "'s" } else { "" })
            }
            (Some(resource), Entity::Overall, _) => {
                text!("would exceed overall limit on resource {resource} in {complex}")
            }
            (Some(resource), _, true) => {
                text!("would exceed {noun} {name}'s limit on resource {resource} in {complex}")
            }
            (Some(resource), _, false) => text!("{opening} per-{noun} limit reached on resource {resource}"),
        }
    }

    /// For a job that may not be queued. A threshold counts only the jobs that wait.
    pub(super) fn refusal(&self, scope: Option<&Queue>, only_waiting: bool) -> Refusal {
        let (noun, name, complex) = (self.noun(), self.entity.1, within(scope, "complex"));
        let state = if only_waiting { " in 'Q' state" } else { "" };
        let Some(resource) = self.resource else {
            return match (noun, self.is_own) {
                _ if self.attr == queue::MAX_QUEUABLE => Code::QueueFull.into(),
                ("", _) => Code::TooManyJobs.saying(format!("Maximum number of jobs{state} already in {complex}")),
                (_, true) => Code::TooManyJobs
                    .saying(format!("Maximum number of jobs{state} for {noun} {name} already in {complex}")),
                (_, false) => {
                    // PBS does not name the queue in this one line.
                    let whose = if scope.is_some() && noun == "user" { "queue generic" } else { &complex };
                    let jobs = if only_waiting { " of jobs" } else { "" };
                    Code::TooManyJobs.saying(format!("would exceed {whose}'s per-{noun} limit{jobs}{state}"))
                }
            };
        };
        let whose = match (noun, self.is_own) {
            ("", _) => Text::default(),
            (_, true) => text!("{noun} {name}'s "),
            (_, false) => text!("per-{noun} "),
        };
        let jobs = if only_waiting { " for jobs" } else { "" };
        Code::TooMuchQueued
            .saying(format!("would exceed {whose}limit on resource {resource} in {complex}{jobs}{state}"))
    }
}
