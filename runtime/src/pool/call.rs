//! One call on one worker. Whatever the worker does, the call ends by its alarm with an outcome that is within limits.

use std::borrow::Cow;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use grapnel_hook_api::session::Session;
use grapnel_hook_api::{Failure, FailureKind, HookSpec, Invocation, Outcome, Query, Verdict};
use tokio::task::spawn_blocking;
use tokio::time::{Instant, Sleep};

use super::placement::Placement;
use super::process::{Broken, Pipes, Worker};
use super::{Listener, PoolSettings, machine};
use crate::landmark::Landmark;
use crate::protocol::{MAX_JOB_ID_BYTES, Order, Report};

/// What a log line counts for beside its text, as in `Session::log`.
const LINE_OVERHEAD: usize = 64;
/// Most calls end within this.
const USUAL_CALL: Duration = Duration::from_micros(200);
/// A longer call would keep the server from its processor for too long.
const QUICK_CALL: Duration = Duration::from_micros(500);

pub enum Ending {
    Reusable(Outcome),
    Spent(Outcome),
    /// The worker was gone or out of date before the hook began, so another may take the call.
    NotTaken,
}

struct Conversation<'a> {
    pipes: &'a mut Pipes,
    placement: &'a mut Placement,
    landmarks: &'a Arc<[Landmark]>,
    settings: &'a PoolSettings,
    number: u64,
    awake_until: Instant,
    sent: bool,
    heard: bool,
}

impl Worker {
    pub async fn call(
        &mut self,
        hook: &HookSpec,
        invocation: &Invocation,
        settings: &PoolSettings,
        listener: &mut impl Listener,
        is_new: bool,
    ) -> Ending {
        let began = Instant::now();
        self.calls += 1;
        // Calls on hosts run side by side, and nobody waits for one alone.
        let is_awaited = !invocation.event.is_on_host();
        if is_awaited && self.is_quick {
            self.placement.draw_near();
        } else {
            self.placement.set_free();
        }
        let awake_until = if is_awaited { began + USUAL_CALL } else { began };
        // A new worker is as up to date as one can be, however fast the files change.
        let landmarks = if is_new { &Arc::default() } else { &self.landmarks };
        let mut conversation = Conversation {
            pipes: &mut self.pipes,
            placement: &mut self.placement,
            awake_until,
            landmarks,
            settings,
            number: self.calls,
            sent: false,
            heard: false,
        };
        let result = tokio::select! {
            biased;
            failure = ring(self.alarm.as_mut(), hook, began) => Err(Broken::Failed(failure)),
            result = conversation.run(invocation, listener) => result,
        };
        let Conversation { sent, heard, .. } = conversation;
        self.is_quick = began.elapsed() < QUICK_CALL;
        let timed = |outcome| Outcome { micros: began.elapsed().as_micros() as u64, ..outcome };
        match result {
            Ok(outcome) => {
                let is_full = matches!(&outcome.verdict, Verdict::Fail(failure) if failure.kind == FailureKind::Memory);
                let is_spent = is_full || self.pipes.has_unread_reports();
                if is_spent { Ending::Spent(timed(outcome)) } else { Ending::Reusable(timed(outcome)) }
            }
            Err(Broken::Failed(failure)) => {
                self.stop().await;
                Ending::Spent(timed(Outcome::failed(failure)))
            }
            Err(Broken::HungUp) if !is_new && (!sent || (!heard && self.pipes.has_unread_orders())) => Ending::NotTaken,
            Err(Broken::HungUp) => Ending::Spent(timed(Outcome::failed(self.cause_of_death(hook).await))),
        }
    }
}

/// The timer is left where an earlier call put it, which is never too late, since all have the same alarm.
async fn ring(mut timer: Pin<&mut Sleep>, hook: &HookSpec, began: Instant) -> Failure {
    let deadline = began + Duration::from_secs(hook.alarm_seconds.min(i32::MAX as u64));
    timer.as_mut().await;
    timer.as_mut().reset(deadline);
    timer.await;
    FailureKind::Timeout.saying(format!("it was stopped after {} seconds", hook.alarm_seconds))
}

