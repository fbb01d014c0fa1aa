//! What is worked out once for a module: where variables live, and where each value is kept.

use std::sync::OnceLock;

use egisel_llvm_ir::{ConstId, ConstKind, FuncId, Module, Type, TypeId, Value};
use rustc_hash::FxHashMap;

use crate::Fault;
use crate::address::{self, FUNCTIONS, GAP, LOCAL, VARIABLES};
use crate::cell::{Cell, Val};
use crate::order::Order;

/// The distance between the addresses of functions.
const FUNCTION_STRIDE: u64 = 256;
/// The most bytes in a module's variables.
const MAX_VARIABLE_BYTES: u64 = 1 << 30;
/// The most cells in a function's constants.
const MAX_CONSTANT_CELLS: usize = 1 << 24;

/// Where a value's cells are: among a function's constants, or in each lane's part of a frame.
#[derive(Clone, Copy)]
pub struct Place {
    pub ty: TypeId,
    pub start: usize,
    pub len: usize,
    pub constant: bool,
}

pub struct Prepared {
    pub params: Vec<Place>,
    /// One for each instruction.
    pub results: Vec<Place>,
    /// One for each entry of the operand pool.
    pub operands: Vec<Place>,
    /// Whether each instruction's result is read.
    pub used: Vec<bool>,
    pub constants: Vec<Cell>,
    /// The cells that one lane needs.
    pub frame_cells: usize,
    pub order: Order,
    /// See [`Pure::flush`](crate::pure::Pure::flush).
    pub flush: [bool; 2],
}

pub struct Program<'m> {
    pub module: &'m Module,
    cell_counts: Vec<usize>,
    /// Each variable's address in its own address space.
    pub addresses: Vec<u64>,
    /// Where the LDS starts that is sized at launch.
    pub dynamic_lds: u64,
    /// Whether lanes that hold no work-item can matter.
    pub whole_wave: bool,
    plans: Vec<OnceLock<Result<Prepared, Fault>>>,
}

impl<'m> Program<'m> {
    pub fn new(module: &'m Module) -> Self {
        let mut cell_counts: Vec<usize> = Vec::new();
        for ty in (0..module.types.count() as u32).map(TypeId) {
            let of = |part: &TypeId| cell_counts[part.index()];
            cell_counts.push(match &module.types[ty] {
                Type::Vector(element, len) => of(element) * *len as usize,
                Type::Array(element, len) => of(element).saturating_mul(*len as usize),
                Type::Struct { fields, .. } => fields.iter().map(of).fold(0, usize::saturating_add),
                _ => module.bits(ty).div_ceil(64) as usize,
            });
        }
        // The dynamic part comes first, so that its address is known before the others are.
        let (dynamic_lds, mut ends) = (GAP, [VARIABLES, 2 * GAP]);
        let addresses = module.globals.iter().map(|global| {
            let size = module.layout(global.ty).size.min(MAX_VARIABLE_BYTES);
            if global.space == LOCAL && size == 0 {
                return dynamic_lds;
            }
            let end = &mut ends[usize::from(global.space == LOCAL)];
            let address = address::place_after(*end, global.align);
            *end = address + size;
            address
        });
        let names = module.functions.iter().filter_map(|function| function.intrinsic.as_deref());
        Program {
            module,
            cell_counts,
            addresses: addresses.collect(),
            dynamic_lds,
            whole_wave: names.into_iter().any(|name| name.ends_with("wwm")),
            plans: module.functions.iter().map(|_| OnceLock::new()).collect(),
        }
    }

    pub fn check_variable_sizes(&self) -> Result<(), Fault> {
        let sizes = self.module.globals.iter().map(|global| self.module.layout(global.ty).size);
        if sizes.fold(0, u64::saturating_add) > MAX_VARIABLE_BYTES {
            return Err(Fault::Unsupported(format!(
                "variables of more than {MAX_VARIABLE_BYTES} bytes"
            )));
        }
        Ok(())
    }

    pub fn cells(&self, ty: TypeId) -> usize {
        self.cell_counts[ty.index()]
    }

