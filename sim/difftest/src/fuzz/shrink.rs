//! Makes a failing program smaller, one deletion or simplification at a time.

use super::print::reachable;
use super::program::{Exit, Expr, Kind, Program};

/// The most candidates tried.
const BUDGET: u32 = 2000;

struct Shrinker<'a> {
    best: Program,
    still_fails: &'a mut dyn FnMut(&Program) -> bool,
    tried: u32,
    progress: bool,
}

pub fn shrink(program: Program, still_fails: &mut dyn FnMut(&Program) -> bool) {
    let mut shrinker = Shrinker { best: program, still_fails, tried: 0, progress: true };
    while std::mem::take(&mut shrinker.progress) {
        shrinker.launch();
        for function in (0..shrinker.best.functions.len()).rev() {
            // Large steps come first, since every candidate costs as much as its size.
            shrinker.statements(function, 16);
            shrinker.exits(function);
            shrinker.statements(function, 1);
            shrinker.expressions(function);
            for index in (0..shrinker.best.functions[function].attributes.len()).rev() {
                shrinker
                    .attempt(|program| drop(program.functions[function].attributes.remove(index)));
            }
        }
    }
}

/// The operands of `expr`, and theirs.
fn descendants(expr: &Expr) -> Vec<&Expr> {
    let Kind::Op(_, args) = &expr.kind else { return Vec::new() };
    args.iter().chain(args.iter().flat_map(descendants)).collect()
}

/// The expression at `path` under the value of statement `index`, or past those under the exit's.
fn find<'a>(
    program: &'a mut Program,
    [function, block, index]: [usize; 3],
    path: &[usize],
) -> Option<&'a mut Expr> {
    let block = &mut program.functions[function].blocks[block];
    let root = match (block.statements.get_mut(index), &mut block.exit) {
        (Some(statement), _) => &mut statement.value,
        (_, Exit::Branch(value, ..) | Exit::Switch(value, ..) | Exit::Return(Some(value))) => value,
        _ => return None,
    };
    path.iter().try_fold(root, |expr, &step| match &mut expr.kind {
        Kind::Op(_, args) => args.get_mut(step),
        _ => None,
    })
}

impl Shrinker<'_> {
    /// Keeps `change` if the program still fails with it.
    fn attempt(&mut self, change: impl FnOnce(&mut Program)) -> bool {
        if self.tried == BUDGET {
            return false;
        }
        self.tried += 1;
        let mut candidate = self.best.clone();
        change(&mut candidate);
        let kept = (self.still_fails)(&candidate);
        if kept {
            (self.best, self.progress) = (candidate, true);
        }
        kept
    }

    fn launch(&mut self) {
        if self.best.groups > 1 {
            self.attempt(|program| program.groups = 1);
        }
        let smaller = [1, 2, 4, 16, 64].into_iter().filter(|&size| size < self.best.group_size);
        smaller
            .collect::<Vec<_>>()
            .into_iter()
            .any(|size| self.attempt(|program| program.group_size = size));
    }

    fn exits(&mut self, function: usize) {
        for block in 0..self.best.functions[function].blocks.len() {
            let blocks = &self.best.functions[function].blocks;
            if !reachable(&self.best.functions[function]).contains(&block) {
                continue;
            }
            let exit = blocks[block].exit.clone();
            let mut simpler: Vec<Exit> = exit.targets().into_iter().map(Exit::Jump).collect();
            match &exit {
                Exit::Jump(next) if *next != block && blocks[*next].exit.targets() != [block] => {
                    let entries = reachable(&self.best.functions[function])
                        .into_iter()
                        .flat_map(|b| blocks[b].exit.targets());
                    if entries.filter(|target| target == next).count() == 1 {
                        self.attempt(|program| {
                            let blocks = &mut program.functions[function].blocks;
                            let tail = blocks[*next].clone();
                            blocks[block].statements.extend(tail.statements);
                            blocks[block].exit = tail.exit;
                        });
                    }
                    continue;
                }
                Exit::Jump(_) => continue,
                Exit::Switch(value, default, cases) => {
                    simpler.extend((0..cases.len()).map(|gone| {
                        Exit::Switch(
                            value.clone(),
                            *default,
                            [&cases[..gone], &cases[gone + 1..]].concat(),
                        )
                    }))
                }
                _ => {}
            }
            simpler.into_iter().any(|exit| {
                self.attempt(|program| program.functions[function].blocks[block].exit = exit)
            });
        }
    }

    /// Deletes runs of statements, from the longest to the `shortest`, and from the end.
    fn statements(&mut self, function: usize, shortest: usize) {
        let places = |program: &Program| -> Vec<(usize, usize)> {
            let function = &program.functions[function];
            let of_block = |block: usize| {
                (0..function.blocks[block].statements.len()).map(move |index| (block, index))
            };
            reachable(function).into_iter().flat_map(of_block).collect()
        };
        let mut size = places(&self.best).len().next_power_of_two();
        while size >= shortest {
            for run in places(&self.best).rchunks(size) {
                self.attempt(|program| {
                    for &(block, index) in run.iter().rev() {
                        program.functions[function].blocks[block].statements.remove(index);
                    }
                });
            }
            size /= 2;
        }
    }

    /// Replaces operations by a constant, or by one of their parts.
    fn expressions(&mut self, function: usize) {
        for block in reachable(&self.best.functions[function]) {
            for index in 0..=self.best.functions[function].blocks[block].statements.len() {
                let (place, mut paths) = ([function, block, index], vec![Vec::new()]);
                while let Some(path) = paths.pop() {
                    let Some(expr) = find(&mut self.best, place, &path).cloned() else { continue };
                    let mut simpler: Vec<Expr> = Vec::new();
                    if expr.ty.is_data() && !matches!(expr.kind, Kind::Text(_)) {
                        simpler.push(Expr::zero(expr.ty));
                    }
                    simpler.extend(
                        descendants(&expr)
                            .into_iter()
                            .filter(|part| part.ty == expr.ty)
                            .take(4)
                            .cloned(),
                    );
                    let replaced = simpler.into_iter().any(|new| {
                        self.attempt(|program| {
                            find(program, place, &path)
                                .into_iter()
                                .for_each(|old| *old = new.clone())
                        })
                    });
                    match &expr.kind {
                        _ if replaced => paths.push(path),
                        Kind::Op(_, args) => {
                            paths.extend((0..args.len()).map(|step| [&path[..], &[step]].concat()))
                        }
                        _ => {}
                    }
                }
            }
        }
    }
}
