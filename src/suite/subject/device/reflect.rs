//! What a pipeline must be told about a stage, read from its reference module.

use super::stages::Part;
use rspirv::dr::{Instruction, Operand};
use rustc_hash::FxHashSet;
use shadewright_recompiler::ir::{Stage, TexelKind};
use shadewright_spirv::machine::{Cell, Port};
use shadewright_spirv::module::{
    Analysis, Descriptor, Entry, Global, Layout, Number, Operands, Varying, View, code_of,
};
use spirv::{BuiltIn, Capability, Op, StorageClass, Word};
use std::collections::BTreeMap;

/// What the vectors that start at one location hold.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Location {
    pub kind: TexelKind,
    pub width: u32,
    /// How many scalars there are up to the last that a variable has. Those of 64 bits may reach the next location.
    pub scalars: u32,
}

impl Location {
    /// The ports of its scalars, if it is location `index`.
    pub fn ports(self, index: u32) -> impl Iterator<Item = Port> {
        let components = (0..self.scalars).map(move |scalar| scalar * self.width.div_ceil(32));
        components.map(move |at| Port::Generic { location: index.saturating_add(at / 4), component: at % 4 })
    }

    pub fn bytes(self, cell: Cell) -> impl Iterator<Item = u8> {
        cell.bits().to_le_bytes().into_iter().take(self.width as usize / 8)
    }
}

pub(super) fn texel_kind(number: Number) -> TexelKind {
    match number {
        Number { scalar, .. } if scalar.is_float() => TexelKind::Float,
        Number { signed: true, .. } => TexelKind::Signed,
        Number { signed: false, .. } => TexelKind::Unsigned,
    }
}

pub(crate) struct Reflection<'a> {
    pub part: &'a Part,
    analysis: Analysis<'a>,
    pub varyings: Vec<Varying>,
    /// The instructions of the functions that the entry point reaches.
    pub code: Vec<&'a Instruction>,
    /// Every id that those name.
    used: FxHashSet<Word>,
}

impl<'a> Reflection<'a> {
    pub fn new(part: &'a Part) -> Self {
        let analysis = Analysis::new(&part.reference);
        let module = part.reference.module();
        let functions: BTreeMap<_, _> = module.functions.iter().map(|function| (function.def_id(), function)).collect();
        let (mut code, mut used) = (Vec::new(), FxHashSet::default());
        let mut pending = vec![module.entry_points[0].id(1)];
        while let Some(id) = pending.pop() {
            for inst in functions.get(&Some(id)).into_iter().flat_map(|function| code_of(function)) {
                code.push(inst);
                if inst.op() == Op::FunctionCall && !used.contains(&inst.id(0)) {
                    pending.push(inst.id(0));
                }
                used.extend(inst.ids_from(0));
            }
        }
        let varyings = analysis.entries[0].varyings(&analysis.view);
        Self { part, analysis, varyings, code, used }
    }

    pub fn view(&self) -> &View<'a> {
        &self.analysis.view
    }

    pub fn entry(&self) -> &Entry<'a> {
        &self.analysis.entries[0]
    }

    /// `None` for mesh and ray tracing stages.
    pub fn stage(&self) -> Option<Stage> {
        self.entry().stage()
    }

    pub fn declares(&self, wanted: impl Fn(Capability) -> bool) -> bool {
        self.part.reference.capabilities().any(wanted)
    }

    pub fn uses_subgroups(&self) -> bool {
        self.declares(|capability| {
            matches!(capability, Capability::SubgroupBallotKHR | Capability::SubgroupVoteKHR)
                || format!("{capability:?}").starts_with("GroupNonUniform")
        })
    }

    pub fn has_builtin(&self, builtin: BuiltIn) -> bool {
        self.entry().ports.iter().any(|port| port.builtin == Some(builtin))
    }

    pub fn has_second_source(&self) -> bool {
        self.varyings.iter().flat_map(|varying| &varying.ports).any(|port| matches!(port, Port::SecondSource { .. }))
    }

    pub fn workgroup_size(&self) -> Option<[u32; 3]> {
        self.view().workgroup_size(&self.entry().modes)
    }

    /// The variables of a class that the entry point uses.
    pub fn globals(&self, class: StorageClass) -> impl Iterator<Item = Global<'a>> {
        self.view().globals().filter(move |global| global.class == class && self.used.contains(&global.id))
    }

    /// Those that the entry point uses.
    pub fn descriptors(&self) -> impl Iterator<Item = &Descriptor<'a>> {
        self.analysis.descriptors.iter().filter(|descriptor| self.used.contains(&descriptor.variable.id))
    }

    /// The instructions that access a variable.
    pub fn accesses(&self, variable: Word) -> impl Iterator<Item = &'a Instruction> {
        self.entry().accesses.iter().filter(move |access| access.place.variable == variable).map(|access| access.inst)
    }

    pub fn may_write(&self, descriptor: &Descriptor<'_>) -> bool {
        use Capability::{VariablePointers, VariablePointersStorageBuffer};
        let is_untraced = self.analysis.lost_track
            || self.declares(|capability| matches!(capability, VariablePointers | VariablePointersStorageBuffer));
        self.entry().writes(descriptor)
            || is_untraced && descriptor.kind == shadewright_vocabulary::DescriptorKind::StorageBuffer
    }

    /// The storage class of what a pointer points to.
    pub fn class_of(&self, pointer: Word) -> Option<StorageClass> {
        match self.view().definition(self.view().type_of(pointer))?.operands.first()? {
            &Operand::StorageClass(class) => Some(class),
            _ => None,
        }
    }

    pub fn writes_through_addresses(&self) -> bool {
        let writes = |inst: &Instruction| {
            matches!(inst.op(), Op::Store | Op::CopyMemory) || inst.class.opname.starts_with("Atomic")
        };
        let is_address = |pointer| self.class_of(pointer) == Some(StorageClass::PhysicalStorageBuffer);
        self.code.iter().any(|inst| writes(inst) && is_address(inst.id(0)))
    }

    /// The generic inputs or outputs, without second sources.
    pub fn locations(&self, class: StorageClass) -> BTreeMap<u32, Location> {
        let mut locations = BTreeMap::<u32, Location>::new();
        for varying in self.varyings.iter().filter(|varying| varying.is_output == (class == StorageClass::Output)) {
            let Some(&Port::Generic { location, component }) = varying.ports.first() else { continue };
            let width = varying.number.scalar.bits();
            let scalars = component / width.div_ceil(32) + varying.ports.len() as u32;
            let held =
                locations.entry(location).or_insert(Location { kind: texel_kind(varying.number), width, scalars });
            held.scalars = held.scalars.max(scalars);
        }
        locations
    }

    /// The size of each variable of a class that it uses. Padding that the module does not state is not counted.
    pub fn sizes(&self, class: StorageClass) -> impl Iterator<Item = u32> {
        let size = |global: Global<'_>| Layout::new(self.view(), global.pointee).map_or(u64::MAX, |it| it.size());
        self.globals(class).map(move |global| size(global).try_into().unwrap_or(u32::MAX))
    }
}
