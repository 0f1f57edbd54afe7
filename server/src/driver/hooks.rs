//! One call of a site hook: the pool runs it, and the core answers its queries.

use std::rc::Rc;
use std::sync::Arc;

use grapnel_core::{Input, Ticket};
use grapnel_hook_api::{Answer, HookSpec, Invocation, LogLine, Query};
use grapnel_runtime::Listener;

use super::Driver;

struct Call<'a> {
    driver: &'a Rc<Driver>,
    ticket: Ticket,
}

impl Listener for Call<'_> {
    async fn answer(&mut self, query: Query) -> Option<Answer> {
        match self.driver.guarded(|core| core.forwarded_by(self.ticket))? {
            Some(client) => self.driver.attachment.remote(client)?.answer(query).await,
            None => self.driver.guarded(|core| core.answer(&query)),
        }
    }

    fn log(&mut self, line: LogLine) {
        self.driver.step(Input::HookLogged { ticket: self.ticket, line });
    }
}

pub async fn call(driver: Rc<Driver>, ticket: Ticket, hook: Arc<HookSpec>, invocation: Arc<Invocation>) {
    let outcome = driver.pool.call(&hook, &invocation, &mut Call { driver: &driver, ticket }).await;
    driver.hook_calls.update(|count| count - 1);
    driver.step(Input::HookDone { ticket, outcome });
}
