//! The textual reader: what it keeps, what it refuses, and that nothing makes it panic.

use egisel_llvm_ir::{Callee, ConstKind, Flags, IntRange, Module, Op, Value, read};

const VARIED: &str = r#"
target triple = "amdgcn-amd-amdhsa"
%outer = type { i8, %inner, %outer* }
%inner = type <{ i16, <3 x float> }>
@"a b" = addrspace(1) global %outer zeroinitializer
@text = private addrspace(4) constant [3 x i8] c"a\5C\00", align 2
@second = alias i8, getelementptr (i8, ptr addrspace(4) @text, i64 1)
define amdgpu_kernel void @k(ptr addrspace(1) noalias %p, i32 %0) #0 !reqd_work_group_size !0 !dbg !4 {
  %2 = tail call range(i32 0, 64) i32 @llvm.amdgcn.workitem.id.x()
    #dbg_value(i32 %2, !4, !DIExpression(), !3)
  %f = fdiv fast float 1.5, 0x36A0000000000000, !fpmath !1, !dbg !3
  switch i32 %2, label %end [ i32 1, label %loop
                              i32 -1, label %loop ]
loop:
  %i = phi i32 [ 0, %1 ], [ 0, %1 ], [ %next, %loop ]
  %next = add nuw i32 %i, 1
  %v = load <2 x i8>, ptr addrspace(4) @second, align 1, !invariant.load !{}
  %w = shufflevector <2 x i8> %v, <2 x i8> splat (i8 7), <2 x i32> <i32 3, i32 poison>
  %old = cmpxchg weak ptr addrspace(1) %p, i32 0, i32 %next syncscope("agent") acq_rel acquire
  %done = extractvalue { i32, i1 } %old, 1
  br i1 %done, label %end, label %loop
end:
  ret void
}
attributes #0 = { nounwind memory(argmem: readwrite) "target-cpu"="gfx900" }
!llvm.module.flags = !{!2}
!0 = !{i32 64, i32 2, i32 1}
!1 = !{float 2.5}
!2 = !{i32 1, !"amdhsa_code_object_version", i32 500}
!3 = !DILocation(line: 7, column: 9, scope: !4)
!4 = distinct !DISubprogram(name: "k", file: !5, line: 3, flags: DIFlagA | DIFlagB)
!5 = !DIFile(filename: "k.cl", directory: "/src")
"#;

fn module(text: &str) -> Module {
    read(text.as_bytes())
        .unwrap_or_else(|e| panic!("{:?}: {e}", e.pos.line_column(text.as_bytes())))
}

fn initialiser(typed: &str) -> ConstKind {
    let module = module(&format!("@g = global {typed}"));
    module.constant(module.globals[0].init.unwrap()).kind.clone()
}

#[test]
fn attributes_metadata_and_forward_references_are_resolved() {
    let module = module(VARIED);
    let kernel = &module.functions[0];
    assert_eq!(kernel.attrs.get("target-cpu"), Some("gfx900"));
    assert_eq!(kernel.required_workgroup_size(), Some([64, 2, 1]));
    assert_eq!(module.flag("amdhsa_code_object_version").and_then(|v| v.as_int()), Some(500));
    assert_eq!(*module.layout(module.globals[0].ty).offsets, [0, 1, 24]);

    let [id, division, ..] = &kernel.insts[..] else { panic!("too few instructions") };
    let Op::Call(Callee::Function(callee), _) = id.op else { panic!("{:?}", id.op) };
    assert_eq!(module.function(callee).intrinsic.as_deref(), Some("amdgcn.workitem.id.x"));
    assert_eq!(module.notes(id).range, Some(IntRange { low: 0, high: 64 }));
    assert_eq!((division.flags, module.notes(division).fpmath), (Flags::FAST, Some(2.5)));
    let place = module.debug.location(division.location).unwrap();
    assert_eq!(
        (module.debug.files[place.file as usize].name.as_str(), place.line, place.column),
        ("k.cl", 7, 9)
    );

    let load = kernel.insts.iter().find(|inst| inst.flags.contains(Flags::INVARIANT)).unwrap();
    let [Value::Const(alias)] = kernel.operands(load) else { panic!("not a constant address") };
    assert!(matches!(module.constant(*alias).kind, ConstKind::Expr { op: Op::Gep { .. }, .. }));
}

