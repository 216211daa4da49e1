//! Counted loops, in the forms that each compiler writes. Most have constant bounds, and so can be unrolled.

use super::Exits;
use crate::generate::memory::Place;
use crate::generate::mix::Menu;
use crate::generate::types::{Number, Ty};
use crate::generate::values::Value;
use crate::generate::{Generator, ratios};
use std::ops::RangeInclusive;

/// Nothing but its loop changes it.
#[derive(Clone)]
pub(in crate::generate) struct Counter {
    holder: Holder,
    /// What it can be in the body.
    range: RangeInclusive<i32>,
}

#[derive(Clone)]
enum Holder {
    Variable(Place),
    Phi(Value),
}

/// Where a loop decides whether it goes on.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Test {
    /// As glslang writes `for`.
    AfterHeader,
    /// As DXC does.
    InHeader,
    /// `while (true) { if (done) break; … }`, as Slang does.
    InBody,
    /// `do … while`.
    InLatch,
}

/// The counter goes from `start` by `step`, and would be `end` after the last turn.
#[derive(Clone, Copy)]
struct Count {
    number: Number,
    start: i32,
    step: i32,
    end: i32,
}

/// Whether a loop goes on.
struct Decision {
    condition: Value,
    means_done: bool,
}

impl Count {
    fn range(self) -> RangeInclusive<i32> {
        let last = self.end - self.step;
        self.start.min(last)..=self.start.max(last)
    }
}

impl Generator {
    pub(super) fn counted_loop(&mut self) {
        let tests = [
            (6, true, Test::AfterHeader),
            (2, true, Test::InHeader),
            (1, true, Test::InBody),
            (2, true, Test::InLatch),
        ];
        let test = self.choose(Menu::Loops, &tests);
        let count = self.any_count(test);
        let [header, body, latch, back, merge, next] =
            ["header", "body", "latch", "back", "merge", "v"].map(|stem| self.module.fresh(stem));
        let has_steps_in_latch = self.dice.chance(ratios::STEPS_IN_LATCH);
        let back = if has_steps_in_latch { back } else { latch.clone() };
        let holder = self.enter_loop(count, &header, format!("{next} {back}"));
        let (counter, control) = (Counter { holder, range: count.range() }, self.loop_control());
        let loop_merge = format!("LoopMerge {merge} {latch} {control}");

        self.scoped(|generator| {
            generator.begin_turn(test, count, &counter, &loop_merge, [&body, &merge]);
            let scope = &mut generator.function.scope;
            scope.counters.push(counter.clone());
            (scope.exits.break_to, scope.exits.continue_to) = (Some(merge.clone()), Some(latch.clone()));
            generator.steps(1);
        });
        self.fall_to(&latch);
        self.label(&latch);
        if has_steps_in_latch {
            self.steps_without_exits();
            self.fall_to(&back);
            self.label(&back);
        }
        let stepped = self.advance(count, &counter, next);
        if test == Test::InLatch {
            let decision = self.decide(count, &stepped);
            self.branch_or_leave(&decision, &header, &merge);
        } else {
            self.fall_to(&header);
        }
        self.label(&merge);
        if let Some(target) = self.variable_of(&stepped.ty).filter(|_| self.dice.chance(ratios::COUNTER_AFTER_LOOP)) {
            let last = self.read_counter(&counter);
            self.fold_into(&target, &last);
        }
    }

    fn any_count(&mut self, test: Test) -> Count {
        let number = self.dice.pick(&[Number::I32, Number::U32]);
        let turns = self.dice.pick(&[0, 1, 2, 2, 3, 3, 3, 4, 4]).max(i32::from(test == Test::InLatch));
        let (low, step) =
            (self.dice.pick(&[0, 0, 0, 1, if number.signed { -2 } else { 2 }]), self.dice.pick(&[1, 1, 1, 2, 3]));
        match self.dice.chance(ratios::COUNTING_DOWN) {
            true => Count { number, start: low + turns * step, step: -step, end: low },
            false => Count { number, start: low, step, end: low + turns * step },
        }
    }

    fn counted(&mut self, number: Number, value: i32) -> Value {
        self.literal(number, u64::from(value.cast_unsigned()))
    }

