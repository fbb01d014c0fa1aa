//! Every opcode, with many operands and modifiers, against `llvm-mc-22` and against the decoder.

use std::process::Command;

use egisel_isa::{
    Feature, Field, File, Flags, Format, Inst, Kind, Modifiers, Opcode, Operand, OperandDef, Reg,
    Slot, Target, op, variant,
};

/// A seeded xorshift generator.
struct Random(fastrand::Rng);

impl Random {
    fn below(&mut self, bound: u64) -> u64 {
        self.0.u64(..bound)
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len() as u64) as usize]
    }
}

/// Where an instruction states its image's dimension, the assembler checks the address's length.
fn address_dwords(target: &Target, inst: &Inst) -> u8 {
    if !target.has(Feature::Gfx10Insts) {
        return 4;
    }
    let says = |word| u8::from(inst.def().mnemonic.split('_').any(|part| part == word));
    let dim = usize::from(inst.modifiers.offset0);
    let (axes, coordinates) = ([1, 2, 3, 2, 1, 2, 2, 2][dim], [1, 2, 3, 3, 2, 3, 3, 4][dim]);
    let body = coordinates * (1 - says("resinfo"))
        + says("resinfo")
        + says("mip")
        + says("l")
        + says("cl");
    let body = if inst.modifiers.is(Field::A16) { body.div_ceil(2) } else { body };
    let slopes = if inst.modifiers.is(Field::G16) { u8::div_ceil(axes, 2) } else { axes };
    says("o") + says("b") + says("c") + 2 * slopes * (says("d") + says("cd")) + body
}

fn operand(random: &mut Random, target: &Target, inst: &Inst, wanted: &OperandDef) -> Operand {
    let dwords = match wanted.dwords(target) {
        0 if wanted.slot == Slot::Addr => address_dwords(target, inst),
        0 => inst.modifiers.dwords_of(inst.def(), wanted.slot, target),
        dwords => dwords,
    };
    let accumulates = wanted.file == File::Agpr
        || (target.has(Feature::MaiInsts)
            && !inst.def().mnemonic.contains("atomic")
            && random.below(if wanted.file == File::Either { 2 } else { 8 }) == 0);
    // Matrices may not overlap in part.
    let index = if wanted.file == File::Either || inst.def().matrix.is_some() {
        random.below(7) * 32
    } else {
        random.below(120) * 2 + random.below(2) * u64::from(target.has(Feature::Vopd))
    } as u16;
    let vgpr = Operand::Reg(if accumulates { Reg::agpr(index) } else { Reg::vgpr(index) }, dwords);
    let sgpr = Operand::sgpr(random.below(20) as u16 * 4, dwords);
    let vcc = Operand::Reg(Reg::VCC, target.mask_dwords());
    let integers = [0, 1, 64, 65, -1i64 as u64, -16i64 as u64, -17i64 as u64, 0xffff, 0xffff_fff0];
    let floats = [0x3c00, 0x3118, 0x3f80_0000, 0x3e22_f983, 0x4024 << 48, 0xc010 << 48, 1 << 32];
    let (integer, float) =
        (Operand::Const(random.pick(&integers)), Operand::Const(random.pick(&floats)));
    match wanted.kind {
        Kind::Vgpr if wanted.optional => random.pick(&[vgpr, Operand::Off]),
        Kind::Vgpr => vgpr,
        _ if inst.opcode.name().starts_with("s_waitcnt_") => Operand::NULL,
        _ if inst.opcode == op::S_BARRIER_SIGNAL => Operand::Const(u32::MAX.into()),
        Kind::Scalar if inst.def().matrix.is_some() => Operand::Const(random.below(65)),
        // Generations differ on what its constants mean, and egisel gives it none.
        Kind::Any if inst.opcode == op::V_PK_FMAC_F16 => random.pick(&[vgpr, sgpr]),
        Kind::Sgpr => sgpr,
        Kind::Scalar => {
            random.pick(&[sgpr, sgpr, integer, float, Operand::Reg(Reg::EXEC, dwords), Operand::M0])
        }
        Kind::Any => random.pick(&[vgpr, vgpr, vgpr, vgpr, sgpr, integer, float]),
        Kind::Mask if inst.def().writes_exec() && target.has(Feature::NoSdstCmpx) => {
            Operand::Reg(Reg::EXEC, dwords)
        }
        Kind::Mask => random.pick(&[vcc, vcc, sgpr]),
        Kind::Scc => Operand::SCC,
        Kind::Fixed(Reg::VCC) => vcc,
        Kind::Fixed(reg) => Operand::Reg(reg, dwords),
        Kind::Literal => random.pick(&[integer, float]),
    }
}

