//! The built-ins of a mesh shader's primitives.
//!
//! Once a module declares `MeshShadingEXT`, the embedded validator holds every entry point to a mesh shader's rules for
//! these, even a fragment shader, and it takes only signed integers. So Vulkan's rules for them are checked here, and
//! the copy has built-ins in their places that the validator has no rules for.

use super::Rejection;
use super::corrections::{components, is_integer};
use super::draft::{Draft, with_operand};
use crate::module::{Global, Operands, Target, View, mode_of};
use rspirv::dr::{Instruction, Operand};
use spirv::{BuiltIn, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass, Word};

pub(super) const MESSAGES: &[&str] = &[
    "a boolean or an array of booleans",
    "not found as interface variable of any meshEXT",
    "There must be only one declaration of the",
    "must match the value specified by OutputPrimitivesEXT",
    "must also be decorated with the PerPrimitiveEXT",
    "IndicesEXT decoration must be used with the Output",
];

const STAND_INS: [BuiltIn; 7] = [
    BuiltIn::BaryCoordNoPerspAMD,
    BuiltIn::BaryCoordNoPerspCentroidAMD,
    BuiltIn::BaryCoordNoPerspSampleAMD,
    BuiltIn::BaryCoordSmoothAMD,
    BuiltIn::BaryCoordSmoothCentroidAMD,
    BuiltIn::BaryCoordSmoothSampleAMD,
    BuiltIn::BaryCoordPullModelAMD,
];

#[derive(Clone, Copy)]
enum Element {
    Integer,
    Bool,
    /// The vertices of a primitive: so many, under that mode.
    Indices(u32, ExecutionMode),
}

/// A built-in's element, and the numbers of Vulkan's rules for it in a mesh shader.
struct Rules {
    element: Element,
    of_type: u32,
    of_length: u32,
    of_length_as_member: u32,
    /// That it is `PerPrimitiveEXT`, or for indices that the mode fits.
    of_use: u32,
}

fn rules_of(builtin: BuiltIn) -> Option<Rules> {
    use ExecutionMode::{OutputLinesEXT, OutputPoints, OutputTrianglesEXT};
    let (element, [of_type, of_length, of_length_as_member, of_use]) = match builtin {
        BuiltIn::Layer => (Element::Integer, [10592, 10593, 10594, 7039]),
        BuiltIn::PrimitiveId => (Element::Integer, [10595, 10596, 10597, 7040]),
        BuiltIn::PrimitiveShadingRateKHR => (Element::Integer, [10598, 10599, 10600, 7059]),
        BuiltIn::ViewportIndex => (Element::Integer, [10601, 10602, 10603, 7060]),
        BuiltIn::CullPrimitiveEXT => (Element::Bool, [7036, 10589, 10590, 7038]),
        BuiltIn::PrimitivePointIndicesEXT => (Element::Indices(1, OutputPoints), [7044, 7046, 7046, 7042]),
        BuiltIn::PrimitiveLineIndicesEXT => (Element::Indices(2, OutputLinesEXT), [7050, 7052, 7052, 7048]),
        BuiltIn::PrimitiveTriangleIndicesEXT => (Element::Indices(3, OutputTrianglesEXT), [7056, 7058, 7058, 7054]),
        _ => return None,
    };
    Some(Rules { element, of_type, of_length, of_length_as_member, of_use })
}

fn is_allowed(builtin: BuiltIn, model: ExecutionModel, class: StorageClass) -> bool {
    use BuiltIn::{Layer, PrimitiveId, PrimitiveShadingRateKHR, ViewportIndex};
    use ExecutionModel::*;
    use StorageClass::{Input, Output};
    matches!(
        (builtin, class, model),
        (_, Output, MeshEXT)
            | (Layer | ViewportIndex, Output, Vertex | TessellationEvaluation | Geometry | MeshNV)
            | (Layer | ViewportIndex | PrimitiveId, Input, Fragment)
            | (PrimitiveShadingRateKHR, Output, Vertex | Geometry | MeshNV)
            | (PrimitiveId, Output, Geometry | MeshNV)
            | (PrimitiveId, Input, TessellationControl | TessellationEvaluation | Geometry)
            | (PrimitiveId, Input, IntersectionKHR | AnyHitKHR | ClosestHitKHR)
    )
}

pub(super) fn judge_builtins(view: &View<'_>, draft: &mut Draft) -> Result<(), Rejection> {
    for entry in &view.module.entry_points {
        for variable in entry.ids_from(3).filter_map(|id| view.global(id)) {
            let block = view.without_arrays(variable.pointee);
            let members = view.defined_by(block, Op::TypeStruct).into_iter().flat_map(|inst| inst.ids_from(0));
            let members = members.zip(0..).map(|(ty, index)| ((block, Some(index)), ty));
            for (target, ty) in members.chain([((variable.id, None), variable.pointee)]) {
                if let Some(builtin) = view.builtin(target) {
                    Declared { view, entry, variable, target, ty, builtin }.check()?;
                }
            }
        }
    }
    hide_builtins(draft)
}

