//! Target triples. From LLVM 23 on the architecture is `amdgpu`, and may name a processor.

/// A triple for this target, as `amdgcn` spells it, and the processor that it names if any.
///
/// ```
/// let (triple, processor) = egisel_llvm_ir::parse_triple("amdgpu9.42-amd-amdhsa").unwrap();
/// assert_eq!((&triple[..], processor.as_deref()), ("amdgcn-amd-amdhsa", Some("gfx942")));
/// ```
pub fn parse_triple(triple: &str) -> Option<(String, Option<String>)> {
    let (architecture, rest) = triple.split_at(triple.find('-').unwrap_or(triple.len()));
    let version =
        if architecture == "amdgcn" { "" } else { architecture.strip_prefix("amdgpu")? };
    let processor = match version.split_once('.') {
        _ if version.is_empty() => None,
        _ if !version.starts_with(|first: char| first.is_ascii_digit()) => return None,
        None => Some(format!("gfx{version}-generic")),
        Some((major, minor)) if minor.len() == 1 => Some(format!("gfx{major}-{minor}-generic")),
        Some((major, rest)) => Some(format!("gfx{major}{rest}")),
    };
    Some((format!("amdgcn{rest}"), processor))
}
