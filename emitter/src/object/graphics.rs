//! What PAL and Mesa need in order to start a shader: values for the hardware's own registers.
//! PAL takes them in its metadata note, and Mesa in a section of address and value pairs.

use egisel_isa::Feature;
use egisel_mir::info::{Convention, Linkage, Stage};

use super::descriptor::Descriptor;
use super::document::{Map, Value};
use super::{Module, Resources};
use crate::post::Function;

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

/// No hardware has these two. Mesa reads statistics from them.
const SPILLED_SGPRS: u32 = 1;
const SPILLED_VGPRS: u32 = 2;
/// The fields of `RSRC1` that count registers.
const REGISTER_COUNTS: u32 = 0x3ff;

struct StageProgram<'a> {
    stage: (Stage, &'static str, u32),
    function: &'a Function,
    resources: &'a Resources,
}

/// Whatever is no graphics shader is described as a compute shader.
fn programs(module: &Module) -> impl Iterator<Item = StageProgram<'_>> {
    module.functions.iter().zip(&module.resources).filter_map(|(function, resources)| {
        let stage = match function.info.convention {
            Convention::Shader(shader) => shader.stage,
            _ => Stage::Compute,
        };
        Some(StageProgram {
            stage: *STAGES.iter().find(|row| row.0 == stage)?,
            function,
            resources,
        })
    })
}

impl StageProgram<'_> {
    fn lds_units(&self, module: &Module) -> u32 {
        let is_coarser = self.stage.0 == Stage::Pixel && module.target.has(Feature::Gfx11Insts);
        self.function.info.lds_bytes.div_ceil(module.target.lds_granule << u32::from(is_coarser))
    }

    fn pixel_registers(&self) -> [(u32, u32); 2] {
        let inputs = self.function.entry.pixel_inputs;
        [(SPI_PS_INPUT_ENA, inputs.enabled), (SPI_PS_INPUT_ADDR, inputs.placed)]
    }

    /// `RSRC1` and `RSRC2`.
    fn resource_registers(&self, module: &Module) -> [(u32, u32); 2] {
        let (stage, _, number) = self.stage;
        let [mut first, mut second] =
            Descriptor::new(self.function, self.resources, &module.target).resource_words();
        second |= u32::from(self.resources.scratch > 0);
        second |= match stage {
            Stage::Compute => self.lds_units(module) << 15,
            Stage::Pixel => self.lds_units(module) << 8,
            _ => 0,
        };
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
        [(number, first), (number + 1, second)]
    }
}

/// What PAL's front end has said of the pipeline. From version 3 on it would name fields, not registers.
pub fn given_pipeline(linkage: &Linkage) -> Result<Option<Value>, String> {
    let Some(bytes) = linkage.pal_metadata.as_ref().filter(|bytes| !bytes.is_empty()) else {
        return Ok(None);
    };
    let document: Value = rmp_serde::from_slice(bytes)
        .map_err(|why| format!("PAL's metadata is malformed: {why}"))?;
    match document.get("amdpal.version") {
        Some(Value::List(version)) if version.first() >= Some(&Value::Number(3)) => {
            Err("version 3 of PAL's metadata is not supported".into())
        }
        _ => Ok(Some(document)),
    }
}

/// A pipeline has one shader for each stage. Of several, the last is the one described.
pub fn pal_document(module: &Module) -> Value {
    let (mut stages, mut registers) = (Map::new(), Map::new());
    let mut narrow_waves = std::collections::BTreeMap::new();
    let is_entry = |program: &StageProgram| {
        !matches!(program.function.info.convention, Convention::Callable { .. })
    };
    for program in programs(module).filter(is_entry) {
        let agprs =
            module.target.has(Feature::MaiInsts).then_some(program.resources.registers.agprs);
        let described = Value::map([
            (".agpr_count", agprs.map(Value::from)),
            (
                ".entry_point",
                Some(Value::Text(format!("_amdgpu_{}_main", &program.stage.1[1..]).into())),
            ),
            (".entry_point_symbol", Some(module.name(program.function.info.symbol).into())),
            (".scratch_memory_size", Some(program.resources.scratch.next_multiple_of(16).into())),
            (".sgpr_count", Some(program.resources.sgprs(&module.target).into())),
            (".vgpr_count", Some(program.resources.registers.vgprs.into())),
        ]);
        stages.insert(program.stage.1.into(), described);
        let wave32 =
            WAVE32.iter().find(|row| row.0 == program.stage.0 && module.target.wave_size == 32);
        if let Some(&(_, number, bit)) = wave32 {
            *narrow_waves.entry(number).or_insert(0u32) |= 1 << bit;
        }
        let inputs =
            program.pixel_registers().into_iter().filter(|_| program.stage.0 == Stage::Pixel);
        let own = program.resource_registers(module).into_iter().chain(inputs);
        registers.extend(own.map(|(key, value)| (key.into(), value.into())));
    }
    registers.extend(narrow_waves.into_iter().map(|(key, value)| (key.into(), value.into())));
    let pipeline = Value::map([
        (".hardware_stages", Some(Value::Map(stages))),
        (".registers", Some(Value::Map(registers))),
    ]);
    let mut document = module.pipeline.clone().unwrap_or(Value::Map(Map::new()));
    document.merge(Value::map([("amdpal.pipelines", Some(Value::List(vec![pipeline])))]));
    document
}

/// The contents of `.AMDGPU.config`. For a graphics stage Mesa wants counts, and sets the modes itself.
pub fn mesa_configuration(module: &Module) -> Vec<u8> {
    let mut registers = Vec::new();
    for program in programs(module) {
        let ring = (program.resources.scratch * module.target.wave_size)
            .div_ceil(module.target.scratch_granule())
            << 12;
        let [first, second] = program.resource_registers(module);
        match program.stage.0 {
            Stage::Compute => registers.extend([first, second, (COMPUTE_TMPRING_SIZE, ring)]),
            _ => registers.extend([(first.0, first.1 & REGISTER_COUNTS), (SPI_TMPRING_SIZE, ring)]),
        }
        if program.stage.0 == Stage::Pixel {
            registers.push((second.0, program.lds_units(module) << 8));
            registers.extend(program.pixel_registers());
        }
        registers.extend([SPILLED_SGPRS, SPILLED_VGPRS].into_iter().zip(program.function.spills));
    }
    registers
        .into_iter()
        .flat_map(|(number, value)| [number * 4, value])
        .flat_map(u32::to_le_bytes)
        .collect()
}
