//! One connection's replies. They go out in the order in which they were made, each once it is durable.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io::ErrorKind;
use std::rc::Rc;
use std::time::Duration;

use grapnel_hook_api::{Code, Refusal};
use grapnel_wire::{Response, frame};
use tokio::net::UnixStream;
use tokio::sync::Notify;

use super::share::{Charge, Share};
use crate::driver::{Recipient, refused};

/// With this much unsent, the connection's next request waits.
const BACKLOG_BYTES: usize = 1 << 20;
/// How long a client may leave replies unread while its user is over the limit.
const STALL: Duration = Duration::from_secs(1);

pub struct Outbox {
    state: RefCell<State>,
    share: Rc<Share>,
    charge: Charge,
    /// Wakes the half of the connection that reads.
    progress: Notify,
    /// Wakes the half that writes.
    sendable: Notify,
}

/// `bytes` holds what was sent, then what may be sent, then what waits for a commit.
#[derive(Default)]
struct State {
    bytes: Vec<u8>,
    sent: usize,
    released: usize,
    held_lengths: VecDeque<usize>,
    stage: Stage,
    /// No more replies will be made.
    closed: bool,
}

/// How far the latest request has come.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum Stage {
    Asked,
    Answering,
    #[default]
    Answered,
}

impl Recipient for Outbox {
    fn made(&self, response: Response) {
        let state = &mut *self.state.borrow_mut();
        if state.closed {
            return;
        }
        let start = state.bytes.len();
        if let Err(error) = frame::encode(&response, &mut state.bytes) {
            state.bytes.resize(start, 0);
            _ = frame::encode(&refused(Code::System.because(error.to_string())), &mut state.bytes);
        }
        state.held_lengths.push_back(state.bytes.len() - start);
        state.stage = if response.more { Stage::Answering } else { Stage::Answered };
        self.charge.set(state.bytes.len());
        self.progress.notify_one();
    }

    fn release(&self) {
        let state = &mut *self.state.borrow_mut();
        state.released += state.held_lengths.pop_front().unwrap_or(0);
        self.sendable.notify_one();
    }
}

impl Outbox {
    pub fn new(share: Rc<Share>) -> Self {
        let charge = Charge::on(&share.reply_bytes);
        Self { state: RefCell::default(), share, charge, progress: Notify::new(), sendable: Notify::new() }
    }

    pub fn expect_reply(&self) {
        self.state.borrow_mut().stage = Stage::Asked;
    }

    pub async fn reach(&self, stage: Stage) {
        while self.state.borrow().stage < stage {
            self.progress.notified().await;
        }
    }

    pub async fn have_room(&self) {
        while self.state.borrow().bytes.len() > BACKLOG_BYTES {
            self.progress.notified().await;
        }
    }

    pub fn is_closed(&self) -> bool {
        self.state.borrow().closed
    }

    /// Lets [`Self::send`] end once all that was made has gone out.
    pub fn close(&self) {
        self.state.borrow_mut().closed = true;
        self.sendable.notify_one();
    }

    /// Closes it, with this refusal in place of the replies that are not durable.
    pub fn abandon(&self, refusal: &Refusal) {
        {
            let state = &mut *self.state.borrow_mut();
            state.bytes.truncate(state.released);
            state.held_lengths.clear();
            _ = frame::encode(&refused(refusal.clone()), &mut state.bytes);
            state.released = state.bytes.len();
        }
        self.close();
    }

    /// Ends when all has been sent, or cannot be.
    pub async fn send(&self, stream: &UnixStream) {
        loop {
            let written = {
                let state = self.state.borrow();
                if state.closed && state.sent == state.bytes.len() {
                    return;
                }
                (state.sent < state.released).then(|| stream.try_write(&state.bytes[state.sent..state.released]))
            };
            match written {
                None => self.sendable.notified().await,
                Some(Ok(count)) => self.sent(count),
                Some(Err(error)) if error.kind() == ErrorKind::WouldBlock => {
                    if tokio::time::timeout(STALL, stream.writable()).await.is_err()
                        && self.share.has_too_many_replies()
                    {
                        return;
                    }
                }
                Some(Err(_)) => return,
            }
        }
    }

    fn sent(&self, count: usize) {
        let state = &mut *self.state.borrow_mut();
        state.sent += count;
        if state.sent == state.released {
            state.bytes = state.bytes[state.sent..].to_vec();
            (state.sent, state.released) = (0, 0);
            self.charge.set(state.bytes.len());
            self.progress.notify_one();
        }
    }
}
