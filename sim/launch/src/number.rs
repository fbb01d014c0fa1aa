//! The number formats of matrices, and the conversions between them.

/// Which codes of a small float are not finite.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum Specials {
    None,
    /// The greatest exponent, as in IEEE formats.
    Ieee,
    /// All ones is a NaN.
    LastIsNan,
    /// What would be negative zero is the only NaN.
    SignIsNan,
}

/// A float of up to 16 bits.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct SmallFloat {
    exponent_bits: u32,
    fraction_bits: u32,
    bias: i32,
    specials: Specials,
}

impl SmallFloat {
    fn sign(self) -> u64 {
        1 << (self.exponent_bits + self.fraction_bits)
    }

    /// The code of the greatest finite value.
    fn greatest(self) -> u64 {
        match self.specials {
            Specials::Ieee => self.sign() - (1 << self.fraction_bits) - 1,
            Specials::LastIsNan => self.sign() - 2,
            Specials::None | Specials::SignIsNan => self.sign() - 1,
        }
    }

    fn value(self, bits: u64) -> f64 {
        let code = bits & (self.sign() - 1);
        let exponent = (code >> self.fraction_bits).max(1);
        let steps = code - ((exponent - 1) << self.fraction_bits);
        let size = match self.specials {
            Specials::SignIsNan if bits == self.sign() => f64::NAN,
            Specials::Ieee if code == self.greatest() + 1 => f64::INFINITY,
            _ if code > self.greatest() => f64::NAN,
            _ => steps as f64 * 2f64.powi(exponent as i32 - self.bias - self.fraction_bits as i32),
        };
        if bits & self.sign() == 0 { size } else { -size }
    }