fn modifiers(random: &mut Random, target: &Target, opcode: Opcode) -> Modifiers {
    let def = opcode.def();
    let mut modifiers = Modifiers::NONE;
    let fields: Vec<_> =
        Field::ALL.iter().filter_map(|&f| Some((f, f.range(opcode, target)?))).collect();
    for _ in 0..random.below(4).min(fields.len() as u64) {
        let (field, range) = &fields[random.below(fields.len() as u64) as usize];
        let any = range.start() + random.below((range.end() - range.start() + 1) as u64) as i64;
        modifiers.set(*field, random.pick(&[*range.start(), *range.end(), any, any]));
    }
    // The assembler asks more of these fields than their width does.
    if def.format == Format::Mimg && !matches!(opcode, op::IMAGE_LOAD | op::IMAGE_STORE) {
        modifiers.offset0 %= 6;
    }
    match def.format {
        _ if def.variant & variant::DPP != 0 => modifiers.dpp_ctrl = Some(0x111),
        _ if opcode == op::V_INTERP_MOV_F32 => modifiers.offset %= 3,
        _ if matches!(opcode, op::S_SET_GPR_IDX_ON | op::S_SET_GPR_IDX_MODE) => {
            modifiers.offset %= 16
        }
        Format::Sopk if opcode.name().starts_with("s_waitcnt_") => modifiers.offset %= 64,
        Format::Exp => modifiers.offset0 = random.pick(&[0, 7, 8, 9, 12, 15, 21, 32, 63]),
        Format::Mimg if def.mnemonic.ends_with("cmpswap") => modifiers.dmask = 3,
        Format::Mimg if def.has(Flags::GATHER) || def.mnemonic.contains("atomic") => {
            modifiers.dmask = 1
        }
        _ => {}
    }
    modifiers
}

fn samples(target: &Target) -> Vec<Inst> {
    let mut random = Random(fastrand::Rng::with_seed(1));
    let mut all = Vec::new();
    let is_real =
        |opcode: &Opcode| opcode.def().variant & variant::PSEUDO == 0 && *opcode != op::V_DUAL;
    for opcode in Opcode::all().filter(|&opcode| target.supports(opcode)).filter(is_real) {
        let before = all.len();
        for _ in 0..if opcode.def().unit() == egisel_isa::Unit::Valu { 60 } else { 16 } {
            let modifiers = modifiers(&mut random, target, opcode);
            let mut inst = Inst {
                opcode,
                operands: Default::default(),
                modifiers,
                origin: Default::default(),
            };
            for (i, wanted) in opcode.def().operands().enumerate() {
                inst.operands[i] = match wanted.tied {
                    Some(result) => inst.operands[usize::from(result)],
                    None => operand(&mut random, target, &inst, wanted),
                };
            }
            all.extend(inst.form(target).is_ok().then_some(inst));
        }
        assert!(all.len() > before, "no legal sample of {opcode}");
    }
    let halves: Vec<Inst> = all.iter().copied().filter(|inst| inst.opcode.pairs()).collect();
    let pairs = (0..20_000)
        .filter_map(|_| Inst::dual(target, &random.pick(&halves), &random.pick(&halves)));
    let pairs: Vec<Inst> = pairs.collect();
    assert_eq!(pairs.len() > 100, target.has(Feature::Vopd) && target.wave_size == 32);
    all.extend(pairs);
    all
}

fn described(name: &str) -> Target {
    Target::by_name(name).unwrap()
}

fn bytes(inst: &Inst, target: &Target) -> Vec<u8> {
    let mut bytes = Vec::new();
    inst.encode(target, &mut bytes).unwrap();
    bytes
}

fn report(faults: &[String]) {
    let kinds = faults.chunk_by(|a, b| a.split(' ').next() == b.split(' ').next());
    let kinds: Vec<&str> = kinds.map(|same| same[0].as_str()).collect();
    let shown: Vec<_> = kinds.iter().step_by(kinds.len() / 30 + 1).copied().collect();
    assert!(faults.is_empty(), "{} faults, among them:\n{}", faults.len(), shown.join("\n"));
}

fn agrees_with_llvm_mc(processor: &str) {
    let target = described(processor);
    let samples = samples(&target);
    let lines: Vec<String> = samples.iter().map(|inst| inst.display(&target).to_string()).collect();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, lines.join("\n")).unwrap();
    let output = Command::new("llvm-mc-22")
        .args(["-triple=amdgcn", "-show-encoding", &format!("-mcpu={}", target.name)])
        .arg(format!("-mattr=+wavefrontsize{}", target.wave_size))
        .arg(file.path())
        .output()
        .expect("llvm-mc-22 is installed");
    let errors = String::from_utf8_lossy(&output.stderr);
    let errors: Vec<_> = errors.lines().collect();
    let message =
        |pair: &[&str]| Some(format!("{}: {}", pair[1], pair[0].split_once("error: ")?.1));
    report(&errors.windows(2).filter_map(message).collect::<Vec<_>>());

    let listing = String::from_utf8_lossy(&output.stdout);
    let theirs: Vec<&str> =
        listing.lines().filter_map(|line| Some(line.split_once("encoding: ")?.1)).collect();
    assert_eq!(theirs.len(), samples.len());
    let differing = samples.iter().zip(&lines).zip(theirs).filter_map(|((inst, line), theirs)| {
        let ours: Vec<_> = bytes(inst, &target).iter().map(|byte| format!("{byte:#04x}")).collect();
        let ours = format!("[{}]", ours.join(","));
        (ours != theirs).then(|| format!("{line}: {ours}, not {theirs}"))
    });
    report(&differing.collect::<Vec<_>>());
}

