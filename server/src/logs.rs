//! `server_logs` and `mom_logs`: one file a day, and one line for each entry, whatever its text holds.

use std::fmt::Write as _;
use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;

use grapnel_core::Log;
use grapnel_hook_api::Text;

use crate::clock::{self, Stamp};
use crate::home::Home;

/// PBS's classes of event, as far as the server uses them outside its core.
pub const ERROR: u16 = 0x0001;
pub const SYSTEM: u16 = 0x0002;
pub const JOB: u16 = 0x0008;

/// Tells whoever started the server. A closed stderr is no reason to stop.
pub fn tell(message: impl std::fmt::Display) {
    _ = writeln!(io::stderr(), "grapnel: {message}");
}

pub struct Logs {
    name: Text,
    stamp: Stamp,
    server: Daily,
    hosts: Daily,
}

#[derive(Default)]
struct Daily {
    folder: PathBuf,
    file: Option<File>,
    unwritten: String,
    failing: bool,
}

impl Logs {
    pub fn new(home: &Home, name: Text) -> Self {
        let daily = |folder| Daily { folder, ..Daily::default() };
        Self { name, stamp: Stamp::default(), server: daily(home.server_logs()), hosts: daily(home.mom_logs()) }
    }

    /// The server's.
    pub fn name(&self) -> &Text {
        &self.name
    }

    pub fn add(&mut self, log: &Log) {
        let day = self.stamp.day.clone();
        if self.stamp.set(clock::now() / 1000) {
            // Opening them again each second follows both midnight and an admin who moves a file away.
            for daily in [&mut self.server, &mut self.hosts] {
                daily.flush(&day);
                daily.file = None;
            }
        }
        let (out, daemon, place) = match &log.host {
            Some(host) => (&mut self.hosts.unwritten, "pbs_mom", host),
            None => (&mut self.server.unwritten, "Server", &self.name),
        };
        _ = write!(out, "{};{:04x};{daemon}@", self.stamp.time, log.class);
        for field in [place.as_str(), log.kind, &log.name] {
            escape(field, |character| character == ';', out);
            out.push(';');
        }
        escape(&log.text, |_| false, out);
        out.push('\n');
    }

    /// A line about the server itself.
    pub fn note(&mut self, class: u16, text: String) {
        self.add(&Log { host: None, class, kind: "Svr", name: format!("Server@{}", self.name).into(), text });
    }

    pub fn flush(&mut self) {
        self.server.flush(&self.stamp.day);
        self.hosts.flush(&self.stamp.day);
    }
}

impl Daily {
    /// A log that cannot be written loses its lines, says so once, and stops nothing.
    fn flush(&mut self, day: &str) {
        if self.unwritten.is_empty() {
            return;
        }
        let written = self.write(day);
        if let (Err(error), false) = (&written, self.failing) {
            tell(format_args!("cannot write {}: {error}", self.folder.join(day).display()));
        }
        self.failing = written.is_err();
        self.unwritten.clear();
        self.unwritten.shrink_to(1 << 16);
    }

    fn write(&mut self, day: &str) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            closed => closed.insert(File::options().create(true).append(true).open(self.folder.join(day))?),
        };
        file.write_all(self.unwritten.as_bytes())
    }
}

fn escape(text: &str, also: impl Fn(char) -> bool, out: &mut String) {
    let mut written = 0;
    for (at, found) in text.match_indices(|character: char| character.is_control() || also(character)) {
        out.push_str(&text[written..at]);
        match found {
            ";" => out.push_str("\\u{3b}"),
            _ => out.extend(found.escape_default()),
        }
        written = at + found.len();
    }
    out.push_str(&text[written..]);
}
