//! Lets Amber see outputs that go nowhere, by storing each to a buffer too.

use crate::case::Case;
use shadewright_recompiler::Module;
use shadewright_recompiler::ir::{
    Access, Binding, Buffer, Builder, BuiltIn, Descriptor, Function, Op, Place, Program, Role, Scalar, Stage, Type,
    Value, Var, VariableKind, Variables,
};
use shadewright_spirv::machine::{BufferInput, Draw, Words};

/// The points of a patch lie on a grid of this many by this many, at the levels that can be run.
const GRID: u32 = 3;
const MAX_BYTES: u32 = 1 << 16;

/// The case with a buffer for each stage that writes no memory, and the stages that got one. `with_builtins` says that
/// those have no visible effect either.
pub(super) fn mirror_outputs(case: &Case, modules: &[Module], with_builtins: bool) -> (Case, Vec<Stage>) {
    let (mut mirrored, mut stages) = (case.clone(), Vec::new());
    let descriptors = modules.iter().flat_map(|module| &module.info.descriptors);
    let first_free = descriptors.map(|descriptor| descriptor.binding.saturating_add(1)).max().unwrap_or(0);
    for (program, module) in mirrored.source.programs_mut().iter_mut().zip(modules) {
        let (stage, is_seen) = (program.stage, module.info.descriptors.iter().any(|descriptor| descriptor.written));
        let Some(invocations) = invocation_count(case, program).filter(|_| !is_seen) else { continue };
        let binding = Binding { set: 0, binding: first_free.saturating_add(stage as u32) };
        let mirror = Mirror { draw: &case.inputs.draw, with_builtins, invocations, binding };
        if let Some((var, size)) = mirror.add_to(program) {
            let (name, words) = (program.variables.label(var), Words(vec![0; size as usize / 4]));
            mirrored.inputs.buffers.push(BufferInput { stage, name, element: 0, address: None, words });
            stages.push(stage);
        }
    }
    (mirrored, stages)
}

/// `None` if they cannot be told apart, as after tessellation, which numbers its primitives in any order.
fn invocation_count(case: &Case, program: &Program) -> Option<u32> {
    let Draw { vertices, patch_size, .. } = case.inputs.draw;
    let tessellates = case.source.programs().iter().any(|program| program.stage == Stage::TessEval);
    let topology = case.runtime.input_topology.unwrap_or(program.modes.input_topology);
    match program.stage {
        Stage::Vertex => Some(vertices),
        Stage::TessControl => vertices.checked_div(patch_size)?.checked_mul(program.modes.patch_size()),
        Stage::TessEval => vertices.checked_div(patch_size)?.checked_mul(GRID * GRID),
        Stage::Geometry if !tessellates => (vertices / topology.vertices()).checked_mul(program.modes.invocations),
        _ => None,
    }
}

/// The buffer has a record for each invocation, with a field for each store instruction.
struct Mirror<'a> {
    draw: &'a Draw,
    with_builtins: bool,
    invocations: u32,
    binding: Binding,
}

impl Mirror<'_> {
    /// The buffer and its size, unless it would be empty or huge.
    fn add_to(&self, program: &mut Program) -> Option<(Var, u32)> {
        let Program { functions, variables, stage, modes, .. } = program;
        let stored = |func: &Function| {
            func.instructions()
                .filter_map(|inst| self.stored(func, variables, inst).map(|it| func.ty(it)))
                .collect::<Vec<_>>()
        };
        let stride: u32 = functions.items().iter().flat_map(stored).map(field_size).sum();
        let size = stride.checked_mul(self.invocations).filter(|size| (1..MAX_BYTES).contains(size))?;
        let descriptor = Descriptor { binding: Some(self.binding), ..Descriptor::default() };
        let var = variables.declare(VariableKind::Storage(Buffer { descriptor, ..Buffer::new(size) }));
        let per_primitive = if *stage == Stage::Geometry { modes.invocations } else { modes.patch_size() };
        let mut access = Access { var, stride: stride as u16, offset: 0 };
        for func in functions.items_mut() {
            for block in func.blocks.handles() {
                for inst in std::mem::take(&mut func.blocks[block].body) {
                    func.blocks[block].body.push(inst);
                    let Some(value) = self.stored(func, variables, inst) else { continue };
                    let mut b = Builder::new(func, block);
                    let index = self.invocation(&mut b, variables, *stage, per_primitive);
                    let wide = widen(&mut b, value);
                    b.store(Place { access, index, element: None }, wide);
                    access.offset += field_size(b.ty(value));
                }
            }
        }
        Some((var, size))
    }

    /// The value, if the instruction stores an output that is to be mirrored.
    fn stored(&self, func: &Function, variables: &Variables, inst: Value) -> Option<Value> {
        let place = func.place(inst).filter(|_| func.op(inst) == Op::Store)?;
        let VariableKind::Output(output) = &variables[place.access.var].kind else { return None };
        (self.with_builtins || matches!(output.role, Role::Generic(_))).then(|| func.args(inst)[1])
    }

    /// A number below `self.invocations`.
    fn invocation(&self, b: &mut Builder, variables: &mut Variables, stage: Stage, per_primitive: u32) -> Value {
        let mut input = |b: &mut Builder, builtin, ty, at| b.load_at(ty, variables.builtin_input(builtin, stage), at);
        let (within, count) = match stage {
            Stage::Vertex => {
                let index = input(b, BuiltIn::VertexIndex, Type::I32, 0);
                return b.op_const(Op::ISub, index, self.draw.first_vertex.into());
            }
            Stage::TessEval => {
                let [column, row] = [0, 1].map(|axis| {
                    let coordinate = input(b, BuiltIn::TessCoord, Type::F32, axis);
                    let twice = b.op(Op::FAdd, &[coordinate, coordinate]);
                    b.convert(Op::FToU, Scalar::I32, twice)
                });
                let start = b.op_const(Op::IMul, row, GRID.into());
                (b.op(Op::IAdd, &[start, column]), GRID * GRID)
            }
            _ => (input(b, BuiltIn::InvocationId, Type::I32, 0), per_primitive),
        };
        let primitive = input(b, BuiltIn::PrimitiveId, Type::I32, 0);
        let start = b.op_const(Op::IMul, primitive, count.into());
        b.op(Op::IAdd, &[start, within])
    }
}

/// Every field starts where a 64-bit scalar may.
fn field_size(ty: Type) -> u32 {
    (ty.lanes() * ty.scalar().bytes().max(4)).next_multiple_of(8)
}

/// A narrow store might be lowered to atomics, whose results are open in these stages.
fn widen(b: &mut Builder, value: Value) -> Value {
    match b.ty(value).scalar() {
        Scalar::F16 => b.convert(Op::FConvert, Scalar::F32, value),
        scalar if scalar.bits() < 32 => b.resize(value, Scalar::I32, false),
        _ => value,
    }
}
