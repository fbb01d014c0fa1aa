//! The names and signatures of intrinsics.

use crate::{ConstKind, Error, FuncId, Function, Inst, Module, Result, Type, TypeId, Value};

/// One line for each signature; the file's first lines explain the notation.
const SIGNATURES: &str = include_str!("intrinsics.txt");

/// Those of the lines that list a name.
fn signatures(name: &str) -> impl Iterator<Item = &'static str> {
    let text = SIGNATURES.as_bytes();
    let places = memchr::memmem::find_iter(text, name).filter(move |&at| {
        text[..at].ends_with(b" ") && matches!(text.get(at + name.len()), Some(b' ' | b'\n'))
    });
    places.filter_map(|at| {
        let line = SIGNATURES[..at].rsplit('\n').next().filter(|line| !line.starts_with(';'))?;
        Some(line.split_once(':')?.0)
    })
}

/// Names with a last part that looks like a type suffix, and is not one.
const ENDS_LIKE_A_TYPE: [&str; 16] = [
    "amdgcn.cvt.",
    "amdgcn.mul.",
    "amdgcn.mulhi.",
    "amdgcn.interp.",
    "amdgcn.sad.",
    "amdgcn.msad.",
    "amdgcn.qsad.",
    "amdgcn.mqsad.",
    "amdgcn.mfma.",
    "amdgcn.smfmac.",
    "amdgcn.wmma.",
    "amdgcn.swmmac.",
    "amdgcn.fdot2.",
    "amdgcn.fdot2c.",
    "amdgcn.dot4.",
    "amdgcn.ashr.",
];

fn is_type_suffix(part: &str) -> bool {
    let numbered = |prefix| {
        part.strip_prefix(prefix).is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
    };
    ["i", "f", "bf", "p", "v", "a"].into_iter().any(numbered)
        || matches!(part, "half" | "bfloat" | "float" | "double")
        || part.starts_with("sl_")
        || part.starts_with("s_")
}

/// For `llvm.fshl.i32`, `fshl`.
pub fn base_name(name: &str) -> Option<String> {
    let name = name.strip_prefix("llvm.")?;
    let parts: Vec<&str> = name.split('.').collect();
    let kept = match ENDS_LIKE_A_TYPE.iter().any(|prefix| name.starts_with(prefix)) {
        // Of these only the 24-bit multiplications are overloaded, and some products by their vectors.
        true if parts[1] == "mul" => parts.len().min(3),
        true => {
            parts.iter().take_while(|part| !(part.starts_with('v') && is_type_suffix(part))).count()
        }
        // Nothing longer starts with one of these names, so whatever follows is a suffix.
        false if parts[0] == "prefetch" => 1,
        false
            if !name.starts_with("mem")
                && !name.starts_with("expect")
                && parts[0] != "amdgcn"
                && signatures(parts[0]).next().is_some() =>
        {
            1
        }
        false => 1 + parts[1..].iter().take_while(|part| !is_type_suffix(part)).count(),
    };
    Some(parts[..kept].join("."))
}

/// Whether `ty` fits `pattern`. `bound` holds what each capital letter has stood for.
fn fits(module: &Module, pattern: &str, ty: TypeId, bound: &mut [Option<TypeId>; 26]) -> bool {
    let types = &module.types;
    if let Some(inner) = pattern.strip_prefix('{') {
        let Type::Struct { fields, .. } = &types[ty] else { return false };
        let patterns = inner.trim_end_matches('}').split(',');
        return patterns.clone().count() == fields.len()
            && patterns.zip(fields).all(|(pattern, &field)| fits(module, pattern, field, bound));
    }
    let slot = |letter: u8| usize::from(letter - b'A');
    let (int, float) = (types.int_bits(ty).is_some(), types.float_kind(ty).is_some());
    match *pattern.as_bytes() {
        [letter @ b'A'..=b'Z'] => {
            let kind = match letter {
                b'I' | b'J' => int,
                b'F' | b'G' => float,
                b'P' | b'Q' => matches!(types[ty], Type::Ptr(_)),
                b'V' => types.vector_len(ty).is_some(),
                _ => ty != TypeId::VOID && ty != TypeId::METADATA,
            };
            kind && *bound[slot(letter)].get_or_insert(ty) == ty
        }
        [b'e', letter @ b'A'..=b'Z'] => bound[slot(letter)].is_some_and(|v| types.scalar(v) == ty),
        [kind @ (b'b' | b'n'), letter @ b'A'..=b'Z'] => {
            let shape = bound[slot(letter)].map(|other| types.vector_len(other));
            shape == Some(types.vector_len(ty))
                && int
                && (kind == b'n' || types.scalar(ty) == TypeId::I1)
        }
        _ => match (pattern, &types[ty]) {
            ("int", Type::Int(_)) | ("ptr", Type::Ptr(_)) => true,
            (_, Type::Ptr(space)) => pattern.strip_prefix('p') == Some(&space.to_string()),
            (_, &Type::Vector(element, len)) => pattern
                .strip_prefix(&format!("{len}x"))
                .is_some_and(|rest| fits(module, rest, element, bound)),
            _ => types.show(ty) == pattern,
        },
    }
}

/// If `function` fits `signature`, a bit for each of its arguments that must be a constant.
fn constant_arguments(module: &Module, function: &Function, signature: &str) -> Option<u64> {
    let mut patterns = signature.split_ascii_whitespace();
    let (result, mut bound, mut constants) = (patterns.next()?, [None; 26], 0);
    for (index, param) in function.params.iter().enumerate() {
        let pattern = patterns.next()?;
        constants |= u64::from(pattern.starts_with('#')) << index;
        fits(module, pattern.trim_start_matches('#'), param.ty, &mut bound).then_some(())?;
    }
    (patterns.next().is_none() && fits(module, result, function.result, &mut bound))
        .then_some(constants)
}

/// For each function that has been called, the arguments that must be constants.
#[derive(Default)]
pub struct Signatures(Vec<Option<u64>>);

impl Signatures {
    /// Intrinsics that the table lacks pass here; whoever meets them checks or refuses them.
    pub fn check_call(
        &mut self,
        module: &Module,
        caller: FuncId,
        callee: FuncId,
        call: &Inst,
    ) -> Result<()> {
        let function = module.function(callee);
        let Some(name) = &function.intrinsic else { return Ok(()) };
        self.0.resize(module.functions.len(), None);
        let constants = match self.0[callee.index()] {
            Some(known) => known,
            None => {
                let mut listed = signatures(name).peekable();
                let unlisted = listed.peek().is_none().then_some(0);
                let found = listed.find_map(|it| constant_arguments(module, function, it));
                *self.0[callee.index()].insert(found.or(unlisted).ok_or_else(|| {
                    Error::new(call.pos, format!("`llvm.{name}` does not have this type"))
                })?)
            }
        };
        if constants == 0 {
            return Ok(());
        }
        let literal = |value: Value| match value {
            Value::Const(id) => {
                matches!(module.constant(id).kind, ConstKind::Int(_) | ConstKind::Float(_))
            }
            _ => false,
        };
        let mut args = module.function(caller).operands(call).iter().enumerate();
        match args.find(|&(index, &arg)| constants >> index & 1 == 1 && !literal(arg)) {
            Some((index, _)) => Err(Error::new(
                call.pos,
                format!("argument {} of `llvm.{name}` must be a constant", index + 1),
            )),
            None => Ok(()),
        }
    }
}