    /// `again` is what a phi takes from the back edge.
    fn enter_loop(&mut self, count: Count, header: &str, again: String) -> Holder {
        let start = self.counted(count.number, count.start);
        let variable = (!self.dice.chance(ratios::COUNTER_IN_PHI)).then(|| self.blank_variable(&start.ty));
        if let Some(variable) = &variable {
            self.store(variable, &start);
        }
        let before = self.approach(header);
        self.label(header);
        match variable {
            Some(variable) => Holder::Variable(variable),
            None => Holder::Phi(self.op("Phi", &start.ty, format_args!("{start} {before} {again}"))),
        }
    }

    /// Gives the block that leads to the header. An optimiser leaves headers that are the merge block of an `if` too.
    fn approach(&mut self, header: &str) -> String {
        if !self.function.scope.exits.has_any() || !self.dice.chance(ratios::HEADER_AS_MERGE) {
            self.fall_to(header);
            return self.function.block.clone();
        }
        let (arm, condition) = (self.module.fresh("then"), self.any_condition());
        let before = self.function.block.clone();
        self.branch_on(&condition, header, [&arm, header]);
        self.label(&arm);
        self.scoped(Self::exit);
        before
    }

    /// The header is the whole loop, and its own continue target.
    pub(super) fn single_block_loop(&mut self) {
        let count = self.any_count(Test::InLatch);
        let [header, merge, next] = ["header", "merge", "v"].map(|stem| self.module.fresh(stem));
        let counter =
            Counter { holder: self.enter_loop(count, &header, format!("{next} {header}")), range: count.range() };
        self.scoped(|generator| {
            let calls = generator.may_call() && generator.dice.chance(50);
            generator.function.scope.counters.push(counter.clone());
            generator.function.scope.may_branch = false;
            generator.depth += 1;
            if calls {
                generator.call_statement()
            } else {
                generator.update()
            }
            generator.depth -= 1;
        });
        let stepped = self.advance(count, &counter, next);
        let (decision, control) = (self.decide(count, &stepped), self.loop_control());
        self.effect(format_args!("LoopMerge {merge} {header} {control}"));
        self.branch_or_leave(&decision, &header, &merge);
        self.label(&merge);
    }

