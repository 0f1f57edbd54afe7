//! Reads requests. Memory follows the bytes that have arrived, never the length that a header claims.

use std::io::ErrorKind;
use std::time::Duration;

use grapnel_hook_api::{Code, Refusal};
use grapnel_wire::Request;
use grapnel_wire::frame::{self, FrameError, HEADER_BYTES, MAX_REQUEST_BYTES};
use postcard::de_flavors::{Flavor, Slice};
use serde::Deserialize;
use tokio::net::UnixStream;

use super::share::{Charge, REQUEST_BYTES, Share};

/// A request up to this size is never refused for what the user's other connections hold.
const SHORT_BYTES: usize = 32 << 10;
/// How long a client may pause in the middle of a request.
const STALL: Duration = Duration::from_secs(60);
/// An empty value is one byte on the wire and dozens in memory, so their number has a limit too.
const MOST_VALUES: usize = 1 << 20;

pub struct Inbox<'a> {
    stream: &'a UnixStream,
    bytes: Vec<u8>,
    taken: usize,
    charge: Charge,
    most_values: usize,
}

fn unreadable(cause: impl ToString) -> Refusal {
    Code::Protocol.because(cause.to_string())
}

impl<'a> Inbox<'a> {
    /// The admin may send whole sets of hooks, in which every byte is a value.
    pub fn new(stream: &'a UnixStream, share: &Share, is_admin: bool) -> Self {
        let most_values = if is_admin { usize::MAX } else { MOST_VALUES };
        Self { stream, bytes: Vec::new(), taken: 0, charge: Charge::on(&share.request_bytes), most_values }
    }

    /// `None` when the client has no more to say. After an error nothing more can be read.
    ///
    /// A request counts toward its user's share until the next is asked for.
    pub async fn next(&mut self) -> Result<Option<Request>, Refusal> {
        loop {
            let unread = &self.bytes[self.taken..];
            if let Some((header, rest)) = unread.split_first_chunk()
                && let Some(body) = rest.get(..frame::body_length(*header, MAX_REQUEST_BYTES).map_err(unreadable)?)
            {
                let request = decode(body, self.most_values)?;
                self.taken += HEADER_BYTES + body.len();
                if self.taken > SHORT_BYTES {
                    self.bytes = self.bytes.split_off(std::mem::take(&mut self.taken));
                }
                return Ok(Some(request));
            }
            self.bytes.drain(..std::mem::take(&mut self.taken));
            if self.charge.set(self.bytes.len()) > REQUEST_BYTES && self.bytes.len() > SHORT_BYTES {
                let cause = format!("one user may be sending {} MiB of requests at once", REQUEST_BYTES >> 20);
                return Err(Code::Unavailable.because(cause));
            }
            if !self.fill().await? {
                return if self.bytes.is_empty() { Ok(None) } else { Err(unreadable("a message was cut off")) };
            }
        }
    }

    /// Whether more has arrived.
    async fn fill(&mut self) -> Result<bool, Refusal> {
        loop {
            if self.bytes.is_empty() {
                self.stream.readable().await.map_err(unreadable)?;
            } else {
                tokio::task::coop::consume_budget().await;
                let ready = tokio::time::timeout(STALL, self.stream.readable()).await;
                ready.map_err(|_| unreadable("the rest of a message did not come"))?.map_err(unreadable)?;
            }
            self.bytes.reserve(4096);
            match self.stream.try_read_buf(&mut self.bytes) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                read => return Ok(read.map_err(unreadable)? > 0),
            }
        }
    }
}

fn decode(body: &[u8], most_values: usize) -> Result<Request, Refusal> {
    let left = std::cell::Cell::new(most_values);
    let request = Request::deserialize(&mut postcard::Deserializer::from_flavor(Counted(Slice::new(body), &left)));
    request.map_err(|error| match left.get() {
        0 => unreadable(format!("a message holds more than {most_values} values")),
        _ => unreadable(FrameError::Malformed(error)),
    })
}

/// Every number, tag and length is popped a byte at a time, and the content of a text is not.
struct Counted<'a>(Slice<'a>, &'a std::cell::Cell<usize>);

impl<'a> Flavor<'a> for Counted<'a> {
    type Remainder = &'a [u8];
    type Source = &'a [u8];

    fn pop(&mut self) -> postcard::Result<u8> {
        self.1.set(self.1.get().checked_sub(1).ok_or(postcard::Error::DeserializeUnexpectedEnd)?);
        self.0.pop()
    }

    fn size_hint(&self) -> Option<usize> {
        self.0.size_hint()
    }

    fn try_take_n(&mut self, count: usize) -> postcard::Result<&'a [u8]> {
        self.0.try_take_n(count)
    }

    fn finalize(self) -> postcard::Result<&'a [u8]> {
        self.0.finalize()
    }
}

#[cfg(test)]
mod tests {
    use grapnel_wire::Submission;

    use super::*;

    fn decoded(submission: Submission) -> Result<Request, Refusal> {
        decode(&postcard::to_stdvec(&Request::Submit(submission)).unwrap(), 1000)
    }

    #[test]
    fn values_count_toward_the_limit_and_the_bytes_of_a_script_do_not() {
        assert!(decoded(Submission { script: Some(vec![b'#'; 100_000].into()), ..Submission::default() }).is_ok());
        let refusal = decoded(Submission { arguments: vec!["".into(); 1000], ..Submission::default() }).unwrap_err();
        assert_eq!(refusal.reason(), "a message holds more than 1000 values");
    }
}
