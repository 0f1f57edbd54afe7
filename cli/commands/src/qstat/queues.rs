//! The tables of `qstat -Q`, `-B` and `-q`.

use grapnel_hook_api::attribute::{queue, server};
use grapnel_hook_api::{Attr, Kind, Object, ToText, Value};

use super::View;
use super::cells::{MISSING, Unit, count};
use crate::arguments::Arguments;
use crate::listing::put_cell;
use crate::session::{Outcome, Session, put};

const QUEUE_HEADING: &str = "\
Queue              Max   Tot Ena Str   Que   Run   Hld   Wat   Trn   Ext Type
---------------- ----- ----- --- --- ----- ----- ----- ----- ----- ----- ----
";
const SERVER_HEADING: &str = "\
Server             Max   Tot   Que   Run   Hld   Wat   Trn   Ext Status
---------------- ----- ----- ----- ----- ----- ----- ----- ----- -----------
";
const LIMITS_HEADING: &str = "\
Queue            Memory CPU Time Walltime Node   Run   Que   Lm  State
---------------- ------ -------- -------- ---- ----- ----- ----  -----
";

/// `-Q` and `-B`: how many jobs are in each state.
pub struct Counts {
    heading: &'static str,
    columns: [Attr; 4],
    switches: &'static [Attr],
}

impl Counts {
    pub fn new(kind: Kind) -> Self {
        match kind {
            Kind::Queue => Self {
                heading: QUEUE_HEADING,
                columns: [queue::MAX_RUNNING, queue::TOTAL_JOBS, queue::STATE_COUNT, queue::TYPE],
                switches: &[queue::ENABLED, queue::STARTED],
            },
            _ => Self {
                heading: SERVER_HEADING,
                columns: [server::MAX_RUNNING, server::TOTAL_JOBS, server::STATE_COUNT, server::STATE],
                switches: &[],
            },
        }
    }
}

impl View for Counts {
    fn attrs(&self) -> Option<Vec<Attr>> {
        Some([&self.columns, self.switches].concat())
    }

    fn show(&mut self, session: &mut Session, Object { kind, name, attrs }: Object) -> Outcome {
        let (out, [most, total, counts, last]) = (&mut session.out, self.columns);
        out.push_str(std::mem::take(&mut self.heading));
        put_cell(out, &name, 16);
        put!(*out, "{:5} {:5} ", attrs.long(most).unwrap_or(0), attrs.long(total).unwrap_or(0));
        out.extend(self.switches.iter().map(|switch| if attrs.is_true(*switch) { "yes " } else { " no " }));
        for state in ["Queued", "Running", "Held", "Waiting", "Transit", "Exiting"] {
            put!(*out, "{:5} ", count(attrs.text(counts).unwrap_or_default(), state));
        }
        let word = attrs.get(last).map(|value| last.value_type().show(value).to_text()).unwrap_or_default();
        put_cell(out, &word, if kind == Kind::Queue { 4 } else { 10 });
        out.pop();
        out.push('\n');
        Ok(())
    }
}

/// `-q`: each queue's limits, and the totals.
pub struct Limits {
    unit: Unit,
    /// Running and waiting jobs, once there is a row.
    totals: Option<(i64, i64)>,
}

impl Limits {
    pub fn new(arguments: &Arguments) -> Self {
        Self { unit: Unit::of(arguments), totals: None }
    }
}

impl View for Limits {
    fn attrs(&self) -> Option<Vec<Attr>> {
        Some(vec![queue::STATE_COUNT, queue::MAX_RUNNING, queue::RESOURCES_MAX, queue::ENABLED, queue::STARTED])
    }

    fn show(&mut self, session: &mut Session, Object { name, attrs, .. }: Object) -> Outcome {
        if self.totals.is_none() {
            let server = session.server_name()?;
            put!(session.out, "\nserver: {server}\n\n{LIMITS_HEADING}");
        }
        let (out, most) = (&mut session.out, attrs.resources(queue::RESOURCES_MAX));
        let sum = |states: &[&str]| -> i64 {
            states.iter().map(|state| count(attrs.text(queue::STATE_COUNT).unwrap_or_default(), state)).sum()
        };
        let (running, waiting) = (sum(&["Running", "Exiting"]), sum(&["Queued", "Held", "Waiting", "Transit"]));
        let totals = self.totals.get_or_insert_default();
        *totals = (totals.0 + running, totals.1 + waiting);
        put_cell(out, &name, 16);
        put!(*out, "{:>6} ", most.get("mem").map_or("--  ".into(), |size| self.unit.show(size)));
        for time in ["cput", "walltime"] {
            put!(*out, "{:>8} ", most.get(time).map_or("--   ".into(), Value::to_text));
        }
        let nodes = most.get("nodect").map_or(MISSING.into(), Value::to_text);
        let limit = attrs.get(queue::MAX_RUNNING).map_or("--".into(), Value::to_text);
        let enabled = if attrs.is_true(queue::ENABLED) { 'E' } else { 'D' };
        let started = if attrs.is_true(queue::STARTED) { 'R' } else { 'S' };
        put!(*out, "{nodes:>4} {running:5} {waiting:5} {limit:>4}   {enabled} {started}\n");
        Ok(())
    }

    fn end(self: Box<Self>, session: &mut Session) -> Outcome {
        if let Some((running, waiting)) = self.totals {
            put!(session.out, "{0:47}----- -----\n{0:47}{running:5} {waiting:5}\n", "");
        }
        Ok(())
    }
}