#[test]
fn line_endings_and_byte_order_marks_change_nothing() {
    let shape = |module: Module| (module.consts, module.functions[0].operand_pool.clone());
    let saved = format!("\u{feff}{}", VARIED.trim().replace('\n', "\r\n").replace("  ", "\t"));
    assert_eq!(shape(module(&saved)), shape(module(VARIED)));
}

#[test]
fn literals_keep_every_bit() {
    assert_eq!(initialiser("i7 -1"), ConstKind::Int(127));
    assert_eq!(
        initialiser("i128 -170141183460469231731687303715884105728"),
        ConstKind::Int(1 << 127)
    );
    assert_eq!(initialiser("i130 -2"), ConstKind::WideInt([!1, !0, 3].into()));
    assert_eq!(initialiser("i16 s0x9"), ConstKind::Int(0xfff9));
    assert_eq!(initialiser("float 0x36A0000000000000"), ConstKind::Float(1));
    assert_eq!(initialiser("float 0xFFF0000020000000"), ConstKind::Float(0xff80_0001));
    assert_eq!(initialiser("half -6.5504e+04"), ConstKind::Float(0xfbff));
    assert_eq!(initialiser("bfloat 0xR3F80"), ConstKind::Float(0x3f80));
}

#[test]
fn intrinsic_names_lose_only_their_type_suffixes() {
    for (declaration, base) in [
        ("memcpy.p1.p4.i64", "memcpy"),
        ("amdgcn.image.sample.lz.2d.v4f32.f32.v8i32.v4i32", "amdgcn.image.sample.lz.2d"),
        ("amdgcn.mul.i24.i64", "amdgcn.mul.i24"),
        ("amdgcn.interp.p1", "amdgcn.interp.p1"),
        ("amdgcn.cvt.pk.u8.f32", "amdgcn.cvt.pk.u8.f32"),
    ] {
        let module = module(&format!("declare void @llvm.{declaration}()"));
        assert_eq!(module.functions[0].intrinsic.as_deref(), Some(base));
    }
}

#[test]
fn ill_formed_bodies_are_refused_at_their_line() {
    for (body, line, message) in [
        ("%a = add i32 %x, %nowhere\nret void", 1, "`%nowhere` is not defined"),
        ("%a = add i64 %x, 1\nret void", 1, "has type `i32`, not `i64`"),
        ("%a = fadd i32 %x, %x\nret void", 1, "expected a float type"),
        ("%a = add i32 %a, 1\nret void", 1, "not defined on every path"),
        ("%a = zext i32 %x to i8\nret void", 1, "`zext` cannot turn"),
        ("%a = fadd float 0x3FB999999999999A, 1.0\nret void", 1, "not a value"),
        ("%a = add exact i32 1, 1\nret void", 1, "cannot be `exact`"),
        ("%a = call i32 @llvm.fshl.i32(i32 1, i32 2)\nret void", 1, "does not have this type"),
        (
            "%a = call i32 @llvm.abs(i32 1, i1 %c)\nret void",
            1,
            "argument 2 of `llvm.abs` must be a constant",
        ),
        ("call void @gone()\nret void", 1, "`@gone` is not defined"),
        ("%a = load [99999999 x {}], ptr null\nret void", 1, "over the limit"),
        (
            "switch i32 %x, label %b [i32 1, label %b\ni32 1, label %b]\nb: ret void",
            2,
            "listed twice",
        ),
        ("br label %0", 1, "entry block"),
        ("br label %b\nb: %p = phi i32 [1, %b]\nbr label %b", 2, "one entry for each edge"),
        (
            "br i1 %c, label %a, label %b\na: %v = add i32 1, 1\nbr label %b\nb: %w = add i32 %v, 1\nret void",
            4,
            "every path",
        ),
        ("%a = add i32 1, 1\nb: ret void", 2, "terminator"),
        ("ret i32 1", 1, "expected type `void`"),
        ("ret void, !dbg !9", 1, "`!9` is not defined"),
        ("resume i32 0", 1, "`resume` is not supported"),
    ] {
        let text = format!("define void @f(i32 %x, i1 %c) {{\n{body}\n}}");
        let error = read(text.as_bytes()).expect_err(body);
        assert!(error.message.contains(message), "{body}: {error}");
        assert_eq!(error.pos.line_column(text.as_bytes()).0, line + 1, "{body}");
    }
}