fn hide_builtins(draft: &mut Draft) -> Result<(), Rejection> {
    let mut hidden = Vec::new();
    draft.replace(|op, operands, _| {
        let ((Op::Decorate, &[_, decoration, word]) | (Op::MemberDecorate, &[_, _, decoration, word])) = (op, operands)
        else {
            return None;
        };
        if decoration != Decoration::BuiltIn as u32 || BuiltIn::from_u32(word).and_then(rules_of).is_none() {
            return None;
        }
        if !hidden.contains(&word) {
            hidden.push(word);
        }
        let stand_in = STAND_INS.get(hidden.iter().position(|&other| other == word)?)?;
        Some(vec![with_operand(op, operands, operands.len() - 1, *stand_in as u32)])
    });
    if hidden.len() > STAND_INS.len() {
        return Err(Rejection::TooNew("it has the built-ins of every kind of mesh primitive at once".to_owned()));
    }
    draft.add_extension("SPV_AMD_shader_explicit_vertex_parameter");
    Ok(())
}

/// A built-in in the interface of an entry point.
struct Declared<'v, 'a> {
    view: &'v View<'a>,
    entry: &'a Instruction,
    variable: Global<'a>,
    target: Target,
    /// Of the member or the variable.
    ty: Word,
    builtin: BuiltIn,
}

impl Declared<'_, '_> {
    fn check(&self) -> Result<(), Rejection> {
        let &Self { view, variable, builtin, .. } = self;
        let (Some(rules), Some(&Operand::ExecutionModel(model))) = (rules_of(builtin), self.entry.operands.first())
        else {
            return Ok(());
        };
        if !is_allowed(builtin, model, variable.class) {
            return Err(self.breaks(None, &format!("cannot be {:?} in {model:?}", variable.class)));
        }
        match model {
            ExecutionModel::MeshEXT => self.check_in_mesh(&rules),
            ExecutionModel::MeshNV if is_integer(view, view.without_arrays(self.ty), 32) => Ok(()),
            _ if is_integer(view, self.ty, 32) => Ok(()),
            _ => Err(self.breaks(None, "must be a 32-bit integer")),
        }
    }

    fn check_in_mesh(&self, rules: &Rules) -> Result<(), Rejection> {
        let &Self { view, variable, target: (owner, member), .. } = self;
        let Some(array) = view.defined_by(variable.pointee, Op::TypeArray) else {
            return Err(self.breaks(Some(rules.of_type), "must be in an array"));
        };
        let ty = if member.is_some() { self.ty } else { array.id(0) };
        let (scalar, count) = components(view, ty);
        let has_its_type = match rules.element {
            Element::Integer => is_integer(view, ty, 32),
            Element::Bool => view.defined_by(ty, Op::TypeBool).is_some(),
            Element::Indices(vertices, _) => is_integer(view, scalar, 32) && count == vertices,
        };
        let is_in_block = array.id(0) == owner && view.has((owner, None), Decoration::Block);
        if !has_its_type || member.is_some() && !is_in_block {
            return Err(self.breaks(Some(rules.of_type), "has the wrong type"));
        }
        if let Element::Indices(_, mode) = rules.element {
            if self.mode(mode).is_none() {
                return Err(self.breaks(Some(rules.of_use), &format!("needs the execution mode {mode:?}")));
            }
        } else if !self.is_per_primitive() {
            return Err(self.breaks(Some(rules.of_use), "must be PerPrimitiveEXT"));
        }
        let primitives = self.mode(ExecutionMode::OutputPrimitivesEXT).and_then(|mode| mode.literal(2));
        if view.length(array).is_some_and(|length| Some(length) != primitives) {
            let number = if member.is_some() { rules.of_length_as_member } else { rules.of_length };
            return Err(self.breaks(Some(number), "must be in an array of the length that OutputPrimitivesEXT gives"));
        }
        Ok(())
    }

    fn mode(&self, mode: ExecutionMode) -> Option<&Instruction> {
        let mut modes = self.view.module.execution_modes.iter();
        modes.find(|inst| inst.id(0) == self.entry.id(1) && mode_of(inst) == Some(mode))
    }

    fn is_per_primitive(&self) -> bool {
        let targets = [self.target, (self.target.0, None), (self.variable.id, None)];
        targets.into_iter().any(|target| self.view.has(target, Decoration::PerPrimitiveEXT))
    }

    /// `number` is that of Vulkan's rule, where one rule covers the fault.
    fn breaks(&self, number: Option<u32>, fault: &str) -> Rejection {
        let Self { builtin, variable, .. } = self;
        let statement = format!("BuiltIn {builtin:?} {fault}");
        let place = variable.inst.quoted();
        match number {
            Some(number) => {
                let rule = format!("VUID-{builtin:?}-{builtin:?}-{number:05}");
                Rejection::Invalid { message: format!("[{rule}] {statement} {place}"), rule }
            }
            None => Rejection::Invalid { message: format!("{statement} {place}"), rule: statement },
        }
    }
}
