//! Control flow. Every loop counts, and every jump to anywhere burns fuel, so programs end.

use super::generate::{Generator, Signature, Use};
use super::program::{Block, Exit, Expr, I1, I32, Kind, Ty, VOID};

const DEEPEST: usize = 4;

/// Where the code being generated is, and where it may go.
#[derive(Clone)]
struct Context {
    depth: usize,
    /// The blocks that `break`, `continue` and `return` lead to.
    ways_out: Vec<usize>,
    fuel: Expr,
}

fn index_of(variable: &Expr) -> Option<usize> {
    match variable.kind {
        Kind::Var(index) => Some(index),
        _ => None,
    }
}

impl Generator {
    pub fn new_block(&mut self) -> usize {
        self.blocks.push(Block { statements: Vec::new(), exit: Exit::Return(None) });
        self.blocks.len() - 1
    }

    /// Ends the current block, and goes on in `next`.
    fn close(&mut self, exit: Exit, next: usize) {
        // One variable tells which way a lane came, like the result of a search.
        let telltale = self.variables.iter().position(|it| it.1 != Use::Fixed && it.0.is_data());
        if let Some(index) = telltale.filter(|_| self.features.lean && self.chance(70)) {
            let mark = self.constant(self.variables[index].0);
            self.emit(Some(index), mark);
        }
        self.blocks[self.current].exit = exit;
        self.current = next;
    }

    /// Generates about `size` statements, and ends in a block that every path reaches.
    pub fn body(&mut self, size: u32) {
        let fuel = Expr::number(I32, self.rng.u8(2..8));
        let (fuel, end) = (self.declare(fuel, Use::Fixed), self.new_block());
        let first_new = self.blocks.len();
        let mut gotos = Vec::new();
        self.sequence(size, &Context { depth: 0, ways_out: vec![end], fuel }, &mut gotos);
        self.close(Exit::Jump(end), end);
        for block in gotos {
            let anywhere = self.rng.usize(first_new..self.blocks.len());
            if let Exit::Branch(_, target, _) = &mut self.blocks[block].exit {
                *target = anywhere;
            }
        }
    }

    /// An expression that is uniform about a third of the time.
    fn steering(&mut self, ty: Ty) -> Expr {
        self.uniform = self.chance(35);
        let mut value = if self.features.lean { self.cheap(ty) } else { self.expr(ty, 2) };
        // Logic on lane masks leaves bits in the inactive lanes, which a branch must not see.
        if ty == I1 && self.chance(30) {
            let (operator, other) = (self.pick(&["and", "or", "xor"]), self.expr(I1, 1));
            value = value.with_number("xor", 1).with(operator, other);
        }
        self.uniform = false;
        value
    }

    /// An expression of up to three instructions. A condition holds for some lanes in each turn.
    fn cheap(&mut self, ty: Ty) -> Expr {
        match self.rng.u8(..4) {
            1.. if ty == I1 => {
                let bits = self.expr(I32, 0).with("xor", self.expr(I32, 0)).with_number("and", 3);
                bits.compare(&format!("icmp {}", self.word("eq eq ne ult")), Expr::number(I32, 1))
            }
            1 if ty.is_int() => self.expr(ty, 0).with("add", self.operand(ty, 0)),
            _ => self.expr(ty, 0),
        }
    }

    fn cheap_statement(&mut self) {
        if let Some(target) = self.settable_variable() {
            let (ty, usage) = self.variables[target];
            self.uniform = usage == Use::Uniform;
            let value = self.cheap(ty);
            self.uniform = false;
            self.emit(Some(target), value);
        }
    }

    fn sequence(&mut self, mut size: u32, context: &Context, gotos: &mut Vec<usize>) {
        while size > 0 {
            let part = self.rng.u32(..size);
            let inner = Context { depth: context.depth + 1, ..context.clone() };
            let nests = context.depth < DEEPEST;
            size -= 1;
            match self.rng.u8(..20) {
                0..4 if nests => self.conditional(part, &inner, gotos),
                4..7 if nests && self.features.loops => self.repeat(part, inner, gotos),
                7 | 8 if nests && self.features.switches => self.switch(part, &inner, gotos),
                9..12 if self.features.exits && context.depth > 0 => {
                    let target = self.pick(&context.ways_out);
                    self.leave_for(target);
                    continue;
                }
                12..15 if self.features.gotos => {
                    let fuel = Expr::call(
                        I32,
                        "llvm.usub.sat",
                        [context.fuel.clone(), Expr::number(I32, 1)],
                    );
                    self.emit(index_of(&context.fuel), fuel);
                    let left = context.fuel.clone().compare("icmp ne", Expr::zero(I32));
                    let (condition, next) = (self.steering(I1).with("and", left), self.new_block());
                    gotos.push(self.current);
                    self.close(Exit::Branch(condition, next, next), next);
                    continue;
                }
                15 if !self.regions.is_empty() && !self.features.lean => {
                    self.load_across_branch();
                    continue;
                }
                _ if self.features.lean => {
                    self.cheap_statement();
                    continue;
                }
                _ => {
                    // Where lanes meet again in an irreducible graph is the compiler's choice.
                    self.statement(context.depth == 0 && !self.features.gotos);
                    continue;
                }
            }
            size -= part;
        }
    }

    /// Has some lanes go to `target`, and the others go on.
    fn leave_for(&mut self, target: usize) {
        let (next, condition) = (self.new_block(), self.steering(I1));
        self.close(Exit::Branch(condition, target, next), next);
    }

