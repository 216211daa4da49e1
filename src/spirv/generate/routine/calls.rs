//! Functions with steps of their own, which may return from anywhere in those.

use super::{DEEPEST, Exits, Returns, Scope};
use crate::generate::memory::Place;
use crate::generate::types::Ty;
use crate::generate::values::{Value, list};
use crate::generate::{Generator, ratios};

#[derive(Clone)]
pub(in crate::generate) struct Callee {
    id: String,
    parameters: Vec<(Ty, Passing)>,
    result: Option<Ty>,
    /// A call from deeper than this would run for too long.
    depth: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Passing {
    Value,
    /// A pointer to a copy, as glslang and DXC pass everything.
    In,
    /// The same, and the copy is written back.
    InOut,
}

impl Generator {
    pub fn may_call(&self) -> bool {
        self.function.scope.may_branch && self.depth < DEEPEST && self.steps_left > 0
    }

    pub fn call_expression(&mut self, ty: &Ty) -> Value {
        Value { id: self.call_any(Some(ty)), ty: ty.clone() }
    }

    pub(super) fn call_statement(&mut self) {
        if self.dice.chance(ratios::VOID_FUNCTION) {
            self.call_any(None);
            return;
        }
        let variable = self.any_variable();
        let target = self.any_part(&variable);
        let value = self.call_expression(&target.ty);
        if target.ty.is_leaf() { self.fold_into(&target, &value) } else { self.store(&target, &value) }
    }

    fn call_any(&mut self, result: Option<&Ty>) -> String {
        self.steps_left = self.steps_left.saturating_sub(1);
        let fits = |callee: &&Callee| callee.result.as_ref() == result && callee.depth >= self.depth;
        let known = self.dice.among(self.callees.iter().filter(fits)).cloned();
        let callee =
            known.filter(|_| self.dice.chance(ratios::KNOWN_FUNCTION)).unwrap_or_else(|| self.new_callee(result));
        let (mut arguments, mut written) = (Vec::new(), Vec::new());
        for (ty, passing) in &callee.parameters {
            let origin = self.variable_of(ty).filter(|_| *passing == Passing::InOut);
            let value = match &origin {
                Some(origin) => self.load(origin),
                None => self.expression(ty, 1),
            };
            if *passing == Passing::Value {
                arguments.push(value.id);
                continue;
            }
            let copy = self.blank_variable(ty);
            self.store(&copy, &value);
            arguments.push(copy.base.clone());
            written.extend(origin.map(|origin| (origin, copy)));
        }
        let ty = result.map_or_else(|| self.module.void(), ToString::to_string);
        let id = self.handle("FunctionCall", ty, format_args!("{} {}", callee.id, list(&arguments)));
        for (origin, copy) in written {
            let value = self.load(&copy);
            self.store(&origin, &value);
        }
        id
    }

    fn new_callee(&mut self, result: Option<&Ty>) -> Callee {
        let mut parameters = Vec::new();
        if result.is_none() {
            parameters.push((self.any_variable().ty, Passing::InOut));
        }
        for _ in 0..self.dice.below(3) {
            let ty = result.filter(|_| self.dice.chance(50)).cloned().unwrap_or_else(|| self.variable_type());
            parameters.push((ty, self.dice.pick(&[Passing::Value, Passing::In, Passing::InOut])));
        }
        let callee =
            Callee { id: self.module.fresh("function"), parameters, result: result.cloned(), depth: self.depth };
        self.define_callee(&callee);
        self.callees.push(callee.clone());
        callee
    }

    fn define_callee(&mut self, callee: &Callee) {
        let variables = self.function.scope.variables.iter().filter(|it| it.class != "Function").cloned().collect();
        let returns = callee.result.clone().map_or(Returns::Nothing, Returns::Value);
        let outer = self.begin_function();
        let exits = Exits { returns: Some(returns.clone()), ..Exits::default() };
        self.function.scope = Scope { variables, may_branch: true, exits, ..Scope::default() };
        let parameters: Vec<_> = callee.parameters.iter().map(|(ty, passing)| self.parameter(ty, *passing)).collect();
        if self.dice.chance(ratios::STATIC_VARIABLE) {
            // No other function names it, and yet it outlives each call.
            let ty = callee.result.clone().unwrap_or_else(|| self.variable_type());
            let start = self.plain_constant(&ty);
            let variable = self.global_variable(&ty, Some(&start));
            self.function.scope.variables.push(variable);
        }
        self.steps(u32::from(callee.result.is_none()));
        if !self.function.has_ended {
            self.depth += 1;
            self.leave_function(&returns);
            self.depth -= 1;
        }
        let result = callee.result.as_ref().map_or_else(|| self.module.void(), ToString::to_string);
        let control = self.dice.maybe(ratios::FUNCTION_CONTROL, &["Inline", "DontInline"]).unwrap_or("None");
        self.end_function(outer, &callee.id, &result, control, &parameters);
    }

    /// Gives its id and its type.
    fn parameter(&mut self, ty: &Ty, passing: Passing) -> [String; 2] {
        let id = self.module.fresh("parameter");
        if passing != Passing::Value {
            let place = Place::whole(id.clone(), "Function", ty);
            self.describe_variable(&place);
            self.function.scope.variables.push(place);
            return [id, self.module.pointer("Function", ty)];
        }
        let (value, copy) = (Value { id: id.clone(), ty: ty.clone() }, self.blank_variable(ty));
        self.describe_value(&value);
        self.store(&copy, &value);
        self.function.scope.variables.push(copy);
        [id, ty.to_string()]
    }
}
