//! What lowering expands must compute what the interpreter computes, at every width.

use crate::support::Folder;
use serde_json::{Value, json};
use std::fmt::Write;

const LANES: usize = 24;
/// The bytes of each operand and each result.
const SLOT: usize = 32;

/// Three operands a lane, with long runs of equal bits so that carries and limits are met.
fn operands() -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut next = move || random.usize(..);
    let mut bytes = Vec::new();
    for _ in 0..3 * LANES {
        let (style, length) = (next() % 5, next() % 18);
        bytes.extend((0..SLOT).map(|i| match style {
            0 => [0, 0xff, 0x80, 0x7f, 1][next() % 5],
            1 | 2 if i >= length => [0, 0xff][style - 1],
            _ => next() as u8,
        }));
    }
    bytes
}

/// Runs each snippet, which gives `%r` from `%a`, `%b` and `%c`, in the interpreter and compiled.
/// A snippet is the result's width and its lines, with `;` between them. `T` stands for `ty`, `W`
/// for its width, and `%in` points to the lane's operands.
#[track_caller]
fn agree(ty: &str, width: usize, snippets: &[(usize, impl AsRef<str>)]) {
    let mut ir = String::from(
        "@shared = internal addrspace(3) global [2048 x i8] poison, align 16\n\
         define amdgpu_kernel void @k(ptr addrspace(1) %all, ptr addrspace(1) %out) {\n\
         %lane = call i32 @llvm.amdgcn.workitem.id.x()\n\
         %in = getelementptr [96 x i8], ptr addrspace(1) %all, i32 %lane\n",
    );
    let mut functions = String::new();
    for (i, (bits, lines)) in snippets.iter().enumerate() {
        writeln!(
            functions,
            "define internal i{bits} @f{i}(ptr addrspace(1) %in, i32 %lane) alwaysinline {{\nentry:"
        )
        .unwrap();
        for (place, name) in ["a", "b", "c"].iter().enumerate() {
            writeln!(
                functions,
                "%{name}.at = getelementptr i256, ptr addrspace(1) %in, i32 {place}\n\
                 %{name}.whole = load i256, ptr addrspace(1) %{name}.at\n\
                 %{name}.bits = trunc i256 %{name}.whole to i{width}\n\
                 %{name} = bitcast i{width} %{name}.bits to {ty}"
            )
            .unwrap();
        }
        let lines =
            lines.as_ref().replace('T', ty).replace('W', &width.to_string()).replace(';', "\n");
        writeln!(functions, "{lines}\nret i{bits} %r\n}}").unwrap();
        writeln!(
            ir,
            "%r{i} = call i{bits} @f{i}(ptr addrspace(1) %in, i32 %lane)\n\
             %wide{i} = zext i{bits} %r{i} to i256\n\
             %to{i} = getelementptr [{LANES} x i256], ptr addrspace(1) %out, i32 {i}, i32 %lane\n\
             store i256 %wide{i}, ptr addrspace(1) %to{i}"
        )
        .unwrap();
    }
    let launch = json!([{"name": "k", "kernel": "k", "grid": [LANES, 1, 1], "workgroup": [LANES, 1, 1],
        "args": [{"buffer": "u8", "data": operands()}, {"buffer": "u8", "len": snippets.len() * LANES * SLOT}]}]);
    let folder = Folder::new();
    folder
        .write("k.ll", format!("{ir}ret void\n}}\n{functions}"))
        .write("k.json", launch.to_string());
    let results = |how: &str| {
        let report: Value =
            serde_json::from_str(&folder.run(&format!("egisel run k.ll k.json --json {how}")))
                .unwrap();
        report[0]["args"][1]["data"].as_array().unwrap().clone()
    };
    let (expected, found) = (results("--interpret"), results("--mcpu=gfx900"));
    let pairs = expected.chunks(SLOT).zip(found.chunks(SLOT)).enumerate();
    let mut wrong: Vec<_> =
        pairs.filter(|(_, (a, b))| a != b).map(|(i, _)| snippets[i / LANES].1.as_ref()).collect();
    wrong.dedup();
    assert!(wrong.is_empty(), "wrong at {ty}: {wrong:#?}");
}

