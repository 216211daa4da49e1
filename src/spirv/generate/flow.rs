//! Calls and structured control flow, through which values of any type pass.

use super::constants::literal_text;
use super::memory::Place;
use super::types::{Home, Number, Shape, Ty};
use super::values::{Value, list};
use super::{Generator, Optional, ratios};

enum Parameter {
    Value(Ty),
    Pointer(Place),
}

impl Generator {
    /// Some statements, and then a value.
    fn nested(&mut self, most: u32, ty: &Ty) -> Value {
        let dominating = self.function.values.len();
        self.depth += 1;
        (0..self.dice.below(most + 1)).for_each(|_| self.statement());
        let value = self.value(ty);
        self.depth -= 1;
        self.function.values.truncate(dominating);
        value
    }

    pub fn call(&mut self) {
        let parameter = |_| {
            let ty = self.any_type(Home::Local);
            if self.dice.chance(ratios::VALUE_PARAMETER) {
                Parameter::Value(ty)
            } else {
                Parameter::Pointer(self.own_variable(&ty))
            }
        };
        let parameters: Vec<_> = (0..2).map(parameter).collect();
        let result = match &parameters[0] {
            Parameter::Value(ty) if self.dice.chance(ratios::RESULT_LIKE_PARAMETER) => ty.clone(),
            _ => self.any_type(Home::Local),
        };
        let function = self.callee(&parameters, &result);
        for _ in 0..self.dice.range(1..=2) {
            let places: Vec<_> = (parameters.iter())
                .map(|parameter| match parameter {
                    // Another variable of its class makes another instance of the function.
                    Parameter::Pointer(place) => {
                        Some(self.own_variable(&place.ty)).filter(|it| it.class == place.class).or(Some(place.clone()))
                    }
                    Parameter::Value(_) => None,
                })
                .collect();
            let argument = |(parameter, place): (&Parameter, &Option<Place>)| match (parameter, place) {
                (_, Some(place)) | (Parameter::Pointer(place), _) => place.base.clone(),
                (Parameter::Value(ty), _) => self.value(ty).id,
            };
            let arguments: Vec<_> = parameters.iter().zip(&places).map(argument).collect();
            self.give("FunctionCall", &result, format_args!("{function} {}", list(&arguments)));
            for place in places.iter().flatten() {
                let after = self.load(place);
                self.observe(&after);
            }
        }
    }

    /// A function that shows each value that it is given, and changes a part of each variable.
    fn callee(&mut self, parameters: &[Parameter], result: &Ty) -> String {
        let (outer, id) = (self.begin_function(), self.module.fresh("function"));
        let mut declared = Vec::new();
        self.depth += 1;
        for parameter in parameters {
            let id = self.module.fresh("parameter");
            let ty = match parameter {
                Parameter::Value(ty) => {
                    self.result(Value { id: id.clone(), ty: ty.clone() });
                    ty.to_string()
                }
                Parameter::Pointer(Place { class, ty, .. }) => {
                    self.function.places.push(Place::whole(id.clone(), class, ty));
                    let part = self.any_part(&Place::whole(id.clone(), class, ty));
                    let value = self.value(&part.ty);
                    self.store(&part, &value);
                    self.module.pointer(class, ty)
                }
            };
            declared.push([id, ty]);
        }
        self.depth -= 1;
        let value = self.nested(1, result);
        self.effect(format_args!("ReturnValue {value}"));
        self.end_function(outer, &id, &result.id, "None", &declared);
        id
    }

    pub fn construct(&mut self) {
        let ty = self.any_type(Home::Local);
        if self.dice.chance(ratios::LOOP) { self.repetition(&ty) } else { self.selection(&ty) }
    }

