//! Modules that grow in one direction each. A shape takes the number of its repeating parts.

pub type Shape = fn(usize) -> String;

pub const SHAPES: [(&str, Shape); 7] = [
    ("straight-line", straight_line),
    ("blocks", blocks),
    ("loop-depth", loop_depth),
    ("loop-exits", loop_exits),
    ("switch-cases", switch_cases),
    ("live-values", live_values),
    ("functions", functions),
];

fn each(count: usize, part: impl Fn(usize, usize) -> String) -> String {
    (0..count).map(|n| part(n, n + 1) + "\n").collect()
}

/// `body` starts from `%a0`, which is divergent, and `%b0`, which is not.
fn kernel(body: String, result: String) -> String {
    format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %table, i32 %b0) {{
        entry:
          %a0 = call i32 @llvm.amdgcn.workitem.id.x()
          %own = getelementptr inbounds i32, ptr addrspace(1) %table, i32 %a0
          {body}
          store i32 {result}, ptr addrspace(1) %own
          ret void
        }}"
    )
}

/// One round of a hash with a look-up, from `%a{n}` to `%mixed{n}`.
fn round(n: usize) -> String {
    let (constant, rotation) = (n * 40_503 % 1_000_003 + 77, n % 31 + 1);
    format!(
        "%low{n} = and i32 %a{n}, 255
         %place{n} = getelementptr inbounds i32, ptr addrspace(1) %table, i32 %low{n}
         %entry{n} = load i32, ptr addrspace(1) %place{n}
         %sum{n} = add i32 %entry{n}, {constant}
         %turned{n} = call i32 @llvm.fshl.i32(i32 %sum{n}, i32 %sum{n}, i32 {rotation})
         %mixed{n} = xor i32 %turned{n}, %a{n}"
    )
}

fn straight_line(count: usize) -> String {
    let part = |n, next| {
        let store = format!("store i32 %sum{n}, ptr addrspace(1) %place{n}");
        let store = if n % 4 == 0 { &store } else { "" };
        format!("{}\n{store}\n%a{next} = sub i32 %mixed{n}, %b0", round(n))
    };
    kernel(each(count, part), format!("%a{count}"))
}

/// Branches round a store, by turns divergent and uniform.
fn blocks(count: usize) -> String {
    let part = |n, next| {
        let tested = if n % 2 == 0 { format!("%a{n}") } else { "%b0".to_owned() };
        format!(
            "br label %test{n}
             test{n}:
             %taken{n} = icmp ugt i32 {tested}, {n}
             br i1 %taken{n}, label %then{n}, label %join{n}
             then{n}:
             {}
             store i32 %sum{n}, ptr addrspace(1) %place{n}
             br label %join{n}
             join{n}:
             %a{next} = phi i32 [ %a{n}, %test{n} ], [ %mixed{n}, %then{n} ]",
            round(n)
        )
    };
    kernel(each(count, part), format!("%a{count}"))
}

/// One nest of loops, each with a counter. Lanes leave every one at different times.
fn loop_depth(count: usize) -> String {
    let enter = |n, next| {
        let outer = if n == 0 { "entry".to_owned() } else { format!("loop{}", n - 1) };
        format!(
            "br label %loop{n}
             loop{n}:
             %i{n} = phi i32 [ 0, %{outer} ], [ %next{n}, %latch{n} ]
             {}
             %a{next} = add i32 %mixed{n}, %i{n}",
            round(n)
        )
    };
    let leave = |step: usize, _| {
        let n = count - 1 - step;
        format!(
            "br label %latch{n}
             latch{n}:
             %next{n} = add i32 %i{n}, 1
             %again{n} = icmp ult i32 %next{n}, %a0
             br i1 %again{n}, label %loop{n}, label %after{n}
             after{n}:"
        )
    };
    let middle = format!("store i32 %a{count}, ptr addrspace(1) %own\n");
    kernel(each(count, enter) + &middle + &each(count, leave), format!("%a{count}"))
}

/// One loop, with divergent exits to blocks of their own.
fn loop_exits(count: usize) -> String {
    let part = |n, next| {
        format!(
            "{}
             %a{next} = add i32 %mixed{n}, %i
             %found{n} = icmp eq i32 %sum{n}, %b0
             br i1 %found{n}, label %exit{n}, label %step{next}
             exit{n}:
             store i32 %i, ptr addrspace(1) %place{n}
             br label %end
             step{next}:",
            round(n)
        )
    };
    let results = each(count, |n, _| format!(", [ %mixed{n}, %exit{n} ]"));
    let body = format!(
        "br label %loop
         loop:
         %i = phi i32 [ 0, %entry ], [ %next, %step{count} ]
         {}
         %next = add i32 %i, 1
         %again = icmp ult i32 %next, %b0
         br i1 %again, label %loop, label %end
         end:
         %result = phi i32 [ %a{count}, %step{count} ]{results}",
        each(count, part)
    );
    kernel(body, "%result".into())
}

fn switch_cases(count: usize) -> String {
    let cases = each(count, |n, _| format!("i32 {}, label %case{n}", 3 * n));
    let arm = |_, n| {
        let case = n - 1;
        format!("case{case}:\n%a{n} = add i32 %key, {n}\n{}\nbr label %end", round(n))
    };
    let results = each(count, |case, n| format!(", [ %mixed{n}, %case{case} ]"));
    let body = format!(
        "%key = load i32, ptr addrspace(1) %own
         switch i32 %key, label %end [ {cases} ]
         {}
         end:
         %result = phi i32 [ %b0, %entry ]{results}",
        each(count, arm)
    );
    kernel(body, "%result".into())
}

/// Every value is made before any is used. At full size they nearly fill a work-item's scratch.
fn live_values(count: usize) -> String {
    let make = |n, next| format!("{}\n%a{next} = sub i32 %mixed{n}, %b0", round(n));
    let spend = |n, next| {
        format!(
            "%product{n} = mul i32 %total{n}, %entry{n}
             %shifted{n} = lshr i32 %total{n}, 7
             %folded{n} = xor i32 %product{n}, %shifted{n}
             %total{next} = add i32 %folded{n}, %b0"
        )
    };
    let middle = format!("%total0 = add i32 %a{count}, 1\n");
    kernel(each(count, make) + &middle + &each(count, spend), format!("%total{count}"))
}

/// A chain of calls, with a kernel entering it at every fourth link.
fn functions(count: usize) -> String {
    let part = |n: usize, next| {
        let function = format!(
            "define internal i32 @f{next}(ptr addrspace(1) %table, i32 %a{n}) {{
               {}
               %inner = call i32 @f{n}(ptr addrspace(1) %table, i32 %mixed{n})
               %result = add i32 %inner, %sum{n}
               ret i32 %result
             }}\n",
            round(n)
        );
        let call = format!("%result = call i32 @f{next}(ptr addrspace(1) %table, i32 %a0)");
        let kernel = kernel(call, "%result".into()).replace("@k(", &format!("@k{n}("));
        function + if n.is_multiple_of(4) { &kernel } else { "" }
    };
    each(count, part) + "define internal i32 @f0(ptr addrspace(1) %p, i32 %a) { ret i32 %a }"
}
