//! The interpreter: results, where lanes meet, and what a strict run leaves open.

use egisel_interpreter::{Fault, Interpreter, Options, Run};

/// Runs `body` on `items` work-items, which know `%id`, a buffer `%all` of one word each, and
/// their own word `%out`.
fn run(items: u32, body: &str) -> Result<Run, Fault> {
    let text = format!(
        "@lds = addrspace(3) global [128 x i32] poison
        define amdgpu_kernel void @k(ptr addrspace(1) %all) {{
        start: %id = call i32 @llvm.amdgcn.workitem.id.x()
          %out = getelementptr i32, ptr addrspace(1) %all, i32 %id
          {body}
          store i32 %r, ptr addrspace(1) %out
          ret void
        }}"
    );
    let module =
        egisel_llvm_ir::read(text.as_bytes()).unwrap_or_else(|error| panic!("{body}: {error}"));
    let file = format!(
        r#"[{{"kernel": "k", "grid": [{items}], "workgroup": [{items}], "args": [{{"buffer": "u32", "len": {items}}}]}}]"#
    );
    let launch = egisel_launch::parse(file.as_bytes()).unwrap().remove(0);
    let options = Options { strict: true, step_limit: 100_000, ..Options::default() };
    Interpreter::new(&module).run(&launch, &options).map_err(|error| error.fault)
}

fn words(items: u32, body: &str) -> Vec<u32> {
    let run = run(items, body).unwrap();
    assert!((0..4 * items as usize).all(|at| run.is_exact(0, at)), "{body}");
    run.buffer(0).chunks(4).map(|word| u32::from_le_bytes(word.try_into().unwrap())).collect()
}

fn allows(body: &str, word: u32) -> bool {
    run(1, body).unwrap().first_difference(&vec![Some(word.to_le_bytes().into())]).is_none()
}

#[test]
fn arithmetic_at_every_width_and_format() {
    for (body, result) in [
        ("%a = mul i200 -1, -3\n%b = lshr i200 %a, 1\n%r = trunc i200 %b to i32", 1),
        ("%a = sdiv i7 -63, 2\n%r = sext i7 %a to i32", -31i32 as u32),
        (
            "%a = call {i64, i1} @llvm.umul.with.overflow(i64 -1, i64 -1)\n%b = extractvalue {i64, i1} %a, 1\n%r = zext i1 %b to i32",
            1,
        ),
        ("%r = call i32 @llvm.fshr(i32 1, i32 0, i32 33)", 1 << 31),
        (
            "%a = bitcast <8 x i1> <i1 1, i1 0, i1 0, i1 1, i1 0, i1 0, i1 0, i1 0> to i8\n%r = zext i8 %a to i32",
            9,
        ),
        // Rounding to `double` first would give a tie, and then the float below.
        ("%a = uitofp i64 9223372586610589697 to float\n%r = bitcast float %a to i32", 0x5f00_0001),
        (
            "%a = fadd half 0xH3C00, 0xH1000\n%b = bitcast half %a to i16\n%r = zext i16 %b to i32",
            0x3c00,
        ),
        ("%r = call i32 @llvm.fptosi.sat(double 1.0e20)", i32::MAX as u32),
    ] {
        assert_eq!(words(1, body), [result], "{body}");
    }
}

#[test]
fn lanes_meet_again_after_a_loop_and_not_inside_it() {
    let body = "br label %loop
        loop: %i = phi i32 [0, %start], [%next, %loop]
          %inside = call i64 @llvm.amdgcn.ballot(i1 true)
          %next = add i32 %i, 1
          %more = icmp ult i32 %i, %id
          br i1 %more, label %loop, label %end
        end: %after = call i64 @llvm.amdgcn.ballot(i1 true)
          %high = shl i64 %after, 4
          %both = or i64 %high, %inside
          %r = trunc i64 %both to i32";
    assert_eq!(words(3, body), [0x77, 0x76, 0x74]);
}

#[test]
fn whole_wave_mode_sees_lanes_that_hold_no_work_item() {
    let body = "%a = call i32 @llvm.amdgcn.set.inactive(i32 %id, i32 50)
        %b = call i32 @llvm.amdgcn.update.dpp(i32 9, i32 %a, i32 257, i32 15, i32 15, i1 false)
        %r = call i32 @llvm.amdgcn.strict.wwm(i32 %b)";
    assert_eq!(words(2, body), [1, 50]);
}

#[test]
fn a_barrier_orders_waves_and_without_one_there_is_a_race() {
    let body = "%mine = getelementptr i32, ptr addrspace(3) @lds, i32 %id
        store i32 %id, ptr addrspace(3) %mine
        call void @llvm.amdgcn.s.barrier()
        %other = sub i32 127, %id
        %theirs = getelementptr i32, ptr addrspace(3) @lds, i32 %other
        %r = load i32, ptr addrspace(3) %theirs";
    assert_eq!(words(128, body), (0..128).rev().collect::<Vec<_>>());
    assert_eq!(run(128, &body.replace("s.barrier", "wave.barrier")).err(), Some(Fault::Race));
}

#[test]
fn atomics_race_only_if_their_order_shows() {
    let add = "%old = atomicrmw add ptr addrspace(3) @lds, i32 1 monotonic\n";
    assert_eq!(run(2, &format!("{add}%r = add i32 %old, 0")).err(), Some(Fault::Race));
    assert!(run(2, &format!("{add}%r = add i32 0, 0")).is_ok());
}

#[test]
fn undefined_behaviour_stops_a_strict_run() {
    let fault = |body| run(1, body).err().unwrap();
    assert!(matches!(fault("%r = udiv i32 1, %id"), Fault::Undefined(_)));
    assert!(matches!(fault("%r = load i32, ptr null"), Fault::Undefined(_)));
    assert_eq!(
        fault("%a = load i64, ptr addrspace(1) %all\n%r = add i32 0, 0"),
        Fault::PastArgument { argument: 0, needed: 8 }
    );
    assert!(matches!(
        fault("%r = add nsw i32 2147483647, 1\nswitch i32 %r, label %a []\na:"),
        Fault::Open(_)
    ));
    assert_eq!(
        fault("%r = add i32 0, 0\nbr label %a\na: br label %a\nb:"),
        Fault::StepLimit(100_000)
    );
}

#[test]
fn only_what_the_ir_leaves_open_may_differ() {
    assert!(allows("%r = shl i32 1, 32", 12345));
    let masked = "%a = load i32, ptr addrspace(3) @lds\n%r = and i32 %a, 255";
    assert!(allows(masked, 255) && !allows(masked, 256));

    let float = |op: &str| format!("%a = {op}\n%r = bitcast float %a to i32");
    let third = (1f32 / 3.0).to_bits();
    assert!(!allows(&float("fdiv float 1.0, 3.0"), third + 1));
    let rough = float("fdiv float 1.0, 3.0, !fpmath !{float 2.5}");
    assert!(allows(&rough, third + 2) && !allows(&rough, third + 5));
    let nan = float("fdiv float 0.0, 0.0");
    assert!(allows(&nan, 0xff80_0001) && !allows(&nan, 0));
    assert!(allows(&float("fadd nsz float 0.0, 0.0"), 1 << 31));
    assert!(!allows(&float("fadd float 0.0, 0.0"), 1 << 31));

    // 4097 squared is one more than a float holds.
    let fusible = float("call float @llvm.fmuladd(float 4097.0, float 4097.0, float -16785408.0)");
    assert!(
        allows(&fusible, 0)
            && allows(&fusible, 1f32.to_bits())
            && !allows(&fusible, 3f32.to_bits())
    );
}
