//! What an object tells the driver about each shader: values for the hardware's own registers.

use std::collections::BTreeMap;

/// The number of each stage's `RSRC1`, by its name in PAL's metadata.
const STAGES: [(&str, u32); 7] = [
    (".ps", 0x2c0a),
    (".vs", 0x2c4a),
    (".gs", 0x2c8a),
    (".es", 0x2cca),
    (".hs", 0x2d0a),
    (".ls", 0x2d4a),
    (".cs", 0x2e12),
];
const COMPUTE_TMPRING_SIZE: u32 = 0x2e18;
const SPI_TMPRING_SIZE: u32 = 0xa1ba;
const SPI_PS_INPUT_ENA: u32 = 0xa1b3;
const SPI_PS_INPUT_ADDR: u32 = 0xa1b4;

#[derive(Clone, Debug, Default)]
pub(crate) struct ShaderStage {
    /// As in [`STAGES`]; empty if the object does not describe the shader.
    pub name: &'static str,
    /// `RSRC1`, where it holds the float mode.
    pub rsrc1: Option<u32>,
    /// PAL states scratch memory by the lane, and Mesa by the wave.
    pub lane_scratch: u32,
    pub wave_scratch: u32,
    /// The pixel inputs that are computed, and those that have VGPRs.
    pub pixel_inputs: Option<(u32, u32)>,
}

impl ShaderStage {
    fn new(name: &'static str, registers: &BTreeMap<u32, u32>) -> ShaderStage {
        let [enabled, placed] =
            [SPI_PS_INPUT_ENA, SPI_PS_INPUT_ADDR].map(|number| registers.get(&number).copied());
        let rsrc1 =
            STAGES.iter().find(|row| row.0 == name).and_then(|row| registers.get(&row.1).copied());
        ShaderStage {
            name,
            rsrc1,
            pixel_inputs: enabled.zip(placed).filter(|_| name == ".ps"),
            ..ShaderStage::default()
        }
    }

    pub fn of_pal(
        name: &str,
        lane_scratch: u32,
        registers: &BTreeMap<u32, u32>,
    ) -> Option<ShaderStage> {
        let name = STAGES.iter().find(|row| row.0 == name)?.0;
        Some(ShaderStage { lane_scratch, ..ShaderStage::new(name, registers) })
    }

    /// Reads `.AMDGPU.config`, which has a run of registers for each function in turn.
    pub fn of_mesa(section: &[u8], scratch_granule: u32) -> Vec<ShaderStage> {
        let mut runs: Vec<(&str, BTreeMap<u32, u32>)> = Vec::new();
        for &pair in section.as_chunks::<8>().0 {
            let pair = u64::from_le_bytes(pair);
            let (number, value) = (pair as u32 / 4, (pair >> 32) as u32);
            runs.extend(
                STAGES.iter().find(|row| row.1 == number).map(|row| (row.0, BTreeMap::new())),
            );
            if let Some((_, registers)) = runs.last_mut() {
                registers.insert(number, value);
            }
        }
        let stage = |(name, registers): (&'static str, BTreeMap<u32, u32>)| {
            let ring = registers.get(&COMPUTE_TMPRING_SIZE).or(registers.get(&SPI_TMPRING_SIZE));
            let stage = ShaderStage::new(name, &registers);
            let wave_scratch = ring.map_or(0, |ring| (ring >> 12 & 0x3_ffff) * scratch_granule);
            ShaderStage { rsrc1: stage.rsrc1.filter(|_| name == ".cs"), wave_scratch, ..stage }
        };
        runs.into_iter().map(stage).collect()
    }
}
