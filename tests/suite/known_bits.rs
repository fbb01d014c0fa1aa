//! The known-bits domain against the operators' meanings and the expression language's primitives.

use egisel::Rules;
use egisel_rule_lang::expr::{Machine, Node, Prim, mask, sign_extend, value_of};
use egisel_rule_lang::known_bits::{AbstractInterpreter, KnownBits};
use fastrand::Rng;

fn admits(known: &KnownBits, value: u64, width: u8) -> bool {
    value & !known.maybe == 0
        && value & known.ones == known.ones
        && (known.unsigned.0..=known.unsigned.1).contains(&value)
        && (known.signed.0..=known.signed.1).contains(&sign_extend(value, width))
}

/// A few values that lie close together, and what is known of them all.
fn sample(random: &mut Rng, width: u8) -> ([u64; 3], KnownBits) {
    let any = random.u64(..);
    let centre = [0, mask(width) >> 1, any, any >> random.u32(..64)][random.usize(..4)];
    let (spread, step) = (random.u32(..64), random.u32(..3));
    let values = [(); 3].map(|()| {
        centre.wrapping_add((random.i64(..) >> spread >> 1 << step) as u64) & mask(width)
    });
    let known = values.map(|value| KnownBits::exactly(value, width));
    (values, known[0].either(&known[1]).either(&known[2]))
}

fn check(random: &mut Rng, what: &str, nodes: &[Node], widths: &[u8]) {
    let machine = Machine { features: 0, parameters: &[64; 32], mode: 0x3f0 };
    let mut interpreter = AbstractInterpreter::default();
    for _ in 0..1500 {
        let samples: Vec<_> = widths.iter().map(|&width| sample(random, width)).collect();
        let known = interpreter.evaluate(nodes, &machine, |input| samples[input.value as usize].1);
        for _ in 0..6 {
            let args: Vec<_> = samples.iter().map(|it| it.0[random.usize(..3)]).collect();
            let result = value_of(nodes, &machine, |index| args[index]);
            let width = nodes[nodes.len() - 1].width;
            assert!(admits(&known, result, width), "{what} of {args:x?}: {known:x?}");
        }
    }
}

#[test]
fn what_is_known_of_an_operator_admits_every_result() {
    let (rules, mut random) = (Rules::built_in(), Rng::with_seed(1));
    let rules = rules.set();
    let mut checked = 0;
    for operator in rules.operators().map(|op| rules.operator(op)) {
        let Some(meaning) = operator.meaning else { continue };
        let widths: Vec<_> = operator.args.iter().map(|&bits| bits as u8).collect();
        check(&mut random, operator.name, rules.nodes(meaning), &widths);
        checked += 1;
    }
    assert!(checked > 200, "{checked}");
}

#[test]
fn what_is_known_of_a_primitive_admits_every_result() {
    use Prim::*;
    let prims = [
        Not, And, Or, Xor, Add, Sub, Mul, UMulH, SMulH, UDiv, URem, SDiv, SRem, Shl, LShr, AShr,
        Zext, Sext, Trunc, Popcount, Clz, Ctz, UMin, UMax, SMin, SMax, Eq, ULt, SLt,
    ];
    let mut random = Rng::with_seed(2);
    for (prim, from) in prims.into_iter().flat_map(|prim| [1, 4, 16, 32, 64].map(|n| (prim, n))) {
        let width = match prim {
            Zext | Sext => 64,
            Trunc => from.min(16),
            Eq | ULt | SLt => 1,
            _ => from,
        };
        let widths = [from, if matches!(prim, Shl | LShr | AShr) { 7 } else { from }];
        let input =
            |index| Node { value: index, args: [0; 3], prim: Input, width: widths[index as usize] };
        let nodes = [input(0), input(1), Node { value: from.into(), args: [0, 1, 0], prim, width }];
        check(&mut random, &format!("{prim:?}.{from}"), &nodes, &widths);
    }
}

#[test]
fn a_bound_gives_the_leading_bits_and_an_extension_the_sign_bits() {
    let known = KnownBits::aligned(4, 255, 32);
    assert_eq!((known.maybe, known.signed, known.signed_bits()), (0xfc, (0, 0xfc), 9));
    assert_eq!(KnownBits::sign_extended(8, 32).signed_bits(), 8);
}
