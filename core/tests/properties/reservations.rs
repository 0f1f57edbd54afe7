//! Random reservations, alters, jobs and failures.

use grapnel_hook_api::attribute::resv;
use grapnel_hook_api::{Kind, Object};
use grapnel_wire::{Reply, Request, Verb};
use proptest::prelude::*;

use crate::jobs::{place, select, submission};
use crate::world::{HOSTS, World, setting};

/// Seconds from now for a start and an end, and a duration.
type Times = (Option<i64>, Option<i64>, Option<i64>);

#[derive(Clone, Debug)]
enum Move {
    Reserve { start: i64, duration: i64, select: String, place: &'static str, recurs: bool },
    Maintain { start: i64, duration: i64, host: u32 },
    Alter { choice: usize, times: Times, count: Option<u32>, force: bool },
    Delete(usize),
    Submit { inside: Option<usize>, select: String, walltime: i64 },
    SetState(u32, &'static str),
    Pass(i64),
    Restart,
}

fn any_move(overrides: bool) -> impl Strategy<Value = Move> {
    let sometimes = |range| prop::option::weighted(0.35, range);
    let times = (sometimes(0..60_i64), sometimes(10..120), sometimes(1..80));
    let force = prop::bool::weighted(if overrides { 0.1 } else { 0.0 });
    prop_oneof![
        5 => (0..60_i64, 5..60_i64, select(), place(), prop::bool::weighted(0.2))
            .prop_map(|(start, duration, select, place, recurs)| Move::Reserve { start, duration, select, place, recurs }),
        1 => (0..60_i64, 5..60_i64, 1..=HOSTS)
            .prop_map(move |(start, duration, host)| if overrides { Move::Maintain { start, duration, host } } else { Move::Pass(1) }),
        9 => (any::<usize>(), times, prop::option::of(1..4_u32), force)
            .prop_map(|(choice, times, count, force)| Move::Alter { choice, times, count, force }),
        1 => any::<usize>().prop_map(Move::Delete),
        4 => (any::<Option<usize>>(), select(), 1..40_i64).prop_map(|(inside, select, walltime)| Move::Submit { inside, select, walltime }),
        2 => (1..=HOSTS, prop::sample::select(&["offline", "free", "free"][..])).prop_map(|(host, state)| Move::SetState(host, state)),
        5 => (0..20_000_i64).prop_map(Move::Pass),
        1 => Just(Move::Restart),
    ]
}

fn pick(world: &mut World, choice: usize) -> Option<Object> {
    let all = world.list(Kind::Resv);
    all.get(choice % all.len().max(1)).cloned()
}

fn everything(world: &mut World) -> (Vec<Vec<Object>>, usize) {
    ([Kind::Resv, Kind::Queue, Kind::Vnode, Kind::Job].map(|kind| world.list(kind)).into(), world.records.len())
}

fn reserve(world: &mut World, start: i64, duration: i64, more: &[String], hosts: Vec<grapnel_hook_api::Text>) {
    let times = [format!("reserve_start={}", world.seconds() + start), format!("reserve_duration={duration}")];
    let settings = times.iter().chain(more).map(|text| setting(text)).collect();
    world.ask(Request::Reserve { settings, variables: Default::default(), hosts }).unwrap().unwrap();
}

/// The first kind of chunk, with another count.
fn alter_settings(world: &World, present: &Object, (start, end, duration): Times, count: Option<u32>) -> Vec<String> {
    let select = present.attrs.resources(resv::RESOURCE_LIST).text("select").unwrap();
    let kind = select.split('+').next().unwrap().trim_start_matches(|c: char| c.is_ascii_digit() || c == ':');
    let settings = [
        start.map(|start| format!("reserve_start={}", world.seconds() + start)),
        end.map(|end| format!("reserve_end={}", world.seconds() + end)),
        duration.map(|duration| format!("reserve_duration={duration}")),
        count.map(|count| format!("Resource_List.select={count}:{kind}")),
    ];
    settings.into_iter().flatten().chain(["Reserve_Name=altered".into()]).collect()
}

proptest! {
    #![proptest_config(crate::config(150))]

    #[test]
    fn a_refused_alter_changes_nothing_and_only_force_or_maintenance_books_a_vnode_twice(
        may_grow in any::<bool>(),
        moves in any::<bool>().prop_flat_map(|overrides| prop::collection::vec(any_move(overrides), 1..80)),
    ) {
        let mut world = World::new();
        let settings = vec![setting(&format!("enabled={}", !may_grow))];
        let name = "pbs_resv_no_growth".into();
        world.ask(Request::Manage(grapnel_wire::Directive { verb: Verb::Set, kind: Kind::Hook, builtin: true, name, settings })).unwrap().unwrap();
        for next in moves {
            match next {
                Move::Reserve { start, duration, select, place, recurs } => {
                    let mut more = vec![format!("Resource_List.select={select}"), format!("Resource_List.place={place}")];
                    more.extend(["reserve_rrule=FREQ=HOURLY;COUNT=3".into(), "reserve_timezone=UTC".into()].into_iter().filter(|_| recurs));
                    reserve(&mut world, start, duration, &more, Vec::new());
                }
                Move::Maintain { start, duration, host } => {
                    world.may_overbook = true;
                    reserve(&mut world, start, duration, &[], vec![format!("n{host}").into()]);
                }
                Move::Alter { choice, times, count, force } => {
                    let Some(present) = pick(&mut world, choice) else { continue };
                    let settings = alter_settings(&world, &present, times, count).iter().map(|text| setting(text)).collect();
                    let before = everything(&mut world);
                    world.may_overbook |= force;
                    let reply = world.ask(Request::AlterResv { id: present.name, settings, force }).unwrap();
                    if !matches!(reply, Ok(Reply::Decided { confirmed: true, .. })) {
                        prop_assert_eq!(before, everything(&mut world));
                    }
                }
                Move::Delete(choice) => _ = pick(&mut world, choice).map(|present| world.ask(Request::DeleteResv { id: present.name })),
                Move::Submit { inside, select, walltime } => {
                    let queue = inside.and_then(|choice| pick(&mut world, choice)).map(|present| format!("queue={}", present.attrs.text(resv::QUEUE).unwrap()));
                    let resources = [format!("Resource_List.select={select}"), format!("Resource_List.walltime={walltime}")];
                    world.ask(submission(&resources.into_iter().chain(queue).collect::<Vec<_>>()));
                }
                Move::SetState(host, state) => world.qmgr(Verb::Set, Kind::Vnode, &format!("n{host}"), &[&format!("state={state}")]),
                Move::Pass(millis) => world.pass(millis),
                Move::Restart => {
                    let before = world.list(Kind::Resv);
                    world.restart();
                    prop_assert_eq!(before, world.list(Kind::Resv));
                }
            }
        }
        world.pass(3 * 3_600_000);
        prop_assert_eq!(world.list(Kind::Resv), Vec::new());
        prop_assert_eq!(world.list(Kind::Queue).len(), 1);
        let count = |kinds: &[char]| world.records.iter().filter(|record| record.starts_with(kinds)).count();
        prop_assert_eq!(count(&['U']), count(&['K', 'k']));
    }
}
