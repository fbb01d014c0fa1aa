//! Launches, and reading and writing files of them.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::resource::{Role, SamplerState, Shader};
use crate::{
    Element, MAX_ARGUMENT_BYTES, MAX_FILE_BYTES, MAX_LOCAL_BYTES, MAX_WORK_ITEMS,
    MAX_WORKGROUP_SIZE,
};

/// One run of a kernel. Every size is at least 1. The last work-group of an axis may be partial.
#[derive(Clone, Debug, PartialEq)]
pub struct Launch {
    pub name: String,
    pub kernel: String,
    /// In work-items.
    pub grid: [u32; 3],
    pub workgroup: [u32; 3],
    pub offset: [u64; 3],
    pub dims: u32,
    /// Bytes of LDS after the kernel's own, for its external LDS arrays.
    pub dynamic_lds: u32,
    /// The buffers are in the host's memory, and a bus lies between.
    pub fine_grained: bool,
    /// Instructions that approximate err as far as the manuals let them.
    pub inexact: bool,
    pub args: Vec<Arg>,
    pub shader: Shader,
}

impl Launch {
    /// A launch named after its kernel, with every default.
    pub fn new(kernel: &str, grid: [u32; 3], workgroup: [u32; 3], args: Vec<Arg>) -> Self {
        let dims = grid.iter().rposition(|&size| size > 1).map_or(1, |axis| axis as u32 + 1);
        let (name, kernel) = (kernel.to_owned(), kernel.to_owned());
        let shader = Shader::default();
        Launch {
            name,
            kernel,
            grid,
            workgroup,
            offset: [0; 3],
            dims,
            dynamic_lds: 0,
            fine_grained: false,
            inexact: false,
            args,
            shader,
        }
    }

