//! Gives each conversion of a format its argument, from the bytes that the device has sent.

use egisel_rule_lang::expr::float;
use fish_printf::Arg;

use super::number;

/// Wider fields, and longer precisions, are cut to this.
const WIDEST: i64 = 1 << 16;

pub(super) trait Arguments {
    /// The bytes of the next argument. Past the last there are none.
    fn next(&mut self, is_string: bool) -> &[u8];
}

/// HIP's arguments: a number takes eight bytes, and a string is padded to a multiple of eight.
pub(super) struct Words<'a>(pub &'a [u8]);

impl Words<'_> {
    pub fn word(&mut self) -> u64 {
        number(self.next(false))
    }

    pub fn string(&mut self) -> String {
        string(self.next(true))
    }
}

impl Arguments for Words<'_> {
    fn next(&mut self, is_string: bool) -> &[u8] {
        let length = self.0.iter().take_while(|&&byte| is_string && byte != 0).count();
        let argument;
        (argument, self.0) = self.0.split_at((length + 1).next_multiple_of(8).min(self.0.len()));
        argument
    }
}

/// OpenCL's arguments, whose sizes are known.
pub(super) struct Sized<'a>(pub std::slice::Iter<'a, &'a [u8]>);

impl Arguments for Sized<'_> {
    fn next(&mut self, _: bool) -> &[u8] {
        self.0.next().copied().unwrap_or_default()
    }
}

fn string(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned()
}

/// Takes the longest start of `text` that has only these characters.
fn take<'a>(text: &mut &'a str, among: &str) -> &'a str {
    let taken;
    (taken, *text) = text.split_at(text.find(|it| !among.contains(it)).unwrap_or(text.len()));
    taken
}

/// A width or a precision, in the format or from an argument.
fn amount(text: &mut &str, arguments: &mut impl Arguments) -> i64 {
    let amount = match take(text, "*0123456789") {
        "*" => (number(arguments.next(false)) as i32).into(),
        "" => 0,
        digits => digits.parse().unwrap_or(WIDEST),
    };
    amount.clamp(-WIDEST, WIDEST)
}

/// What is no conversion is printed as it stands.
pub(super) fn expand(mut format: &str, arguments: &mut impl Arguments) -> String {
    let mut text = String::new();
    while let Some((plain, after)) = format.split_once('%') {
        let mut rest = after;
        let converted = convert(&mut rest, arguments);
        text.extend([plain, converted.as_deref().unwrap_or("%")]);
        format = if converted.is_some() { rest } else { after };
    }
    text + format
}

fn convert(format: &mut &str, arguments: &mut impl Arguments) -> Option<String> {
    let flags = take(format, "-+ #0");
    let width = amount(format, arguments);
    let precision = if take(format, ".").is_empty() { -1 } else { amount(format, arguments) };
    let count: usize = match take(format, "v") {
        "" => 1,
        _ => take(format, "0123456789").parse().ok().filter(|count| (2..=16).contains(count))?,
    };
    let bits = match take(format, "hlLjzt") {
        "hh" => 8,
        "h" => 16,
        "" | "hl" => 32,
        _ => 64,
    };
    let letter = format.chars().next().filter(|&it| "%diouxXcspaAeEfFgG".contains(it))?;
    *format = &format[1..];
    if letter == '%' {
        return Some("%".into());
    }
    let bytes = arguments.next(letter == 's');
    let size = (bytes.len() / count.next_power_of_two()).max(1);
    let element = |bytes: &[u8]| {
        let high = number(bytes) << (64 - bits);
        let value = match letter {
            'd' | 'i' => Arg::SInt(high as i64 >> (64 - bits), 64),
            'o' | 'u' | 'x' | 'X' => Arg::UInt(high >> (64 - bits)),
            'c' => Arg::String(
                String::from_utf8_lossy(&[high.to_le_bytes()[8 - bits / 8]]).into_owned(),
            ),
            's' => Arg::String(string(bytes)),
            'p' => Arg::UInt(number(bytes)),
            _ => Arg::Float(float::decode(
                number(bytes),
                8 * size.clamp(2, 8).next_power_of_two() as u8,
            )),
        };
        let mut text = String::new();
        let letter = if letter == 'c' { 's' } else { letter };
        let mut values = [Arg::SInt(width, 32), Arg::SInt(precision, 32), value];
        fish_printf::printf_c_locale(
            &mut text,
            format!("%{flags}*.*{letter}").as_str(),
            &mut values,
        )
        .ok()?;
        Some(text)
    };
    let elements: Option<Vec<String>> = bytes.chunks(size).take(count).map(element).collect();
    Some(elements?.join(","))
}
