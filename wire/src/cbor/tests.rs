use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use rstest::rstest;

use super::*;
use crate::hex;
use crate::tests::{damage, seeded};

#[rstest]
#[case::long_integer("1817")]
#[case::long_negative("3817")]
#[case::long_length("580100")]
#[case::long_count("b800")]
#[case::indefinite_array("9fff")]
#[case::indefinite_bytes("5f4100ff")]
#[case::repeated_key("a201000100")]
#[case::unsorted_keys("a202000100")]
#[case::keys_sorted_by_length("a22000181800")]
#[case::tag("c100")]
#[case::undefined("f7")]
#[case::simple_value("f820")]
#[case::not_a_number("f97e00")]
#[case::infinity("f97c00")]
#[case::long_single("fa3f800000")]
#[case::long_double("fb3ff0000000000000")]
#[case::bad_utf8("61ff")]
#[case::trailing_byte("0000")]
#[case::truncated("8200")]
#[case::huge_length("5bffffffffffffffff")]
#[case::huge_count("9bffffffffffffffff")]
#[case::nothing("")]
fn other_spellings_are_refused(#[case] bytes: &str) {
    assert!(parse(&hex::decode(bytes).unwrap()).is_err());
}

/// Examples of RFC 8949, appendix A.
#[test]
fn the_shortest_spellings_are_accepted() {
    let floats = ["f93c00", "f90001", "fa47c35000", "fb3ff199999999999a"];
    for bytes in ["1818", "1bffffffffffffffff", "3bffffffffffffffff", "3863"].iter().chain(&floats)
    {
        assert!(parse(&hex::decode(bytes).unwrap()).is_ok(), "{bytes}");
    }
    let map = Map::new().with("b", Item::array([2, 3])).with("a", 1);
    assert_eq!(hex::encode(map.encode()), "a26161016162820203");
}

#[test]
fn nesting_and_length_are_bounded() {
    let nested = |levels| [vec![0x81; levels], vec![0]].concat();
    assert_eq!([32, 33, 1 << 20].map(|it| parse(&nested(it)).is_ok()), [true, false, false]);
    let long = |elements| Item::array(vec![0; elements]).encode();
    assert_eq!([131_072, 131_073].map(|it| parse(&long(it)).is_ok()), [true, false]);
}

#[test]
fn a_value_has_exactly_its_type() {
    let map = Map::new().with(1, -1).with(2, "a").with(3, [0]).with(4, Item::null()).encode();
    let fields = parse(&map).unwrap().fields(&[1, 2, 3, 4]).unwrap();
    assert!(fields.required::<u64>(1).is_err());
    assert!(fields.required::<&[u8]>(2).is_err());
    assert!(fields.required::<&str>(3).is_err());
    assert!(fields.required::<[u8; 2]>(3).is_err());
    assert!(fields.optional::<u64>(4).is_err());
    assert_eq!(fields.optional::<u64>(5), Ok(None));
    assert!(parse(&map).unwrap().fields(&[1, 2, 3]).is_err());
}

fn any_item() -> impl Strategy<Value = Item> {
    let leaf = prop_oneof![
        (any::<u64>(), 0..64).prop_map(|(number, shift)| Item::from(number >> shift)),
        (any::<i64>(), 0..64).prop_map(|(number, shift)| Item::from(number >> shift)),
        any::<bool>().prop_map(Item::from),
        any::<String>().prop_map(Item::from),
        vec(any::<u8>(), 0..30).prop_map(Item::from),
    ];
    leaf.prop_recursive(4, 32, 6, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..6).prop_map(Item::array),
            btree_map(inner.clone(), inner, 0..6).prop_map(to_map),
        ]
    })
}

fn to_map(entries: impl IntoIterator<Item = (Item, Item)>) -> Item {
    entries.into_iter().fold(Map::new(), |map, (key, value)| map.with(key, value)).into()
}

/// Reads an item by its values and writes it afresh. What has no reader is copied.
fn rewrite(node: Node) -> Item {
    let pair = |(key, value)| (rewrite(key), rewrite(value));
    (node.get::<u64>().map(Item::from))
        .or_else(|_| node.get::<i64>().map(Item::from))
        .or_else(|_| node.get::<bool>().map(Item::from))
        .or_else(|_| node.get::<&str>().map(Item::from))
        .or_else(|_| node.get::<&[u8]>().map(Item::from))
        .or_else(|_| node.items().map(|items| Item::array(items.into_iter().map(rewrite))))
        .or_else(|_| node.entries().map(|entries| to_map(entries.into_iter().map(pair))))
        .unwrap_or_else(|_| node.into())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2_000, ..seeded() })]

    #[test]
    fn what_is_written_reads_back(item in any_item()) {
        prop_assert_eq!(rewrite(parse(&item.clone().encode())?), item);
    }

    #[test]
    fn damaged_bytes_are_refused_or_deterministic(item in any_item(), damage in damage()) {
        let damaged = damage.apply(&item.encode());
        if let Ok(node) = parse(&damaged) {
            prop_assert_eq!(&rewrite(node).encode(), &damaged);
        }
    }
}
