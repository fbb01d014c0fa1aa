//! The bitstream: nested blocks of records, each a code and a list of numbers.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{invalid, lookup};
use crate::Result;

/// A block that has been stepped over, and can be entered.
#[derive(Clone, Copy)]
pub struct StreamBlock<'a> {
    pub id: u64,
    code_width: u32,
    bytes: &'a [u8],
}

impl StreamBlock<'_> {
    pub const INFO: u64 = 0;
    pub const MODULE: u64 = 8;
    pub const ATTRIBUTE_LISTS: u64 = 9;
    pub const ATTRIBUTE_GROUPS: u64 = 10;
    pub const CONSTANTS: u64 = 11;
    pub const FUNCTION: u64 = 12;
    pub const VALUE_NAMES: u64 = 14;
    pub const METADATA: u64 = 15;
    pub const ATTACHMENTS: u64 = 16;
    pub const TYPES: u64 = 17;
    pub const METADATA_KINDS: u64 = 22;
    pub const STRING_TABLE: u64 = 23;
    pub const SYNC_SCOPES: u64 = 26;
}

/// A record, whose fields are taken from the front.
#[derive(Clone, Copy)]
pub struct Record<'r, 'a> {
    pub code: u64,
    pub fields: &'r [u64],
    pub blob: &'a [u8],
}

impl<'r> Record<'r, '_> {
    /// The next field, of those that a writer may leave out.
    pub fn optional(&mut self) -> Option<u64> {
        self.fields.split_off_first().copied()
    }

    pub fn field(&mut self) -> Result<u64> {
        self.optional().ok_or_else(|| invalid("a record is too short"))
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u64; N]> {
        self.take(N as u64).map(|fields| std::array::from_fn(|i| fields[i]))
    }

    pub fn take(&mut self, count: u64) -> Result<&'r [u64]> {
        let taken = usize::try_from(count).ok().and_then(|count| self.fields.split_off(..count));
        taken.ok_or_else(|| invalid("a record is too short"))
    }

    /// The remaining fields, one byte each.
    pub fn bytes(&self) -> Vec<u8> {
        self.fields.iter().map(|&field| field as u8).collect()
    }
}

/// Undoes the encoding of a signed number, whose sign is its lowest bit.
pub fn signed(field: u64) -> i64 {
    match field {
        1 => i64::MIN,
        _ if field & 1 == 1 => -((field >> 1) as i64),
        _ => (field >> 1) as i64,
    }
}

pub enum Entry<'r, 'a> {
    Record(Record<'r, 'a>),
    StreamBlock(StreamBlock<'a>),
}

pub struct Bits<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Bits<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Bits { bytes, at: 0 }
    }

    fn left(&self) -> usize {
        (self.bytes.len() * 8).saturating_sub(self.at)
    }

    /// `width` is at most 32.
    #[inline]
    fn fixed(&mut self, width: u32) -> Result<u64> {
        if self.left() < width.max(1) as usize {
            return Err(invalid("it ends too early"));
        }
        let rest = &self.bytes[self.at / 8..];
        let word = match rest.first_chunk() {
            Some(chunk) => u64::from_le_bytes(*chunk),
            None => rest.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        let value = word >> (self.at % 8) & ((1 << width) - 1);
        self.at += width as usize;
        Ok(value)
    }

    /// A number in chunks of `width` bits, whose top bit says that another follows.
    #[inline]
    pub fn variable(&mut self, width: u32) -> Result<u64> {
        let (more, mut value, mut shift) = (1 << (width - 1), 0, 0);
        while shift < 64 {
            let chunk = self.fixed(width)?;
            value |= (chunk & !more) << shift;
            if chunk & more == 0 {
                return Ok(value);
            }
            shift += width - 1;
        }
        Err(invalid("a number is too large"))
    }

    /// A count of things that take at least a bit each.
    fn count(&mut self, width: u32) -> Result<usize> {
        let count = self.variable(width)?;
        if count > self.left() as u64 { Err(invalid("it ends too early")) } else { Ok(count as _) }
    }

    /// Whole bytes, with the padding to 32 bits on either side.
    fn aligned_bytes(&mut self, len: usize) -> Result<&'a [u8]> {
        let start = self.at.next_multiple_of(32) / 8;
        let bytes = self.bytes.get(start..).and_then(|rest| rest.get(..len));
        let bytes = bytes.ok_or_else(|| invalid("it ends too early"))?;
        self.at = ((start + len) * 8).next_multiple_of(32);
        Ok(bytes)
    }

    fn block(&mut self) -> Result<StreamBlock<'a>> {
        let (id, code_width) = (self.variable(8)?, self.variable(4)?);
        if !(2..=32).contains(&code_width) {
            return Err(invalid("a block has a bad code width"));
        }
        self.aligned_bytes(0)?;
        let words = self.fixed(32)? as usize;
        let bytes = self.aligned_bytes(words.saturating_mul(4))?;
        Ok(StreamBlock { id, code_width: code_width as u32, bytes })
    }

    #[inline]
    fn scalar(&mut self, form: FieldForm) -> Result<u64> {
        const LETTERS: &[u8] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
        match form {
            FieldForm::Literal(value) => Ok(value),
            FieldForm::Fixed(width) => self.fixed(width),
            FieldForm::Variable(width) => self.variable(width),
            FieldForm::Letter => Ok(LETTERS[self.fixed(6)? as usize].into()),
            FieldForm::Array | FieldForm::Blob => Err(invalid("an array holds arrays")),
        }
    }

    fn abbreviation(&mut self) -> Result<Abbreviation> {
        let count = self.count(5)?;
        if count > MAX_FORMS {
            return Err(invalid("an abbreviation is too long"));
        }
        let mut form = || {
            if self.fixed(1)? == 1 {
                return self.variable(8).map(FieldForm::Literal);
            }
            Ok(match self.fixed(3)? {
                kind @ (1 | 2) => match (kind, self.variable(5)?) {
                    (_, 0) => FieldForm::Literal(0),
                    (1, width @ ..=32) => FieldForm::Fixed(width as u32),
                    (2, width @ 2..=32) => FieldForm::Variable(width as u32),
                    _ => return Err(invalid("an abbreviation has a bad width")),
                },
                3 => FieldForm::Array,
                4 => FieldForm::Letter,
                5 => FieldForm::Blob,
                _ => return Err(invalid("an abbreviation has an unknown encoding")),
            })
        };
        (0..count).map(|_| form()).collect()
    }
}

