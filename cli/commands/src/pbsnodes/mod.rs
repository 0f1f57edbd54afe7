//! `pbsnodes`: shows hosts and vnodes, and takes them out of service or puts them back.

mod hosts;
mod summary;

use grapnel_hook_api::attribute::vnode;
use grapnel_hook_api::{Code, Kind, Object, ToText, Value};
use grapnel_wire::{Directive, Operator, Request, Setting, Verb};
use hosts::{Inventory, job_ids};

use crate::Command;
use crate::arguments::Arguments;
use crate::listing::{Format, Json, Texts, fields, printable, put_delimited};
use crate::session::{Outcome, Session, Stop, put};

pub const COMMAND: Command = Command {
    options: "a c C: D: F: H j l L o q r s: S v",
    help: "usage: pbsnodes [-o | -r] [-C comment] [-v] [-s server] host...
       pbsnodes -l [-s server]
       pbsnodes [-v | -H] [-S [-j] [-L]] [-F json|dsv] [-D delim] [-s server] -a | name...

Shows hosts, or changes their state.
  -a  all of them          -v  vnodes, not hosts     -H  the vnodes of these hosts
  -S  one line for each    -j  with jobs and use     -L  never cut a column
  -l  those that are offline or down                 -q  print no errors
  -o  take offline         -r, -c  put back          -C  set the comment; empty removes it",
    run,
};

fn run(session: &mut Session, arguments: Arguments) -> Outcome {
    let (format, settings) = (Format::of(&arguments)?, changes(&arguments)?);
    session.require_server(arguments.value("s").unwrap_or_default())?;
    let all = arguments.has("a") || arguments.has("l");
    match (all, arguments.operands.is_empty()) {
        (true, _) if !settings.is_empty() => return Err(Stop::usage("name the hosts to change")),
        (true, false) | (false, true) => return Err(Stop::usage("give either names or one of -a and -l")),
        _ if (arguments.has("j") || arguments.has("L")) && !arguments.has("S") => {
            return Err(Stop::usage("-j and -L go with -S"));
        }
        _ => {}
    }
    let by_vnode = arguments.has("v");
    let inventory = Inventory::fetch(session, &arguments.operands, by_vnode)?;
    let mut groups = if all { inventory.all() } else { Vec::new() };
    for name in &arguments.operands {
        match inventory.named(name) {
            Some(vnodes) => groups.push(vnodes),
            None if settings.is_empty() => {
                fail(session, &arguments, format!("Node: {name},  Error: {}", Code::UnknownNode.text()))
            }
            None => fail(session, &arguments, format!("Error marking node {name} - {}", Code::UnknownNode.text())),
        }
    }
    if !settings.is_empty() {
        return mark(session, &arguments, &groups.concat(), &settings);
    }
    if all && groups.is_empty() {
        return Err(session.fail(1, "Server has no node list", None));
    }
    let apart = by_vnode || arguments.has("H") || arguments.has("l");
    let merged = Vec::from_iter(groups.iter().filter(|_| !apart).map(|vnodes| hosts::merge(vnodes)));
    let nodes = if apart { groups.concat() } else { merged.iter().map(AsRef::as_ref).collect() };
    match () {
        _ if arguments.has("l") => list_unavailable(session, &nodes),
        _ if arguments.has("S") => summary::show(session, &arguments, format, &nodes),
        _ => show(session, format, &nodes),
    }
}

fn changes(arguments: &Arguments) -> Outcome<Vec<Setting>> {
    let state = |operator, states: &str| Setting { operator, ..Setting::new(vnode::STATE, states) };
    let state = match (arguments.has("o"), arguments.has("r"), arguments.has("c")) {
        (false, false, false) => None,
        (true, false, false) => Some(state(Operator::Add, "offline")),
        (false, true, false) => Some(state(Operator::Remove, "offline")),
        (false, false, true) => Some(state(Operator::Remove, "offline,down")),
        _ => return Err(Stop::usage("give one of -o, -r and -c")),
    };
    let comment = arguments.value("C").map(|comment| Setting {
        operator: if comment.is_empty() { Operator::Unset } else { Operator::Set },
        ..Setting::new(vnode::COMMENT, comment)
    });
    Ok(state.into_iter().chain(comment).collect())
}

