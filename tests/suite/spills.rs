//! Functions that need far more registers than they may have.

use std::fmt::Write;

use egisel::Options;

use crate::support::{Code, Folder, compile_with, launch_everywhere};

fn run(callable: bool, waves: u32, body: &str, expected: impl Fn(u32) -> u32) -> Code {
    run_on("gfx900", callable, waves, body, expected)
}

/// Compiles `body` for a number of waves, runs it on 64 lanes, and checks each lane's `%result`.
fn run_on(
    processor: &str,
    callable: bool,
    waves: u32,
    body: &str,
    expected: impl Fn(u32) -> u32,
) -> Code {
    let id = "%t = call i32 @llvm.amdgcn.workitem.id.x()
              %at = getelementptr i32, ptr addrspace(1) %out, i32 %t";
    let body = format!("entry:\n{id}\n{body}\nstore i32 %result, ptr addrspace(1) %at\nret void");
    let signature = "(ptr addrspace(1) %out, i32 %n)";
    let functions = match callable {
        true => format!(
            "define void @f{signature} noinline #0 {{ {body} }}
             define amdgpu_kernel void @k{signature} #0 {{ call void @f{signature}\nret void }}"
        ),
        false => format!("define amdgpu_kernel void @k{signature} #0 {{ {body} }}"),
    };
    let ir = format!(
        r#"{functions}
        declare i32 @llvm.amdgcn.workitem.id.x()
        attributes #0 = {{ "amdgpu-flat-work-group-size"="1,64" "amdgpu-waves-per-eu"="{waves}" }}"#
    );
    let program =
        compile_with(&ir, &Options { level: 0, check_passes: true, ..Options::new(processor) });
    let (lanes, expected): (Vec<u32>, Vec<u32>) =
        (0..64).map(|lane| (lane, expected(lane))).unzip();
    let launches = format!(
        r#"[{{"name": "k", "kernel": "k", "grid": [64,1,1], "workgroup": [64,1,1], "args":
            [{{"buffer": "u32", "data": {lanes:?}, "expect": {expected:?}}}, {{"value": "u32", "data": [3]}}]}}]"#
    );
    launch_everywhere(&ir, 0, &launches);
    launch_everywhere(&ir, 3, &launches);
    assert!(callable || program.statistics()[0].waves >= waves, "{:?}", program.statistics());
    Code::of(&program, if callable { "f" } else { "k" })
}

/// Makes a chain of values from `seed`, and then reads them all from the last to the first.
fn chain(seed: &str, length: u32) -> String {
    let mut body = format!("%v0 = add i32 {seed}, 1\n");
    for i in 1..=length {
        writeln!(body, "%w{i} = mul i32 %v{}, {seed}\n%v{i} = xor i32 %w{i}, {i}", i - 1).unwrap();
    }
    writeln!(body, "%y{length} = add i32 %t, %v{length}").unwrap();
    for i in (0..length).rev() {
        writeln!(body, "%z{i} = mul i32 %y{}, %t\n%y{i} = xor i32 %z{i}, %v{i}", i + 1).unwrap();
    }
    body + "%result = add i32 %y0, 0"
}

fn chained(seed: u32, lane: u32, length: u32) -> u32 {
    let mut values = vec![seed + 1];
    (1..=length).for_each(|i| values.push(values[i as usize - 1].wrapping_mul(seed) ^ i));
    let last = values.pop().unwrap().wrapping_add(lane);
    values.iter().rev().fold(last, |sum, value| sum.wrapping_mul(lane) ^ value)
}

#[test]
fn vectors_spill_beyond_the_reach_of_an_immediate_offset() {
    for callable in [false, true] {
        let code = run(callable, 10, &chain("%t", 1150), |lane| chained(lane, lane, 1150));
        assert!(code.count("scratch_store") > 1024);
    }
}

#[test]
fn scalars_spill_to_lanes_and_then_to_the_stack() {
    let few = run(false, 10, &chain("%n", 120), |lane| chained(3, lane, 120));
    assert!(few.count("v_writelane") > 60 && few.count("scratch_") == 0);
    let body = "%u = call i32 @llvm.amdgcn.readfirstlane(i32 %n)\n".to_owned() + &chain("%u", 1000);
    for callable in [false, true] {
        let many = run(callable, 10, &body, |lane| chained(3, lane, 1000));
        assert!(many.count("scratch_store") > 100);
        assert!(many.count("s_bfm_b64 exec") > 200);
    }
}

/// A group of 1,024 leaves 64 VGPRs, of which a call preserves 16.
#[test]
fn spilt_scalars_share_the_preserved_registers_with_whole_wave_values() {
    let expected: Vec<u32> = (0..32).map(|lane| chained(3, lane, 1200) + 5).collect();
    let ir = format!(
        "define void @f() noinline {{ ret void }}
         define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) {{
           %t = call i32 @llvm.amdgcn.workitem.id.x()
           %at = getelementptr i32, ptr addrspace(1) %out, i32 %t
           call void @f()
           {}
           %all = call i32 @llvm.amdgcn.set.inactive(i32 %t, i32 0)
           %fifth = call i32 @llvm.amdgcn.readlane(i32 %all, i32 5)
           %whole = call i32 @llvm.amdgcn.strict.wwm(i32 %fifth)
           %sum = add i32 %result, %whole
           store i32 %sum, ptr addrspace(1) %at
           ret void
         }}",
        chain("%n", 1200)
    );
    let launches = format!(
        r#"[{{"name": "k", "kernel": "k", "grid": [32,1,1], "workgroup": [32,1,1], "args":
            [{{"buffer": "u32", "len": 32, "expect": {expected:?}}}, {{"value": "u32", "data": [3]}}]}}]"#
    );
    launch_everywhere(&ir, 0, &launches);
    launch_everywhere(&ir, 3, &launches);
}