    /// The number of work-groups along each axis, partial ones included.
    pub fn group_counts(&self) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.grid[axis].div_ceil(self.workgroup[axis]))
    }

    /// The size of the work-group with the given id.
    pub fn group_size(&self, id: [u32; 3]) -> [u32; 3] {
        [0, 1, 2].map(|a| self.workgroup[a].min(self.grid[a] - id[a] * self.workgroup[a]))
    }

    /// The id of every work-group, with x changing fastest.
    pub fn groups(&self) -> impl Iterator<Item = [u32; 3]> + use<> {
        let [nx, ny, nz] = self.group_counts();
        (0..nz).flat_map(move |z| (0..ny).flat_map(move |y| (0..nx).map(move |x| [x, y, z])))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Arg {
    /// A pointer to global memory.
    Buffer(Buffer),
    /// The argument's own bytes.
    Value { element: Element, bytes: Vec<u8> },
    /// A pointer to this many bytes of LDS.
    Local(u32),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Buffer {
    pub element: Element,
    /// The contents at the start.
    pub bytes: Vec<u8>,
    pub expect: Option<Expect>,
    pub role: Role,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Expect {
    /// The bits of the leading elements; `None` is unchecked.
    pub elements: Vec<Option<u64>>,
    pub ulp: f64,
    pub abs: f64,
}

/// What is wrong with a launch file, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(pub String);

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a launch")]
struct WrittenLaunch {
    name: Option<String>,
    kernel: String,
    grid: Vec<u32>,
    workgroup: Vec<u32>,
    #[serde(default)]
    offset: Vec<u64>,
    dims: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    dynamic_lds: Option<u32>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    fine_grained: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    inexact: bool,
    #[serde(default)]
    args: Vec<WrittenArg>,
    #[serde(skip_serializing_if = "Option::is_none")]
    shader: Option<Shader>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an argument")]
struct WrittenArg {
    #[serde(skip_serializing_if = "Option::is_none")]
    buffer: Option<Element>,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<Element>,
    #[serde(skip_serializing_if = "Option::is_none")]
    local: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    len: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<Vec<Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expect: Option<Vec<Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ulp: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    abs: Option<f64>,
    #[serde(rename = "as", default, skip_serializing_if = "Role::is_pointer")]
    role: Role,
    #[serde(skip_serializing)]
    sampler: Option<SamplerState>,
}

/// Reads a launch file.
pub fn parse(text: &[u8]) -> Result<Vec<Launch>, Error> {
    if text.len() > MAX_FILE_BYTES {
        return Err(Error(format!("a launch file may hold at most {MAX_FILE_BYTES} bytes")));
    }
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let written: Vec<WrittenLaunch> =
        serde_json::from_slice(text).map_err(|error| Error(error.to_string()))?;
    let mut budget = MAX_ARGUMENT_BYTES;
    let read = |(index, launch): (usize, WrittenLaunch)| {
        let name = launch.name.clone().unwrap_or_else(|| launch.kernel.clone());
        let place = |why| Error(format!("launch {index} ({name:?}): {why}"));
        launch.read(name.clone(), &mut budget).map_err(place)
    };
    written.into_iter().enumerate().map(read).collect()
}

/// Writes a launch file, one launch a line, that [`parse`] reads back to the same launches.
pub fn to_json(launches: &[Launch]) -> String {
    let line = |launch: &Launch| {
        let written = WrittenLaunch {
            name: Some(launch.name.clone()),
            kernel: launch.kernel.clone(),
            grid: launch.grid.into(),
            workgroup: launch.workgroup.into(),
            offset: launch.offset.into(),
            dims: Some(launch.dims),
            dynamic_lds: Some(launch.dynamic_lds).filter(|&bytes| bytes != 0),
            fine_grained: launch.fine_grained,
            inexact: launch.inexact,
            args: launch.args.iter().map(WrittenArg::from).collect(),
            shader: Some(launch.shader.clone()).filter(|shader| *shader != Shader::default()),
        };
        serde_json::to_string(&written).expect("a launch has only string keys")
    };
    format!("[{}]\n", launches.iter().map(line).collect::<Vec<_>>().join(",\n "))
}

fn axes<T: Copy>(key: &str, given: &[T], default: T) -> Result<[T; 3], String> {
    if given.len() > 3 {
        return Err(format!("`{key}` has more than three axes"));
    }
    Ok([0, 1, 2].map(|axis| given.get(axis).copied().unwrap_or(default)))
}

fn sizes(key: &str, given: &[u32], limit: u64) -> Result<[u32; 3], String> {
    let sizes = axes(key, given, 1)?;
    let items: u128 = sizes.iter().map(|&size| u128::from(size)).product();
    if items == 0 || items > limit.into() {
        return Err(format!("`{key}` has {items} work-items; it must have 1 to {limit}"));
    }
    Ok(sizes)
}

fn lds_bytes(bytes: u32) -> Result<u32, String> {
    if bytes > MAX_LOCAL_BYTES {
        return Err(format!("{bytes} bytes of LDS is more than the limit of {MAX_LOCAL_BYTES}"));
    }
    Ok(bytes)
}

impl WrittenLaunch {
    fn read(self, name: String, budget: &mut u64) -> Result<Launch, String> {
        let grid = sizes("grid", &self.grid, MAX_WORK_ITEMS)?;
        let workgroup = sizes("workgroup", &self.workgroup, MAX_WORKGROUP_SIZE.into())?;
        let mut launch = Launch { name, ..Launch::new(&self.kernel, grid, workgroup, Vec::new()) };
        launch.offset = axes("offset", &self.offset, 0)?;
        launch.dims = self.dims.unwrap_or(launch.dims);
        launch.dynamic_lds = lds_bytes(self.dynamic_lds.unwrap_or(0))?;
        if !(1..=3).contains(&launch.dims) {
            return Err("`dims` must be 1, 2 or 3".into());
        }
        (launch.fine_grained, launch.inexact) = (self.fine_grained, self.inexact);
        launch.shader = self.shader.unwrap_or_default();
        if launch.shader.wave_size.is_some_and(|lanes| lanes != 32 && lanes != 64) {
            return Err("`wave_size` must be 32 or 64".into());
        }
        let items = grid.into_iter().map(u64::from).product();
        for (index, arg) in self.args.into_iter().enumerate() {
            launch
                .args
                .push(arg.read(items, budget).map_err(|why| format!("argument {index}: {why}"))?);
        }
        Ok(launch)
    }
}

fn decode(element: Element, key: &str, index: usize, value: &Value) -> Result<u64, String> {
    let name = || format!("{element:?}").to_lowercase();
    element
        .decode(value)
        .ok_or_else(|| format!("{key}[{index}]: {value} is not a valid {}", name()))
}

impl WrittenArg {
    fn read(mut self, items: u64, budget: &mut u64) -> Result<Arg, String> {
        if let Some(sampler) = self.sampler {
            if self.data.is_some() || self.buffer.or(self.value) != Some(Element::U32) {
                return Err("a `sampler` stands for the `data` of a u32 `value` or `buffer`".into());
            }
            self.data = Some(sampler.descriptor().map(Value::from).into());
        }
        if self.buffer.is_none() && !self.role.is_pointer() {
            return Err("only a `buffer` can have `as`".into());
        }
        if self.buffer.is_none() && self.expect.is_some() {
            return Err("only a `buffer` can have `expect`".into());
        }
        match (self.buffer, self.value, self.local) {
            (Some(element), None, None) => {
                let bytes = self.contents(element, budget)?;
                let expect = self.expectation(element, bytes.len() / element.bytes())?;
                self.role.check(bytes.len(), items)?;
                Ok(Arg::Buffer(Buffer { element, bytes, expect, role: self.role }))
            }
            (None, Some(element), None) => {
                Ok(Arg::Value { element, bytes: self.contents(element, budget)? })
            }
            (None, None, Some(bytes)) => lds_bytes(bytes).map(Arg::Local),
            _ => Err("it needs exactly one of `buffer`, `value` and `local`".into()),
        }
    }

    fn contents(&self, element: Element, budget: &mut u64) -> Result<Vec<u8>, String> {
        let given = self.data.as_ref().map(|data| data.len() as u64);
        let len = self.len.or(given).ok_or("it needs `data` or `len`")?;
        if given.is_some_and(|given| given > len) {
            return Err(format!("`data` has more elements than `len`, which is {len}"));
        }
        let size = len.saturating_mul(element.bytes() as u64);
        *budget = budget.checked_sub(size).ok_or_else(|| {
            format!("the arguments of a file may hold at most {MAX_ARGUMENT_BYTES} bytes in all")
        })?;
        let mut bytes = vec![0; size as usize];
        let places = bytes.chunks_exact_mut(element.bytes());
        for (index, (place, value)) in places.zip(self.data.iter().flatten()).enumerate() {
            let bits = decode(element, "data", index, value)?;
            place.copy_from_slice(&bits.to_le_bytes()[..element.bytes()]);
        }
        Ok(bytes)
    }

    fn expectation(&self, element: Element, len: usize) -> Result<Option<Expect>, String> {
        let Some(values) = &self.expect else { return Ok(None) };
        if values.len() > len {
            return Err(format!("`expect` has {} elements, and the buffer {len}", values.len()));
        }
        let (ulp, abs) = (self.ulp.unwrap_or(0.0), self.abs.unwrap_or(0.0));
        if ulp < 0.0 || abs < 0.0 {
            return Err("a tolerance cannot be negative".into());
        }
        let read = |(index, value): (usize, &Value)| {
            (!value.is_null()).then(|| decode(element, "expect", index, value)).transpose()
        };
        let elements = values.iter().enumerate().map(read).collect::<Result<_, _>>()?;
        Ok(Some(Expect { elements, ulp, abs }))
    }
}

impl From<&Arg> for WrittenArg {
    fn from(arg: &Arg) -> Self {
        let data = |element: Element, bytes| {
            Some(element.split(bytes).map(|bits| element.encode_exactly(bits)).collect())
        };
        let mut written = WrittenArg::default();
        match arg {
            Arg::Local(bytes) => written.local = Some(*bytes),
            Arg::Value { element, bytes } => {
                written.value = Some(*element);
                written.data = data(*element, bytes);
            }
            Arg::Buffer(Buffer { element, bytes, expect, role }) => {
                written.role = role.clone();
                written.buffer = Some(*element);
                if bytes.iter().all(|&byte| byte == 0) {
                    written.len = Some((bytes.len() / element.bytes()) as u64);
                } else {
                    written.data = data(*element, bytes);
                }
                if let Some(Expect { elements, ulp, abs }) = expect {
                    let value = |bits: &Option<u64>| bits.map(|n| element.encode_exactly(n)).into();
                    written.expect = Some(elements.iter().map(value).collect());
                    written.ulp = Some(*ulp).filter(|&ulp| ulp != 0.0);
                    written.abs = Some(*abs).filter(|&abs| abs != 0.0);
                }
            }
        }
        written
    }
}
