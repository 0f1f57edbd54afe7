//! What a command needs of a server, whether that is behind a socket or in the same process.

use std::io;

use grapnel_wire::{Request, Response};

/// Many requests may be sent before the first response is received. Responses come in the order of their requests.
pub trait Server {
    /// May keep the request back until `flush` or `receive`.
    fn send(&mut self, request: Request) -> io::Result<()>;

    /// Waits for the next response.
    fn receive(&mut self) -> io::Result<Response>;

    /// Lets the server start on what was sent.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }

    /// One request and its first response. No other may be outstanding.
    fn ask(&mut self, request: Request) -> io::Result<Response> {
        self.send(request)?;
        self.receive()
    }
}
