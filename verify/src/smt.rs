//! Writes a claim as an SMT-LIB formula that is satisfiable if the claim can be broken.
//!
//! Solvers are slow on float arithmetic, multiplication and division, and most rules only move such
//! operations about. So a claim is first written with them as unknown functions, wrapped in a few
//! identities that they are sure to obey. A proof of that is a proof of the claim.

use std::collections::BTreeSet;
use std::fmt::Write;

use egisel_rule_lang::expr::{Node, Prim, Program, float, mask};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Abstract,
    /// Everything that SMT-LIB can express.
    Exact,
}

/// The declarations and the assertion for a program whose last node is true for a counterexample.
/// Input `i` is named `x{i}`.
pub fn formula(program: &Program, detail: Detail) -> String {
    let mut writer =
        Writer { nodes: &program.nodes, detail, declarations: BTreeSet::new(), fact: None };
    let (mut body, mut depth) = (String::new(), 0);
    for (index, node) in program.nodes.iter().enumerate() {
        let term = writer.term(node, index);
        if let Some(fact) = writer.fact.take() {
            write!(body, "(and {fact} ").expect("a string takes any text");
            depth += 1;
        }
        writeln!(body, "(let ((n{index} {term}))").expect("a string takes any text");
        depth += 1;
    }
    let declarations: String = writer.declarations.into_iter().collect();
    format!(
        "{declarations}(assert {body}(= n{} #b1){})",
        program.nodes.len() - 1,
        ")".repeat(depth)
    )
}

struct Writer<'a> {
    nodes: &'a [Node],
    detail: Detail,
    declarations: BTreeSet<String>,
    /// What must be asserted for the last term to have its meaning.
    fact: Option<String>,
}

fn number(value: u64, width: u8) -> String {
    format!("(_ bv{} {width})", value & mask(width))
}

fn bit(condition: String) -> String {
    format!("(ite {condition} #b1 #b0)")
}

fn extract(high: u8, low: u8, term: &str) -> String {
    format!("((_ extract {high} {low}) {term})")
}

fn extend(kind: &str, by: u8, term: &str) -> String {
    if by == 0 { term.to_owned() } else { format!("((_ {kind}_extend {by}) {term})") }
}

fn sign(term: &str, width: u8) -> String {
    extract(width - 1, width - 1, term)
}

fn size(term: &str, width: u8) -> String {
    format!("(concat #b0 {})", extract(width - 2, 0, term))
}

fn is_nan(term: &str, width: u8) -> String {
    format!("(bvugt {} {})", size(term, width), number(float::infinity(width), width))
}

/// The smaller and then the larger, so that a function of them commutes.
fn sorted(a: &str, b: &str) -> [String; 2] {
    [format!("(ite (bvult {a} {b}) {a} {b})"), format!("(ite (bvult {a} {b}) {b} {a})")]
}

fn to_fp(width: u8) -> String {
    let digits = float::fraction_bits(width) + 1;
    format!("(_ to_fp {} {digits})", width - digits)
}

fn compare_floats(prim: Prim, a: &str, b: &str, width: u8) -> String {
    let rank = |term: &str| {
        let size = size(term, width);
        format!("(ite (= {} #b1) (bvneg {size}) {size})", sign(term, width))
    };
    let relation = match prim {
        Prim::FEq => "=",
        Prim::FLt => "bvslt",
        _ => "bvsle",
    };
    let (nan_a, nan_b) = (is_nan(a, width), is_nan(b, width));
    bit(format!("(and (not {nan_a}) (not {nan_b}) ({relation} {} {}))", rank(a), rank(b)))
}