const WIDTHS: [usize; 10] = [1, 5, 8, 16, 31, 32, 40, 64, 96, 130];

#[test]
fn integer_instructions_work_at_any_width() {
    for w in WIDTHS {
        let mut snippets = Vec::new();
        for op in ["add", "sub", "mul", "xor"] {
            snippets.push((w, format!("%r = {op} T %a, %b")));
        }
        for predicate in ["eq", "ne", "ult", "uge", "slt", "sle", "sgt"] {
            snippets.push((1, format!("%r = icmp {predicate} T %a, %b")));
        }
        snippets.push((200, "%r = sext T %a to i200".into()));
        for op in ["shl", "lshr", "ashr"].iter().filter(|_| w > 1) {
            snippets.push((w, format!("%n = urem T %b, W; %r = {op} T %a, %n")));
            snippets.push((w, format!("%r = {op} T %a, {}", w / 2 + 1)));
        }
        for op in ["udiv", "urem", "sdiv", "srem"].iter().filter(|_| w > 1) {
            snippets
                .push((w, format!("%even = and T %b, -2; %d = or T %even, 2; %r = {op} T %a, %d")));
        }
        agree(&format!("i{w}"), w, &snippets);
    }
}

#[test]
fn integer_intrinsics_work_at_any_width() {
    for w in WIDTHS {
        let mut snippets = Vec::new();
        for name in ["smin", "umax", "uadd.sat", "usub.sat", "sadd.sat", "ssub.sat"] {
            snippets.push((w, format!("%r = call T @llvm.{name}.T(T %a, T %b)")));
        }
        for name in ["abs", "ctlz", "cttz"] {
            snippets.push((w, format!("%r = call T @llvm.{name}.T(T %a, i1 false)")));
        }
        for name in ["ctpop", "bitreverse", "bswap"].iter().take(if w % 16 == 0 { 3 } else { 2 }) {
            snippets.push((w, format!("%r = call T @llvm.{name}.T(T %a)")));
        }
        for name in ["fshl", "fshr"] {
            snippets.push((w, format!("%r = call T @llvm.{name}.T(T %a, T %b, T %c)")));
        }
        for name in ["uadd", "sadd", "usub", "ssub", "umul", "smul"] {
            let call = format!("%both = call {{T, i1}} @llvm.{name}.with.overflow.T(T %a, T %b)");
            snippets.push((1, format!("{call}; %r = extractvalue {{T, i1}} %both, 1")));
        }
        snippets.push((8, "%r = call i8 @llvm.scmp.i8.T(T %a, T %b)".into()));
        agree(&format!("i{w}"), w, &snippets);
    }
}

#[test]
fn floats_convert_and_divide_exactly() {
    for (ty, suffix, w) in
        [("half", "f16", 16), ("bfloat", "bf16", 16), ("float", "f32", 32), ("double", "f64", 64)]
    {
        // NaNs have no fixed bits.
        let float = |lines: &str| {
            let rest = "%nan = fcmp uno T %x, %x; %y = select i1 %nan, T 1.0, T %x; %r = bitcast T %y to iW";
            (w, format!("{lines}; {rest}"))
        };
        let mut snippets = vec![
            float("%x = frem T %a, %b"),
            float("%x = fadd T %a, %b"),
            float("%x = fmul T %a, %b"),
        ];
        if w < 64 {
            snippets
                .push(float("%d = load double, ptr addrspace(1) %in; %x = fptrunc double %d to T"));
        }
        for bits in [9, 32, 64, 128] {
            for sign in ["s", "u"] {
                snippets.push(float(&format!(
                    "%n = trunc i256 %a.whole to i{bits}; %x = {sign}itofp i{bits} %n to T"
                )));
                snippets.push((
                    bits,
                    format!("%r = call i{bits} @llvm.fpto{sign}i.sat.i{bits}.{suffix}(T %a)"),
                ));
            }
        }
        agree(ty, w, &snippets);
    }
}

