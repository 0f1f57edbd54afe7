//! `qstop`: keeps queues from running their jobs.

use grapnel_hook_api::attribute::queue;

use crate::Command;
use crate::switch::switch_queues;

pub const COMMAND: Command = Command {
    options: "",
    help: "usage: qstop [queue][@server]...

Keeps the jobs in these queues from starting. Running jobs go on. @SERVER alone means every queue.",
    run: |session, arguments| switch_queues(session, &arguments, queue::STARTED, false),
};
