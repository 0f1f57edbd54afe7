//! What `qsub`'s options ask for, wherever they are written.

use std::collections::HashMap;
use std::os::unix::ffi::OsStrExt;

use grapnel_hook_api::attribute::job;
use grapnel_hook_api::{ArrayRange, Text, Vars};
use grapnel_wire::{Setting, Task};

use super::{COMMAND, directives, words};
use crate::arguments::Arguments;
use crate::lists;
use crate::options::{checked, job_settings, origin, variable_values};
use crate::session::{Outcome, Session, Stop};

#[derive(Default)]
pub struct Wishes {
    /// A later one replaces an earlier one.
    pub settings: Vec<Setting>,
    pub quiet: bool,
    pub warnings: Vec<String>,
    variables: Vec<(Text, Option<String>)>,
    whole_environment: bool,
}

impl Wishes {
    pub fn read(session: &Session, arguments: &Arguments) -> Outcome<Self> {
        let mut wishes = Self::default();
        for (option, value) in arguments.iter() {
            match option {
                "I" | "X" | "G" => {
                    let cause = "Grapnel has no interactive jobs: submit a script, with -W block=true to wait for it";
                    return Err(Stop::Usage(format!("-{option} is not supported"), Some(cause.into())));
                }
                "h" => wishes.settings.push(Setting::new(job::HOLD_TYPES, "u")),
                "q" => wishes.settings.push(checked(option, job::QUEUE, value)?),
                "J" => {
                    let (range, most) =
                        value.split_once('%').map_or((value, None), |(range, most)| (range, Some(most)));
                    if range.parse::<ArrayRange>().is_ok_and(|range| range.first == range.last) {
                        return Err(Stop::illegal(option, "an array's last index lies beyond its first"));
                    }
                    wishes.settings.push(checked(option, job::ARRAY_INDICES_SUBMITTED, range)?);
                    wishes.settings.extend(most.map(|most| checked(option, job::MAX_RUN_SUBJOBS, most)).transpose()?);
                }
                "v" => wishes.variables.extend(lists::variables(value)?),
                "V" => wishes.whole_environment = true,
                "z" => wishes.quiet = true,
                _ => wishes.settings.extend(job_settings(session, option, value)?),
            }
        }
        Ok(wishes)
    }

    fn of_words(session: &Session, words: Vec<String>) -> Outcome<Self> {
        let arguments = Arguments::parse(words, COMMAND.options)?;
        match arguments.operands.first() {
            Some(stray) => Err(Stop::usage(format!("\"{stray}\" belongs to no option; join resources with a comma"))),
            None => Self::read(session, &arguments),
        }
    }

    /// As in PBS, the first request for a resource wins, and the last of any other option.
    pub fn of_script(session: &mut Session, script: &[u8], prefix: &str) -> Outcome<Self> {
        let directives = directives(script, prefix).map_err(|error| {
            session.fail(1, format_args!("directive error: {}", error.text), Some(&error.to_string()))
        })?;
        let (mut wishes, mut requested) = (Self::default(), HashMap::new());
        for directive in directives {
            let place = format!("line {}", directive.line);
            let mut more = Self::of_words(session, directive.words)
                .map_err(|stop| misread(session, stop, &directive.text, &place))?;
            more.settings.retain(|Setting { resource, value, .. }| {
                let Some(resource) = resource else { return true };
                let Some(first) = requested.get(&resource.to_ascii_lowercase()) else {
                    return requested.insert(resource.to_ascii_lowercase(), value.clone()).is_none();
                };
                if first != value {
                    wishes
                        .warnings
                        .push(format!("{place}: {resource}={value} is ignored, since {resource}={first} came first"));
                }
                false
            });
            wishes.extend(more);
        }
        Ok(wishes)
    }

    pub fn of_defaults(session: &mut Session, text: &str) -> Outcome<Self> {
        let wishes =
            words(text).ok_or(Stop::usage("a quote is not closed")).and_then(|words| Self::of_words(session, words));
        wishes.map_err(|stop| misread(session, stop, text, "the server's default_qsub_arguments"))
    }

    /// Lays `later` over these.
    pub fn extend(&mut self, later: Self) {
        self.settings.extend(later.settings);
        self.variables.extend(later.variables);
        self.warnings.extend(later.warnings);
        self.quiet |= later.quiet;
        self.whole_environment |= later.whole_environment;
    }

    pub fn environment(&self, session: &mut Session) -> Outcome<Vars> {
        let mut entries = origin(session);
        if self.whole_environment {
            // A job that submits another must not pass on where it came from itself.
            let is_passed = |name: &[u8]| !name.starts_with(b"PBS_O_") && name != Task::HOST_VARIABLE.as_bytes();
            let all = session.env.iter().map(|(name, value)| (name.as_bytes(), value.as_bytes()));
            entries.extend(all.filter(|(name, _)| is_passed(name)));
        }
        entries.extend(variable_values(session, &self.variables)?);
        Ok(entries.into_iter().collect())
    }
}

/// Tells a usage error that is not on the command line.
fn misread(session: &mut Session, stop: Stop, text: &str, place: &str) -> Stop {
    let Stop::Usage(line, cause) = stop else { return stop };
    if !line.is_empty() {
        session.fail(1, &line, None);
    }
    let cause = format!("{place}: {}", cause.unwrap_or(line));
    session.fail(1, format_args!("directive error: {text}"), Some(&cause))
}
