//! Device constructors and destructors, and the kernels through which a runtime has them run.

use std::fmt::Write;

use crate::{ConstId, ConstKind, Module, Value};

/// One of the two lists of functions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Structors {
    /// The variable that holds the list.
    pub variable: &'static str,
    /// As it stands in the names of the sections, of their bounds and of the kernel.
    pub word: &'static str,
}

impl Structors {
    pub const INIT: Structors = Structors { variable: "llvm.global_ctors", word: "init" };
    pub const FINI: Structors = Structors { variable: "llvm.global_dtors", word: "fini" };
    pub const BOTH: [Structors; 2] = [Structors::INIT, Structors::FINI];

    /// Each function's priority and address, in rising order of priority.
    pub fn entries(self, module: &Module) -> Vec<(u64, ConstId)> {
        let members = |id: ConstId| match &module.constant(id).kind {
            ConstKind::Aggregate(items) => &items[..],
            _ => &[],
        };
        let list = module.globals.iter().find(|it| it.name == self.variable).and_then(|it| it.init);
        let entry = |&id: &ConstId| match *members(id) {
            [priority, function, ..] if module.constant(function).kind != ConstKind::Zero => {
                Some((module.const_int(Value::Const(priority))?, function))
            }
            _ => None,
        };
        let mut entries: Vec<_> = list.map_or(&[][..], members).iter().filter_map(entry).collect();
        entries.sort_by_key(|entry| entry.0);
        entries
    }

    /// The IR of the kernel that calls those of every linked object, if the module needs one.
    /// Destructors run from the last to the first.
    pub(crate) fn kernel(self, module: &Module) -> String {
        let (word, mut text) = (self.word, String::new());
        let name = format!("amdgcn.device.{word}");
        if self.entries(module).is_empty() || module.find_function(&name).is_some() {
            return text;
        }
        let bounds = ["start", "end"].map(|bound| format!("__{word}_array_{bound}"));
        for bound in bounds.iter().filter(|&name| module.globals.iter().all(|it| it.name != *name))
        {
            let _ = write!(text, "\n@{bound} = external hidden addrspace(1) constant [0 x ptr]");
        }
        let (from, to, step, read) = match self == Structors::INIT {
            true => (&bounds[0], &bounds[1], 1, "at"),
            false => (&bounds[1], &bounds[0], -1, "next"),
        };
        text + &format!(
            r#"
define weak_odr amdgpu_kernel void @{name}() "device-{word}" "amdgpu-flat-work-group-size"="1,1" {{
entry:
  br label %each
each:
  %at = phi ptr addrspace(1) [@{from}, %entry], [%next, %each]
  %next = getelementptr ptr, ptr addrspace(1) %at, i64 {step}
  %function = load ptr, ptr addrspace(1) %{read}
  call void %function()
  %is_last = icmp eq ptr addrspace(1) %next, @{to}
  br i1 %is_last, label %done, label %each
done:
  ret void
}}
"#
        )
    }
}
