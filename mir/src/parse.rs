//! Reads the machine IR's [text](crate::text).

use egisel_cfg::Loops;
use egisel_isa::{Field, Modifiers, Opcode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::info::{Access, AccessId, SymbolId, Sync};
use crate::text::{TextError, fields, statements, unspell};
use crate::{
    Block, BlockId, Class, Function, Instruction, Op, Operand, Phi, Reg, Slice, Terminator,
};

const MOST_NUMBERED: u32 = 1 << 22;
const MOST_WORDS: u8 = 32;

type Parsed<T = ()> = Result<T, String>;

impl Function {
    /// Reads what [`Function::text`] writes. Only [`Function::validate`] says whether it makes sense.
    pub fn parse(text: &str) -> Result<Function, TextError> {
        let mut function = Function::default();
        // Edges and classes come first, since a phi may name what is further on.
        for pass in [Function::outline, Function::fill] {
            let mut blocks = 0;
            for (offset, line) in statements(text) {
                blocks += usize::from(label(line).is_some());
                pass(&mut function, blocks, line)
                    .map_err(|message| TextError { offset, message })?;
            }
            function.link().map_err(|message| TextError { offset: 0, message })?;
        }
        let loops =
            Loops::new(function.blocks.len(), |id| &function.blocks[id.index()].predecessors);
        for (id, block) in BlockId::all(function.blocks.len()).zip(&mut function.blocks) {
            (block.loop_header, block.loop_depth) = (loops.loop_of(id), loops.depth(id));
        }
        Ok(function)
    }

    fn outline(&mut self, blocks: usize, line: &str) -> Parsed {
        if let Some(directive) = line.strip_prefix('.') {
            let (name, value) = first_word(directive);
            return set_field(
                &mut self.info,
                name,
                serde_json::from_str(value).map_err(|error| error.to_string())?,
            );
        } else if let Some((id, from)) = label(line) {
            let predecessors =
                items(from.trim_start_matches("from")).map(block_id).collect::<Parsed<_>>()?;
            self.blocks.push(Block { predecessors, ..Block::default() });
            return if id.index() + 1 == blocks {
                Ok(())
            } else {
                Err(format!("expected `b{}:`", blocks - 1))
            };
        }
        let (results, name, rest) = parts(line);
        for result in items(results) {
            let (name, words) = with_size(result)?;
            let (reg, class) = register(name, words)?;
            self.classes.resize(self.classes.len().max(reg.index() + 1), Class::Scalar(1));
            self.classes[reg.index()] = class;
        }
        let block = self.blocks.last_mut().ok_or("expected `b0:`")?;
        block.terminator = match (name, &items(rest).collect::<Vec<_>>()[..]) {
            ("jump", [target]) => Terminator::Jump(block_id(target)?),
            ("branch" | "split", [_, then, otherwise]) => Terminator::Branch {
                condition: Operand::Off,
                uniform: name == "branch",
                then: block_id(then)?,
                otherwise: block_id(otherwise)?,
            },
            ("jump" | "branch" | "split", _) => {
                return Err(format!("`{name}` has the wrong number of operands"));
            }
            _ => return Ok(()),
        };
        Ok(())
    }

    /// Gives each block that lists no predecessors the blocks that lead to it.
    fn link(&mut self) -> Parsed {
        let count = self.blocks.len();
        let mut found = vec![Vec::new(); count];
        for (from, block) in BlockId::all(count).zip(&self.blocks) {
            for to in block.terminator.successors() {
                found.get_mut(to.index()).ok_or(format!("there is no block b{}", to.0))?.push(from);
            }
        }
        for (index, (block, found)) in self.blocks.iter_mut().zip(found).enumerate() {
            if block.predecessors.is_empty() {
                block.predecessors = found.into();
            } else if block.predecessors.iter().any(|from| !found.contains(from)) {
                return Err(format!("b{index} lists a block that does not lead to it"));
            }
        }
        if count == 0 { Err("expected `b0:`".into()) } else { Ok(()) }
    }

    fn fill(&mut self, blocks: usize, line: &str) -> Parsed {
        if line.starts_with('.') || label(line).is_some() {
            return Ok(());
        }
        let (results, name, rest) = parts(line);
        let results: Vec<Reg> = items(results)
            .map(|result| Ok(register(with_size(result)?.0, 1)?.0))
            .collect::<Parsed<_>>()?;
        let index = blocks - 1;
        match (name, &results[..]) {
            ("jump" | "unreachable", []) => {}
            ("return", []) => {
                self.blocks[index].terminator = Terminator::Return(self.operands(rest)?)
            }
            ("branch" | "split", []) => {
                let tested = self.operand(items(rest).next().unwrap_or_default())?;
                if let Terminator::Branch { condition, .. } = &mut self.blocks[index].terminator {
                    *condition = tested;
                }
            }
            ("phi" | "mask_phi", &[result]) => {
                let words: Vec<&str> = items(rest).collect();
                let incoming = |from: &BlockId| {
                    let edge = words
                        .chunks_exact(2)
                        .find(|edge| block_id(edge[1].trim_end_matches(']')) == Ok(*from));
                    self.operand(
                        edge.ok_or(format!("the phi has nothing for b{}", from.0))?[0]
                            .trim_start_matches('['),
                    )
                };
                let operands =
                    self.blocks[index].predecessors.iter().map(incoming).collect::<Parsed<_>>()?;
                self.blocks[index].phis.push(Phi {
                    result,
                    lane_mask: name == "mask_phi",
                    operands,
                });
            }
            _ => {
                let instruction = self.instruction(&results, name, rest)?;
                self.blocks[index].instructions.push(instruction);
            }
        }
        Ok(())
    }

    fn instruction(&mut self, results: &[Reg], name: &str, text: &str) -> Parsed<Instruction> {
        let (text, access) =
            text.split_once('!').map_or((text, None), |(text, access)| (text, Some(access)));
        let (word, rest) = first_word(text);
        let symbol = word.strip_prefix('@').map(numbered).transpose()?.map(SymbolId);
        let (op, text) = match (name, symbol) {
            ("copy", _) => (Op::Copy, text),
            ("join", _) => (Op::Join, text),
            ("input", _) => (Op::Input(unspell(word)?), rest),
            ("address", Some(symbol)) => (Op::SymbolAddress(symbol), rest),
            ("call", _) => {
                let mut call = crate::Call { callee: symbol, ..Default::default() };
                let mut text = if symbol.is_some() { rest } else { text };
                let (word, rest) = first_word(text);
                if let Some(count) = word.strip_prefix("inreg=").and_then(|it| it.parse().ok()) {
                    (call.scalars, text) = (count, rest);
                }
                if let ("gfx", rest) = first_word(text) {
                    (call.calling, text) = (egisel_isa::abi::Calling::Gfx, rest);
                }
                (Op::Call(call), text)
            }
            ("fence", _) => {
                let (scope, rest) = first_word(rest);
                let (one_space, rest) =
                    rest.strip_prefix("one_space").map_or((false, rest), |rest| (true, rest));
                (
                    Op::Fence(Sync { ordering: unspell(word)?, scope: unspell(scope)?, one_space }),
                    rest,
                )
            }
            _ => (
                Opcode::by_name(name)
                    .map(Op::Machine)
                    .map_or_else(|| unspell(name).map(Op::Special), Ok)?,
                text,
            ),
        };
        let (mut text, mut modifiers) = (text.trim_end(), Modifiers::NONE);
        while let (before, last) = text.rsplit_once(char::is_whitespace).unwrap_or(("", text))
            && let Some((Some(field), value)) =
                last.split_once(':').map(|(name, value)| (Field::by_name(name), value))
        {
            modifiers.set(field, number(value)?);
            text = before.trim_end();
        }
        let access = access.map(parse_access).transpose()?.map(|access| {
            self.accesses.push(access);
            AccessId(self.accesses.len() as u32 - 1)
        });
        let operands = self.operands(text)?.into();
        Ok(Instruction {
            op,
            results: results.into(),
            operands,
            modifiers,
            access,
            origin: Default::default(),
        })
    }

    fn operands(&self, text: &str) -> Parsed<Vec<Operand>> {
        items(text).map(|item| self.operand(item)).collect()
    }

    fn operand(&self, text: &str) -> Parsed<Operand> {
        if text.starts_with('%') {
            let (name, range) = text
                .trim_end_matches(']')
                .split_once('[')
                .map_or((text, None), |(name, range)| (name, Some(range)));
            let (reg, named) = register(name, 1)?;
            let is_named =
                |class: &&Class| std::mem::discriminant(*class) == std::mem::discriminant(&named);
            let words = self
                .classes
                .get(reg.index())
                .filter(is_named)
                .ok_or(format!("`{name}` is not defined"))?
                .words();
            let (first, last) =
                match range.map(|range| range.split_once(':').unwrap_or((range, range))) {
                    Some((first, last)) => (number(first)?, number(last)?),
                    None => (0, words - 1),
                };
            let is_within = first <= last && last < words;
            return is_within
                .then(|| Operand::Reg(Slice { reg, first, words: last - first + 1 }))
                .ok_or(format!("`{text}` lies outside its register"));
        }
        Ok(match with_size(text)? {
            ("exec", _) => Operand::Exec,
            ("off", _) => Operand::Off,
            ("undef", words) => Operand::Undef { words },
            (digits, words) => Operand::Const { bits: number(digits)?, words },
        })
    }
}

fn items(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim).filter(|item| !item.is_empty())
}

