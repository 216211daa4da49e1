//! Code as glslang, DXC and Slang write it before any optimiser has run: variables that are loaded and stored, in
//! nested loops, branches and calls. What the variables hold at the end is shown.

mod branches;
mod calls;
mod loops;
mod variables;

pub(super) use calls::Callee;

use super::memory::Place;
use super::mix::Menu;
use super::types::Ty;
use super::values::Value;
use super::{Generator, ratios};
use loops::Counter;

/// Of constructs and calls. With the turns of a loop, it bounds how long a module runs.
const DEEPEST: u32 = 4;

/// What the code in hand can name, and where it can go.
#[derive(Clone, Default)]
pub(super) struct Scope {
    variables: Vec<Place>,
    /// Earlier expressions. Those of other statements may be in doubt, and so are not among them.
    pub values: Vec<Value>,
    pub counters: Vec<Counter>,
    /// An expression may take several blocks.
    pub may_branch: bool,
    exits: Exits,
}

#[derive(Clone, Default)]
struct Exits {
    break_to: Option<String>,
    continue_to: Option<String>,
    returns: Option<Returns>,
}

#[derive(Clone)]
enum Returns {
    Nothing,
    Value(Ty),
}

impl Generator {
    pub fn routine(&mut self) {
        self.scoped(|generator| {
            (0..generator.dice.range(ratios::ROUTINE_VARIABLES)).for_each(|_| generator.declare_outer_variable());
            let shown = generator.function.scope.variables.clone();
            generator.function.scope.may_branch = true;
            generator.steps_left = generator.dice.range(ratios::ROUTINE_STEPS);
            // Nothing in it may count on all invocations being there.
            generator.depth += 1;
            while generator.steps_left > 0 {
                generator.step();
            }
            generator.depth -= 1;
            let own: Vec<_> = shown.iter().filter(|place| !place.is_in_buffer()).collect();
            let values = own.into_iter().map(|place| generator.load(place)).collect();
            generator.observe_all(values);
        });
    }

    /// What `make` declares is forgotten after it, since it does not dominate what follows.
    fn scoped<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> T {
        let (outer, known) = (self.function.scope.clone(), self.function.values.len());
        let made = make(self);
        self.function.scope = outer;
        self.function.values.truncate(known);
        made
    }

    fn step(&mut self) {
        self.steps_left = self.steps_left.saturating_sub(1);
        let may_nest = self.depth < DEEPEST && self.steps_left > 0;
        let has_exit = self.function.scope.exits.has_any();
        let steps = [
            (8, true, Self::update as fn(&mut Self)),
            (5, true, Self::assign),
            (1, true, Self::assign_lanes),
            (1, true, Self::declare_inner_variable),
            (1, true, Self::assign_only_where_read),
            (7, may_nest, Self::counted_loop),
            (1, may_nest, Self::single_block_loop),
            (6, may_nest, Self::if_else),
            (2, may_nest, Self::switch),
            (3, has_exit, Self::conditional_exit),
            (2, self.may_call(), Self::call_statement),
            (1, self.depth > 1 && has_exit, Self::statement),
        ];
        self.choose(Menu::Steps, &steps)(self);
    }

    /// The steps of an arm or of a loop's body.
    fn steps(&mut self, least: u32) {
        self.depth += 1;
        for done in 0..self.dice.range(least..=3) {
            if self.function.has_ended || done >= least && self.steps_left == 0 {
                break;
            }
            self.step();
        }
        self.depth -= 1;
    }

    fn end_block(&mut self, terminator: impl std::fmt::Display) {
        self.effect(terminator);
        self.function.has_ended = true;
    }

    /// Unless the block has gone elsewhere already.
    fn fall_to(&mut self, label: &str) {
        if !self.function.has_ended {
            self.end_block(format_args!("Branch {label}"));
        }
    }
}

impl Exits {
    fn has_any(&self) -> bool {
        self.break_to.is_some() || self.returns.is_some()
    }
}
