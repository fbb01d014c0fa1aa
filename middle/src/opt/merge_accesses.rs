//! Turns each group of loads or stores into as few instructions as the hardware allows.

use egisel_isa::{Target, op};
use egisel_mir::info::{Convention, Input, Space};

use crate::analysis::access_groups::{Group, Kind, Member, find_groups};
use crate::space::{allows_access, is_segment};
use crate::ssa::bit_string::Bits;
use crate::ssa::{Access, Flags, Function, Memory, Op, Pure, Value, Values};

/// Cuts 64-bit accesses, which were whole for the sake of pointers, into words like all others. The
/// replacements are left to be applied.
pub fn split_doublewords(graph: &mut Function) {
    for block in graph.block_ids() {
        let mut body = Values::with_capacity(graph[block].body.len());
        for value in std::mem::take(&mut graph[block].body) {
            let Some((kind, &whole)) =
                graph.access(value).filter(|(_, a)| a.bytes == 8 && !a.is_atomic())
            else {
                body.push(value);
                continue;
            };
            graph.stamp = graph[value].stamp;
            let flags = match whole.space {
                Space::Flat => Flags::INBOUNDS,
                space if is_segment(space) => Flags::NUW,
                _ => Flags::NONE,
            };
            let (address, halves) = (
                graph[value].args[0],
                [
                    Access { bytes: 4, after: whole.after + 4, ..whole },
                    Access {
                        bytes: 4,
                        before: whole.before + 4,
                        align: whole.align.min(4),
                        ..whole
                    },
                ],
            );
            let halves = [0, 1].map(|i| {
                let distance = graph.int(graph[address].bits, 4 * u64::from(i));
                let address = if i == 0 {
                    address
                } else {
                    graph.flagged(Pure::Add, flags, address, distance)
                };
                if kind.is_load() {
                    return graph.push_load(halves[i as usize], address);
                }
                let data = graph.word(graph[value].args[1], i);
                graph.push_store(halves[i as usize], address, data)
            });
            body.extend(halves);
            if kind.is_load() {
                let joined = graph.join_words(&halves);
                graph.replace(value, joined);
            }
        }
        graph[block].body = body;
    }
}

pub fn merge_accesses(graph: &mut Function, target: &Target) {
    let kernarg_bytes = match &graph.info.convention {
        Convention::Kernel(kernel) => kernel.kernarg_bytes,
        _ => 0,
    };
    graph.sweep();
    for block in graph.block_ids() {
        let mut placed = Vec::new();
        let mut is_member = vec![false; graph[block].body.len()];
        for Group { kind, mut members, .. } in find_groups(graph, block) {
            members.iter().for_each(|member| is_member[member.position] = true);
            members.sort_by_key(|member| (member.offset, member.access.bytes));
            Merger::new(graph, target, kind, &members, kernarg_bytes).emit(&mut placed);
        }
        let others =
            graph[block].body.iter().copied().enumerate().filter(|entry| !is_member[entry.0]);
        placed.extend(others);
        placed.sort_by_key(|entry| entry.0);
        graph[block].body = placed.into_iter().map(|entry| entry.1).collect();
    }
    graph.refresh();
}

/// The bytes that one instruction, or half of a paired one, accesses.
#[derive(Clone, Copy)]
struct Chunk<'a> {
    start: i64,
    bytes: u32,
    members: &'a [Member],
}

struct Merger<'a> {
    graph: &'a mut Function,
    target: &'a Target,
    kind: Kind,
    members: &'a [Member],
    /// The best alignment that is known, and the offset that has it.
    anchor: (u32, i64),
    /// The offset up to which reading is known to be safe.
    readable: i64,
    is_kernarg: bool,
    /// A scalar load can read the whole words that hold the members.
    reads_words: bool,
}

impl<'a> Merger<'a> {
    fn new(
        graph: &'a mut Function,
        target: &'a Target,
        kind: Kind,
        members: &'a [Member],
        kernarg_bytes: u32,
    ) -> Self {
        let is_kernarg = kind.is_scalar && graph[kind.base].op == Op::Input(Input::KernargPointer);
        let readable = if is_kernarg { kernarg_bytes.into() } else { i64::MIN };
        let of_base = (1 << graph[kind.base].known.trailing_zeros().min(8), 0);
        let anchor = members.iter().map(|m| (m.access.align, m.offset)).fold(of_base, Ord::max);
        let readable =
            members.iter().map(|m| m.end() + i64::from(m.access.after)).fold(readable, Ord::max);
        let mut merger = Merger {
            graph,
            target,
            kind,
            members,
            anchor,
            readable,
            is_kernarg,
            reads_words: false,
        };
        let fits_a_word = |m: &Member| merger.word_start(m.offset) + 4 >= m.end();
        let is_short = |m: &Member| m.access.bytes < 4 && m.access.align >= m.access.bytes;
        let has_short_load =
            matches!(members, [only] if is_short(only)) && target.supports(op::S_LOAD_USHORT);
        merger.reads_words = anchor.0 >= 4 && members.iter().all(fits_a_word);
        merger.kind.is_scalar &= merger.reads_words || has_short_load;
        merger
    }

