//! Says which resource or rule keeps a request from its start.

use grapnel_hook_api::{Arrangement, Period, Sharing, Text, ToText, Value, text};

use super::shape::ChunkKind;
use super::{Ask, Obstacle};
use crate::Core;
use crate::amounts::{Units, value_of};
use crate::job::Job;
use crate::vnode::{Vnode, VnodeId};

/// The first few values that these vnodes have for a resource.
fn offered(vnodes: &[(VnodeId, &Vnode)], name: &str, asked: &Value) -> String {
    const MOST: usize = 8;
    let mut values: Vec<Text> = Vec::new();
    for value in vnodes.iter().filter_map(|(_, vnode)| vnode.available().get(name)).map(ToText::to_text) {
        if values.len() == MOST {
            return format!("{},...", values.join(","));
        }
        values.extend((!values.contains(&value)).then_some(value));
    }
    match asked {
        Value::Bool(asked) => Value::Bool(!asked).to_string(),
        _ => values.join(","),
    }
}

impl Core {
    pub(crate) fn scheduler_comment(&self, job: &Job) -> Option<Text> {
        let class = job.class.filter(|_| job.array.as_ref().is_none_or(|array| !array.begun))?;
        Some(self.describe_obstacle(job, self.scheduler.classes.obstacle(class)?))
    }

    pub(crate) fn describe_obstacle(&self, job: &Job, obstacle: &Obstacle) -> Text {
        let (shape, pass) = match (obstacle, self.shape_of(job)) {
            (Obstacle::Rule(comment), _) => return comment.clone(),
            (Obstacle::Room, Ok(shape)) => (shape, self.scheduler.classes.pass),
            (Obstacle::Room, Err(refusal)) => return text!("Can Never Run: {}", refusal.reason()),
        };
        if let Some((_, comment)) = shape.comment.borrow().as_ref().filter(|(known, _)| *known == pass) {
            return comment.clone();
        }
        let ask = self.ask_for(job, &shape);
        let moment = Ask { window: Period { end: ask.window.start + 1, ..ask.window }, ..ask };
        let comment = match self.why_never(&ask) {
            Some(cause) => text!("Can Never Run: {cause}"),
            None if self.place(&moment).is_some() => {
                "Not Running: Job would conflict with reservation or top job".into()
            }
            None => text!("Not Running: {}", self.shortage(&moment)),
        };
        shape.comment.replace(Some((pass, comment.clone())));
        comment
    }

    /// What is missing even from an idle cluster.
    pub(crate) fn why_never(&self, ask: &Ask) -> Option<Text> {
        let idle = Ask { empty: true, ..*ask };
        self.place(&idle).is_none().then(|| self.shortage(&idle))
    }

    pub(crate) fn shortage(&self, ask: &Ask) -> Text {
        const KINDS_EXAMINED: usize = 16;
        if self.place_in(ask, None).is_some() {
            return match ask.empty {
                true => "can't fit in the largest placement set, and can't span psets".into(),
                false => "Placement set has too few free resources".into(),
            };
        }
        let is_exclusive = ask.shape.place.sharing.is_some_and(|sharing| sharing != Sharing::Shared);
        if is_exclusive && !self.vnodes.iter().any(|(id, vnode)| self.is_open_to(id, vnode, ask)) {
            return "No available resources on nodes".into();
        }
        let lacking = ask.shape.kinds.iter().take(KINDS_EXAMINED).find_map(|kind| self.lacking_resource(kind, ask));
        if let Some(resource) = lacking {
            return text!("Insufficient amount of resource: {resource}");
        }
        match (ask.shape.place.arrangement, ask.empty) {
            (Arrangement::Pack, _) => {
                "Insufficient amount of resource: ncpus (no one host has room for all of it)".into()
            }
            (_, true) => "Not enough total nodes available".into(),
            (_, false) => "Not enough free nodes available".into(),
        }
    }

    fn lacking_resource(&self, kind: &ChunkKind, ask: &Ask) -> Option<Text> {
        let idle = Ask { empty: true, ..*ask };
        let mut suitable: Vec<_> =
            self.vnodes.iter().filter(|(id, vnode)| self.is_open_to(*id, vnode, &idle)).collect();
        // The first demand that rules out some vnode.
        let mut narrowing = None;
        for demand @ (name, asked) in &kind.demands {
            if !suitable.iter().any(|(_, vnode)| self.vnode_meets(vnode, demand)) {
                return Some(text!("{name} ({asked} != {})", offered(&suitable, name, asked)));
            }
            let before = suitable.len();
            suitable.retain(|(_, vnode)| self.vnode_meets(vnode, demand));
            narrowing = narrowing.or((suitable.len() < before).then_some(name));
        }
        let ncpus = self.vnodes.slots.of("ncpus");
        let is_busy = |vnode: &Vnode| vnode.capacity.get(ncpus) > 0 && self.free_on(vnode, ncpus, ask) <= 0;
        let open: Vec<_> = suitable
            .iter()
            .filter(|(id, vnode)| self.is_open_to(*id, vnode, ask) && !is_busy(vnode))
            .map(|(_, vnode)| *vnode)
            .collect();
        let scatters = matches!(ask.shape.place.arrangement, Arrangement::Scatter | Arrangement::VScatter);
        if narrowing.is_some() && open.len() < if scatters { kind.count as usize } else { 1 } {
            return narrowing.cloned();
        }
        let mut needs: Vec<_> =
            kind.needs.iter().zip(kind.consumables.iter()).filter(|((_, each), _)| *each > 0).collect();
        // Every chunk has CPUs, so another resource that is short says more.
        needs.sort_by_key(|(_, (name, _))| name == "ncpus");
        let shortfall = |vnodes: &[&Vnode], ((slot, each), (name, _)): &(&(usize, Units), &(Text, _))| {
            let mut by_host = std::collections::BTreeMap::<_, Units>::new();
            vnodes
                .iter()
                .for_each(|vnode| *by_host.entry(vnode.host).or_default() += self.free_on(vnode, *slot, ask).max(0));
            let chunks: Units = by_host.values().map(|free| free / each).sum();
            let show = |units| self.defs.get(name).map(|def| value_of(def.kind, units));
            let total = suitable.iter().map(|(_, vnode)| vnode.capacity.get(*slot)).sum();
            let (asked, available, total) =
                (show(each * Units::from(kind.count))?, show(by_host.values().sum())?, show(total)?);
            (chunks < kind.count.into()).then(|| text!("{name} (R: {asked} A: {available} T: {total})"))
        };
        needs.iter().find_map(|need| shortfall(&open, need))
    }
}
