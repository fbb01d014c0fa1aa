//! Inline assembly: its constraints are read, and its text is checked, before it is passed on.

use egisel_isa::{Feature, Operand, Reg, asm};
use egisel_llvm_ir::{self as ir, Error, InlineAsm, Inst, Pos, Result, TypeId};
use egisel_mir::{Assembly, Class, Constraint, Special};

use super::Translator;
use crate::ssa::{Op, Value, Values};

/// The widest register tuple.
const MOST_WORDS: u32 = 32;

/// `v3`, `s[4:7]` or a name, as the first register and the number of words.
fn registers(name: &str) -> Option<(Reg, u8)> {
    let named = [
        ("vcc", Reg::VCC, 2),
        ("vcc_lo", Reg::VCC, 1),
        ("vcc_hi", Reg::VCC_HI, 1),
        ("m0", Reg::M0, 1),
        ("exec", Reg::EXEC, 2),
        ("exec_lo", Reg::EXEC, 1),
        ("exec_hi", Reg::EXEC_HI, 1),
        ("scc", Reg::SCC, 1),
    ];
    if let Some(&(_, reg, words)) = named.iter().find(|entry| entry.0.eq_ignore_ascii_case(name)) {
        return Some((reg, words));
    }
    let (bank, range) = name.split_at_checked(1)?;
    let range = range.strip_prefix('[').and_then(|inner| inner.strip_suffix(']')).unwrap_or(range);
    let (first, last) = range.split_once(':').unwrap_or((range, range));
    let (first, last) = (first.parse::<u8>().ok()?, last.parse::<u8>().ok()?);
    let words = last.checked_sub(first)?.checked_add(1)?;
    match bank {
        "v" => Some((Reg::vgpr(first.into()), words)),
        "a" => Some((Reg::agpr(first.into()), words)),
        "s" if Reg(last.into()).is_sgpr() => Some((Reg::sgpr(first.into()), words)),
        _ => None,
    }
}

fn is_scalar(constraint: Constraint) -> bool {
    match constraint {
        Constraint::Register { class, .. } => !matches!(class, Class::Vector(_)),
        Constraint::Fixed(reg, _) => !reg.is_vgpr(),
        Constraint::Accumulators { .. } | Constraint::Tied(_) | Constraint::Immediate => false,
    }
}

impl Translator<'_, '_> {
    fn constraint(&self, code: &str, ty: TypeId, is_constant: bool) -> Result<Constraint> {
        let (early, letters) = code.strip_prefix('&').map_or((false, code), |rest| (true, rest));
        let words = self.module.bits(ty).div_ceil(32);
        if !(1..=MOST_WORDS).contains(&words) {
            return self
                .refuse(format!("inline assembly cannot take a `{}`", self.module.types.show(ty)));
        }
        let scalar_words =
            if ty == TypeId::I1 { self.lowering.target.mask_dwords() } else { words as u8 };
        let name = letters.strip_prefix('{').and_then(|inner| inner.strip_suffix('}'));
        Ok(match (name.map(registers), letters.parse()) {
            (Some(Some((reg, count))), _)
                if count == if reg.is_vgpr() { words as u8 } else { scalar_words } =>
            {
                Constraint::Fixed(reg, count)
            }
            (Some(_), _) => {
                return self.refuse(format!(
                    "`{letters}` names no registers that hold a `{}`",
                    self.module.types.show(ty)
                ));
            }
            (_, Ok(result)) => Constraint::Tied(result),
            _ if is_constant && letters.contains(['i', 'n', 'I', 'J', 'A', 'B', 'C']) => {
                Constraint::Immediate
            }
            _ if letters.contains('v') => {
                Constraint::Register { class: Class::Vector(words as u8), early }
            }
            _ if letters.contains('a') => Constraint::Accumulators { words: words as u8, early },
            _ if letters.contains(['s', 'r']) && words <= MOST_WORDS / 2 => {
                Constraint::Register { class: Class::Scalar(scalar_words), early }
            }
            _ if letters.contains(['i', 'n']) => {
                return self.refuse(format!("the constraint `{code}` needs a constant"));
            }
            _ => return self.refuse(format!("the constraint `{code}` is not supported")),
        })
    }

