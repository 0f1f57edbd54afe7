use chrono::DateTime;
use grapnel_hook_api::{Code, Period};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{MAX_OCCURRENCES, occurrences};

const HOUR: i64 = 3600;

fn period(start: &str, duration: i64) -> Period {
    let start = DateTime::parse_from_rfc3339(start).unwrap().timestamp();
    Period { start, end: start + duration }
}

/// The starts, in UTC.
fn starts(rule: &str, zone: &str, start: &str) -> Vec<String> {
    let show =
        |period: Period| DateTime::from_timestamp(period.start, 0).unwrap().naive_utc().to_string()[5..16].into();
    occurrences(rule, zone, period(start, 60)).unwrap().into_iter().map(show).collect()
}

#[test]
fn nine_in_the_morning_stays_nine_across_a_change_of_the_clocks() {
    let spring = starts("FREQ=DAILY;COUNT=2", "Europe/Berlin", "2030-03-30T09:00:00+01:00");
    assert_eq!(spring, ["03-30 08:00", "03-31 07:00"]);
    let autumn = starts("FREQ=WEEKLY;COUNT=2", "America/Chicago", "2030-10-28T09:00:00-05:00");
    assert_eq!(autumn, ["10-28 14:00", "11-04 15:00"]);
}

#[test]
fn a_skipped_time_moves_later_and_a_repeated_one_occurs_once() {
    let skipped = starts("FREQ=DAILY;COUNT=3", "Europe/Berlin", "2030-03-30T02:30:00+01:00");
    assert_eq!(skipped, ["03-30 01:30", "03-31 01:30", "04-01 00:30"]);
    let repeated = starts("FREQ=DAILY;COUNT=3", "Europe/Berlin", "2030-10-26T02:30:00+02:00");
    assert_eq!(repeated, ["10-26 00:30", "10-27 00:30", "10-28 01:30"]);
    let hourly = starts("FREQ=HOURLY;COUNT=3", "Europe/Berlin", "2030-03-31T01:30:00+01:00");
    assert_eq!(hourly, ["03-31 00:30", "03-31 01:30", "03-31 02:30"]);
}

#[test]
fn whole_days_do_not_overlap_on_the_day_that_loses_an_hour() {
    let days = occurrences("FREQ=DAILY;COUNT=2", "Europe/Berlin", period("2030-03-30T09:00:00+01:00", 24 * HOUR));
    assert_eq!(days.unwrap().iter().map(|day| day.duration() / HOUR).collect::<Vec<_>>(), [23, 24]);
}

#[test]
fn the_first_occurrence_is_the_first_day_that_the_rule_names() {
    let found = starts("FREQ=WEEKLY;BYDAY=TU,FR;UNTIL=20300116T000000", "UTC", "2030-01-07T14:00:00Z");
    assert_eq!(found, ["01-08 14:00", "01-11 14:00", "01-15 14:00"]);
}

#[test]
fn until_is_on_the_reservations_clock_unless_it_ends_in_z() {
    for (until, count) in [
        ("20300103", 2),
        ("20300103T100000", 3),
        ("20300103T095959", 2),
        ("20300103T090000Z", 3),
        ("20300103T085959Z", 2),
    ] {
        let found = starts(&format!("FREQ=DAILY;UNTIL={until}"), "Europe/Berlin", "2030-01-01T10:00:00+01:00");
        assert_eq!(found.len(), count, "{until}");
    }
}

#[test]
fn blanks_and_letter_case_do_not_matter() {
    let start = "2030-01-01T10:00:00Z";
    assert_eq!(starts(" rrule:freq=daily; count=2; ", "utc", start), starts("FREQ=DAILY;COUNT=2", "UTC", start));
}

#[test]
fn the_most_occurrences_allowed_are_all_there() {
    let found = starts(&format!("FREQ=DAILY;COUNT={MAX_OCCURRENCES}"), "Asia/Tokyo", "2030-01-01T10:00:00Z");
    assert_eq!(found.len(), MAX_OCCURRENCES);
}

