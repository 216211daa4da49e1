//! Loops and arbitrary graphs. A counter that no statement can change bounds each.

use super::flow::{Label, Target};
use super::{Body, FREE};
use shadewright_recompiler::ir::{Edge, Merge, Op, Terminator, Type, Value};

/// The most times that any statement runs in one invocation.
pub(super) const MAX_REPEATS: u32 = 24;

/// How a loop counts.
#[derive(Clone, Copy)]
struct Counting {
    start: Value,
    step: u64,
    /// Holds between the counter and `end` while the loop goes on.
    test: Op,
    end: Value,
}

impl Body<'_> {
    pub(super) fn can_loop(&self) -> bool {
        self.frame.scope.repeats * 3 <= MAX_REPEATS
    }

    /// How often to go round, at least 2.
    fn rounds(&mut self) -> u32 {
        let rounds = self.dice.range(2..=(MAX_REPEATS / self.frame.scope.repeats - 1).min(4));
        self.frame.scope.repeats *= rounds + 1;
        rounds
    }

    fn counting(&mut self, at_least_once: bool) -> Counting {
        let most = self.rounds();
        let trips = if self.dice.chance(45) {
            let trips = if self.dice.chance(10) { 1 } else { most };
            self.build().word(trips)
        } else {
            let word = self.steering_word();
            let high = self.op_const(Op::UShr, word, 20);
            if at_least_once || self.frame.scope.uniform {
                let fewer = self.below(high, most);
                self.op_const(Op::IAdd, fewer, 1)
            } else {
                self.below(high, most + 1)
            }
        };
        let zero = self.build().word(0);
        match (self.dice.below(4), self.frame.func.bits(trips)) {
            (0, _) => Counting { start: trips, step: u64::MAX, test: self.dice.pick(&[Op::INe, Op::SGt]), end: zero },
            (1, Some(trips)) => {
                let (start, end) = (self.build().word(5u32.wrapping_neg()), (3 * trips as u32).wrapping_sub(6));
                Counting { start, step: 3, test: Op::SLe, end: self.build().word(end) }
            }
            _ => Counting { start: zero, step: 1, test: self.dice.pick(&[Op::ULt, Op::SLt, Op::INe]), end: trips },
        }
    }

    pub(super) fn loop_statement(&mut self) {
        self.construct(|body| match body.dice.below(10) {
            0..5 => body.while_loop(),
            5..9 => body.do_while_loop(),
            _ => body.single_pass_loop(),
        });
        self.fold_earlier();
    }

    fn counted_label(&mut self) -> (Label, Value) {
        let label = self.label();
        (label, self.frame.func.add_param(label.block, Type::I32))
    }

    /// Enters a loop, and gives its header, its exit and its counter.
    fn open_loop(&mut self, counting: Counting) -> (Label, Label, Value) {
        let ((header, counter), exit) = (self.counted_label(), self.label());
        self.jump(header, Some(counting.start));
        self.enter(header);
        self.hint(Merge::Loop { exit: exit.block, latch: None });
        self.frame.pool.push(counter);
        if self.frame.scope.uniform {
            self.frame.uniform_counters.push(counter);
        }
        self.frame.targets.push(Target { label: exit, counter: None });
        (header, exit, counter)
    }

    /// Tests first. A `continue` is a back edge of its own.
    fn while_loop(&mut self) {
        let counting = self.counting(false);
        let (header, exit, counter) = self.open_loop(counting);
        if self.dice.chance(30) {
            self.statements(1..=1);
        }
        let (goes_on, inside) = (self.op(counting.test, &[counter, counting.end]), self.frame.func.add_block());
        let out = self.edge(exit, None);
        self.branch(goes_on, inside.into(), out);
        self.frame.block = inside;
        let next = self.op_const(Op::IAdd, counter, counting.step);
        self.frame.targets.push(Target { label: header, counter: Some(next) });
        self.loop_body();
        self.jump(header, Some(next));
        self.enter(exit);
    }

    /// Tests last, in the header itself if the body is straight and nothing continues.
    fn do_while_loop(&mut self) {
        let counting = self.counting(true);
        let (header, exit, counter) = self.open_loop(counting);
        let latch = self.dice.chance(60).then(|| self.label());
        self.frame.targets.extend(latch.map(|label| Target { label, counter: None }));
        self.loop_body();
        if let Some(latch) = latch {
            self.jump(latch, None);
            self.enter(latch);
        }
        let next = self.op_const(Op::IAdd, counter, counting.step);
        let goes_on = self.op(counting.test, &[next, counting.end]);
        let (back, out) = (self.edge(header, Some(next)), self.edge(exit, None));
        self.branch(goes_on, back, out);
        self.enter(exit);
    }

    /// Ends in a `break`, so it has no back edge, or one that is never taken.
    fn single_pass_loop(&mut self) {
        let (header, exit) = (self.label(), self.label());
        self.jump(header, None);
        self.enter(header);
        self.hint(Merge::Loop { exit: exit.block, latch: None });
        self.frame.targets.push(Target { label: exit, counter: None });
        self.statements(0..=3);
        if self.dice.chance(50) {
            self.jump(exit, None);
        } else {
            let never = self.build().constant(Type::BOOL, 0);
            let (back, out) = (self.edge(header, None), self.edge(exit, None));
            self.branch(never, back, out);
        }
        self.enter(exit);
    }

    /// It only counts, so an optimiser may remove it, unless its count is kept.
    pub(super) fn idle_loop(&mut self) {
        let [header, exit] = [(); 2].map(|()| self.frame.func.add_block());
        let counter = self.frame.func.add_param(header, Type::I32);
        let start = self.build().word(0);
        self.build().jump(header, &[start]);
        self.frame.block = header;
        self.hint(Merge::Loop { exit, latch: None });
        let next = self.op_const(Op::IAdd, counter, 1);
        let goes_on = self.op_const(Op::ULt, next, 3);
        self.branch(goes_on, Edge::new(header, &[next]), exit.into());
        self.frame.block = exit;
        if self.dice.chance(30) {
            self.keep(next);
        }
    }

    fn loop_body(&mut self) {
        self.fold_landmark();
        self.statements(1..=4);
        if self.dice.chance(60) {
            self.rotate_registers();
        }
    }

    /// Passes values between the registers of one type, so that block parameters need a parallel copy.
    fn rotate_registers(&mut self) {
        let frame = &mut self.frame;
        for later in FREE + 1..frame.registers.len() {
            if frame.func.ty(frame.registers[later]) == frame.func.ty(frame.registers[later - 1]) {
                frame.registers.swap(later - 1, later);
            }
        }
    }

    /// Nodes with edges at random, and so with loops of several entries. Each edge backwards burns fuel.
    pub(super) fn graph(&mut self) {
        self.construct(|body| {
            let fuel = body.rounds();
            let fuel = body.build().word(fuel);
            let nodes: Vec<(Label, Value)> = (0..body.dice.range(2..=5)).map(|_| body.counted_label()).collect();
            let exit = body.label();
            // Any node may follow any other, so each starts with only the values from before the graph.
            for &(label, _) in &nodes {
                body.edge(label, None);
            }
            let (condition, other) = (body.condition(65), body.dice.pick(&nodes[1..]).0);
            let (first, second) = (body.edge(nodes[0].0, Some(fuel)), body.edge(other, Some(fuel)));
            body.branch(condition, first, second);
            body.hint(Merge::Selection(exit.block));
            body.frame.targets.push(Target { label: exit, counter: None });
            for (position, &(label, fuel)) in nodes.iter().enumerate() {
                body.enter(label);
                body.fold_landmark();
                body.statements(0..=1);
                if body.dice.chance(30) {
                    body.rotate_registers();
                }
                body.leave_node(&nodes, position, fuel, exit);
            }
            body.enter(exit);
        });
        self.fold_earlier();
    }

    /// One edge always goes to the next node, so that all are reachable and a run without fuel ends.
    fn leave_node(&mut self, nodes: &[(Label, Value)], position: usize, fuel: Value, exit: Label) {
        let edge_to = |body: &mut Self, target: usize| match nodes.get(target) {
            Some(&(label, _)) if target <= position => {
                let less = body.op_const(Op::ISub, fuel, 1);
                body.edge(label, Some(less))
            }
            Some(&(label, _)) => body.edge(label, Some(fuel)),
            None => body.edge(exit, None),
        };
        if self.dice.chance(10) {
            let onward = edge_to(self, position + 1);
            return self.terminate(Terminator::Jump(onward));
        }
        let has_fuel = self.op_const(Op::INe, fuel, 0);
        let others: Vec<usize> = (0..self.dice.pick(&[1, 1, 2, 3])).map(|_| self.dice.index(nodes.len() + 1)).collect();
        if let [other] = others[..] {
            let wanted = self.condition(45);
            let condition = self.op(Op::LAnd, &[wanted, has_fuel]);
            let (taken, onward) = (edge_to(self, other), edge_to(self, position + 1));
            self.branch(condition, taken, onward);
        } else {
            let (wanted, cases) = self.selector(others.len() as u32 + 2, others.len() as u32);
            let no_case = self.build().word(1000);
            let selector = self.op(Op::Select, &[has_fuel, wanted, no_case]);
            let edges = [position + 1].into_iter().chain(others).map(|target| edge_to(self, target)).collect();
            self.terminate(Terminator::Switch { selector, cases, edges });
        }
    }
}
