//! `pbs_rstat`: shows reservations.

use grapnel_hook_api::attribute::resv;
use grapnel_hook_api::{Attrs, Kind, Object, ToText, Value};
use grapnel_wire::Status;

use crate::Command;
use crate::arguments::Arguments;
use crate::dates::Calendar;
use crate::ids::resv_id;
use crate::listing::{Json, Texts, fields, printable};
use crate::session::{Outcome, Session, Stop, put};

pub const COMMAND: Command = Command {
    options: "B f F? S",
    help: "usage: pbs_rstat [-B | -S | -f | -F [json]] [resv_identifier...]

Shows reservations.
  -S  one line for each (the default)    -B  only their ids
  -f  every attribute                    -F json  the same as JSON",
    run,
};

fn run(session: &mut Session, arguments: Arguments) -> Outcome {
    // In PBS, -F takes no value and means -f.
    let is_format = |word: &str| arguments.has("F") && word.eq_ignore_ascii_case("json");
    if let Some(other) = arguments.value("F").filter(|format| !format.is_empty() && !is_format(format)) {
        return Err(Stop::illegal("F", format!("\"{other}\" is not json")));
    }
    let as_json = arguments.value("F").into_iter().chain(arguments.operands.iter().map(String::as_str)).any(is_format);
    let operands = Vec::from_iter(arguments.operands.iter().filter(|operand| !is_format(operand)));
    let mut resvs = if operands.is_empty() { session.fetch(Status::of(Kind::Resv, None))? } else { Vec::new() };
    for operand in operands {
        let Some(id) = resv_id(session, operand)? else { continue };
        match session.try_fetch(Status::of(Kind::Resv, Some(id)))? {
            Ok(found) => resvs.extend(found),
            Err(refusal) => drop(session.refuse(&refusal, &refusal.text, &[])),
        }
    }
    let calendar = session.calendar();
    if as_json {
        let (mut json, mut texts) = (Json::begin(session, "Reservations")?, Texts::new(None));
        for resv in &resvs {
            json.open(&mut session.out, &resv.name);
            json.attributes(&mut session.out, &in_seconds(resv), &mut texts);
            json.close(&mut session.out);
        }
        json.end(&mut session.out);
    } else if arguments.has("f") || arguments.has("F") {
        resvs.iter().for_each(|resv| full(&mut session.out, &calendar, resv));
    } else if arguments.has("B") {
        session.out.extend(resvs.iter().flat_map(|resv| ["Resv ID: ", &resv.name, "\n"]));
    } else if !resvs.is_empty() {
        put!(
            session.out,
            "Resv ID    Queue    User     State {:>17} / Duration / {:17}\n{:-<69}\n",
            "Start",
            "End",
            ""
        );
        resvs.iter().for_each(|resv| row(&mut session.out, &calendar, resv));
    }
    Ok(())
}

/// In the order of the states' numbers.
const SHORT_STATES: [&str; 13] = ["NO", "UN", "CO", "WT", "TR", "RN", "FN", "BD", "DE", "DJ", "DG", "AL", "IC"];

/// The attributes, with the duration as a number.
fn in_seconds(resv: &Object) -> Attrs {
    let mut attrs = resv.attrs.clone();
    attrs.assign(resv::DURATION, resv.attrs.long(resv::DURATION).map(Value::Long));
    attrs
}

fn full(out: &mut String, calendar: &Calendar, resv: &Object) {
    put!(*out, "Resv ID: {}\n", resv.name);
    for field in fields(&in_seconds(resv)) {
        match field.time() {
            Some(seconds) => put!(*out, "{} = {}\n", field.name(), calendar.show(seconds, "%a %b %d %H:%M:%S %Y")),
            None => put!(*out, "{} = {}\n", field.name(), printable(&field.shown().to_text())),
        }
    }
    out.push('\n');
}

fn row(out: &mut String, calendar: &Calendar, Object { name, attrs, .. }: &Object) {
    let [queue, owner] = [resv::QUEUE, resv::OWNER].map(|attr| attrs.text(attr).unwrap_or_default());
    let [state, start, duration, end] =
        [resv::STATE, resv::START, resv::DURATION, resv::END].map(|attr| attrs.long(attr).unwrap_or(0));
    let state = SHORT_STATES.get(state as usize).unwrap_or(&"??");
    let (start, end) = (near(calendar, start), near(calendar, end));
    put!(*out, "{name:10.10} {queue:8.8} {owner:8.8} {state:5} {start:>17.17} / {duration} / {end:17.17}\n");
}

/// With no more of the date than tells it from today.
fn near(calendar: &Calendar, seconds: i64) -> String {
    let (today, then) = (calendar.local(calendar.now), calendar.local(seconds));
    let week = |day: jiff::civil::DateTime| day.day_of_year() - i16::from(day.weekday().to_sunday_zero_offset());
    let format = match () {
        _ if then.year() != today.year() => "%a %b %d %Y %H:%M",
        _ if then.date() == today.date() => "Today %H:%M",
        _ if week(then) == week(today) => "%a %H:%M",
        _ => "%a %b %d %H:%M",
    };
    then.strftime(format).to_string()
}
