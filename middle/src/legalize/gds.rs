//! The global data share: its variables and accesses, its counters, and the barrier between groups.

use egisel_llvm_ir::{self as ir, CallingConv, GlobalId, Inst, Result};
use egisel_mir::info::{Ordering, Sync};
use smallvec::smallvec;

use super::Translator;
use super::memory::Place;
use crate::module::attributes;
use crate::space::GDS;
use crate::ssa::{Memory, Op, Pure, Value, Values};

const GDS_BYTES: u64 = 64 << 10;

impl Translator<'_, '_> {
    /// Where a variable starts, or with none, where they all end. They follow the bytes that the
    /// function's attribute sets aside.
    fn gds_address(&self, wanted: Option<GlobalId>) -> Result<u64> {
        let root = self.module.function(self.root);
        let mut end = u64::from(attributes::number(root, "amdgpu-gds-size")?.unwrap_or(0));
        for (global, id) in self.module.globals.iter().zip(0..).filter(|it| it.0.space == GDS) {
            end = end.next_multiple_of(global.align.max(1).into());
            if wanted == Some(GlobalId(id)) {
                break;
            }
            end = end.saturating_add(self.module.layout(global.ty).size).min(GDS_BYTES);
        }
        if end < GDS_BYTES { Ok(end) } else { self.refuse("GDS is limited to less than 64 KiB") }
    }

    pub fn gds_size(&mut self) -> Result<Value> {
        Ok(self.graph.int(32, self.gds_address(None)?))
    }

    pub fn gds_variable(&mut self, id: GlobalId) -> Result<Value> {
        if !attributes::is_entry(self.module.function(self.root)) {
            return self.refuse("a variable in GDS is not supported outside an entry point");
        }
        Ok(self.graph.int(32, self.gds_address(Some(id))?))
    }

    /// Each access is waited for at once, so only what comes before it needs a fence.
    pub fn access_gds(
        &mut self,
        kind: Memory,
        place: Place,
        size: Value,
        data: &[Value],
    ) -> Option<Value> {
        let fence = |t: &mut Self, ordering| {
            let fence = t.graph.push(Op::Fence(Sync { ordering, ..place.access.sync }), 0, &[]);
            t.append(fence);
        };
        let is_ordered =
            !matches!(place.access.sync.ordering, Ordering::NotAtomic | Ordering::Monotonic);
        if is_ordered {
            fence(self, Ordering::Release);
        }
        let bits = if kind.is_store() { 0 } else { (8 * place.access.bytes as u16).max(32) };
        let args: Values = [size, place.address].iter().chain(data).copied().collect();
        let value = self.pinned(&format!("{}-gds", kind.name()), bits, &args, true);
        if is_ordered {
            fence(self, Ordering::Acquire);
        }
        (bits > 0).then_some(value)
    }

    /// `ds.append`, `ds.consume`, `ds.ordered.*` and `ds.gws.*`, each of which takes a uniform word.
    pub fn shared_counter(&mut self, name: &str, inst: &Inst) -> Result<Option<Values>> {
        let operands = self.frame.function.operands(inst);
        let uniform = |t: &mut Self, operand: ir::Value| {
            let word = t.sized_operand(name, operand, 1)?[0];
            Ok(if t.graph.constant(word).is_some() { word } else { t.first_lane(word) })
        };
        let (name, args): (String, Values) = match (name, operands) {
            ("append" | "consume", &[pointer, _]) => {
                let is_gds = self.module.types.address_space(self.type_of(pointer)) == Some(GDS);
                (
                    format!("{name}-{}", if is_gds { "gds" } else { "local" }),
                    smallvec![uniform(self, pointer)?],
                )
            }
            (
                "ordered.add" | "ordered.swap",
                &[pointer, value, _, _, _, index, releases, is_done],
            ) => {
                let [index, releases, is_done] = [
                    self.immediate(name, index)?,
                    self.immediate(name, releases)?,
                    self.immediate(name, is_done)?,
                ];
                let has = |feature| self.lowering.target.has(feature);
                let words = if has(egisel_isa::Feature::Gfx10Insts) {
                    (index >> 24).wrapping_sub(1)
                } else {
                    index >> 24
                };
                let stage = match self.module.function(self.root).conv {
                    _ if has(egisel_isa::Feature::Gfx11Insts) => 0,
                    CallingConv::Ps => 1,
                    CallingConv::Vs => 2,
                    CallingConv::Gs => 3,
                    _ => 0,
                };
                if index & 0xff_ffc0 != 0 || words > 3 || is_done > releases {
                    return self
                        .refuse(format!("an operand of `llvm.amdgcn.ds.{name}` is out of range"));
                }
                let how = releases
                    | is_done << 1
                    | stage << 2
                    | u64::from(name == "ordered.swap") << 4
                    | words << 6;
                let control = self.graph.int(32, how << 8 | (index & 63) << 2);
                (
                    "ordered-count".into(),
                    smallvec![
                        uniform(self, pointer)?,
                        self.sized_operand(name, value, 1)?[0],
                        control
                    ],
                )
            }
            (_, &[ref count @ .., resource]) if name.starts_with("gws.") && count.len() < 2 => {
                let resource = uniform(self, resource)?;
                let mut args: Values = smallvec![self.graph.by(Pure::Shl, resource, 16)];
                for &count in count {
                    args.extend(self.sized_operand(name, count, 1)?);
                }
                (format!("amdgcn.ds.{name}"), args)
            }
            _ => return Ok(None),
        };
        let bits = if inst.ty == ir::TypeId::VOID { 0 } else { 32 };
        let value = self.pinned(&name, bits, &args, true);
        Ok(Some((bits > 0).then_some(value).into_iter().collect()))
    }
}
