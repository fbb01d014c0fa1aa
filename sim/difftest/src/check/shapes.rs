//! The grids, work-groups and amounts of LDS that a kernel is tried with.
//!
//! Most kernels run with any group, and small ones are the cheapest to explore. One whose lanes
//! exchange values is written for a full group, whose size its attributes bound.

use egisel_isa::Target;
use egisel_llvm_ir::{Function, MatrixIntrinsic, Module, Type};
use fastrand::Rng;

use super::Options;

pub const LOCAL_SPACE: u32 = 3;

/// A grid, and its work-group.
type Shape = ([u32; 3], [u32; 3]);

/// Grids and their work-groups, from the smallest.
const SHAPES: [Shape; 12] = [
    ([1, 1, 1], [1, 1, 1]),
    ([2, 1, 1], [2, 1, 1]),
    ([2, 1, 1], [1, 1, 1]),
    ([2, 2, 1], [2, 2, 1]),
    ([5, 1, 1], [5, 1, 1]),
    ([4, 2, 2], [2, 2, 1]),
    ([16, 1, 1], [8, 1, 1]),
    ([8, 6, 1], [4, 3, 1]),
    ([64, 1, 1], [64, 1, 1]),
    ([8, 8, 1], [8, 8, 1]),
    ([160, 1, 1], [80, 1, 1]),
    ([16, 16, 1], [16, 16, 1]),
];

/// How many of the shapes have only a few work-items.
const SMALL_SHAPES: usize = 4;

/// The group that is taken to be full where no attribute says less than the most.
const USUAL_GROUP: u32 = 256;
/// What each `local` argument gets at most, and with a small group the dynamic LDS too.
const LDS_SHARE: u64 = 16 << 10;

/// The starts of the names of intrinsics that move values between lanes.
const EXCHANGES: [&str; 7] =
    ["update.dpp", "mov.dpp", "ds.bpermute", "ds.permute", "ds.swizzle", "permlane", "readlane"];

pub struct Shapes {
    pub all: Vec<Shape>,
    /// How many of them, from the first, are picked more often.
    pub small: usize,
    pub are_full: bool,
    /// They are tried only if the others leave doubt.
    pub is_last_resort: bool,
    pub dynamic_lds: u32,
    pub local_bytes: u32,
}

/// The least and the most work-items in a group.
fn group_bounds(kernel: &Function) -> (u32, u32) {
    let sizes = kernel.attrs.get("amdgpu-flat-work-group-size").and_then(|text| {
        let (least, most) = text.split_once(',')?;
        Some((
            least.trim().parse::<u32>().ok()?.clamp(1, 1024),
            most.trim().parse::<u32>().ok()?.max(1),
        ))
    });
    sizes.unwrap_or((1, 1024))
}

/// A shape, changed as little as the kernel's attributes demand.
fn fit(kernel: &Function, (grid, wanted): Shape) -> Shape {
    let ((least, most), items) = (group_bounds(kernel), wanted.iter().product::<u32>());
    let plausible = |size: &[u32; 3]| {
        size.iter().all(|&n| n <= 1024) && (1..=1024).contains(&size.iter().product::<u32>())
    };
    let group = match kernel.required_workgroup_size().filter(plausible) {
        Some(required) => required,
        None if (least..=most).contains(&items) => wanted,
        None => [items.min(most).max(least), 1, 1],
    };
    let limits = kernel.attrs.get("amdgpu-max-num-workgroups").unwrap_or_default();
    let limit = |axis| limits.split(',').nth(axis).and_then(|n| n.parse().ok()).filter(|&n| n > 0);
    (
        [0, 1, 2].map(|axis| {
            group[axis] * (grid[axis] / wanted[axis]).min(limit(axis).unwrap_or(u32::MAX))
        }),
        group,
    )
}

impl Shapes {
    /// The sets of shapes for `functions[0]`, which calls the others, in the order to try them.
    pub fn to_try(
        module: &Module,
        functions: &[&Function],
        target: &Target,
        options: &Options,
    ) -> Vec<Shapes> {
        let kernel = functions[0];
        let mut intrinsics = functions
            .iter()
            .filter_map(|function| function.intrinsic.as_ref()?.strip_prefix("amdgcn."));
        let multiplies = intrinsics.clone().any(|name| MatrixIntrinsic::read(name).is_some());
        let reads_y = intrinsics.clone().any(|name| name == "workitem.id.y");
        let exchanges =
            intrinsics.any(|name| EXCHANGES.iter().any(|start| name.starts_with(start)));

        let variables = module.globals.iter().filter(|global| global.space == LOCAL_SPACE);
        let sizes: Vec<u64> = variables.map(|global| module.layout(global.ty).size).collect();
        let takers =
            kernel.params.iter().filter(|p| module.types[p.ty] == Type::Ptr(LOCAL_SPACE)).count()
                as u64;
        let free = sizes.iter().fold(u64::from(target.lds_bytes), |free, &size| {
            free.saturating_sub(size.next_multiple_of(16))
        });
        let share = (free / (takers + 1)).min(LDS_SHARE) & !255;
        let with = |all: Vec<Shape>, are_full: bool, is_last_resort| {
            let dynamic = if are_full { (free - takers * share) & !255 } else { share };
            Shapes {
                small: if are_full { 1 } else { SMALL_SHAPES },
                all,
                are_full,
                is_last_resort,
                dynamic_lds: options.dynamic_lds.unwrap_or(if sizes.contains(&0) {
                    dynamic as u32
                } else {
                    0
                }),
                local_bytes: share as u32,
            }
        };
        let one_and_two =
            |group: [u32; 3]| [(group, group), ([2 * group[0], group[1], group[2]], group)];
        if let Some(group) = options.group {
            return vec![with(one_and_two(group).into(), true, false)];
        }

        let (most, wave) = (group_bounds(kernel).1, target.wave_size);
        let items = if most < target.max_group_size { most } else { USUAL_GROUP };
        let widths = if reads_y { &[wave, 32, items][..] } else { &[items] };
        let groups = widths
            .iter()
            .filter(|&&width| items.is_multiple_of(width))
            .map(|&width| [width, items / width, 1]);
        let full = groups.flat_map(one_and_two).map(|shape| fit(kernel, shape));
        let any = (!multiplies)
            .then(|| with(SHAPES.map(|shape| fit(kernel, shape)).into(), false, false));
        any.into_iter().chain([with(full.collect(), true, !multiplies && !exchanges)]).collect()
    }

    pub fn any(&self, rng: &mut Rng) -> usize {
        let limit = if rng.bool() { self.all.len() } else { self.small };
        rng.usize(..limit)
    }
}
