//! Attribute groups and lists. Those that only guide LLVM's own passes are dropped.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::spelling::Quoted;
use super::stream::{Cursor, Record, signed};
use super::types::TypeTable;
use super::{invalid, lookup, unsupported};
use crate::Result;

/// The attributes by their codes, from 1. A dash stands for one that is dropped.
const NAMES: &str = "align alwaysinline byval inlinehint inreg minsize naked nest noalias \
    nobuiltin nocapture noduplicate noimplicitfloat noinline nonlazybind noredzone noreturn \
    nounwind optsize readnone readonly returned returns_twice signext - ssp sspreq sspstrong sret \
    sanitize_address sanitize_thread sanitize_memory - zeroext builtin cold optnone inalloca \
    nonnull jumptable dereferenceable - convergent safestack argmemonly swiftself swifterror \
    norecurse inaccessiblememonly inaccessiblemem_or_argmemonly - writeonly speculatable strictfp \
    - - - - - immarg willreturn nofree nosync - preallocated nomerge null_pointer_is_valid noundef \
    byref mustprogress nocallback hot noprofile - swiftasync - elementtype - - - - - - - - memory \
    nofpclass optdebug writable - dead_on_unwind range - - - - - - noext nodivergencesource - - - \
    - nocreateundeforpoison denormal_fpenv - - -";

/// The place that a group's attributes are for. Parameters count from 1.
pub const RESULT: u64 = 0;
const FUNCTION: u64 = u32::MAX as u64;

/// The attributes of a function or a call, as text in which each has a space before it.
#[derive(Clone, Default)]
pub struct List(Rc<[(u64, Rc<str>)]>);

impl List {
    pub fn at(&self, place: u64) -> &str {
        self.0.iter().find(|group| group.0 == place).map_or("", |group| &group.1)
    }

    pub fn of_function(&self) -> &str {
        self.at(FUNCTION)
    }
}

#[derive(Default)]
pub struct Attributes {
    groups: FxHashMap<u64, (u64, Rc<str>)>,
    lists: Vec<List>,
    /// `attributes #N = { ... }`, a line each.
    pub definitions: String,
}

impl Attributes {
    /// Lists count from 1.
    pub fn list(&self, number: u64) -> Result<List> {
        match number.checked_sub(1) {
            Some(index) => lookup(&self.lists, index, "attribute list").cloned(),
            None => Ok(List::default()),
        }
    }

    pub fn read_groups(&mut self, block: Cursor, types: &TypeTable) -> Result<()> {
        let names: Vec<_> = NAMES.split(' ').collect();
        block.records(|mut record| {
            let ([id, place], mut text) = (record.array()?, String::new());
            while let Some(form) = record.optional() {
                attribute(&mut text, form, &mut record, &names, types)?;
            }
            if place == FUNCTION && !text.is_empty() {
                put!(self.definitions, "attributes #{id} = {{{text} }}\n");
                text = format!(" #{id}");
            }
            self.groups.insert(id, (place, text.into()));
            Ok(())
        })
    }

    pub fn read_lists(&mut self, block: Cursor) -> Result<()> {
        block.records(|record| {
            let groups = record.fields.iter().map(|id| self.groups.get(id).cloned());
            let groups = groups.collect::<Option<_>>();
            self.lists.push(List(groups.ok_or_else(|| invalid("an attribute group is missing"))?));
            Ok(())
        })
    }
}

fn attribute(
    text: &mut String,
    form: u64,
    record: &mut Record,
    names: &[&str],
    types: &TypeTable,
) -> Result<()> {
    if let 3 | 4 = form {
        put!(text, " {}", Quoted(&string(record)?));
        if form == 4 {
            put!(text, "={}", Quoted(&string(record)?));
        }
        return Ok(());
    }
    let code = record.field()?;
    let name = *lookup(names, code.wrapping_sub(1), "attribute")
        .map_err(|_| unsupported(format!("attribute {code} of the bitcode")))?;
    let argument = match form {
        0 | 5 => String::new(),
        1 if name == "memory" => memory(record.field()?),
        1 if name == "denormal_fpenv" => denormal_modes(record.field()?),
        1 => record.field()?.to_string(),
        6 => types.get(record.field()?)?.text.clone(),
        7 => {
            let bits = record.field()?;
            let Some([low, high]) = range(record, bits)? else { return Ok(()) };
            format!("i{bits} {low}, {high}")
        }
        8 => {
            let [count, bits] = record.array()?;
            return (0..count).try_for_each(|_| range(record, bits).map(drop));
        }
        _ => return Err(invalid("an attribute has an unknown form")),
    };
    match name {
        "-" => {}
        "align" => put!(text, " align {argument}"),
        _ if argument.is_empty() => put!(text, " {name}"),
        _ => put!(text, " {name}({argument})"),
    }
    Ok(())
}

fn string(record: &mut Record) -> Result<Vec<u8>> {
    let len = record.fields.iter().take_while(|&&field| field != 0).count();
    let fields = record.take(len as u64 + 1)?;
    Ok(fields[..len].iter().map(|&field| field as u8).collect())
}

/// The bounds of a range. One of more than 64 bits is only stepped over.
pub fn range(record: &mut Record, bits: u64) -> Result<Option<[i64; 2]>> {
    if bits <= 64 {
        return Ok(Some(record.array()?.map(signed)));
    }
    let words = record.field()?;
    record.take((words & 0xffff_ffff) + (words >> 32)).map(|_| None)
}

/// The argument of `memory`. Each kind of memory has two bits, and the top byte is a version.
fn memory(effects: u64) -> String {
    let kinds: &[&str] = match effects >> 56 {
        0 => &["argmem", "inaccessiblemem"],
        _ => &["argmem", "inaccessiblemem", "errnomem"],
    };
    let access =
        |kind| ["none", "read", "write", "readwrite"][(effects >> (2 * kind) & 3) as usize];
    let other = access(kinds.len());
    let exceptions = kinds.iter().enumerate().filter(|&(kind, _)| access(kind) != other);
    let mut parts: Vec<_> = exceptions.map(|(i, name)| format!("{name}: {}", access(i))).collect();
    if other != "none" || parts.is_empty() {
        parts.insert(0, other.to_owned());
    }
    parts.join(", ")
}

/// The argument of `denormal_fpenv`. Results and then sources have two bits each, and `float` comes second.
fn denormal_modes(modes: u64) -> String {
    let [results, sources, float_results, float_sources] = [0, 2, 4, 6].map(|first| {
        ["ieee", "preservesign", "positivezero", "dynamic"][(modes >> first & 3) as usize]
    });
    format!("{results}|{sources}, float: {float_results}|{float_sources}")
}
