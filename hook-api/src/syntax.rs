//! The small languages of text attributes: what each accepts, and the parts of those that have parts.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Event, ExecVnode, Place, Select, Text, ToText};

/// For a list, the syntax of one item.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Syntax {
    Plain,
    /// No blanks and no control characters.
    Word,
    OneOf(&'static [&'static str]),
    JobName,
    Select,
    Place,
    ExecVnode,
    ExecHost,
    HoldTypes,
    JoinPath,
    KeepFiles,
    MailPoints,
    Checkpoint,
    Depend,
    Range,
    Staging,
    Email,
    Path,
    AbsolutePath,
    User,
    Group,
    Acl,
    Software,
    Limit,
    Event,
    /// Any text, for which PBS's Python module has a class of this name.
    Class(&'static str),
}

impl Syntax {
    /// The syntaxes that have a class in PBS's Python module.
    pub const CLASSES: &[(Self, &str)] = &[
        (Self::Select, "select"),
        (Self::Place, "place"),
        (Self::ExecVnode, "exec_vnode"),
        (Self::ExecHost, "exec_host"),
        (Self::HoldTypes, "hold_types"),
        (Self::JoinPath, "join_path"),
        (Self::KeepFiles, "keep_files"),
        (Self::MailPoints, "mail_points"),
        (Self::Checkpoint, "checkpoint"),
        (Self::Depend, "depend"),
        (Self::Range, "range"),
        (Self::Staging, "staging_list"),
        (Self::Email, "email_list"),
        (Self::Path, "path_list"),
        (Self::User, "user_list"),
        (Self::Group, "group_list"),
        (Self::Acl, "acl"),
        (Self::Software, "software"),
    ];

    /// Whether attributes hold a comma-separated list of these.
    pub fn is_item(self) -> bool {
        matches!(self, Self::Depend | Self::Staging | Self::Email | Self::Path | Self::User | Self::Group | Self::Acl)
    }

    /// Checks a text and gives it as it is kept.
    pub fn read(self, text: &str) -> Result<Text, String> {
        const MAX_JOB_NAME: usize = 236;
        if text.contains('\0') {
            return Err("text cannot hold a zero byte".into());
        }
        let word = text.trim();
        let require =
            |holds: bool, what: &str| if holds { Ok(word.into()) } else { Err(format!("\"{word}\" is not {what}")) };
        let is_word = !word.is_empty() && !word.contains(|c: char| c.is_whitespace() || c.is_control());
        let letters = |allowed: &str| word == "n" || (is_word && word.chars().all(|letter| allowed.contains(letter)));
        match self {
            Self::Plain | Self::Software | Self::Class(_) => Ok(text.into()),
            Self::Word | Self::ExecHost | Self::Email | Self::User | Self::Group | Self::Acl => {
                require(is_word, "one word")
            }
            Self::Path => require(!word.is_empty(), "a path"),
            Self::AbsolutePath => require(word.starts_with('/'), "an absolute path"),
            Self::OneOf(words) => match words.iter().find(|known| known.eq_ignore_ascii_case(word)) {
                Some(known) => Ok((*known).into()),
                None => require(false, &format!("one of {}", words.join(", "))),
            },
            Self::JobName => require(
                is_word && word.len() <= MAX_JOB_NAME && !word.contains('/'),
                "a name: at most 236 characters, with no blank or slash",
            ),
            Self::Select => match Select::parse(word) {
                Ok(select) if word.contains(char::is_whitespace) => Ok(select.to_text()),
                Ok(_) => Ok(word.into()),
                Err(refusal) => Err(refusal.reason().into()),
            },
            Self::Place => word.parse::<Place>().map(|_| word.split_whitespace().collect()),
            Self::ExecVnode => word.parse::<ExecVnode>().map(|_| word.into()),
            Self::HoldTypes => require(letters("uosp"), "n, or some of u, o, s and p"),
            Self::JoinPath => require(matches!(word, "oe" | "eo" | "n"), "oe, eo or n"),
            Self::KeepFiles => require(letters("oed"), "n, or some of o, e and d"),
            Self::MailPoints => require(letters("abecj"), "n, or some of a, b, e, c and j"),
            Self::Checkpoint => {
                let timed =
                    word.strip_prefix("c=").or(word.strip_prefix("w=")).is_some_and(|time| time.parse::<u32>().is_ok());
                require(timed || matches!(word, "n" | "s" | "c" | "w" | "u"), "n, s, c, w, u, c=MINUTES or w=MINUTES")
            }
            Self::Depend => word.parse::<Dependency>().map(|dependency| dependency.to_text()),
            Self::Range => word.parse::<ArrayRange>().map(|_| word.into()),
            Self::Staging => word.parse::<Staging>().map(|_| word.into()),
            Self::Limit => word.parse::<Limit>().map(|limit| limit.to_text()),
            Self::Event => Event::named(word).map(|event| event.name().into()),
        }
    }
}

