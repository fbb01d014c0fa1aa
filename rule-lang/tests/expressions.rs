//! The reader and the expression language.

use egisel_rule_lang::expr::{Builder, Lanes, Library, Machine, Program};
use egisel_rule_lang::{Source, sexp};

/// Compiles the last form of `text`, after any definitions, over inputs `a`, `b` and `c`.
fn compile(text: &str, width: u8) -> Result<Program, String> {
    let (mut forms, mut errors) = sexp::read(text, 0);
    let mut library = Library {
        features: vec!["old".into(), "new".into()],
        parameters: vec!["bits".into()],
        ..Library::default()
    };
    let last = forms.pop();
    errors.extend(forms.iter().filter_map(|form| library.define(form).err()));
    let mut builder = Builder::new(&library);
    ["a", "b", "c"].iter().for_each(|name| _ = builder.input(name, width));
    let outputs: Vec<_> = last.iter().map(|form| builder.compile(form, None)).collect();
    errors.extend_from_slice(builder.errors());
    let described: Vec<_> =
        errors.iter().map(|error| error.describe(&[Source::new("f", text)])).collect();
    if errors.is_empty() {
        Ok(builder.finish(&outputs).unwrap())
    } else {
        Err(described.join("\n"))
    }
}

fn value(text: &str, width: u8, inputs: [u64; 3]) -> u64 {
    let machine = Machine { features: 0b10, parameters: &[13], mode: 1 << 9 };
    compile(text, width).unwrap().run(&inputs, &machine)[0]
}

#[test]
fn integer_operations_are_total_and_wrap_at_their_width() {
    for (text, inputs, expected) in [
        ("(+ a b 1)", [0xff, 2, 0], 2),
        ("(neg a)", [1, 0, 0], 0xff),
        ("(smulh a b)", [0x80, 0x02, 0], 0xff),
        ("(umulh a b)", [0x80, 0x02, 0], 1),
        ("(udiv a b)", [7, 0, 0], 0xff),
        ("(sdiv a b)", [0xf0, 0, 0], 1),
        ("(sdiv a b)", [0x80, 0xff, 0], 0x80),
        ("(srem a b)", [0xf9, 3, 0], 0xff),
        ("(urem a b)", [7, 0, 0], 7),
        ("(shl a b)", [1, 8, 0], 0),
        ("(ashr a b)", [0x80, 200, 0], 0xff),
        ("(clz a)", [0, 0, 0], 8),
        ("(ctz a)", [0, 0, 0], 8),
        ("(reverse a)", [0x03, 0, 0], 0xc0),
        ("(s<= a b)", [0x80, 0x7f, 0], 1),
        ("(u> a b)", [0x80, 0x7f, 0], 1),
        ("(concat (bits 3 0 a) b)", [0x1a, 0x2b, 0], 0xa2b),
        ("(sext-bits b a)", [0x0c, 4, 0], 0xfc),
        ("(sext-bits b a)", [0x8c, 200, 0], 0x8c),
        ("(low-bits b a)", [0xff, 3, 0], 7),
        ("(nth a b c 9)", [1, 4, 5], 5),
        ("(nth a b c 9)", [77, 4, 5], 9),
        ("(if (= a 0) b (= a 1) c 9)", [1, 4, 5], 5),
        ("(and (feature new) (not (feature old)) (mode ieee))", [0; 3], 1),
        ("(+ a (target bits))", [1, 0, 0], 14),
    ] {
        assert_eq!(value(text, 8, inputs), expected, "{text}");
    }
}

#[test]
fn floats_round_once_and_have_one_nan() {
    let double = f64::to_bits;
    for (text, width, inputs, expected) in [
        ("(f+ a 1.0)", 16, [0x3c00, 0, 0], 0x4000),
        ("(f- a a)", 32, [0xff80_0000, 0, 0], 0x7fc0_0000),
        ("(fneg a)", 32, [0x7f80_0001, 0, 0], 0xff80_0001),
        ("(flush a)", 32, [0x8000_0001, 0, 0], 0x8000_0000),
        ("(frint a)", 64, [double(2.5), 0, 0], double(2.0)),
        ("(fconvert 16 a)", 64, [double(1.0 + 2f64.powi(-11)) + 1, 0, 0], 0x3c01),
        ("(fconvert-toward-zero 16 a)", 64, [double(1e9), 0, 0], 0x7bff),
        ("(float->signed 8 a)", 64, [double(-1e9), 0, 0], 0x80),
        ("(float->unsigned 32 a)", 32, [0x7fc0_0000, 0, 0], 0),
        ("(unsigned->float 32 a)", 64, [(1 << 60) + (1 << 36) + 1, 0, 0], 0x5d80_0001),
        ("(ldexp a b)", 32, [0x3f80_0000, -149i32 as u32 as u64, 0], 1),
        ("(frexp-exponent a)", 32, [1, 0, 0], -148i32 as u32 as u64),
        ("(fma a b c)", 32, [0x3f80_0001, 0x3f7f_fffe, 0xbf80_0000], 0xa880_0000),
        // The sum is just above a tie of the denormal result, which a second rounding would lose.
        ("(fma-scaled -149 a b c)", 32, [0x3f00_0000, 0x3f80_0000, 0x0d80_0000], 1),
        ("(sin-turns a)", 32, [0x3f00_0000, 0, 0], 0),
        ("(concat (snan? a) (snan? b) (denormal? c))", 16, [0x7c01, 0x7e00, 0x83ff], 0b101),
    ] {
        assert_eq!(value(text, width, inputs), expected, "{text}");
    }
}

