//! `create`, `set`, `unset` and `delete queue`.

use grapnel_hook_api::attribute::{queue, server};
use grapnel_hook_api::{Attrs, Code, Refusal, Text};
use grapnel_wire::Verb;

use super::{applied, check_name};
use crate::Core;
use crate::settings::Assignment;

impl Core {
    pub(super) fn manage_queues(&mut self, verb: Verb, name: &str, assignments: &[Assignment]) -> Result<(), Refusal> {
        let names: Vec<Text> = match self.queue_of_destination(name.trim_end_matches("@default"))? {
            Some(name) => vec![name],
            None if verb == Verb::Create => vec![Text::default()],
            None => self.queues.iter().filter(|queue| queue.resv.is_none()).map(|queue| queue.name.clone()).collect(),
        };
        let changes =
            names.iter().map(|name| self.plan_queue(verb, name, assignments)).collect::<Result<Vec<_>, _>>()?;
        for (name, attrs) in names.into_iter().zip(changes) {
            match verb {
                Verb::Create => self.add_queue(name, attrs, None),
                Verb::Delete => self.remove_queue(&name),
                Verb::Set | Verb::Unset => self.update_queue(&name, |present| *present = attrs),
            }
        }
        if self.server.text(server::DEFAULT_QUEUE).is_some_and(|name| self.queues.get(name).is_none()) {
            self.server.take(server::DEFAULT_QUEUE);
        }
        self.config_changed();
        Ok(())
    }

    fn plan_queue(&self, verb: Verb, name: &str, assignments: &[Assignment]) -> Result<Attrs, Refusal> {
        let busy = |cause: &str| Err(Code::ObjectBusy.because(format!("queue {name} {cause}")));
        if verb == Verb::Create {
            check_name(name, "_-", "queue")?;
            let is_for_resv = name
                .strip_prefix(['R', 'S', 'M'])
                .and_then(|number| number.parse::<u64>().ok())
                .is_some_and(|number| number >= self.next_number);
            if self.queues.get(name).is_some() || is_for_resv {
                return Err(Code::QueueExists.because(if is_for_resv {
                    "a reservation may need that name"
                } else {
                    "choose another name"
                }));
            }
            return self.check_queue(name, applied(&Attrs::default(), assignments)?);
        }
        let queue = self.queues.require(name)?;
        let attrs = applied(&queue.attrs, assignments)?;
        let changes_type = verb == Verb::Delete || attrs.long(queue::TYPE) != queue.attrs.long(queue::TYPE);
        match () {
            () if changes_type && !queue.jobs.is_empty() => busy("has jobs"),
            () if changes_type && queue.resv.is_some() => busy("belongs to a reservation"),
            () if changes_type && self.vnodes.serves(name) => busy("has vnodes tied to it"),

            () if verb == Verb::Delete => Ok(attrs),
            () => self.check_queue(name, attrs),
        }
    }

    fn check_queue(&self, name: &str, attrs: Attrs) -> Result<Attrs, Refusal> {
        if attrs.long(queue::TYPE) == Some(queue::EXECUTION) && attrs.contains(queue::ROUTE_DESTINATIONS) {
            return Err(Code::WrongQueueType.saying(format!(
                "{} {name} incompatible with attribute route_destinations",
                Code::WrongQueueType.text()
            )));
        }
        self.check_group_keys(attrs.items(queue::NODE_GROUP_KEY))?;
        self.check_default_chunk(attrs.resources(queue::DEFAULT_CHUNK))?;
        match attrs.long(queue::TYPE) {
            _ if !attrs.is_true(queue::ENABLED) => Ok(attrs),
            None => Err(Code::QueueIncomplete.because("it has no queue_type")),
            Some(queue::ROUTE) if !attrs.contains(queue::ROUTE_DESTINATIONS) => {
                Err(Code::QueueIncomplete.because("it has no route_destinations"))
            }
            Some(_) => Ok(attrs),
        }
    }
}
