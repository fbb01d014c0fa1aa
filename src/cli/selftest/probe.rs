//! A kernel that applies one operation to many inputs, and whose results the emulator predicts.

use std::fmt::Write;

use egisel::Options;
use egisel_emulator::{CodeObject, DEFAULT_STEP_LIMIT};
use egisel_gpu::Gpu;
use egisel_launch::{Arg, Buffer, Element, Expect, Launch};

use super::Finding;
use super::values::Values;

pub struct Input {
    pub llvm_type: String,
    pub bytes: usize,
    pub values: Values,
    pub sharing: Sharing,
}

/// Which work-items have one value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    None,
    Group,
    /// Those of a group that are a multiple of 16 lanes apart.
    Rows,
    /// The input is a pointer to all the values.
    All,
}

pub struct Output {
    pub llvm_type: String,
    pub bytes: usize,
    /// What it is compared as.
    pub element: Element,
}

pub struct Probe {
    pub name: String,
    pub inputs: Vec<Input>,
    pub outputs: Vec<Output>,
    /// Instructions from `%in0` and on to `%out0` and on, and what they need of the module.
    pub body: String,
    pub definitions: String,
    pub attributes: String,
    /// The size of the work-group, and how many there are.
    pub group: u32,
    pub groups: u32,
    pub ulp: f64,
    pub abs: f64,
}

impl Probe {
    pub fn source(&self) -> String {
        let sources = (0..self.inputs.len()).map(|n| format!("ptr addrspace(1) %from{n}"));
        let results = (0..self.outputs.len()).map(|n| format!("ptr addrspace(1) %to{n}"));
        let parameters = sources.chain(results).collect::<Vec<_>>().join(", ");
        let Probe { definitions, attributes, group, body, .. } = self;
        let mut text = format!(
            "{definitions}define amdgpu_kernel void @probe({parameters}) {attributes} {{
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %first = mul i32 %group, {group}
  %item = add i32 %first, %lane
  %column = and i32 %item, -49\n"
        );
        for (n, Input { llvm_type, bytes, sharing, .. }) in self.inputs.iter().enumerate() {
            let index = ["%item", "%group", "%column", "0"][*sharing as usize];
            let address =
                format!("getelementptr [{bytes} x i8], ptr addrspace(1) %from{n}, i32 {index}");
            let _ = match sharing {
                Sharing::All => writeln!(text, "  %in{n} = {address}"),
                _ => writeln!(
                    text,
                    "  %at{n} = {address}\n  %in{n} = load {llvm_type}, ptr addrspace(1) %at{n}, align {}",
                    4.min(*bytes)
                ),
            };
        }
        text += body;
        for (n, Output { llvm_type, bytes, .. }) in self.outputs.iter().enumerate() {
            let _ = writeln!(
                text,
                "  %place{n} = getelementptr [{bytes} x i8], ptr addrspace(1) %to{n}, i32 %item
  store {llvm_type} %out{n}, ptr addrspace(1) %place{n}, align {}",
                4.min(*bytes)
            );
        }
        text + "  ret void\n}\n"
    }

    fn launch(&self) -> Launch {
        let items = self.group * self.groups;
        let buffer = |element, bytes| {
            Arg::Buffer(Buffer { element, bytes, expect: None, role: <_>::default() })
        };
        let inputs = self.inputs.iter().enumerate().map(|(place, input)| {
            buffer(Element::U8, input.values.cases(place, input.bytes, items as usize))
        });
        let outputs =
            self.outputs.iter().map(|it| buffer(it.element, vec![0x55; it.bytes * items as usize]));
        Launch::new("probe", [items, 1, 1], [self.group, 1, 1], inputs.chain(outputs).collect())
    }

    pub fn run(&self, gpu: &Gpu, options: &Options) -> Result<(), Box<Finding>> {
        let (source, mut launch) = (self.source(), self.launch());
        let fail = |why: String, launch| Box::new((why, source.clone(), launch));
        let code = egisel::compile(source.as_bytes(), options).and_then(|it| it.code_object());
        let code = code.map_err(|error| fail(format!("it does not compile: {error}"), None))?;
        let object = CodeObject::load(&code).map_err(|error| fail(error.to_string(), None))?;
        let predicted = egisel_emulator::run(&object, &launch, DEFAULT_STEP_LIMIT)
            .map_err(|error| fail(format!("in the emulator, {error}"), None))?;
        for (argument, bytes) in
            launch.args.iter_mut().zip(predicted.buffers).skip(self.inputs.len())
        {
            if let (Arg::Buffer(buffer), Some(bytes)) = (argument, bytes) {
                let elements = buffer.element.split(&bytes).map(Some).collect();
                buffer.expect = Some(Expect { elements, ulp: self.ulp, abs: self.abs });
            }
        }
        let why = match gpu.run(&object, &launch) {
            Ok(results) => self.differences(&launch, &results),
            Err(error) => Some(error.to_string()),
        };
        why.map_or(Ok(()), |why| Err(fail(why, Some(launch))))
    }

    /// How many work-items have a wrong result, and the first few of them.
    fn differences(&self, launch: &Launch, results: &egisel_launch::Buffers) -> Option<String> {
        let hex = |bytes: &[u8]| {
            bytes.iter().rev().fold("0x".to_owned(), |text, byte| text + &format!("{byte:02x}"))
        };
        let buffers: Vec<_> = launch.results(results).collect();
        let (inputs, outputs) = buffers.split_at(self.inputs.len());
        let mut wrong = std::collections::BTreeMap::new();
        for (n, (output, (_, buffer, bytes))) in self.outputs.iter().zip(outputs).enumerate() {
            let (element, wanted) = (output.element, &buffer.expect.as_ref()?.elements);
            for (at, (got, want)) in element.split(bytes).zip(wanted.iter().flatten()).enumerate() {
                if !element.agrees(got, *want, self.ulp, self.abs) {
                    let (item, byte) =
                        (at * element.bytes() / output.bytes, at * element.bytes() % output.bytes);
                    wrong.entry(item).or_insert_with(|| {
                        format!("result {n} has {got:#x} at byte {byte}, not {want:#x}")
                    });
                }
            }
        }
        let describe = |(&item, what): (&usize, &String)| {
            let value = |(input, (_, buffer, _)): (&Input, &(usize, &Buffer, &[u8]))| {
                let index =
                    [item, item / self.group as usize, item & !48, 0][input.sharing as usize];
                let is_shown = input.sharing != Sharing::All && input.bytes <= 16;
                if is_shown {
                    hex(&buffer.bytes[index * input.bytes..][..input.bytes])
                } else {
                    "...".into()
                }
            };
            let values: Vec<_> = self.inputs.iter().zip(inputs).map(value).collect();
            format!("\n  item {item} ({}): {what}", values.join(", "))
        };
        let first: String =
            wrong.iter().step_by(wrong.len().div_ceil(4).max(1)).map(describe).collect();
        (!wrong.is_empty())
            .then(|| format!("{} of {} items differ{first}", wrong.len(), launch.grid[0]))
    }
}
