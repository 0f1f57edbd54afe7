//! How often each hook is called and how long it takes, in a fixed amount of memory.

use std::collections::BTreeMap;

use grapnel_hook_api::{Text, Verdict};
use grapnel_wire::HookStats;

#[derive(Default)]
pub(super) struct Counters {
    totals: HookStats,
    /// Calls by their time, rounded down to its first seven bits: less than 2% off.
    times: BTreeMap<u64, u64>,
}

impl Counters {
    pub fn count(&mut self, verdict: &Verdict, micros: u64) {
        let totals = &mut self.totals;
        totals.calls += 1;
        totals.rejects += u64::from(matches!(verdict, Verdict::Reject(_)));
        totals.failures += u64::from(matches!(verdict, Verdict::Fail(_)));
        totals.total_micros = totals.total_micros.saturating_add(micros);
        totals.max_micros = totals.max_micros.max(micros);
        let dropped_bits = (u64::BITS - micros.leading_zeros()).saturating_sub(7);
        *self.times.entry(micros >> dropped_bits << dropped_bits).or_default() += 1;
    }

    pub fn summary(&self, hook: Text, builtin: bool) -> HookStats {
        let percentile = |percent: u64| {
            let mut seen = 0;
            let reached = self.times.iter().find(|(_, calls)| {
                seen += **calls;
                seen * 100 >= self.totals.calls * percent
            });
            reached.map_or(0, |(micros, _)| *micros)
        };
        HookStats {
            hook,
            builtin,
            p50_micros: percentile(50),
            p90_micros: percentile(90),
            p99_micros: percentile(99),
            ..self.totals
        }
    }
}
