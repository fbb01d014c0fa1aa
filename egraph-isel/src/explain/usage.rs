//! Counts what each rule did in one function.

use std::collections::BTreeMap;

use egisel_rule_lang::RuleId;

use super::trace::Trace;

#[derive(Clone, Debug, Default)]
pub struct Usage {
    pub rule: RuleId,
    /// How often its pattern and guard held.
    pub matched: usize,
    /// How often the code uses its tile, or a form that it made.
    pub chosen: usize,
    /// The nodes that it added to the graph.
    pub nodes: usize,
    /// For each value where its tile was passed over, the rule whose tile was taken.
    pub beaten_by: Vec<RuleId>,
}

impl Trace<'_, '_> {
    pub fn usage(&self) -> Vec<Usage> {
        let mut usage: BTreeMap<RuleId, Usage> = BTreeMap::new();
        for (entry, effective) in self.effective().into_iter().enumerate() {
            let (rule, class, _) = self.history[entry];
            // A chosen tile is counted below, even if its own right side is behind another.
            let is_tile = self.chosen(class).any(|tile| self.rule_of(tile) == Some(rule));
            let usage = usage.entry(rule).or_insert_with(|| Usage { rule, ..Usage::default() });
            usage.matched += 1;
            usage.chosen += usize::from(effective && !is_tile);
        }
        for &(rule, _) in &self.subject.function.rewrites {
            let usage = usage.entry(rule).or_insert_with(|| Usage { rule, ..Usage::default() });
            (usage.matched, usage.chosen) = (usage.matched + 1, usage.chosen + 1);
        }
        for &entry in self.makers.iter().flatten() {
            usage.entry(self.history[entry].0).and_modify(|usage| usage.nodes += 1);
        }
        for class in self.classes() {
            let winners: Vec<_> =
                self.chosen(class).filter_map(|tile| self.rule_of(tile)).collect();
            let (Some(item), Some(&winner)) = (self.item(class), winners.first()) else { continue };
            let mut rivals: Vec<_> = item.tiles.clone().filter_map(|t| self.rule_of(t)).collect();
            rivals.sort_unstable();
            rivals.dedup();
            for rule in rivals {
                usage.entry(rule).and_modify(|usage| match winners.contains(&rule) {
                    true => usage.chosen = usage.matched.min(usage.chosen + 1),
                    false => usage.beaten_by.push(winner),
                });
            }
        }
        usage.into_values().collect()
    }
}
