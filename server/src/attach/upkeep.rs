//! Attaches, detaches, and keeps the forwarding hook in step with Grapnel's hooks.

use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use grapnel_core::forward::Subscription;
use grapnel_hook_api::Event;

use super::{Role, Target, forget};
use crate::driver::Driver;
use crate::{home, logs};

const RETRY: Duration = Duration::from_secs(2);
/// How often PBS is asked whether its hook is still as it was left.
const LOOK_EVERY: Duration = Duration::from_secs(30);

pub struct Installed {
    subscription: Subscription,
    listing: String,
}

fn warnings(wanted: &Subscription) -> Vec<String> {
    let warn =
        |(hook, event): &(_, Event)| format!("{} is not forwarded, so PBS does not call {hook} for it", event.name());
    wanted.left_out.iter().map(warn).collect()
}

pub async fn attach(driver: &Driver, target: Target) -> Result<Vec<String>> {
    let attachment = &driver.attachment;
    let mut installed = attachment.installed.lock().await;
    ensure!(attachment.role == Role::Server, "this Grapnel serves an execution host: attach the one beside the server");
    if let Some(present) = attachment.target().filter(|present| present.conf_file != target.conf_file) {
        let conf_file = present.conf_file.unwrap_or("/etc/pbs.conf".into());
        anyhow::bail!("this Grapnel is attached to the PBS of {}: detach it first", conf_file.display());
    }
    let wanted = driver.core.borrow().subscription();
    target.install(&attachment.socket, &wanted).await?;
    let listing = target.listing().await?;
    home::replace(&attachment.record, &serde_json::to_string(&target)?).context("cannot record the attachment")?;
    let down = if target.accept_when_down { "accepts requests unchecked" } else { "refuses requests" };
    attachment.set_target(driver, Some(target));
    let events = wanted.events.iter().map(|event| event.name()).collect::<Vec<_>>().join(", ");
    let events = if events.is_empty() { "nothing yet, as no hook needs an event" } else { &events };
    let said = [format!("Attached: PBS forwards {events}."), format!("While Grapnel is down, PBS {down}.")];
    driver.logs.borrow_mut().note(logs::SYSTEM, said.join(" "));
    let said = said.into_iter().chain(warnings(&wanted)).collect();
    *installed = Some(Installed { subscription: wanted, listing });
    Ok(said)
}

/// `found` is the PBS that the command sees, for when none is on record.
pub async fn detach(driver: &Driver, found: Target) -> Result<Vec<String>> {
    let attachment = &driver.attachment;
    let mut installed = attachment.installed.lock().await;
    let said = forget(&attachment.record, Some(&attachment.socket), found).await?;
    attachment.set_target(driver, None);
    *installed = None;
    driver.logs.borrow_mut().note(logs::SYSTEM, said.join(" "));
    Ok(said)
}

/// Gives what the admin should know of the change.
pub async fn update(driver: &Driver, look: bool) -> Result<Vec<String>> {
    let attachment = &driver.attachment;
    let mut installed = attachment.installed.lock().await;
    let wanted = driver.core.borrow().subscription();
    let Some(target) = attachment.target() else { return Ok(Vec::new()) };
    let present = installed.as_ref().filter(|present| present.subscription == wanted);
    if let Some(present) = present
        && (!look || target.listing().await.is_ok_and(|listing| listing == present.listing))
    {
        return Ok(Vec::new());
    }
    let was_changed = present.is_some();
    let before = installed.take().map(|before| before.subscription);
    target.install(&attachment.socket, &wanted).await?;
    let listing = target.listing().await?;
    if was_changed {
        driver.announce(logs::ERROR, "PBS's forwarding hook was changed or removed, and is restored");
    }
    if before.is_none() && wanted.events.contains(&Event::RunJob) {
        target.wake_scheduler().await?;
    }
    let known = before.as_ref().map(warnings).unwrap_or_default();
    let news = warnings(&wanted).into_iter().filter(|warning| !known.contains(warning)).collect();
    *installed = Some(Installed { subscription: wanted, listing });
    Ok(news)
}

/// Covers the server's start, a PBS that was down when the hooks changed, and a forwarder that someone changed.
pub async fn keep_current(driver: &Rc<Driver>) -> ! {
    let (mut last, mut looked) = (None, Instant::now());
    loop {
        let look = looked.elapsed() >= LOOK_EVERY;
        looked = if look { Instant::now() } else { looked };
        let failure =
            update(driver, look).await.err().map(|error| format!("cannot update PBS's forwarding hook: {error:#}"));
        if let Some(failure) = failure.as_ref().filter(|_| failure != last) {
            driver.announce(logs::ERROR, failure);
        }
        last = failure;
        tokio::time::sleep(RETRY).await;
    }
}
