//! Specialisation constants that were given no value stay, and still give the lengths and sizes that they gave.

use super::side::Side;
use super::touches::Memory;
use super::{Breaches, Pair, Rule};
use rspirv::dr::Instruction;
use rustc_hash::FxHashMap;
use shadewright_spirv::module::{Index, Operands};
use spirv::{BuiltIn, Decoration, ExecutionMode, Op, StorageClass, Word};
use std::collections::BTreeSet;

/// `SpecId`s.
type Ids = BTreeSet<u32>;

/// For each constant and type, the specialisation constants without a value that it depends on.
struct Dependence(FxHashMap<Word, Ids>);

impl Dependence {
    fn new(side: &Side<'_>, pair: &Pair<'_>) -> Self {
        let mut all = FxHashMap::<Word, Ids>::default();
        for inst in side.view.module.types_global_values.iter().filter(|inst| inst.op() != Op::Variable) {
            let mut ids: Ids = inst.ids_from(0).filter_map(|part| all.get(&part)).flatten().copied().collect();
            ids.extend(spec_id(side, inst).filter(|&id| !is_given(pair, id)));
            if let Some(id) = inst.result_id.filter(|_| !ids.is_empty()) {
                all.insert(id, ids);
            }
        }
        Self(all)
    }

    fn of(&self, id: Word) -> Ids {
        self.0.get(&id).cloned().unwrap_or_default()
    }

    fn is_open(&self, id: Word) -> bool {
        self.0.contains_key(&id)
    }
}

fn spec_id(side: &Side<'_>, inst: &Instruction) -> Option<u32> {
    side.view.number((inst.result_id?, None), Decoration::SpecId)
}

fn is_given(pair: &Pair<'_>, id: u32) -> bool {
    pair.request.inputs.constants.iter().any(|constant| constant.id == id)
}

fn constants<'a>(side: &'a Side<'a>) -> impl Iterator<Item = (u32, &'a Instruction)> {
    side.view.module.types_global_values.iter().filter_map(|inst| Some((spec_id(side, inst)?, inst)))
}

pub(super) fn check(pair: &Pair<'_>, breaches: &mut Breaches) {
    check_ids(pair, breaches);
    let dependences = [Dependence::new(pair.source, pair), Dependence::new(pair.output, pair)];
    check_workgroup_size(pair, &dependences, breaches);
    check_workgroup_memory(pair, &dependences, breaches);
    check_descriptors(pair, &dependences, breaches);
    check_own_arrays(pair, &dependences, breaches);
}

fn check_ids(pair: &Pair<'_>, breaches: &mut Breaches) {
    let Pair { source, output, .. } = pair;
    let width = |side: &Side<'_>, inst: &Instruction| side.width_of(inst.result_type.unwrap_or(0));
    for (id, new) in constants(output) {
        let is_same = |old: &Instruction| {
            // The bits above a narrow number follow its sign, which the host's value does not have.
            let bits = |inst: &Instruction| {
                inst.literal(0).map(|it| it << 32u32.saturating_sub(width(source, old).unwrap_or(32)))
            };
            let is_narrow = width(source, old).is_some_and(|bits| bits < 32);
            let has_same_default = if is_narrow { bits(old) == bits(new) } else { old.operands == new.operands };
            old.op() == new.op() && width(source, old) == width(output, new) && has_same_default
        };
        if !constants(source).any(|(own, old)| own == id && is_same(old)) {
            let message = format!("the source has no constant with the SpecId {id} that is like {}", new.quoted());
            breaches.add(Rule::Specialisation, message);
        }
    }
    for (id, old) in constants(source).filter(|&(id, old)| pair.sure.needs(old) && !is_given(pair, id)) {
        if constants(output).all(|(own, _)| own != id) {
            breaches.add(Rule::Specialisation, format!("the source's {}, with the SpecId {id}, is gone", old.quoted()));
        }
    }
}

/// The constant of each axis, or 0 for a literal.
fn workgroup_axes(side: &Side<'_>) -> [Word; 3] {
    let is_size = |inst: &&Instruction| {
        inst.op().is_constant()
            && side.view.builtin((inst.result_id.unwrap_or(0), None)) == Some(BuiltIn::WorkgroupSize)
    };
    match (side.view.module.types_global_values.iter().find(is_size), side.entry.mode(ExecutionMode::LocalSizeId)) {
        (Some(constant), _) => [0, 1, 2].map(|axis| constant.id(axis)),
        (None, Some(mode)) => [2, 3, 4].map(|axis| mode.id(axis)),
        (None, None) => [0; 3],
    }
}

fn check_workgroup_size(pair: &Pair<'_>, [before, after]: &[Dependence; 2], breaches: &mut Breaches) {
    if pair.source.entry.model != spirv::ExecutionModel::GLCompute {
        return;
    }
    let size = |side: &Side<'_>, dependence: &Dependence| {
        (
            side.view.workgroup_size(&side.entry.modes).unwrap_or_default(),
            workgroup_axes(side).map(|it| dependence.of(it)),
        )
    };
    let (old, new) = (size(pair.source, before), size(pair.output, after));
    if old != new {
        let show = |(size, ids): ([u32; 3], [Ids; 3])| format!("{size:?}, by the SpecIds {ids:?}");
        breaches.add(Rule::WorkgroupSize, format!("the workgroup size was {}, and is {}", show(old), show(new)));
    }
}

