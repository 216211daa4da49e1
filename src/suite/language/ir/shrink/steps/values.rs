//! Steps that put something simpler in the place of an instruction or a block parameter.

use super::inputs::{Scratch, is_scratch};
use super::{Edit, Site};
use crate::case::Case;
use crate::language::ir::shrink::tidy::replace_values;
use rustc_hash::FxHashMap;
use shadewright_recompiler::ir::cfg::Predecessors;
use shadewright_recompiler::ir::semantics::LaneBits;
use shadewright_recompiler::ir::{
    Access, Block, Builder, BuiltIn, Flags, Function, Op, Place, Program, Scalar, Stage, Traits, Type, Value, Var,
    VariableKind, Variables,
};
use shadewright_spirv::machine::Inputs;

/// The most invocations whose values go into a table.
const MAX_ROWS: usize = 64;

enum Substitute {
    /// Its bits, if it has another type.
    Value(Value),
    Constant(LaneBits),
    /// From a buffer, so that no compiler can fold it.
    Loaded(LaneBits),
    /// Likewise, with a row for each of two or more invocations.
    Tabulated(Vec<LaneBits>),
}

/// A value that a step may replace.
struct Original<'a> {
    variables: &'a Variables,
    func: &'a Function,
    value: Value,
    /// Its operands, or for a parameter what the edges from earlier blocks give it.
    sources: &'a [Value],
    /// The values that come before it in the function.
    earlier: &'a [Value],
    site: Site,
    edit: &'a Edit<'a>,
}

impl Original<'_> {
    fn ty(&self) -> Type {
        self.func.ty(self.value)
    }

    fn traced(&self) -> Option<LaneBits> {
        self.edit.traced(self.site, self.value)
    }

    fn loads_from(&self) -> Option<Var> {
        (self.func.op(self.value) == Op::Load).then(|| self.func.inst(self.value).access().var)
    }
}

/// The `nth` operand of the same type, constants last.
pub fn bypass(case: &mut Case, edit: &mut Edit<'_>, nth: usize) {
    substitute(case, edit, |old| {
        let alike = |is_constant| {
            let fits =
                move |&source: &Value| old.func.ty(source) == old.ty() && old.func.is_constant(source) == is_constant;
            old.sources.iter().copied().filter(fits)
        };
        let is_read = old.func.place(old.value).is_some() && !old.func.op(old.value).is(Traits::EFFECT);
        alike(false).chain(alike(true).filter(|_| !is_read)).nth(nth).map(Substitute::Value)
    });
}

/// What the interpreter computed.
pub fn fold_traced(case: &mut Case, edit: &mut Edit<'_>) {
    substitute(case, edit, |old| Some(Substitute::Constant(old.traced().unwrap_or_default())));
}

pub fn load_traced(case: &mut Case, edit: &mut Edit<'_>) {
    substitute(case, edit, |old| {
        let is_plain = old.loads_from().is_some_and(|var| is_scratch(&old.variables[var], Scratch::Given));
        (!is_plain).then(|| Substitute::Loaded(old.traced().unwrap_or_default()))
    });
}

/// For a failure that needs invocations to differ. Only vertex and compute shaders can number theirs.
pub fn tabulate_traced(case: &mut Case, edit: &mut Edit<'_>) {
    let stages: Vec<_> = case.source.programs().iter().map(|program| program.stage).collect();
    substitute(case, edit, |old| {
        let applies = matches!(stages[old.site.stage], Stage::Vertex | Stage::Compute) && old.loads_from().is_none();
        let lanes = applies.then(|| old.edit.traced_by_lane(old.site, old.value))?;
        lanes.filter(|lanes| lanes.len() <= MAX_ROWS).map(Substitute::Tabulated)
    });
}

pub fn freeze_inputs(case: &mut Case, edit: &mut Edit<'_>) {
    substitute(case, edit, |old| {
        let is_input = matches!(old.variables[old.loads_from()?].kind, VariableKind::Input(_));
        old.traced().filter(|_| is_input).map(Substitute::Loaded)
    });
}

