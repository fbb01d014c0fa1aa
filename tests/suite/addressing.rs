//! Accesses that are run at the limits of each immediate.

use crate::support::Folder;

/// Sums the words at `offsets` bytes from `%p`, which each lane has moved by `step` bytes from the
/// start of an object, and `start` more. Each word of the object holds its own index.
fn run(space: u32, start: i64, step: i64, offsets: &[i64]) {
    let words = (start + 3 * step + offsets.iter().max().unwrap().max(&0)) / 4 + 1;
    let pointer = format!("ptr addrspace({space})");
    let (object, fill) = match space {
        3 => ("@lds", "fill"),
        5 => ("%private", "fill"),
        _ => ("%given", "sum"),
    };
    let own = if fill == "fill" { words } else { 1 };
    let load = |(n, offset): (usize, &i64)| {
        format!(
            "%q{n} = getelementptr inbounds i8, {pointer} %p, i64 {offset}
            %v{n} = load i32, {pointer} %q{n}, align 4
            %t{n} = mul i32 %s{n}, 3
            %s{} = add i32 %t{n}, %v{n}\n",
            n + 1
        )
    };
    let ir = format!(
        "@lds = internal addrspace(3) global [{own} x i32] poison
        define amdgpu_kernel void @k(ptr addrspace({}) noalias %given, ptr addrspace(1) noalias %out, i32 %start) {{
        entry:
          %private = alloca [{own} x i32], addrspace(5)
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          br label %{fill}
        fill:
          %i = phi i32 [ 0, %entry ], [ %next, %fill ]
          %word = getelementptr i32, {pointer} {object}, i32 %i
          store volatile i32 %i, {pointer} %word
          %next = add i32 %i, 1
          %done = icmp eq i32 %next, {words}
          br i1 %done, label %sum, label %fill
        sum:
          %own = mul nuw i32 %id, {step}
          %narrow = add nuw i32 %own, %start
          %distance = zext i32 %narrow to i64
          %p = getelementptr inbounds i8, {pointer} {object}, i64 %distance
          %s0 = add i32 0, 0
          {}
          %slot = getelementptr i32, ptr addrspace(1) %out, i32 %id
          store i32 %s{}, ptr addrspace(1) %slot
          ret void
        }}",
        if space == 4 { 4 } else { 1 },
        offsets.iter().enumerate().map(load).collect::<String>(),
        offsets.len()
    );
    let ir = if fill == "sum" { ir.replace("[ 0, %entry ], ", "") } else { ir };
    let sum = |lane: i64| {
        offsets.iter().fold(0, |sum, offset| 3 * sum + (start + lane * step + offset) / 4) as u32
    };
    let launch = format!(
        r#"[{{"kernel": "k", "grid": [4], "workgroup": [4], "args": [{{"buffer": "u32", "data": {:?}}},
            {{"buffer": "u32", "len": 4, "expect": {:?}}}, {{"value": "u32", "data": [{start}]}}]}}]"#,
        (0..words).collect::<Vec<_>>(),
        (0..4).map(sum).collect::<Vec<_>>()
    );
    let folder = Folder::new();
    folder.write("k.ll", ir).write("k.json", launch);
    for level in [0, 3] {
        folder.run(&format!("egisel run --mcpu gfx900 -O{level} k.ll k.json"));
    }
}

#[test]
fn loads_on_both_sides_of_each_limit_find_their_words() {
    let thirteen_bits = [-8192, -4100, -4096, -4, 0, 4, 4092, 4096, 8188];
    for step in [0, 4] {
        run(1, 8192, step, &thirteen_bits);
        run(5, 8192, step, &thirteen_bits);
        run(4, 16, step, &[-16, 0, 0xf_fffc, 0x10_0000, 0x10_0004]);
        run(3, 4, step, &[-4, 0, 1020, 1024, 1028, 256, 51_200, 65_280, 65_516]);
    }
}