    /// An `if` or a `switch`, with a phi of what its arms give.
    fn selection(&mut self, ty: &Ty) {
        let (merge, arms) = (self.module.fresh("merge"), [(); 2].map(|()| self.module.fresh("arm")));
        let [first, second] = &arms;
        let mut incoming = Vec::new();
        let branch = if self.dice.chance(ratios::IF) {
            format!("BranchConditional {} {first} {second}", self.condition())
        } else {
            incoming.push(format!("{} {}", self.value(ty), self.function.block));
            let (selector, [x, y, z]) = self.selector();
            format!("Switch {selector} {merge} {x} {first} {y} {second} {z} {second}")
        };
        self.merge_selection(&merge);
        self.effect(branch);
        for arm in &arms {
            self.label(arm);
            incoming.push(format!("{} {}", self.nested(1, ty), self.function.block));
            self.effect(format_args!("Branch {merge}"));
        }
        self.label(&merge);
        self.give("Phi", ty, list(&incoming));
    }

    /// An integer of any type, and three of the four values that it takes.
    fn selector(&mut self) -> (Value, [String; 3]) {
        let word = self.varying(4);
        let small = self.retyped(word);
        let number = if let Shape::Scalar(number) = small.ty.shape { number } else { Number::U32 };
        // The cases then differ in their highest bits, and some are negative.
        let step = self.dice.pick(&[1, u64::MAX, number.scalar.sign_bit() >> 1]) & number.scalar.mask();
        let factor = self.literal(number, step);
        let selector = self.op("IMul", &small.ty, format_args!("{small} {factor}"));
        (selector, [3, 0, 2].map(|nth| literal_text(number, step.wrapping_mul(nth) & number.scalar.mask())))
    }

    /// A loop that carries a value, and changes a part of it on each turn.
    fn repetition(&mut self, ty: &Ty) {
        let [header, body, latch, merge, next, changed] =
            ["header", "body", "latch", "merge", "v", "v"].map(|stem| self.module.fresh(stem));
        let (initial, start, one, end) = (self.value(ty), self.varying(2), self.word(1), self.word(2));
        let before = self.function.block.clone();
        self.effect(format_args!("Branch {header}"));
        self.label(&header);
        let carried = self.op("Phi", ty, format_args!("{initial} {before} {changed} {latch}"));
        let count = self.op("Phi", &one.ty, format_args!("{start} {before} {next} {latch}"));
        let truth = self.scalar(Number::BOOL);
        let goes_on = self.op("ULessThan", &truth, format_args!("{count} {end}"));
        self.merge_loop(&merge, &latch);
        self.effect(format_args!("BranchConditional {goes_on} {body} {merge}"));
        self.label(&body);
        let (part, path) = self.any_path(ty);
        let part = self.nested(1, &part);
        match ty.count() {
            0 => self.define(&changed, format_args!("CopyObject {ty} {part}")),
            _ => self.define(&changed, format_args!("CompositeInsert {ty} {part} {carried} {path}")),
        }
        self.effect(format_args!("Branch {latch}"));
        self.label(&latch);
        self.define(&next, format_args!("IAdd {} {count} {one}", one.ty));
        self.effect(format_args!("Branch {header}"));
        self.label(&merge);
        self.result(carried);
    }

    pub fn merge_selection(&mut self, merge: &str) {
        let control = self.dice.maybe(ratios::CONTROL, &["Flatten", "DontFlatten"]).unwrap_or("None");
        self.effect(format_args!("SelectionMerge {merge} {control}"));
    }

    fn merge_loop(&mut self, merge: &str, latch: &str) {
        let control = self.dice.maybe(ratios::CONTROL, &["Unroll", "DontUnroll"]).unwrap_or("None");
        self.effect(format_args!("LoopMerge {merge} {latch} {control}"));
    }

    /// An `if` that some invocations enter. `arm` is given the label of the merge, and must end its block.
    pub fn sometimes(&mut self, arm: impl FnOnce(&mut Self, &str)) {
        let ([label, merge], condition) = (["arm", "merge"].map(|stem| self.module.fresh(stem)), self.condition());
        self.merge_selection(&merge);
        self.effect(format_args!("BranchConditional {condition} {label} {merge}"));
        self.label(&label);
        arm(self, &merge);
        self.label(&merge);
    }