    fn align_at(&self, offset: i64) -> u32 {
        self.anchor.0.min(1 << (offset - self.anchor.1).trailing_zeros().min(8))
    }

    fn word_start(&self, offset: i64) -> i64 {
        offset - (offset - self.anchor.1).rem_euclid(4)
    }

    /// The chunk of this size that starts with the first of `rest`, if it is possible and pays.
    fn chunk(&self, rest: &'a [Member], bytes: u32) -> Option<Chunk<'a>> {
        let mut start =
            if self.kind.is_scalar { self.word_start(rest[0].offset) } else { rest[0].offset };
        // A 64-bit scalar needs an even register, so the word before is read too, where it exists.
        let is_pair = |m: &Member| {
            m.access.after >= 4 && m.access.before.is_multiple_of(8) && m.offset % 8 == 0
        };
        if self.is_kernarg
            && start % 8 == 4
            && rest.iter().take_while(|m| m.end() < start + i64::from(bytes)).any(is_pair)
        {
            start -= 4;
        }
        let end = start + i64::from(bytes);
        let members = &rest[..rest.partition_point(|member| member.offset < end)];
        let last = members.iter().map(Member::end).max().filter(|&last| last <= end)?;
        let used_words =
            members.iter().fold(0u32, |used, member| used | 1 << ((member.offset - start) / 4));
        let (words, spare) = (bytes / 4, end - last);
        let pays = if self.kind.is_scalar {
            end - 4 < self.readable
                && 2 * spare < bytes.max(8).into()
                && words - used_words.count_ones() <= words / 4 + 1
        } else if self.kind.is_load {
            end <= self.readable && spare < 4 && 2 * spare < bytes.into()
        } else {
            members.iter().map(|member| member.access.bytes).sum::<u32>() == bytes
        };
        let is_allowed = self.kind.is_scalar
            || allows_access(self.target, self.kind.space, bytes, self.align_at(start));
        (pays && is_allowed).then_some(Chunk { start, bytes, members })
    }

    /// The most bytes for the next chunk. Where a run leaves one short chunk anyway, that comes
    /// first if it keeps the source's vectors whole.
    fn widest(&self, rest: &[Member]) -> u32 {
        const LONGEST_RUN: usize = 64;
        let is_in_run = |&(i, m): &(usize, &Member)| {
            m.access.bytes == 4 && m.offset == rest[0].offset + 4 * i as i64
        };
        let words = rest.iter().enumerate().take(LONGEST_RUN).take_while(is_in_run).count();
        let starts_vector = |i: usize| rest[i].access.before == 0 && rest[i].access.after > 0;
        match words % 4 {
            odd @ 1.. if words > 4 && rest[4].access.before > 0 && starts_vector(odd) => {
                4 * odd as u32
            }
            _ => 16,
        }
    }

    fn chunks(&self) -> Vec<Chunk<'a>> {
        let (mut chunks, mut rest) = (Vec::new(), self.members);
        while let Some(first) = rest.first() {
            let sizes: &[u32] = match self.kind.is_scalar {
                false => &[16, 12, 8, 4, 2, 1],
                true if !self.reads_words => &[],
                true if self.target.supports(op::S_LOAD_DWORDX3) => &[64, 32, 16, 12, 8, 4],
                true => &[64, 32, 16, 8, 4],
            };
            let widest = if self.kind.is_scalar { 64 } else { self.widest(rest) };
            let found = sizes
                .iter()
                .filter(|&&bytes| bytes <= widest)
                .find_map(|&bytes| self.chunk(rest, bytes));
            let chunk = found.unwrap_or(Chunk {
                start: first.offset,
                bytes: first.access.bytes,
                members: &rest[..1],
            });
            rest = &rest[chunk.members.len()..];
            chunks.push(chunk);
        }
        chunks
    }

