//! Submits many jobs without starting a process for each, which would cost more than the server's own work.

use anyhow::{Context, Result, anyhow, bail};
use clap::Parser;
use grapnel_commands::{Client, Server};
use grapnel_hook_api::attribute::job;
use grapnel_wire::{Reply, Request, Setting, Submission};

/// Submits jobs to the server that PBS_CONF_FILE names, and fails unless it takes them all
#[derive(Parser)]
struct Args {
    jobs: usize,
    /// As for qsub -l
    #[arg(value_name = "RESOURCE=VALUE")]
    resources: Vec<String>,
    /// Connections, each of which waits for one answer before it sends the next job
    #[arg(long, default_value_t = 1)]
    clients: usize,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let request = request(&args.resources)?;
    std::thread::scope(|scope| {
        let share = |client| (client..args.jobs).step_by(args.clients).len();
        let request = &request;
        let clients: Vec<_> =
            (0..args.clients).map(share).map(|jobs| scope.spawn(move || submit(request, jobs))).collect();
        clients.into_iter().try_for_each(|client| client.join().map_err(|_| anyhow!("a client panicked"))?)
    })
}

/// A job with the variables that qsub sends.
fn request(resources: &[String]) -> Result<Request> {
    let mut settings = vec![Setting::new(job::EXECUTABLE, "/bin/true")];
    for resource in resources {
        let (name, value) = resource.split_once('=').with_context(|| format!("{resource} is not RESOURCE=VALUE"))?;
        settings.push(Setting::resource(job::RESOURCE_LIST, name, value));
    }
    let inherited = ["HOME", "LANG", "LOGNAME", "PATH", "SHELL", "TZ"]
        .into_iter()
        .filter_map(|name| Some((format!("PBS_O_{name}"), std::env::var(name).ok()?)));
    let folder = ("PBS_O_WORKDIR".into(), std::env::current_dir()?.display().to_string());
    Ok(Request::Submit(Submission { settings, variables: inherited.chain([folder]).collect(), ..Default::default() }))
}

fn submit(request: &Request, jobs: usize) -> Result<()> {
    let mut server = Client::from_env();
    for _ in 0..jobs {
        match server.ask(request.clone())?.result? {
            Reply::Created(_) => {}
            other => bail!("the server answered {other:?}"),
        }
    }
    Ok(())
}
