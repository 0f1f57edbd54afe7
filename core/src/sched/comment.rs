//! Says which resource or rule keeps a request from its start.

use grapnel_hook_api::{Period, Text, text};

use super::shape::ChunkKind;
use super::{Ask, Obstacle};
use crate::Core;
use crate::amounts::{Units, value_of};
use crate::job::Job;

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
        let lacking = ask.shape.kinds.iter().take(KINDS_EXAMINED).find_map(|kind| self.lacking_resource(kind, ask));
        lacking.map_or_else(
            || text!("Not enough {} nodes available", if ask.empty { "total" } else { "free" }),
            |resource| text!("Insufficient amount of resource: {resource}"),
        )
    }

    fn lacking_resource(&self, kind: &ChunkKind, ask: &Ask) -> Option<Text> {
        let idle = Ask { empty: true, ..*ask };
        let mut suitable: Vec<_> =
            self.vnodes.iter().filter(|(id, vnode)| self.is_open_to(*id, vnode, &idle)).collect();
        for demand in &kind.demands {
            suitable.retain(|(_, vnode)| self.vnode_meets(vnode, demand));
            if suitable.is_empty() {
                return Some(text!("{} (no vnode that it may use has {})", demand.0, demand.1));
            }
        }
        let open: Vec<_> =
            suitable.iter().filter(|(id, vnode)| self.is_open_to(*id, vnode, ask)).map(|(_, vnode)| *vnode).collect();
        let mut needs: Vec<_> =
            kind.needs.iter().zip(kind.consumables.iter()).filter(|((_, each), _)| *each > 0).collect();
        // Every chunk has CPUs, so another resource that is short says more.
        needs.sort_by_key(|(_, (name, _))| name == "ncpus");
        let shortfall = |vnodes: &[&crate::vnode::Vnode], ((slot, each), (name, _)): &(&(usize, Units), &(Text, _))| {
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
