//! What becomes of IR that no optimiser has seen.

use egisel::Options;

use crate::support::{Code, Folder, compile, compile_with};

/// A kernel as a JIT prints it: its variables are allocas, and its loop tests first.
fn looping(limit: &str, body: &str, after: &str, hint: &str) -> String {
    format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %in, i32 %n) {{
           %sum = alloca i32, addrspace(5)
           %table = alloca [48 x i32], addrspace(5)
           %lane = call i32 @llvm.amdgcn.workitem.id.x()
           %row = getelementptr inbounds [1024 x i32], ptr addrspace(1) %in, i32 %lane
           %own = getelementptr inbounds i32, ptr addrspace(1) %out, i32 %lane
           store i32 0, ptr addrspace(5) %sum
           br label %test
         test:
           %i = phi i32 [0, %0], [%next, %body]
           %more = icmp slt i32 %i, {limit}
           br i1 %more, label %body, label %end
         body:
           {body}
           %old = load i32, ptr addrspace(5) %sum
           %new = add i32 %old, %x
           store i32 %new, ptr addrspace(5) %sum
           %next = add nsw i32 %i, 1
           br label %test{}
         end:
           {after}
           %total = load i32, ptr addrspace(5) %sum
           store i32 %total, ptr addrspace(1) %own
           ret void
         }}",
        match hint {
            "" => String::new(),
            _ => format!(", !llvm.loop !{{!{{}}, !{{{hint}}}}}"),
        }
    )
}

const ELEMENT: &str = "%at = getelementptr inbounds i32, ptr addrspace(1) %row, i32 %i
    %x = load i32, ptr addrspace(1) %at";

/// The code, once it has given the interpreter's results for several counts.
#[track_caller]
fn checked(ir: &str) -> Code {
    let data: Vec<u32> = (0..2048).map(|n| n * n + 3).collect();
    let launch = |n: i32| {
        serde_json::json!({"kernel": "k", "grid": [2], "workgroup": [2], "args": [
            {"buffer": "u32", "data": [5, 6]}, {"buffer": "u32", "data": data}, {"value": "i32", "data": [n]}]})
    };
    let folder = Folder::new();
    folder
        .write("k.ll", ir)
        .write("k.json", serde_json::json!([-1, 0, 1, 5, 6].map(launch)).to_string());
    let run = |how: &str| {
        let report = folder.run(&format!("egisel run k.ll k.json --json --mcpu gfx900 {how}"));
        let launches: Vec<serde_json::Value> = serde_json::from_str(&report).unwrap();
        launches
            .into_iter()
            .map(|mut it| (it["error"].take(), it["args"].take()))
            .collect::<Vec<_>>()
    };
    assert!(run("-O3") == run("--interpret"), "{ir}");
    Code::of(&compile(ir), "k")
}

#[test]
fn a_loop_is_tested_at_its_end() {
    let code = checked(&looping("%n", ELEMENT, "", ""));
    assert_eq!(
        [code.count("s_cbranch"), code.count("s_branch"), code.count("global_load")],
        [2, 0, 1]
    );
}

#[test]
fn a_short_loop_goes_and_its_loads_merge() {
    let code = checked(&looping("8", ELEMENT, "", ""));
    assert_eq!(
        [code.count("branch"), code.count("global_load"), code.count("dwordx4 v")],
        [0, 2, 2]
    );
}

#[test]
fn a_long_loop_is_unrolled_by_a_divisor_of_its_count() {
    for (count, loads) in [("1024", 4), ("1020", 4), ("1021", 1)] {
        let code = checked(&looping(count, ELEMENT, "", ""));
        assert_eq!([code.count("branch"), code.count("global_load")], [1, loads], "{count}");
    }
}

