//! The small languages of requests: select, place, exec_vnode, limits and array ranges.

mod common;

use grapnel_hook_api::{Arrangement, ArrayRange, Code, Entity, ExecVnode, Limit, Place, ResourceDefs, Select, Sharing};
use proptest::prelude::*;

#[test]
fn a_select_has_counted_chunks_whose_names_ignore_case() {
    let select = Select::parse("2:NCPUS=4:arch=\"a+b:c\" + mem=1gb").unwrap();
    assert_eq!(select.count(), 3);
    assert_eq!((select.chunks[0].get("ncpus"), select.chunks[0].get("arch")), (Some("4"), Some("a+b:c")));
    assert_eq!(select.chunks[0].values(&ResourceDefs::default()).unwrap()[0], ("ncpus".into(), 4.into()));
}

#[test]
fn a_malformed_select_is_refused() {
    for text in
        ["", "0", "4294967297", "1000000+1", "2:", "2+", "2:ncpus", "2:ncpus=", "1:ncpus=1:NCPUS=2", "1:arch=\"a"]
    {
        assert!(Select::parse(text).is_err(), "{text}");
    }
}

#[test]
fn a_chunk_holds_only_known_host_resources_of_the_right_type() {
    for (text, code) in [
        ("1:colour=red", Code::UnknownResource),
        ("1:walltime=10", Code::NotInSelect),
        ("1:ncpus=many", Code::BadValue),
        ("1:ncpus=-1", Code::BadValue),
    ] {
        let refusal = Select::parse(text).unwrap().chunks[0].values(&ResourceDefs::default()).unwrap_err();
        assert_eq!(refusal.code, code, "{text}");
    }
}

#[test]
fn a_place_has_one_arrangement_one_sharing_and_one_group() {
    let place = Place { arrangement: Arrangement::Scatter, sharing: Some(Sharing::Excl), group: Some("rack".into()) };
    assert_eq!("EXCL : group=rack:scatter".parse(), Ok(place));
    for text in ["", "anywhere", "pack:scatter", "excl:shared", "group=", "group=a:group=b", "pack=1"] {
        assert!(text.parse::<Place>().is_err(), "{text}");
    }
}

#[test]
fn an_exec_vnode_with_stray_brackets_is_refused() {
    for text in ["", "(a", "a)", "((a))", "(a+(b))", "(a:ncpus)", "(a)+"] {
        assert!(text.parse::<ExecVnode>().is_err(), "{text}");
    }
}

#[test]
fn a_limit_names_whom_it_counts() {
    assert_eq!("[u: alice = 4]".parse(), Ok(Limit { entity: Entity::User, name: "alice".into(), amount: "4".into() }));
    assert_eq!("[u:\"alice\" \"=4]".parse::<Limit>().unwrap().name, "alice");
    for text in ["u:alice=4", "[x:alice=4]", "[o:alice=4]", "[u:PBS_ALL=4]", "[u:=4]"] {
        assert!(text.parse::<Limit>().is_err(), "{text}");
    }
}

proptest! {
    #![proptest_config(common::seeded())]

    #[test]
    fn a_printed_select_reads_back_the_same(text in "([0-9]{1,2}|[abA]=([0-9x]{1,2}|\"[+: x]\")|[ '\"é(])([:+]([0-9]|[abA]=([0-9x]|\"[+: x]\"))){0,5}") {
        if let Ok(select) = Select::parse(&text) {
            prop_assert_eq!(Select::parse(&select.to_string()), Ok(select));
        }
    }

    #[test]
    fn the_order_of_a_places_words_does_not_matter(
        words in prop::sample::subsequence(vec!["free", "pack", "excl", "shared", "group=rack"], 1..4).prop_shuffle(),
    ) {
        let reversed: Vec<_> = words.iter().rev().copied().collect();
        prop_assert_eq!(words.join(":").parse::<Place>().ok(), reversed.join(":").parse().ok());
    }

    #[test]
    fn an_exec_vnode_keeps_each_share_in_its_chunk(
        chunks in prop::collection::vec(prop::collection::vec("n[0-9](\\[[01]\\])?", 1..4), 1..5),
    ) {
        let text: Vec<_> = chunks.iter().map(|vnodes| format!("({}:ncpus=1)", vnodes.join(":ncpus=1+"))).collect();
        let read: ExecVnode = text.join("+").parse().unwrap();
        let names: Vec<Vec<_>> = read.chunks.iter().map(|shares| shares.iter().map(|share| share.vnode.to_string()).collect()).collect();
        prop_assert_eq!(names, chunks);
        prop_assert!(read.shares().all(|share| share.resources == [("ncpus".into(), "1".into())]));
    }

    #[test]
    fn a_printed_limit_reads_back_the_same(text in "\\[ ?[ugpox]:(PBS_ALL|PBS_GENERIC|\"?[a-zé]{0,3}\"?) ?(= ?[0-9]{1,2}(gb)?)?\\]") {
        if let Ok(limit) = text.parse::<Limit>() {
            prop_assert_eq!(limit.to_string().parse(), Ok(limit));
        }
    }

    #[test]
    fn a_range_has_exactly_the_indices_that_it_steps_through(first in 0..20_u32, length in 0..20_u32, step in 1..6_u32) {
        let range: ArrayRange = format!("{first}-{}:{step}", first + length).parse().unwrap();
        let indices: Vec<_> = (first..=first + length).step_by(step as usize).collect();
        prop_assert_eq!(&(0..range.count()).map(|position| range.index_at(position)).collect::<Vec<_>>(), &indices);
        prop_assert_eq!((0..50).filter(|index| range.position_of(*index).is_some()).collect::<Vec<_>>(), indices);
    }
}
