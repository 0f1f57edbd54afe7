//! Turns `nodes=N:ppn=M`, with a loose `Qlist`, into a select.

use grapnel_hook::{self as pbs, Chunk, Event};

const KNOWN: [&str; 4] = ["nodes", "Qlist", "place", "walltime"];

pbs::hook!(translate_nodes);

fn translate_nodes(event: Event) {
    let wanted = event.job().map("Resource_List");
    let nodes = wanted.get("nodes").to_string();
    let numbers = nodes.split_once(":ppn=").map(|(count, ppn)| (count.parse::<u32>(), ppn.parse::<u32>()));
    // Anything else is left to pbs_legacy_nodes, which knows every spelling and shares out totals such as mem.
    let Some((Ok(count @ 1..100_000), Ok(ppn @ 1..100_000))) = numbers else { return };
    if wanted.keys().iter().any(|name| !KNOWN.contains(&name.as_str())) {
        return;
    }

    let mut chunk = Chunk::new(count);
    chunk.set("ncpus", ppn);
    chunk.set("mpiprocs", ppn);
    if let Some(qlist) = wanted.get("Qlist").text() {
        chunk.set("Qlist", qlist);
    }
    let select = pbs::select(&[chunk]);
    event.warn(format!("nodes={nodes} is now select={select}"));
    wanted.unset("nodes");
    wanted.unset("Qlist");
    wanted.set("select", select);
    wanted.set("place", wanted.get("place").text().unwrap_or("scatter".into()));
}
