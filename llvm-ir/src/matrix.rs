//! What the name of a matrix product's intrinsic says, and what each of its operands is for.

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum MatrixOperand {
    A,
    B,
    Addend,
    /// Which elements of a sparse A are there.
    Indices,
    /// The words that hold the factors' scales.
    ScaleA,
    ScaleB,
    // The rest are constants.
    /// Which byte of those words.
    ByteA,
    ByteB,
    /// For `f8f6f4`, these two number the factors' formats.
    Cbsz,
    Blgp,
    Abid,
    SignedA,
    SignedB,
    Clamp,
    /// A 16-bit result is in the high half of its word.
    High,
}

/// An `mfma`, `smfmac`, `wmma` or `swmmac`.
#[derive(Clone, Copy, Debug)]
pub struct MatrixIntrinsic<'a> {
    pub family: &'a str,
    /// The result is square, and each of its elements is a sum of `depth` products.
    pub side: usize,
    pub depth: usize,
    pub result: &'a str,
    pub factors: [&'a str; 2],
    pub operands: &'static [MatrixOperand],
}

impl<'a> MatrixIntrinsic<'a> {
    /// The formats that `f8f6f4` stands for, and their sizes.
    pub const FORMATS: [(&'static str, usize); 5] =
        [("fp8", 8), ("bf8", 8), ("fp6", 6), ("bf6", 6), ("fp4", 4)];

    /// Reads a name such as `mfma.f32.32x32x8bf16.1k` or `wmma.f32.16x16x16.fp8.bf8`.
    pub fn read(name: &'a str) -> Option<MatrixIntrinsic<'a>> {
        use MatrixOperand::*;
        let (family, rest) = name.split_once('.')?;
        let (result, rest) = rest.trim_start_matches("scale.").split_once('.')?;
        let mut sizes = rest.splitn(3, 'x');
        let (side, last) = (sizes.next()?.parse().ok()?, sizes.nth(1)?);
        let (depth, factors) = last.split_at(last.find(|c: char| !c.is_ascii_digit())?);
        let factors =
            factors.trim_start_matches('.').trim_end_matches(".1k").trim_end_matches(".tied");
        let operands: &[MatrixOperand] = match (family, result) {
            ("mfma", _) if factors == "f8f6f4" => {
                &[A, B, Addend, Cbsz, Blgp, ByteA, ScaleA, ByteB, ScaleB]
            }
            ("mfma", _) => &[A, B, Addend, Cbsz, Abid, Blgp],
            ("smfmac", _) => &[A, B, Addend, Indices, Cbsz, Abid],
            ("wmma", "i32") => &[SignedA, A, SignedB, B, Addend, Clamp],
            ("wmma", "f32") => &[A, B, Addend],
            ("wmma", _) => &[A, B, Addend, High],
            ("swmmac", "i32") => &[SignedA, A, SignedB, B, Addend, Indices, Clamp],
            ("swmmac", _) => &[A, B, Addend, Indices],
            _ => return None,
        };
        let factors = factors.split_once('.').map_or([factors; 2], <[&str; 2]>::from);
        Some(MatrixIntrinsic {
            family,
            side,
            depth: depth.parse().ok()?,
            result,
            factors,
            operands,
        })
    }

    pub fn position(&self, operand: MatrixOperand) -> Option<usize> {
        self.operands.iter().position(|&own| own == operand)
    }
}
