//! Accounting records in PBS's format: `TYPE;ID;key=value ...`, whatever a user put in a value.

use std::fmt::{Display, Write};

use grapnel_hook_api::attribute::job;
use grapnel_hook_api::{Attr, Attrs, Resources};

use crate::job::{DEFAULT_PROJECT, Job};
use crate::{Change, Core};

pub(crate) struct Record(String);

impl Record {
    pub fn new(kind: char, id: &str) -> Self {
        const USUAL_BYTES: usize = 512;
        let mut line = String::with_capacity(USUAL_BYTES);
        line.extend([kind, ';']);
        line.push_str(id);
        line.push(';');
        Self(line)
    }

    /// Words that are no field, as in an `A` record.
    pub fn words(mut self, text: &str) -> Self {
        self.0.extend(text.chars().map(|c| if c == ';' || c == '=' || c.is_control() { ' ' } else { c }));
        self
    }

    pub fn field(self, key: impl Display, value: impl Display) -> Self {
        self.push(key, value, false)
    }

    /// PBS writes a recurrence rule as it is, semicolons and all.
    pub fn rule(mut self, rule: Option<&str>) -> Self {
        if let Some(rule) = rule {
            self.0.push_str(" recurrence_rrule=");
            self.0.extend(rule.chars().filter(|c| c.is_ascii_alphanumeric() || "=;,+-:".contains(*c)));
        }
        self
    }

    pub fn optional(self, key: &str, value: Option<impl Display>) -> Self {
        match value {
            Some(value) => self.field(key, value),
            None => self,
        }
    }

    pub fn resources(self, prefix: &str, resources: &Resources) -> Self {
        resources.iter().fold(self, |record, (name, value)| record.field(format_args!("{prefix}.{name}"), value))
    }

    pub fn account(self, attrs: &Attrs, attr: Attr) -> Self {
        match attrs.get(attr) {
            Some(account) => self.push("account", account, true),
            None => self,
        }
    }

    /// A value with a blank or a quote is quoted. What would end the line or its field is written as `%XX`: a blank too,
    /// since readers such as pbsparse split at every one.
    fn push(mut self, key: impl Display, value: impl Display, always_quoted: bool) -> Self {
        let separator = if self.0.ends_with(';') { "" } else { " " };
        // Writing to a string cannot fail.
        let _ = write!(self.0, "{separator}{key}=");
        let start = self.0.len();
        let _ = write!(self.0, "{value}");
        let is_special = |c: char| matches!(c, ';' | '"' | '\'') || c.is_whitespace() || c.is_control();
        if always_quoted || self.0[start..].contains(is_special) {
            let value = self.0.split_off(start);
            let quote = if value.contains('"') { '\'' } else { '"' };
            self.0.push(quote);
            for c in value.chars() {
                let _ = if c == quote || c == ';' || c.is_whitespace() || c.is_control() {
                    write!(self.0, "%{:02X}", u32::from(c))
                } else {
                    self.0.write_char(c)
                };
            }
            self.0.push(quote);
        }
        self
    }
}

impl Core {
    pub(crate) fn account(&mut self, record: Record) {
        self.journal.record(Change::Account { time: self.seconds(), record: record.0 });
    }

    /// Whom to charge: the start of every record of a job but `D` and `A`.
    pub(crate) fn job_record(&self, kind: char, job: &Job, queue: &str) -> Record {
        let resv = self.queues.get(queue).and_then(|queue| self.resvs.get(&queue.resv?));
        let time = |attr| job.attrs.long(attr).unwrap_or(0);
        Record::new(kind, &self.job_id(job))
            .field("user", &job.owner)
            .field("group", &job.group)
            .account(&job.attrs, job::ACCOUNT)
            .field("project", job.attrs.text(job::PROJECT).unwrap_or(DEFAULT_PROJECT))
            .optional("jobname", job.attrs.get(job::NAME))
            .field("queue", queue)
            .optional("resvname", resv.and_then(|resv| resv.attrs.get(grapnel_hook_api::attribute::resv::NAME)))
            .optional("resvID", resv.map(|resv| self.resv_id(resv)))
            .field("ctime", time(job::CTIME))
            .field("qtime", time(job::QTIME))
            .field("etime", time(job::ETIME))
    }
}