#[test]
fn a_bad_or_hostile_rule_is_refused_with_its_cause() {
    let typed = period("2030-01-30T10:00:00Z", 2 * HOUR);
    assert_eq!(occurrences("FREQ=DAILY;COUNT=3", "Mars/Olympus", typed).unwrap_err().code, Code::BadTimeZone);
    for (rule, code) in [
        ("", Code::BadRecurrence),
        ("FREQ=OFTEN;COUNT=3", Code::BadRecurrence),
        ("FREQ=DAILY;COUNT=10000", Code::BadRecurrence),
        ("FREQ=DAILY;COUNT=2;COUNT=3", Code::BadRecurrence),
        ("FREQ=DAILY;INTERVAL=0;COUNT=3", Code::BadRecurrence),
        ("FREQ=DAILY;UNTIL=20300230", Code::BadRecurrence),
        ("FREQ=DAILY;BYSETPOS=2;COUNT=3", Code::BadRecurrence),
        ("FREQ=SECONDLY;BYHOUR=3;COUNT=3", Code::BadRecurrence),
        ("FREQ=WEEKLY;BYDAY=éR;COUNT=3", Code::BadRecurrence),
        ("FREQ=WEEKLY;BYDAY=MOTU;COUNT=3", Code::BadRecurrence),
        ("FREQ=WEEKLY;BYDAY=2MO;COUNT=3", Code::BadRecurrence),
        ("FREQ=DAILY", Code::EndlessRecurrence),
        ("FREQ=DAILY;COUNT=2;UNTIL=20310101", Code::EndlessRecurrence),
        ("FREQ=HOURLY;COUNT=3", Code::HourlyTooLong),
        ("FREQ=DAILY;UNTIL=20200101", Code::BadTime),
        ("FREQ=DAILY;BYHOUR=9,10;COUNT=3", Code::BadTime),
        ("FREQ=SECONDLY;UNTIL=99991231", Code::BadTime),
        ("FREQ=YEARLY;COUNT=9999", Code::BadTime),
        ("FREQ=YEARLY;BYMONTH=2;COUNT=1", Code::BadTime),
        ("FREQ=DAILY;INTERVAL=7;BYDAY=MO;COUNT=1", Code::BadTime),
        ("FREQ=HOURLY;INTERVAL=2;BYHOUR=3;COUNT=1", Code::BadTime),
    ] {
        let refusal = occurrences(rule, "UTC", typed).unwrap_err();
        assert_eq!((refusal.code, refusal.cause.is_some()), (code, true), "{rule}: {refusal}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn occurrences_are_as_many_as_asked_in_order_and_apart(
        pattern in "FREQ=(HOURLY|DAILY|WEEKLY|MONTHLY)(;INTERVAL=[15])?(;BYDAY=(MO|SA,SU))?",
        zone in "Europe/Berlin|Australia/Lord_Howe|America/Santiago|UTC",
        start in 1_900_000_000..1_932_000_000_i64,
        duration in 1..=HOUR,
        count in 1..200_usize,
    ) {
        let found = occurrences(&format!("{pattern};COUNT={count}"), &zone, Period { start, end: start + duration })?;
        prop_assert_eq!(found.len(), count);
        prop_assert!(found[0].start >= start);
        prop_assert!(found.iter().all(|period| (1..=duration).contains(&period.duration())));
        prop_assert!(found.array_windows().all(|[first, second]| first.end <= second.start));
    }

    #[test]
    fn any_rule_gives_occurrences_or_a_cause(
        rule in "FREQ=(MINUTELY|HOURLY|DAILY|WEEKLY|MONTHLY|YEARLY)(;(INTERVAL|BYHOUR|BYMONTH|BYDAY|WKST)=(-?[0-9]{0,5}(MO|SU)?|é)){0,2};COUNT=3",
    ) {
        match occurrences(&rule, "Europe/Berlin", period("2030-01-31T10:00:00Z", 60)) {
            Ok(found) => prop_assert_eq!(found.len(), 3),
            Err(refusal) => prop_assert!(refusal.cause.is_some()),
        }
    }
}
