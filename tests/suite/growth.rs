//! Shapes that invite quadratic work, at sizes where that would take gigabytes.

use egisel::Options;

use crate::support::{Folder, compile_with};

/// Compiles a kernel whose `body` has `%id` and its own word at `%own`, and runs four work-items.
fn run(body: &str, expected: [u32; 4]) -> egisel::Program {
    let ir = format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %p) {{
         entry:
           %id = call i32 @llvm.amdgcn.workitem.id.x()
           %own = getelementptr inbounds i32, ptr addrspace(1) %p, i32 %id
           {body}
           ret void
         }}"
    );
    let program = compile_with(&ir, &Options { check_passes: true, ..Options::new("gfx900") });
    let buffer = format!(r#"{{"buffer": "u32", "data": [0, 1, 2, 3], "expect": {expected:?}}}"#);
    Folder::new().launch(
        &program,
        &format!(r#"[{{"kernel": "k", "grid": [4], "workgroup": [4], "args": [{buffer}]}}]"#),
    );
    program
}

#[test]
fn the_largest_array_is_filled_an_element_at_a_time() {
    let count = 65_536;
    let insert = |i: u32| {
        format!(
            "%a{} = insertvalue [{count} x i32] %a{i}, i32 {}, {i}\n",
            i + 1,
            if i == 777 { "%id" } else { "5" }
        )
    };
    let inserts: String = (0..count).map(insert).collect();
    let end = format!(
        "%x = extractvalue [{count} x i32] %a{count}, 777\n%y = add i32 %x, 9\nstore i32 %y, ptr addrspace(1) %own"
    );
    run(&(inserts.replace("%a0,", "poison,") + &end), [9, 10, 11, 12]);
}

#[test]
fn the_allocation_of_a_deep_nest_is_checked() {
    let depth = 5000;
    let enter = |i| {
        format!(
            "%l{i} = load volatile i32, ptr addrspace(1) %own\n%c{i} = icmp ult i32 %l{i}, 3\nbr i1 %c{i}, label %t{i}, label %j{i}\nt{i}:\n"
        )
    };
    let leave = |i| format!("br label %j{i}\nj{i}:\n");
    let (entries, exits): (String, String) =
        ((0..depth).map(enter).collect(), (0..depth).rev().map(leave).collect());
    run(&format!("{entries}store i32 7, ptr addrspace(1) %own\n{exits}"), [7, 7, 7, 3]);
}

#[test]
fn a_tangle_of_blocks_gets_code_in_proportion() {
    let tangle = |count: u32| {
        let other = |i: u32| (i * 37 + 11) % count;
        let block = |i: u32| {
            let from = (0..count).filter(|&j| other(j) == i).map(|j| format!(", [%w{j}, %b{j}]"));
            let before =
                if i == 0 { "[%id, %entry]".into() } else { format!("[%w{0}, %b{0}]", i - 1) };
            format!(
                "b{i}:\n%v{i} = phi i32 {before}{}\n%w{i} = add i32 %v{i}, 1\n%c{i} = icmp ult i32 %w{i}, 9\nbr i1 %c{i}, label %b{}, label %b{}\n",
                from.collect::<String>(),
                other(i),
                i + 1
            )
        };
        let walk = |mut value: u32| {
            let mut at = 0;
            while at < count {
                value += 1;
                at = if value < 9 { other(at) } else { at + 1 };
            }
            value
        };
        let blocks: String = (0..count).map(block).collect();
        let body = format!(
            "br label %b0\n{blocks}b{count}:\nstore i32 %w{}, ptr addrspace(1) %own",
            count - 1
        );
        run(&body, [0, 1, 2, 3].map(walk)).statistics()[0].instructions
    };
    assert!([100, 1000].into_iter().all(|count| tangle(count) <= 50 * count));
}

#[test]
fn a_state_machine_gets_code_in_proportion() {
    let machine = |count: u32| {
        let each = |line: &dyn Fn(u32) -> String| (0..count).map(line).collect::<String>();
        let slots = each(&|i| {
            format!("%s{i} = alloca i32, addrspace(5)\nstore i32 {i}, ptr addrspace(5) %s{i}\n")
        });
        let cases = each(&|i| format!("i32 {i}, label %c{i}\n"));
        let step = |i| {
            format!(
                "c{i}:\n%x{i} = load i32, ptr addrspace(5) %s{i}\n%y{i} = add i32 %x{i}, 1\nstore i32 %y{i}, ptr addrspace(5) %s{i}\nstore i32 %y{i}, ptr addrspace(1) %own\nbr label %next\n"
            )
        };
        let body = format!(
            "{slots}br label %head\nhead:\n%n = phi i32 [0, %entry], [%m, %next]\nswitch i32 %id, label %next [{cases}]\n{}next:
             %m = add i32 %n, 1\n%more = icmp ult i32 %m, 3\nbr i1 %more, label %head, label %end\nend:",
            each(&step)
        );
        run(&body, [3, 4, 5, 6]).statistics()[0].instructions
    };
    assert!([150, 1500].into_iter().all(|count| machine(count) <= 50 * count));
}
