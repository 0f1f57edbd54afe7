//! A script's lines, with CRLF, a byte-order mark and continuations dealt with.

use std::io::{self, BufRead, BufReader, Read};

use grapnel_wire::frame::MAX_REQUEST_BYTES;

use crate::files::{BYTE_ORDER_MARK, read_limited, require_plain_text};

const MAX_DIRECTIVE_BYTES: usize = 1 << 20;

pub struct Script<'a> {
    input: BufReader<Box<dyn Read + 'a>>,
    lines_read: usize,
}

impl<'a> Script<'a> {
    pub fn new(input: Box<dyn Read + 'a>) -> Self {
        Self { input: BufReader::with_capacity(64 << 10, input), lines_read: 0 }
    }

    pub fn lines_read(&self) -> usize {
        self.lines_read
    }

    /// Whether the next line has to be waited for.
    pub fn is_drained(&self) -> bool {
        self.input.buffer().is_empty()
    }

    /// Appends a line without its trailing blanks, and keeps `text` within the limit. False at the end.
    fn append_line(&mut self, text: &mut Vec<u8>, limit: usize) -> io::Result<bool> {
        let start = text.len();
        let count = (&mut self.input).take((limit + 1 - start) as u64).read_until(b'\n', text)?;
        if text.len() > limit {
            return Err(io::Error::other(format!("it is longer than {limit} bytes")));
        }
        text.truncate(start + text[start..].trim_ascii_end().len());
        self.lines_read += 1;
        Ok(count > 0)
    }

    pub fn next_directive(&mut self) -> io::Result<Option<String>> {
        let mut text = Vec::new();
        if !self.append_line(&mut text, MAX_DIRECTIVE_BYTES)? {
            return Ok(None);
        }
        require_plain_text(&text)?;
        // Files that were joined with `cat` have a mark in the middle.
        if text.starts_with(BYTE_ORDER_MARK) {
            text.drain(..BYTE_ORDER_MARK.len());
        }
        if !text.trim_ascii_start().starts_with(b"#") {
            while text.pop_if(|last| *last == b'\\').is_some() && self.append_line(&mut text, MAX_DIRECTIVE_BYTES)? {}
        }
        Ok(Some(String::from_utf8_lossy(&text).into_owned()))
    }

    /// The lines up to an empty one, joined.
    pub fn paragraph(&mut self) -> io::Result<Vec<u8>> {
        let (mut text, mut length) = (Vec::new(), 0);
        while self.append_line(&mut text, MAX_REQUEST_BYTES)? && text.len() > length {
            length = text.len();
        }
        Ok(text)
    }

    pub fn remainder(&mut self) -> io::Result<Vec<u8>> {
        read_limited(&mut self.input)
    }
}
