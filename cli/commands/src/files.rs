//! Reading what users hand to a command.

use std::io::{self, Read};

use grapnel_wire::frame::MAX_REQUEST_BYTES;

pub const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
/// Leaves room for the rest of the request.
const MAX_FILE_BYTES: usize = MAX_REQUEST_BYTES - (8 << 20);

/// Reads to the end, unless that is more than a request can carry.
pub fn read_limited(input: impl Read) -> io::Result<Vec<u8>> {
    let mut content = Vec::with_capacity(4096);
    input.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut content)?;
    if content.len() > MAX_FILE_BYTES {
        return Err(io::Error::other(format!("it is longer than {} MB", MAX_FILE_BYTES >> 20)));
    }
    Ok(content)
}

/// Refuses what would otherwise be read as one long comment.
pub fn require_plain_text(text: &[u8]) -> io::Result<()> {
    match text {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Err(io::Error::other("it is UTF-16: save it as UTF-8")),
        _ if !text.contains(&b'\n') && text.trim_ascii_end().contains(&b'\r') => {
            Err(io::Error::other("its lines end with CR alone: save it with LF or CRLF"))
        }
        _ => Ok(()),
    }
}

/// As `strerror` words it.
pub fn describe(error: &io::Error) -> String {
    error.raw_os_error().map_or_else(|| error.to_string(), |number| nix::errno::Errno::from_raw(number).desc().into())
}
