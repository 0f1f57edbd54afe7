//! Sizes, durations and variables: what is typed, what is kept and what is printed.

mod common;

use grapnel_hook_api::{Duration, Size, Vars};
use proptest::prelude::*;

fn size(text: &str) -> Size {
    text.parse().unwrap()
}

#[test]
fn a_size_keeps_its_unit_and_compares_by_its_bytes() {
    assert_eq!(size(" 4G ").to_string(), "4gb");
    assert_eq!(size("1024mb"), size("1gb"));
    assert_eq!(size("2kw").bytes(), 16_384);
    assert_eq!(size("1025").kilobytes(), 2);
}

#[test]
fn a_sum_of_sizes_takes_the_smallest_unit() {
    for (left, right, sum) in [("1gb", "512mb", "1536mb"), ("1kb", "1b", "1025b"), ("1gb", "2gb", "3gb")] {
        assert_eq!(size(left).checked_add(size(right)).unwrap().to_string(), sum);
    }
}

#[test]
fn a_bad_size_is_refused_with_the_spelling_that_works() {
    assert!("46.5gb".parse::<Size>().unwrap_err().contains("47616mb"));
    for text in ["", "gb", "-1", "4 gigs", "1e3", "99999999pb"] {
        assert!(text.parse::<Size>().is_err(), "{text}");
    }
}

#[test]
fn a_duration_is_read_from_the_right() {
    for (text, seconds) in [("90", 90), ("10:00", 600), ("168:00:00", 604_800), ("1:90", 150), ("1.5", 2)] {
        assert_eq!(text.parse::<Duration>().unwrap().seconds(), seconds, "{text}");
    }
}

#[test]
fn a_bad_duration_is_refused_with_the_spelling_that_works() {
    for (text, advice) in [("24h", "24:00:00"), ("1d", "24:00:00"), ("0:01:00:00", "01:00:00"), ("10:", "minutes")] {
        assert!(text.parse::<Duration>().unwrap_err().contains(advice), "{text}");
    }
}

#[test]
fn variables_are_shown_with_their_separators_escaped() {
    assert_eq!(Vars::from_iter([("A", "x,y"), ("B", r#"a"b\"#)]).to_string(), r#"A=x\,y,B=a\"b\\"#);
}

proptest! {
    #![proptest_config(common::seeded())]

    #[test]
    fn a_printed_size_reads_back_the_same(text in "[0-9]{1,22}(\\.[0-9])?[kKmMgGtTpPx]?[bBwW]?|\\PC{0,8}") {
        if let Ok(first) = text.parse::<Size>() {
            prop_assert_eq!(size(&first.to_string()).bytes(), first.bytes());
        }
    }

    #[test]
    fn sizes_add_subtract_and_multiply_exactly(left in "[0-9]{1,4}[kmgt]?[bw]", right in "[0-9]{1,4}[kmgt]?[bw]", factor in 0..100_u64) {
        let (left, right) = (size(&left), size(&right));
        prop_assert_eq!(left.checked_add(right).map(Size::bytes), left.bytes().checked_add(right.bytes()));
        prop_assert_eq!(left.checked_sub(right).map(Size::bytes), (left >= right).then(|| left.bytes() - right.bytes()));
        prop_assert_eq!(left.checked_mul(factor).map(Size::bytes), left.bytes().checked_mul(factor as i64));
    }

    #[test]
    fn a_printed_duration_reads_back_the_same(text in "[0-9]{0,14}(:[0-9]{0,3}){0,3}(\\.[0-9]{0,2})?|\\PC{0,8}") {
        if let Ok(first) = text.parse::<Duration>() {
            let printed = Duration::from_seconds(first.seconds()).to_string();
            prop_assert_eq!(printed.parse::<Duration>().map(|again| again.seconds()), Ok(first.seconds()));
        }
    }

    #[test]
    fn a_variable_keeps_its_last_value_byte_for_byte(
        entries in prop::collection::vec(("[A-C]", prop::collection::vec(1..=255_u8, 0..8)), 0..8),
    ) {
        let vars: Vars = entries.iter().cloned().collect();
        let mut vars: Vars = postcard::from_bytes(&postcard::to_stdvec(&vars)?)?;
        vars.assign("C", None);
        for name in ["A", "B"] {
            let last = entries.iter().rfind(|(known, _)| known == name).map(|(_, value)| value.as_slice());
            prop_assert_eq!(vars.get(name), last);
        }
        prop_assert_eq!(vars.get("C"), None);
    }
}
