//! Generated programs. They use variables, not SSA values, so that any part can be deleted and
//! what is left still prints as valid IR.

use std::fmt;

use egisel_launch::resource::{Dimension, Format, Role, SamplerState};
use egisel_launch::{Arg, Buffer, Element, Launch};
use egisel_llvm_ir::FloatKind;
use fastrand::Rng;

/// The most work-items in a launch, and in a work-group.
pub const MAX_ITEMS: u32 = 192;
pub const MAX_GROUP: u32 = 96;
/// The size of the read-only buffer `%in`.
pub const INPUT_BYTES: u32 = 20 << 10;
/// The size of each work-item's own region in each address space.
pub const OWN_BYTES: u32 = 64;
/// The most that comes before the first region in `%own` and `@lds`.
pub const FURTHEST_REGION: u32 = 8192;
/// The size of `%far`, which is addressed from its middle.
pub const FAR_BYTES: u32 = 32 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Void,
    Int(u32),
    Float(FloatKind),
    Ptr(u32),
}

/// A scalar, or with a length above 0 a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ty {
    pub scalar: Scalar,
    pub len: u32,
}

pub const VOID: Ty = Ty { scalar: Scalar::Void, len: 0 };
pub const I1: Ty = Ty::int(1);
pub const I32: Ty = Ty::int(32);
pub const I64: Ty = Ty::int(64);
pub const F32: Ty = Ty::float(FloatKind::F32);

impl Ty {
    pub const fn int(bits: u32) -> Ty {
        Ty { scalar: Scalar::Int(bits), len: 0 }
    }

    pub const fn float(kind: FloatKind) -> Ty {
        Ty { scalar: Scalar::Float(kind), len: 0 }
    }

    pub const fn ptr(space: u32) -> Ty {
        Ty { scalar: Scalar::Ptr(space), len: 0 }
    }

    pub fn times(self, len: u32) -> Ty {
        Ty { len, ..self }
    }

    pub fn element(self) -> Ty {
        self.times(0)
    }

    /// The width of one element.
    pub fn width(self) -> u32 {
        match self.scalar {
            Scalar::Void => 0,
            Scalar::Int(bits) => bits,
            Scalar::Float(kind) => kind.bits(),
            Scalar::Ptr(space) => {
                if space == 3 || space == 5 {
                    32
                } else {
                    64
                }
            }
        }
    }

    pub fn bits(self) -> u32 {
        self.width() * self.len.max(1)
    }

    pub fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    pub fn is_int(self) -> bool {
        matches!(self.scalar, Scalar::Int(_))
    }

    pub fn is_float(self) -> bool {
        matches!(self.scalar, Scalar::Float(_))
    }