#[test]
fn numbers_and_definitions_take_the_width_of_each_use() {
    let text = "(define (ones n) (- (shl 1 n) 1))
        (let ((m (ones a))) (concat (and b m) (xor (zext 16 c) m)))";
    assert_eq!(value(text, 8, [12, 0xaa, 0]), 0xaa_0fff);
    let by_width = "(define (top x) (if (= (width x) 64) (bit 63 x) (bit 7 x))) (top a)";
    assert_eq!(value(by_width, 8, [0x80, 0, 0]), 1);
}

#[test]
fn lanes_agree_with_single_evaluation() {
    let program =
        compile("(if (f< a b) (fma a b c) (xor (umulh a b) (lshr c (clz a))))", 32).unwrap();
    let input = |index: usize, lane: usize| {
        (lane as u64 * 3 + index as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    };
    let mut lanes = Lanes::default();
    lanes.evaluate(&program.nodes, 64, &Machine::default(), |index, out| {
        out.iter_mut().enumerate().for_each(|(lane, value)| *value = input(index, lane));
    });
    for (lane, &result) in lanes.value(program.outputs[0]).iter().enumerate() {
        assert_eq!(
            [result],
            *program.run(&[0, 1, 2].map(|index| input(index, lane)), &Machine::default())
        );
    }
}

#[test]
fn mistakes_are_named_with_their_place() {
    for (text, expected) in [
        ("(+ a 256)", "f:1:6: 256 does not fit in 8 bits"),
        ("(+ a (zext 16 b))", "f:1:6: width mismatch: expected 8 bits, found 16"),
        ("(popcuont a)", "did you mean `popcount`?"),
        ("(if a b c)", "expected a truth value"),
        ("(f+ a b)", "a float has 16, 32 or 64 bits, not 8"),
        ("(f+ (zext 32 a) 1)", "write `1.0`"),
        ("(bits 8 0 a)", "expected 0 to 7, found 8"),
        ("(zext a b)", "must be a number that no input or target changes"),
        ("(feature nwe)", "did you mean `new`?"),
        ("(define (f x) (f x)) (f a)", "defined in terms of itself"),
        ("(define (f x) (+ x b))\n(f a)", "f:2:1: `b` is not bound"),
        ("(+ d e)", "`d` is not bound\n  help: did you mean `a`?\nf:1:6: `e` is not bound"),
        ("(not a))", "f:1:8: this `)` closes nothing"),
    ] {
        let error = compile(text, 8).unwrap_err();
        assert!(error.contains(expected), "{text}: {error}");
    }
}

#[test]
fn layout_and_comments_change_nothing() {
    let saved = "\u{feff}; (a comment\r\n(+\ta;one)\r\n\t(not b))";
    assert_eq!(compile(saved, 8), compile("(+ a (not b))", 8));
    assert!(compile("\u{feff}x", 8).unwrap_err().starts_with("f:1:1:"));
}

#[test]
fn an_unclosed_form_does_not_hide_the_next() {
    let (forms, errors) = sexp::read("(a (b)\n(c \"d ; (\")\n", 0);
    assert_eq!(forms.iter().map(ToString::to_string).collect::<Vec<_>>(), ["(c \"d ; (\")"]);
    assert_eq!((errors[0].span.start, errors[0].message.as_str()), (0, "this `(` is never closed"));
}

#[test]
fn size_and_depth_have_limits() {
    let nested = |depth| format!("{}a{}", "(not ".repeat(depth), ")".repeat(depth));
    assert!(compile(&nested(sexp::MAX_DEPTH), 8).is_ok());
    assert!(compile(&nested(100_000), 8).unwrap_err().contains("deeper than the limit of 64"));
    assert!(compile(&" ".repeat(sexp::MAX_FILE_BYTES + 1), 8).unwrap_err().contains("4 MiB"));
    let doubling: String =
        (0..60).map(|n| format!("(define (f{} x) (f{n} (f{n} x)))", n + 1)).collect();
    let error = compile(&format!("(define (f0 x) (+ x x)) {doubling} (f60 a)"), 8).unwrap_err();
    assert!(error.contains("expands beyond the limit"), "{error}");
}