#[test]
fn vectors_spill_to_accumulation_registers_before_memory() {
    for (processor, length, needs_memory) in
        [("gfx908", 400, false), ("gfx90a", 400, false), ("gfx942", 600, true)]
    {
        let expected = |lane| chained(lane, lane, length);
        let code = run_on(processor, false, 1, &chain("%t", length), expected);
        assert!(code.count("v_accvgpr_write") > 100, "{processor}");
        assert_eq!(code.count("scratch_store") > 0, needs_memory, "{processor}");
    }
}

#[test]
fn a_deep_nest_of_divergent_loops_keeps_every_saved_mask() {
    const DEPTH: u32 = 330;
    let mut body = "br label %h0\n".to_owned();
    for i in 0..DEPTH {
        writeln!(body, "h{i}: br label %h{}", i + 1).unwrap();
    }
    writeln!(body, "h{DEPTH}: br label %l{DEPTH}").unwrap();
    // Every latch counts one up, and goes round again on reaching 350.
    for i in (1..=DEPTH).rev() {
        writeln!(
            body,
            "l{i}: %x{i} = load volatile i32, ptr addrspace(1) %at
             %y{i} = add i32 %x{i}, 1
             store volatile i32 %y{i}, ptr addrspace(1) %at
             %c{i} = icmp eq i32 %y{i}, 350
             br i1 %c{i}, label %h{0}, label %l{0}",
            i - 1
        )
        .unwrap();
    }
    body += "l0: %result = load volatile i32, ptr addrspace(1) %at";
    run(false, 10, &body, |lane| if lane + DEPTH < 350 { lane + DEPTH } else { 350 + DEPTH });
}

#[test]
fn more_conditions_than_lanes_hold_cross_a_divergent_branch() {
    const COUNT: u32 = 1200;
    let each = |line: &dyn Fn(u32) -> String| (0..COUNT).map(line).collect::<String>();
    let body = format!(
        "%odd = trunc i32 %t to i1
         br i1 %odd, label %then, label %join
         then:
         store volatile i32 0, ptr addrspace(1) %at
         %big = mul i32 %t, 100
         {}br label %join
         join:
         {}%s0 = add i32 0, 0
         {}%result = add i32 %s{COUNT}, 0",
        each(&|i| format!("%c{i} = icmp ult i32 {i}, %big\n")),
        each(&|i| format!("%p{i} = phi i1 [ false, %entry ], [ %c{i}, %then ]\n")),
        each(&|i| format!("%z{i} = zext i1 %p{i} to i32\n%s{} = add i32 %s{i}, %z{i}\n", i + 1)),
    );
    run(false, 10, &body, |lane| lane % 2 * COUNT.min(lane * 100));
}

#[test]
fn a_spilt_vector_is_loaded_well_before_it_is_read() {
    let code = run(false, 10, &chain("%t", 60), |lane| chained(lane, lane, 60));
    let (loads, drains) = (code.count("scratch_load"), code.count("s_waitcnt vmcnt(0)"));
    assert!(loads > 30 && drains < loads / 4, "{code:?}");
}

#[test]
fn a_scalar_is_ready_where_its_copy_leaves_a_spilling_loop() {
    let body = format!(
        "br label %loop
        loop:
          %i = phi i32 [ 0, %entry ], [ %next, %loop ]
          %square = mul i32 %n, %n
          store volatile i32 %square, ptr addrspace(1) %at
          %seed = add i32 %t, %i
          {}
          store volatile i32 %result, ptr addrspace(1) %at
          %next = add i32 %i, 1
          %more = icmp ult i32 %next, %n
          br i1 %more, label %loop, label %done
        done:",
        chain("%seed", 60)
    );
    run(false, 10, &body, |lane| chained(lane + 2, lane, 60));
}

#[test]
fn what_is_read_after_a_divergent_loop_is_not_computed_in_it() {
    let ir = "define amdgpu_kernel void @k(ptr addrspace(1) %out) {
        entry:
          %t = call i32 @llvm.amdgcn.workitem.id.x()
          %at = getelementptr i32, ptr addrspace(1) %out, i32 %t
          %is_early = icmp ult i32 %t, 2
          br label %loop
        loop:
          %i = phi i32 [ 0, %entry ], [ %next, %loop ]
          %mark = select i1 %is_early, i32 %i, i32 %t
          store volatile i32 %mark, ptr addrspace(1) %at
          %next = add i32 %i, 1
          %more = icmp ult i32 %next, %t
          br i1 %more, label %loop, label %done
        done:
          %result = select i1 %is_early, i32 100, i32 %t
          store volatile i32 %result, ptr addrspace(1) %at
          ret void
        }";
    let launch = r#"[{"kernel": "k", "grid": [4], "workgroup": [4],
        "args": [{"buffer": "u32", "len": 4, "expect": [100, 100, 2, 3]}]}]"#;
    for processor in ["gfx900", "gfx1100"] {
        let sparing = Options { strategy: Some(0), check_passes: true, ..Options::new(processor) };
        Folder::new().launch(&compile_with(ir, &sparing), launch);
    }
}
