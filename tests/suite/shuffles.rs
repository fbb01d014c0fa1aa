//! Shuffles between lanes whose numbers differ by a constant.

use egisel::Options;

use crate::support::{Folder, compile_with};

fn input(lane: u32) -> u32 {
    lane * lane + 1000
}

/// Lanes that are off give zero, and keep their own word.
fn is_on(lane: u32) -> bool {
    lane % 7 != 3
}

/// Each lane stores what it reads from `lane ^ flip`, and the sum of that and its own value.
fn kernel(flip: u32) -> String {
    format!(
        "target triple = \"amdgcn-amd-amdhsa\"
define amdgpu_kernel void @k(ptr addrspace(1) %words) {{
  %low = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %lane = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %low)
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %words, i32 %id
  %own = load i32, ptr addrspace(1) %at
  %seventh = urem i32 %id, 7
  %on = icmp ne i32 %seventh, 3
  br i1 %on, label %shuffle, label %end
shuffle:
  %other = xor i32 %lane, {flip}
  %address = shl i32 %other, 2
  %first = call i32 @llvm.amdgcn.ds.bpermute(i32 %address, i32 %own)
  %sum = add i32 %first, %own
  %triple = mul i32 %own, 3
  %second = call i32 @llvm.amdgcn.ds.bpermute(i32 %address, i32 %triple)
  %result = mul i32 %sum, %second
  store i32 %result, ptr addrspace(1) %at
  br label %end
end:
  ret void
}}"
    )
}

#[test]
fn every_flip_within_32_lanes_reads_its_lane_and_needs_no_address() {
    for flip in 1..32 {
        let result = |lane: u32| match (is_on(lane), is_on(lane ^ flip)) {
            (false, _) => input(lane),
            (true, false) => 0,
            (true, true) => (input(lane ^ flip) + input(lane)) * 3 * input(lane ^ flip),
        };
        let (data, expected): (Vec<u32>, Vec<u32>) =
            (0..64).map(|lane| (input(lane), result(lane))).unzip();
        let launches = format!(
            r#"[{{"name": "flip {flip}", "kernel": "k", "grid": [64,1,1], "workgroup": [64,1,1],
                 "args": [{{"buffer": "u32", "data": {data:?}, "expect": {expected:?}}}]}}]"#
        );
        for processor in ["gfx803", "gfx942", "gfx1030", "gfx1201:wavefrontsize64+"] {
            let program = compile_with(&kernel(flip), &Options::new(processor));
            assert!(!program.listing().contains("bpermute"), "{flip} on {processor}");
            Folder::new().launch(&program, &launches);
        }
    }
}
