//! Branches, switches and jumps, and the labels that carry the registers to where paths join.

use super::{Body, FREE};
use shadewright_recompiler::ir::{Block, Edge, Function, LoopHint, Merge, Op, Stage, Terminator, Type, Value, Values};

/// A block with a parameter for each register, and perhaps one more for a counter.
#[derive(Clone, Copy)]
pub(super) struct Label {
    pub block: Block,
    /// Into the frame's `label_pools`.
    index: usize,
}

/// Where a `break` or a `continue` may go.
#[derive(Clone, Copy)]
pub(super) struct Target {
    pub label: Label,
    pub counter: Option<Value>,
}

/// The state at a terminator, from which each of its arms starts.
pub(super) struct Fork {
    registers: Values,
    pool_length: usize,
}

impl Body<'_> {
    pub(super) fn label(&mut self) -> Label {
        let frame = &mut self.frame;
        let block = frame.func.add_block();
        for &register in &frame.registers {
            frame.func.add_param(block, frame.func.ty(register));
        }
        frame.label_pools.push(None);
        Label { block, index: frame.label_pools.len() - 1 }
    }

    /// An edge from the current block. Values that reach a label on every edge dominate it, so they stay in its pool.
    pub(super) fn edge(&mut self, label: Label, counter: Option<Value>) -> Edge {
        let frame = &mut self.frame;
        let pool = frame.label_pools[label.index].get_or_insert_with(|| frame.pool.clone());
        pool.truncate(pool.iter().zip(&frame.pool).take_while(|(kept, current)| kept == current).count());
        Edge { target: label.block, args: frame.registers.iter().copied().chain(counter).collect() }
    }

    pub(super) fn jump(&mut self, label: Label, counter: Option<Value>) {
        let edge = self.edge(label, counter);
        self.terminate(Terminator::Jump(edge));
    }

    /// Goes on at a label. Edges that are made later must come from blocks that have all of its pool.
    pub(super) fn enter(&mut self, label: Label) {
        let frame = &mut self.frame;
        frame.block = label.block;
        frame.registers = frame.func.blocks[label.block].params[..frame.registers.len()].into();
        frame.pool.clone_from(frame.label_pools[label.index].as_ref().expect("an edge leads to every label"));
    }

    pub(super) fn fork(&self) -> Fork {
        Fork { registers: self.frame.registers.clone(), pool_length: self.frame.pool.len() }
    }

    /// Goes on in a block that only the fork leads to.
    pub(super) fn resume(&mut self, fork: &Fork, block: Block) {
        self.frame.block = block;
        self.frame.registers.clone_from(&fork.registers);
        self.frame.pool.truncate(fork.pool_length);
    }

    pub(super) fn terminate(&mut self, terminator: Terminator) {
        self.build().terminate(terminator);
    }

    /// Sometimes by the negated condition, with the edges swapped.
    pub(super) fn branch(&mut self, condition: Value, if_true: Edge, if_false: Edge) {
        if self.dice.chance(15) {
            let negated = self.op(Op::LNot, &[condition]);
            self.build().branch(negated, if_false, if_true);
        } else {
            self.build().branch(condition, if_true, if_false);
        }
    }

    /// Perhaps names the true merge point of the current block.
    pub(super) fn hint(&mut self, merge: Merge) {
        let hint = &mut self.frame.func.blocks[self.frame.block].merge;
        if self.dice.chance(self.hint_percent) && *hint == Merge::None {
            *hint = merge;
        }
        if self.dice.chance(15) {
            self.add_control(merge);
        }
    }

    /// A wish about the construct, or a promise that holds for any loop.
    fn add_control(&mut self, merge: Merge) {
        use LoopHint::{DontUnroll, IterationMultiple, MaxIterations, MinIterations, PartialCount, PeelCount, Unroll};
        const LOOP_HINTS: [&[(LoopHint, u32)]; 5] = [
            &[(Unroll, 0)],
            &[(DontUnroll, 0)],
            &[(DontUnroll, 0), (MinIterations, 0), (MaxIterations, 1 << 20)],
            &[(IterationMultiple, 1), (PeelCount, 2)],
            &[(Unroll, 0), (PartialCount, 2)],
        ];
        let block = &mut self.frame.func.blocks[self.frame.block];
        match merge {
            Merge::Loop { .. } => block.loop_hints = self.dice.pick(&LOOP_HINTS).to_vec(),
            _ => block.flatten = Some(self.dice.chance(50)),
        }
    }

    /// Builds a construct, which in uniform flow may stay uniform.
    pub(super) fn construct(&mut self, build: impl FnOnce(&mut Self)) {
        let uniform = self.frame.scope.uniform && self.dice.chance(35);
        self.nested(uniform, build);
    }

    /// No jump leaves a divergent construct for a uniform one, so that the flow is uniform again after it.
    pub(super) fn nested(&mut self, uniform: bool, build: impl FnOnce(&mut Self)) {
        let (outer, targets, counters) =
            (self.frame.scope, self.frame.targets.len(), self.frame.uniform_counters.len());
        if outer.uniform && !uniform {
            self.frame.scope.first_target = targets;
        }
        self.frame.scope.uniform &= uniform;
        self.frame.scope.depth += 1;
        build(self);
        self.frame.scope = outer;
        self.frame.targets.truncate(targets);
        self.frame.uniform_counters.truncate(counters);
    }

    /// Runs `then` where `condition` holds, which may be in some invocations only.
    pub(super) fn when(&mut self, condition: Value, then: impl FnOnce(&mut Self)) {
        self.nested(false, |body| body.one_arm(condition, then));
    }

    fn one_arm(&mut self, condition: Value, then: impl FnOnce(&mut Self)) {
        let (taken, join) = (self.frame.func.add_block(), self.label());
        let skip = self.edge(join, None);
        self.branch(condition, taken.into(), skip);
        self.hint(Merge::Selection(join.block));
        self.frame.block = taken;
        then(self);
        self.jump(join, None);
        self.enter(join);
    }

    /// A word to steer by, which keeps uniform flow uniform.
    pub(super) fn steering_word(&mut self) -> Value {
        if self.frame.scope.uniform { self.uniform_word() } else { self.noise() }
    }

    /// A `bool` that holds about `percent` of the time, and keeps uniform flow uniform.
    pub(super) fn condition(&mut self, percent: u32) -> Value {
        if !self.frame.scope.uniform && percent >= 40 && self.dice.chance(35) {
            let computed = self.comparison(1);
            let (op, random) = (self.dice.pick(&[Op::LNe, Op::LEq, Op::LOr]), self.fresh(Type::BOOL));
            return if self.dice.chance(25) { computed } else { self.op(op, &[computed, random]) };
        }
        let (word, threshold) = (self.steering_word(), u64::from(u32::MAX / 100 * percent));
        match self.dice.below(3) {
            0 => self.op_const(Op::ULt, word, threshold),
            1 => self.op_const(Op::UGe, word, !threshold),
            _ => self.op_const(Op::SLe, word, threshold ^ 1 << 31),
        }
    }

    pub(super) fn if_statement(&mut self) {
        self.construct(|body| {
            let uniform = body.frame.scope.uniform;
            let condition = body.condition(if uniform { 85 } else { 55 });
            if body.dice.chance(if uniform { 75 } else { 40 }) {
                return body.one_arm(condition, |body| body.statements(1..=3));
            }
            let (arms, join) = ([(); 2].map(|()| body.frame.func.add_block()), body.label());
            body.branch(condition, arms[0].into(), arms[1].into());
            body.hint(Merge::Selection(join.block));
            if body.dice.chance(20) {
                body.frame.targets.push(Target { label: join, counter: None });
            }
            let fork = body.fork();
            for (arm, holds) in arms.into_iter().zip([true, false]) {
                body.resume(&fork, arm);
                if holds && body.dice.chance(15) {
                    body.frame.pool.push(condition);
                }
                body.statements(if holds { 1..=3 } else { 0..=2 });
                body.jump(join, None);
            }
            body.enter(join);
        });
    }

    /// A branch that is always or never taken, or whose edges differ in their arguments at most.
    pub(super) fn degenerate_branch(&mut self) {
        match self.dice.below(4) {
            0 => {
                let always = self.build().constant(Type::BOOL, 1);
                self.nested(true, |body| body.one_arm(always, |body| body.statements(1..=2)));
            }
            1 => self.dead_code(Self::expression),
            2 => {
                let (never, blocks) = (self.never(), [(); 2].map(|()| self.frame.func.add_block()));
                self.branch(never, blocks[0].into(), blocks[1].into());
                self.frame.block = blocks[1];
            }
            _ => self.nested(false, |body| {
                let (condition, join) = (body.condition(50), body.label());
                let first = body.edge(join, None);
                if body.dice.chance(75) {
                    body.fold(condition);
                }
                let second = body.edge(join, None);
                body.branch(condition, first, second);
                body.enter(join);
            }),
        }
    }

    /// False, as constant folding can tell.
    fn never(&mut self) -> Value {
        if self.dice.chance(60) {
            return self.build().constant(Type::BOOL, 0);
        }
        let two = self.build().word(2);
        self.op_const(Op::UGt, two, 3)
    }

    pub(super) fn dead_code(&mut self, build: impl FnOnce(&mut Self)) {
        let never = self.never();
        self.when(never, build);
    }

    pub(super) fn switch_statement(&mut self) {
        self.construct(|body| {
            let count = body.dice.range(1..=4);
            let (selector, cases) = body.selector(count + 1, count);
            // The arms fall through in this order. The join counts as the last.
            let arms: Vec<Label> = (0..=body.dice.range(1..=count.min(3) + 1)).map(|_| body.label()).collect();
            let join = arms[arms.len() - 1];
            let mut labels = arms[..arms.len() - 1].to_vec();
            labels.resize_with(cases.len() + 1, || body.dice.pick(&arms));
            body.dice.shuffle(&mut labels);
            let edges = labels.into_iter().map(|label| body.edge(label, None)).collect();
            body.terminate(Terminator::Switch { selector, cases, edges });
            body.hint(Merge::Selection(join.block));
            body.frame.targets.push(Target { label: join, counter: None });
            for pair in arms.windows(2) {
                body.enter(pair[0]);
                body.fold_landmark();
                body.statements(0..=1);
                let next = if body.dice.chance(35) { pair[1] } else { join };
                body.jump(next, None);
            }
            body.enter(join);
        });
    }

    /// A selector that takes `values` values or is one of them, and all but some of those as cases.
    pub(super) fn selector(&mut self, values: u32, cases: u32) -> (Value, Vec<u32>) {
        let (step, base) = self.dice.pick(&[(1, 0), (1, 0), (1, u32::MAX), (1, i32::MAX as u32), (0x4000_0001, 7)]);
        let mut all: Vec<u32> = (0..values).map(|value| value.wrapping_mul(step).wrapping_add(base)).collect();
        self.dice.shuffle(&mut all);
        let selector = if self.dice.chance(8) {
            let constant = self.dice.pick(&all);
            self.build().word(constant)
        } else {
            let word = self.steering_word();
            let small = self.below(word, values | 1);
            let spread = if step == 1 { small } else { self.op_const(Op::IMul, small, step.into()) };
            if base == 0 { spread } else { self.op_const(Op::IAdd, spread, base.into()) }
        };
        all.truncate(cases as usize);
        (selector, all)
    }

    /// Makes the checksum tell that this block ran.
    pub(super) fn fold_landmark(&mut self) {
        let number = self.frame.block.0;
        let landmark = self.build().word(number);
        self.fold(landmark);
    }

    pub(super) fn can_escape(&self) -> bool {
        self.frame.targets.len() > self.frame.scope.first_target
    }

    /// A conditional `break` or `continue`, of any level.
    pub(super) fn escape(&mut self) {
        let target = self.dice.pick(&self.frame.targets[self.frame.scope.first_target..]);
        let condition = self.condition(25);
        if self.dice.chance(50) {
            let (edge, next) = (self.edge(target.label, target.counter), self.frame.func.add_block());
            self.branch(condition, edge, next.into());
            self.frame.block = next;
        } else {
            self.side_exit(condition, |body| body.jump(target.label, target.counter));
        }
    }

    /// A conditional return or discard.
    pub(super) fn early_exit(&mut self) {
        let condition = self.condition(15);
        if self.program.stage == Stage::Fragment && self.lanes_may_leave && self.dice.chance(55) {
            self.side_exit(condition, |body| {
                body.report();
                let terminator = if body.dice.chance(40) { Terminator::Terminate } else { Terminator::Discard };
                body.terminate(terminator);
            });
        } else {
            self.side_exit(condition, Self::leave);
        }
        self.fold_earlier();
    }

    fn side_exit(&mut self, condition: Value, end: impl FnOnce(&mut Self)) {
        let [side, next] = [(); 2].map(|()| self.frame.func.add_block());
        self.branch(condition, side.into(), next.into());
        self.hint(Merge::Selection(next));
        let fork = self.fork();
        self.frame.block = side;
        self.nested(true, |body| body.statements(0..=1));
        end(self);
        self.resume(&fork, next);
    }

    /// Uses a recent value again, which keeps it live across whatever came between.
    pub(super) fn fold_earlier(&mut self) {
        let recent = self.frame.pool.iter().rev().take(3).copied();
        if let Some(value) = self.dice.among(recent) {
            self.fold(value);
        }
    }

    /// Gives a register a new value.
    pub(super) fn assignment(&mut self) {
        let Some(register) = self.dice.among(FREE..self.frame.registers.len()) else { return self.expression() };
        let old = self.frame.registers[register];
        let ty = self.ty(old);
        self.fold(old);
        self.frame.registers[register] = self.operand(ty);
    }
}

/// Gives some blocks hints that have nothing to do with the graph.
pub(super) fn scramble_hints(dice: &mut super::Dice, func: &mut Function) {
    for _ in 0..dice.range(1..=4) {
        let [block, other] = [(); 2].map(|()| Block(dice.below(func.blocks.len() as u32)));
        func.blocks[block].merge = dice.pick(&[Merge::Selection(other), Merge::Loop { exit: other, latch: None }]);
    }
}