fn first_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.trim().split_once(char::is_whitespace).unwrap_or((text.trim(), ""));
    (word, rest.trim_start())
}

/// A statement's results, its name and the rest.
fn parts(line: &str) -> (&str, &str, &str) {
    let (results, rest) =
        line.split_once('=').filter(|_| line.starts_with('%')).unwrap_or(("", line));
    let (name, rest) = first_word(rest);
    (results, name, rest)
}

fn label(line: &str) -> Option<(BlockId, &str)> {
    let (name, rest) = line.split_once(':')?;
    Some((block_id(name).ok()?, rest.trim()))
}

fn number<T: TryFrom<i128>>(text: &str) -> Parsed<T> {
    let (digits, radix) = text.strip_prefix("0x").map_or((text, 10), |digits| (digits, 16));
    let value = i128::from_str_radix(digits, radix)
        .map_err(|_| format!("expected a number, not `{text}`"))?;
    value.try_into().map_err(|_| format!("{text} is out of range"))
}

fn block_id(text: &str) -> Parsed<BlockId> {
    text.strip_prefix('b')
        .and_then(|digits| digits.parse().ok())
        .map(BlockId)
        .ok_or(format!("expected a block, not `{text}`"))
}

fn with_size(text: &str) -> Parsed<(&str, u8)> {
    let (name, words) = text.split_once(':').unwrap_or((text, "1"));
    match number(words)? {
        words @ 1..=MOST_WORDS => Ok((name, words)),
        _ => Err(format!("a value has 1 to {MOST_WORDS} words")),
    }
}

