//! A select and a place, read once into the form in which they are matched against vnodes.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use grapnel_hook_api::attribute::job;
use grapnel_hook_api::resource::{CONSUMED, CONSUMED_FIRST};
use grapnel_hook_api::{Chunk, Code, Place, Refusal, Select, Size, Text, Value, text};

use crate::Core;
use crate::allocation::spec_of;
use crate::amounts::{Slot, Units, units};
use crate::job::Job;
use crate::vnode::Vnode;

pub(crate) struct Shape {
    pub kinds: Vec<ChunkKind>,
    pub place: Place,
    /// The pass in which it last found no room, and for what walltime.
    pub(super) failed: Cell<Option<(u64, i64)>>,
    /// The comment of that pass.
    pub(super) comment: RefCell<Option<(u64, Text)>>,
}

pub(crate) struct ChunkKind {
    pub count: u32,
    pub spec: Arc<str>,
    /// With sizes in kb.
    pub consumables: Arc<[(Text, Value)]>,
    /// The same, in the same order.
    pub needs: Vec<(Slot, Units)>,
    /// What a vnode must offer without its being used up.
    pub demands: Vec<(Text, Value)>,
}

/// Whether a value that is offered meets one that is asked for. Of several words, any will do.
pub(crate) fn meets(offered: Option<&Value>, asked: &Value) -> bool {
    match (offered, asked) {
        (offered, Value::Bool(asked)) => offered.and_then(Value::as_bool).unwrap_or(false) == *asked,
        (None, _) => asked.as_float() == Some(0.0),
        (Some(offered), Value::Text(_) | Value::List(_)) => {
            let mut words = asked.items().iter().flat_map(|item| item.split(','));
            offered == asked || words.any(|word| offered.items().iter().any(|item| item == word))
        }
        (Some(offered), _) => offered.compare(asked).is_some_and(|order| order.is_ge()),
    }
}

impl Core {
    pub(crate) fn vnode_meets(&self, vnode: &Vnode, (name, asked): &(Text, Value)) -> bool {
        match asked.as_text().filter(|_| name == "host") {
            Some(host) => self.vnodes.host_id(host) == Some(vnode.host),
            None => meets(vnode.available().get(name), asked),
        }
    }

    pub(crate) fn shape(&self, select: &Select, place: &str) -> Result<Shape, Refusal> {
        let mut kinds: Vec<ChunkKind> = Vec::new();
        for (position, chunk) in select.chunks.iter().enumerate() {
            match kinds.last_mut().filter(|_| select.chunks[position - 1].resources == chunk.resources) {
                Some(same) => same.count += chunk.count,
                None => kinds.push(self.chunk_kind(chunk)?),
            }
        }
        let place = self.defs.check_place(place).map_err(|cause| Code::BadValue.because(cause))?;
        Ok(Shape { kinds, place, failed: Cell::default(), comment: RefCell::default() })
    }

    pub(crate) fn chunk_kind(&self, chunk: &Chunk) -> Result<ChunkKind, Refusal> {
        let (mut consumables, mut demands) = (Vec::new(), Vec::new());
        for (name, value) in chunk.values(&self.defs)? {
            match value {
                _ if matches!(name.as_str(), "mpiprocs" | "ompthreads" | "nchunk") => {}
                _ if !self.defs.require(&name)?.has(CONSUMED | CONSUMED_FIRST) => demands.push((name, value)),
                Value::Size(size) => consumables.push((name, Size::from_kilobytes(size.kilobytes()).into())),
                _ => consumables.push((name, value)),
            }
        }
        let needs =
            consumables.iter().map(|(name, value)| (self.vnodes.slots.of(name), units(value).unwrap_or(0))).collect();
        Ok(ChunkKind { count: chunk.count, spec: spec_of(chunk), consumables: consumables.into(), needs, demands })
    }

    /// Shared by the jobs of a queue that have the same select and place.
    pub(crate) fn shape_of(&self, job: &Job) -> Result<Rc<Shape>, Refusal> {
        let (select, place) =
            (job.attrs.text(job::SCHEDSELECT).unwrap_or_default(), job.resources().text("place").unwrap_or("free"));
        let make = || Ok(Rc::new(self.shape(&Select::parse(select)?, place)?));
        self.scheduler.caches.shapes.get_or_make(self.config_version, text!("{}\0{select}\0{place}", job.queue), make)
    }
}
