//! What to write in place of the spellings of Torque, Moab, Cray's PBS and other sites.

/// What to tell someone who asked for a resource that this server does not have.
pub fn advice(name: &str) -> String {
    const GPUS: &str = "a manager defines GPUs with: qmgr -c 'create resource ngpus type=long,flag=nh'";
    let remedy = match name.to_ascii_lowercase().as_str() {
        "ppn" | "cpp" => format!("it goes inside nodes=, after a colon: write -l nodes=N:{name}=M"),
        "gpus" | "gpu" => "write -l select=1:ngpus=N, or -l nodes=1:gpus=N".into(),
        "ngpus" => GPUS.into(),
        "tpn" => "for T tasks on each of N nodes write -l select=N:ncpus=T:mpiprocs=T".into(),
        "mppwidth" | "mppnppn" | "mppdepth" => "write -l select=N:ncpus=C:mpiprocs=P:ompthreads=D, where P is \
            mppnppn, D is mppdepth, C is P times D, and N is mppwidth divided by P"
            .into(),
        "mppmem" | "memory" => "write -l select=1:mem=SIZE".into(),
        "feature" | "features" => "a feature is a boolean on the hosts: write -l select=1:NAME=True".into(),
        "gres" | "other" => "ask for the resource by its own name: -l NAME=AMOUNT".into(),
        "qos" => "choose a queue with -q, or a priority with -p".into(),
        "wd" => "to start in the folder of submission, begin the script with: cd \"$PBS_O_WORKDIR\"".into(),
        "advres" => "submit to the reservation's queue: -q R123".into(),
        "naccesspolicy" => "for hosts of the job's own write -l place=excl beside a select".into(),
        "cpus" | "ncpu" | "cores" => "write -l select=1:ncpus=N".into(),
        "node" => "write -l nodes=N, or -l select=N".into(),
        "time" | "h_rt" => "write -l walltime=HH:MM:SS".into(),
        _ => "qmgr -c 'list resource' shows those that the site has added".into(),
    };
    format!("this server has no resource named {name}; {remedy}")
}

/// The same, for a bare word in the value of `nodes=`.
pub(super) fn word_advice(word: &str, nodes: &str) -> String {
    let fields = || nodes.split(['+', ':', '#']).map(str::trim);
    let has_gpus = fields().any(|field| field.to_ascii_lowercase().starts_with("gpus"));
    let without = [format!(":{word}"), format!("#{word}"), format!("# {word}")]
        .iter()
        .find_map(|field| nodes.strip_suffix(field))
        .map(|rest| format!("nodes={}", rest.trim()));
    match (word.to_ascii_lowercase().as_str(), without) {
        ("exclusive_process" | "exclusive_thread" | "shared" | "default" | "reseterr", without) if has_gpus => {
            let remedy = without.map_or("leave it out".into(), |without| format!("write {without}"));
            format!("{word} is one of Torque's GPU modes, which PBS does not set: {remedy}")
        }
        (sharing @ ("excl" | "shared"), without) => {
            format!("{word} goes last, after a #: write {}#{sharing}", without.as_deref().unwrap_or("nodes=N"))
        }
        (_, without) => format!(
            "{word} in nodes= is neither a host (see pbsnodes -a) nor a boolean resource (see qmgr -c 'list resource'){}",
            without.map(|without| format!("; to do without it write {without}")).unwrap_or_default()
        ),
    }
}
