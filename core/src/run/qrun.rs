//! `qrun`: a start by hand. It passes over holds, limits and stopped queues, but not over what vnodes have free.

use grapnel_hook_api::attribute::job;
use grapnel_hook_api::{Access, Chunk, Code, ExecVnode, Period, Refusal, Select, Text, VnodeShare};

use crate::Core;
use crate::allocation::{HeldChunk, Share, spec_of};
use crate::bus::LaneId;
use crate::job::{Job, JobKey};
use crate::op::Op;
use crate::sched::Ask;

impl Core {
    pub(crate) fn qrun(&mut self, op: Op, key: JobKey, exec_vnode: Option<Text>) {
        attempt!(self, op, op.require(Access::Operator));
        attempt!(self, op, self.check_no_self_wait(&op, LaneId::Run));
        let (key, chunks) = attempt!(self, op, self.place_by_hand(key, exec_vnode.as_deref()));
        self.offer(op, key, chunks);
    }

    fn place_by_hand(&self, key: JobKey, exec_vnode: Option<&str>) -> Result<(JobKey, Vec<HeldChunk>), Refusal> {
        let job = self.job_or_subjob(key).ok_or(Code::UnknownJob)?;
        if !job.is_pending() || job.paused || job.array.is_some() || self.queues.require(&job.queue)?.routes() {
            return Err(Code::BadState.because("only a job or subjob that waits in an execution queue can be run"));
        }
        let Some(exec_vnode) = exec_vnode else {
            let chunks = self.find_room(&job).map_err(|obstacle| {
                let comment = self.describe_obstacle(&job, &obstacle);
                Code::Unavailable.saying(comment.split_once(": ").map_or(&*comment, |(_, cause)| cause))
            })?;
            return Ok((key, chunks));
        };
        let (chunks, shape) = (self.read_chunks(&job, exec_vnode)?, self.shape_of(&job)?);
        let ask = self.ask_for(&job, &shape);
        let moment = Ask { window: Period { end: ask.window.start + 1, ..ask.window }, ..ask };
        self.check_room(&chunks, &moment).map_err(|cause| Code::Unavailable.because(cause))?;
        Ok((key, chunks))
    }

    /// A vnode that is named alone gives what the job's chunk in that place asks for.
    fn read_chunks(&self, job: &Job, text: &str) -> Result<Vec<HeldChunk>, Refusal> {
        let named: ExecVnode = text.parse().map_err(|cause: String| Code::BadNodes.because(cause))?;
        let select = Select::parse(job.attrs.text(job::SCHEDSELECT).unwrap_or_default())?;
        let mut asked = select.chunks.iter().flat_map(|chunk| std::iter::repeat_n(chunk, chunk.count as usize));
        let (mut chunks, mut given) = (Vec::new(), Select::default());
        for shares in &named.chunks {
            let asked = asked
                .next()
                .ok_or_else(|| Code::BadNodes.because(format!("the job asks for {} chunks", select.count())))?;
            let mut chunk = HeldChunk { spec: spec_of(asked), shares: Vec::new(), seat: 0 };
            for VnodeShare { vnode, resources } in shares {
                let id = self
                    .vnodes
                    .id_of(vnode)
                    .ok_or_else(|| Code::UnknownNode.because(format!("there is no vnode {vnode}")))?;
                let share = Chunk::new(1, if resources.is_empty() { &asked.resources } else { resources }.clone());
                chunk.shares.push(Share { vnode: id, resources: self.chunk_kind(&share)?.consumables });
                given.chunks.push(share);
            }
            if chunk.vnodes().any(|id| self.vnodes.host_name_of(id) != self.vnodes.host_of(&chunk)) {
                return Err(Code::BadNodes.because("the vnodes of one chunk must be on one host"));
            }
            chunks.push(chunk);
        }
        for (name, amount) in self.totals(&given)?.iter().filter(|(name, _)| *name != "nodect") {
            if job.resources().get(name).is_none_or(|asked| amount.compare(asked).is_some_and(|order| order.is_gt())) {
                return Err(Code::BadNodes.because(format!("{name}={amount} is more than the job asks for")));
            }
        }
        Ok(chunks)
    }
}
