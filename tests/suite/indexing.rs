//! Arrays in registers, at indices that are known only as the kernel runs.

use egisel::Options;

use crate::support::{Code, Folder, compile_with, launch_everywhere};

/// A loop that reads and updates an array of words, which then goes to memory. `seed` is what the
/// words are made from, `index` what their indices are, and `guard` says which lanes update.
fn kernel(words: u32, is_vector: bool, [seed, index, guard]: [&str; 3]) -> String {
    let array = format!("<{words} x i32>");
    let numbers: Vec<String> = (0..words).map(|n| format!("i32 {}", 7 * n + 1)).collect();
    let access = match is_vector {
        true => format!(
            "%old = load {array}, ptr addrspace(5) %array
             %x = extractelement {array} %old, i32 %from
             %y = add i32 %x, %i
             %new = insertelement {array} %old, i32 %y, i32 %to
             store {array} %new, ptr addrspace(5) %array"
        ),
        false => "%source = getelementptr i32, ptr addrspace(5) %array, i32 %from
             %x = load i32, ptr addrspace(5) %source
             %y = add i32 %x, %i
             %sink = getelementptr i32, ptr addrspace(5) %array, i32 %to
             store i32 %y, ptr addrspace(5) %sink"
            .to_owned(),
    };
    format!(
        r#"target triple = "amdgcn-amd-amdhsa"
        define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) "amdgpu-flat-work-group-size"="1,64" {{
        entry:
          %array = alloca [{words} x i32], align 4, addrspace(5)
          %lane = call i32 @llvm.amdgcn.workitem.id.x()
          %one = insertelement {array} poison, i32 {seed}, i32 0
          %all = shufflevector {array} %one, {array} poison, {array} zeroinitializer
          %first = xor {array} %all, <{}>
          store {array} %first, ptr addrspace(5) %array, align 4
          br label %loop
        loop:
          %i = phi i32 [ 0, %entry ], [ %next, %latch ]
          %step = mul i32 %i, 5
          %far = add i32 %step, {index}
          %from = urem i32 %far, {words}
          %to = urem i32 %i, {words}
          %takes = icmp ugt i32 {guard}, 2
          br i1 %takes, label %update, label %latch
        update:
          {access}
          br label %latch
        latch:
          %next = add i32 %i, 1
          %more = icmp ult i32 %next, %n
          br i1 %more, label %loop, label %done
        done:
          %last = load {array}, ptr addrspace(5) %array, align 4
          %at = getelementptr [32 x i32], ptr addrspace(1) %out, i32 %lane
          store {array} %last, ptr addrspace(1) %at, align 4
          ret void
        }}"#,
        numbers.join(", ")
    )
    .replace("%array\n", "%array, align 4\n")
}

#[test]
fn an_indexed_array_holds_what_the_interpreter_says() {
    let mut random = fastrand::Rng::with_seed(1);
    let folder = Folder::new();
    let launch = r#"[{"kernel": "k", "grid": [6], "workgroup": [6],
        "args": [{"buffer": "u32", "len": 192}, {"value": "i32", "data": [41]}]}]"#;
    folder.write("k.json", launch);
    for processor in ["gfx803", "gfx900", "gfx942", "gfx1030", "gfx1201"] {
        for words in [7, 8, 12, 16, 24, 32] {
            let sources =
                [["%n", "%lane"], ["%n", "%n"], ["%i", "%lane"]].map(|it| it[random.usize(..2)]);
            let ir = kernel(words, random.bool(), sources);
            folder.write("k.ll", &ir);
            let [compiled, interpreted] = ["", " --interpret"]
                .map(|how| folder.results(&format!("k.ll k.json --mcpu {processor}{how}")));
            assert_eq!(compiled, interpreted, "{processor}: {ir}");
        }
    }
}

#[test]
fn only_a_uniform_index_indexes_registers() {
    let code = |processor: &str, sources| {
        Code::of(&compile_with(&kernel(16, false, sources), &Options::new(processor)), "k")
    };
    let by_lane = ["%lane", "%n", "%i"];
    code("gfx900", by_lane).assert_order(&["s_set_gpr_idx_on", "s_set_gpr_idx_on"]);
    code("gfx1100", by_lane).assert_order(&["v_movrels_b32", "v_movreld_b32"]);
    code("gfx900", ["%n", "%n", "%i"]).assert_order(&["s_movrels_b32", "s_movreld_b32"]);
    assert_eq!(code("gfx1100", ["%lane", "%lane", "%i"]).count("v_movrels_b32"), 0);
}

#[test]
fn two_updates_may_have_words_in_common() {
    let arm = |name: &str| {
        format!(
            "{name}:
              %{name}.read = load volatile <16 x i32>, ptr addrspace(1) %at, align 4
              %{name}.old = insertelement <16 x i32> %{name}.read, i32 5, i32 3
              %{name}.new = insertelement <16 x i32> %{name}.old, i32 %lane, i32 %n
              store volatile <16 x i32> %{name}.new, ptr addrspace(1) %at, align 4
              ret void"
        )
    };
    let ir = format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n, i32 %way) {{
          %lane = call i32 @llvm.amdgcn.workitem.id.x()
          %at = getelementptr [16 x i32], ptr addrspace(1) %out, i32 %lane
          %is_left = icmp eq i32 %way, 0
          br i1 %is_left, label %left, label %right
        {}\n{} }}",
        arm("left"),
        arm("right")
    );
    for (way, index) in [(0, 3), (1, 3), (1, 9)] {
        let word = |lane, at| {
            if at == index {
                lane
            } else if at == 3 {
                5
            } else {
                100 + at
            }
        };
        let before: Vec<u32> = (0..32).map(|at| 100 + at % 16).collect();
        let after: Vec<u32> = (0..32).map(|at| word(at / 16, at % 16)).collect();
        let launch = format!(
            r#"[{{"kernel": "k", "grid": [2], "workgroup": [2], "args": [
                {{"buffer": "u32", "data": {before:?}, "expect": {after:?}}},
                {{"value": "u32", "data": [{index}]}}, {{"value": "u32", "data": [{way}]}}]}}]"#
        );
        launch_everywhere(&ir, 3, &launch);
    }
}