    /// An element of a vector. Any other value stands for all elements.
    pub fn element<'v>(&self, value: Val<'v>, index: usize) -> Val<'v> {
        let Type::Vector(ty, _) = self.module.types[value.ty] else { return value };
        Val { ty, cells: &value.cells[index * self.cells(ty)..][..self.cells(ty)] }
    }

    pub fn function_at(&self, address: u64) -> Option<FuncId> {
        let offset =
            address.checked_sub(FUNCTIONS).filter(|offset| offset % FUNCTION_STRIDE == 0)?;
        self.module.function_ids().nth((offset / FUNCTION_STRIDE) as usize)
    }

    /// Appends a constant's cells to `out`.
    pub fn constant(&self, id: ConstId, out: &mut Vec<Cell>) -> Result<(), Fault> {
        let constant = self.module.constant(id);
        let end = out.len() + self.cells(constant.ty);
        match &constant.kind {
            ConstKind::Int(value) => {
                out.extend([*value as u64, (value >> 64) as u64].map(Cell::exact))
            }
            ConstKind::WideInt(words) => out.extend(words.iter().map(|&word| Cell::exact(word))),
            ConstKind::Float(bits) => out.push(Cell::exact(*bits)),
            ConstKind::Zero | ConstKind::Metadata(_) => {}
            ConstKind::Undef => out.resize(end, Cell::UNDEF),
            ConstKind::Poison => out.resize(end, Cell::POISON),
            ConstKind::Aggregate(items) => {
                items.iter().try_for_each(|&item| self.constant(item, out))?
            }
            ConstKind::Bytes(bytes) => {
                out.extend(bytes.iter().map(|&byte| Cell::exact(byte.into())))
            }
            ConstKind::Global(id) => out.push(Cell::exact(self.addresses[id.index()])),
            ConstKind::Function(id) => {
                out.push(Cell::exact(FUNCTIONS + FUNCTION_STRIDE * u64::from(id.0)))
            }
            ConstKind::Expr { op, flags, operands } => {
                let mut values = vec![Vec::new(); operands.len()];
                operands
                    .iter()
                    .zip(&mut values)
                    .try_for_each(|(&id, cells)| self.constant(id, cells))?;
                let typed = operands.iter().zip(&values);
                let args: Vec<_> = typed
                    .map(|(&id, cells)| Val { ty: self.module.constant(id).ty, cells })
                    .collect();
                self.pure(*op, constant.ty, *flags).evaluate(&args, out)?;
            }
        }
        out.resize(end, Cell::ZERO);
        Ok(())
    }

    pub fn plan(&self, id: FuncId) -> Result<&Prepared, Fault> {
        self.plans[id.index()].get_or_init(|| self.make_plan(id)).as_ref().map_err(Fault::clone)
    }

    fn make_plan(&self, id: FuncId) -> Result<Prepared, Fault> {
        let function = self.module.function(id);
        if function.is_declaration() {
            return Err(Fault::Unsupported(format!(
                "calling `@{}`, which has no body",
                function.name
            )));
        }
        let mut frame_cells = 0;
        let mut place = |ty| {
            let place = Place { ty, start: frame_cells, len: self.cells(ty), constant: false };
            frame_cells += place.len;
            place
        };
        let params: Vec<Place> = function.params.iter().map(|param| place(param.ty)).collect();
        let results: Vec<Place> = function.insts.iter().map(|inst| place(inst.ty)).collect();
        let (mut constants, mut starts) = (Vec::new(), FxHashMap::default());
        let (mut operands, mut used) = (Vec::new(), vec![false; results.len()]);
        for &operand in &function.operand_pool {
            operands.push(match operand {
                Value::Arg(index) => params[index as usize],
                Value::Inst(id) => {
                    used[id.index()] = true;
                    results[id.index()]
                }
                Value::Const(id) => {
                    let (ty, start) =
                        (self.module.constant(id).ty, *starts.entry(id).or_insert(constants.len()));
                    if start > MAX_CONSTANT_CELLS {
                        return Err(Fault::Unsupported("this many large constants".into()));
                    }
                    if start == constants.len() {
                        self.constant(id, &mut constants)?;
                    }
                    Place { ty, start, len: self.cells(ty), constant: true }
                }
            });
        }
        let general = function.attrs.get("denormal-fp-math");
        let modes = [function.attrs.get("denormal-fp-math-f32").or(general), general];
        let flush = modes.map(|mode| {
            mode.is_some_and(|mode| {
                ["preserve-sign", "positive-zero", "dynamic"].iter().any(|word| mode.contains(word))
            })
        });
        Ok(Prepared {
            params,
            results,
            operands,
            used,
            constants,
            frame_cells,
            order: Order::new(function),
            flush,
        })
    }
}