    pub fn is_data(self) -> bool {
        self.is_int() || self.is_float()
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.scalar {
            _ if self.len > 0 => write!(f, "<{} x {}>", self.len, self.element()),
            Scalar::Void => f.write_str("void"),
            Scalar::Int(bits) => write!(f, "i{bits}"),
            Scalar::Float(FloatKind::F16) => f.write_str("half"),
            Scalar::Float(FloatKind::BF16) => f.write_str("bfloat"),
            Scalar::Float(FloatKind::F32) => f.write_str("float"),
            Scalar::Float(FloatKind::F64) => f.write_str("double"),
            Scalar::Ptr(0) => f.write_str("ptr"),
            Scalar::Ptr(space) => write!(f, "ptr addrspace({space})"),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Var(usize),
    /// A constant or a parameter.
    Text(String),
    /// Instructions, separated by `;`, of which the last gives the result. In them `$0` is the
    /// first operand, `#0` is that with its type, and `$a` to `$z` are temporaries.
    Op(String, Vec<Expr>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub ty: Ty,
    pub kind: Kind,
}

impl Expr {
    pub fn text(ty: Ty, text: impl ToString) -> Expr {
        Expr { ty, kind: Kind::Text(text.to_string()) }
    }

    pub fn op(ty: Ty, template: impl Into<String>, args: impl Into<Vec<Expr>>) -> Expr {
        Expr { ty, kind: Kind::Op(template.into(), args.into()) }
    }

    pub fn zero(ty: Ty) -> Expr {
        Expr::text(ty, if ty.is_int() && ty.len == 0 { "0" } else { "zeroinitializer" })
    }

    /// An integer in every element.
    pub fn number(ty: Ty, value: impl fmt::Display) -> Expr {
        Expr::text(
            ty,
            if ty.len > 0 {
                format!("splat ({} {value})", ty.element())
            } else {
                value.to_string()
            },
        )
    }

    /// `self OP other`
    pub fn with(self, op: &str, other: Expr) -> Expr {
        Expr::op(self.ty, format!("{op} #0, $1"), [self, other])
    }

    pub fn with_number(self, op: &str, value: impl fmt::Display) -> Expr {
        let other = Expr::number(self.ty, value);
        self.with(op, other)
    }

    /// `predicate` starts with `icmp` or `fcmp`.
    pub fn compare(self, predicate: &str, other: Expr) -> Expr {
        Expr { ty: I1.times(self.ty.len), ..self.with(predicate, other) }
    }

    pub fn cast(self, op: &str, to: Ty) -> Expr {
        if self.ty == to { self } else { Expr::op(to, format!("{op} #0 to {to}"), [self]) }
    }

    /// Truncates, or extends with `extension`.
    pub fn resize(self, extension: &str, to: Ty) -> Expr {
        let op = if to.width() < self.ty.width() { "trunc" } else { extension };
        self.cast(op, to)
    }

    pub fn select(self, a: Expr, b: Expr) -> Expr {
        Expr::op(a.ty, "select #0, #1, #2", [self, a, b])
    }

    /// Calls `@name`. The intrinsics' type suffixes are left for the reader to work out.
    pub fn call(ty: Ty, name: &str, args: impl Into<Vec<Expr>>) -> Expr {
        let args = args.into();
        let list: Vec<String> = (0..args.len()).map(|i| format!("#{i}")).collect();
        Expr::op(ty, format!("call {ty} @{name}({})", list.join(", ")), args)
    }

    /// Adds a number of bytes to a pointer.
    pub fn offset(self, flags: &str, bytes: Expr) -> Expr {
        Expr::op(self.ty, format!("getelementptr {flags}i8, #0, #1"), [self, bytes])
    }
}

#[derive(Clone, Debug)]
pub struct Statement {
    /// The variable that gets the value.
    pub target: Option<usize>,
    pub value: Expr,
}

#[derive(Clone, Debug)]
pub enum Exit {
    Jump(usize),
    Branch(Expr, usize, usize),
    /// The default, and the cases.
    Switch(Expr, usize, Vec<(i64, usize)>),
    Return(Option<Expr>),
}

impl Exit {
    pub fn targets(&self) -> Vec<usize> {
        match self {
            Exit::Jump(target) => vec![*target],
            Exit::Branch(_, yes, no) => vec![*yes, *no],
            Exit::Switch(_, default, cases) => {
                [*default].into_iter().chain(cases.iter().map(|case| case.1)).collect()
            }
            Exit::Return(_) => Vec::new(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Block {
    pub statements: Vec<Statement>,
    pub exit: Exit,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    /// The text from `define` to the parameters' closing bracket.
    pub header: String,
    pub attributes: Vec<String>,
    /// A variable is zero until it is set.
    pub variables: Vec<Ty>,
    /// Nothing leads to the first.
    pub blocks: Vec<Block>,
    /// It is printed as a front end would, before any optimiser.
    pub is_unoptimised: bool,
}

#[derive(Clone, Debug)]
pub struct Program {
    /// The kernel is last.
    pub functions: Vec<Function>,
    pub groups: u32,
    pub group_size: u32,
    /// The bytes of `%out` that each work-item has.
    pub output_stride: u32,
    pub input_seed: u64,
    pub resources: Option<Resources>,
}

/// The kernel's parameters, for which [`Program::launch`] has the arguments.
pub const KERNEL_PARAMS: &str = "ptr addrspace(1) noalias %out, ptr addrspace(1) noalias readonly %in, \
    ptr addrspace(1) %own, ptr addrspace(1) %far, ptr addrspace(1) %shared, \
    i32 %a, i8 %b, i64 %c, i16 %d, float %e, i32 %size";

/// A word that is often small, at an edge, or a float of ordinary size.
fn word(rng: &mut Rng) -> u32 {
    match rng.u8(..8) {
        0 => rng.u32(..8),
        1 => (1u32 << rng.u8(..32)).wrapping_sub(rng.u32(..2)),
        2 => rng.i32(-70..70) as u32,
        3 => (f32::from(rng.i8(..)) / 4.0).to_bits(),
        4 => ((rng.f32() - 0.5) * 100.0).to_bits(),
        5 => [0x8000_0000, 0x7f80_0000, 0x7fc0_0000, 0x3c00_bc00, 0x3ff0_0000, !0][rng.usize(..6)],
        _ => rng.u32(..),
    }
}

impl Program {
    pub fn launch(&self) -> Launch {
        let (items, mut rng) = (self.groups * self.group_size, Rng::with_seed(self.input_seed));
        let mut random = |bytes: u32| -> Vec<u8> {
            let words = std::iter::repeat_with(|| word(&mut rng).to_le_bytes());
            words.flatten().take(bytes as usize).collect()
        };
        let buffer = |bytes| {
            Arg::Buffer(Buffer { element: Element::U32, bytes, expect: None, role: Role::Pointer })
        };
        let zeros = |bytes: u32| buffer(vec![0; bytes as usize]);
        let scalars = [Element::I32, Element::I8, Element::I64, Element::I16, Element::F32];
        let values =
            scalars.map(|element| Arg::Value { element, bytes: random(element.bytes() as u32) });
        let mut args = vec![
            zeros(items * self.output_stride),
            buffer(random(INPUT_BYTES)),
            buffer(random(FURTHEST_REGION + items * OWN_BYTES)),
            zeros(FAR_BYTES),
            buffer(random(256)),
        ];
        args.extend(values);
        args.push(Arg::Value {
            element: Element::I32,
            bytes: self.group_size.to_le_bytes().into(),
        });
        if let Some(resources) = &self.resources {
            let bytes = resources.sampler.descriptor().map(u32::to_le_bytes).concat();
            args.push(Arg::Value { element: Element::U32, bytes });
            args.extend(resources.buffers().map(|(role, size)| {
                Arg::Buffer(Buffer {
                    element: Element::U8,
                    bytes: random(size),
                    expect: None,
                    role,
                })
            }));
        }
        let launch = Launch::new("fuzz", [items, 1, 1], [self.group_size, 1, 1], args);
        Launch { inexact: rng.bool(), ..launch }
    }
}

/// The kernel's further parameters: a sampler, and then one for each of [`Resources::buffers`].
pub const PARAMS: &str = ", <4 x i32> %sampler, <8 x i32> %texture, <8 x i32> %twin, \
    <8 x i32> %canvas, <4 x i32> %raw, <4 x i32> %struct, <4 x i32> %raw.own, <4 x i32> %struct.own";

#[derive(Clone, Copy, Debug)]
pub struct Resources {
    pub dimension: (Dimension, &'static str),
    pub sampler: SamplerState,
    /// Of the textures and the buffers, and of the canvas.
    pub formats: [Format; 2],
}