    /// Whether one LDS instruction reaches both: it has two 8-bit offsets, which count elements or
    /// 64 of them, and other pairs near these can share a base that is moved to their window.
    fn can_pair(&self, a: Chunk, b: Chunk) -> bool {
        let size = i64::from(a.bytes);
        let fits = |unit: i64| {
            [a, b].iter().all(|c| c.start % unit == 0 && (0..256).contains(&(c.start / unit)))
        };
        let shares_window = a.start.div_euclid(256 * size) == b.start.div_euclid(256 * size);
        self.kind.space == Space::Local
            && matches!((a.bytes, b.bytes), (4, 4) | (8, 8))
            && a.start + size <= b.start
            && (b.start - a.start) % size == 0
            && (shares_window || fits(64 * size))
    }

    fn emit(&mut self, placed: &mut Vec<(usize, Value)>) {
        let mut chunks = self.chunks();
        if self.kind.space == Space::Local {
            chunks.sort_by_key(|chunk| chunk.bytes);
        }
        let mut rest = &chunks[..];
        while !rest.is_empty() {
            let count = if matches!(*rest, [a, b, ..] if self.can_pair(a, b)) { 2 } else { 1 };
            placed.push(self.instruction(&rest[..count]));
            rest = &rest[count..];
        }
    }

    fn address(&mut self, chunk: Chunk) -> Value {
        match chunk.members[0] {
            first if first.offset == chunk.start => self.graph[first.value].args[0],
            _ => self.graph.by(Pure::Add, self.kind.base, chunk.start as u64),
        }
    }

    /// One instruction for one chunk or a pair, and its position.
    fn instruction(&mut self, chunks: &[Chunk]) -> (usize, Value) {
        let members = chunks.iter().flat_map(|chunk| chunk.members);
        let lead = match self.kind.is_load {
            true => members.clone().min_by_key(|member| member.position),
            false => members.clone().max_by_key(|member| member.position),
        };
        let (lead, last) = (lead.expect("chunks have members"), chunks[chunks.len() - 1]);
        let access = Access {
            space: if self.kind.is_scalar { Space::Constant } else { self.kind.space },
            bytes: (last.start - chunks[0].start) as u32 + last.bytes,
            object: lead
                .access
                .object
                .filter(|_| members.clone().all(|m| m.access.object == lead.access.object)),
            kind: if members.clone().all(|m| m.access.kind == lead.access.kind) {
                lead.access.kind
            } else {
                0
            },
            ..lead.access
        };
        if members.count() == 1 && access.bytes == lead.access.bytes {
            *self.graph.access_mut(lead.value) = access;
            return (lead.position, lead.value);
        }
        self.graph.stamp = self.graph[lead.value].stamp;
        let mut args: Values = chunks.iter().map(|&chunk| self.address(chunk)).collect();
        if !self.kind.is_load {
            args.extend(chunks.iter().map(|&chunk| self.data(chunk)));
        }
        let value = match (self.kind.is_load, chunks.len()) {
            (true, 1) => self.graph.push_load(access, args[0]),
            (true, _) => {
                self.graph.push_access(Memory::LoadPair, access, 16 * last.bytes as u16, &args)
            }
            (false, 1) => self.graph.push_store(access, args[0], args[1]),
            (false, _) => self.graph.push_access(Memory::StorePair, access, 0, &args),
        };
        if self.kind.is_load {
            self.graph[value].divergent |= self.graph[lead.value].divergent;
            self.hand_out(value, chunks);
        }
        (lead.position, value)
    }

    fn data(&mut self, chunk: Chunk) -> Value {
        let mut bits = Bits::default();
        for member in chunk.members {
            let data = self.graph.current(self.graph[member.value].args[1]);
            bits.push(self.graph, data, 8 * member.access.bytes);
        }
        let starts = (0..bits.len()).step_by(32);
        let words: Values =
            starts.map(|at| bits.read(self.graph, at, bits.len().min(32))).collect();
        self.graph.join_words(&words)
    }

    /// Replaces the members of a load by their parts of it.
    fn hand_out(&mut self, load: Value, chunks: &[Chunk]) {
        let mut bits = Bits::default();
        for i in 0..u32::from(self.graph[load].bits) / 32 {
            let word = self.graph.word(load, i);
            bits.push(self.graph, word, 32);
        }
        for (i, chunk) in chunks.iter().enumerate() {
            for member in chunk.members {
                let (at, width) = (
                    (member.offset - chunk.start) as u32 + i as u32 * chunk.bytes,
                    8 * member.access.bytes,
                );
                let field = bits.read(self.graph, 8 * at, width);
                let value = self.graph.zero_above(field, width);
                self.graph.replace(member.value, value);
            }
        }
    }
}
