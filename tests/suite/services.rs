//! Kernels print and allocate in the emulator, through AMD's own device libraries.

use crate::support::{Folder, text};

const ONE_BUFFER: &str = r#"[{"name": "run", "kernel": "k", "grid": [130], "workgroup": [65], "args": [{"buffer": "u32", "len": 130}]}]"#;

/// Compiles a kernel with clang, links Debian's device libraries, and gives what `egisel run` says.
fn run(name: &str, version: u8, flags: &str, source: &str) -> (Option<i32>, String, String) {
    let folder = Folder::new();
    let libraries = format!("/usr/lib/{}-linux-gnu/amdgcn/bitcode", std::env::consts::ARCH);
    let link = |name: &str| format!("--link={libraries}/{name}.bc");
    let abi = format!("oclc_abi_version_{version}00");
    let names = ["opencl", "ockl", "oclc_isa_version_900", "oclc_wavefrontsize64_on", &abi];
    folder.write(name, source).write("k.json", ONE_BUFFER);
    folder.run(&format!("clang-22 {flags} -mcode-object-version={version} -nogpulib -O2 -S -emit-llvm {name} -o k.ll"));
    let arguments = ["run", "k.ll", "k.json"].map(String::from).into_iter().chain(names.map(link));
    let output = folder.output("egisel", &arguments.collect::<Vec<_>>());
    (output.status.code(), text(&output.stdout), text(&output.stderr))
}

const HIP: &str = "--offload-arch=gfx900 --offload-device-only -nogpuinc";

fn run_hip(body: &str) -> (Option<i32>, String, String) {
    run("k.hip", 5, HIP, &hip_kernel(body))
}

fn hip_kernel(body: &str) -> String {
    format!(
        r#"
        #define DEVICE extern "C" __attribute__((device))
        typedef unsigned long word;
        DEVICE int printf(const char *, ...);
        typedef __attribute__((address_space(1))) void *block;
        DEVICE block __ockl_dm_alloc(word);
        DEVICE word __ockl_fprintf_stderr_begin();
        DEVICE word __ockl_fprintf_append_string_n(word, const char *, word, unsigned);
        DEVICE void __ockl_dm_dealloc(word);
        extern "C" __attribute__((global)) void k(unsigned *out) {{
          unsigned i = __builtin_amdgcn_workgroup_id_x() * 65 + __builtin_amdgcn_workitem_id_x();
          {body}
        }}"#
    )
}

#[test]
fn hip_prints_by_hostcall() {
    let body = r#"if (i % 64 == 1) printf("%3u|%-5d|%.2f|%s|%#lx|%c|%*d|100%%, in a format that takes two packets\n", i, -(int)i, i / 4.0f, i > 1 ? "more" : "one", 1ul << 40, 'A', 3, 7);"#;
    let line = |start: &str| {
        format!("{start}|0x10000000000|A|  7|100%, in a format that takes two packets\n")
    };
    let expected =
        ["  1|-1   |0.25|one", " 65|-65  |16.25|more", "129|-129 |32.25|more"].map(line).concat();
    let (status, out, errors) = run_hip(body);
    assert!(status == Some(0) && out.starts_with(&expected), "{out}{errors}");
}

#[test]
fn hip_prints_from_its_buffer() {
    let body = r#"if (i == 3) printf("%d %s %g\n", -(int)i, out[0] ? "" : "a string", 0.5);"#;
    let (status, out, errors) =
        run("k.hip", 4, &format!("{HIP} -mprintf-kind=buffered"), &hip_kernel(body));
    assert!(status == Some(0) && out.starts_with("-3 a string 0.5\n"), "{out}{errors}");
}

#[test]
fn a_failed_assertion_is_printed_before_its_trap() {
    let body = r#"if (i == 70) { __ockl_fprintf_append_string_n(__ockl_fprintf_stderr_begin(), "i is 70\n", 9, 1); __builtin_trap(); }"#;
    let (status, out, errors) = run_hip(body);
    assert!(
        status == Some(1) && errors.starts_with("i is 70\n") && out.contains("trapped"),
        "{out}{errors}"
    );
}

#[test]
fn each_lane_gets_memory_of_its_own() {
    let body = "volatile unsigned *mine = (unsigned *)__ockl_dm_alloc(i == 2 ? 5000 : 16);
        mine[3] = 3 * i; __builtin_amdgcn_s_barrier(); out[i] = mine[3]; __ockl_dm_dealloc((word)mine);";
    let (status, out, errors) = run_hip(body);
    assert!(status == Some(0) && out.contains("0, 3, 6, 9, 12,"), "{out}{errors}");
    let (status, out, _) =
        run_hip("if (i == 0) ((volatile char *)__ockl_dm_alloc(8192))[8192] = 1;");
    assert!(status == Some(1) && out.contains("outside every buffer"), "{out}");
}

#[test]
fn opencl_prints_from_its_buffer() {
    let source = r#"kernel void k(global uint *out) {
        uint i = __builtin_amdgcn_workitem_id_x();
        if (i == 2) printf("%u: %s %5.1f %v3hld %v2hhx\n", i, "texts", i * 1.25f, (int3)(1, -2, i), (uchar2)(254, i));
    }"#;
    let (status, out, errors) = run("k.cl", 4, "-target amdgcn-amd-amdhsa -mcpu=gfx900", source);
    assert!(
        status == Some(0) && out.starts_with(&"2: texts   2.5 1,-2,2 fe,2\n".repeat(2)),
        "{out}{errors}"
    );
}
