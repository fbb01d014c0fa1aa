//! Seeded programs of tangled control flow under register pressure, run in the emulator and
//! compared with a lane-by-lane evaluation. `TANGLES=FIRST..END` picks other seeds.

use std::fmt::Write;

use egisel::Options;

use crate::support::{Folder, compile_with};

const LANES: u32 = 70;
const FLAGS: usize = 3;
const ARGUMENT: u32 = 0x9e37_79b9;

#[derive(Clone, Copy)]
enum Statement {
    Set(usize, u32),
    Copy(usize, usize),
    Mix(usize, usize, usize),
    Select(usize, usize, usize),
    /// Passes this many variables to a function that is not inlined.
    Call(usize, usize),
    Count(usize),
    SetFlag(usize, bool),
    /// Whether a variable has a bit set.
    Test(usize, usize, u32),
    Below(usize, usize, usize),
    Either(usize, usize),
}

#[derive(Clone, Copy)]
enum Exit {
    Jump(usize),
    Branch(usize, usize, usize),
    Return,
}

struct Tangle {
    state: u64,
    /// Variables below this start uniform, and are computed only from each other.
    uniform: usize,
    data: usize,
    /// With the loops' counters and limits.
    variables: usize,
    /// Of 8: how often a condition is divergent.
    divergence: usize,
    call_words: usize,
    blocks: Vec<(Vec<Statement>, Exit)>,
}

impl Tangle {
    fn new(seed: u64) -> Tangle {
        let mut tangle = Tangle {
            state: seed,
            uniform: 0,
            data: 0,
            variables: 0,
            divergence: 0,
            call_words: 0,
            blocks: Vec::new(),
        };
        tangle.uniform = [2, 3, 6, 60][tangle.below(4)];
        tangle.data = tangle.uniform + [2, 4, 8, 30][tangle.below(4)];
        tangle.variables = tangle.data;
        tangle.divergence = [1, 3, 4, 7][tangle.below(4)];
        tangle.call_words = [0, 0, 0, 0, 3, 36][tangle.below(6)];
        let (entry, end) = (tangle.block(), tangle.block());
        tangle.region(entry, end, &mut vec![end], 4);
        tangle
    }

    fn below(&mut self, limit: usize) -> usize {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.state ^ self.state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        ((mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb) >> 33) as usize % limit
    }

    fn block(&mut self) -> usize {
        self.blocks.push((Vec::new(), Exit::Return));
        self.blocks.len() - 1
    }

    fn statements(&mut self, block: usize) {
        for _ in 0..self.below(3) * self.below(self.data / 4 + 3) {
            let to = self.below(self.data);
            let among = if to < self.uniform { self.uniform } else { self.data };
            let (a, b, flag) = (self.below(among), self.below(among), self.below(FLAGS));
            let statement = match self.below(12) {
                0 | 1 => Statement::Set(to, self.below(200) as u32),
                2 | 3 => Statement::Copy(to, a),
                4 if to >= self.uniform => Statement::Select(to, flag, a),
                5 if to >= self.uniform && self.call_words > 0 => Statement::Call(to, a),
                6 => Statement::SetFlag(flag, self.below(2) == 0),
                7 => Statement::Below(flag, a, b),
                8 => Statement::Either(flag, self.below(FLAGS)),
                _ => Statement::Mix(to, a, b),
            };
            self.blocks[block].0.push(statement);
        }
    }

    fn tested(&mut self) -> usize {
        let is_divergent = self.below(8) < self.divergence;
        if is_divergent {
            self.uniform + self.below(self.data - self.uniform)
        } else {
            self.below(self.uniform)
        }
    }

    fn branch(&mut self, block: usize, then: usize, otherwise: usize) {
        let flag = self.below(FLAGS);
        if self.below(5) > 0 {
            let test = Statement::Test(flag, self.tested(), 1 << self.below(6));
            self.blocks[block].0.push(test);
        }
        self.blocks[block].1 = Exit::Branch(flag, then, otherwise);
    }

