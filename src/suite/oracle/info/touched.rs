//! The scalars of an input or output that instructions use.

use crate::oracle::interface::Emitted;
use rustc_hash::FxHashMap;
use shadewright_recompiler::ir::Shape;
use shadewright_spirv::module::Index;
use shadewright_spirv::module::Port;
use shadewright_spirv::module::{Operands, View};
use smallvec::SmallVec;
use spirv::{GlslStd450Op, Op, Word};

pub(super) struct Touched {
    /// Those that some access chain can name.
    pub named: Vec<bool>,
    /// The same, but for the lanes of a loaded vector that nothing takes out of it.
    pub needed: Vec<bool>,
    /// There is a dynamic index, or one past the end, for which any part of the variable may be claimed.
    pub is_dynamic: bool,
}

impl Touched {
    pub fn new(stage: &Emitted<'_, '_>, port: &Port<'_>, shape: &Shape) -> Self {
        let view = &stage.analysis.view;
        let none = vec![false; shape.scalars() as usize];
        let mut touched = Self { named: none.clone(), needed: none, is_dynamic: false };
        let taken = if port.is_output { FxHashMap::default() } else { lanes_taken(stage, port) };
        for access in stage.entry.uses(port) {
            let path = port.inner_path(&access.place);
            let lanes = access.inst.result_id.and_then(|id| taken.get(&id).copied()).filter(|&lanes| lanes != 0);
            let is_taken = |scalar: &usize| lanes.is_none_or(|lanes| lanes >> (scalar % shape.lanes as usize) & 1 != 0);
            let is_dynamic = path.iter().any(|index| !matches!(index, Index::Constant(_)));
            touched.is_dynamic |= is_dynamic;
            let formulas: SmallVec<[Formula; 2]> = path.iter().map(|&index| Formula::new(view, index)).collect();
            for unknown in 0..if is_dynamic { shape.scalars() } else { 1 } {
                match scalars_at(shape, &formulas, unknown) {
                    Some(scalars) => {
                        touched.named[scalars.clone()].fill(true);
                        scalars.filter(is_taken).for_each(|scalar| touched.needed[scalar] = true);
                    }
                    None => touched.is_dynamic = true,
                }
            }
        }
        touched
    }
}

/// For each load of a vector from an input, a bit for each lane that some instruction uses.
fn lanes_taken(stage: &Emitted<'_, '_>, port: &Port<'_>) -> FxHashMap<Word, u8> {
    let view = &stage.analysis.view;
    let loads = stage.entry.uses(port).map(|access| access.inst).filter(|inst| inst.op() == Op::Load);
    let vectors = loads.filter(|load| view.defined_by(load.result_type.unwrap_or(0), Op::TypeVector).is_some());
    let mut taken: FxHashMap<_, _> = vectors.filter_map(|load| Some((load.result_id?, 0))).collect();
    if taken.is_empty() {
        return taken;
    }
    for inst in view.code() {
        let lane = inst.literal(1).filter(|_| inst.op() == Op::CompositeExtract);
        for id in inst.ids_from(0) {
            taken.entry(id).and_modify(|lanes| *lanes |= lane.map_or(u8::MAX, |lane| 1 << lane));
        }
    }
    taken
}

/// `None` if an index is out of range.
fn scalars_at(shape: &Shape, path: &[Formula], unknown: u32) -> Option<std::ops::Range<usize>> {
    let (mut first, mut count) = (0, shape.scalars());
    for (&length, formula) in shape.dims.iter().chain([&shape.lanes]).zip(path) {
        count /= length;
        first += count * formula.value(unknown).filter(|&index| index < length)?;
    }
    Some(first as usize..(first + count) as usize)
}

/// An operation with a constant. It gives `None` where it would wrap.
type Step = (fn(u32, u32) -> Option<u32>, u32);

/// An index, as operations with constants on one unknown, last first: `i * 2 + 1` names only odd places. The indices of
/// a chain share the unknown, since all come from one flat index.
struct Formula(SmallVec<[Step; 4]>);

impl Formula {
    const MAX_STEPS: usize = 64;

    fn new(view: &View<'_>, index: Index) -> Self {
        Self(match index {
            Index::Constant(value) => SmallVec::from_iter::<[Step; 1]>([(|_, value| Some(value), value)]),
            Index::Fixed => SmallVec::new(),
            Index::Dynamic(id) => std::iter::successors(last_step(view, id), |&(_, before)| last_step(view, before))
                .take(Self::MAX_STEPS)
                .map(|(step, _)| step)
                .collect(),
        })
    }

    fn value(&self, unknown: u32) -> Option<u32> {
        self.0.iter().rev().try_fold(unknown, |value, &(operation, constant)| operation(value, constant))
    }
}

/// The step that gives `id`, and the id that it starts from.
fn last_step(view: &View<'_>, id: Word) -> Option<(Step, Word)> {
    let inst = view.definition(id)?;
    let is_min = || view.instruction_set(inst) == "GLSL.std.450" && inst.literal(1) == Some(GlslStd450Op::UMin as u32);
    let (operation, first): (fn(u32, u32) -> Option<u32>, _) = match inst.op() {
        Op::IAdd => (u32::checked_add, 0),
        Op::IMul => (u32::checked_mul, 0),
        Op::UDiv => (u32::checked_div, 0),
        Op::UMod => (u32::checked_rem, 0),
        Op::ShiftLeftLogical => (|value, amount| value.checked_mul(1u32.checked_shl(amount)?), 0),
        Op::ShiftRightLogical => (u32::checked_shr, 0),
        Op::BitwiseAnd => (|value, mask| Some(value & mask), 0),
        Op::ExtInst if is_min() => (|value, limit| Some(value.min(limit)), 2),
        _ => return None,
    };
    Some(((operation, view.constant(inst.id(first + 1))?), inst.id(first)))
}
