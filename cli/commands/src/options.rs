//! Options that stand for attributes, and the variables that go with a submission.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use grapnel_hook_api::attribute::job;
use grapnel_hook_api::{Attr, Kind, Text, ToText};
use grapnel_wire::Setting;

use crate::dates::Calendar;
use crate::lists;
use crate::session::{Outcome, Session, Stop};

/// The options that `qsub`, `qalter` and `qselect` share.
pub const JOB_OPTIONS: [(&str, Attr); 16] = [
    ("A", job::ACCOUNT),
    ("c", job::CHECKPOINT),
    ("e", job::ERROR_PATH),
    ("h", job::HOLD_TYPES),
    ("j", job::JOIN_PATH),
    ("k", job::KEEP_FILES),
    ("m", job::MAIL_POINTS),
    ("M", job::MAIL_USERS),
    ("N", job::NAME),
    ("o", job::OUTPUT_PATH),
    ("p", job::PRIORITY),
    ("P", job::PROJECT),
    ("r", job::RERUNABLE),
    ("R", job::REMOVE_FILES),
    ("S", job::SHELL),
    ("u", job::USER_LIST),
];

/// The attributes for which a wrong value after `-W` is a usage error, as in PBS.
const CHECKED_BY_W: [Attr; 9] = [
    job::BLOCK,
    job::CREATE_RESV,
    job::DEPEND,
    job::RELEASE_ON_STAGEOUT,
    job::RUN_COUNT,
    job::SANDBOX,
    job::STAGEIN,
    job::STAGEOUT,
    job::TOLERATE_NODE_FAILURES,
];

pub fn attribute(table: &[(&str, Attr)], option: &str) -> Option<Attr> {
    table.iter().find(|(known, _)| *known == option).map(|(_, attr)| *attr)
}

/// The value as typed. One that the attribute's type refuses is a usage error, as in PBS.
pub fn checked(option: &str, attr: Attr, value: &str) -> Outcome<Setting> {
    attr.value_type().parse(value).map(|_| Setting::new(attr, value)).map_err(|cause| Stop::illegal(option, cause))
}

pub fn time(calendar: &Calendar, option: &str, value: &str) -> Outcome<i64> {
    calendar.parse(value).map_err(|cause| Stop::Usage(format!("illegal -{option} time value"), Some(cause)))
}

/// What one option of `qsub` or `qalter` sets: nothing, if it is not one that they share.
pub fn job_settings(session: &Session, option: &str, value: &str) -> Outcome<Vec<Setting>> {
    Ok(match (option, attribute(&JOB_OPTIONS, option)) {
        ("a", _) => {
            let seconds = session.calendar().parse(value).map_err(|cause| Stop::illegal(option, cause))?;
            vec![Setting::new(job::EXECUTION_TIME, seconds.to_text())]
        }
        ("l", _) => lists::resources(job::RESOURCE_LIST, value)?,
        ("W", _) => {
            let settings = lists::attributes(value)?;
            for Setting { name, value, .. } in
                settings.iter().filter(|one| one.resource.is_none() && !one.value.is_empty())
            {
                Attr::named(Kind::Job, name)
                    .filter(|attr| CHECKED_BY_W.contains(attr))
                    .map(|attr| checked(option, attr, value))
                    .transpose()?;
            }
            settings
        }
        ("o" | "e", _) if value.is_empty() => return Err(Stop::illegal(option, "the path is empty")),
        // The server knows a folder by its last slash, and must not look for the user.
        ("o" | "e", Some(attr)) if !value.ends_with('/') && session.cwd.join(split_host(value).1).is_dir() => {
            vec![Setting::new(attr, format!("{value}/"))]
        }
        (_, Some(attr)) => vec![checked(option, attr, value)?],
        (_, None) => Vec::new(),
    })
}

/// `[HOST:]PATH` as the host with its colon, and the path.
pub fn split_host(value: &str) -> (&str, &str) {
    value.split_at(value.find(':').filter(|colon| !value[..*colon].contains('/')).map_or(0, |colon| colon + 1))
}

/// The working directory as the user's shell names it, symbolic links and all.
pub fn working_directory<'a>(session: &Session<'a>) -> &'a Path {
    let identity = |path: &Path| path.metadata().ok().map(|found| (found.dev(), found.ino()));
    let named = session.variable("PWD").map(Path::new).filter(|named| named.is_absolute() && *named != session.cwd);
    named
        .filter(|named| identity(named).is_some_and(|found| Some(found) == identity(session.cwd)))
        .unwrap_or(session.cwd)
}

/// `PBS_O_*`: where the request came from.
pub fn origin<'a>(session: &Session<'a>) -> Vec<(&'a [u8], &'a [u8])> {
    const COPIED: [&str; 7] =
        ["PBS_O_HOME", "PBS_O_LANG", "PBS_O_LOGNAME", "PBS_O_PATH", "PBS_O_MAIL", "PBS_O_SHELL", "PBS_O_TZ"];
    let copied = COPIED.into_iter().filter_map(|name| Some((name, session.variable(&name["PBS_O_".len()..])?)));
    let own = [("PBS_O_WORKDIR", working_directory(session).as_os_str()), ("PBS_O_SYSTEM", OsStr::new("Linux"))];
    copied.chain(own).map(|(name, value)| (name.as_bytes(), value.as_bytes())).collect()
}

/// The variables of `-v`. One without a value takes it from the environment.
pub fn variable_values<'v, 'a: 'v>(
    session: &mut Session<'a>,
    named: &'v [(Text, Option<String>)],
) -> Outcome<Vec<(&'v [u8], &'v [u8])>> {
    let entry =
        |(name, value): &'v (Text, Option<String>)| match value.as_deref().map(OsStr::new).or(session.variable(name)) {
            Some(value) => Ok((name.as_bytes(), value.as_bytes())),
            None => {
                let cause = format!("-v names {name}, which is not set; put a value with a comma in quotes");
                Err(session.fail(1, "cannot send environment with the job", Some(&cause)))
            }
        };
    named.iter().map(entry).collect()
}
