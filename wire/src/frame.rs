//! A frame is four bytes of length, one of protocol version, and a postcard message.

use serde::Serialize;
use serde::de::DeserializeOwned;

pub const HEADER_BYTES: usize = 5;
/// The longest request. It leaves room for the largest script that a server can be set to take.
pub const MAX_REQUEST_BYTES: usize = 128 << 20;
/// Raised whenever a message changes, so that a command and a server of different releases say so.
const VERSION: u8 = 1;

#[derive(Debug, thiserror::Error)]
pub enum FrameError {
    #[error("a message of {0} bytes is over the limit of {1}")]
    TooLong(usize, usize),
    #[error("the other side speaks protocol {0}, not {VERSION}: the command and the server are of different releases")]
    Version(u8),
    #[error("a message cannot be read: {0}")]
    Malformed(#[from] postcard::Error),
}

/// Appends one frame.
pub fn encode(message: &impl Serialize, out: &mut Vec<u8>) -> Result<(), FrameError> {
    let start = out.len();
    out.extend_from_slice(&[0, 0, 0, 0, VERSION]);
    *out = postcard::to_extend(message, std::mem::take(out))?;
    let length = out.len() - start - HEADER_BYTES;
    let length = u32::try_from(length).map_err(|_| FrameError::TooLong(length, u32::MAX as usize))?;
    out[start..start + 4].copy_from_slice(&length.to_le_bytes());
    Ok(())
}

/// How many bytes follow this header.
pub fn body_length(header: [u8; HEADER_BYTES], limit: usize) -> Result<usize, FrameError> {
    let [length @ .., version] = header;
    let length = u32::from_le_bytes(length) as usize;
    match length {
        _ if version != VERSION => Err(FrameError::Version(version)),
        _ if length > limit => Err(FrameError::TooLong(length, limit)),
        _ => Ok(length),
    }
}

pub fn decode<T: DeserializeOwned>(body: &[u8]) -> Result<T, FrameError> {
    Ok(postcard::from_bytes(body)?)
}
