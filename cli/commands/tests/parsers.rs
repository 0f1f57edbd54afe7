//! Properties of the two languages that the commands read: `qmgr`'s, and the directives of job scripts.

use std::collections::VecDeque;
use std::io;
use std::path::Path;

use grapnel_commands::qmgr::{self, Statement};
use grapnel_commands::{COMMANDS, Context, Server, qsub};
use grapnel_hook_api::attribute::vnode;
use grapnel_hook_api::{Attrs, Code, Kind, Object};
use grapnel_wire::{Operator, Page, Reply, Request, Response, Setting, Verb};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

/// Lists its one object, and keeps and refuses every other request.
#[derive(Default)]
struct Recorder {
    object: Option<Object>,
    requests: Vec<Request>,
    responses: VecDeque<Response>,
}

impl Server for Recorder {
    fn send(&mut self, request: Request) -> io::Result<()> {
        let page = Page { server: "head".into(), objects: self.object.iter().cloned().collect(), next: None };
        let result =
            if matches!(request, Request::Status(_)) { Ok(Reply::Page(page)) } else { Err(Code::Unsupported.into()) };
        self.responses.push_back(Response { result, notes: Vec::new(), more: false });
        self.requests.push(request);
        Ok(())
    }

    fn receive(&mut self) -> io::Result<Response> {
        Ok(self.responses.pop_front().expect("a request before each response"))
    }
}

/// Gives standard output.
fn run(server: &mut Recorder, name: &str, arguments: &[&str], mut stdin: &[u8]) -> String {
    let (mut stdout, env) = (Vec::new(), [("TZ".into(), "UTC0".into())]);
    let context = Context {
        server,
        env: &env,
        cwd: Path::new("/nonexistent"),
        now: 1_800_000_000,
        terminal: false,
        stdin: &mut stdin,
        stdout: &mut stdout,
        stderr: &mut io::sink(),
    };
    grapnel_commands::run(name, arguments, context);
    String::from_utf8(stdout).expect("text")
}

fn submitted(script: &str) -> Vec<Request> {
    let mut server = Recorder::default();
    run(&mut server, "qsub", &[], script.as_bytes());
    server.requests
}

/// Text made of the pieces that mean something to a parser.
fn soup(pieces: &'static str) -> impl Strategy<Value = String> {
    let marks = [
        " ", " ", " ", "\t", "\n", "\r\n", "\"", "'", "\\", ",", ";", "#", "=", "+", "-", ":", ".", "@", "[", "]", "é",
        "\0",
    ];
    let pieces = Vec::from_iter(pieces.split('|').chain(marks));
    prop::collection::vec(prop::sample::select(pieces), 0..24).prop_map(|pieces| pieces.concat())
}

fn text() -> impl Strategy<Value = String> {
    soup("a|b1|x y").prop_map(|text| text.replace(char::is_control, "_"))
}

fn blank() -> impl Strategy<Value = &'static str> {
    prop::sample::select(&["", " ", "\t ", "  "][..])
}

proptest! {
    #![proptest_config(Config { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn qmgr_survives_any_script(script in soup("set queue q |c n |u s |l |p h |active node |import hook h t base64 -|comment|a")) {
        run(&mut Recorder::default(), "qmgr", &[], script.as_bytes());
    }

    #[test]
    fn qsub_survives_any_script(script in soup("\n#PBS |#PBS -l |-W |-v |-J |-a |-o |-N|select|1|%|\u{feff}")) {
        submitted(&script);
    }

    #[test]
    fn every_command_survives_any_command_line(
        name in prop::sample::select(COMMANDS),
        words in prop::collection::vec(soup("-l|-t|-a|-R|-F|-k|-W|-f|-u|-s|--|1|R1|1230|.gt.|json").prop_map(|word| word.chars().take(9).collect::<String>()), 0..5),
    ) {
        run(&mut Recorder::default(), name, &Vec::from_iter(words.iter().map(String::as_str)), b"");
    }

    #[test]
    fn what_qmgr_prints_reads_back_as_the_same_value(comment in text()) {
        let object = Object::new(Kind::Vnode, "n1", Attrs::default().with(vnode::COMMENT, comment.as_str()));
        let printed = run(&mut Recorder { object: Some(object), ..Recorder::default() }, "qmgr", &["-c", "p n n1"], b"");
        let mut server = Recorder::default();
        run(&mut server, "qmgr", &[], printed.as_bytes());
        let [_, Request::Manage(set)] = &server.requests[..] else { panic!("{printed}: {:?}", server.requests) };
        prop_assert_eq!(&set.settings, &[Setting::new(vnode::COMMENT, comment)]);
    }

    #[test]
    fn blanks_case_and_abbreviations_change_no_qmgr_directive(
        [a, b, c, d] in [blank(), blank(), blank(), blank()],
        verb in 1..=3_usize,
        object in 1..=5_usize,
    ) {
        let line = format!("{a}{} {} x{b},{c}y acl_users{d}+={a}bob{b},{c}enabled{d}={a}t{b}", &"SET"[..verb], &"Queue"[..object]);
        let parsed = qmgr::parse(&line);
        prop_assert_eq!(&parsed, &qmgr::parse("set queue x,y acl_users+=bob,enabled=t"));
        let Ok([Statement::Manage { verb: Verb::Set, target, settings }]) = parsed.as_deref() else { panic!("{parsed:?}") };
        prop_assert_eq!((target.names.len(), settings.len(), settings[0].operator), (2, 2, Operator::Add));
    }

    #[test]
    fn blanks_comments_and_line_ends_change_no_directive(
        [a, b, c, d] in [blank(), blank(), blank(), blank()],
        comment in text(),
        mark in prop::sample::select(&["", "\u{feff}"][..]),
        end in prop::sample::select(&["\n", "\r\n"][..]),
    ) {
        let settings = |script: &str| match submitted(script).pop() {
            Some(Request::Submit(job)) => job.settings,
            other => panic!("{script:?} gave {other:?}"),
        };
        let messy = format!("{mark}#!/bin/sh{end}{a}#PBS -l{b}nodes{c}={d}2{a}:{b}ppn=4{c},{d}mem='1gb' #{comment}.{end}#PBS -N x{end}true{end}");
        prop_assert_eq!(settings(&messy), settings("#PBS -l nodes=2:ppn=4,mem=1gb -N x\n"));
    }

    #[test]
    fn a_clean_script_stays_as_it_is_and_its_windows_form_becomes_it(script in soup("#PBS -h|echo")) {
        let script = script.replace('\r', "");
        prop_assert_eq!(qsub::clean(script.clone().into()), script.as_bytes());
        prop_assert_eq!(qsub::clean(format!("\u{feff}{}", script.replace('\n', "\r\n")).into()), script.as_bytes());
    }
}