pub fn make_constant(case: &mut Case, edit: &mut Edit<'_>, number: u8) {
    substitute(case, edit, |old| Some(Substitute::Constant([number_bits(old.ty().scalar(), number); 4])));
}

pub fn number_bits(scalar: Scalar, number: u8) -> u64 {
    if scalar.is_float() { scalar.float_bits(number.into()) } else { number.into() }
}

/// The `nth` computed value of another type among the operands, and then theirs.
pub fn cast_operand(case: &mut Case, edit: &mut Edit<'_>, nth: usize) {
    substitute(case, edit, |old| {
        let further = old.sources.iter().flat_map(|&source| old.func.args(source));
        let is_other = |source: &&Value| {
            old.func.ty(**source) != old.ty() && !old.func.is_constant(**source) && is_ordinary(old.func, **source)
        };
        let mut sources = further.filter(is_other).chain(old.sources.iter().filter(is_other));
        sources.nth(nth).copied().map(Substitute::Value)
    });
}

/// A load gives what was last stored to its variable.
pub fn forward_stores(case: &mut Case, edit: &mut Edit<'_>) {
    substitute(case, edit, |old| {
        let (var, func) = (old.loads_from()?, old.func);
        let is_match = |&&store: &&Value| {
            func.op(store) == Op::Store && func.inst(store).access().var == var && func.accessed_type(store) == old.ty()
        };
        old.earlier.iter().rfind(is_match).map(|&store| Substitute::Value(func.args(store)[1]))
    });
}

/// The nearest value of the same type that is no operand.
pub fn reuse_earlier(case: &mut Case, edit: &mut Edit<'_>) {
    substitute(case, edit, |old| {
        let fits = |other: &&Value| old.func.ty(**other) == old.ty() && !old.sources.contains(other);
        old.earlier.iter().rfind(fits).copied().map(Substitute::Value)
    });
}

fn substitute(case: &mut Case, edit: &mut Edit<'_>, choose: impl Fn(&Original<'_>) -> Option<Substitute>) {
    for (position, Program { stage, variables, functions, .. }) in case.source.programs_mut().iter_mut().enumerate() {
        for (handle, func) in functions.handles().zip(functions.items_mut()) {
            let mut chosen = plan(variables, func, Site { stage: position, func: handle }, edit, &choose);
            let mut replacements = FxHashMap::default();
            let mut surroundings = Surroundings { stage: *stage, variables, inputs: &mut case.inputs };
            for block in func.blocks.handles() {
                let (params, body) = (func.blocks[block].params.clone(), std::mem::take(&mut func.blocks[block].body));
                let mut b = Builder::new(func, block);
                for value in params.into_iter().chain(body) {
                    if let Some(substitute) = chosen.remove(&value) {
                        let ty = b.ty(value);
                        replacements.insert(value, surroundings.build(&mut b, ty, substitute));
                    } else if b.func.op(value) != Op::Param {
                        b.func.blocks[block].body.push(value);
                    }
                }
            }
            replace_values(func, &replacements);
        }
    }
}

/// What a substitute may need to add to.
struct Surroundings<'a> {
    stage: Stage,
    variables: &'a mut Variables,
    inputs: &'a mut Inputs,
}

