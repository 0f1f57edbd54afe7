//! `set server` and `set sched`.

use grapnel_hook_api::attribute::{sched, server};
use grapnel_hook_api::{Code, Kind, Refusal, ResourceType, Text};
use grapnel_wire::Verb;

use super::applied;
use crate::Core;
use crate::settings::Assignment;

impl Core {
    pub(super) fn manage_server(
        &mut self,
        verb: Verb,
        kind: Kind,
        name: &str,
        assignments: &[Assignment],
    ) -> Result<(), Refusal> {
        let is_named =
            matches!(name, "default" | "@default" | "@active") || self.is_this_server(name.trim_start_matches('@'));
        match verb {
            _ if !is_named => {
                return Err(Code::Unsupported.because(format!("there is one {}, and it is not {name}", kind.name())));
            }
            Verb::Delete => return Err(Code::InvalidRequest.because(format!("the {} cannot be deleted", kind.name()))),
            Verb::Create | Verb::Set | Verb::Unset => {}
        }
        if kind == Kind::Sched {
            self.sched = applied(&self.sched, assignments)?;
            if let Some(scheduling) = self.sched.take(sched::SCHEDULING) {
                self.server.set(server::SCHEDULING, scheduling);
            }
        } else {
            let attrs = applied(&self.server, assignments)?;
            attrs.text(server::DEFAULT_QUEUE).map(|queue| self.queues.require(queue)).transpose()?;
            self.check_group_keys(attrs.items(server::NODE_GROUP_KEY))?;
            self.check_default_chunk(attrs.resources(server::DEFAULT_CHUNK))?;
            self.server = attrs;
        }
        self.config_changed();
        for assignment in assignments {
            match assignment.attr {
                server::SCHEDULING | sched::SCHEDULING => self.end_delays(),
                server::RESERVE_RETRY_TIME => self.replan_retries(),
                _ => {}
            }
        }
        Ok(())
    }

    pub(super) fn check_group_keys(&self, keys: &[Text]) -> Result<(), Refusal> {
        for key in keys {
            let def = self
                .defs
                .get(key)
                .ok_or_else(|| Code::UnknownResource.because(format!("there is no resource {key}")))?;
            if !matches!(def.kind, ResourceType::String | ResourceType::StringArray) {
                return Err(Code::NotText.because(format!("vnodes cannot be grouped by {key}")));
            }
            self.defs.check_place(&format!("group={key}")).map_err(|cause| Code::BadValue.because(cause))?;
        }
        Ok(())
    }

    pub(super) fn check_default_chunk(&self, chunk: &grapnel_hook_api::Resources) -> Result<(), Refusal> {
        match chunk.iter().find(|(name, _)| self.defs.get(name).is_some_and(|def| !def.is_host_level())) {
            Some((name, _)) => Err(Code::LooseWithSelect
                .naming(name)
                .because(format!("{name} belongs to the whole job: use resources_default"))),
            None => Ok(()),
        }
    }
}
