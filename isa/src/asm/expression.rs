//! Integer expressions, with the operators and the precedence that `llvm-mc` has.

use super::AsmError;
use super::cursor::Cursor;

const DEEPEST: u32 = 64;

/// From the loosest. Where one spelling starts another, the longer comes first.
const OPERATORS: [(&str, u8); 20] = [
    ("||", 1),
    ("&&", 2),
    ("==", 3),
    ("!=", 3),
    ("<>", 3),
    ("<=", 3),
    (">=", 3),
    ("<<", 6),
    (">>", 6),
    ("<", 3),
    (">", 3),
    ("+", 4),
    ("-", 4),
    ("|", 5),
    ("^", 5),
    ("&", 5),
    ("!", 5),
    ("*", 6),
    ("/", 6),
    ("%", 6),
];

/// A true comparison is -1.
fn apply(operator: &str, a: i64, b: i64) -> Option<i64> {
    let truth = |holds: bool| -i64::from(holds);
    Some(match operator {
        "||" => (a != 0 || b != 0).into(),
        "&&" => (a != 0 && b != 0).into(),
        "==" => truth(a == b),
        "!=" | "<>" => truth(a != b),
        "<" => truth(a < b),
        "<=" => truth(a <= b),
        ">" => truth(a > b),
        ">=" => truth(a >= b),
        "+" => a.wrapping_add(b),
        "-" => a.wrapping_sub(b),
        "|" => a | b,
        "^" => a ^ b,
        "&" => a & b,
        "!" => a | !b,
        "*" => a.wrapping_mul(b),
        "/" => a.checked_div(b)?,
        "%" => a.checked_rem(b)?,
        "<<" => a.checked_shl(b.try_into().ok()?)?,
        _ => (a as u64).checked_shr(b.try_into().ok()?)? as i64,
    })
}

impl Cursor<'_> {
    pub fn integer(&mut self) -> Result<i64, AsmError> {
        self.tighter_than(0, 0)
    }

    /// A number, a name or an expression in brackets, with any signs before it.
    pub fn term(&mut self) -> Result<i64, AsmError> {
        self.tighter_than(u8::MAX, 0)
    }

    pub fn at_integer(mut self) -> bool {
        while self.eat("-") || self.eat("+") || self.eat("~") || self.eat("!") {}
        let (is_bracket, word) = (self.eat("("), self.word());
        is_bracket
            || word.starts_with(|c: char| c.is_ascii_digit())
            || self.symbols.contains_key(word)
    }

    fn tighter_than(&mut self, least: u8, depth: u32) -> Result<i64, AsmError> {
        let mut value = self.primary(depth)?;
        loop {
            let (start, rest) = (*self, self.rest.trim_start());
            let found =
                OPERATORS.iter().find(|row| rest.starts_with(row.0)).filter(|row| row.1 > least);
            let Some(&(operator, precedence)) = found else { return Ok(value) };
            self.eat(operator);
            let right = self.tighter_than(precedence, depth + 1)?;
            value =
                apply(operator, value, right).ok_or_else(|| start.error("this has no value"))?;
        }
    }

    fn primary(&mut self, depth: u32) -> Result<i64, AsmError> {
        let start = *self;
        if depth > DEEPEST {
            return Err(self.error(format!("an expression nests deeper than {DEEPEST}")));
        } else if self.eat("(") {
            let value = self.tighter_than(0, depth + 1)?;
            return self.expect(")").map(|()| value);
        } else if let Some(sign) = ["-", "+", "~", "!"].into_iter().find(|sign| self.eat(sign)) {
            let value = self.primary(depth + 1)?;
            return Ok(match sign {
                "-" => value.wrapping_neg(),
                "~" => !value,
                "!" => (value == 0).into(),
                _ => value,
            });
        }
        let word = self.word();
        if let Some(&value) = self.symbols.get(word) {
            return Ok(value);
        }
        let word = word.trim_end_matches(['u', 'U', 'l', 'L']);
        let magnitude = match word.as_bytes() {
            [b'0', b'x' | b'X', ..] => u64::from_str_radix(&word[2..], 16),
            [b'0'..=b'9', .., b'h' | b'H'] => u64::from_str_radix(&word[..word.len() - 1], 16),
            [b'0', b'b' | b'B', ..] => u64::from_str_radix(&word[2..], 2),
            [b'0', ..] => u64::from_str_radix(word, 8),
            _ => word.parse(),
        };
        magnitude.map(|it| it as i64).map_err(|_| start.error("expected a number"))
    }
}