    /// Fills `from` with code that goes on to `to`, or escapes to any of `escapes`.
    fn region(&mut self, from: usize, to: usize, escapes: &mut Vec<usize>, depth: u32) {
        self.statements(from);
        let Some(depth) = depth.checked_sub(1) else { return self.blocks[from].1 = Exit::Jump(to) };
        let (first, second) = (self.block(), self.block());
        let escape = escapes[self.below(escapes.len())];
        escapes.push(to);
        match self.below(7) {
            0 => {
                self.branch(from, first, second);
                self.region(first, to, escapes, depth);
                self.region(second, to, escapes, depth);
            }
            kind @ (1 | 2) => {
                let (then, otherwise) = if kind == 1 { (first, second) } else { (second, first) };
                self.branch(from, then, otherwise);
                escapes.push(second);
                self.region(first, second, escapes, depth);
                escapes.pop();
                self.region(second, to, escapes, depth);
            }
            kind @ (3 | 4) => {
                self.branch(from, first, second);
                self.region(
                    first,
                    escape,
                    &mut vec![escape],
                    if kind == 3 { 0 } else { depth / 2 },
                );
                self.region(
                    second,
                    to,
                    escapes,
                    depth + u32::from(kind == 3 && self.blocks.len() < 40),
                );
            }
            _ => {
                let (latch, counter, limit) = (self.block(), self.variables, self.variables + 1);
                self.variables += 2;
                let (bound, flag) = (self.tested(), self.below(FLAGS));
                self.blocks[from]
                    .0
                    .extend([Statement::Set(counter, 0), Statement::Copy(limit, bound)]);
                self.blocks[from].1 = Exit::Jump(first);
                escapes.extend([second, latch]);
                self.region(first, latch, escapes, depth);
                escapes.truncate(escapes.len() - 2);
                self.blocks[latch] = (
                    vec![Statement::Count(counter), Statement::Below(flag, counter, limit)],
                    Exit::Branch(flag, first, second),
                );
                self.region(second, to, escapes, depth.min(2));
            }
        }
        escapes.pop();
    }

    fn start(&self, variable: usize, lane: u32) -> u32 {
        (if variable < self.uniform { ARGUMENT } else { lane })
            .wrapping_mul(2 * variable as u32 + 1)
            ^ variable as u32
    }

    fn evaluate(&self, lane: u32) -> u32 {
        let mut x: Vec<u32> =
            (0..self.variables).map(|variable| self.start(variable, lane)).collect();
        let (mut flags, mut at) = ([false; FLAGS], 0);
        let digest =
            |words: &mut dyn Iterator<Item = u32>| words.fold(0, |sum, word| mix(word, sum));
        loop {
            for &statement in &self.blocks[at].0 {
                match statement {
                    Statement::Set(to, value) => x[to] = value,
                    Statement::Copy(to, a) => x[to] = x[a],
                    Statement::Mix(to, a, b) => x[to] = mix(x[a], x[b]),
                    Statement::Select(to, flag, a) => x[to] = x[if flags[flag] { a } else { to }],
                    Statement::Call(to, a) => {
                        x[to] = digest(&mut (0..self.call_words).map(|i| x[(a + i) % self.data]))
                    }
                    Statement::Count(to) => x[to] += 1,
                    Statement::SetFlag(flag, value) => flags[flag] = value,
                    Statement::Test(flag, a, bit) => flags[flag] = x[a] & bit != 0,
                    Statement::Below(flag, a, b) => flags[flag] = x[a] & 7 < x[b] & 3,
                    Statement::Either(flag, other) => flags[flag] = !flags[flag] | flags[other],
                }
            }
            at = match self.blocks[at].1 {
                Exit::Jump(to) => to,
                Exit::Branch(flag, then, otherwise) => [otherwise, then][usize::from(flags[flag])],
                Exit::Return => {
                    return digest(&mut x[..self.data].iter().copied().chain(flags.map(u32::from)));
                }
            };
        }
    }