#[test]
fn gcn_agrees_with_llvm_mc() {
    ["gfx803", "gfx900", "gfx906"].into_iter().for_each(agrees_with_llvm_mc);
}

#[test]
fn cdna_agrees_with_llvm_mc() {
    ["gfx908", "gfx90a", "gfx942", "gfx950"].into_iter().for_each(agrees_with_llvm_mc);
}

#[test]
fn rdna1_and_rdna2_agree_with_llvm_mc() {
    ["gfx1010:wavefrontsize64+", "gfx1030"].into_iter().for_each(agrees_with_llvm_mc);
}

#[test]
fn rdna3_agrees_with_llvm_mc() {
    ["gfx1150", "gfx1100:wavefrontsize64+"].into_iter().for_each(agrees_with_llvm_mc);
}

#[test]
fn rdna4_agrees_with_llvm_mc() {
    ["gfx1201", "gfx1200:wavefrontsize64+"].into_iter().for_each(agrees_with_llvm_mc);
}

/// Between them, these have every opcode.
fn generations() -> [Target; 10] {
    [
        "gfx803", "gfx900", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1010", "gfx1030",
        "gfx1150", "gfx1201",
    ]
    .map(described)
}

#[test]
fn decoding_undoes_encoding() {
    generations().into_iter().for_each(decodes);
}

fn decodes(target: Target) {
    let faults = samples(&target).into_iter().filter_map(|inst| {
        let encoded = bytes(&inst, &target);
        let decoded = Inst::decode(&target, &encoded);
        let same = decoded.is_ok_and(|(again, size)| {
            size as usize == encoded.len() && bytes(&again, &target) == encoded
        });
        (!same).then(|| {
            format!(
                "{}: {:?}",
                inst.display(&target),
                decoded.map(|d| d.0.display(&target).to_string())
            )
        })
    });
    report(&faults.collect::<Vec<_>>());
}

#[test]
fn parsing_undoes_printing() {
    generations().into_iter().for_each(parses);
}

fn parses(target: Target) {
    let faults = samples(&target).into_iter().filter_map(|inst| {
        let text = inst.display(&target).to_string();
        match egisel_isa::asm::parse(&target, &text) {
            Ok(parsed) if bytes(&parsed[0], &target) == bytes(&inst, &target) => None,
            Ok(parsed) => Some(format!("{text}: read as {}", parsed[0].display(&target))),
            Err(error) => Some(format!("{text}: {error}")),
        }
    });
    report(&faults.collect::<Vec<_>>());
}

#[test]
fn arbitrary_bytes_decode_or_are_refused() {
    ["gfx803", "gfx906", "gfx950", "gfx1030", "gfx1100", "gfx1201"]
        .map(described)
        .into_iter()
        .for_each(decodes_or_refuses);
}

fn decodes_or_refuses(target: Target) {
    let mut random = Random(fastrand::Rng::with_seed(7));
    let mut decoded = 0;
    for _ in 0..200_000 {
        let word = random.below(u64::MAX) & (random.below(u64::MAX) | 0xffff_0000);
        if let Ok((inst, size)) = Inst::decode(&target, &word.to_le_bytes()) {
            assert!(size == 4 || size == 8);
            assert!(inst.display(&target).to_string().starts_with(inst.def().mnemonic_on(&target)));
            decoded += 1;
        }
    }
    assert!(decoded > 10_000);
}

#[test]
fn every_meaning_compiles_under_its_modifiers() {
    assert!(Opcode::all().all(|opcode| generations().iter().any(|target| target.supports(opcode))));
    let mut all: Vec<Inst> = generations().iter().flat_map(samples).collect();
    all.sort_by_key(|inst| inst.opcode);
    for inst in all.chunk_by(|a, b| a.opcode == b.opcode).flat_map(|same| same.iter().take(8)) {
        match egisel_isa::meaning::meaning(inst.opcode, &inst.modifiers) {
            Some(meaning) => assert!(!meaning.outputs.is_empty()),
            None => assert!(
                inst.def().has(Flags::EFFECT.with(Flags::CROSS_LANE))
                    || inst.def().format == Format::Mimg
                    || inst.def().conversion.is_some()
            ),
        }
    }
}