#[test]
fn vectors_come_apart_and_together() {
    for (len, element) in [(8, 1), (6, 8), (4, 12), (3, 16), (5, 32), (3, 64)] {
        let (w, e) = (len * element, format!("i{element}"));
        let index = format!("%i = urem i32 %lane, {len}");
        let snippets = [
            (w, "%x = add T %a, %b; %r = bitcast T %x to iW".to_owned()),
            (w, "%odd = trunc i32 %lane to i1; %x = select i1 %odd, T %a, T %b; %y = xor T %x, %c; %r = bitcast T %y to iW".to_owned()),
(element, format!("{index}; %r = extractelement T %a, i32 %i")),
            (
                w,
                format!("{index}; %x = insertelement T %a, {e} 1, i32 %i; %r = bitcast T %x to iW"),
            ),
            (element, format!("%r = call {e} @llvm.vector.reduce.umax.v{len}{e}(T %a)")),
            (
                1,
                format!(
                    "%m = icmp ule T %a, %b; %n = bitcast <{len} x i1> %m to i{len}; %r = icmp eq i{len} %n, -1"
                ),
            ),
            (
                1,
                format!(
                    "%m = icmp ule T %a, %b; %n = bitcast <{len} x i1> %m to i{len}; %r = icmp ne i{len} %n, 2"
                ),
            ),
            (
                w,
                format!(
                    "%h = bitcast T %a to <2 x i{0}>; %x = shufflevector <2 x i{0}> %h, <2 x i{0}> poison, \
                <2 x i32> <i32 1, i32 0>; %r = bitcast <2 x i{0}> %x to iW",
                    w / 2
                ),
            ),
        ];
        agree(&format!("<{len} x {e}>"), w, &snippets);
    }
}

/// Ways to get 48 bytes of the lane's own at `%p`, and the type of that pointer.
const BUFFERS: [(&str, &str); 4] = [
    ("%p = getelementptr i8, ptr addrspace(1) %in, i32 0", "ptr addrspace(1)"),
    ("%p = getelementptr [64 x i8], ptr addrspace(3) @shared, i32 %lane", "ptr addrspace(3)"),
    ("%p = alloca [48 x i8], align 16, addrspace(5)", "ptr addrspace(5)"),
    (
        "%l = getelementptr [64 x i8], ptr addrspace(3) @shared, i32 %lane; %lf = addrspacecast ptr addrspace(3) %l to ptr;\
         %gf = addrspacecast ptr addrspace(1) %in to ptr; %odd = trunc i32 %lane to i1; %p = select i1 %odd, ptr %lf, ptr %gf",
        "ptr",
    ),
];

/// Fills a buffer in each space, applies each edit, and reads the buffer back.
fn agree_in_memory(edits: &[String]) {
    for (buffer, pointer) in BUFFERS {
        let fill = "store i192 %a, P %p, align 16; %q = getelementptr inbounds i8, P %p, i32 24; store i192 %b, P %q, align 8";
        let read = "%s = getelementptr inbounds i8, P %p, i32 3; %r = load i248, P %s, align 1";
        let number = pointer.chars().find(char::is_ascii_digit).unwrap_or('0').to_string();
        let snippet = |edit: &String| {
            (
                248,
                format!("{buffer}; {fill}; {edit}; {read}")
                    .replace('P', pointer)
                    .replace('N', &number),
            )
        };
        agree("i192", 192, &edits.iter().map(snippet).collect::<Vec<_>>());
    }
}