/// The scalars of each type, without those in arrays whose length is open.
fn fixed_scalars(side: &Side<'_>, dependence: &Dependence) -> FxHashMap<Word, u64> {
    side.view.fold_types(|inst, known: &FxHashMap<Word, u64>| {
        let part = |id: Word| known.get(&id).copied().unwrap_or(0);
        Some(match inst.op() {
            Op::TypeArray if dependence.is_open(inst.id(1)) => 0,
            Op::TypeArray => part(inst.id(0)).saturating_mul(side.view.specialised_length(inst)?.into()),
            Op::TypeVector | Op::TypeMatrix => part(inst.id(0)).saturating_mul(inst.literal(1)?.into()),
            Op::TypeStruct => inst.ids_from(0).map(part).fold(0, u64::saturating_add),
            _ => 1,
        })
    })
}

fn check_workgroup_memory(pair: &Pair<'_>, [before, after]: &[Dependence; 2], breaches: &mut Breaches) {
    let types = |side: &Side<'_>| -> Vec<Word> {
        side.view.globals().filter(|it| it.class == StorageClass::Workgroup).map(|it| it.pointee).collect()
    };
    if !types(pair.source).into_iter().any(|ty| before.is_open(ty)) {
        return;
    }
    let fixed = |side, dependence| {
        let scalars = fixed_scalars(side, dependence);
        types(side).iter().filter_map(|ty| scalars.get(ty).copied()).fold(0, u64::saturating_add)
    };
    let (old, new) = (fixed(pair.source, before), fixed(pair.output, after));
    if new > old {
        let message = format!("{new} scalars of workgroup memory are in arrays of a fixed length, but {old} were");
        breaches.add(Rule::SpecialisedLength, message);
    }
}

fn check_descriptors(pair: &Pair<'_>, [before, after]: &[Dependence; 2], breaches: &mut Breaches) {
    let Pair { source, output, .. } = pair;
    let unbounded = output.view.fold_types(|inst, known| {
        (inst.op() == Op::TypeRuntimeArray || inst.ids_from(0).any(|part| known.contains_key(&part))).then_some(())
    });
    let is_indexed = |side: &Side<'_>, variable| {
        let mut accesses = side.entry.accesses.iter().filter(|access| access.place.variable == variable);
        accesses.any(|access| access.place.path.iter().any(|index| matches!(index, Index::Dynamic(_))))
    };
    for new in output.used_descriptors() {
        let ty = new.variable.pointee;
        let mut olds = source.descriptors_at(new.binding).peekable();
        let was_open = olds.peek().is_some() && olds.all(|old| before.is_open(old.variable.pointee));
        let is_fixed = !after.is_open(ty) && !unbounded.contains_key(&ty);
        let had_open_count = source.descriptors_at(new.binding).all(|old| {
            source.view.arrays(old.variable.pointee).next().is_some_and(|array| before.is_open(array.id(1)))
        });
        if was_open && is_fixed && (had_open_count || is_indexed(output, new.variable.id)) {
            let memory = Memory::Bound(new.binding);
            breaches.add(Rule::SpecialisedLength, format!("an array at {memory} now has a fixed length"));
        }
    }
}

/// An array in a function's or an invocation's own memory stays if it is read at an index that only a run can tell.
fn check_own_arrays(pair: &Pair<'_>, [before, after]: &[Dependence; 2], breaches: &mut Breaches) {
    let Pair { source, output, sure, .. } = pair;
    let arrays = || output.view.module.types_global_values.iter().filter(|inst| inst.op() == Op::TypeArray);
    for load in source.with_op(Op::Load).filter(|load| sure.needs(load)) {
        let chain = source.view.definition(load.id(0));
        let Some(chain) = chain.filter(|it| matches!(it.op(), Op::AccessChain | Op::InBoundsAccessChain)) else {
            continue;
        };
        let Some(array) = source.view.defined_by(source.pointee_of(chain.id(0)), Op::TypeArray) else { continue };
        let is_own = matches!(source.view.class_of(chain.id(0)), Some(StorageClass::Function | StorageClass::Private));
        let (ids, length) = (before.of(array.id(1)), source.view.specialised_length(array).unwrap_or(0));
        let is_frozen_copy =
            |new: &Instruction| output.view.length(new).is_some_and(|own| length > 1 && own % length == 0);
        if is_own
            && !ids.is_empty()
            && sure.is_unknown(chain.id(1))
            && arrays().all(|new| after.of(new.id(1)).is_disjoint(&ids))
            && arrays().any(is_frozen_copy)
        {
            breaches.add(Rule::SpecialisedLength, format!("no array has a length by the SpecIds {ids:?} any more"));
        }
    }
}
