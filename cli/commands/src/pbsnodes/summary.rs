//! `pbsnodes -S` and `-Sj`: one row for each node.

use std::collections::HashSet;

use grapnel_hook_api::attribute::{job, vnode};
use grapnel_hook_api::{Kind, Object, Text, ToText, Value, text};
use grapnel_wire::Status;

use super::hosts::{host_of, job_ids};
use super::state;
use crate::arguments::Arguments;
use crate::listing::{Format, Json, printable, put_delimited};
use crate::qselect::equal;
use crate::session::{Outcome, Session, put};

const MISSING: &str = "--";
const COUNTED: [&str; 3] = ["ncpus", "nmics", "ngpus"];

/// The name in delimited values, the name in JSON, and the width in the table, which is negative to pad on the right.
type Column = (&'static str, &'static str, isize);

const HARDWARE_HEADING: &str = "\
vnode           state           OS       hardware host            queue        mem     ncpus   nmics   ngpus  comment
--------------- --------------- -------- -------- --------------- ---------- -------- ------- ------- ------- ---------
";
#[rustfmt::skip]
const HARDWARE: &[Column] = &[
    ("state", "State", -15), ("OS", "OS", -8), ("hardware", "hardware", -8), ("host", "host", -15), ("queue", "queue", -10),
    ("mem", "Memory", 8), ("ncpus", "ncpus", 7), ("nmics", "nmics", 7), ("ngpus", "ngpus", 7), ("comment", "comment", 0),
];
const USAGE_HEADING: &str = "                                                        mem       ncpus   nmics   ngpus
vnode           state           njobs   run   susp      f/t        f/t     f/t     f/t   jobs
--------------- --------------- ------ ----- ------ ------------ ------- ------- ------- -------
";
#[rustfmt::skip]
const USAGE: &[Column] = &[
    ("state", "State", -15), ("njobs", "Total Jobs", 6), ("run", "Running Jobs", 5), ("susp", "Suspended Jobs", 6),
    ("mem(f/t)", "mem f/t", 12), ("ncpus(f/t)", "ncpus f/t", 7), ("nmics(f/t)", "nmics f/t", 7),
    ("ngpus(f/t)", "ngpus f/t", 7), ("jobs", "jobs", 0),
];

pub fn show(session: &mut Session, arguments: &Arguments, format: Format, nodes: &[&Object]) -> Outcome {
    let (with_jobs, uncut) = (arguments.has("j"), arguments.has("L"));
    let (heading, columns) = if with_jobs { (USAGE_HEADING, USAGE) } else { (HARDWARE_HEADING, HARDWARE) };
    let suspended = if with_jobs { suspended_jobs(session)? } else { HashSet::new() };
    let mut json = (format == Format::Json).then(|| Json::begin(session, "nodes")).transpose()?;
    session.out.push_str(if format == Format::Text && !nodes.is_empty() { heading } else { "" });
    for node in nodes {
        let values = if with_jobs { usage(node, &suspended, format == Format::Text) } else { hardware(node) };
        let (out, cells) = (&mut session.out, columns.iter().zip(&values));
        match (format, &mut json) {
            (_, Some(json)) => {
                json.open(out, &node.name);
                cells.for_each(|((_, name, _), value)| match *name {
                    "jobs" => json.list(out, name, &job_ids(node)),
                    _ => json.member(out, name, value),
                });
                json.close(out);
            }
            (Format::Delimited(delimiter), _) => {
                put!(*out, "vnode={}", node.name);
                cells.for_each(|((name, ..), value)| put_delimited(out, delimiter, name, value));
                out.push('\n');
            }
            _ => {
                for (width, value) in
                    [(-15, &node.name)].into_iter().chain(cells.map(|((.., width), value)| (*width, value)))
                {
                    let (value, room) = (printable(value), width.unsigned_abs());
                    let most = if uncut { usize::from(u16::MAX) } else { room };
                    match width {
                        ..0 => put!(*out, "{value:<room$.most$} "),
                        0 => put!(*out, "{value}\n"),
                        // A number that is cut would be another number.
                        1.. => put!(*out, "{value:>room$} "),
                    }
                }
            }
        }
        session.spill()?;
    }
    json.into_iter().for_each(|json| json.end(&mut session.out));
    Ok(())
}

fn suspended_jobs(session: &mut Session) -> Outcome<HashSet<Text>> {
    let criteria = vec![equal(job::STATE, "SU")];
    let jobs =
        session.fetch(Status { attrs: Some(Vec::new()), criteria, subjobs: true, ..Status::of(Kind::Job, None) })?;
    Ok(jobs.into_iter().map(|job| job.name).collect())
}

fn hardware(node: &Object) -> Vec<Text> {
    let available = node.attrs.resources(vnode::RESOURCES_AVAILABLE);
    let word = |value: Option<&Value>| value.map_or(MISSING.into(), Value::to_text);
    let mut values =
        vec![state(node), word(available.get("OS")), word(available.get("hardware")), host_of(node).into()];
    values.extend([word(node.attrs.get(vnode::QUEUE)), rounded(available.long("mem").unwrap_or(0))]);
    values.extend(COUNTED.map(|name| available.long(name).unwrap_or(0).to_text()));
    values.push(word(node.attrs.get(vnode::COMMENT)));
    values
}

fn usage(node: &Object, suspended: &HashSet<Text>, short_ids: bool) -> Vec<Text> {
    let ids = job_ids(node);
    let stopped = ids.iter().filter(|id| suspended.contains(**id)).count();
    let free_of_total = |name: &str, show: fn(i64) -> Text| {
        let [total, assigned] = [vnode::RESOURCES_AVAILABLE, vnode::RESOURCES_ASSIGNED]
            .map(|attr| node.attrs.resources(attr).long(name).unwrap_or(0));
        text!("{}/{}", show(total.saturating_sub(assigned)), show(total))
    };
    let mut values = vec![state(node), ids.len().to_text(), (ids.len() - stopped).to_text(), stopped.to_text()];
    values.push(free_of_total("mem", rounded));
    values.extend(COUNTED.map(|name| free_of_total(name, |count| count.to_text())));
    let ids = Vec::from_iter(ids.into_iter().map(|id| id.split('.').next().filter(|_| short_ids).unwrap_or(id)));
    values.push(if ids.is_empty() { MISSING.into() } else { ids.join(",").into() });
    values
}

/// To the nearest of the largest unit that it holds one of.
fn rounded(bytes: i64) -> Text {
    let bytes = bytes.max(0).unsigned_abs();
    let power = (bytes.checked_ilog2().unwrap_or(0) / 10).clamp(1, 5);
    let unit = 1_u64 << (10 * power);
    text!("{}{}b", (bytes + unit / 2) / unit, ["k", "m", "g", "t", "p"][power as usize - 1])
}
