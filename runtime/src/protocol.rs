//! What the pool and a worker say to each other: postcard frames behind a 32-bit length, on two pipes.
//!
//! The pool sends a [`Setup`] and hears `Ready` or `Refused`. Then each [`Order::Call`] ends with a
//! `Done`, and each question in between gets one reply.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::Arc;

use grapnel_hook_api::{Answer, HookSpec, Invocation, LogLine, Outcome, Query, Text};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::PoolSettings;
use crate::engine::{GroupEntry, Lookup, UserEntry};
use crate::landmark::Landmark;

/// The longest frame that a worker may send.
pub const MAX_REPORT_BYTES: usize = 16 << 20;
/// For the id beside a log line. The worker cuts off the rest.
pub const MAX_JOB_ID_BYTES: usize = 300;
/// A worker's exit status when it could not allocate.
pub const OUT_OF_MEMORY: i32 = 99;
pub const TOO_MANY_PROCESSES: i32 = 98;
/// For a hook and all that it starts.
pub const MAX_PROCESSES: usize = 256;

const HEADER: usize = size_of::<u32>();
/// A pipe's capacity, so that one read takes all that has come.
const READ_SIZE: usize = 64 << 10;

/// Who a worker is. Calls share a worker only if they agree on it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Identity {
    /// Unprivileged if the hook is confined, else the server's user.
    Usual,
    Root,
    JobOwner(Text),
}

#[derive(Serialize, Deserialize)]
pub struct Setup {
    pub hook: Arc<HookSpec>,
    pub identity: Identity,
    pub settings: PoolSettings,
    /// The worker makes this folder, and removes it when it ends.
    pub folder: PathBuf,
    pub server_pid: i32,
    pub server_group: i32,
}

impl Setup {
    pub fn private_folder(&self) -> PathBuf {
        self.folder.join("tmp")
    }

    pub fn config_file(&self) -> Option<PathBuf> {
        let extension = &self.hook.config.as_ref()?.extension;
        Some(self.folder.join("config").with_extension(extension.replace(['/', '\0'], "")))
    }

    pub fn may_start_processes(&self) -> bool {
        self.may_use_pbs() || !self.hook.grants.exec.is_empty()
    }

    pub fn may_use_pbs(&self) -> bool {
        self.hook.grants.pbs || !self.hook.sandbox
    }
}

#[derive(Serialize, Deserialize)]
pub enum Order<'a> {
    Call { number: u64, invocation: Cow<'a, Invocation> },
    Answer(Option<Answer>),
    Fact(Fact),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Report {
    /// The worker's view of the files is right for as long as these are unchanged.
    Ready(Vec<Landmark>),
    Refused(String),
    Log(LogLine),
    Query(Query),
    Question(Question),
    Done {
        number: u64,
        outcome: Outcome,
    },
}

/// What a confined worker cannot find out about the machine by itself.
#[derive(Debug, Serialize, Deserialize)]
pub enum Question {
    Users(Lookup),
    Groups(Lookup),
    GroupIds { user: String, primary: u32 },
    Exists(PathBuf),
}

#[derive(Serialize, Deserialize)]
pub enum Fact {
    Users(Vec<UserEntry>),
    Groups(Vec<GroupEntry>),
    GroupIds(Vec<u32>),
    Exists(bool),
}

/// Replaces the buffer's content with one frame.
pub fn encode(message: &impl Serialize, buffer: &mut Vec<u8>) {
    buffer.clear();
    buffer.shrink_to(READ_SIZE);
    buffer.extend([0; HEADER]);
    *buffer = postcard::to_extend(message, std::mem::take(buffer)).expect("every message has a known length");
    let length = u32::try_from(buffer.len() - HEADER).unwrap_or(u32::MAX);
    buffer[..HEADER].copy_from_slice(&length.to_le_bytes());
}

/// Bytes that have been read, and are taken out as whole frames.
pub struct Inbox {
    bytes: Vec<u8>,
    start: usize,
    end: usize,
    limit: usize,
}

impl Inbox {
    pub fn new(limit: usize) -> Self {
        Self { bytes: vec![0; READ_SIZE], start: 0, end: 0, limit }
    }

    /// `None` until the next frame is whole.
    pub fn take<T: DeserializeOwned>(&mut self) -> Result<Option<T>, String> {
        let Some((header, rest)) = self.bytes[self.start..self.end].split_first_chunk() else { return Ok(None) };
        let length = u32::from_le_bytes(*header) as usize;
        if length > self.limit {
            return Err(format!("a message of {length} bytes, where the limit is {}", self.limit));
        }
        let Some(frame) = rest.get(..length) else { return Ok(None) };
        let Ok((message, [])) = postcard::take_from_bytes(frame) else {
            return Err("a message that cannot be read".into());
        };
        self.start += HEADER + length;
        Ok(Some(message))
    }

    /// Where to read to. Tell [`Self::filled`] how much came.
    pub fn space(&mut self) -> &mut [u8] {
        if self.start > 0 {
            self.bytes.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
        }
        if self.end == self.bytes.len() {
            self.bytes.resize(self.end + READ_SIZE, 0);
        } else if self.end == 0 && self.bytes.len() > READ_SIZE {
            self.bytes = vec![0; READ_SIZE];
        }
        &mut self.bytes[self.end..]
    }

    pub fn filled(&mut self, count: usize) {
        self.end += count;
    }

    pub fn is_empty(&self) -> bool {
        self.start == self.end
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Gives the messages that come out when the bytes arrive in pieces of this size.
    fn deliver<T: DeserializeOwned>(bytes: &[u8], piece: usize) -> Result<Vec<T>, String> {
        let (mut inbox, mut rest, mut messages) = (Inbox::new(MAX_REPORT_BYTES), bytes, Vec::new());
        while !rest.is_empty() {
            let space = inbox.space();
            let count = piece.min(space.len()).min(rest.len());
            space[..count].copy_from_slice(&rest[..count]);
            inbox.filled(count);
            rest = &rest[count..];
            while let Some(message) = inbox.take()? {
                messages.push(message);
            }
        }
        Ok(messages)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..<_>::default() })]

        #[test]
        fn frames_come_out_whole_however_they_are_cut(
            lengths in prop::collection::vec(prop_oneof![0..40usize, 0..3 * READ_SIZE], 0..5),
            piece in prop_oneof![3..9usize, 1000..2 * READ_SIZE],
        ) {
            let messages: Vec<_> = lengths.iter().map(|&length| "x".repeat(length.min(piece * 1000))).collect();
            let (mut bytes, mut frame) = (Vec::new(), Vec::new());
            for message in &messages {
                encode(message, &mut frame);
                bytes.extend(&frame);
            }
            prop_assert_eq!(deliver(&bytes, piece), Ok(messages));
        }

        #[test]
        fn any_whole_frame_is_one_report_or_a_refusal(body in prop::collection::vec(prop_oneof![0..6u8, any::<u8>()], 0..24)) {
            let frame = [&(body.len() as u32).to_le_bytes()[..], &body].concat();
            prop_assert!(deliver::<Report>(&frame, READ_SIZE).map_or(true, |reports| reports.len() == 1));
        }
    }
}
