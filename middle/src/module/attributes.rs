//! Function attributes. Each that LLVM has for this target is read by lowering, cannot change what
//! the code must do, or is refused here.

use egisel_isa::abi::{Denormals, FloatMode};
use egisel_isa::{Feature, Target};
use egisel_llvm_ir::{Error, Function, Result};
use egisel_mir::info::RegisterLimits;

/// Without `amdgpu-`: those that lowering reads.
const HONOURED: [&str; 16] = [
    "flat-work-group-size",
    "gds-size",
    "waves-per-eu",
    "num-sgpr",
    "num-vgpr",
    "agpr-alloc",
    "ieee",
    "dx10-clamp",
    "implicitarg-num-bytes",
    "lds-size",
    "git-ptr-high",
    "32bit-address-high-bits",
    "color-export",
    "depth-export",
    "ps-wqm-outputs",
    "max-num-workgroups",
];

/// The starts of those that cannot matter: promises and permissions, settings of LLVM's own
/// heuristics, and modes of processors that are not supported.
const HARMLESS: [&str; 14] = [
    "no-",
    "unsafe-fp-atomics",
    "calls",
    "stack-objects",
    "memory-bound",
    "wave-limiter",
    "wave-priority-threshold",
    "unroll-threshold",
    "promote-alloca-",
    "prealloc-sgpr-spill-vgprs",
    "sched-strategy",
    "sgpr-hazard-",
    "expert-scheduling-mode",
    "cluster-dims",
];

/// These are refused unless their value is 0.
const REFUSED: [&str; 8] = [
    "amdgpu-dynamic-vgpr-block-size",
    "enqueued-block",
    "runtime-handle",
    "naked",
    "patchable-function-entry",
    "patchable-function-prefix",
    "instrument-function-entry-inlined",
    "instrument-function-exit-inlined",
];

const LARGEST_ALIGNMENT: u32 = 1 << 20;

/// Refuses what a function to be compiled asks for in vain, and warns of what is not known.
pub fn check(function: &Function, target: &Target, warnings: &mut Vec<String>) -> Result<()> {
    let refuse = |what: String| {
        Err(Error::new(
            function.pos,
            format!("`{}` has {what}, which is not supported", function.name),
        ))
    };
    for (name, value) in &function.attrs.0 {
        if REFUSED.contains(&name.as_str()) {
            if value != "0" {
                return refuse(format!("the attribute \"{name}\""));
            }
        } else if let Some(short) = name.strip_prefix("amdgpu-")
            && !HONOURED.contains(&short)
            && !HARMLESS.iter().any(|start| short.starts_with(start))
        {
            let warning = format!("the attribute {name:?} is not known, and has no effect");
            if !warnings.contains(&warning) {
                warnings.push(warning);
            }
        }
    }
    // With flat scratch, llc's functions have another stack pointer and no descriptor.
    let has_other_convention = !is_entry(function)
        && !function.linkage.is_local()
        && !target.has(Feature::ArchitectedFlatScratch);
    for feature in function.attrs.get("target-features").unwrap_or_default().split(',') {
        if feature == "+precise-memory"
            || (feature == "+enable-flat-scratch" && has_other_convention)
        {
            return refuse(format!("the feature `{feature}`"));
        }
    }
    match function.align {
        Some(align) if align > LARGEST_ALIGNMENT => {
            refuse(format!("an alignment of more than {LARGEST_ALIGNMENT} bytes"))
        }
        _ => Ok(()),
    }
}

/// Whether the hardware starts it.
pub fn is_entry(function: &Function) -> bool {
    function.is_kernel() || function.conv.is_shader()
}

pub fn malformed(function: &Function, attribute: &str) -> Error {
    Error::new(function.pos, format!("`{}` has a malformed \"{attribute}\"", function.name))
}