    /// A loop as glslang writes it, with its test in a block of its own. What `body` computes is of no use after it.
    pub fn count_up(&mut self, start: &Value, end: &Value, body: impl FnOnce(&mut Self, &Value)) {
        self.count_up_with_latch(start, end, body, |_| {});
    }

    /// `increment` must stay within one block.
    fn count_up_with_latch(
        &mut self,
        start: &Value,
        end: &Value,
        body: impl FnOnce(&mut Self, &Value),
        increment: impl FnOnce(&mut Self),
    ) {
        let [header, test, turn, latch, merge, next] =
            ["header", "test", "body", "latch", "merge", "v"].map(|stem| self.module.fresh(stem));
        let (before, one, truth) = (self.function.block.clone(), self.word(1), self.scalar(Number::BOOL));
        self.effect(format_args!("Branch {header}"));
        self.label(&header);
        let count = self.op("Phi", &one.ty, format_args!("{start} {before} {next} {latch}"));
        self.merge_loop(&merge, &latch);
        self.effect(format_args!("Branch {test}"));
        self.label(&test);
        let goes_on = self.op("ULessThan", &truth, format_args!("{count} {end}"));
        self.effect(format_args!("BranchConditional {goes_on} {turn} {merge}"));
        self.label(&turn);
        body(self, &count);
        self.effect(format_args!("Branch {latch}"));
        self.label(&latch);
        increment(self);
        self.define(&next, format_args!("IAdd {} {count} {one}", one.ty));
        self.effect(format_args!("Branch {header}"));
        self.label(&merge);
    }

    /// A loop that changes only a variable which nothing reads after it.
    pub fn dead_loop(&mut self) {
        let (start, end) = (self.word(0), self.varying(5));
        let sum = Place::whole(self.local(&start), "Function", &start.ty);
        self.count_up(&start, &end, |generator, count| {
            let old = generator.load(&sum);
            let new = generator.op("IAdd", &old.ty, format_args!("{old} {count}"));
            generator.store(&sum, &new);
        });
    }

    /// Ends some invocations of a fragment shader. It comes last, since quads are no longer whole after it.
    pub fn termination(&mut self) {
        let ending = match self.dice.below(3) {
            0 if self.has(Optional::Terminate) => {
                self.module.extend_before(6, "SPV_KHR_terminate_invocation");
                "TerminateInvocation"
            }
            1 if self.has(Optional::Demote) => {
                self.module.require(&["DemoteToHelperInvocation"]);
                self.module.extend_before(6, "SPV_EXT_demote_to_helper_invocation");
                "DemoteToHelperInvocation"
            }
            _ => "Kill",
        };
        let end_some = |generator: &mut Self| {
            generator.sometimes(|generator, merge| {
                generator.effect(ending);
                if ending == "DemoteToHelperInvocation" {
                    generator.effect(format_args!("Branch {merge}"));
                }
            });
        };
        if self.dice.chance(ratios::TERMINATION_IN_FUNCTION) {
            let (outer, id, void) = (self.begin_function(), self.module.fresh("function"), self.module.void());
            end_some(self);
            self.effect("Return");
            self.end_function(outer, &id, &void, "None", &[]);
            let call = |generator: &mut Self| drop(generator.handle("FunctionCall", &void, &id));
            let (start, end) = (self.word(0), self.varying(3));
            // No instruction that ends an invocation can be inlined into a continue construct.
            match self.dice.chance(ratios::TERMINATION_IN_LATCH) {
                true => self.count_up_with_latch(&start, &end, |_, _| {}, call),
                false => call(self),
            }
        } else if self.dice.chance(ratios::TERMINATION_IN_LOOP) {
            let (start, end) = (self.word(0), self.varying(3));
            self.count_up(&start, &end, |generator, _| end_some(generator));
        } else {
            end_some(self);
        }
        self.precision();
    }
}
