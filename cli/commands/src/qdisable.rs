//! `qdisable`: closes queues to new jobs.

use grapnel_hook_api::attribute::queue;

use crate::Command;
use crate::switch::switch_queues;

pub const COMMAND: Command = Command {
    options: "",
    help: "usage: qdisable [queue][@server]...

Makes these queues refuse new jobs. @SERVER alone means every queue.",
    run: |session, arguments| switch_queues(session, &arguments, queue::ENABLED, false),
};