#[test]
fn ill_formed_modules_are_refused() {
    let deep = format!("@g = global {}i8{} undef", "[1 x ".repeat(100_000), "]".repeat(100_000));
    for (text, message) in [
        ("target triple = \"x86_64-linux\"", "is not `amdgcn`"),
        ("%t = type { i8, %t }", "contains itself"),
        ("@a = alias i8, ptr @b\n@b = alias i8, ptr @a", "leads to itself"),
        ("@g = global [2 x i8] [i8 1]", "has 2 members"),
        ("@g = global [4000000000 x [4000000000 x i8]] undef", "too large"),
        ("define amdgpu_kernel i32 @k() { ret i32 0 }", "must return `void`"),
        ("source_filename = \"open", "never closed"),
        (&deep, "deeper than the limit"),
    ] {
        let error = read(text.as_bytes()).expect_err(message);
        assert!(error.message.contains(message), "{error}");
    }
}

/// A small generator of numbers, so that the tests below are the same on every run.
fn numbers(seed: u64) -> impl FnMut(usize) -> usize {
    let mut random = fastrand::Rng::with_seed(seed);
    move |bound| random.usize(..bound)
}

#[test]
fn dominance_agrees_with_a_search_for_paths() {
    let mut next = numbers(1);
    for _ in 0..2000 {
        let count = 2 + next(9);
        let edges: Vec<[usize; 2]> =
            (0..count).map(|_| [1 + next(count - 1), 1 + next(count - 1)]).collect();
        let (home, user) = (next(count), next(count));
        let (mut seen, mut stack) = (vec![false; count], vec![0]);
        while let Some(block) = stack.pop() {
            if block != home && !std::mem::replace(&mut seen[block], true) {
                stack.extend(edges[block]);
            }
        }
        let block = |(i, [a, b]): (usize, &[usize; 2])| {
            let definition = if i == home { "%v = add i8 1, 1" } else { "" };
            let usage = if i == user { "%w = add i8 %v, 1" } else { "" };
            format!("b{i}: {definition} {usage} br i1 %c, label %b{a}, label %b{b}\n")
        };
        let text = format!(
            "define void @f(i1 %c) {{ {} }}",
            edges.iter().enumerate().map(block).collect::<String>()
        );
        assert_eq!(read(text.as_bytes()).is_ok(), !seen[user], "{text}");
    }
}

#[test]
fn damaged_text_gives_an_error_inside_it_or_a_module() {
    let (mut next, mut refused) = (numbers(2), 0);
    let words: Vec<&str> = VARIED.split_inclusive([' ', '(', ',']).collect();
    for _ in 0..3000 {
        let mut damaged = words.clone();
        for _ in 0..1 + next(2) {
            damaged[next(words.len())] = if next(4) == 0 { "" } else { words[next(words.len())] };
        }
        let mut text = damaged.concat().into_bytes();
        text.truncate(text.len() - next(2) * next(text.len()));
        if let Err(error) = read(&text) {
            assert!(error.pos.0 as usize <= text.len());
            refused += 1;
        }
    }
    assert!(refused > 2000);
}

#[test]
fn type_based_alias_tags_become_families() {
    let loads: String = (5..10).map(|tag| format!("load i8, ptr null, !tbaa !{tag}\n")).collect();
    let module = module(&format!(
        r#"define void @f() {{ {loads} ret void }}
        !0 = !{{!"Simple C/C++ TBAA"}}
        !1 = !{{!"omnipotent char", !0, i64 0}}
        !2 = !{{!"any pointer", !1, i64 0}}
        !3 = !{{!"p1 int", !2, i64 0}}
        !4 = !{{!"pair", !2, i64 0, !3, i64 8}}
        !5 = !{{!1, !1, i64 0}}
        !6 = !{{!2, !2, i64 0}}
        !7 = !{{!4, !3, i64 8}}
        !8 = !{{!4, !4, i64 0}}
        !9 = !{{!10, !10, i64 0}}
        !10 = !{{!"int", !1, i64 0}}"#
    ));
    let families = module.functions[0].insts[..5].iter().map(|inst| module.notes(inst).tbaa);
    assert_eq!(families.collect::<Vec<_>>(), [0, 1, 1, 0, 2]);
}
