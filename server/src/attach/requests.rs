//! The two requests that take longer on an attached server: a change of hooks, and `explain`.

use std::cell::Cell;
use std::rc::Rc;

use grapnel_core::{Caller, forward};
use grapnel_hook_api::{Kind, Text};
use grapnel_wire::{Explanation, Reply, Request, Response};
use tokio::sync::oneshot;
use tokio::task::spawn_local;

use super::upkeep;
use super::verdict::REFERENCE_VARIABLE;
use crate::driver::{Driver, Recipient};

/// Whether the request is for [`carry_out`].
pub fn concerns(driver: &Driver, request: &Request) -> bool {
    let is_attached = || driver.attachment.is_attached();
    match request {
        Request::Manage(directive) => directive.kind == Kind::Hook && is_attached(),
        Request::Import { .. } | Request::Apply(_) => is_attached(),
        Request::Explain { id } => is_pbs_id(id) && is_attached(),
        _ => false,
    }
}

fn is_pbs_id(id: &str) -> bool {
    id.trim_start_matches(['R', 'S', 'M']).starts_with(|first: char| first.is_ascii_digit())
        && id.len() < 256
        && id.chars().all(|each| each.is_ascii_alphanumeric() || "[].-_".contains(each))
}

pub fn carry_out(driver: Rc<Driver>, caller: Caller, request: Request, recipient: Rc<dyn Recipient>) {
    spawn_local(async move {
        let response = match request {
            Request::Explain { id } => explain(&driver, &caller, id).await,
            change => change_hooks(&driver, &caller, change).await,
        };
        response.into_iter().for_each(|response| driver.reply(recipient.clone(), response));
    });
}

/// Its reply waits for PBS, so that the next qsub meets the new policy.
async fn change_hooks(driver: &Rc<Driver>, caller: &Caller, request: Request) -> Option<Response> {
    let mut response = ask(driver, caller, request).await?;
    if response.result.is_ok() {
        let late =
            |error| vec![format!("PBS does not forward for this change yet, and will be tried again: {error:#}")];
        response.notes.extend(upkeep::update(driver, true).await.unwrap_or_else(late));
    }
    Some(response)
}

/// Joins the traces from before PBS gave the id to those from after. With neither, the id is one of Grapnel's own.
async fn explain(driver: &Rc<Driver>, caller: &Caller, id: Text) -> Option<Response> {
    let mut traces = Vec::new();
    for subject in reference_of(driver, &id).await.into_iter().chain([forward::subject(&id)]) {
        let response = ask(driver, caller, Request::Explain { id: subject }).await?;
        match response.result {
            Ok(Reply::Explanation(found)) => traces.extend(found.traces),
            Err(ref refusal) if refusal.code == grapnel_hook_api::Code::Unauthorized => return Some(response),
            _ => {}
        }
    }
    if traces.is_empty() {
        return ask(driver, caller, Request::Explain { id }).await;
    }
    let result = Ok(Reply::Explanation(Explanation { id, traces, placement: None }));
    Some(Response { result, notes: Vec::new(), more: false })
}

async fn reference_of(driver: &Driver, id: &str) -> Option<Text> {
    let target = driver.attachment.target()?;
    // Any user can ask, and each question is a process.
    let _turn = driver.attachment.looking_up.lock().await;
    let listing = if id.starts_with(['R', 'S', 'M']) {
        target.run("pbs_rstat", &["-f", id], "").await
    } else {
        // PBS refuses -x while it keeps no history.
        match target.run("qstat", &["-f", id], "").await {
            Err(_) => target.run("qstat", &["-xf", id], "").await,
            listing => listing,
        }
    };
    let unfolded = listing.ok()?.replace("\n\t", "");
    let variables = unfolded.lines().find_map(|line| line.trim().strip_prefix("Variable_List = "))?;
    let mut values =
        variables.rsplit(',').filter_map(|entry| entry.strip_prefix(REFERENCE_VARIABLE)?.strip_prefix('='));
    values.find(|value| value.starts_with("ref-")).map(Text::from)
}

struct Waiter(Cell<Option<oneshot::Sender<Response>>>);

impl Recipient for Waiter {
    fn made(&self, response: Response) {
        _ = self.0.take().map(|sender| sender.send(response));
    }

    /// The reply that the caller gets is made later, and so waits for the same commit or a later one.
    fn release(&self) {}
}

async fn ask(driver: &Rc<Driver>, caller: &Caller, request: Request) -> Option<Response> {
    let (sender, response) = oneshot::channel();
    driver.request_of_core(caller.clone(), request, Rc::new(Waiter(Cell::new(Some(sender)))));
    response.await.ok()
}