    fn loop_control(&mut self) -> &'static str {
        match self.dice.below(20) {
            0..10 => "Unroll",
            10 => "DontUnroll",
            11 if self.module.minor >= 4 => {
                self.dice.pick(&["PartialCount 2", "PeelCount 1", "Unroll|MaxIterations 8"])
            }
            _ => "None",
        }
    }

    /// From the header to the start of the body.
    fn begin_turn(&mut self, test: Test, count: Count, counter: &Counter, loop_merge: &str, [body, merge]: [&str; 2]) {
        if test != Test::InHeader {
            let first = if test == Test::InLatch { body.to_owned() } else { self.module.fresh("test") };
            self.effect(loop_merge);
            self.fall_to(&first);
            self.label(&first);
            if test == Test::InLatch {
                return;
            }
            if self.dice.chance(ratios::STEPS_IN_TEST) {
                self.steps_without_exits();
            }
        }
        let value = self.read_counter(counter);
        let decision = self.decide(count, &value);
        if test == Test::InBody {
            let done = self.module.fresh("done");
            self.merge_selection(body);
            self.branch_or_leave(&decision, body, &done);
            self.label(&done);
            self.fall_to(merge);
        } else {
            if test == Test::InHeader {
                self.effect(loop_merge);
            }
            self.branch_or_leave(&decision, body, merge);
        }
        self.label(body);
    }

    /// What a loop's test or its increment does besides, as in `for (; s += 2, i < 3; t++, i++)`.
    fn steps_without_exits(&mut self) {
        self.scoped(|generator| {
            generator.function.scope.exits = Exits::default();
            if generator.may_call() && generator.dice.below(4) == 0 {
                generator.call_statement();
            } else {
                generator.update();
            }
        });
    }

    fn advance(&mut self, count: Count, counter: &Counter, id: String) -> Value {
        let (old, subtracts) = (self.read_counter(counter), count.step < 0 && self.dice.chance(70));
        let (op, step) = if subtracts { ("ISub", -count.step) } else { ("IAdd", count.step) };
        // glslang steps even an unsigned counter by a signed constant.
        let number = self.dice.pick(&[count.number, Number::I32]);
        let step = self.counted(number, step);
        self.define(&id, format_args!("{op} {} {old} {step}", old.ty));
        let new = Value { id, ty: old.ty };
        if let Holder::Variable(variable) = &counter.holder {
            self.store(variable, &new);
        }
        new
    }

    fn branch_or_leave(&mut self, Decision { condition, means_done }: &Decision, next: &str, exit: &str) {
        let [if_true, if_false] = if *means_done { [exit, next] } else { [next, exit] };
        self.end_block(format_args!("BranchConditional {condition} {if_true} {if_false}"));
    }

    fn decide(&mut self, count: Count, counter: &Value) -> Decision {
        let Count { number, start, step, end } = count;
        let (towards, mirrored) = if step > 0 { ("LessThan", "GreaterThan") } else { ("GreaterThan", "LessThan") };
        // Both comparisons agree where no number is negative.
        let is_flipped = start.min(end) > 0 && self.dice.chance(self.mix.mixed_signedness);
        let (sign, last) = (if number.signed != is_flipped { "S" } else { "U" }, end - step.signum());
        let means_done = self.dice.chance(ratios::EXIT_ON_TRUE);
        let (op, operands) = match self.dice.below(20) {
            _ if means_done => (format!("{sign}{mirrored}Equal"), [counter.clone(), self.counted(number, end)]),
            0 => ("INotEqual".to_owned(), [counter.clone(), self.counted(number, end)]),
            1 => (format!("{sign}{mirrored}"), [self.counted(number, end), counter.clone()]),
            2..6 if last >= 0 => (format!("{sign}{towards}Equal"), [counter.clone(), self.counted(number, last)]),
            6..11 if step > 0 && end > 0 => (format!("{sign}LessThan"), [counter.clone(), self.open_bound(count)]),
            _ => (format!("{sign}{towards}"), [counter.clone(), self.counted(number, end)]),
        };
        let truth = self.scalar(Number::BOOL);
        Decision { condition: self.op(&op, &truth, format_args!("{} {}", operands[0], operands[1])), means_done }
    }

    /// It is not above the count's end, but a compiler cannot tell what it is.
    fn open_bound(&mut self, Count { number, end, .. }: Count) -> Value {
        let end = end.cast_unsigned();
        if self.dice.below(5) == 0 {
            return self.specialisation_constant(number, end.into(), u64::from(end - 1));
        }
        let bound = self.varying(end + 1);
        if number.signed { self.as_word(bound, number) } else { bound }
    }

    fn as_word(&mut self, value: Value, number: Number) -> Value {
        let ty = self.scalar(number);
        if value.ty == ty { value } else { self.op("Bitcast", &ty, value) }
    }

    fn read_counter(&mut self, counter: &Counter) -> Value {
        match &counter.holder {
            Holder::Variable(variable) => self.load(variable),
            Holder::Phi(value) => value.clone(),
        }
    }

    fn some_counter(&mut self) -> Counter {
        let counters = &self.function.scope.counters;
        counters[self.dice.index(counters.len())].clone()
    }

    /// That of a loop around the code in hand, as a 32-bit integer of the given type.
    pub fn any_counter(&mut self, ty: &Ty) -> Value {
        let counter = self.some_counter();
        let value = self.read_counter(&counter);
        self.as_word(value, ty.number())
    }

    /// A counter that is an index into so many elements as it stands.
    pub fn counter_below(&mut self, end: u32) -> Option<Value> {
        let fits = |counter: &&Counter| *counter.range.start() >= 0 && i64::from(*counter.range.end()) < end.into();
        let counter = self.dice.among(self.function.scope.counters.iter().filter(fits))?.clone();
        Some(self.read_counter(&counter))
    }

    /// It holds for the first or the last turns, which a compiler may peel off.
    pub(super) fn counter_condition(&mut self) -> Value {
        let counter = self.some_counter();
        let value = self.read_counter(&counter);
        let (number, (low, high)) = (value.ty.number(), counter.range.into_inner());
        let bound = self.dice.pick(&[low, low + 1, low + 2, high]);
        let (bound, truth) = (self.counted(number, bound), self.scalar(Number::BOOL));
        let sign = if number.signed { "S" } else { "U" };
        let op = match self.dice.maybe(70, &["LessThan", "LessThanEqual", "GreaterThan", "GreaterThanEqual"]) {
            Some(order) => format!("{sign}{order}"),
            None => self.dice.pick(&["IEqual", "INotEqual"]).to_owned(),
        };
        self.op(&op, &truth, format_args!("{value} {bound}"))
    }
}