/// How one field of an abbreviated record is stored.
#[derive(Clone, Copy)]
enum FieldForm {
    Literal(u64),
    Fixed(u32),
    Variable(u32),
    Letter,
    /// A count, and then that many of the next form.
    Array,
    Blob,
}

type Abbreviation = Rc<[FieldForm]>;

/// Literals take no bits, so this is what keeps a record's size in proportion to the file's.
const MAX_FORMS: usize = 64;

pub struct Stream<'a> {
    top: Bits<'a>,
    /// The abbreviations that every block of a kind starts with.
    shared: FxHashMap<u64, Vec<Abbreviation>>,
}

impl<'a> Stream<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Stream { top: Bits::new(bytes), shared: FxHashMap::default() }
    }

    pub fn len(&self) -> usize {
        self.top.bytes.len()
    }

    /// Stops at the end, or at the padding that some containers add.
    pub fn top_level_block(&mut self) -> Result<Option<StreamBlock<'a>>> {
        if self.top.left() < 64 || self.top.fixed(2)? != 1 {
            return Ok(None);
        }
        self.top.block().map(Some)
    }

    pub fn enter(&self, block: StreamBlock<'a>) -> Cursor<'a> {
        Cursor {
            bits: Bits::new(block.bytes),
            code_width: block.code_width,
            abbreviations: self.shared.get(&block.id).cloned().unwrap_or_default(),
            fields: Vec::new(),
        }
    }

    /// Reads a [`StreamBlock::INFO`], whose abbreviations belong to the kind of block last named in it.
    pub fn learn(&mut self, block: StreamBlock<'a>) -> Result<()> {
        let (mut cursor, mut kind) = (self.enter(block), None);
        loop {
            let next = match cursor.next()? {
                Some(Entry::Record(mut record)) if record.code == 1 => Some(record.field()?),
                Some(_) => continue,
                None => None,
            };
            if let Some(kind) = kind.filter(|&kind| kind != StreamBlock::INFO) {
                self.shared.entry(kind).or_default().append(&mut cursor.abbreviations);
            }
            if next.is_none() {
                return Ok(());
            }
            kind = next;
        }
    }
}

/// A place inside a block.
pub struct Cursor<'a> {
    bits: Bits<'a>,
    code_width: u32,
    abbreviations: Vec<Abbreviation>,
    fields: Vec<u64>,
}

impl<'a> Cursor<'a> {
    /// Runs `read` on every record, and steps over inner blocks.
    pub fn records(mut self, mut read: impl FnMut(Record<'_, 'a>) -> Result<()>) -> Result<()> {
        while let Some(entry) = self.next()? {
            if let Entry::Record(record) = entry {
                read(record)?;
            }
        }
        Ok(())
    }

    pub fn next(&mut self) -> Result<Option<Entry<'_, 'a>>> {
        self.fields.clear();
        let blob = loop {
            match self.bits.fixed(self.code_width)? {
                0 => return Ok(None),
                1 => return Ok(Some(Entry::StreamBlock(self.bits.block()?))),
                2 => self.abbreviations.push(self.bits.abbreviation()?),
                3 => {
                    self.fields.push(self.bits.variable(6)?);
                    for _ in 0..self.bits.count(6)? {
                        self.fields.push(self.bits.variable(6)?);
                    }
                    break &[][..];
                }
                id => break self.abbreviated(id - 4)?,
            }
        };
        let mut record = Record { code: 0, fields: &self.fields, blob };
        record.code = record.field()?;
        Ok(Some(Entry::Record(record)))
    }

    /// Reads the fields, and returns the blob.
    fn abbreviated(&mut self, index: u64) -> Result<&'a [u8]> {
        let mut forms = &lookup(&self.abbreviations, index, "abbreviation")?[..];
        loop {
            match *forms {
                [] => return Ok(&[]),
                [FieldForm::Blob] => {
                    let len = self.bits.count(6)?;
                    return self.bits.aligned_bytes(len);
                }

                [FieldForm::Array, element] => {
                    for _ in 0..self.bits.count(6)? {
                        self.fields.push(self.bits.scalar(element)?);
                    }
                    return Ok(&[]);
                }
                [form, ..] => self.fields.push(self.bits.scalar(form)?),
            }
            forms = &forms[1..];
        }
    }
}
