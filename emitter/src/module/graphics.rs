//! What PAL and Mesa need in order to start a shader: values for the hardware's own registers.
//! PAL takes them in its metadata note, and Mesa in a section of address and value pairs.

use egisel_gcn::abi::{Convention, Stage};

use super::descriptor::Descriptor;
use super::document::{Map, Value};
use super::{Module, Resources};
use crate::finish::Function;

/// Each stage's name in PAL's metadata, and the number of its `RSRC1`, which `RSRC2` follows.
const STAGES: [(Stage, &str, u32); 7] = [
    (Stage::Pixel, ".ps", 0x2c0a),
    (Stage::Vertex, ".vs", 0x2c4a),
    (Stage::Geometry, ".gs", 0x2c8a),
    (Stage::Export, ".es", 0x2cca),
    (Stage::Hull, ".hs", 0x2d0a),
    (Stage::Local, ".ls", 0x2d4a),
    (Stage::Compute, ".cs", 0x2e12),
];
/// The register, and its bit, that gives each stage waves of 32 lanes.
const WAVE32: [(Stage, u32, u32); 5] = [
    (Stage::Compute, 0x2e00, 15),
    (Stage::Pixel, 0xa1b6, 15),
    (Stage::Hull, 0xa2d5, 21),
    (Stage::Geometry, 0xa2d5, 22),
    (Stage::Vertex, 0xa2d5, 23),
];
const COMPUTE_TMPRING_SIZE: u32 = 0x2e18;
const SPI_TMPRING_SIZE: u32 = 0xa1ba;
const SPI_PS_INPUT_ENA: u32 = 0xa1b3;
const SPI_PS_INPUT_ADDR: u32 = 0xa1b4;

/// The VGPRs of each input that a pixel shader can enable: barycentrics, then position and the rest.
const PIXEL_INPUT_WORDS: [u32; 16] = [2, 2, 2, 3, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1];

/// The first inputs that fill `words` VGPRs, as a mask, and the VGPRs that they do fill. The
/// hardware needs one set of barycentrics even if nothing reads it.
pub fn pixel_inputs(words: u32) -> (u32, u32) {
    let (mut mask, mut filled) = (0, 0);
    for size in PIXEL_INPUT_WORDS {
        if filled < words.max(1) {
            (mask, filled) = (mask << 1 | 1, filled + size);
        }
    }
    (mask, filled)
}

struct Program<'a> {
    stage: (Stage, &'static str, u32),
    function: &'a Function,
    resources: &'a Resources,
}

fn programs(module: &Module) -> impl Iterator<Item = Program<'_>> {
    module.functions.iter().zip(&module.resources).filter_map(|(function, resources)| {
        let stage = match function.info.convention {
            Convention::Kernel(_) => Stage::Compute,
            Convention::Shader(shader) => shader.stage,
            Convention::Callable { .. } => return None,
        };
        Some(Program { stage: *STAGES.iter().find(|row| row.0 == stage)?, function, resources })
    })
}

impl Program<'_> {
    fn registers(&self, module: &Module) -> Vec<(u32, u32)> {
        let (stage, _, number) = self.stage;
        let info = &self.function.info;
        let [mut first, mut second] =
            Descriptor::new(self.function, self.resources, &module.target).resource_words();
        second |= u32::from(self.resources.scratch > 0);
        if stage == Stage::Compute {
            second |= info.lds_bytes.div_ceil(module.target.lds_granule) << 15;
        }
        // RDNA's modes have another place in each graphics stage.
        let (ordered, whole_processor) = (first >> 30 & 1, first >> 29 & 1);
        first = match stage {
            Stage::Compute => first,
            Stage::Pixel => first & !(7 << 29) | ordered << 25,
            Stage::Vertex => first & !(7 << 29) | ordered << 27,
            Stage::Geometry => first & !(7 << 29) | ordered << 25 | whole_processor << 27,
            Stage::Hull => first & !(7 << 29) | ordered << 24 | whole_processor << 26,
            Stage::Export | Stage::Local => first & !(7 << 29),
        };
        let mut registers = vec![(number, first), (number + 1, second)];
        if let (Stage::Pixel, Convention::Shader(shader)) = (stage, &info.convention) {
            let (mask, _) = pixel_inputs(shader.parameters);
            registers.extend([(SPI_PS_INPUT_ENA, mask), (SPI_PS_INPUT_ADDR, mask)]);
        }
        registers
    }
}

/// A pipeline has one shader for each stage. Of several, the last is the one described.
pub fn pal_document(module: &Module) -> Value {
    let (mut stages, mut registers) = (Map::new(), Map::new());
    let mut narrow_waves = std::collections::BTreeMap::new();
    for program in programs(module) {
        let described = Value::map([
            (".entry_point_symbol", Some(module.name(program.function.info.symbol).into())),
            (".scratch_memory_size", Some(program.resources.scratch.into())),
            (".sgpr_count", Some(program.resources.sgprs(&module.target).into())),
            (".vgpr_count", Some(program.resources.registers.vgprs.into())),
        ]);
        stages.insert(program.stage.1.into(), described);
        let wave32 =
            WAVE32.iter().find(|row| row.0 == program.stage.0 && module.target.wave_size == 32);
        if let Some(&(_, number, bit)) = wave32 {
            *narrow_waves.entry(number).or_insert(0u32) |= 1 << bit;
        }
        registers.extend(
            program.registers(module).into_iter().map(|(key, value)| (key.into(), value.into())),
        );
    }
    registers.extend(narrow_waves.into_iter().map(|(key, value)| (key.into(), value.into())));
    let pipeline = Value::map([
        (".hardware_stages", Some(Value::Map(stages))),
        (".registers", Some(Value::Map(registers))),
    ]);
    Value::map([("amdpal.pipelines", Some(Value::List(vec![pipeline])))])
}

/// The contents of `.AMDGPU.config`.
pub fn mesa_configuration(module: &Module) -> Vec<u8> {
    let mut bytes = Vec::new();
    for program in programs(module) {
        let ring =
            if program.stage.0 == Stage::Compute { COMPUTE_TMPRING_SIZE } else { SPI_TMPRING_SIZE };
        let kibibytes_a_wave =
            program.resources.scratch.saturating_mul(module.target.wave_size).div_ceil(1024);
        for (number, value) in
            program.registers(module).into_iter().chain([(ring, kibibytes_a_wave << 12)])
        {
            bytes.extend([number * 4, value].map(u32::to_le_bytes).as_flattened());
        }
    }
    bytes
}
