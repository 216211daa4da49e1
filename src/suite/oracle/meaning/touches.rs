//! The accesses to memory that other invocations can see, each with what its decorations and operands say of it.

use super::side::Side;
use rspirv::dr::{Instruction, Operand};
use rustc_hash::FxHashMap;
use shadewright_spirv::module::{Index, Operands};
use shadewright_vocabulary::Binding;
use spirv::{Decoration, ImageOperands, MemoryAccess, MemorySemantics, Op, Scope, StorageClass, Word};
use std::collections::BTreeMap;
use std::fmt;

/// What the source and the output both know a piece of memory as.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Memory {
    Bound(Binding),
    Workgroup,
    Addressed,
}

impl fmt::Display for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bound(Binding { set, binding }) => write!(f, "set {set}, binding {binding}"),
            Self::Workgroup => f.write_str("workgroup memory"),
            Self::Addressed => f.write_str("memory behind a device address"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    Load,
    Store,
    AtomicLoad,
    AtomicStore,
    /// Any atomic that both reads and writes.
    Update,
}

/// Who is sure to see a store, or whose stores a load is sure to see.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reach {
    Private,
    /// As far as a barrier takes it.
    NonPrivate,
    Subgroup,
    Workgroup,
    QueueFamily,
    Device,
}

pub(super) struct Touch<'a> {
    pub inst: &'a Instruction,
    pub memory: Memory,
    pub action: Action,
    pub reach: Reach,
    pub is_volatile: bool,
    /// Of 8- or 16-bit numbers.
    pub is_narrow: bool,
}

impl Touch<'_> {
    pub fn is_atomic(&self) -> bool {
        !matches!(self.action, Action::Load | Action::Store)
    }

    pub fn writes(&self) -> bool {
        !matches!(self.action, Action::Load | Action::AtomicLoad)
    }
}

/// The touches of one piece of memory, in the source and in the output.
#[derive(Default)]
pub(super) struct Both<'a> {
    pub source: Vec<&'a Touch<'a>>,
    pub output: Vec<&'a Touch<'a>>,
}

/// Bindings are left out if either side may access one unseen.
pub(super) fn by_memory<'a>(source: &'a Side<'a>, output: &'a Side<'a>) -> BTreeMap<Memory, Both<'a>> {
    let mut all = BTreeMap::<_, Both<'a>>::new();
    for touch in &source.touches {
        all.entry(touch.memory).or_default().source.push(touch);
    }
    for touch in &output.touches {
        all.entry(touch.memory).or_default().output.push(touch);
    }
    all.retain(|memory, _| !matches!(memory, Memory::Bound(_)) || source.is_traced && output.is_traced);
    all
}

pub(super) fn gather<'a>(side: &Side<'a>) -> Vec<Touch<'a>> {
    let descriptors: FxHashMap<_, _> = side.analysis.descriptors.iter().map(|it| (it.variable.id, it)).collect();
    let mut touches = Vec::new();
    for access in &side.entry.accesses {
        let Some(descriptor) = descriptors.get(&access.place.variable) else { continue };
        let variable = descriptor.variable;
        if access.inst.op() == Op::Load && variable.class == StorageClass::UniformConstant {
            continue;
        }
        let path = access.place.path.iter().map(|index| if let &Index::Constant(index) = index { index } else { 0 });
        let has = |decoration| {
            side.view.has((variable.id, None), decoration)
                || has_along(side, variable.pointee, path.clone(), decoration)
        };
        touches.extend(touch(side, access.inst, access.writes, Memory::Bound(descriptor.binding), has));
    }
    for &inst in &side.code {
        let pointers: &[(usize, bool)] = match inst.op() {
            Op::Load => &[(0, false)],
            Op::Store => &[(0, true)],
            Op::CopyMemory => &[(0, true), (1, false)],
            _ if inst.class.opname.starts_with("Atomic") => &[(0, true)],
            _ => &[],
        };
        for &(operand, writes) in pointers {
            let pointer = inst.id(operand);
            let memory = match side.view.class_of(pointer) {
                Some(StorageClass::Workgroup) => Memory::Workgroup,
                Some(StorageClass::PhysicalStorageBuffer) => Memory::Addressed,
                _ => continue,
            };
            touches.extend(touch(side, inst, writes, memory, |decoration| has_in_chain(side, pointer, decoration)));
        }
    }
    touches
}

/// Whether a member on the way through `ty` has the decoration, or each member at its end.
fn has_along(side: &Side<'_>, mut ty: Word, path: impl Iterator<Item = u32>, decoration: Decoration) -> bool {
    for index in path {
        let Some(outer) = side.view.definition(ty) else { return false };
        if outer.op() != Op::TypeStruct {
            ty = outer.id(0);
        } else if side.view.has((ty, Some(index)), decoration) {
            return true;
        } else {
            ty = outer.id(index as usize);
        }
    }
    side.each_member_has(ty, decoration)
}

