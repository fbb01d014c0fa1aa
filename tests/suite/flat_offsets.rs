//! Generic pointers: each property that `cases/topics/flat-offsets.ll` states, and accesses that are
//! run beside the border of each aperture.

use crate::support::{Code, Folder, compile, only, read};

fn code(name: &str) -> Code {
    Code::of(&compile(&only(&read("tests/cases/topics/flat-offsets.ll"), name)), name)
}

fn number(text: &str) -> Option<u32> {
    match text.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16).ok(),
        None => text.parse::<i32>().ok().map(|value| value as u32),
    }
}

/// The constant that is added to the address register, and the immediate of each access.
fn parts(name: &str) -> (i64, Vec<i64>) {
    let code = code(name);
    let added = |mnemonic: &str| {
        let lines = code.0.iter().filter(|line| line.starts_with(mnemonic));
        lines.flat_map(|line| line.split(", ").filter_map(number)).map(i64::from).sum::<i64>()
    };
    let accesses =
        code.0.iter().filter(|line| line.starts_with("flat_") || line.starts_with("global_"));
    let immediate = |line: &String| {
        line.split(' ')
            .find_map(|word| word.strip_prefix("offset:"))
            .map_or(0, |n| n.parse().unwrap())
    };
    (added("v_add_co_u32") + (added("v_addc_co_u32") << 32), accesses.map(immediate).collect())
}

#[test]
fn an_inbounds_constant_that_fits_is_the_immediate() {
    for (name, immediate) in
        [("flat_small", 16), ("flat_largest", 4095), ("global_most_negative", -4096)]
    {
        assert_eq!((code(name).count("v_add"), parts(name).1), (0, vec![immediate]), "{name}");
    }
    assert_eq!(parts("flat_index_then_field"), (0, vec![16]));
}

#[test]
fn both_parts_of_a_split_have_the_constants_sign() {
    for (name, constant) in [
        ("flat_first_too_large", 4096),
        ("flat_split", 8188),
        ("flat_beyond_32_bits", (1 << 32) + 8),
    ] {
        let (register, immediates) = parts(name);
        assert!(register >= 0 && (0..4096).contains(&immediates[0]), "{name}");
        assert_eq!(register + immediates[0], constant, "{name}");
    }
    assert_eq!(parts("flat_negative"), (-4, vec![0]));
    assert_eq!(parts("flat_negative_large"), (-5000, vec![0]));
    let (register, immediates) = parts("global_negative_split");
    assert_eq!(register + immediates[0], -5000);
}

#[test]
fn a_base_that_may_be_outside_the_object_takes_no_immediate() {
    for name in ["flat_not_inbounds", "flat_index_plus_one", "flat_from_integer"] {
        assert_eq!(parts(name).1, [0], "{name}");
    }
}

#[test]
fn a_store_and_an_atomic_share_one_base() {
    let (register, immediates) = parts("flat_store_and_atomic");
    let mut offsets: Vec<_> = immediates.iter().map(|immediate| register + immediate).collect();
    offsets.sort_unstable();
    assert_eq!(
        (code("flat_store_and_atomic").count("v_add_co_u32"), offsets),
        (1, vec![4100, 4200])
    );
}

/// Each object starts at the bottom of its aperture. `%p` reaches it from `below` bytes under that,
/// through a volatile slot so that the compiler cannot tell which memory it is in.
fn run_at_border(object: &str, below: i64, address: &str) {
    let ir = format!(
        "@lds = internal addrspace(3) global [3000 x i32] poison
        define amdgpu_kernel void @k(ptr addrspace(1) %global, ptr addrspace(1) %slot, i64 %minus_one) {{
          %private = alloca [3000 x i32], addrspace(5)
          %generic = addrspacecast {object} to ptr
          store volatile i32 7, {object}
          %moved = getelementptr i8, ptr %generic, i64 {}
          store volatile ptr %moved, ptr addrspace(1) %slot
          %p = load volatile ptr, ptr addrspace(1) %slot
          {address}
          %seen = load i32, ptr %q
          %more = add i32 %seen, 1
          store i32 %more, ptr %q
          %back = load volatile i32, {object}
          %wide = zext i32 %back to i64
          store volatile i64 %wide, ptr addrspace(1) %slot
          ret void
        }}",
        -below
    );
    let launch = r#"[{"kernel": "k", "grid": [1], "workgroup": [1], "args": [{"buffer": "u32", "len": 3000},
        {"buffer": "u64", "len": 1, "expect": [8]}, {"value": "i64", "data": [-1]}]}]"#;
    let folder = Folder::new();
    folder.write("k.ll", ir).write("k.json", launch);
    for level in [0, 3] {
        folder.run(&format!("egisel run --mcpu gfx900 -O{level} k.ll k.json"));
    }
}

#[test]
fn accesses_beside_each_apertures_border_reach_their_object() {
    for object in ["ptr addrspace(3) @lds", "ptr addrspace(5) %private", "ptr addrspace(1) %global"]
    {
        for below in [16, 4095, 8188] {
            run_at_border(object, below, &format!("%q = getelementptr i8, ptr %p, i64 {below}"));
        }
        for above in [4, 4096, 5000] {
            run_at_border(
                object,
                -above,
                &format!("%q = getelementptr inbounds i8, ptr %p, i64 -{above}"),
            );
        }
        run_at_border(
            object,
            0,
            "%i = add nsw i64 %minus_one, 1\n%q = getelementptr inbounds i32, ptr %p, i64 %i",
        );
        run_at_border(
            object,
            16,
            "%a = ptrtoint ptr %p to i64\n%b = add nuw i64 %a, 16\n%q = inttoptr i64 %b to ptr",
        );
    }
}
