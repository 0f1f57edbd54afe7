//! The translation of `nodes=`, `procs=` and loose host resources.

mod common;

use grapnel_hook_api::resource::{CONSUMED, HOST};
use grapnel_hook_api::{Code, Refusal, ResourceDef, ResourceDefs, ResourceType, Resources, Select, Size, legacy};
use proptest::prelude::*;

const HOSTS: [&str; 14] = [
    "n1", "n2", "n1[0]", "node8", "node08", "node10", "node11", "node27", "nic66", "nic67", "n005", "n006", "n016",
    "node-b",
];
const PROPERTIES: [&str; 11] = ["ib", "bigmem", "a30", "avx", "highmem", "compute", "new", "xe", "gpu", "mpi", "enc8"];

fn defs() -> ResourceDefs {
    let mut defs = ResourceDefs::default();
    let others = [("ngpus", ResourceType::Long, HOST | CONSUMED), ("Qlist", ResourceType::StringArray, HOST)];
    for (name, kind, flags) in PROPERTIES.map(|name| (name, ResourceType::Boolean, HOST)).into_iter().chain(others) {
        defs.define(ResourceDef { name: name.into(), kind, flags });
    }
    defs
}

/// The select and the place that the value of a `-l` option gives.
fn translate(option: &str) -> Result<String, Refusal> {
    let (defs, mut request) = (defs(), Resources::default());
    for item in option.split(',') {
        let (name, value) = item.split_once('=').unwrap_or((item, ""));
        let def = defs.require(name.trim())?;
        let value = def.parse_request(value.trim().trim_matches('"')).map_err(|cause| Code::BadValue.because(cause))?;
        request.set(&def.name, value);
    }
    let translation = legacy::translate(&request, &defs, &mut |name| HOSTS.contains(&name))?;
    Ok(translation.map_or("unchanged".into(), |made| format!("{} {}", made.select, made.place)))
}

#[test]
fn requests_as_people_wrote_them_are_translated_or_refused_with_a_remedy() {
    let expected = include_str!("data/legacy-requests.txt");
    let answer = |request: &str| {
        format!("{request}\n    {}\n", translate(request).unwrap_or_else(|no| format!("refused: {no}")))
    };
    let actual: String = expected.lines().step_by(2).map(answer).collect();
    assert!(actual == expected, "now:\n{actual}");
}

#[test]
fn a_host_resource_beside_nodes_goes_into_the_select() {
    for (request, made) in [
        ("nodes=1:ppn=24,Qlist=big", "1:ncpus=24:Qlist=big:mpiprocs=24 scatter"),
        ("nodes=2+1:ib,arch=linux", "2:ncpus=1:arch=linux+1:ncpus=1:ib=True:arch=linux scatter"),
        ("nodes=1,host=n2", "1:ncpus=1:host=n2 scatter"),
        ("nodes=2:ppn=2,ngpus=4", "2:ncpus=2:ngpus=2:mpiprocs=2 scatter"),
        ("nodes=2:ppn=8,mpiprocs=4", "2:ncpus=8:mpiprocs=2 scatter"),
        ("nodes=2:ppn=2,ncpus=8", "2:ncpus=4:mpiprocs=2 scatter"),
        ("nodes=2:mem=1gb,mem=2gb", "2:ncpus=1:mem=1gb scatter"),
    ] {
        assert_eq!(translate(request).as_deref(), Ok(made));
    }
}

#[test]
fn a_share_of_a_total_is_rounded_up() {
    assert_eq!(translate("nodes=3:ppn=2,mem=10gb").unwrap(), "3:ncpus=2:mem=3495254KB:mpiprocs=2 scatter");
    assert_eq!(translate("nodes=2,ngpus=3").unwrap(), "2:ncpus=1:ngpus=2 scatter");
}

#[test]
fn each_part_has_its_own_count_and_its_words_in_the_order_of_pbs() {
    for (request, made) in [
        ("nodes=3+n1", "3:ncpus=1+1:ncpus=1:host=n1 scatter"),
        ("nodes=N1:ib:mem=4gb:bigmem:PPN=2", "1:ncpus=2:mem=4gb:bigmem=True:ib=True:host=n1:mpiprocs=2 scatter"),
        ("nodes=2:ib+1#ib#excl", "2:ncpus=1:ib=True+1:ncpus=1:ib=True scatter:excl"),
        ("nodes=2:ppn=2:cpp=3#shared", "2:ncpus=6:mpiprocs=2 free"),
        ("nodes=1:Qlist=big", "1:ncpus=1:Qlist=big scatter"),
        ("nodes=n1[0]", "1:ncpus=1:vnode=n1[0] scatter"),
        ("select=2,place=pack,walltime=10", "unchanged"),
    ] {
        assert_eq!(translate(request).as_deref(), Ok(made));
    }
}