/// The same for the chains that lead to a pointer, and for what they start from.
fn has_in_chain(side: &Side<'_>, mut pointer: Word, decoration: Decoration) -> bool {
    while let Some(inst) = side.view.definition(pointer) {
        let first_index = match inst.op() {
            Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject => 1,
            Op::PtrAccessChain => 2,
            _ => break,
        };
        pointer = inst.id(0);
        let path = inst.ids_from(first_index).map(|index| side.view.constant(index).unwrap_or(0));
        if has_along(side, side.pointee_of(pointer), path, decoration) {
            return true;
        }
    }
    side.view.has((pointer, None), decoration) || side.each_member_has(side.pointee_of(pointer), decoration)
}

fn touch<'a>(
    side: &Side<'a>,
    inst: &'a Instruction,
    writes: bool,
    memory: Memory,
    has: impl Fn(Decoration) -> bool,
) -> Option<Touch<'a>> {
    let action = match inst.op() {
        Op::Load | Op::ImageRead | Op::ImageSparseRead => Action::Load,
        Op::AtomicLoad => Action::AtomicLoad,
        Op::AtomicStore => Action::AtomicStore,
        _ if inst.class.opname.starts_with("Atomic") => Action::Update,
        _ if writes => Action::Store,
        Op::CopyMemory => Action::Load,
        _ => return None,
    };
    let is_narrow = side.width_of(side.pointee_of(inst.id(0))).is_some_and(|bits| bits < 32);
    let is_volatile = has(Decoration::Volatile);
    let mut touch = Touch { inst, memory, action, reach: Reach::Private, is_volatile, is_narrow };
    if touch.is_atomic() {
        touch.reach = reach_of(side, inst.id(1));
        touch.is_volatile |= semantics(side, inst).contains(MemorySemantics::VOLATILE);
        return Some(touch);
    }
    read_operands(side, &mut touch);
    if has(Decoration::Coherent) {
        touch.reach = Reach::QueueFamily;
    } else if memory == Memory::Workgroup && !side.has_vulkan_memory_model() {
        touch.reach = Reach::Workgroup;
    }
    Some(touch)
}

/// A copy has a mask for its target and then one for its source, or one mask for both.
fn read_operands(side: &Side<'_>, touch: &mut Touch<'_>) {
    let operands = &touch.inst.operands;
    let is_mask = |operand: &Operand| matches!(operand, Operand::MemoryAccess(_) | Operand::ImageOperands(_));
    let found = if touch.writes() { operands.iter().position(is_mask) } else { operands.iter().rposition(is_mask) };
    let Some(at) = found else { return };
    let (is_volatile, is_shared, [makes_available, makes_visible]) = match operands[at] {
        Operand::MemoryAccess(mask) => (
            mask.contains(MemoryAccess::VOLATILE),
            mask.contains(MemoryAccess::NON_PRIVATE_POINTER),
            [MemoryAccess::MAKE_POINTER_AVAILABLE, MemoryAccess::MAKE_POINTER_VISIBLE].map(|bit| mask.contains(bit)),
        ),
        Operand::ImageOperands(mask) => (
            mask.contains(ImageOperands::VOLATILE_TEXEL),
            mask.contains(ImageOperands::NON_PRIVATE_TEXEL),
            [ImageOperands::MAKE_TEXEL_AVAILABLE, ImageOperands::MAKE_TEXEL_VISIBLE].map(|bit| mask.contains(bit)),
        ),
        _ => return,
    };
    let mut scopes =
        operands[at..].iter().filter(|it| matches!(it, Operand::IdScope(_))).filter_map(Operand::id_ref_any);
    let scope = match touch.writes() {
        true => scopes.next().filter(|_| makes_available),
        false => scopes.next_back().filter(|_| makes_visible),
    };
    touch.is_volatile |= is_volatile;
    if is_shared {
        touch.reach = scope.map_or(Reach::NonPrivate, |scope| reach_of(side, scope).max(Reach::NonPrivate));
    }
}

fn reach_of(side: &Side<'_>, scope: Word) -> Reach {
    match side.view.constant(scope).and_then(Scope::from_u32) {
        Some(Scope::Subgroup) => Reach::Subgroup,
        Some(Scope::Workgroup) => Reach::Workgroup,
        Some(Scope::QueueFamily) => Reach::QueueFamily,
        Some(Scope::Device | Scope::CrossDevice) => Reach::Device,
        _ => Reach::Private,
    }
}

/// Of an atomic.
pub(super) fn semantics(side: &Side<'_>, inst: &Instruction) -> MemorySemantics {
    MemorySemantics::from_bits_truncate(side.view.constant(inst.id(2)).unwrap_or(0))
}