impl Writer<'_> {
    fn function(&mut self, name: &str, args: &[(&str, u8)], width: u8) -> String {
        let sorts: Vec<_> = args.iter().map(|(_, width)| format!("(_ BitVec {width})")).collect();
        self.declarations
            .insert(format!("(declare-fun {name} ({}) (_ BitVec {width}))\n", sorts.join(" ")));
        let args: String = args.iter().map(|(term, _)| format!(" {term}")).collect();
        if args.is_empty() { name.to_owned() } else { format!("({name}{args})") }
    }

    fn term(&mut self, node: &Node, index: usize) -> String {
        use Prim::*;
        let [a, b, c] = node.args.map(|arg| format!("n{arg}"));
        let (width, from) = (node.width, node.operand_width());
        let binary = |name: &str| format!("({name} {a} {b})");
        let choose = |relation: &str| format!("(ite ({relation} {a} {b}) {a} {b})");
        let is_set = |place: u8| format!("(= {} #b1)", extract(place, place, &a));
        let count = |places: &mut dyn Iterator<Item = (u8, u8)>| {
            places.fold(number(width.into(), width), |otherwise, (place, count)| {
                format!("(ite {} {} {otherwise})", is_set(place), number(count.into(), width))
            })
        };
        let varies = node.operands().iter().all(|&arg| self.nodes[arg as usize].prim != Const);
        match node.prim {
            Const => number(node.value, width),
            Input => self.function(&format!("x{}", node.value), &[], width),
            Not => format!("(bvnot {a})"),
            Zext => extend("zero", width - from, &a),
            Sext => extend("sign", width - from, &a),
            Trunc => extract(width - 1, 0, &a),
            Popcount => (0..width).fold(number(0, width), |sum, place| {
                format!("(bvadd {sum} {})", extend("zero", width - 1, &extract(place, place, &a)))
            }),
            Clz => count(&mut (0..width).map(|place| (place, width - 1 - place))),
            Ctz => count(&mut (0..width).rev().map(|place| (place, place))),
            Reverse => (1..width).fold(extract(0, 0, &a), |high, place| {
                format!("(concat {high} {})", extract(place, place, &a))
            }),
            Mul | UMulH | SMulH
                if self.detail == Detail::Abstract && varies && matches!(width, 32 | 64) =>
            {
                self.abstract_product(node.prim, &a, &b, width)
            }
            UDiv | URem | SDiv | SRem
                if self.detail == Detail::Abstract && varies && matches!(width, 32 | 64) =>
            {
                self.abstract_division(node.prim, &a, &b, width)
            }
            Add => binary("bvadd"),
            Sub => binary("bvsub"),
            Mul => binary("bvmul"),
            UMulH | SMulH => {
                let kind = if node.prim == UMulH { "zero" } else { "sign" };
                let product =
                    format!("(bvmul {} {})", extend(kind, width, &a), extend(kind, width, &b));
                extract(2 * width - 1, width, &product)
            }
            UDiv => binary("bvudiv"),
            SDiv => binary("bvsdiv"),
            URem => binary("bvurem"),
            SRem => binary("bvsrem"),
            And => binary("bvand"),
            Or => binary("bvor"),
            Xor => binary("bvxor"),
            Shl | LShr | AShr => {
                let amount = self.nodes[node.args[1] as usize].width;
                let common = width.max(amount);
                let value =
                    extend(if node.prim == AShr { "sign" } else { "zero" }, common - width, &a);
                let name = match node.prim {
                    Shl => "bvshl",
                    LShr => "bvlshr",
                    _ => "bvashr",
                };
                extract(
                    width - 1,
                    0,
                    &format!("({name} {value} {})", extend("zero", common - amount, &b)),
                )
            }
            Eq => bit(binary("=")),
            ULt => bit(binary("bvult")),
            SLt => bit(binary("bvslt")),
            UMin => choose("bvult"),
            UMax => choose("bvugt"),
            SMin => choose("bvslt"),
            SMax => choose("bvsgt"),
            If => format!("(ite (= {a} #b1) {b} {c})"),
            FNeg => format!("(bvxor {a} {})", number(float::sign_bit(width), width)),
            FAbs => size(&a, width),
            IsNan => bit(is_nan(&a, from)),
            Flush => {
                let least = number(2 * float::quiet_bit(width), width);
                format!(
                    "(ite (bvult {} {least}) (bvand {a} {}) {a})",
                    size(&a, width),
                    number(float::sign_bit(width), width)
                )
            }
            FEq | FLt | FLe => compare_floats(node.prim, &a, &b, from),
            _ => {
                let exact =
                    if self.detail == Detail::Exact { self.exact_float(node, index) } else { None };
                exact.unwrap_or_else(|| self.abstract_float(node))
            }
        }
    }

    /// The full product of two words: unknown, but commutative, and right for 0, 1 and all ones.
    fn word_product(&mut self, a: &str, b: &str) -> String {
        let [low, high] = sorted(a, b);
        let unknown = self.function("product", &[("p", 32), ("q", 32)], 64);
        let (zero, ones) = (number(0, 32), number(u64::MAX, 32));
        let by_ones = format!("(bvsub (concat p {zero}) (concat {zero} p))");
        let by_small = format!("(concat {zero} (ite (= p {zero}) {zero} q))");
        format!(
            "(let ((p {low}) (q {high})) (ite (bvult p {}) {by_small} (ite (= q {ones}) {by_ones} {unknown})))",
            number(2, 32)
        )
    }

    /// Long multiplication in words.
    fn abstract_product(&mut self, prim: Prim, a: &str, b: &str, width: u8) -> String {
        let mut full = number(0, width);
        full = format!("(concat {full} {full})");
        for i in (0..width).step_by(32) {
            for j in (0..width).step_by(32) {
                let part = self.word_product(&extract(i + 31, i, a), &extract(j + 31, j, b));
                let part = extend("zero", 2 * width - 64, &part);
                full = format!("(bvadd {full} (bvshl {part} (_ bv{} {})))", i + j, 2 * width);
            }
        }
        let high = extract(2 * width - 1, width, &full);
        let if_negative =
            |x: &str, y: &str| format!("(ite (= {} #b1) {y} {})", sign(x, width), number(0, width));
        match prim {
            Prim::Mul => extract(width - 1, 0, &full),
            Prim::UMulH => high,
            _ => format!("(bvsub (bvsub {high} {}) {})", if_negative(a, b), if_negative(b, a)),
        }
    }

    /// The magnitudes' quotient is unknown, but is no larger than the dividend.
    fn abstract_division(&mut self, prim: Prim, a: &str, b: &str, width: u8) -> String {
        let negated_if =
            |bit: &str, term: &str| format!("(ite (= {bit} #b1) (bvneg {term}) {term})");
        let signed = matches!(prim, Prim::SDiv | Prim::SRem);
        let [sign_a, sign_b] =
            [a, b].map(|term| if signed { sign(term, width) } else { "#b0".to_owned() });
        let wide = ["u", "v"].map(|name| extend("zero", 64 - width, name));
        let unknown = self.function("quotient", &[(&wide[0], 64), (&wide[1], 64)], 64);
        let bounded = extract(width - 1, 0, &sorted(&unknown, &wide[0])[0]);
        let quotient =
            format!("(ite (= v {}) {} {bounded})", number(0, width), number(u64::MAX, width));
        let result = match prim {
            Prim::UDiv | Prim::SDiv => negated_if(&format!("(bvxor {sign_a} {sign_b})"), "w"),
            _ => negated_if(
                &sign_a,
                &format!("(bvsub u {})", self.abstract_product(Prim::Mul, "w", "v", width)),
            ),
        };
        let (u, v) = (negated_if(&sign_a, a), negated_if(&sign_b, b));
        format!("(let ((u {u}) (v {v})) (let ((w {quotient})) {result}))")
    }

    /// An unknown function that keeps the symmetries of the operation, and its one NaN.
    fn abstract_float(&mut self, node: &Node) -> String {
        use Prim::*;
        let [a, mut b, c] = node.args.map(|arg| format!("n{arg}"));
        let (width, from) = (node.width, node.operand_width());
        let prim = if node.prim == FSub { FAdd } else { node.prim };
        if node.prim == FSub {
            b = format!("(bvxor {b} {})", number(float::sign_bit(width), width));
        }
        let name = format!("{prim:?}_{}_{width}", node.value);
        let product_sign = || format!("(bvxor {} {})", sign(&a, from), sign(&b, from));
        let (args, result_sign): (Vec<String>, _) = match prim {
            FAdd => (sorted(&a, &b).into(), None),
            FMul => (sorted(&size(&a, from), &size(&b, from)).into(), Some(product_sign())),
            FDiv => (vec![size(&a, from), size(&b, from)], Some(product_sign())),
            FConvert | FConvertTowardZero | FTrunc | FRint => {
                (vec![size(&a, from)], Some(sign(&a, from)))
            }
            CosTurns => (vec![size(&a, from)], None),
            Fma | FmaScaled => {
                let [low, high] = sorted(&size(&a, from), &size(&b, from));
                // Zero times any finite number is the same zero.
                let (zero, infinity) = (number(0, from), number(float::infinity(from), from));
                let high =
                    format!("(ite (and (= {low} {zero}) (bvult {high} {infinity})) {zero} {high})");
                (
                    vec![
                        format!("(concat {} {})", product_sign(), extract(from - 2, 0, &low)),
                        high,
                        c,
                    ],
                    None,
                )
            }
            _ => ([a.clone(), b.clone()][..prim.arity()].to_vec(), None),
        };
        let widths = node.operands().iter().map(|&arg| self.nodes[arg as usize].width);
        let args: Vec<_> = args.iter().map(String::as_str).zip(widths).collect();
        let unknown = self.function(&name, &args, width);
        if !prim.rounds() {
            return unknown;
        }
        let signed = result_sign.map_or("r".to_owned(), |sign| {
            format!("(concat {sign} {})", extract(width - 2, 0, "r"))
        });
        let floats = &node.operands()[..if prim == Ldexp { 1 } else { prim.arity() }];
        let nans: String = floats.iter().map(|id| is_nan(&format!("n{id}"), from)).collect();
        format!(
            "(let ((r {unknown})) (ite (or {nans} {}) {} {signed}))",
            is_nan("r", width),
            number(float::nan(width), width)
        )
    }

    fn exact_float(&mut self, node: &Node, index: usize) -> Option<String> {
        use Prim::*;
        let (width, from) = (node.width, node.operand_width());
        let [first, second, _] = node.args.map(|arg| format!("n{arg}"));
        let real = |place: usize| format!("({} n{})", to_fp(from), node.args[place]);
        let value = match node.prim {
            FAdd | FSub | FMul | FDiv => {
                let name = match node.prim {
                    FAdd => "add",
                    FSub => "sub",
                    FMul => "mul",
                    _ => "div",
                };
                format!("(fp.{name} RNE {} {})", real(0), real(1))
            }
            Fma => format!("(fp.fma RNE {} {} {})", real(0), real(1), real(2)),
            FSqrt => format!("(fp.sqrt RNE {})", real(0)),
            FFloor => format!("(fp.roundToIntegral RTN {})", real(0)),
            FCeil => format!("(fp.roundToIntegral RTP {})", real(0)),
            FTrunc => format!("(fp.roundToIntegral RTZ {})", real(0)),
            FRint => format!("(fp.roundToIntegral RNE {})", real(0)),
            FConvert => format!("({} RNE {})", to_fp(width), real(0)),
            FConvertTowardZero => format!("({} RTZ {})", to_fp(width), real(0)),
            SignedToFloat => format!("({} RNE {first})", to_fp(width)),
            UnsignedToFloat => format!("({} RNE {})", to_fp(width), extend("zero", 1, &first)),
            Ldexp => {
                // With 15 bits of exponent the product is exact, so only the way back rounds.
                let digits = float::fraction_bits(width) + 1;
                let (most, least) = (number(4000, 32), number(4000u64.wrapping_neg(), 32));
                let held = format!(
                    "(ite (bvsgt {second} {most}) {most} (ite (bvslt {second} {least}) {least} {second}))"
                );
                let exponent = format!("(bvadd {} {})", extract(14, 0, &held), number(16383, 15));
                let power = format!("(fp #b0 {exponent} {})", number(0, digits - 1));
                format!(
                    "({} RNE (fp.mul RNE ((_ to_fp 15 {digits}) RNE {}) {power}))",
                    to_fp(width),
                    real(0)
                )
            }
            FloatToSigned | FloatToUnsigned => {
                return Some(float_to_integer(node, &first, &real(0)));
            }
            _ => return None,
        };
        // SMT-LIB has no way from a float to its bits, so the bits are a new name for it.
        let bits = self.function(&format!("f{index}"), &[], width);
        self.fact = Some(format!("(= ({} {bits}) {value})", to_fp(width)));
        Some(format!("(ite {} {} {bits})", is_nan(&bits, width), number(float::nan(width), width)))
    }
}

fn float_to_integer(node: &Node, bits: &str, real: &str) -> String {
    let (width, from) = (node.width, node.operand_width());
    let signed = node.prim == Prim::FloatToSigned;
    let limit = 2f64.powi(i32::from(width) - i32::from(signed));
    let bound =
        |value: f64| format!("({} {})", to_fp(from), number(float::encode(value, from), from));
    let (most, least, floor) = if signed {
        (mask(width) >> 1, !(mask(width) >> 1), -limit)
    } else {
        (mask(width), 0, 0.0)
    };
    let within = format!("((_ fp.to_{}bv {width}) RTZ {real})", if signed { 's' } else { 'u' });
    let low = format!("(ite (fp.leq {real} {}) {} {within})", bound(floor), number(least, width));
    let high = format!("(ite (fp.geq {real} {}) {} {low})", bound(limit), number(most, width));
    format!("(ite {} {} {high})", is_nan(bits, from), number(0, width))
}
