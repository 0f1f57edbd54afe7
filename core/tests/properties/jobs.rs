//! Random submits, releases, resizes, reruns and restarts, with hooks that answer late and sometimes refuse.

use std::collections::BTreeMap;

use grapnel_hook_api::attribute::{job, vnode};
use grapnel_hook_api::{Duration, Kind};
use grapnel_wire::{JobAction, Keep, Request, Submission, Verb};
use proptest::prelude::*;

use crate::world::{HOSTS, World, setting};

#[derive(Clone, Debug)]
enum Move {
    Submit(Vec<String>),
    Act(usize, JobAction),
    EndCall(usize, bool),
    EndAllCalls,
    Pass(i64),
    Restart,
}

pub fn select() -> impl Strategy<Value = String> {
    let chunk =
        (1..4, prop_oneof![9 => 1..=4, 1 => Just(6)], prop_oneof![Just(""), Just(":mem=1gb"), Just(":mpiprocs=2")]);
    let chunk = chunk.prop_map(|(count, ncpus, more)| format!("{count}:ncpus={ncpus}{more}"));
    prop::collection::vec(chunk, 1..3).prop_map(|chunks| chunks.join("+"))
}

pub fn place() -> impl Strategy<Value = &'static str> {
    prop::sample::select(&["free", "free", "scatter", "scatter", "vscatter", "pack", "scatter:excl", "exclhost"][..])
}

pub fn submission(settings: &[String]) -> Request {
    let settings = settings.iter().map(String::as_str).chain(["executable=/bin/true"]).map(setting).collect();
    Request::Submit(Submission { settings, ..Submission::default() })
}

fn any_move() -> impl Strategy<Value = Move> {
    let extra = prop_oneof![6 => Just("Priority=1"), 1 => Just("array_indices_submitted=1-3"), 1 => Just("tolerate_node_failures=all")];
    let submit = (select(), place(), 5..90, extra).prop_map(|(select, place, walltime, extra)| {
        let resources = [format!("select={select}"), format!("place={place}"), format!("walltime={walltime}")];
        Move::Submit(
            resources.iter().map(|resource| format!("Resource_List.{resource}")).chain([extra.into()]).collect(),
        )
    });
    let keep = prop_oneof![
        (0..3_u32).prop_map(Keep::Hosts),
        (1..=HOSTS).prop_map(|host| Keep::AllBut(vec![format!("n{host}").into()])),
        Just(Keep::AllBut(vec!["n6[1]".into()])),
        (1..3).prop_map(|ncpus| Keep::Select(format!("1:ncpus={ncpus}").into())),
    ];
    let action = prop_oneof![
        6 => keep.prop_map(|keep| JobAction::ReleaseNodes { keep, dry_run: false }),
        4 => select().prop_map(|select| JobAction::Resize { select: select.into() }),
        2 => Just(JobAction::Rerun { force: false }),
        1 => any::<bool>().prop_map(|force| JobAction::Delete { force, history: false }),
        2 => prop::sample::select(&["suspend", "resume"][..]).prop_map(|signal| JobAction::Signal { signal: signal.into() }),
        1 => Just(JobAction::Run { exec_vnode: None }),
    ];
    prop_oneof![
        4 => submit,
        8 => (any::<usize>(), action).prop_map(|(job, action)| Move::Act(job, action)),
        6 => (any::<usize>(), prop::bool::weighted(0.1)).prop_map(|(call, rejects)| Move::EndCall(call, rejects)),
        4 => Just(Move::EndAllCalls),
        5 => (0..9000_i64).prop_map(Move::Pass),
        1 => Just(Move::Restart),
    ]
}

fn unfinished(world: &mut World) -> Vec<grapnel_hook_api::Text> {
    let is_over = |state| [Some(6), Some(9)].contains(&state);
    world.list(Kind::Job).into_iter().filter(|job| !is_over(job.attrs.long(job::STATE))).map(|job| job.name).collect()
}

/// For each run that changed its size and ended: the sum of its phases, and its whole walltime.
fn phases_and_wholes(records: &[String]) -> Vec<(i64, i64)> {
    let (mut open, mut closed) = (BTreeMap::new(), Vec::new());
    for record in records {
        let [kind, id, text] = record.splitn(3, ';').collect::<Vec<_>>()[..] else {
            panic!("{record} has too few fields")
        };
        let walltime = text.split(' ').find_map(|word| word.strip_prefix("resources_used.walltime="));
        let walltime = || walltime.unwrap().parse::<Duration>().unwrap().seconds();
        match kind {
            "S" => _ = open.remove(id),
            "u" | "e" => *open.entry(id).or_insert(0) += walltime(),
            "E" => closed.extend(open.remove(id).map(|phases| (phases, walltime()))),
            _ => {}
        }
    }
    closed
}

const EVERY_EVENT: &str = "queuejob,checkjob,runjob,releasenodes,jobobit,execjob_begin,execjob_prologue,execjob_launch,\
    execjob_preterm,execjob_epilogue,execjob_end,execjob_abort,execjob_resize,execjob_preresume";

proptest! {
    #![proptest_config(crate::config(150))]

    #[test]
    fn no_vnode_is_oversubscribed_or_leaked_and_phases_add_up(
        events in prop::sample::select(&["periodic", "runjob", "releasenodes,execjob_end", EVERY_EVENT][..]),
        backfill_depth in 0..3,
        moves in prop::collection::vec(any_move(), 1..120),
    ) {
        let mut world = World::new();
        world.qmgr(Verb::Set, Kind::Server, "", &[&format!("backfill_depth={backfill_depth}")]);
        world.add_hook(events);
        for next in moves {
            match next {
                Move::Submit(settings) => _ = world.ask(submission(&settings)),
                Move::Act(choice, action) => {
                    let ids = unfinished(&mut world);
                    if let Some(id) = ids.get(choice % ids.len().clamp(1, 4)) {
                        world.ask(Request::Job { id: id.clone(), action });
                    }
                }
                Move::EndCall(choice, rejects) => world.end_call(choice, rejects),
                Move::EndAllCalls => world.end_all_calls(),
                Move::Pass(millis) => world.pass(millis),
                Move::Restart => world.restart(),
            }
        }
        world.qmgr(Verb::Set, Kind::Server, "", &["scheduling=false"]);
        world.end_all_calls();
        for id in unfinished(&mut world) {
            world.ask(Request::Job { id, action: JobAction::Delete { force: false, history: false } });
        }
        world.end_all_calls();
        prop_assert!(world.every_request_is_answered());
        prop_assert_eq!(unfinished(&mut world), Vec::<grapnel_hook_api::Text>::new());
        for node in world.list(Kind::Vnode) {
            prop_assert_eq!(node.attrs.long(vnode::STATE), Some(vnode::FREE));
            prop_assert_eq!(node.attrs.resources(vnode::RESOURCES_ASSIGNED).long("ncpus"), Some(0));
        }
        for (phases, whole) in phases_and_wholes(&world.records) {
            prop_assert_eq!(phases, whole);
        }
        let count = |kinds: &[char]| world.records.iter().filter(|record| record.starts_with(kinds)).count();
        prop_assert_eq!(count(&['S']), count(&['E', 'R']));
    }
}
