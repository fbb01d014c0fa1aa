//! Types the right side of a rule, once the pattern has given its variables widths.

use super::instantiate::{Attempt, Typed, bits_in_words, drop_explicit};
use super::syntax::{Tree, TreeKind};
use crate::expr::{NodeId, Prim, Value};
use crate::sexp::Sexp;
use crate::{
    Diagnostic, Expr, Field, Flags, Kind, Modifier, OpId, Port, PortKind, Signature, Term, TermId,
    Trait,
};

/// The width that a place asks for.
#[derive(Clone, Copy)]
enum Want {
    Exactly(u16),
    /// Taken by whatever could have several widths.
    Preferably(u16),
}

impl Want {
    fn bits(self) -> u16 {
        let (Self::Exactly(bits) | Self::Preferably(bits)) = self;
        bits
    }
}

impl Typed {
    /// Whether its registers can be read as a lane mask.
    fn holds_mask(self) -> bool {
        self.bits == 1 || (matches!(self.bits, 32 | 64) && self.home == Some(PortKind::Scalar))
    }
}

impl Attempt<'_> {
    pub(super) fn right_side(&mut self, bits: u16) -> Option<TermId> {
        let rule = self.rule;
        if rule.kind != Kind::Select {
            return Some(self.term(&rule.result, Want::Exactly(bits))?.id);
        }
        // Instructions are made in the order written, since they may have effects.
        for (binding, tree) in rule.bound.iter().enumerate() {
            if let TreeKind::Inst(..) = tree.shape {
                self.bound(binding, Want::Preferably(32))?;
            }
        }
        let code = self.term(&rule.result, Want::Preferably(bits))?;
        let fits = match bits {
            1 => code.holds_mask(),
            64 if code.home == Some(PortKind::LaneMask) => true,
            _ => code.bits >= bits,
        };
        if !fits {
            return self.mismatch(rule.result.written.span, bits, code.bits);
        }
        Some(code.id)
    }

    pub(super) fn given(&mut self) -> Option<Vec<TermId>> {
        self.rule.given.iter().map(|tree| Some(self.term(tree, Want::Exactly(1))?.id)).collect()
    }

    fn push(&mut self, term: Term, bits: u16, home: Option<PortKind>) -> Typed {
        Typed { id: self.tables.set.push_term(term, bits), bits, home }
    }

    fn term(&mut self, tree: &Tree, want: Want) -> Option<Typed> {
        self.checkpoint()?;
        let span = tree.written.span;
        let typed = match &tree.shape {
            &TreeKind::Var(slot) => self.push(Term::Var(slot), self.widths[slot as usize], None),
            TreeKind::Expression(written) => self.constant(written, want)?,
            TreeKind::Op(instances, flags) => self.operation(tree, instances, *flags, want)?,
            TreeKind::Inst(signature, modifiers) => {
                self.instruction(tree, signature, modifiers, want)?
            }
            &TreeKind::Bound(binding, 0) => self.bound(binding, want)?,
            &TreeKind::Bound(binding, index) => {
                let instruction = self.bound(binding, want)?;
                self.result(index, instruction, &self.rule.bound[binding], tree)?
            }
            &TreeKind::Result(index) => {
                let instruction = self.term(&tree.children[0], Want::Preferably(32))?;
                self.result(index, instruction, &tree.children[0], tree)?
            }
            &TreeKind::Word(index) => {
                let whole = self.term(&tree.children[0], Want::Preferably(64))?;
                if whole.bits == 1 || u16::from(index) >= whole.bits.div_ceil(32) {
                    let message =
                        format!("there is no word {index} in {}", bits_in_words(whole.bits));
                    return self.report(Diagnostic::new(span, message));
                }
                self.push(Term::Word(index, whole.id), 32, whole.home)
            }
            TreeKind::Join => self.join(tree)?,
            &TreeKind::Modified { slot, neg, abs } => {
                let bits = self.widths[slot as usize];
                if ![16, 32, 64].contains(&bits) || bits != want.bits() {
                    return self.mismatch(span, want.bits().max(16), bits);
                }
                self.push(Term::Modified { slot, neg, abs }, bits, None)
            }
            TreeKind::Exec => self.push(Term::Exec, 1, Some(PortKind::LaneMask)),
            TreeKind::Off => return self.report(Diagnostic::new(span, "`off` cannot stand here")),
            TreeKind::Const(_) | TreeKind::As(_) | TreeKind::Invalid => {
                unreachable!("the parser gives these only in patterns and failed rules")
            }
        };
        match want {
            Want::Exactly(bits) if bits != typed.bits => self.mismatch(span, bits, typed.bits),
            _ => Some(typed),
        }
    }

    fn bound(&mut self, binding: usize, want: Want) -> Option<Typed> {
        let tree = &self.rule.bound[binding];
        let adapts =
            matches!(want, Want::Exactly(_)) || matches!(tree.shape, TreeKind::Expression(_));
        let suits = |typed: &Typed| !adapts || typed.bits == want.bits();
        let made = self.shared.iter().find(|(it, typed)| *it == binding && suits(typed));
        if let Some(&(_, typed)) = made {
            return Some(typed);
        }
        let typed = self.term(tree, want)?;
        self.shared.push((binding, typed));
        Some(typed)
    }

    fn result(
        &mut self,
        index: u8,
        instruction: Typed,
        source: &Tree,
        tree: &Tree,
    ) -> Option<Typed> {
        let source = match source.shape {
            TreeKind::Bound(binding, 0) => &self.rule.bound[binding],
            _ => source,
        };
        let results = if let TreeKind::Inst(signature, _) = source.shape {
            &signature.results[..]
        } else {
            &[]
        };
        let Some(port) = results.get(usize::from(index)) else {
            let message = format!("expected an instruction that has a result {index}");
            let error = Diagnostic::new(tree.written.span, message);
            return self.report(error.with_help("results are counted from 0"));
        };
        Some(self.push(Term::Result(index, instruction.id), port.bits, Some(port.kind)))
    }

    fn join(&mut self, tree: &Tree) -> Option<Typed> {
        let mut parts = Vec::new();
        let mut bits = 0;
        for child in &tree.children {
            let part = self.term(child, Want::Preferably(32))?;
            bits += part.bits.next_multiple_of(32);
            if part.bits == 1 || bits > 1024 {
                let message = "`join` takes whole registers, and at most 1024 bits of them";
                return self.report(Diagnostic::new(child.written.span, message));
            }
            parts.push(part.id);
        }
        Some(self.push(Term::Join(&parts), bits, None))
    }

    fn constant(&mut self, written: &Sexp, want: Want) -> Option<Typed> {
        let value = self.builder.value(written);
        let bits = self.builder.width_of(value).map_or(want.bits(), u16::from);
        let id = self.constant_at(value, bits, written)?;
        let term = match self.builder.graph.as_constant(id) {
            Some(value) => Term::Literal(value),
            None => Term::Computed(self.known_early(id, written)?),
        };
        Some(self.push(term, bits, None))
    }

    /// Interns an expression that the compiler must be able to evaluate.
    fn known_early(&mut self, root: NodeId, written: &Sexp) -> Option<Expr> {
        let expr = self.intern(root);
        let varying = self.tables.set.nodes(expr).iter().find_map(|node| {
            let variable = self.rule.variables.get(node.value as usize)?;
            let hint = matches!(node.prim, Prim::Uniform | Prim::Constant | Prim::SingleUse);
            (hint || (node.prim == Prim::Input && !variable.constant)).then_some(variable.name)
        });
        let Some(name) = varying else { return Some(expr) };
        let message =
            format!("this must be a constant, but `{name}` is not known until the code runs");
        let help = format!("match `(const {name})` in the pattern");
        self.report(Diagnostic::new(written.span, message).with_help(help))
    }

    /// Whether a term can have a width, as far as can be seen without making it.
    fn can_have(&mut self, tree: &Tree, bits: u16, depth: usize) -> bool {
        match &tree.shape {
            &TreeKind::Var(slot) => self.widths[slot as usize] == bits,
            &TreeKind::Bound(binding, _) => match self.shared.iter().find(|(it, _)| *it == binding)
            {
                Some((_, typed)) if typed.bits == bits => true,
                _ => self.can_have(&self.rule.bound[binding], bits, depth),
            },
            TreeKind::Expression(written) => {
                let value = self.builder.value(written);
                !matches!(value, Value::Node(id) if u16::from(self.builder.graph.width(id)) != bits)
            }
            TreeKind::Op(instances, _) => instances.iter().any(|&op| {
                self.tables.set.operator(op).bits == bits
                    && (depth == 0 || self.takes_args(op, tree, depth - 1))
            }),
            _ => true,
        }
    }

    fn takes_args(&mut self, op: OpId, tree: &Tree, depth: usize) -> bool {
        let widths = self.tables.set.operator(op).args.to_vec();
        tree.children.iter().zip(widths).all(|(arg, bits)| self.can_have(arg, bits, depth))
    }

    fn operation(
        &mut self,
        tree: &Tree,
        instances: &[OpId],
        flags: Flags,
        want: Want,
    ) -> Option<Typed> {
        const LOOK_AHEAD: usize = 6;
        let mut options = instances.to_vec();
        options.retain(|&op| self.takes_args(op, tree, LOOK_AHEAD));
        let gives_wanted = |op: &OpId| self.tables.set.operator(*op).bits == want.bits();
        if options.is_empty() {
            // Going on with the likeliest instance leads the error to the argument at fault.
            options.push(instances.iter().copied().find(gives_wanted).unwrap_or(instances[0]));
        }
        if options.iter().any(gives_wanted) {
            options.retain(gives_wanted);
        }
        drop_explicit(&self.tables.set, &mut options);
        let op = self.choices.pick(&options)?;
        let operator = self.tables.set.operator(op);
        let (widths, bits) = (operator.args.to_vec(), operator.bits);
        let rule = self.rule;
        let may_act =
            rule.kind == Kind::Refine && !rule.canonical && std::ptr::eq(tree, &rule.result);
        if operator.is(Trait::Effect) && !may_act {
            let message = format!("`{}` has an effect, and cannot stand here", operator.name);
            let help =
                "make it the whole right side of a `refine` rule, or select an instruction for it";
            return self.report(Diagnostic::new(tree.written.span, message).with_help(help));
        }
        let args = tree.children.iter().zip(widths);
        let args = args.map(|(arg, bits)| Some(self.term(arg, Want::Exactly(bits))?.id));
        let args = &args.collect::<Option<Vec<_>>>()?;
        Some(self.push(Term::Op { op, flags, args }, bits, None))
    }

    fn instruction(
        &mut self,
        tree: &Tree,
        signature: &Signature,
        fields: &[(&Field, &Sexp)],
        want: Want,
    ) -> Option<Typed> {
        let ports = tree.children.iter().zip(&signature.operands);
        let operands = ports.map(|(operand, port)| self.operand(operand, port, signature));
        let operands = &operands.collect::<Option<Vec<_>>>()?;
        let modifiers = fields.iter().map(|&(field, value)| self.modifier(field, value));
        let modifiers = &modifiers.collect::<Option<Vec<_>>>()?;
        let first = signature.results.first();
        let term = Term::Inst { opcode: signature.opcode, operands, modifiers };
        let bits = first.map_or(0, |port| if port.bits == 0 { want.bits() } else { port.bits });
        Some(self.push(term, bits, first.map(|port| port.kind)))
    }

    fn operand(&mut self, tree: &Tree, port: &Port, signature: &Signature) -> Option<TermId> {
        let refuse = |this: &mut Self, reason: String| {
            let message = format!("operand `{}` of `{}` {reason}", port.name, signature.mnemonic);
            this.report(Diagnostic::new(tree.written.span, message))
        };
        if let TreeKind::Off = tree.shape {
            return match port.optional {
                true => Some(self.push(Term::Off, 0, None).id),
                false => refuse(self, "cannot be `off`".to_owned()),
            };
        }
        let value = self.term(tree, Want::Preferably(port.bits))?;
        let constant = match self.tables.set.term(value.id) {
            Term::Var(slot) => self.rule.variables[slot as usize].constant,
            term => matches!(term, Term::Literal(_) | Term::Computed(_)),
        };
        let fits = match port.kind {
            PortKind::Immediate if !constant => {
                return refuse(self, "must be a constant".to_owned());
            }
            PortKind::LaneMask => value.holds_mask(),
            PortKind::Scc => value.bits == 1,
            _ if port.bits == 0 => value.bits >= 32,
            _ if value.bits == 1 => port.kind == PortKind::Scalar && matches!(port.bits, 32 | 64),
            _ => value.bits.div_ceil(32) == port.bits.div_ceil(32),
        };
        if fits {
            return Some(value.id);
        }
        let wanted = match port.kind {
            PortKind::LaneMask => "a lane mask".to_owned(),
            _ => bits_in_words(port.bits),
        };
        refuse(self, format!("takes {wanted}, but this has {}", bits_in_words(value.bits)))
    }

    fn modifier(&mut self, field: &Field, written: &Sexp) -> Option<Modifier> {
        let value = self.builder.compile(written, None);
        self.checkpoint()?;
        let (least, most) = (*field.range.start(), *field.range.end());
        let extension = if least < 0 { Prim::Sext } else { Prim::Zext };
        let value = self.builder.graph.convert(extension, 64, &[value]);
        if let Some(number) = self.builder.graph.as_constant(value).map(|bits| bits as i64)
            && !field.range.contains(&number)
        {
            let message =
                format!("{number} does not fit `:{}`, which takes {least} to {most}", field.name);
            return self.report(Diagnostic::new(written.span, message));
        }
        let value = self.known_early(value, written)?;
        Some(Modifier { field: field.number, value, place: [written.span.start, written.span.end] })
    }
}
