use std::cell::Cell;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::assign;

/// The most preferred set of chunks that works, found by trying every assignment.
fn best_by_brute_force(wanted: &mut [u32], held: &[usize], fits: &[Vec<bool>]) -> Option<Vec<bool>> {
    let Some((&kind, rest)) = held.split_first() else {
        return wanted.iter().all(|count| *count == 0).then(Vec::new);
    };
    let mut best = best_by_brute_force(wanted, rest, fits).map(|kept| [vec![false], kept].concat());
    for want in 0..wanted.len() {
        if wanted[want] > 0 && fits[want][kind] {
            wanted[want] -= 1;
            best = best.max(best_by_brute_force(wanted, rest, fits).map(|kept| [vec![true], kept].concat()));
            wanted[want] += 1;
        }
    }
    best
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn it_keeps_what_brute_force_keeps(
        mut wanted in prop::collection::vec(0..3_u32, 0..5),
        held in prop::collection::vec(0..6_usize, 0..9),
        fits in prop::collection::vec(prop::collection::vec(any::<bool>(), 6), 4),
    ) {
        let serves = assign(&wanted, &held, |want, kind| fits[want][kind]);
        let kept = serves.as_ref().ok().map(|serves| serves.iter().map(Option::is_some).collect());
        prop_assert_eq!(kept, best_by_brute_force(&mut wanted, &held, &fits));
        match serves {
            Err(unmet) => prop_assert!(wanted[unmet] > 0),
            Ok(serves) => for (want, count) in wanted.iter().enumerate() {
                let serving: Vec<_> = (0..held.len()).filter(|chunk| serves[*chunk] == Some(want)).collect();
                prop_assert_eq!(serving.len(), *count as usize);
                prop_assert!(serving.iter().all(|chunk| fits[want][held[*chunk]]));
            },
        }
    }
}

#[test]
fn a_chunk_gives_way_to_a_kind_that_nothing_else_serves() {
    assert_eq!(assign(&[1, 1], &[0, 1], |want, kind| want == 0 || kind == 0), Ok(vec![Some(1), Some(0)]));
}

#[test]
fn the_kind_that_cannot_be_met_is_named() {
    assert_eq!(assign(&[1, 2], &[0, 0, 1], |want, kind| want == kind), Err(1));
}

#[test]
fn ten_thousand_kinds_are_each_asked_about_once() {
    let (held, calls): (Vec<_>, _) = ((0..10_000).collect(), Cell::new(0));
    let fits = |want, kind| {
        calls.set(calls.get() + 1);
        want == 0 || (2500..5000).contains(&kind)
    };
    let serves = assign(&[5000, 2500], &held, fits).unwrap();
    assert!(serves[2500..5000].iter().all(|want| *want == Some(1)));
    assert!(serves[7500..].iter().all(Option::is_none));
    assert!(calls.get() <= 20_000);
}
