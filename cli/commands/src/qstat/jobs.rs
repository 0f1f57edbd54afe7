//! The two tables of jobs: the brief one, and the detailed one of `-a` and its kin.

use grapnel_hook_api::attribute::job;
use grapnel_hook_api::{Attr, Attrs, Object, Text, ToText, Value, text};

use super::View;
use super::cells::{MISSING, Unit, count, hours_and_minutes};
use crate::arguments::Arguments;
use crate::dates::Calendar;
use crate::listing::{printable, put_cell};
use crate::session::{Outcome, Session, put};

const BRIEF_HEADING: &str = "\
Job id            Name             User              Time Use S Queue
----------------  ---------------- ----------------  -------- - -----
";
const WIDE_BRIEF_HEADING: &str = "\
Job id                         Name            User             Time Use S Queue
-----------------------------  --------------- ---------------  -------- - ---------------
";

/// Without its server's domain.
fn short_id(id: &str) -> &str {
    id.match_indices('.').nth(1).map_or(id, |(dot, _)| &id[..dot])
}

fn text(attrs: &Attrs, attr: Attr) -> &str {
    attrs.text(attr).unwrap_or_default()
}

fn owner(attrs: &Attrs) -> &str {
    text(attrs, job::OWNER).split('@').next().unwrap_or_default()
}

fn state(attrs: &Attrs) -> &'static str {
    let number = attrs.long(job::STATE);
    job::STATES.iter().find(|(_, known)| Some(*known) == number).map_or("?", |(letter, _)| letter)
}

pub struct Brief {
    wide: bool,
    percent: bool,
    started: bool,
}

impl Brief {
    pub fn new(arguments: &Arguments) -> Self {
        Self { wide: arguments.has("w"), percent: arguments.has("p"), started: false }
    }
}

impl View for Brief {
    fn attrs(&self) -> Option<Vec<Attr>> {
        let progress = [job::RESOURCE_LIST, job::ARRAY_STATE_COUNT].into_iter().filter(|_| self.percent);
        Some([job::NAME, job::OWNER, job::RESOURCES_USED, job::STATE, job::QUEUE].into_iter().chain(progress).collect())
    }

    fn show(&mut self, session: &mut Session, Object { name, attrs, .. }: Object) -> Outcome {
        let out = &mut session.out;
        if !std::mem::replace(&mut self.started, true) {
            let heading = if self.wide { WIDE_BRIEF_HEADING } else { BRIEF_HEADING };
            out.push_str(&heading.replace("Time Use", if self.percent { " % done " } else { "Time Use" }));
        }
        let (id, id_width, width) = if self.wide { (&*name, 30, 15) } else { (short_id(&name), 17, 16) };
        put_cell(out, id, id_width);
        put_cell(out, text(&attrs, job::NAME), width);
        put_cell(out, owner(&attrs), width);
        match attrs.resources(job::RESOURCES_USED).get("cput") {
            _ if self.percent => put!(*out, " {:>7}  ", percent_done(&attrs)),
            Some(used) => put!(*out, " {:>8} ", used.to_text()),
            None => out.push_str("        0 "),
        }
        out.extend([state(&attrs), " "]);
        put_cell(out, text(&attrs, job::QUEUE), width);
        out.pop();
        out.push('\n');
        Ok(())
    }
}

/// Of an array's subjobs, or of the time that a job asked for.
fn percent_done(attrs: &Attrs) -> i64 {
    let of_subjobs = attrs.text(job::ARRAY_STATE_COUNT).map(|counts| {
        (
            count(counts, "Expired"),
            ["Queued", "Running", "Exiting", "Expired"].map(|state| count(counts, state)).iter().sum(),
        )
    });
    let (used, asked) = (attrs.resources(job::RESOURCES_USED), attrs.resources(job::RESOURCE_LIST));
    let of_time = || ["cput", "walltime"].into_iter().find_map(|time| used.long(time).zip(asked.long(time)));
    of_subjobs.or_else(of_time).and_then(|(done, whole)| done.checked_mul(100)?.checked_div(whole)).unwrap_or(0)
}

pub struct Detailed {
    wide: bool,
    hosts: bool,
    comments: bool,
    one_line: bool,
    unit: Unit,
    /// With `-T`: the jobs so far, to be sorted by their start.
    by_start: Option<Vec<Object>>,
    started: bool,
}

impl Detailed {
    pub fn new(arguments: &Arguments) -> Self {
        Self {
            wide: arguments.has("w"),
            hosts: arguments.has("n"),
            comments: arguments.has("s"),
            one_line: arguments.has("1"),
            unit: Unit::of(arguments),
            by_start: arguments.has("T").then(Vec::new),
            started: false,
        }
    }

    fn widths(&self) -> [usize; 7] {
        if self.wide { [30, 15, 15, 15, 8, 4, 5] } else { [15, 8, 8, 10, 6, 3, 3] }
    }

