//! The scalars of an input or output that instructions use.

use crate::oracle::interface::Emitted;
use shadewright_recompiler::ir::Shape;
use shadewright_spirv::module::Index;
use shadewright_spirv::module::Port;
use shadewright_spirv::module::{Operands, View};
use smallvec::SmallVec;
use spirv::{GlslStd450Op, Op, Word};

pub(super) struct Touched {
    /// Those that some access chain can name.
    pub named: Vec<bool>,
    /// There is a dynamic index, or one past the end, for which any part of the variable may be claimed.
    pub is_dynamic: bool,
}

impl Touched {
    pub fn new(stage: &Emitted<'_, '_>, port: &Port<'_>, shape: &Shape) -> Self {
        let view = &stage.analysis.view;
        let mut touched = Self { named: vec![false; shape.scalars() as usize], is_dynamic: false };
        for path in stage.entry.uses(port).map(|access| port.inner_path(&access.place)) {
            let is_dynamic = path.iter().any(|index| !matches!(index, Index::Constant(_)));
            touched.is_dynamic |= is_dynamic;
            let formulas: SmallVec<[Formula; 2]> = path.iter().map(|&index| Formula::new(view, index)).collect();
            for unknown in 0..if is_dynamic { shape.scalars() } else { 1 } {
                match scalars_at(shape, &formulas, unknown) {
                    Some(scalars) => touched.named[scalars].fill(true),
                    None => touched.is_dynamic = true,
                }
            }
        }
        touched
    }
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