#[test]
fn accesses_of_any_size_and_alignment_overlap_rightly() {
    let copy = |ty: &str, from: u32, to: &str, align: u32| {
        format!(
            "%f = getelementptr inbounds i8, P %p, i32 {from}; %v = load {ty}, P %f, align {align};\
             %j = and i32 %lane, 12; %t = getelementptr inbounds i8, P %p, i32 {to}; store {ty} %v, P %t, align {align}"
        )
    };
    let length = "%n = urem i32 %lane, 21; %f = getelementptr inbounds i8, P %p, i32 5";
    agree_in_memory(&[
        copy("i8", 30, "7", 1),
        copy("i16", 29, "3", 1),
        copy("i24", 26, "6", 2),
        copy("i64", 20, "4", 4),
        copy("<3 x i32>", 32, "%j", 4),
        copy("i16", 40, "%j", 2),
        copy("{ [4 x i8], i32, [2 x i16] }", 28, "8", 4),
        format!("{length}; call void @llvm.memmove.pN.pN.i32(P %f, P %p, i32 %n, i1 false)"),
        format!("{length}; call void @llvm.memmove.pN.pN.i32(P %p, P %f, i32 %n, i1 false)"),
        format!("{length}; call void @llvm.memset.pN.i32(P %f, i8 -91, i32 %n, i1 false)"),
        "call void @llvm.memcpy.pN.pN.i32(P align 8 %p, P align 8 %q, i32 23, i1 false)".into(),
    ]);
}

#[test]
fn atomics_that_the_hardware_lacks_become_loops() {
    let update = |op: &str, bits: u32, at: u32| {
        format!(
            "%v = trunc i192 %c to i{bits}; %t = getelementptr inbounds i8, P %p, i32 {at};\
             %old = atomicrmw {op} P %t, i{bits} %v monotonic; store i{bits} %old, P %q"
        )
    };
    agree_in_memory(&[
        update("nand", 32, 4),
        update("add", 8, 7),
        update("max", 16, 6),
        update("udec_wrap", 8, 5),
        update("uinc_wrap", 64, 8),
        update("usub_cond", 32, 8),
        update("usub_sat", 16, 10),
        "%t = getelementptr inbounds i8, P %p, i32 9; %o = cmpxchg P %t, i8 -1, i8 77 acquire monotonic".into(),
    ]);
}

#[test]
fn addresses_that_step_stay_right() {
    let walk = |index: &str, guard: &str| {
        let lines = format!(
            "%few = and i32 %lane, 3; %start = sub nsw i32 1, %few; br label %head;\
             head:; %i = phi i32 [%start, %entry], [%next, %latch]; %sum = phi i32 [0, %entry], [%new, %latch];\
             %go = icmp {guard}; br i1 %go, label %body, label %latch;\
             body:; {index}; %wide = sext i32 %at to i64; %p = getelementptr inbounds i16, ptr addrspace(1) %in, i64 %wide;\
             %v = load i16, ptr addrspace(1) %p; %x = zext i16 %v to i32; %y = mul i32 %sum, 3; %z = add i32 %y, %x; br label %latch;\
             latch:; %new = phi i32 [%z, %body], [%sum, %head]; %next = add nsw i32 %i, 2; %more = icmp slt i32 %next, 9;\
             br i1 %more, label %head, label %done; done:; %r = add i32 %new, %next"
        );
        (32, lines)
    };
    agree(
        "i32",
        32,
        &[
            walk("%k = mul nsw i32 %i, 3; %at = add nsw i32 %k, 7", "eq i32 0, 0"),
            walk("%k = mul nsw i32 %i, %few; %at = add nsw i32 %k, %few", "sge i32 %i, 0"),
            walk("%k = add i32 %i, 2147483647; %at = sub i32 %k, 2147483640", "ne i32 %i, 3"),
        ],
    );
}

#[test]
fn switches_reach_every_case() {
    let cases: String = [0, 1, 2, 5, 6, 9, 10, 11, 15, 200, 255]
        .map(|n| format!("T {n}, label %to{} ", n % 3))
        .concat();
    let lines = format!(
        "%n = trunc i32 %lane to T; %x = sub T %n, 1; switch T %x, label %end [{cases}];\
         to0:; br label %end; to1:; br label %to2; to2:; %y = phi T [%b, %to1], [%a, %entry], [%a, %entry], [%a, %entry], [%a, %entry];\
         br label %end; end:; %r = phi T [%c, %entry], [7, %to0], [%y, %to2]"
    );
    agree("i8", 8, &[(8, &lines)]);
    agree("i24", 24, &[(24, &lines)]);
}