    fn ir(&self, waves: u32) -> String {
        let mut out = Text::default();
        let parameters: Vec<String> = (0..self.call_words).map(|i| format!("%p{i}")).collect();
        out.line(format!("define internal i32 @digest({}) noinline #0 {{", typed(&parameters)));
        let sum = out.digest(&parameters);
        out.line(format!("ret i32 {sum}\n}}\ndefine amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %argument) #0 {{"));
        (0..self.variables).for_each(|i| out.line(format!("%x{i} = alloca i32, addrspace(5)")));
        (0..FLAGS).for_each(|i| {
            out.line(format!(
                "%f{i} = alloca i1, addrspace(5)\nstore i1 false, ptr addrspace(5) %f{i}"
            ))
        });
        out.line("%lane = call i32 @llvm.amdgcn.workitem.id.x()".into());
        for i in 0..self.variables {
            let scaled = out.value(format!(
                "mul i32 {}, {}",
                if i < self.uniform { "%argument" } else { "%lane" },
                2 * i + 1
            ));
            out.set(i, format!("xor i32 {scaled}, {i}"));
        }
        out.line("br label %b0".into());
        for (index, (statements, exit)) in self.blocks.iter().enumerate() {
            out.line(format!("b{index}:"));
            statements.iter().for_each(|&statement| self.statement(&mut out, statement));
            let last = match *exit {
                Exit::Jump(to) => format!("br label %b{to}"),
                Exit::Branch(flag, then, otherwise) => {
                    format!("br i1 {}, label %b{then}, label %b{otherwise}", out.flag(flag))
                }
                Exit::Return => {
                    let mut words: Vec<String> = (0..self.data).map(|i| out.get(i)).collect();
                    for flag in 0..FLAGS {
                        let flag = out.flag(flag);
                        words.push(out.value(format!("zext i1 {flag} to i32")));
                    }
                    let (sum, at) = (
                        out.digest(&words),
                        out.value("getelementptr i32, ptr addrspace(1) %out, i32 %lane".into()),
                    );
                    format!("store i32 {sum}, ptr addrspace(1) {at}\nret void")
                }
            };
            out.line(last);
        }
        let attributes =
            format!(r#""amdgpu-flat-work-group-size"="1,256" "amdgpu-waves-per-eu"="{waves}""#);
        format!(
            "target triple = \"amdgcn-amd-amdhsa\"\n{}}}\ndeclare i32 @llvm.amdgcn.workitem.id.x()\nattributes #0 = {{ {attributes} }}\n",
            out.text
        )
    }

    fn statement(&self, out: &mut Text, statement: Statement) {
        let (to, expression) = match statement {
            Statement::Set(to, value) => (to, format!("add i32 {value}, 0")),
            Statement::Copy(to, a) => (to, format!("load i32, ptr addrspace(5) %x{a}")),
            Statement::Mix(to, a, b) => {
                let (a, b) = (out.get(a), out.get(b));
                (to, out.mix(&a, &b))
            }
            Statement::Select(to, flag, a) => (
                to,
                format!("select i1 {}, i32 {}, i32 {}", out.flag(flag), out.get(a), out.get(to)),
            ),
            Statement::Call(to, a) => {
                let words: Vec<String> =
                    (0..self.call_words).map(|i| out.get((a + i) % self.data)).collect();
                (to, format!("call i32 @digest({})", typed(&words)))
            }
            Statement::Count(to) => (to, format!("add i32 {}, 1", out.get(to))),
            Statement::SetFlag(flag, value) => {
                return out.line(format!("store i1 {value}, ptr addrspace(5) %f{flag}"));
            }
            Statement::Test(flag, a, bit) => {
                let bit = out.masked(a, bit);
                return out.set_flag(flag, format!("icmp ne i32 {bit}, 0"));
            }
            Statement::Below(flag, a, b) => {
                let (a, b) = (out.masked(a, 7), out.masked(b, 3));
                return out.set_flag(flag, format!("icmp ult i32 {a}, {b}"));
            }
            Statement::Either(flag, other) => {
                let (own, other) = (out.flag(flag), out.flag(other));
                return out.set_flag(flag, format!("select i1 {own}, i1 {other}, i1 true"));
            }
        };
        out.set(to, expression);
    }
}

fn mix(a: u32, b: u32) -> u32 {
    (a >> 1 ^ b).wrapping_add(a)
}

fn typed(words: &[String]) -> String {
    words.iter().map(|word| format!("i32 {word}")).collect::<Vec<_>>().join(", ")
}

#[derive(Default)]
struct Text {
    text: String,
    values: u32,
}

impl Text {
    fn line(&mut self, line: String) {
        writeln!(self.text, "{line}").unwrap();
    }

