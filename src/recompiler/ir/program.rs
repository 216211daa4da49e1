//! One stage of a pipeline.

use super::{
    Arena, Array, Attribute, BuiltIn, Func, Function, Layouts, Modes, Role, SpecConstants, Stage, Type, Var, Variable,
    VariableKind,
};
use serde::{Deserialize, Serialize};

/// One stage of a pipeline. `Display` writes its [text form](super::text).
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub struct Program {
    /// It decides which built-ins, operations and modes there are.
    pub stage: Stage,
    /// What SPIR-V calls execution modes.
    pub modes: Modes,
    /// All memory, inputs, outputs and descriptors: at most 65,534. Functions have none of their own.
    pub variables: Variables,
    /// The types that variables may be declared with.
    pub layouts: Layouts,
    /// What the application may choose when it makes a pipeline, and what follows from that.
    pub spec_constants: SpecConstants,
    /// The first is [`Program::MAIN`]. No function calls itself, even through others.
    pub functions: Arena<Func, Function>,
}

impl Program {
    /// The entry point. It takes and returns nothing, and nothing calls it.
    pub const MAIN: Func = Func(0);

    /// A program with an empty entry point.
    pub fn new(stage: Stage) -> Self {
        let functions = std::iter::once(Function::new(Type::VOID)).collect();
        Self { functions, ..Self::without_functions(stage) }
    }

    /// For a front end, which adds the entry point first.
    pub(crate) fn without_functions(stage: Stage) -> Self {
        let (modes, layouts, spec_constants, functions) = Default::default();
        Self { stage, modes, variables: Variables::with_capacity(16), layouts, spec_constants, functions }
    }

    /// The entry point.
    pub fn main(&self) -> &Function {
        &self.functions[Self::MAIN]
    }

    /// The entry point, to build in.
    pub fn main_mut(&mut self) -> &mut Function {
        &mut self.functions[Self::MAIN]
    }

    /// How many instructions the blocks of all functions list, with their terminators.
    pub fn instruction_count(&self) -> usize {
        self.functions.items().iter().map(Function::instruction_count).sum()
    }
}

/// The variables of a program.
pub type Variables = Arena<Var, Variable>;

impl Variables {
    /// Adds a variable without a name.
    pub fn declare(&mut self, kind: VariableKind) -> Var {
        self.push(Variable::new(kind))
    }

    /// Adds a local that holds one value of `ty`.
    pub fn declare_local(&mut self, ty: Type, zeroed: bool) -> Var {
        self.declare(VariableKind::Local(Array { zeroed, ..Array::new(ty.scalar(), ty.lanes()) }))
    }

    /// The variable that `var` is [another declaration](Variable::alias_of) of, or else `var` itself.
    pub fn principal(&self, var: Var) -> Var {
        self[var].alias_of.unwrap_or(var)
    }

    /// The inputs, generic and built-in, in the order of declaration.
    pub fn inputs(&self) -> impl Iterator<Item = (Var, &Attribute)> {
        self.iter().filter_map(|(var, variable)| match &variable.kind {
            VariableKind::Input(attribute) => Some((var, attribute)),
            _ => None,
        })
    }

    /// The outputs, likewise.
    pub fn outputs(&self) -> impl Iterator<Item = (Var, &Attribute)> {
        self.iter().filter_map(|(var, variable)| match &variable.kind {
            VariableKind::Output(attribute) => Some((var, attribute)),
            _ => None,
        })
    }

    /// The input that is `builtin`, if it is declared.
    pub fn find_input(&self, builtin: BuiltIn) -> Option<Var> {
        self.inputs().find(|(_, input)| input.role == Role::BuiltIn(builtin)).map(|(var, _)| var)
    }

    /// The output that is `builtin`, if it is declared.
    pub fn find_output(&self, builtin: BuiltIn) -> Option<Var> {
        self.outputs().find(|(_, output)| output.role == Role::BuiltIn(builtin)).map(|(var, _)| var)
    }

    /// A built-in input of `stage`, declared now (with one element, if it is an array) unless it already is.
    pub fn builtin_input(&mut self, builtin: BuiltIn, stage: Stage) -> Var {
        self.find_input(builtin)
            .unwrap_or_else(|| self.declare(VariableKind::Input(Attribute::builtin(builtin, 1, stage, false))))
    }

    /// As [`Variables::builtin_input`], for an output. A member of `gl_PerVertex` joins the others on their stream.
    pub fn builtin_output(&mut self, builtin: BuiltIn, stage: Stage) -> Var {
        self.find_output(builtin).unwrap_or_else(|| {
            let is_sibling = |role| matches!(role, Role::BuiltIn(other) if other.belongs_to_vertex());
            let sibling = self.outputs().find(|(_, output)| builtin.belongs_to_vertex() && is_sibling(output.role));
            let stream = sibling.map_or(0, |(_, sibling)| sibling.stream);
            self.declare(VariableKind::Output(Attribute { stream, ..Attribute::builtin(builtin, 1, stage, true) }))
        })
    }

    /// How text, `ShaderInfo` and cases refer to a variable: its name, or else its index.
    pub fn label(&self, var: Var) -> String {
        let mut label = String::new();
        self.append_label(var, &mut label);
        label
    }

    pub(crate) fn append_label(&self, var: Var, text: &mut String) {
        match &self[var].name {
            Some(name) => text.push_str(name),
            None => {
                let places = (0..=var.0.checked_ilog10().unwrap_or(0)).rev();
                text.extend(places.map(|place| char::from(b'0' + (var.0 / 10u32.pow(place) % 10) as u8)));
            }
        }
    }
}
