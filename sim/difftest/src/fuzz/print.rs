//! Prints a program as LLVM IR, turning its variables into SSA values.

use std::fmt::Write;

use super::program::{
    Exit, Expr, FURTHEST_REGION, Function, Kind, MAX_GROUP, OWN_BYTES, Program, VOID,
};

/// Marks a use of a variable's value on entry to a block, until the phis are known.
const ENTRY_VALUE: char = '\u{1}';

pub fn module(program: &Program) -> String {
    let (kernel, callees) = program.functions.split_last().expect("a program has a kernel");
    let mut text = function(kernel);
    // A function only calls those before it, and itself.
    for callee in callees.iter().rev() {
        if [',', '(', '\n'].iter().any(|next| text.contains(&format!("@{}{next}", callee.name))) {
            text.insert_str(0, &function(callee));
        }
    }
    let table: Vec<String> =
        (0..32u32).map(|i| format!("i32 {}", i.wrapping_mul(0x9e37_79b9) as i32)).collect();
    let variables = [
        (
            "@lds",
            format!(
                "addrspace(3) global [{} x i8] poison",
                FURTHEST_REGION + MAX_GROUP * OWN_BYTES
            ),
        ),
        ("@mail", format!("addrspace(3) global [{MAX_GROUP} x i64] poison")),
        ("@table", format!("addrspace(4) constant [32 x i32] [{}]", table.join(", "))),
    ];
    for (name, definition) in variables {
        if text.contains(name) {
            text.insert_str(0, &format!("{name} = internal {definition}, align 16\n"));
        }
    }
    if text.contains("!fpmath") {
        text.push_str("!0 = !{float 2.5}\n");
    }
    format!("target triple = \"amdgcn-amd-amdhsa\"\n{text}")
}

struct Printer<'a> {
    function: &'a Function,
    /// Each variable's present value.
    values: Vec<String>,
    text: String,
    count: usize,
}

impl Printer<'_> {
    /// Prints what `expr` needs, and returns its value.
    fn expr(&mut self, expr: &Expr) -> String {
        let (template, args) = match &expr.kind {
            Kind::Var(index) if self.function.is_unoptimised => {
                self.count += 1;
                let _ = writeln!(
                    self.text,
                    "  %v{} = load {}, ptr addrspace(5) %s{index}",
                    self.count, expr.ty
                );
                return format!("%v{}", self.count);
            }
            Kind::Var(index) => return self.values[*index].clone(),
            Kind::Text(text) => return text.clone(),
            Kind::Op(template, args) => (template, args),
        };
        let values: Vec<String> = args.iter().map(|arg| self.expr(arg)).collect();
        self.count += 1;
        let name = format!("%v{}", self.count);
        let mut lines = template.split(';').peekable();
        while let Some(line) = lines.next() {
            self.text.push_str("  ");
            if lines.peek().is_none() && expr.ty != VOID {
                let _ = write!(self.text, "{name} = ");
            }
            let mut chars = line.trim().chars().peekable();
            while let Some(c) = chars.next() {
                if c != '$' && c != '#' {
                    self.text.push(c);
                } else if let Some(letter) = chars.next_if(char::is_ascii_lowercase) {
                    let _ = write!(self.text, "{name}{letter}");
                } else {
                    let digits =
                        std::iter::from_fn(|| chars.next_if(char::is_ascii_digit)?.to_digit(10));
                    let index = digits.fold(0, |n, digit| n * 10 + digit as usize);
                    if c == '#' {
                        let _ = write!(self.text, "{} ", args[index].ty);
                    }
                    self.text.push_str(&values[index]);
                }
            }
            self.text.push('\n');
        }
        name
    }

    /// A block's instructions, and each variable's value at its end.
    fn block(&mut self, index: usize) -> (String, Vec<String>) {
        let Function { variables, blocks, .. } = self.function;
        let slots = index * variables.len()..(index + 1) * variables.len();
        self.values = slots.map(|slot| format!("{ENTRY_VALUE}{slot}{ENTRY_VALUE}")).collect();
        for statement in &blocks[index].statements {
            let value = self.expr(&statement.value);
            match statement.target {
                Some(target) if self.function.is_unoptimised => {
                    let _ = writeln!(
                        self.text,
                        "  store {} {value}, ptr addrspace(5) %s{target}",
                        variables[target]
                    );
                }
                Some(target) => self.values[target] = value,
                None => {}
            }
        }
        // These count only on the branches that turn out to end a loop.
        let hint = |words| format!(", !llvm.loop !{{!{{}}, !{{!\"llvm.loop.unroll.{words}}}}}");
        let hint = ["disable\"", "count\", i32 2", "count\", i32 3"]
            .get(index % 11)
            .map_or(String::new(), hint);
        let exit = match &blocks[index].exit {
            Exit::Jump(target) => format!("br label %b{target}{hint}"),
            // As clang leaves a scope: each way in says where it is bound, and a switch follows.
            Exit::Branch(condition, yes, no)
                if self.function.is_unoptimised && index.is_multiple_of(2) =>
            {
                let way = |name: char, number: u8| {
                    format!(
                        "{name}{index}:\n  store i32 {number}, ptr addrspace(5) %bound\n  br label %c{index}\n"
                    )
                };
                format!(
                    "br i1 {}, label %y{index}, label %n{index}\n{}{}c{index}:\n  %d{index} = load i32, ptr addrspace(5) %bound\n  \
switch i32 %d{index}, label %b{no} [i32 2, label %b{yes}]",
                    self.expr(condition),
                    way('y', 2),
                    way('n', 0)
                )
            }
            Exit::Branch(condition, yes, no) => {
                format!("br i1 {}, label %b{yes}, label %b{no}{hint}", self.expr(condition))
            }
            Exit::Switch(value, default, cases) => {
                let case = |(n, target): &(i64, usize)| {
                    format!("    {} {n}, label %b{target}\n", value.ty)
                };
                let cases: String = cases.iter().map(case).collect();
                format!("switch {} {}, label %b{default} [\n{cases}  ]", value.ty, self.expr(value))
            }
            Exit::Return(Some(value)) => format!("ret {} {}", value.ty, self.expr(value)),
            Exit::Return(None) => "ret void".to_owned(),
        };
        (format!("{}  {exit}\n", std::mem::take(&mut self.text)), std::mem::take(&mut self.values))
    }
}

