//! The Unix socket of the PBS commands. The kernel says who each caller is.

mod connection;
mod inbox;
mod outbox;
mod share;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::io::{self, Write};
use std::rc::Rc;
use std::time::Duration;

use grapnel_hook_api::{Code, Refusal};
use grapnel_wire::frame;
use nix::sys::resource::{Resource, getrlimit};
use outbox::Outbox;
use share::Share;
use tokio::net::{UnixListener, UnixStream};
use tokio::time::sleep;

use crate::driver::{Driver, refused};

const CONNECTIONS_PER_USER: usize = 4096;

/// The open connections.
#[derive(Default)]
pub struct Clients {
    shares: RefCell<HashMap<u32, Rc<Share>>>,
    open: RefCell<HashMap<u64, Rc<Outbox>>>,
    last: Cell<u64>,
}

impl Clients {
    /// Accepts connections for as long as it is polled.
    pub async fn accept(self: &Rc<Self>, driver: &Rc<Driver>, listener: &UnixListener) -> ! {
        let descriptors = getrlimit(Resource::RLIMIT_NOFILE).map_or(1024, |(soft, _)| soft as usize);
        loop {
            match listener.accept().await {
                Ok((stream, _)) => _ = self.admit(driver, stream, descriptors),
                // Out of descriptors: callers wait in the kernel's queue until some are closed.
                Err(_) => sleep(Duration::from_millis(50)).await,
            }
        }
    }

    fn admit(self: &Rc<Self>, driver: &Rc<Driver>, stream: UnixStream, descriptors: usize) -> io::Result<()> {
        let peer = stream.peer_cred()?;
        if !driver.users.serves(peer.uid()) {
            let cause = format!("this server is not run by root, so it serves only {}", driver.users.admin());
            return turn_away(stream, Code::Unauthorized.because(cause));
        }
        let share = self.shares.borrow_mut().entry(peer.uid()).or_insert_with(|| Rc::new(Share::new())).clone();
        let most = CONNECTIONS_PER_USER.min(descriptors / 2);
        if share.connections.get() >= most {
            return turn_away(
                stream,
                Code::Unavailable.because(format!("one user may have {most} connections at once")),
            );
        }
        // The rest is for jobs, hooks, files and the admin.
        if self.open.borrow().len() >= descriptors / 4 * 3 && !driver.users.is_admin(peer.uid()) {
            return turn_away(stream, Code::Unavailable.because("the server has too many connections"));
        }
        let (number, outbox) = (self.last.replace(self.last.get() + 1), Rc::new(Outbox::new(share.clone())));
        self.open.borrow_mut().insert(number, outbox.clone());
        share.connections.update(|count| count + 1);
        let (clients, driver) = (self.clone(), driver.clone());
        tokio::task::spawn_local(async move {
            connection::serve(&driver, &stream, peer, &share, &outbox).await;
            clients.open.borrow_mut().remove(&number);
            share.connections.update(|count| count - 1);
        });
        Ok(())
    }

    /// Ends every connection. Each gets its durable replies, and then this in place of the next.
    pub async fn dismiss(&self, refusal: &Refusal) {
        self.open.borrow().values().for_each(|outbox| outbox.abandon(refusal));
        for _ in 0..100 {
            sleep(Duration::from_millis(2)).await;
            if self.open.borrow().is_empty() {
                break;
            }
        }
    }
}

fn turn_away(stream: UnixStream, refusal: Refusal) -> io::Result<()> {
    let mut bytes = Vec::new();
    frame::encode(&refused(refusal), &mut bytes).map_err(io::Error::other)?;
    stream.into_std()?.write_all(&bytes)
}
