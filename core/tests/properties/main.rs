//! Seeded property tests of the core, on simulated time.

mod jobs;
mod reservations;
mod world;

use proptest::test_runner::{Config, RngSeed};

/// `PROPTEST_CASES` and `PROPTEST_RNG_SEED` ask for a longer or another run.
fn config(cases: u32) -> Config {
    let asked = |name| std::env::var_os(name).is_some();
    let usual = Config::default();
    Config {
        cases: if asked("PROPTEST_CASES") { usual.cases } else { cases },
        rng_seed: if asked("PROPTEST_RNG_SEED") { usual.rng_seed } else { RngSeed::Fixed(1) },
        failure_persistence: None,
        ..usual
    }
}
