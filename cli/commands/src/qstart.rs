//! `qstart`: lets queues run their jobs.

use grapnel_hook_api::attribute::queue;

use crate::Command;
use crate::switch::switch_queues;

pub const COMMAND: Command = Command {
    options: "",
    help: "usage: qstart [queue][@server]...

Lets the jobs in these queues start, or be routed. @SERVER alone means every queue.",
    run: |session, arguments| switch_queues(session, &arguments, queue::STARTED, true),
};
