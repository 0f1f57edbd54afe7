//! `qalter`: changes jobs' attributes and resources.

use grapnel_wire::{JobAction, Operator};

use crate::Command;
use crate::arguments::Arguments;
use crate::ids::act_on_each;
use crate::lists;
use crate::options::{job_settings, split_host, variable_values, working_directory};
use crate::session::{Outcome, Session, Stop};

pub const COMMAND: Command = Command {
    options: "a: A: c: e: h: j: k: l: m: M: N: o: p: P: r: R: S: u: v: W:",
    help: "usage: qalter [-a date_time] [-A account_string] [-c interval] [-e path] [-h hold_list]
\t[-j oe|eo|n] [-k keep] [-l resource_list] [-m mail_options] [-M user_list] [-N jobname]
\t[-o path] [-p priority] [-P project] [-r y|n] [-R o|e|oe] [-S path] [-u user_list]
\t[-v variable_list] [-W attribute=value...] job_identifier...

Changes jobs. The options mean what they do for qsub, and -l NAME= unsets a resource.",
    run,
};

fn run(session: &mut Session, arguments: Arguments) -> Outcome {
    let (mut settings, mut named) = (Vec::new(), Vec::new());
    for (option, value) in arguments.iter() {
        match (option, split_host(value)) {
            ("v", _) => named.extend(lists::variables(value)?),
            // The server would start from where the job was submitted.
            ("o" | "e", (host, path)) if !path.is_empty() => {
                let path = working_directory(session).join(path);
                settings.extend(job_settings(session, option, &format!("{host}{}", path.display()))?);
            }
            _ => settings.extend(job_settings(session, option, value)?),
        }
    }
    if settings.is_empty() && named.is_empty() {
        return Err(Stop::usage("give an option that says what to change"));
    }
    for setting in settings.iter_mut().filter(|setting| setting.value.is_empty()) {
        setting.operator = Operator::Unset;
    }
    let variables = variable_values(session, &named)?.into_iter().collect();
    act_on_each(session, &arguments.operands, &JobAction::Alter { settings, variables })
}