impl Conversation<'_> {
    async fn run(&mut self, invocation: &Invocation, listener: &mut impl Listener) -> Result<Outcome, Broken> {
        if !all_stand(self.landmarks).await {
            return Err(Broken::HungUp);
        }
        self.pipes.send(&Order::Call { number: self.number, invocation: Cow::Borrowed(invocation) }).await?;
        self.sent = true;
        let mut logged_bytes = 0;
        loop {
            if !self.pipes.watch_for_report(self.awake_until.into_std()) {
                self.placement.set_free();
            }
            let report = self.pipes.receive().await?;
            self.heard = true;
            let reply = match report {
                Report::Done { number, outcome } if number == self.number => return checked(outcome),
                Report::Log(line) => {
                    require(logged_bytes < Session::MAX_LOG_BYTES, "more log lines than a call may")?;
                    require(line.text.len() <= Session::MAX_MESSAGE_BYTES, "a log line that is too long")?;
                    logged_bytes += line.text.len() + LINE_OVERHEAD;
                    let job = line.job.as_ref();
                    require(job.is_none_or(|id| id.len() <= MAX_JOB_ID_BYTES), "a job id that is too long")?;
                    listener.log(line);
                    continue;
                }
                Report::Query(query) => {
                    let is_too_long = matches!(&query, Query::Column { keys, .. } if keys.len() > Query::PAGE);
                    require(!is_too_long, "a query for too many objects")?;
                    Order::Answer(listener.answer(query).await)
                }
                Report::Question(question)
                    if let Some(fact) = listener.accounts().and_then(|accounts| accounts.answer(&question)) =>
                {
                    Order::Fact(fact)
                }
                Report::Question(question) => {
                    let private = self.settings.private.clone();
                    let fact = spawn_blocking(move || machine::answer(question, &private)).await;
                    Order::Fact(fact.map_err(|_| Broken::nonsense("a question that has no answer"))?)
                }
                Report::Done { .. } | Report::Ready(_) | Report::Refused(_) => {
                    return Err(Broken::nonsense("a message out of turn"));
                }
            };
            self.pipes.send(&reply).await?;
        }
    }
}

async fn all_stand(landmarks: &Arc<[Landmark]>) -> bool {
    if landmarks.iter().all(|landmark| landmark.is_local) {
        return landmarks.iter().all(Landmark::stands);
    }
    let landmarks = landmarks.clone();
    spawn_blocking(move || landmarks.iter().all(Landmark::stands)).await.unwrap_or(false)
}

/// Holds an outcome to what a `Session` can give. Core checks the edits themselves.
fn checked(outcome: Outcome) -> Result<Outcome, Broken> {
    let Outcome { verdict, edits, warnings, denials, .. } = &outcome;
    let fits = |text: &String| text.len() <= Session::MAX_MESSAGE_BYTES;
    let (verdict_fits, failed) = match verdict {
        Verdict::Accept => (true, false),
        Verdict::Reject(message) => (fits(message), false),
        Verdict::Fail(failure) => (fits(&failure.message) && fits(&failure.detail), true),
    };
    let texts_fit = verdict_fits && warnings.iter().chain(denials.iter().map(|denial| &denial.subject)).all(fits);
    require(texts_fit, "a message that is too long")?;
    require(warnings.len().max(denials.len()) <= Session::MAX_WARNINGS, "too many warnings")?;
    require(edits.len() <= Session::MAX_EDITS, "too many edits")?;
    require(if failed { edits.is_empty() } else { denials.is_empty() }, "an outcome that contradicts itself")?;
    Ok(outcome)
}

fn require(holds: bool, otherwise: &str) -> Result<(), Broken> {
    if holds { Ok(()) } else { Err(Broken::nonsense(otherwise)) }
}