fn fail(session: &mut Session, arguments: &Arguments, line: String) {
    if !arguments.has("q") {
        session.complain(line);
    }
    session.status = 1;
}

fn mark(session: &mut Session, arguments: &Arguments, vnodes: &[&Object], settings: &[Setting]) -> Outcome {
    let requests = vnodes.iter().map(|vnode| {
        let (name, settings) = (vnode.name.clone(), settings.to_vec());
        Request::Manage(Directive { verb: Verb::Set, kind: Kind::Vnode, builtin: false, name, settings })
    });
    for (vnode, response) in vnodes.iter().zip(session.ask_all(requests)?) {
        if let Err(refusal) = &response.result {
            fail(session, arguments, format!("Error marking node {} - {}", vnode.name, refusal.text));
            session.note(refusal.cause.as_deref().filter(|_| !arguments.has("q")).unwrap_or_default());
        }
        session.notes(&response.notes)?;
    }
    Ok(())
}

fn state(node: &Object) -> grapnel_hook_api::Text {
    node.attrs.get(vnode::STATE).map(|state| vnode::STATE.value_type().show(state).to_text()).unwrap_or_default()
}

fn list_unavailable(session: &mut Session, nodes: &[&Object]) -> Outcome {
    for node in
        nodes.iter().filter(|node| node.attrs.long(vnode::STATE).is_some_and(|bits| bits & vnode::UNAVAILABLE != 0))
    {
        let comment = printable(node.attrs.text(vnode::COMMENT).unwrap_or_default());
        put!(session.out, "{:20} {} {comment}\n", node.name, state(node));
    }
    Ok(())
}

fn show(session: &mut Session, format: Format, nodes: &[&Object]) -> Outcome {
    let mut json = (format == Format::Json).then(|| Json::begin(session, "nodes")).transpose()?;
    let mut texts = Texts::new((format == Format::Text).then(|| session.calendar()));
    for node in nodes {
        let out = &mut session.out;
        match (format, &mut json) {
            (_, Some(json)) => show_json(out, json, node, &mut texts),
            (Format::Delimited(delimiter), _) => {
                put!(*out, "Name={}", node.name);
                for field in fields(&node.attrs) {
                    let value = texts.of(field).replace(", ", if field.attr == vnode::JOBS { "," } else { ", " });
                    put_delimited(out, delimiter, field.name(), &value);
                }
                out.push('\n');
            }
            _ => {
                put!(*out, "{}\n", node.name);
                fields(&node.attrs)
                    .for_each(|field| put!(*out, "     {} = {}\n", field.name(), printable(texts.of(field))));
                out.push('\n');
            }
        }
        session.spill()?;
    }
    json.into_iter().for_each(|json| json.end(&mut session.out));
    Ok(())
}

/// As in PBS, `jobs` is a list of ids, and what is not assigned is left out.
fn show_json(out: &mut String, json: &mut Json, node: &Object, texts: &mut Texts) {
    json.open(out, &node.name);
    for (attr, value) in node.attrs.iter() {
        match (attr, value) {
            (vnode::JOBS, _) => json.list(out, attr.name(), &job_ids(node)),
            (vnode::RESOURCES_ASSIGNED, Value::Resources(assigned)) => {
                let mut assigned = assigned.clone();
                assigned.retain(|_, amount| amount.as_float() != Some(0.0));
                json.attribute(out, attr, &assigned.into(), texts);
            }
            _ => json.attribute(out, attr, value, texts),
        }
    }
    json.close(out);
}
