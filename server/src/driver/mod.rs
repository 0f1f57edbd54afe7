//! Feeds the core and carries out its effects. Nothing leaves before the change behind it is durable.
//!
//! Every kind of connection comes in through [`Driver::request`], with a [`Recipient`] for the replies.

mod hooks;
mod pump;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use grapnel_core::{Answered, Caller, ClientId, Core, Effect, Input, Millis, Order, Question, RunId, Ticket};
use grapnel_hook_api::{Code, Refusal};
use grapnel_runtime::Pool;
use grapnel_wire::{Request, Response};
pub use pump::Halt;
use tokio::sync::Notify;
use tokio::task::spawn_local;

use crate::attach::{self, Attachment};
use crate::clock::Watch;
use crate::logs::{self, Logs};
use crate::runs::{self, Runs};
use crate::store::Found;
use crate::users::Users;

/// Where the replies to a request go.
pub trait Recipient {
    /// A reply has been made. A crash could still undo it, so it must not be sent yet.
    fn made(&self, response: Response);
    /// The oldest reply that was made may now be sent.
    fn release(&self);
}

/// An effect that waits for a commit.
enum Held {
    Reply(Rc<dyn Recipient>),
    Order(RunId, Order),
    Question(Ticket, Question),
}

pub struct Driver {
    pub core: RefCell<Core>,
    pub pool: Pool,
    pub runs: Runs,
    pub users: Users,
    pub attachment: Attachment,
    pub logs: RefCell<Logs>,
    /// Why requests that would change something are refused for now.
    closed: RefCell<Option<Refusal>>,
    recipients: RefCell<HashMap<ClientId, Rc<dyn Recipient>>>,
    last_client: Cell<ClientId>,
    held: RefCell<Vec<Held>>,
    hook_calls: Cell<usize>,
    stopping: Cell<bool>,
    broken: Cell<bool>,
    watch: Watch,
    /// Wakes the pump's clock, which then wakes its storing half through `unstored`.
    stirred: Notify,
    unstored: Notify,
}

pub fn refused(refusal: Refusal) -> Response {
    Response { result: Err(refusal), notes: Vec::new(), more: false }
}

impl Driver {
    pub fn new(core: Core, pool: Pool, runs: Runs, users: Users, logs: Logs, attachment: Attachment) -> Rc<Self> {
        Rc::new(Self {
            core: RefCell::new(core),
            pool,
            runs,
            users,
            attachment,
            logs: RefCell::new(logs),
            closed: RefCell::default(),
            recipients: RefCell::default(),
            last_client: Cell::default(),
            held: RefCell::default(),
            hook_calls: Cell::default(),
            stopping: Cell::default(),
            broken: Cell::default(),
            watch: Watch::new(),
            stirred: Notify::new(),
            unstored: Notify::new(),
        })
    }

    /// Starts a request. The id serves [`Self::forget`].
    pub fn request(self: &Rc<Self>, caller: Caller, request: Request, recipient: Rc<dyn Recipient>) -> ClientId {
        if attach::requests::concerns(self, &request) {
            attach::requests::carry_out(self.clone(), caller, request, recipient);
            // No request has this id.
            return 0;
        }
        self.request_of_core(caller, request, recipient)
    }

    pub fn request_of_core(
        self: &Rc<Self>,
        caller: Caller,
        request: Request,
        recipient: Rc<dyn Recipient>,
    ) -> ClientId {
        let client = self.last_client.get() + 1;
        self.last_client.set(client);
        let reads =
            matches!(request, Request::Status(_) | Request::Export { .. } | Request::Hooks | Request::HookStats);
        let closed = self.closed.borrow().clone().filter(|_| !reads);
        if let Some(refusal) = closed {
            self.reply(recipient, refused(refusal));
        } else {
            self.recipients.borrow_mut().insert(client, recipient);
            self.step(Input::Request { client, caller, request });
        }
        client
    }

    /// Nobody waits for this request's replies any more. The request itself goes on.
    pub fn forget(&self, client: ClientId) {
        self.recipients.borrow_mut().remove(&client);
    }