#[test]
fn metadata_and_optnone_decide_over_size() {
    let loads = |ir: &str| checked(ir).count("global_load");
    let volatile = ELEMENT.replace("load", "load volatile");
    assert_eq!(loads(&looping("4", &volatile, "", "")), 4);
    assert_eq!(loads(&looping("4", &volatile, "", r#"!"llvm.loop.unroll.disable""#)), 1);
    assert_eq!(loads(&looping("401", &volatile, "", r#"!"llvm.loop.unroll.full""#)), 401);
    for limit in ["%n", "9", "10"] {
        assert_eq!(loads(&looping(limit, &volatile, "", r#"!"llvm.loop.unroll.count", i32 3"#)), 3);
    }
    assert_eq!(
        loads(&looping("4", &volatile, "", "").replace("%n) {", "%n) noinline optnone {")),
        1
    );
}

#[test]
fn unrolling_moves_an_array_to_registers() {
    let fill = format!(
        "{ELEMENT}\n%cell = getelementptr inbounds i32, ptr addrspace(5) %table, i32 %i
         store i32 %x, ptr addrspace(5) %cell"
    );
    let read = "%last = getelementptr inbounds i32, ptr addrspace(5) %table, i32 47
        %y = load i32, ptr addrspace(5) %last\nstore i32 %y, ptr addrspace(1) %row";
    assert_eq!(checked(&looping("48", &fill, read, "")).count("scratch_"), 0);
}

#[test]
fn a_load_leaves_a_loop_only_if_nothing_there_writes_it() {
    let fixed = "%x = load i32, ptr addrspace(1) %row\nstore i32 %i, ptr addrspace(1) %own";
    checked(&looping("%n", fixed, "", "")).assert_order(&[
        "s_cbranch",
        "global_load",
        ".LBB",
        "global_store",
        "s_cbranch",
    ]);
    let changing = format!("{ELEMENT}\n%y = load i32, ptr addrspace(1) %row
        %z = add i32 %y, %i\nstore i32 %z, ptr addrspace(1) %at\nstore i32 %z, ptr addrspace(1) %row");
    checked(&looping("%n", &changing, "", ""));
}

#[test]
fn memory_is_forwarded_as_far_as_a_fence() {
    let with = |between: &str| {
        let after = format!(
            "store i32 %n, ptr addrspace(1) %row\nstore i32 1, ptr addrspace(1) %own\n{between}
             %z = load i32, ptr addrspace(1) %row
             %w = add i32 %z, 1\nstore i32 %w, ptr addrspace(1) %row"
        );
        let code = checked(&looping("0", "%x = add i32 %i, 0", &after, ""));
        [code.count("global_load"), code.count("global_store")]
    };
    assert_eq!([with(""), with("fence seq_cst")], [[0, 2], [1, 4]]);
}

#[test]
fn small_functions_are_inlined_unless_something_forbids_it() {
    let calls = |level, on_callee: &str, on_call: &str| {
        let ir = looping("%n", &format!("%x = call i32 @square(i32 %i) {on_call}"), "", "")
            + &format!(
                "define i32 @square(i32 %x) {on_callee} {{ %y = mul i32 %x, %x\nret i32 %y }}"
            );
        checked(&ir);
        Code::of(&compile_with(&ir, &Options { level, ..Options::new("gfx900") }), "k")
            .count("s_swappc")
    };
    assert_eq!(
        [calls(3, "", ""), calls(0, "", ""), calls(3, "noinline", ""), calls(3, "", "noinline")],
        [0, 1, 1, 1]
    );
}

#[test]
fn allocas_that_share_a_slot_are_not_taken_for_each_other() {
    let life = |name: &str, index: &str, value: u32| {
        format!(
            "call void @llvm.lifetime.start(ptr addrspace(5) %{name})
             %{name}.far = getelementptr inbounds i32, ptr addrspace(5) %{name}, i32 %far
             store i32 9, ptr addrspace(5) %{name}.far
             %{name}.at = getelementptr inbounds i32, ptr addrspace(5) %{name}, i32 {index}
             store i32 {value}, ptr addrspace(5) %{name}.at
             %{name}.first = load i32, ptr addrspace(5) %{name}
             call void @llvm.lifetime.end(ptr addrspace(5) %{name})\n"
        )
    };
    let after = format!(
        "%zero = call i32 @llvm.amdgcn.workgroup.id.x()\n%far = add i32 %lane, 20\n{}{}
         store i32 %other.first, ptr addrspace(5) %sum",
        life("table", "0", 3),
        life("other", "%zero", 4)
    );
    let ir = looping("0", "%x = add i32 %i, 0", &after, "");
    checked(&ir.replace("%lane =", "%other = alloca [48 x i32], addrspace(5)\n%lane ="));
}

#[test]
fn a_location_that_a_loop_updates_stays_in_a_register() {
    let body = format!(
        "{ELEMENT}
        %so.far = load i32, ptr addrspace(1) %own
        %more.yet = xor i32 %so.far, %x
        store i32 %more.yet, ptr addrspace(1) %own"
    );
    let after = "%last = load i32, ptr addrspace(1) %own\n store i32 %last, ptr addrspace(5) %sum";
    let code = checked(&looping("%n", &body, after, ""));
    let turn = code
        .0
        .iter()
        .skip_while(|line| !line.contains("v_xor"))
        .take_while(|line| !line.contains("s_cbranch"));
    assert!(
        code.count("v_xor") == 1 && turn.clone().all(|line| !line.contains("store")),
        "{code:#?}"
    );
}

#[test]
fn a_scope_is_left_without_its_switch() {
    let ir = "define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %n) {
        entry:
          br label %test
        test:
          %i = phi i32 [0, %entry], [%next, %again]
          %more = icmp slt i32 %i, %n
          br i1 %more, label %body, label %cleanup
        body:
          store volatile i32 %i, ptr addrspace(1) %out
          br label %cleanup
        cleanup:
          %bound = phi i32 [77, %test], [78, %body]
          %seen = phi i32 [%n, %test], [%i, %body]
          switch i32 %bound, label %end [i32 78, label %again]
        again:
          %next = add i32 %seen, 2
          br label %test
        end:
          store i32 %seen, ptr addrspace(1) %in
          ret void
        }";
    let code = checked(ir);
    assert_eq!(code.count("0x4d") + code.count("0x4e"), 0, "{code:#?}");
}

#[test]
fn guards_on_one_condition_merge_unless_something_lies_between() {
    let branches = |between: &str, second: &str| {
        let ir = format!(
            "define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %n) {{
             entry:
               %lane = call i32 @llvm.amdgcn.workitem.id.x()
               %at = getelementptr i32, ptr addrspace(1) %out, i32 %lane
               %inside = icmp slt i32 %lane, %n
               br i1 %inside, label %first, label %between
             first:
               %x = load i32, ptr addrspace(1) %at
               br label %between
             between:
               %a = phi i32 [ 1, %entry ], [ %x, %first ]
               %far = getelementptr i32, ptr addrspace(1) %in, i32 %a
               {between}
               br i1 %inside, label %second, label %end
             second:
               %y = load i32, ptr addrspace(1) {second}
               br label %end
             end:
               %b = phi i32 [ %y, %second ], [ 2, %between ]
               %difference = sub i32 %a, %b
               store i32 %difference, ptr addrspace(1) %at
               ret void
             }}"
        );
        checked(&format!("target triple = \"amdgcn-amd-amdhsa\"\n{ir}")).count("s_cbranch_execz")
    };
    assert_eq!(branches("", "%in"), 1);
    assert_eq!(branches("", "%far"), 2);
    assert_eq!(branches("store i32 77, ptr addrspace(1) %out", "%in"), 2);
}

#[test]
fn a_wide_division_is_right_on_both_its_ways() {
    let values: [i64; 8] = [1, 7, 0xffff_ffff, 0x8000_0000, 1 << 32, -1, -7, i64::MAX];
    let pairs = || values.into_iter().flat_map(|a| values.map(|b| (a, b)));
    let both =
        |a: i64, b: i64| [a / b, a % b, (a as u64 / b as u64) as i64, (a as u64 % b as u64) as i64];
    let given: Vec<i64> = pairs().flat_map(|(a, b)| [a, b, 0, 0]).collect();
    let expected: Vec<i64> = pairs().flat_map(|(a, b)| both(a, b)).collect();
    let results: String = (["sdiv", "srem", "udiv", "urem"].iter().enumerate())
        .map(|(n, op)| {
            format!(
                "%{op} = {op} i64 %a, %b
                 %{op}.at = getelementptr i64, ptr addrspace(1) %at, i32 {n}
                 store i64 %{op}, ptr addrspace(1) %{op}.at\n"
            )
        })
        .collect();
    let ir = format!(
        "target triple = \"amdgcn-amd-amdhsa\"
         define amdgpu_kernel void @k(ptr addrspace(1) %p) {{
           %lane = call i32 @llvm.amdgcn.workitem.id.x()
           %at = getelementptr [4 x i64], ptr addrspace(1) %p, i32 %lane
           %next = getelementptr i64, ptr addrspace(1) %at, i32 1
           %a = load i64, ptr addrspace(1) %at
           %b = load i64, ptr addrspace(1) %next
           {results}
           ret void
         }}"
    );
    let launches = serde_json::json!([{"kernel": "k", "grid": [64], "workgroup": [64],
        "args": [{"buffer": "i64", "data": given, "expect": expected}]}]);
    crate::support::launch_everywhere(&ir, 3, &launches.to_string());
    assert!(Code::of(&compile(&ir), "k").count("s_cbranch_execz") > 0);
}