    /// Leaves a load in flight where paths meet, and reads it while later ones are in flight too.
    /// The two may share a counter, and yet complete in either order.
    fn load_across_branch(&mut self) {
        let (condition, aside, join) = (self.steering(I1), self.new_block(), self.new_block());
        let condition = self.declare(condition, Use::Fixed);
        self.uniform = self.chance(70);
        let early = self.input_load(I32, 0);
        self.uniform = false;
        let mut value = self.declare(early, Use::Fixed);
        self.close(Exit::Branch(condition, aside, join), aside);
        self.own_store();
        self.close(Exit::Jump(join), join);
        for _ in 0..3 {
            if let Some(later) = self.own_load(I32, 0) {
                value = value.with(self.word("sub xor mul"), later);
            }
        }
        self.keep(value);
    }

    fn conditional(&mut self, size: u32, context: &Context, gotos: &mut Vec<usize>) {
        let (condition, yes, join) = (self.steering(I1), self.new_block(), self.new_block());
        let no = if self.chance(50) { self.new_block() } else { join };
        let exit = if self.chance(50) {
            Exit::Branch(condition, yes, no)
        } else {
            Exit::Branch(condition, no, yes)
        };
        let lane = self.chosen_lane();
        self.close(exit, yes);
        lane.into_iter().for_each(|lane| self.write_lane(lane));
        let first = if no == join { size } else { self.rng.u32(..=size) };
        self.sequence(first + 1, context, gotos);
        self.close(Exit::Jump(join), no);
        if no != join {
            self.sequence(size - first, context, gotos);
            self.close(Exit::Jump(join), join);
        }
    }

    fn repeat(&mut self, size: u32, mut context: Context, gotos: &mut Vec<usize>) {
        let bound = match self.chance(if self.features.unoptimised { 60 } else { 25 }) {
            true => Expr::number(I32, self.pick(&[1, 2, 3, 3, 4, 8])),
            false => self.steering(I32).with_number("and", 3),
        };
        let bound = self.declare(bound, Use::Fixed);
        let count = self.declare(Expr::zero(I32), Use::Fixed);
        let (body, latch, end) = (self.new_block(), self.new_block(), self.new_block());
        let tests_first = self.chance(40);
        self.close(Exit::Jump(if tests_first { latch } else { body }), body);
        context.ways_out.extend([latch, end]);
        let accumulates = self.features.unoptimised && self.accumulate(&count);
        if !accumulates || self.chance(50) {
            self.sequence(size + 1, &context, gotos);
        }
        if self.features.lean && self.chance(50) {
            self.leave_for(end);
        }
        self.close(Exit::Jump(latch), latch);
        self.emit(index_of(&count), count.clone().with_number("add nuw nsw", 1));
        self.close(Exit::Branch(count.compare("icmp ule", bound), body, end), end);
    }

    /// Adds to a word of one of the work-item's regions, which the loop's counter may choose.
    fn accumulate(&mut self, count: &Expr) -> bool {
        let region = self.rng.choice(self.regions.clone()).filter(|_| self.chance(50));
        let Some(region) = region else { return false };
        let index =
            if self.chance(50) { count.clone() } else { Expr::number(I32, self.rng.u8(..8)) };
        let address =
            region.offset("inbounds ", index.with_number("and", 7).with_number("shl nuw nsw", 2));
        let template = "$a = load i32, #0, align 4; $b = add i32 $a, $1; store i32 $b, #0, align 4";
        let amount = self.expr(I32, 1);
        self.emit(None, Expr::op(VOID, template, [address, amount]));
        true
    }

    fn switch(&mut self, size: u32, context: &Context, gotos: &mut Vec<usize>) {
        let ty = self
            .palette_type(|ty| ty.is_int() && ty.len == 0 && (8..=64).contains(&ty.width()), I32);
        let (range, base) = (self.pick(&[4, 8, 16]), self.pick(&[0, 0, -3, 100]));
        let value = self.steering(ty).with_number("and", range - 1).with_number("add", base);
        let mut arms: Vec<usize> = (0..self.rng.u32(1..6)).map(|_| self.new_block()).collect();
        arms.push(self.new_block());
        let listed: Vec<i64> = (base..base + range).filter(|_| self.rng.u8(..3) > 0).collect();
        let cases = listed.into_iter().map(|case| (case, self.pick(&arms))).collect();
        let (default, join) = (self.pick(&arms), arms[arms.len() - 1]);
        self.close(Exit::Switch(value, default, cases), arms[0]);
        for &next in &arms[1..] {
            self.sequence(1 + size / arms.len() as u32, context, gotos);
            let falls_through = !self.features.convergent && self.chance(25);
            self.close(Exit::Jump(if falls_through { next } else { join }), next);
        }
    }

    /// Has the function that is being made call itself, while `%depth` lasts.
    pub fn recursion(&mut self, own: &Signature) {
        let result = self.constant(own.result);
        let (result, depth) = (self.declare(result, Use::Varying), Expr::text(I32, "%depth"));
        let (deeper, join) = (self.new_block(), self.new_block());
        self.close(
            Exit::Branch(depth.clone().compare("icmp ne", Expr::zero(I32)), deeper, join),
            deeper,
        );
        let mut args =
            vec![self.input.clone(), self.global_id.clone(), depth.with_number("sub", 1)];
        args.extend(own.params.iter().map(|&ty| self.expr(ty, 1)));
        self.emit(index_of(&result), Expr::call(own.result, &own.name, args));
        self.close(Exit::Jump(join), join);
    }
}