    pub fn assembly(&mut self, inst: &Inst, text: &InlineAsm) -> Result<Values> {
        let mut operands = self.frame.function.operands(inst).iter();
        let result_types = match &self.module.types[inst.ty] {
            ir::Type::Void => Vec::new(),
            ir::Type::Struct { fields, .. } => fields.to_vec(),
            _ => vec![inst.ty],
        };
        let mismatch = |t: &Self| t.refuse("the constraints do not match the operands and results");
        let mut statement = Assembly { template: text.text.clone(), ..Assembly::default() };
        let mut args = Values::new();
        for code in text.constraints.split(',').map(str::trim).filter(|code| !code.is_empty()) {
            if let Some(name) = code.strip_prefix("~{").and_then(|inner| inner.strip_suffix('}')) {
                match registers(name) {
                    Some((Reg::SCC, _)) => {}
                    // A register that the processor lacks holds nothing.
                    Some((reg, _))
                        if reg.is_agpr() && !self.lowering.target.has(Feature::MaiInsts) => {}
                    Some((reg, words)) => {
                        statement.clobbers.extend((0..words.into()).map(|i| reg.plus(i)))
                    }
                    None if matches!(name, "memory" | "cc") => {}
                    // These are never given to a value.
                    None if matches!(name, "s102" | "s103" | "s104" | "s105") => {}
                    None => {
                        return self
                            .refuse(format!("`{name}` is no register that can be clobbered"));
                    }
                }
            } else if let Some(code) = code.strip_prefix('=') {
                let Some(&ty) = result_types.get(statement.results.len()) else {
                    return mismatch(self);
                };
                match self.constraint(code, ty, false)? {
                    Constraint::Tied(_) => return mismatch(self),
                    constraint => statement.results.push(constraint),
                }
            } else {
                let Some(&operand) = operands.next() else { return mismatch(self) };
                let (ty, words) = (self.type_of(operand), self.operand_words(operand)?);
                let is_constant = words.len() <= 2
                    && words.iter().all(|&word| self.graph.constant(word).is_some());
                let constraint = self.constraint(code, ty, is_constant)?;
                let place = match constraint {
                    Constraint::Tied(i)
                        if result_types.get(usize::from(i)).map(|&t| self.module.bits(t))
                            != Some(self.module.bits(ty)) =>
                    {
                        return mismatch(self);
                    }
                    Constraint::Tied(i) => statement.results.get(usize::from(i)).copied(),
                    own => Some(own),
                };
                let Some(place) = place else { return mismatch(self) };
                args.push(match place {
                    _ if ty == TypeId::I1 && is_scalar(place) => self.parts(operand)?[0],
                    Constraint::Immediate if words.len() == 1 => {
                        self.resize(&words, self.module.bits(ty).max(2), 64, true)[0]
                    }
                    _ => self.graph.join_words(&words),
                });
                statement.operands.push(constraint);
            }
        }
        if operands.next().is_some() || statement.results.len() != result_types.len() {
            return mismatch(self);
        }
        let mut constraints = statement.results.iter().chain(&statement.operands);
        let is_accumulator = |it: &Constraint| {
            matches!(it, Constraint::Accumulators { .. })
                || matches!(it, Constraint::Fixed(reg, _) if reg.is_agpr())
        };
        if !self.lowering.target.has(Feature::MaiInsts) && constraints.any(is_accumulator) {
            return self
                .refuse(format!("{} has no accumulation registers", self.lowering.target.name));
        }
        self.check_text(&statement, &args, text.pos)?;
        let node =
            self.special(Special::Assembly(self.graph.info.assembly.len() as u32), 0, &args, true);
        let mut results = Vec::new();
        for (i, (&ty, &constraint)) in result_types.iter().zip(&statement.results).enumerate() {
            let is_mask = ty == TypeId::I1 && is_scalar(constraint);
            let bits = if is_mask { 1 } else { self.module.bits(ty).next_multiple_of(32) as u16 };
            let result = self.graph.push(Op::CallResult(i as u32), bits, &[node]);
            self.graph[result].uniform = is_scalar(constraint) && !is_mask;
            results.push((self.append(result), ty));
        }
        self.graph.info.assembly.push(statement);
        let parts = results.into_iter().flat_map(|(result, ty)| match self.graph[result].bits {
            1 => Values::from_slice(&[result]),
            _ => {
                let words = self.all_words(result);
                self.result_in(words, ty)
            }
        });
        Ok(parts.collect())
    }

    /// Assembles the text with made-up registers, while an error can still name its place.
    fn check_text(&self, statement: &Assembly, args: &[Value], quote: Pos) -> Result<()> {
        let mut operands: Vec<Operand> = Vec::new();
        for (i, &constraint) in statement.results.iter().chain(&statement.operands).enumerate() {
            let (first, first_vector) = (i as u16 % 5 * 16, i as u16 % 8 * MOST_WORDS as u16);
            operands.push(match constraint {
                Constraint::Accumulators { words, .. } => {
                    Operand::Reg(Reg::agpr(first_vector), words)
                }
                Constraint::Register { class: Class::Vector(words), .. } => {
                    Operand::vgpr(first_vector, words)
                }
                Constraint::Register { class: Class::Scalar(words), .. } => {
                    Operand::sgpr(first, words)
                }
                Constraint::Fixed(reg, words) => Operand::Reg(reg, words),
                Constraint::Tied(result) => operands[usize::from(result)],
                _ => Operand::Const(
                    self.graph.constant(args[i - statement.results.len()]).unwrap_or(0),
                ),
            });
        }
        // In the source, every character that is not printable is a backslash and two digits.
        let place = |offset: usize| {
            let is_plain = |byte: &u8| matches!(byte, b' '..=b'~') && !b"\\\"".contains(byte);
            let before = statement
                .template
                .bytes()
                .take(offset)
                .map(|byte| if is_plain(&byte) { 1 } else { 3 });
            Pos(quote.0 + 1 + before.sum::<u32>())
        };
        let text = asm::substitute(&statement.template, &operands)
            .map_err(|e| Error::new(place(e.offset), e.message))?;
        let Err(error) = asm::parse_block(&self.lowering.target, &text) else { return Ok(()) };
        let (number, before) =
            text[..error.offset].split('\n').enumerate().last().unwrap_or_default();
        let mut lines = statement.template.split('\n');
        let start: usize = lines.by_ref().take(number).map(|line| line.len() + 1).sum();
        // Past the first operand, offsets in the text no longer match those in the template.
        let exact = lines.next().and_then(|line| line.find('$')).unwrap_or(usize::MAX);
        Err(Error::new(place(start + before.len().min(exact)), error.message))
    }
}
