//! Keeps stamps in the order of execution when code is copied.

use std::ops::Range;

use super::Function;

impl Function {
    /// Moves runs of stamps, which together are all from `first` on, each to just after another stamp.
    pub fn restamp(&mut self, first: u32, mut runs: Vec<(u32, Range<u32>)>) {
        runs.sort_by_key(|run| run.0);
        let (mut stamps, mut places) = (vec![0; self.places.len()], Vec::new());
        let mut open = Vec::from([Range { start: 0, end: first }]);
        while let Some(range) = open.last_mut() {
            let Some(stamp) = range.next() else {
                open.pop();
                continue;
            };
            stamps[stamp as usize] = places.len() as u32;
            places.push(self.places[stamp as usize]);
            let here = runs.partition_point(|run| run.0 < stamp)
                ..runs.partition_point(|run| run.0 <= stamp);
            open.extend(runs[here].iter().rev().map(|run| run.1.clone()));
        }
        self.places = places;
        let nodes = self.nodes.iter_mut().map(|node| &mut node.stamp);
        let rewrites = self.rewrites.iter_mut().map(|rewrite| &mut rewrite.1);
        nodes.chain(rewrites).for_each(|stamp| *stamp = stamps[*stamp as usize]);
    }
}