impl Surroundings<'_> {
    fn build(&mut self, b: &mut Builder<'_>, ty: Type, substitute: Substitute) -> Value {
        let stored = storable(ty);
        let value = match substitute {
            Substitute::Value(other) => other,
            Substitute::Constant(bits) => b.func.constant_of_lanes(ty, &bits),
            Substitute::Loaded(bits) => {
                let (var, offset) = self.give(stored, bits);
                b.load_at(stored, var, offset)
            }
            Substitute::Tabulated(lanes) => {
                let (builtin, first) = match self.stage {
                    Stage::Vertex => (BuiltIn::VertexIndex, self.inputs.draw.first_vertex),
                    _ => (BuiltIn::LocalInvocationIndex, 0),
                };
                let rows = std::iter::repeat_n([0; 4], MAX_ROWS.min(first as usize)).chain(lanes);
                let places: Vec<_> = rows.map(|bits| self.give(stored, bits)).collect();
                let access =
                    Access { var: places[0].0, stride: (places[1].1 - places[0].1) as u16, offset: places[0].1 };
                let index = b.load_at(Type::I32, self.variables.builtin_input(builtin, self.stage), 0);
                let loaded = b.load(stored, Place { access, index, element: None });
                b.func.inst_mut(loaded).flags = Flags::UNCHECKED;
                loaded
            }
        };
        cast(b, value, ty)
    }

    fn give(&mut self, ty: Type, bits: LaneBits) -> (Var, u32) {
        Scratch::Given.append(self.variables, self.inputs, self.stage, ty, bits)
    }
}

fn plan(
    variables: &Variables,
    func: &Function,
    site: Site,
    edit: &mut Edit<'_>,
    choose: impl Fn(&Original<'_>) -> Option<Substitute>,
) -> FxHashMap<Value, Substitute> {
    let (predecessors, mut earlier, mut chosen) = (Predecessors::new(func), Vec::new(), FxHashMap::default());
    let passed = |block: Block, position: usize| -> Vec<Value> {
        let forward = predecessors.of(block).iter().filter(|incoming| incoming.from < block);
        forward.map(|incoming| incoming.get(func).args[position]).collect()
    };
    for (block, data) in func.blocks.iter() {
        for (position, &value) in data.params.iter().chain(&data.body).enumerate() {
            let is_param = position < data.params.len();
            if func.ty(value) != Type::VOID && !(is_param && block == Function::ENTRY) {
                let sources = if is_param { &passed(block, position)[..] } else { func.args(value) };
                let old = Original { variables, func, value, sources, earlier: &earlier, site, edit };
                let is_possible = |substitute: &Substitute| match *substitute {
                    Substitute::Value(other) if func.ty(value).is_matrix() => func.ty(other) == func.ty(value),
                    Substitute::Value(other) => is_ordinary(func, value) && is_ordinary(func, other),
                    _ => is_ordinary(func, value),
                };
                let substitute = choose(&old).filter(is_possible).filter(|_| edit.takes_next());
                chosen.extend(substitute.map(|substitute| (value, substitute)));
            }
            earlier.push(value);
        }
    }
    chosen
}

/// Whether a constant or a buffer could hold it, which is not so of a matrix or a `position`.
pub fn is_ordinary(func: &Function, value: Value) -> bool {
    !func.ty(value).is_matrix() && func.op(value) != Op::Position
}

/// Buffers hold no `bool`.
pub fn storable(ty: Type) -> Type {
    if ty.scalar() == Scalar::Bool { ty.with_scalar(Scalar::I32) } else { ty }
}

/// Keeps as many of the bits of `value` as a few instructions can.
pub fn cast(b: &mut Builder<'_>, mut value: Value, to: Type) -> Value {
    let (from, scalar) = (b.ty(value), to.scalar());
    let width = |ty: Type| ty.lanes() * ty.scalar().bits();
    if from == to || from == storable(from) && to == storable(to) && width(from) == width(to) {
        return b.bitcast(to, value);
    }
    if from.lanes() != to.lanes() {
        value = b.extract(value, 0);
    }
    let from = b.ty(value);
    let wanted = from.with_scalar(scalar);
    value = if from == wanted {
        value
    } else if from.scalar() == Scalar::Bool {
        let [one, zero] = [1, 0].map(|number| b.constant(wanted, number_bits(scalar, number)));
        b.select(value, one, zero)
    } else {
        let bits = b.bitcast(from.with_scalar(from.scalar().as_int()), value);
        if scalar == Scalar::Bool {
            b.op_const(Op::INe, bits, 0)
        } else {
            let resized = b.resize(bits, scalar.as_int(), false);
            b.bitcast(wanted, resized)
        }
    };
    if wanted == to { value } else { b.splat(value, to.lanes()) }
}