    /// Sends a reply after those that the recipient is still owed.
    pub fn reply(&self, recipient: Rc<dyn Recipient>, response: Response) {
        recipient.made(response);
        self.hold(Held::Reply(recipient));
    }

    /// Takes no more changes, and lets [`Self::pump`] end once what has been done is stored.
    pub fn stop(&self) {
        self.closed.replace(Some(Code::Unavailable.because("the server is stopping")));
        self.stopping.set(true);
        self.stir();
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.get()
    }

    /// Has the pump look for changes, log lines and due work.
    pub fn stir(&self) {
        self.stirred.notify_one();
    }

    pub fn step(self: &Rc<Self>, input: Input) {
        self.step_at(self.now(), input);
    }

    /// The core hears of a jump of the clock before it sees the new time.
    fn now(self: &Rc<Self>) -> Millis {
        let (now, jump) = self.watch.read();
        if let Some(by) = jump {
            self.logs.borrow_mut().note(logs::ERROR, format!("the clock has jumped by {} seconds", by / 1000));
            self.step_at(now, Input::ClockJumped(by));
        }
        now
    }

    fn step_at(self: &Rc<Self>, now: Millis, input: Input) {
        for effect in self.guarded(|core| core.step(now, input)).unwrap_or_default() {
            let waits = effect.awaits_commit();
            match effect {
                Effect::Reply { client, response } => {
                    let mut recipients = self.recipients.borrow_mut();
                    let found =
                        if response.more { recipients.get(&client).cloned() } else { recipients.remove(&client) };
                    if let Some(recipient) = found {
                        self.reply(recipient, response);
                    }
                }
                Effect::CallHook { ticket, hook, invocation } => {
                    self.hook_calls.update(|count| count + 1);
                    spawn_local(hooks::call(self.clone(), ticket, hook, invocation));
                }
                Effect::HooksChanged(hooks) => self.pool.set_hooks(&hooks),
                Effect::Ask { ticket, question } if waits => self.hold(Held::Question(ticket, question)),
                Effect::Ask { ticket, question } => self.ask(ticket, question, &Found::default()),
                Effect::Run { run, order } => self.hold(Held::Order(run, order)),
                Effect::Forwarded { client, progress } => attach::progress(self, client, progress),
                Effect::Log(log) => self.logs.borrow_mut().add(&log),
            }
        }
        self.stir();
    }

    /// A core that has panicked may be half changed, so it is not used again, and the pump halts.
    fn guarded<T>(&self, work: impl FnOnce(&mut Core) -> T) -> Option<T> {
        if self.broken.get() {
            return None;
        }
        let done = catch_unwind(AssertUnwindSafe(|| work(&mut self.core.borrow_mut()))).ok();
        if done.is_none() {
            self.broken.set(true);
            self.unstored.notify_one();
        }
        done
    }

    fn hold(&self, held: Held) {
        self.held.borrow_mut().push(held);
        self.stir();
    }

    fn release(self: &Rc<Self>, held: Vec<Held>, found: &Found) {
        self.logs.borrow_mut().flush();
        for held in held {
            match held {
                Held::Reply(recipient) => recipient.release(),
                Held::Order(run, order) => runs::carry_out(self, run, order, found),
                Held::Question(ticket, question) => self.ask(ticket, question, found),
            }
        }
    }

    fn ask(self: &Rc<Self>, ticket: Ticket, question: Question, found: &Found) {
        let driver = self.clone();
        let traces = match &question {
            Question::Traces { subject } => found.traces.get(subject).cloned(),
            _ => None,
        };
        spawn_local(async move {
            let answer = match question {
                Question::CheckHook(hook) => Answered::Done(driver.pool.check(&hook).await),
                Question::Measure(run) => Answered::Usage(driver.runs.measure(&run).await),
                Question::Copy { user, group, make_folder, paths } => {
                    Answered::Done(runs::copy(&driver, &user, &group, make_folder, paths).await)
                }
                Question::Traces { .. } => Answered::Traces(traces.unwrap_or_default()),
            };
            driver.step(Input::Answered { ticket, answer });
        });
    }
}
