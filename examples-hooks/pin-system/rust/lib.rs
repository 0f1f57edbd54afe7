//! Puts the queue's `default_chunk.system` into every chunk, and rejects a request for another system.
//! A reservation has no queue yet, so it gets the default queue's system, unless it is made from a running job.

use grapnel_hook::{self as pbs, Event};

pbs::hook!(pin_system);

fn pin_system(event: Event) {
    let server = pbs::server();
    let (request, queue) = match event.name().as_str() {
        "resvsub" if event.resv().get("reserve_job").is_set() => return,
        "resvsub" => (event.resv(), server.get("default_queue")),
        _ => (event.job(), event.job().get("queue_name")),
    };
    let Some(queue) = server.queue(&queue.to_string()) else { return };
    let Some(system) = queue.map("default_chunk").get("system").text() else { return };

    if let Err(problem) = request.try_call("translate_nodes", &[]) {
        event.reject(problem);
    }
    let wanted = request.map("Resource_List");
    let mut chunks = pbs::chunks(wanted.get("select").text().as_deref().unwrap_or("1"));
    for chunk in &mut chunks {
        if let Some(asked) = chunk.get("system").filter(|asked| *asked != system) {
            event.reject(format!("queue {queue} runs on {system}, not on {asked}"));
        }
        chunk.set("system", &system);
    }
    wanted.set("select", pbs::select(&chunks));
}