#[test]
fn a_request_that_is_mixed_ambiguous_or_huge_is_refused_with_its_cause() {
    for (request, code, cause) in [
        ("nodes=2,select=2", Code::NodesWithSelect, "one of them"),
        ("nodes=2,place=pack", Code::NodesWithSelect, "select=N"),
        ("procs=2,select=2", Code::NodesWithSelect, "procs="),
        ("nodes=2,procs=2", Code::BadNodes, "one of them"),
        ("select=2,mem=2gb", Code::LooseWithSelect, "select=1:mem=2gb"),
        ("ncpus=1,place=excl", Code::LooseWithSelect, "select=1:ncpus=1"),
        ("place=excl", Code::PlaceWithoutSelect, "select=1"),
        ("nodes=2:ppn=2:ppn=3", Code::BadNodes, "twice"),
        ("nodes=n1:n2", Code::BadNodes, "nodes=n1+n2"),
        ("nodes=n1,host=n2", Code::BadValue, "disagrees"),
        ("nodes=2:mem=1gb,mem=8gb", Code::BadValue, "disagrees"),
        ("nodes=2:ppn=2,ncpus=6", Code::BadValue, "multiple of 4"),
        ("nodes=2:ppn=2:cpp=2,ncpus=16", Code::BadValue, "8 CPUs"),
        ("nodes=2:walltime=10", Code::BadNodes, "comma"),
        ("nodes=2:arch", Code::BadNodes, "arch=VALUE"),
        ("nodes=2:excl", Code::UnknownResource, "nodes=2#excl"),
        ("nodes=2#excl#shared", Code::BadNodes, "contradict"),
        ("nodes=2+", Code::BadValue, "empty"),
        ("nodes=0", Code::BadNodes, "from 1"),
        ("procs=4294967297", Code::BadNodes, "from 1"),
        ("nodes=1000000+1", Code::BadValue, "at most"),
        ("nodes=1,arch=a\":ompthreads=9:aoe=\"b", Code::BadValue, "quote"),
        (&format!("nodes={}1#arch={}", "1+".repeat(10_000), "a".repeat(10_000)), Code::BadNodes, "bytes"),
    ] {
        let refusal = translate(request).unwrap_err();
        assert!(refusal.code == code && refusal.reason().contains(cause), "{request}: {refusal:?}");
    }
}

proptest! {
    #![proptest_config(common::seeded())]

    #[test]
    fn the_select_has_the_hosts_the_cpus_and_the_memory_that_were_asked_for(
        parts in prop::collection::vec((1..300_u64, 1..65_u64), 1..5),
        megabytes in 1..1_000_000_u64,
    ) {
        let nodes: Vec<_> = parts.iter().map(|(count, ppn)| format!("{count}:ppn={ppn}")).collect();
        let made = translate(&format!("nodes={},mem={megabytes}mb,Qlist=big", nodes.join("+")))?;
        let select = Select::parse(made.strip_suffix(" scatter").unwrap())?;
        let shape = select.chunks.iter().map(|chunk| (chunk.count.into(), chunk.get("ncpus").unwrap().parse().unwrap()));
        prop_assert_eq!(shape.collect::<Vec<(u64, u64)>>(), parts);
        prop_assert!(select.chunks.iter().all(|chunk| chunk.get("Qlist") == Some("big")));
        let kilobytes = select.count() * select.chunks[0].get("mem").unwrap().parse::<Size>().unwrap().kilobytes();
        prop_assert!((megabytes * 1024..megabytes * 1024 + select.count()).contains(&kilobytes));
    }

    #[test]
    fn any_nodes_gives_a_valid_select_or_a_cause(
        nodes in "[0-9]{0,2}([:+#]([0-9]|ib|n1|n2|excl| |é|(ppn|cpp|gpus|mem|arch|ib)=-?[0-9(]{0,2})){0,4}",
        beside in "(,(ncpus|mem|ngpus|host)=[0-9]{1,2})?",
    ) {
        match translate(&format!("nodes={nodes}{beside}")) {
            Ok(made) => for chunk in Select::parse(made.rsplit_once(' ').unwrap().0)?.chunks {
                chunk.values(&defs())?;
            },
            Err(refusal) => prop_assert!(refusal.cause.is_some()),
        }
    }
}