/// The indices of a job array: `FIRST-LAST[:STEP]`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ArrayRange {
    pub first: u32,
    pub last: u32,
    pub step: u32,
}

impl ArrayRange {
    pub fn count(self) -> u32 {
        ((self.last - self.first) / self.step).saturating_add(1)
    }

    pub fn index_at(self, position: u32) -> u32 {
        self.first + position * self.step
    }

    pub fn position_of(self, index: u32) -> Option<u32> {
        let offset = index.checked_sub(self.first).filter(|_| index <= self.last)?;
        (offset % self.step == 0).then_some(offset / self.step)
    }
}

impl FromStr for ArrayRange {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (span, step) = text.split_once(':').unwrap_or((text, "1"));
        let range = span.split_once('-').and_then(|(first, last)| {
            Some(Self {
                first: first.trim().parse().ok()?,
                last: last.trim().parse().ok()?,
                step: step.trim().parse().ok()?,
            })
        });
        range
            .filter(|range| range.first <= range.last && range.step > 0)
            .ok_or_else(|| format!("\"{text}\" is not a range: write FIRST-LAST or FIRST-LAST:STEP, rising"))
    }
}

/// One item of `depend`: `KIND:JOB[:JOB…]`, or `on:COUNT`.
#[derive(Clone, Debug, PartialEq)]
pub struct Dependency {
    pub kind: &'static str,
    pub operands: Vec<Text>,
}

impl FromStr for Dependency {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const KINDS: [&str; 10] = [
            "after",
            "afterok",
            "afternotok",
            "afterany",
            "before",
            "beforeok",
            "beforenotok",
            "beforeany",
            "on",
            "runone",
        ];
        let mut parts = text.split(':').map(str::trim);
        let word = parts.next().unwrap_or_default();
        let kind = KINDS.into_iter().find(|kind| kind.eq_ignore_ascii_case(word));
        let kind = kind.ok_or_else(|| format!("\"{word}\" is not one of {}", KINDS.join(", ")))?;
        let operands: Vec<Text> = parts.map(Text::from).collect();
        if operands.is_empty() || operands.iter().any(|operand| !operand.starts_with(|c: char| c.is_ascii_digit())) {
            return Err(format!("\"{text}\" is not a dependency: write {kind}:JOB[:JOB...]"));
        }
        Ok(Self { kind, operands })
    }
}

impl fmt::Display for Dependency {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}", self.kind, self.operands.join(":"))
    }
}

/// One item of `stagein` or `stageout`: `JOB_PATH@HOST:STORAGE_PATH`.
#[derive(Clone, Debug, PartialEq)]
pub struct Staging {
    pub job_path: Text,
    pub storage_path: Text,
}

impl FromStr for Staging {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let paths = text.split_once('@').and_then(|(job_path, remote)| Some((job_path, remote.split_once(':')?.1)));
        paths
            .filter(|(job_path, storage_path)| !job_path.is_empty() && !storage_path.is_empty())
            .map(|(job_path, storage_path)| Self { job_path: job_path.into(), storage_path: storage_path.into() })
            .ok_or_else(|| format!("\"{text}\" is not JOB_PATH@HOST:STORAGE_PATH"))
    }
}

/// Whom a limit counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Entity {
    User,
    Group,
    Project,
    Overall,
}

/// One item of `max_run` and its kin: `[u:NAME=AMOUNT]`.
#[derive(Clone, Debug, PartialEq)]
pub struct Limit {
    pub entity: Entity,
    pub name: Text,
    pub amount: Text,
}

impl Limit {
    /// The name that stands for each user, group or project with no limit of its own.
    pub const GENERIC: &str = "PBS_GENERIC";
    const LETTERS: [(&str, Entity); 4] =
        [("u", Entity::User), ("g", Entity::Group), ("p", Entity::Project), ("o", Entity::Overall)];
}

impl FromStr for Limit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = || {
            let (letter, rest) = text.strip_prefix('[')?.strip_suffix(']')?.split_once(':')?;
            let (name, amount) = rest.split_once('=').unwrap_or((rest, ""));
            let entity = Self::LETTERS.iter().find(|(known, _)| *known == letter.trim())?.1;
            let name = name.trim_matches(|c: char| c.is_whitespace() || c == '"' || c == '\'');
            (!name.is_empty() && (entity == Entity::Overall) == (name == "PBS_ALL")).then(|| Self {
                entity,
                name: name.into(),
                amount: amount.trim().into(),
            })
        };
        parse().ok_or_else(|| {
            format!("\"{text}\" is not a limit: write [u:NAME=N], [g:NAME=N], [p:NAME=N] or [o:PBS_ALL=N]")
        })
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let letter = Self::LETTERS.iter().find(|(_, entity)| *entity == self.entity).map_or("", |(letter, _)| letter);
        write!(out, "[{letter}:{}={}]", self.name, self.amount)
    }
}
