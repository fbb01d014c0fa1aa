//! Launch files: exact numbers, defaults, tolerances and refusals.

use egisel_launch::{Arg, Element, Launch, parse, to_json};

fn with_arg(arg: &str) -> Result<Launch, String> {
    let text = format!(r#"[{{"kernel": "k", "grid": [4, 2], "workgroup": [3], "args": [{arg}]}}]"#);
    parse(text.as_bytes()).map(|mut launches| launches.remove(0)).map_err(|error| error.0)
}

fn bits(element: &str, data: &str) -> Vec<u64> {
    match &with_arg(&format!(r#"{{"value": "{element}", "data": [{data}]}}"#)).unwrap().args[0] {
        Arg::Value { element, bytes } => element.split(bytes).collect(),
        other => panic!("{other:?} is not a value"),
    }
}

#[test]
fn numbers_are_exact() {
    assert_eq!(bits("u64", "18446744073709551615, 9007199254740993"), [u64::MAX, (1 << 53) + 1]);
    assert_eq!(bits("i8", "-128, 255, -0"), [0x80, 0xff, 0]);
    assert_eq!(
        bits("f32", r#"-0.0, "-nan", "inf", "0x1.8p1", 1e-45"#),
        [1 << 31, 0xffc0_0000, 0x7f80_0000, 0x4040_0000, 1]
    );
    // Just above a tie, by less than a `float` can tell.
    assert_eq!(bits("f16", "1.00048828126, 65520"), [0x3c01, 0x7c00]);
}

#[test]
fn what_is_written_reads_back_with_nan_payloads() {
    let launch =
        with_arg(r#"{"buffer": "f32", "data": ["-nan:0x1", 0.1], "expect": [null, 2], "ulp": 1}"#)
            .unwrap();
    let launches = [launch];
    assert_eq!(parse(to_json(&launches).as_bytes()).unwrap(), launches);
}

#[test]
fn defaults_and_partial_groups() {
    let launch = with_arg("").unwrap();
    assert_eq!((launch.name.as_str(), launch.dims, launch.grid), ("k", 2, [4, 2, 1]));
    assert_eq!(
        launch.groups().map(|id| launch.group_size(id)[0]).collect::<Vec<_>>(),
        [3, 1, 3, 1]
    );
}

#[test]
fn expectations_allow_only_their_tolerance() {
    let one = u64::from(1f32.to_bits());
    assert!(Element::F32.agrees(one + 2, one, 2.0, 0.0));
    assert!(!Element::F32.agrees(one + 3, one, 2.0, 0.0));
    assert!(!Element::F32.agrees(1 << 31, 0, 0.0, 0.0));
    assert!(Element::F32.agrees(0xff80_0001, 0x7fc0_0000, 0.0, 0.0));
    let launch = with_arg(r#"{"buffer": "i8", "len": 2, "expect": [null, -1]}"#).unwrap();
    assert_eq!(launch.check(&vec![Some(vec![9, 255])]), Ok(()));
    assert_eq!(
        launch.check(&vec![Some(vec![9, 3])]).unwrap_err(),
        "argument 0[1] is 3, expected -1"
    );
}

#[test]
fn mistakes_are_named() {
    for (arg, message) in [
        (r#"{"buffer": "u8", "data": [256]}"#, "argument 0: data[0]: 256 is not a valid u8"),
        (r#"{"buffer": "u64", "len": 18446744073709551615}"#, "at most 1073741824 bytes"),
        (r#"{"buffer": "u8", "len": 1, "expect": [1, 2]}"#, "`expect` has 2 elements"),
        (r#"{"buffer": "u8", "local": 4}"#, "exactly one of"),
        (r#"{"buffer": "u8", "len": 1, "expected": [1]}"#, "unknown field `expected`"),
    ] {
        let error = with_arg(arg).unwrap_err();
        assert!(error.contains(message), "{error}");
    }
    let empty =
        parse("\u{feff}[{\"kernel\": \"k\", \"grid\": [0], \"workgroup\": [1]}]".as_bytes());
    assert!(empty.unwrap_err().0.contains("`grid` has 0 work-items"));
}