    fn heading(&self, out: &mut String, server: &str, estimates: bool) {
        let indent = self.widths().iter().sum::<usize>() + self.widths().len();
        put!(*out, "\n{server}: \n");
        if estimates {
            put!(*out, "{:indent$}               Est\n", "");
        }
        put!(*out, "{:indent$}Req'd  Req'd   {}\n", "", if estimates { "Start" } else { "Elap" });
        let titles = ["Job ID", "Username", "Queue", "Jobname", "SessID", "NDS", "TSK"];
        titles.into_iter().zip(self.widths()).for_each(|(title, width)| put_cell(out, title, width));
        out.push_str("Memory Time  S Time\n");
        self.widths().into_iter().for_each(|width| put!(*out, "{:-<width$} ", ""));
        out.push_str("------ ----- - -----\n");
    }

    fn row(&mut self, session: &mut Session, Object { name, attrs, .. }: &Object, estimates: bool) -> Outcome {
        if !std::mem::replace(&mut self.started, true) {
            let server = session.server_name()?;
            self.heading(&mut session.out, &server, estimates);
        }
        let (used, asked) = (attrs.resources(job::RESOURCES_USED), attrs.resources(job::RESOURCE_LIST));
        let clock = if asked.contains("cput") && !asked.contains("walltime") { "cput" } else { "walltime" };
        let last = match estimates {
            true => {
                estimated_start(attrs).and_then(|start| show_start(&session.calendar(), start)).unwrap_or("--".into())
            }
            false => used.long(clock).map_or(MISSING.into(), hours_and_minutes),
        };
        let (out, widths) = (&mut session.out, self.widths());
        let words = [
            if self.wide { name } else { short_id(name) },
            owner(attrs),
            text(attrs, job::QUEUE),
            text(attrs, job::NAME),
        ];
        words.into_iter().zip(widths).for_each(|(word, width)| put_cell(out, word, width));
        for (number, width) in
            [attrs.get(job::SESSION_ID), asked.get("nodect"), asked.get("ncpus")].into_iter().zip(&widths[4..])
        {
            put!(*out, "{:>width$} ", number.map_or(MISSING.into(), Value::to_text));
        }
        let memory = asked.get("mem").map_or(MISSING.into(), |size| self.unit.show(size));
        let time = asked.long(clock).map_or(MISSING.into(), hours_and_minutes);
        put!(*out, "{memory:>6} {time:>5} {} {last:>5}", state(attrs));
        let (lead, line_width) = (if self.one_line { " " } else { "\n   " }, if self.wide { 116 } else { 73 });
        if self.hosts {
            out.push_str(lead);
            let mut column = 0;
            for host in attrs.text(job::EXEC_HOST).unwrap_or(" -- ").split_inclusive('+') {
                if column > 0 && column + host.len() > line_width && !self.one_line {
                    out.push_str(lead);
                    column = 0;
                }
                out.push_str(host);
                column += host.len();
            }
        }
        if self.comments {
            let comment = printable(attrs.text(job::COMMENT).unwrap_or(" -- "));
            let kept =
                if comment.len() > line_width { comment.floor_char_boundary(line_width - 3) } else { comment.len() };
            out.extend([
                if self.one_line && !self.hosts { "    " } else { "\n   " },
                &comment[..kept],
                if kept < comment.len() { "..." } else { "" },
            ]);
        }
        out.push('\n');
        Ok(())
    }
}

impl View for Detailed {
    fn attrs(&self) -> Option<Vec<Attr>> {
        let always =
            [job::NAME, job::OWNER, job::RESOURCES_USED, job::STATE, job::QUEUE, job::RESOURCE_LIST, job::SESSION_ID];
        let optional =
            [(job::EXEC_HOST, self.hosts), (job::COMMENT, self.comments), (job::ESTIMATED, self.by_start.is_some())];
        Some(always.into_iter().chain(optional.into_iter().filter_map(|(attr, shown)| shown.then_some(attr))).collect())
    }

    fn show(&mut self, session: &mut Session, job: Object) -> Outcome {
        match &mut self.by_start {
            Some(jobs) => jobs.push(job),
            None => self.row(session, &job, false)?,
        }
        Ok(())
    }

    fn end(mut self: Box<Self>, session: &mut Session) -> Outcome {
        let mut jobs = self.by_start.take().unwrap_or_default();
        jobs.sort_by_cached_key(|job| (state(&job.attrs) != "R", estimated_start(&job.attrs).unwrap_or(i64::MAX)));
        jobs.iter().try_for_each(|job| self.row(session, job, true).and_then(|()| session.spill()))
    }
}

fn estimated_start(attrs: &Attrs) -> Option<i64> {
    attrs.resources(job::ESTIMATED).long("start_time")
}

/// In five columns: the further off, the coarser.
fn show_start(calendar: &Calendar, start: i64) -> Option<Text> {
    const WEEK: i64 = 7 * 86_400;
    let (now, then) = (calendar.local(calendar.now), calendar.local(start));
    Some(match then.year() - now.year() {
        _ if start < calendar.now => return None,
        _ if then.date() == now.date() => then.strftime("%H:%M").to_text(),
        _ if start - calendar.now < WEEK => text!("{:.2} {:02}", then.strftime("%a").to_text(), then.hour()),
        0 => then.strftime("%b").to_text(),
        1..5 => then.year().to_text(),
        _ => ">5yrs".into(),
    })
}