    /// `round` makes a whole number of a count of ulps. What is too large becomes the greatest value
    /// if it `saturates`, or if the format has nothing else.
    fn encode(self, value: f64, round: impl Fn(f64) -> f64, saturates: bool) -> u64 {
        let exponent = ((value.to_bits() >> 52 & 0x7ff) as i32 - 1023).clamp(1 - self.bias, 200);
        let steps = round(value.abs() * 2f64.powi(self.fraction_bits as i32 - exponent)).min(1e9);
        let code = (((exponent + self.bias - 1) as u64) << self.fraction_bits) + steps as u64;
        let sign = if value.is_sign_negative() { self.sign() } else { 0 };
        match self.specials {
            Specials::SignIsNan if code == 0 => 0,
            _ if code <= self.greatest() => sign | code,
            Specials::None => sign | self.greatest(),
            _ if saturates && !value.is_nan() => sign | self.greatest(),
            Specials::SignIsNan => self.sign(),
            Specials::Ieee if value.is_nan() => {
                sign | (self.greatest() + 1) | 1 << (self.fraction_bits - 1)
            }
            Specials::Ieee | Specials::LastIsNan => sign | (self.greatest() + 1),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Number {
    Integer {
        bits: usize,
        is_signed: bool,
    },
    Small(SmallFloat),
    F32,
    /// An `f32` of whose fraction only 10 bits count.
    Xf32,
    F64,
}

impl Number {
    /// A format as instructions name it. Where 8-bit floats are not the Open Compute Project's,
    /// they have one zero and one NaN. An integer is signed.
    pub fn named(name: &str, is_ocp: bool) -> Option<Number> {
        let (bits, exponent_bits, bias, specials) = match name {
            "f32" => return Some(Number::F32),
            "xf32" => return Some(Number::Xf32),
            "f64" => return Some(Number::F64),
            "fp4" => (4, 2, 1, Specials::None),
            "fp6" => (6, 2, 1, Specials::None),
            "bf6" => (6, 3, 3, Specials::None),
            "fp8" if is_ocp => (8, 4, 7, Specials::LastIsNan),
            "fp8" => (8, 4, 8, Specials::SignIsNan),
            "bf8" if is_ocp => (8, 5, 15, Specials::Ieee),
            "bf8" => (8, 5, 16, Specials::SignIsNan),
            "f16" => (16, 5, 15, Specials::Ieee),
            "bf16" => (16, 8, 127, Specials::Ieee),
            _ => {
                let bits = name.strip_prefix('i')?.trim_start_matches('u').parse().ok();
                return bits
                    .filter(|bits| [4, 8, 32].contains(bits))
                    .map(|bits| Number::Integer { bits, is_signed: true });
            }
        };
        Some(Number::Small(SmallFloat {
            exponent_bits,
            fraction_bits: bits - 1 - exponent_bits,
            bias,
            specials,
        }))
    }

    pub fn bits(self) -> usize {
        match self {
            Number::Integer { bits, .. } => bits,
            Number::Small(format) => format.sign().ilog2() as usize + 1,
            Number::F32 | Number::Xf32 => 32,
            Number::F64 => 64,
        }
    }

    /// The same format, but unsigned if it is an integer and `is_signed` is false.
    pub fn signed_if(self, is_signed: bool) -> Number {
        if let Number::Integer { bits, .. } = self {
            Number::Integer { bits, is_signed }
        } else {
            self
        }
    }

    pub fn value(self, code: u64) -> f64 {
        match self {
            Number::Integer { bits, is_signed: true } => {
                ((code << (64 - bits)) as i64 >> (64 - bits)) as f64
            }
            Number::Integer { .. } => code as f64,
            Number::Small(format) => format.value(code),
            Number::F32 => f32::from_bits(code as u32).into(),
            Number::Xf32 => f32::from_bits(code as u32 & !0x1fff).into(),
            Number::F64 => f64::from_bits(code),
        }
    }

    /// The code of the nearest float, or of an integer's low bits. Every NaN gives the same one.
    pub fn nearest(self, value: f64) -> u64 {
        let value = if value.is_nan() { f64::NAN.abs() } else { value };
        match self {
            Number::Integer { bits, .. } => value as i64 as u64 & ((1 << bits) - 1),
            Number::Small(format) => format.encode(value, f64::round_ties_even, false),
            Number::F32 | Number::Xf32 => (value as f32).to_bits().into(),
            Number::F64 => value.to_bits(),
        }
    }

    /// The `index`th code of those that lie end to end in `words`.
    pub fn code_in(self, index: usize, words: impl Fn(usize) -> u32) -> u64 {
        let (first, bits) = (index * self.bits(), self.bits());
        let touched = (first / 32..(first + bits).div_ceil(32)).rev();
        touched.fold(0, |all, word| all << 32 | u64::from(words(word))) >> (first % 32)
            & u64::MAX >> (64 - bits)
    }

    /// Replaces the `index`th code of those that lie end to end in `words`.
    pub fn put(self, index: usize, code: u64, words: &mut [u32]) {
        let (first, bits) = (index * self.bits(), self.bits());
        let [field, code] = [u64::MAX >> (64 - bits), code].map(|it| it << (first % 32));
        for (word, shift) in words[first / 32..(first + bits).div_ceil(32)].iter_mut().zip([0, 32])
        {
            *word = *word & !(field >> shift) as u32 | (code >> shift) as u32;
        }
    }
}

/// One lane's conversion of some floats to another format.
#[derive(Clone, Copy, Debug)]
pub struct Conversion {
    pub from: Number,
    pub to: Number,
    /// A float whose power of two the narrower values are to be multiplied by.
    pub scale: Option<u32>,
    /// The bits that stochastic rounding adds before it truncates.
    pub random: Option<u32>,
    /// The bit of the mode that makes an 8-bit float overflow to its greatest value.
    pub saturates: bool,
}

/// The number after this one, from the generator that `v_prng_b32` is a step of.
fn next_random(random: u32) -> u32 {
    (random << 1) ^ (197 * (random >> 31))
}

impl Conversion {
    /// Converts the next value.
    pub fn apply(&mut self, code: u64) -> u64 {
        let factor =
            self.scale.map_or(1.0, |scale| crate::matrix::power_of_two((scale >> 23) as u8));
        let narrows = self.to.bits() < self.from.bits();
        let value =
            if narrows { self.from.value(code) / factor } else { self.from.value(code) * factor };
        let Number::Small(format) = self.to else { return self.to.nearest(value) };
        let value = if value.is_nan() { f64::NAN.abs() } else { value };
        let saturates = self.saturates && self.to.bits() == 8;
        let Some(random) = self.random else {
            return format.encode(value, f64::round_ties_even, saturates);
        };
        self.random = Some(next_random(random));
        let dropped = 23 - format.fraction_bits;
        let added = f64::from(random >> (32 - dropped)) / f64::from(1 << dropped);
        format.encode(value, |steps| (steps + added).floor(), saturates)
    }
}