/// An attribute's numbers, of which there are from one to `most`. A prefix gives the base, as in C.
pub fn numbers(function: &Function, name: &str, most: usize) -> Result<Option<Vec<u32>>> {
    let parse = |text: &str| match text.trim().as_bytes() {
        [b'0', b'x' | b'X', ..] => u32::from_str_radix(&text.trim()[2..], 16).ok(),
        [b'0', b'b' | b'B', ..] => u32::from_str_radix(&text.trim()[2..], 2).ok(),
        [b'0', _, ..] => u32::from_str_radix(text.trim(), 8).ok(),
        _ => text.trim().parse().ok(),
    };
    let all = |text: &str| {
        let numbers: Option<Vec<u32>> = text.split(',').map(parse).collect();
        numbers.filter(|numbers| numbers.len() <= most).ok_or_else(|| malformed(function, name))
    };
    function.attrs.get(name).map(all).transpose()
}

pub fn number(function: &Function, name: &str) -> Result<Option<u32>> {
    Ok(numbers(function, name, 1)?.map(|numbers| numbers[0]))
}

/// `least,most`, or `least` with at least the given `most`.
pub fn range(function: &Function, name: &str, most: u32) -> Result<Option<(u32, u32)>> {
    match numbers(function, name, 2)?.as_deref() {
        None => Ok(None),
        Some(&[least]) => Ok(Some((least, most.max(least)))),
        Some(&[least, most]) if least <= most => Ok(Some((least, most))),
        _ => Err(malformed(function, name)),
    }
}

/// The least and the most waves a SIMD that a function asks for. Triton writes 0 for no wish.
pub fn waves(function: &Function, limit: u32) -> Result<Option<(u32, u32)>> {
    const WAVES: &str = "amdgpu-waves-per-eu";
    let wanted = match numbers(function, WAVES, 2)?.as_deref() {
        Some([0, ..]) => None,
        Some(&[least, 0]) => Some((least, limit)),
        _ => range(function, WAVES, limit)?,
    };
    Ok(wanted.map(|(least, most)| (least.min(limit), most.min(limit))))
}

pub fn register_limits(function: &Function, target: &Target) -> Result<RegisterLimits> {
    let limit = |name| Ok(number(function, name)?.filter(|&count| count > 0));
    let vgprs = limit("amdgpu-num-vgpr")?;
    let allotted = range(function, "amdgpu-agpr-alloc", u32::MAX)?
        .filter(|_| target.has(Feature::UnifiedVectorFile))
        .map(|(_, most)| most);
    let none = function.attrs.has("amdgpu-no-agpr").then_some(0);
    let agprs = [vgprs, allotted, none].into_iter().flatten().min();
    Ok(RegisterLimits { sgprs: limit("amdgpu-num-sgpr")?, vgprs, agprs })
}

pub fn float_mode(function: &Function, target: &Target) -> Result<FloatMode> {
    let denormals = |name| {
        let Some(text) = function.attrs.get(name) else { return Ok(None) };
        // An entry point has no caller, so may choose.
        let keeps = |word: &str| match word {
            "ieee" | "" => Ok(Some(true)),
            "preserve-sign" | "positive-zero" => Ok(Some(false)),
            "dynamic" => Ok(is_entry(function).then_some(true)),
            _ => Err(malformed(function, name)),
        };
        let (results, sources) = text.split_once(',').unwrap_or((text, text));
        Ok(Some(match (keeps(results)?, keeps(sources)?) {
            (Some(true), Some(true)) => Denormals::Kept,
            (Some(true), Some(false)) => Denormals::WrittenOnly,
            (Some(false), Some(true)) => Denormals::ReadOnly,
            (Some(false), Some(false)) => Denormals::Flushed,
            _ => Denormals::Dynamic,
        }))
    };
    let flag = |name| function.attrs.get(name).map(|value| value == "true");
    let general = denormals("denormal-fp-math")?.unwrap_or(Denormals::Kept);
    // RDNA 4 has neither bit.
    let has_bits = !target.has(Feature::Gfx12Insts);
    Ok(FloatMode {
        f32: denormals("denormal-fp-math-f32")?.unwrap_or(general),
        f16_f64: general,
        ieee: has_bits && flag("amdgpu-ieee").unwrap_or(!function.conv.is_shader()),
        dx10_clamp: !has_bits || flag("amdgpu-dx10-clamp").unwrap_or(true),
    })
}
