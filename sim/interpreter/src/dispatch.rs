//! Sets up a launch as the runtime would, and runs its work-groups one after another.

use egisel_launch::resource::Role;
use egisel_launch::{Arg, Buffer, Launch};
use egisel_llvm_ir::{ConstId, ConstKind, FuncId, Function, Metadata, Pos, Structors, Type};

use crate::address::{self, ARGUMENT_SHIFT, DISPATCH_PACKET, GAP, KERNARG, LOCAL};
use crate::bytes::Byte;
use crate::cell::Val;
use crate::memory::Object;
use crate::program::Program;
use crate::state::Dispatch;
use crate::wave::{Stop, Wave};
use crate::{Error, Explorer, Fault, Options, Run};

const DESCRIPTOR_BYTES: usize = 64;
const HIDDEN_BYTES: usize = 256;
const MAX_KERNARG_BYTES: u64 = 1 << 24;
const MAX_ARGUMENTS: usize = 2000;

pub fn run<'a>(
    program: &'a Program<'a>,
    launch: &'a Launch,
    options: &'a Options,
    explorer: Option<&'a mut dyn Explorer>,
) -> Result<Run, Error> {
    let module = program.module;
    let is_kernel = |&id: &FuncId| {
        let function = module.function(id);
        (function.is_kernel() || function.conv.is_shader()) && !function.is_declaration()
    };
    let kernel = module.find_function(&launch.kernel).filter(is_kernel);
    let kernel = kernel
        .ok_or_else(|| Fault::Launch(format!("there is no kernel named {:?}", launch.kernel)))?;
    let mut dispatch = Dispatch {
        program,
        launch,
        options,
        kernel,
        global: Vec::new(),
        lds: Vec::new(),
        offsets: Vec::new(),
        hidden: 0,
        scalar_inputs: Vec::new(),
        group: [0; 3],
        items_before: 0,
        epoch: 0,
        group_epoch: 0,
        steps: 0,
        pos: Pos(0),
        explorer,
        origins: Vec::new(),
        visited: vec![Vec::new(); module.functions.len()],
    };
    dispatch.place_variables()?;
    match module.function(kernel) {
        kernel if kernel.is_kernel() => dispatch.place_arguments(kernel)?,
        _ => dispatch.place_shader_arguments()?,
    }
    dispatch.global.sort_by_key(|object| object.base);

    let (fresh_lds, mut spare) = (std::mem::take(&mut dispatch.lds), Vec::new());
    dispatch.construct()?;
    for group in launch.groups() {
        dispatch.lds.clone_from(&fresh_lds);
        dispatch.group = group;
        dispatch.run_group(&mut spare)?;
    }
    let mut arguments = vec![None; launch.args.len()];
    for object in dispatch.global {
        if let Some(index) = object.argument {
            arguments[index] = Some(object);
        }
    }
    Ok(Run { arguments, visited: dispatch.visited, steps: dispatch.steps })
}

fn put(segment: &mut [u8], at: usize, value: u64, bytes: usize) {
    segment[at..at + bytes].copy_from_slice(&value.to_le_bytes()[..bytes]);
}

impl<'a> Dispatch<'a> {
    /// Runs each wave up to its next barrier, in turn. `spare` holds registers to use again.
    fn run_group(&mut self, spare: &mut Vec<Vec<crate::cell::Cell>>) -> Result<(), Error> {
        let items: u32 = self.launch.group_size(self.group).iter().product();
        let mut unstarted = (0..items).step_by(self.options.wave_size as usize);
        let mut waiting: Vec<Wave<'a>> = Vec::new();
        self.group_epoch = self.epoch + 1;
        loop {
            self.epoch += 1;
            let (mut resumed, mut first_stop) = (std::mem::take(&mut waiting).into_iter(), None);
            loop {
                let mut wave = match unstarted.next() {
                    Some(first) => {
                        Wave::new(self, first, items - first, spare.pop().unwrap_or_default())?
                    }
                    None => match resumed.next() {
                        Some(wave) => wave,
                        None => break,
                    },
                };
                let stop = wave.run(self)?;
                if self.options.strict && *first_stop.get_or_insert(stop) != stop {
                    return Err(Fault::Undefined(
                        "the waves of a group reach different barriers".into(),
                    )
                    .into());
                }
                match stop {
                    Stop::Barrier(_) => waiting.push(wave),
                    Stop::End => spare.push(wave.registers),
                }
            }
            if waiting.is_empty() {
                self.items_before += items;
                return Ok(());
            }
        }
    }

