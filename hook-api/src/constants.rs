//! The named numbers of the `pbs` module, the same in every language.

use crate::Event;

/// Every constant, such as `("QUEUEJOB", 1)`.
pub fn all() -> Vec<(String, i64)> {
    Event::ALL.iter().map(|event| (event.name().to_uppercase(), event.def().number.into())).collect()
}

/// The names of the bits that are set in a vnode's state, with their numbers.
pub fn vnode_state_bits(state: i64) -> Vec<(String, i64)> {
    let holds = |bits: i64| bits == state || bits & state != 0;
    all().into_iter().filter(|(name, bits)| name.starts_with("ND_STATE_") && holds(*bits)).collect()
}
