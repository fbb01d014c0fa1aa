//! Which rules and instructions the programs of a run have put to the test.

use std::collections::BTreeSet;

use egisel_egraph_isel::explain::Subject;
use egisel_isa::Opcode;
use egisel_llvm_ir::Module;
use egisel_rule_lang::{RuleId, RuleSet, Term, TermId};

/// The rules that the code of a module owes something to. It is known to compile.
pub fn chosen_rules(module: &Module, options: &egisel::Options) -> Option<Vec<RuleId>> {
    let target = &options.target(module, &mut Vec::new()).ok()?;
    let lowering = options.lowering(module, target).ok()?;
    let (rules, mut chosen) = (options.rules.set(), Vec::new());
    let options = &egisel_egraph_isel::Options::at(options.level);
    for &id in lowering.functions() {
        let function = &lowering.lower(id, Default::default()).ok()?;
        let usages =
            Subject { function, rules, target, options, name_at: &|_| None }.usage().ok()?;
        chosen.extend(usages.iter().filter(|usage| usage.chosen > 0).map(|usage| usage.rule));
    }
    Some(chosen)
}

fn opcodes(set: &RuleSet, term: TermId, found: &mut Vec<u16>) {
    let parts = match set.term(term) {
        Term::Inst { opcode, operands, .. } => {
            found.push(opcode);
            operands
        }
        Term::Join(parts) => parts,
        Term::Result(_, inner) | Term::Word(_, inner) => return opcodes(set, inner, found),
        _ => &[],
    };
    parts.iter().for_each(|&part| opcodes(set, part, found));
}

/// The instructions that any rule selects.
pub fn selected_opcodes(set: &RuleSet) -> BTreeSet<Opcode> {
    let mut found = Vec::new();
    set.rules().for_each(|id| opcodes(set, set.rule(id).result, &mut found));
    found.into_iter().map(|index| Opcode::from_index(index.into())).collect()
}

/// How many of the rules, and of the instructions that they name, were chosen. If `lists` is set,
/// the others are named.
pub fn report(set: &RuleSet, chosen: &BTreeSet<RuleId>, lists: bool) -> String {
    let isa = egisel_isa::instruction_set();
    let names = |rules: &mut dyn Iterator<Item = RuleId>| {
        let (mut names, mut found) = (BTreeSet::new(), Vec::new());
        for rule in rules.map(|id| set.rule(id)) {
            names.insert(rule.name);
            opcodes(set, rule.result, &mut found);
        }
        let mnemonic = |opcode| isa.instructions[usize::from(opcode)].mnemonic.as_str();
        [names, found.into_iter().map(mnemonic).collect()]
    };
    let (all, reached) = (names(&mut set.rules()), names(&mut chosen.iter().copied()));
    let mut text = String::new();
    for (what, (all, reached)) in ["rules", "instructions"].iter().zip(all.iter().zip(&reached)) {
        let (count, total) = (reached.len(), all.len());
        let percent = (1000 * count / total.max(1)) as f64 / 10.0;
        text += &format!("{count} of {total} {what} were chosen ({percent}%)\n");
        for name in all.difference(reached).filter(|_| lists) {
            text += &format!("  never: {}\n", name.escape_debug());
        }
    }
    text
}