/// The slot that `value` stands for, if it is a variable's value on entry to a block.
fn slot_of(value: &str) -> Option<usize> {
    value.strip_prefix(ENTRY_VALUE)?.trim_end_matches(ENTRY_VALUE).parse().ok()
}

/// One slot for each pair of block and variable. A slot is a phi unless it is known to be less.
struct Slots(Vec<Option<String>>);

impl Slots {
    fn resolve<'a>(&'a self, mut value: &'a str) -> &'a str {
        while let Some(same) = slot_of(value).and_then(|slot| self.0[slot].as_ref()) {
            value = same;
        }
        value
    }

    /// Spells out the slots in `text`, and adds those that are phis to `needed`.
    fn fill(&self, text: &str, needed: &mut Vec<usize>) -> String {
        let piece = |(index, piece): (usize, &str)| {
            if index % 2 == 0 {
                return piece.to_owned();
            }
            let marked = format!("{ENTRY_VALUE}{piece}{ENTRY_VALUE}");
            let value = self.resolve(&marked);
            needed.extend(slot_of(value));
            slot_of(value).map_or(value.to_owned(), |slot| format!("%p{slot}"))
        };
        text.split(ENTRY_VALUE).enumerate().map(piece).collect()
    }
}

/// The blocks that can be reached, in the order of their indices.
pub fn reachable(function: &Function) -> Vec<usize> {
    let (mut seen, mut stack) = (vec![false; function.blocks.len()], vec![0]);
    while let Some(index) = stack.pop() {
        if !std::mem::replace(&mut seen[index], true) {
            stack.extend(function.blocks[index].exit.targets());
        }
    }
    (0..seen.len()).filter(|&index| seen[index]).collect()
}

fn function(function: &Function) -> String {
    let (order, count, width) =
        (reachable(function), function.blocks.len(), function.variables.len());
    let mut printer = Printer { function, values: Vec::new(), text: String::new(), count: 0 };
    let (mut printed, mut sources) = (vec![Default::default(); count], vec![Vec::new(); count]);
    for &index in &order {
        printed[index] = printer.block(index);
        function.blocks[index]
            .exit
            .targets()
            .into_iter()
            .for_each(|target| sources[target].push(index));
    }

    let mut slots = Slots(vec![None; count * width]);
    for (slot, &ty) in function.variables.iter().enumerate() {
        slots.0[slot] = Some(printer.expr(&Expr::zero(ty)));
    }
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for slot in order.iter().flat_map(|index| index * width..(index + 1) * width) {
            if slots.0[slot].is_some() {
                continue;
            }
            let incoming = sources[slot / width]
                .iter()
                .map(|&from| slots.resolve(&printed[from].1[slot % width]));
            let mut others = incoming.filter(|value| slot_of(value) != Some(slot));
            if let Some(only) = others.next().filter(|first| others.all(|other| other == *first)) {
                (slots.0[slot], changed) = (Some(only.to_owned()), true);
            }
        }
    }

    let (mut needed, mut phis) = (Vec::new(), vec![None; count * width]);
    let bodies: Vec<String> =
        printed.iter().map(|block| slots.fill(&block.0, &mut needed)).collect();
    while let Some(slot) = needed.pop() {
        if phis[slot].is_none() {
            let entry = |&from: &usize| {
                format!("[ {}, %b{from} ]", slots.fill(&printed[from].1[slot % width], &mut needed))
            };
            let entries: Vec<String> = sources[slot / width].iter().map(entry).collect();
            phis[slot] = Some(format!(
                "  %p{slot} = phi {} {}\n",
                function.variables[slot % width],
                entries.join(", ")
            ));
        }
    }
    let mut text = format!("\n{} {} {{\n", function.header, function.attributes.join(" "));
    if function.is_unoptimised {
        text += "  %bound = alloca i32, addrspace(5)\n";
        for (index, ty) in function.variables.iter().enumerate() {
            let _ = writeln!(
                text,
                "  %s{index} = alloca {ty}, addrspace(5)\n  store {ty} zeroinitializer, ptr addrspace(5) %s{index}"
            );
        }
        text += "  br label %b0\n";
    }
    for index in order {
        let _ = writeln!(text, "b{index}:");
        text.extend(phis[index * width..(index + 1) * width].iter().flatten().map(String::as_str));
        text.push_str(&bodies[index]);
    }
    text + "}\n"
}
