//! Hands each request to the file that is named for its command.

use grapnel_wire::{JobAction, Reply, Request};

use crate::op::Op;
use crate::{Caller, ClientId, Core};

impl Core {
    pub(crate) fn dispatch(&mut self, client: ClientId, caller: Caller, request: Request) {
        let op = self.identify(client, caller);
        attempt!(self, op, self.admit_user(&op));
        match request {
            Request::Submit(submission) => self.qsub(op, submission),
            Request::Status(status) => {
                let page = self.status(&op, &status);
                self.conclude(op, page.map(Reply::Page));
            }
            Request::Job { id, action } => self.act_on_job(op, &id, action),
            Request::Reserve { settings, variables, hosts } => self.rsub(op, &settings, variables, hosts),
            Request::AlterResv { id, settings, force } => self.ralter(op, &id, &settings, force),
            Request::DeleteResv { id } => self.rdel(op, &id),
            Request::Manage(directive) => self.manage(op, directive),
            Request::Import { hook, builtin, content_type, file_name, content } => {
                self.import(op, hook, builtin, &content_type, &file_name, content.into_vec());
            }
            Request::Export { hook, builtin, content_type } => {
                let file = self.export(&op, &hook, builtin, &content_type);
                self.conclude(op, file.map(|content| Reply::File(content.into())));
            }
            Request::Hooks => {
                let hooks = op.require_admin().map(|()| Reply::Hooks(self.hook_definitions()));
                self.conclude(op, hooks);
            }
            Request::Apply(hooks) => self.apply_hooks(op, hooks),
            Request::Explain { id } => self.explain(op, &id),
            Request::HookStats => {
                let stats = op.require(grapnel_hook_api::Access::Operator).map(|()| Reply::Stats(self.bus.stats()));
                self.conclude(op, stats);
            }
        }
    }

    fn act_on_job(&mut self, op: Op, id: &str, action: JobAction) {
        if let JobAction::Delete { force, history } = action {
            return self.qdel(op, id, force, history);
        }
        let key = attempt!(self, op, self.job_to_act_on(&op, id, &action));
        let op = self.about_job(op, key);
        match action {
            JobAction::Alter { settings, variables } => self.qalter(op, key, &settings, variables),
            JobAction::Hold { types } => self.change_holds(op, key, &types, true),
            JobAction::Release { types } => self.change_holds(op, key, &types, false),
            JobAction::Move { destination } => self.qmove(op, key, &destination),
            JobAction::Signal { signal } => self.qsig(op, key, &signal),
            JobAction::Rerun { force } => self.qrerun(op, key, force),
            JobAction::Run { exec_vnode } => self.qrun(op, key, exec_vnode),
            JobAction::ReleaseNodes { keep, dry_run } => self.release_nodes(op, key, keep, dry_run),
            JobAction::Resize { select } => self.resize(op, key, select),
            JobAction::Task { line, argv, env } => self.start_task(op, key, line, argv, env),
            JobAction::Delete { .. } => self.done(op),
        }
    }
}