    fn value(&mut self, expression: String) -> String {
        self.values += 1;
        self.line(format!("%v{} = {expression}", self.values));
        format!("%v{}", self.values)
    }

    fn get(&mut self, variable: usize) -> String {
        self.value(format!("load i32, ptr addrspace(5) %x{variable}"))
    }

    fn masked(&mut self, variable: usize, mask: u32) -> String {
        let value = self.get(variable);
        self.value(format!("and i32 {value}, {mask}"))
    }

    fn flag(&mut self, flag: usize) -> String {
        self.value(format!("load i1, ptr addrspace(5) %f{flag}"))
    }

    fn set(&mut self, variable: usize, expression: String) {
        let value = self.value(expression);
        self.line(format!("store i32 {value}, ptr addrspace(5) %x{variable}"));
    }

    fn set_flag(&mut self, flag: usize, expression: String) {
        let value = self.value(expression);
        self.line(format!("store i1 {value}, ptr addrspace(5) %f{flag}"));
    }

    fn mix(&mut self, a: &str, b: &str) -> String {
        let half = self.value(format!("lshr i32 {a}, 1"));
        format!("add i32 {}, {a}", self.value(format!("xor i32 {half}, {b}")))
    }

    fn digest(&mut self, words: &[String]) -> String {
        words.iter().fold("0".into(), |sum, word| {
            let mixed = self.mix(word, &sum);
            self.value(mixed)
        })
    }
}

#[test]
fn tangled_control_flow_gives_each_lane_its_own_result() {
    let seeds = std::env::var("TANGLES").unwrap_or("0..120".into());
    let (first, end) = seeds.split_once("..").expect("TANGLES=FIRST..END");
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let tangle = Tangle::new(seed);
        let ir = tangle.ir(if seed % 2 == 0 { 10 } else { 1 });
        let expected: Vec<u32> = (0..LANES).map(|lane| tangle.evaluate(lane)).collect();
        let launches = format!(
            r#"[{{"name": "seed {seed}", "kernel": "k", "grid": [{LANES},1,1], "workgroup": [{LANES},1,1], "args":
                [{{"buffer": "u32", "len": {LANES}, "expect": {expected:?}}}, {{"value": "u32", "data": [{ARGUMENT}]}}]}}]"#
        );
        let options = Options {
            level: if seed % 5 == 0 { 0 } else { 3 },
            check_passes: true,
            ..Options::new(crate::support::FAMILIES[seed as usize / 2 % 8])
        };
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            Folder::new().launch(&compile_with(&ir, &options), &launches)
        }));
        if outcome.is_err() {
            let kept = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("tangle.ll");
            std::fs::write(&kept, &ir)
                .and_then(|()| std::fs::write(kept.with_extension("json"), &launches))
                .unwrap();
            panic!("seed {seed} fails; its program is in {}", kept.display());
        }
    }
}

#[test]
fn a_phi_that_is_undefined_on_one_edge_needs_no_register_there() {
    let ir = "define amdgpu_kernel void @k(i32 %a) {
        entry:
          %negative = icmp slt i32 %a, 0
          br i1 %negative, label %second, label %first
        first:
          %p = phi i1 [ false, %entry ], [ %q, %second ]
          br label %second
        second:
          %q = phi i1 [ %p, %first ], [ false, %entry ]
          br i1 %q, label %first, label %done
        done:
          ret void
        }";
    let program = compile_with(ir, &Options { check_passes: true, ..Options::new("gfx900") });
    let launches = r#"[{"name": "ends", "kernel": "k", "grid": [1,1,1], "workgroup": [1,1,1],
                        "args": [{"value": "i32", "data": [-1]}]}]"#;
    Folder::new().launch(&program, launches);
}
