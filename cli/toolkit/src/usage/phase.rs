//! A stretch of time in which a job or a reservation held the same hosts and CPUs, and what it costs.

use std::ops::AddAssign;

use grapnel_hook_api::ExecVnode;
use serde::{Serialize, Serializer};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Holding {
    pub nodes: u32,
    pub cpus: u32,
}

impl Holding {
    /// A reservation's records name no hosts: there, `n1[0]` and `n1[1]` are taken to be vnodes of `n1`.
    pub fn read(exec_vnode: &str, exec_host: Option<&str>) -> Option<Self> {
        let vnodes: ExecVnode = exec_vnode.parse().ok()?;
        let resources = vnodes.shares().flat_map(|share| &share.resources);
        let mut ncpus = resources.filter(|(name, _)| name.eq_ignore_ascii_case("ncpus"));
        let cpus = ncpus.try_fold(0_u32, |sum, (_, count)| sum.checked_add(count.parse().ok()?))?;
        let mut hosts: Vec<_> = match exec_host {
            Some(hosts) => hosts.split('+').filter_map(|entry| entry.split('/').next()).collect(),
            None => vnodes.shares().filter_map(|share| share.vnode.split('[').next()).collect(),
        };
        hosts.sort_unstable();
        hosts.dedup();
        Some(Self { nodes: hosts.len() as u32, cpus })
    }

    pub fn max(self, other: Self) -> Self {
        Self { nodes: self.nodes.max(other.nodes), cpus: self.cpus.max(other.cpus) }
    }
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Phase {
    pub start: i64,
    pub end: i64,
    pub seconds: i64,
    /// The part for which a job's reservation pays.
    pub reserved_seconds: i64,
    #[serde(flatten)]
    pub held: Holding,
    #[serde(flatten)]
    pub charge: Charge,
    #[serde(skip)]
    peak: Holding,
}

impl Phase {
    /// `peak` is the most that the run had held by then. `None` if no time passed.
    pub fn new(start: i64, end: i64, held: Holding, peak: Holding) -> Option<Self> {
        let (peak, charge) = (peak.max(held), Charge::default());
        let mut phase = Self { start, end, seconds: end - start, reserved_seconds: 0, held, charge, peak };
        phase.discount(0);
        (start < end).then_some(phase)
    }

    pub fn discount(&mut self, reserved_seconds: i64) {
        let seconds = (self.seconds - reserved_seconds) as f64;
        self.reserved_seconds = reserved_seconds;
        self.charge = Charge {
            node_hours: Hours(seconds * f64::from(self.held.nodes)),
            cpu_hours: Hours(seconds * f64::from(self.held.cpus)),
            saved_node_hours: Hours(seconds * f64::from(self.peak.nodes - self.held.nodes)),
            saved_cpu_hours: Hours(seconds * f64::from(self.peak.cpus - self.held.cpus)),
        };
    }
}

/// Kept in seconds, so that sums are exact and do not depend on their order.
#[derive(Clone, Copy, Debug, Default)]
pub struct Hours(f64);

impl Hours {
    pub fn get(self) -> f64 {
        self.0 / 3600.0
    }
}

impl Serialize for Hours {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_f64(self.get())
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Charge {
    pub node_hours: Hours,
    pub cpu_hours: Hours,
    pub saved_node_hours: Hours,
    pub saved_cpu_hours: Hours,
}

impl AddAssign for Charge {
    fn add_assign(&mut self, other: Self) {
        self.node_hours.0 += other.node_hours.0;
        self.cpu_hours.0 += other.cpu_hours.0;
        self.saved_node_hours.0 += other.saved_node_hours.0;
        self.saved_cpu_hours.0 += other.saved_cpu_hours.0;
    }
}

/// What the records of one job or reservation come to. The phases are in order, and never overlap.
#[derive(Default)]
pub struct Timeline {
    pub phases: Vec<Phase>,
    /// Whether the logs lack the end of some phase.
    pub unfinished: bool,
    /// Whether the logs lack the start of some phase.
    pub estimated: bool,
}