    /// Runs each constructor in one work-item, whose stores race with nothing.
    fn construct(&mut self) -> Result<(), Error> {
        let (module, kernel) = (self.program.module, self.kernel);
        for (_, address) in Structors::INIT.entries(module) {
            self.kernel = match module.constant(address).kind {
                ConstKind::Function(id) if module.function(id).params.is_empty() => id,
                _ => return Err(Fault::Unsupported("this constructor".into()).into()),
            };
            let mut wave = Wave::new(self, 0, 1, Vec::new())?;
            wave.strict = false;
            while wave.run(self)? != Stop::End {}
        }
        self.kernel = kernel;
        Ok(())
    }

    fn place_variables(&mut self) -> Result<(), Fault> {
        let (program, module) = (self.program, self.program.module);
        program.check_variable_sizes()?;
        self.lds.push(Object::uninitialised(program.dynamic_lds, self.launch.dynamic_lds.into()));
        for (global, &address) in module.globals.iter().zip(&program.addresses) {
            let size = module.layout(global.ty).size;
            match global.init {
                _ if global.space == LOCAL && size == 0 => {}
                _ if global.space == LOCAL => self.lds.push(Object::uninitialised(address, size)),
                Some(init) if !global.name.starts_with("llvm.") => {
                    let mut object = Object::new(address, vec![0; size as usize]);
                    self.initialise(&mut object, 0, init)?;
                    object.read_only = global.constant;
                    self.global.push(object);
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Member by member, since a variable may be far larger than any value.
    fn initialise(&self, object: &mut Object, at: u64, id: ConstId) -> Result<(), Fault> {
        let (program, module) = (self.program, self.program.module);
        let constant = module.constant(id);
        match (&constant.kind, &module.types[constant.ty]) {
            (ConstKind::Zero | ConstKind::Undef | ConstKind::Poison, _) => {}
            (ConstKind::Bytes(bytes), _) => {
                let bytes: Vec<Byte> = bytes.iter().map(|&byte| Byte::exact(byte)).collect();
                object.initialise(at as usize, &bytes, self.options.strict);
            }
            (ConstKind::Aggregate(items), &Type::Array(element, _)) => {
                for (&item, index) in items.iter().zip(0..) {
                    self.initialise(object, at + index * module.layout(element).size, item)?;
                }
            }
            (ConstKind::Aggregate(items), Type::Struct { .. }) => {
                for (&item, offset) in items.iter().zip(&module.layout(constant.ty).offsets) {
                    self.initialise(object, at + offset, item)?;
                }
            }
            _ => {
                let (mut cells, mut bytes) = (Vec::new(), Vec::new());
                program.constant(id, &mut cells)?;
                program.encode(Val { ty: constant.ty, cells: &cells }, &mut bytes);
                object.initialise(at as usize, &bytes, self.options.strict);
            }
        }
        Ok(())
    }

    /// Gives a buffer its memory. Returns its address, or else its descriptor, or with `indirect`
    /// the address of that.
    fn place_buffer(&mut self, index: usize, buffer: &Buffer, indirect: bool) -> Vec<u8> {
        let mut address = (index as u64 + 1) << ARGUMENT_SHIFT;
        let mut object = Object::new(address, buffer.bytes.clone());
        object.argument = Some(index);
        self.global.push(object);
        match buffer.role.descriptor(self.options.generation, address, buffer.bytes.len()) {
            Some(descriptor) if !indirect => return descriptor,
            Some(mut descriptor) => {
                address = DISPATCH_PACKET + (index as u64 + 1) * GAP;
                // OpenCL's libraries read an image's sizes from the words that follow.
                descriptor.resize(DESCRIPTOR_BYTES, 0);
                self.global.push(Object::new(address, descriptor));
            }
            None => {}
        }
        address.to_le_bytes().into()
    }

    fn place_shader_arguments(&mut self) -> Result<(), Fault> {
        let launch = self.launch;
        if launch.grid != launch.workgroup || launch.args.len() > MAX_ARGUMENTS {
            return Err(Fault::Launch(
                "a shader runs as one work-group: its grid must be its workgroup".into(),
            ));
        }
        for (index, arg) in launch.args.iter().enumerate() {
            let bytes = match arg {
                Arg::Local(_) => {
                    return Err(Fault::Launch("a shader takes no `local` argument".into()));
                }
                Arg::Value { bytes, .. } => bytes.clone(),
                Arg::Buffer(buffer) => {
                    let bytes = self.place_buffer(index, buffer, false);
                    if matches!(
                        buffer.role,
                        Role::Lanes | Role::Export(_) | Role::Returned | Role::Implicit
                    ) {
                        continue;
                    }
                    bytes
                }
            };
            self.scalar_inputs.extend(bytes);
            self.scalar_inputs.resize(self.scalar_inputs.len().next_multiple_of(4), 0);
        }
        Ok(())
    }

    fn place_arguments(&mut self, kernel: &Function) -> Result<(), Fault> {
        let (module, args) = (self.program.module, &self.launch.args);
        if args.len() != kernel.params.len() {
            let (wanted, given) = (kernel.params.len(), args.len());
            return Err(Fault::Launch(format!(
                "the kernel takes {wanted} arguments, and the launch has {given}"
            )));
        }
        let mut segment = Vec::new();
        for (index, (param, arg)) in kernel.params.iter().zip(args).enumerate() {
            let ty = param.attrs.byref.unwrap_or(param.ty);
            let layout = module.layout(ty);
            let align = param.attrs.byref.and(param.attrs.align).map_or(layout.align, u64::from);
            let offset = (segment.len() as u64).next_multiple_of(align);
            if offset + layout.size > MAX_KERNARG_BYTES || index >= MAX_ARGUMENTS {
                return Err(Fault::Unsupported("so many or such large arguments".into()));
            }
            let mut bytes = match (arg, &module.types[ty]) {
                (Arg::Buffer(buffer), _) if layout.size == 8 || !buffer.role.is_pointer() => {
                    self.place_buffer(index, buffer, layout.size == 8)
                }
                (&Arg::Local(size), Type::Ptr(LOCAL)) => {
                    let address =
                        address::place_after(self.lds.last().map_or(GAP, Object::end), 256);
                    let mut object = Object::uninitialised(address, size.into());
                    object.argument = Some(index);
                    self.lds.push(object);
                    address.to_le_bytes().to_vec()
                }
                (Arg::Value { bytes, .. }, _) if bytes.len() as u64 <= layout.size => bytes.clone(),
                _ => {
                    let ty = module.types.show(ty);
                    return Err(Fault::Launch(format!(
                        "argument {index} does not fit the type `{ty}`"
                    )));
                }
            };
            bytes.resize(layout.size as usize, 0);
            segment.resize(offset as usize, 0);
            segment.extend(bytes);
            self.offsets.push(offset);
        }
        segment.resize(segment.len().next_multiple_of(8), 0);
        self.hidden = KERNARG + segment.len() as u64;
        segment.extend(self.hidden_arguments());
        for (base, bytes) in [(KERNARG, segment), (DISPATCH_PACKET, self.packet())] {
            let mut object = Object::new(base, bytes);
            object.read_only = true;
            self.global.push(object);
        }
        Ok(())
    }

    fn hidden_arguments(&self) -> [u8; HIDDEN_BYTES] {
        let (launch, mut hidden) = (self.launch, [0; HIDDEN_BYTES]);
        let version =
            self.program.module.flag("amdhsa_code_object_version").and_then(Metadata::as_int);
        if version.is_some_and(|version| version < 500) {
            (0..3).for_each(|axis| put(&mut hidden, 8 * axis, launch.offset[axis], 8));
            return hidden;
        }
        for axis in 0..3 {
            let (grid, group) = (u64::from(launch.grid[axis]), u64::from(launch.workgroup[axis]));
            put(&mut hidden, 4 * axis, grid / group, 4);
            put(&mut hidden, 12 + 2 * axis, group, 2);
            put(&mut hidden, 18 + 2 * axis, grid % group, 2);
            put(&mut hidden, 40 + 8 * axis, launch.offset[axis], 8);
        }
        put(&mut hidden, 64, launch.dims.into(), 2);
        put(&mut hidden, 120, launch.dynamic_lds.into(), 4);
        hidden
    }

    /// The HSA dispatch packet.
    fn packet(&self) -> Vec<u8> {
        let mut packet = vec![0; 64];
        put(&mut packet, 2, self.launch.dims.into(), 2);
        for axis in 0..3 {
            put(&mut packet, 4 + 2 * axis, self.launch.workgroup[axis].into(), 2);
            put(&mut packet, 12 + 4 * axis, self.launch.grid[axis].into(), 4);
        }
        put(&mut packet, 40, KERNARG, 8);
        packet
    }
}
