//! Declaring descriptors, choosing their elements, and supplying what the host binds to them.

use super::Body;
use super::buffers::Slot;
use super::images::Picture;
use shadewright_recompiler::ir::{
    Binding, Buffer, Count, Descriptor, Dim, Flags, ImageUse, Op, Scalar, Stage, Type, Value, Var, VariableKind,
    Visibility,
};
use shadewright_recompiler::target::Feature;
use shadewright_spirv::machine::{BufferInput, Words};

/// How many descriptors the host binds to an unbounded array.
const UNBOUNDED_LENGTH: u32 = 3;

#[derive(Default)]
pub(super) struct Resources {
    /// Buffers and push constants that nothing writes.
    pub tables: Vec<Var>,
    /// A table that is no array, from which uniform values come.
    pub uniforms: Option<Var>,
    /// The buffer in which each invocation has slots of its own.
    pub own: Option<Var>,
    pub slots: Vec<Slot>,
    pub report: Option<Slot>,
    /// The buffer that takes doubtful values.
    pub exhibits: Option<Var>,
    /// Buffers that must start as zeros.
    pub zeroed: Vec<Var>,
    pub pictures: Vec<Picture>,
    pub samplers: Vec<Var>,
    pub attachments: u32,
}

pub(super) fn length(count: Count) -> u32 {
    match count {
        Count::Single => 1,
        Count::Array(length) => length,
        Count::Unbounded => UNBOUNDED_LENGTH,
    }
}

impl Body<'_> {
    pub(super) fn descriptor(&mut self, array_percent: u32) -> Descriptor {
        let count = if !self.dice.chance(array_percent) {
            Count::Single
        } else if self.host.has(Feature::DescriptorIndexing) && self.dice.chance(15) {
            Count::Unbounded
        } else {
            Count::Array(self.dice.pick(&[1, 2, 2, 3]))
        };
        let binding = self.setting.next_binding.as_mut().map(|next| {
            *next += self.dice.range(1..=2);
            Binding { set: self.dice.pick(&[0, 0, 1, 3]), binding: *next - 1 }
        });
        let specialised_count = match count {
            Count::Array(length) => self.perhaps_specialised(length, 8),
            _ => None,
        };
        Descriptor { binding, count, specialised_count }
    }

    pub(super) fn declare_storage(&mut self, size: u32, array_percent: u32) -> Var {
        let descriptor = self.descriptor(array_percent);
        let (coherent, volatile) = (self.dice.chance(15), self.dice.chance(8));
        let buffer =
            Buffer { descriptor, coherent, volatile, visibility: self.visibility(coherent), ..Buffer::new(size) };
        self.program.variables.declare(VariableKind::Storage(buffer))
    }

    /// Invocations share nothing through plain accesses to buffers and images, so any will do.
    pub(super) fn visibility(&mut self, is_coherent: bool) -> Visibility {
        match self.dice.pick(Visibility::ALL) {
            _ if !is_coherent || !self.program.modes.vulkan_memory_model => Visibility::default(),
            Visibility::Subgroup if !self.host.has_core_subgroups() => Visibility::default(),
            Visibility::Workgroup if self.program.stage != Stage::Compute => Visibility::default(),
            visibility => visibility,
        }
    }

    /// Where a buffer that is reached by its address lies. No two of a case are near each other.
    fn address_of(&self, var: Var) -> u64 {
        (self.program.stage as u64 + 1) << 40 | u64::from(var.0) << 24
    }

    /// Whether an access to these variables is to be unchecked, as it must be where an array's count is open.
    pub(super) fn promises(&mut self, vars: impl IntoIterator<Item = Var>) -> bool {
        let is_open = |it: &Descriptor| it.count == Count::Unbounded || it.specialised_count.is_some();
        vars.into_iter().any(|var| self.program.variables[var].kind.descriptor().is_some_and(is_open))
            || self.dice.chance(15)
    }

    /// An index into `limit` places, which is in range if `unchecked` and otherwise may not be.
    pub(super) fn index(&mut self, limit: u32, unchecked: bool) -> Value {
        if unchecked { self.fresh_below(1, limit) } else { self.wild(1, limit) }
    }

    /// As [`Body::index`], but the same in all invocations.
    pub(super) fn uniform_index(&mut self, limit: u32, unchecked: bool) -> Value {
        let word = self.uniform_word();
        let high = self.op_const(Op::UShr, word, 12);
        self.below(high, if unchecked { limit } else { limit + limit / 2 + 1 })
    }

    /// The element for an access, if the variable is an array of descriptors or has an address, and the access's flags.
    pub(super) fn element(&mut self, var: Var, unchecked: bool) -> (Option<Value>, Flags) {
        let flags = if unchecked { Flags::UNCHECKED } else { Flags::empty() };
        let kind = &self.program.variables[var].kind;
        if kind.is_addressed() {
            let address = self.address_of(var);
            let halves = [address & u64::from(u32::MAX), address >> 32, 0, 0];
            return (Some(self.frame.func.constant_of_lanes(Type::I32.with_lanes(2), &halves)), flags);
        }
        let Some(length) = kind.descriptor().filter(|_| kind.has_elements()).map(|descriptor| length(descriptor.count))
        else {
            return (None, flags);
        };
        let varies = self.host.has(Feature::DynamicIndexing) && self.host.has(Feature::DescriptorIndexing);
        // Vulkan 1.0 has no dynamic indexing for these two kinds.
        let is_later_kind = kind
            .image()
            .is_some_and(|image| image.dim == Dim::Buffer || matches!(image.usage, ImageUse::InputAttachment { .. }));
        match self.dice.below(3) {
            0 if varies => (Some(self.index(length, unchecked)), flags | Flags::NON_UNIFORM),
            1 if varies || self.host.has(Feature::DynamicIndexing) && !is_later_kind => {
                (Some(self.uniform_index(length, unchecked)), flags)
            }
            _ => {
                let element = if unchecked { self.dice.below(length) } else { self.dice.amount(length) };
                (Some(self.build().word(element)), flags)
            }
        }
    }

    /// Adds the contents of every buffer and of the push constants to the inputs, once their sizes are final.
    pub(super) fn supply_buffers(&mut self) {
        let variables = &self.program.variables;
        for (var, variable) in variables.iter().filter(|(_, variable)| variable.alias_of.is_none()) {
            let address = variable.kind.is_addressed().then(|| self.address_of(var));
            let name = if address.is_some() { format!("pointee{}", var.0) } else { variables.label(var) };
            let inputs = &mut self.setting.inputs;
            let (buffer, may_be_longer) = match variable.kind {
                VariableKind::Uniform(buffer) => (buffer, false),
                VariableKind::Storage(buffer) => (buffer, true),
                VariableKind::PushConstants { end, .. } => {
                    let missing = (end / 4).saturating_sub(inputs.push_constants.0.len() as u32);
                    inputs.push_constants.0.extend(self.dice.words(missing, None).0);
                    continue;
                }
                _ => continue,
            };
            for element in 0..length(buffer.descriptor.count) {
                let count = buffer.size / 4 + if may_be_longer { self.dice.pick(&[0, 0, 1, 2, 5]) } else { 0 };
                let words = if self.resources.zeroed.contains(&var) {
                    Words(vec![0; count as usize])
                } else {
                    let scalar = self.dice.maybe(30, &[Scalar::I32, Scalar::F32]);
                    self.dice.words(count, scalar)
                };
                inputs.buffers.push(BufferInput {
                    stage: self.program.stage,
                    name: name.clone(),
                    element,
                    address,
                    words,
                });
            }
        }
    }
}