fn register(name: &str, words: u8) -> Parsed<(Reg, Class)> {
    let classes =
        [("%scc", Class::Scc), ("%s", Class::Scalar(words)), ("%v", Class::Vector(words))];
    let found =
        classes.into_iter().find_map(|(bank, class)| Some((name.strip_prefix(bank)?, class)));
    let (digits, class) = found.ok_or(format!("expected a register, not `{name}`"))?;
    Ok((Reg(numbered(digits)?), class))
}

fn numbered(digits: &str) -> Parsed<u32> {
    match number(digits)? {
        number @ ..MOST_NUMBERED => Ok(number),
        _ => Err(format!("registers and symbols are numbered below {MOST_NUMBERED}")),
    }
}

fn parse_access(text: &str) -> Parsed<Access> {
    let (space, rest) = first_word(text);
    let mut access = Access { space: unspell(space)?, ..Access::default() };
    for word in rest.split_whitespace() {
        let (name, value) = word.split_once('=').unwrap_or((word, "true"));
        set_field(&mut access, name, serde_json::from_str(value).unwrap_or_else(|_| value.into()))?;
    }
    Ok(access)
}

fn set_field<T: Serialize + DeserializeOwned>(record: &mut T, name: &str, value: Value) -> Parsed {
    let mut all = fields(record);
    *all.get_mut(name).ok_or(format!("unknown field `{name}`"))? = value;
    *record = serde_json::from_value(all.into()).map_err(|error| format!("`{name}`: {error}"))?;
    Ok(())
}
