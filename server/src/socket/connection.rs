//! One client. Its next request starts when the last has been answered, without waiting for the disk.

use std::os::fd::AsFd;
use std::rc::Rc;
use std::time::Duration;

use grapnel_core::{Caller, ClientId};
use grapnel_hook_api::{Code, Refusal};
use grapnel_wire::{JobAction, Request};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use tokio::net::UnixStream;
use tokio::net::unix::UCred;

use super::inbox::Inbox;
use super::outbox::{Outbox, Stage};
use super::share::Share;
use crate::driver::{Driver, refused};

pub async fn serve(driver: &Rc<Driver>, stream: &UnixStream, peer: UCred, share: &Share, outbox: &Rc<Outbox>) {
    let mut latest = None;
    let reading = async {
        if let Err(refusal) = take_requests(driver, stream, peer, share, outbox, &mut latest).await {
            driver.reply(outbox.clone(), refused(refusal));
        }
        outbox.close();
        std::future::pending().await
    };
    tokio::select! {
        biased;
        () = outbox.send(stream) => {}
        () = reading => {}
    }
    outbox.close();
    latest.into_iter().for_each(|client| driver.forget(client));
}

async fn take_requests(
    driver: &Rc<Driver>,
    stream: &UnixStream,
    peer: UCred,
    share: &Share,
    outbox: &Rc<Outbox>,
    latest: &mut Option<ClientId>,
) -> Result<(), Refusal> {
    let hook = peer.pid().and_then(|pid| driver.pool.hook_of(pid));
    let mut inbox = Inbox::new(stream, share, driver.users.is_admin(peer.uid()));
    while let Some(request) = inbox.next().await? {
        let account = driver.users.by_uid(peer.uid()).await.map_err(|cause| Code::BadUser.because(cause))?;
        let caller = Caller { user: account.user.clone(), hook: hook.clone() };
        // A hook may be what those in the lane are waiting for.
        let admission = if hook.is_none() && enters_lane(&request) { share.admission().await } else { None };
        let start = || {
            outbox.expect_reply();
            (!outbox.is_closed()).then(|| driver.request(caller, request, outbox.clone()))
        };
        *latest = share.in_turn(start).await;
        if admission.is_some() {
            outbox.reach(Stage::Answering).await;
        }
        drop(admission);
        tokio::select! {
            biased;
            () = outbox.reach(Stage::Answered) => outbox.have_room().await,
            () = hang_up(stream) => break,
        }
    }
    Ok(())
}

fn enters_lane(request: &Request) -> bool {
    matches!(
        request,
        Request::Submit(_)
            | Request::Reserve { .. }
            | Request::AlterResv { .. }
            | Request::Job { action: JobAction::Alter { .. } | JobAction::Move { .. } | JobAction::Resize { .. }, .. }
    )
}

/// Ends when the client has gone. One that has only finished writing still gets its replies.
async fn hang_up(stream: &UnixStream) {
    loop {
        tokio::time::sleep(Duration::from_secs(2)).await;
        if poll(&mut [PollFd::new(stream.as_fd(), PollFlags::empty())], PollTimeout::ZERO) == Ok(1) {
            return;
        }
    }
}
