//! Accesses through generic pointers, run beside the border of each aperture.

use crate::support::Folder;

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
