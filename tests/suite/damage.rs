//! Damages well-formed files, mostly in ways that get past the first checks of a reader.

use fastrand::Rng;

const EDGES: &str = "0 1 -1 2 3 4 5 7 8 15 16 17 24 31 32 33 63 64 65 127 128 255 256 1023 1024 \
    4095 4096 8192 65535 65536 16777216 2147483647 2147483648 -2147483648 4294967295 4294967296 \
    9223372036854775807 -9223372036854775808 18446744073709551615 18446744073709551616 1e999 0.5";

pub fn pick<'a, T>(items: &'a [T], rng: &mut Rng) -> &'a T {
    &items[rng.usize(..items.len())]
}

fn edge(rng: &mut Rng) -> &'static str {
    rng.choice(EDGES.split(' ').collect::<Vec<_>>()).unwrap()
}

/// Words, and each other byte by itself.
fn tokens(text: &[u8]) -> Vec<&[u8]> {
    let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-%@!#?".contains(byte);
    text.chunk_by(|a, b| in_word(a) && in_word(b)).collect()
}

/// Tokens of one class can often stand for each other.
fn class(token: &[u8]) -> u8 {
    match token {
        [b'0'..=b'9' | b'-', ..] => b'0',
        [b'i', b'0'..=b'9', ..] | b"half" | b"bfloat" | b"float" | b"double" | b"ptr" => b'i',
        [first, ..] if first.is_ascii_alphabetic() => b'a',
        _ => token[0],
    }
}

fn change_token(text: &[u8], donor: &[u8], rng: &mut Rng) -> Vec<u8> {
    let (own, theirs) = (tokens(text), tokens(donor));
    let places = std::iter::repeat_with(|| rng.usize(..own.len()));
    let at = places.take(4).max_by_key(|&at| own[at][0].is_ascii_alphanumeric()).unwrap();
    let pool = if rng.bool() { &own } else { &theirs };
    let like: Vec<_> = pool.iter().filter(|token| class(token) == class(own[at])).collect();
    let new: Vec<u8> = match (rng.u8(..8), class(own[at])) {
        (0..=5, b'0') => edge(rng).into(),
        (0..2, b'i') => format!("i{}", edge(rng)).into(),
        (2..4, b'i') => format!("<{} x {}>", edge(rng), String::from_utf8_lossy(own[at])).into(),
        (7, _) => pick(&theirs, rng).to_vec(),
        _ => rng.choice(like).map_or(Vec::new(), |token| token.to_vec()),
    };
    // Changing every use of a type or a name keeps a file well formed.
    let everywhere = rng.u8(..3) == 0 && class(own[at]).is_ascii_alphanumeric();
    let changed = |i: usize| i == at || everywhere && own[i] == own[at];
    (0..own.len()).flat_map(|i| if changed(i) { &new } else { own[i] }).copied().collect()
}

fn change_line(text: &[u8], donor: &[u8], rng: &mut Rng) -> Vec<u8> {
    let [mut own, theirs] =
        [text, donor].map(|text| text.split_inclusive(|&byte| byte == b'\n').collect::<Vec<_>>());
    let (at, other) = (rng.usize(..own.len()), rng.usize(..own.len()));
    match rng.u8(..4) {
        0 => drop(own.remove(at)),
        1 => own.swap(at, other),
        2 => own.insert(at, own[other]),
        _ => own.insert(at, theirs[rng.usize(..theirs.len())]),
    }
    own.concat()
}

fn change_span(bytes: &[u8], donor: &[u8], rng: &mut Rng) -> Vec<u8> {
    let span = |bytes: &[u8], rng: &mut Rng| {
        let start = rng.usize(..bytes.len());
        start..bytes.len().min(start + rng.usize(1..24))
    };
    let at = span(bytes, rng);
    let (before, own, after) = (&bytes[..at.start], &bytes[at.clone()], &bytes[at.end..]);
    match rng.u8(..4) {
        0 => before.to_vec(),
        1 => [before, after].concat(),
        // This makes deep nesting and long lists.
        2 => [before, &own.repeat(*pick(&[2, 20, 200, 20_000], rng)), after].concat(),
        _ => [before, &donor[span(donor, rng)], after].concat(),
    }
}

fn change_field(bytes: &[u8], rng: &mut Rng) -> Vec<u8> {
    let (mut bytes, at) = (bytes.to_vec(), rng.usize(..bytes.len()));
    match rng.u8(..4) {
        0 | 1 => bytes[at] ^= 1 << rng.u8(..8),
        2 => bytes[at] = rng.u8(..),
        _ => {
            let (size, value) = (1 << rng.u8(..4), edge(rng).parse().unwrap_or(-2i128));
            let field = bytes[at - at % size..].iter_mut().take(size);
            field.zip(value.to_le_bytes()).for_each(|(byte, new)| *byte = new);
        }
    }
    bytes
}

/// `sample` with a few changes, some of them taken from `donor`, a file of the same kind.
pub fn damage(sample: &[u8], donor: &[u8], is_text: bool, rng: &mut Rng) -> Vec<u8> {
    const LARGEST: usize = 1 << 20;
    let mut bytes = sample.to_vec();
    for _ in 0..*pick(&[1, 1, 1, 2, 3, 8], rng) {
        bytes = match (rng.u8(..16), is_text) {
            _ if !(1..LARGEST).contains(&bytes.len()) => break,
            (0, _) => change_span(&bytes, donor, rng),
            (1, _) | (_, false) => change_field(&bytes, rng),
            (2..5, true) => change_line(&bytes, donor, rng),
            _ => change_token(&bytes, donor, rng),
        };
    }
    bytes
}
