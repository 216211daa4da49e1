//! Structured IR to SPIR-V words.
//!
//! Each section of the module has a buffer of its own, so types, constants, variables and capabilities are declared at
//! the moment an instruction first needs them, and nothing that only dead code touched is declared at all. The buffers
//! and tables are reused, so warm [`Buffers`] allocate nothing.

mod atomics;
mod attributes;
mod buffers;
mod capabilities;
mod functions;
mod images;
mod instructions;
mod interface_blocks;
mod layouts;
mod locals;
mod memory;
mod module;
mod section;
mod signed;
mod spec_constants;
mod subgroups;
mod types;

use crate::Error;
use crate::ir::{Arena, Binding, FloatControls, Layout, Program, Var};
use crate::passes::Usage;
use crate::target::{Feature, OutputLayout, Profile, SpirvVersion};
use section::{Operands, Section};

/// A SPIR-V id. 0 stands for "not declared yet".
type Id = u32;

/// What emission reuses.
#[derive(Default)]
pub(crate) struct Buffers {
    bound: Id,
    needs: capabilities::Needs,
    modes: Section,
    decorations: Section,
    /// Types, constants and global variables.
    globals: Section,
    /// The entry point's variables, which go at `locals_at` in `code`.
    locals: Section,
    locals_at: usize,
    code: Section,
    interface: Vec<Id>,
    types: types::Tables,
    variables: Arena<Var, memory::Declared>,
    layouts: Arena<Layout, layouts::Declared>,
    spec_constants: spec_constants::Tables,
    /// The indices that lead from each interface block to its members.
    member_paths: Vec<u32>,
    vertex_blocks: [attributes::VertexBlock; 2],
    function: functions::Tables,
    shared_values: memory::SharedValues,
}

/// All that decides a module.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub program: &'a Program,
    pub usage: &'a Usage,
    pub profile: &'a Profile,
    /// The descriptors to declare, in the order of their variables.
    pub descriptors: &'a [(Var, Binding)],
    /// Gives the lengths of the distances that `gl_in` has but the program does not read.
    pub previous_stage: Option<&'a OutputLayout>,
}

/// An emitter at work on one module.
struct Writer<'a> {
    e: &'a mut Buffers,
    program: &'a Program,
    usage: &'a Usage,
    profile: &'a Profile,
    descriptors: &'a [(Var, Binding)],
    previous_stage: Option<&'a OutputLayout>,
}

impl Buffers {
    /// Replaces `words` with the module, and gives the float modes that it declares.
    pub(crate) fn emit(&mut self, source: Source, words: &mut Vec<u32>) -> Result<FloatControls, Error> {
        let Source { program, usage, profile, descriptors, previous_stage } = source;
        // The functions take the first ids, so that a call can name one that is yet to come.
        self.bound = 1 + program.functions.len() as Id;
        self.needs.clear();
        for section in [&mut self.modes, &mut self.decorations, &mut self.globals, &mut self.locals, &mut self.code] {
            section.clear();
        }
        self.interface.clear();
        self.types.reset(program);
        self.variables.refill(program.variables.len(), memory::Declared::default());
        self.layouts.refill(program.layouts.len(), layouts::Declared::default());
        self.spec_constants.reset(program);
        self.member_paths.clear();
        self.shared_values.reset();
        self.vertex_blocks = Default::default();
        Writer { e: self, program, usage, profile, descriptors, previous_stage }.module(words)
    }
}

impl Writer<'_> {
    #[inline]
    fn id(&mut self) -> Id {
        self.e.bound += 1;
        self.e.bound - 1
    }

    /// Writes an instruction of a function that has a result.
    #[inline(always)]
    fn value(&mut self, op: spirv::Op, ty: Id, operands: &(impl Operands + ?Sized)) -> Id {
        let id = self.id();
        self.e.code.put_parts(op, &[ty, id], operands);
        id
    }

    #[inline]
    fn decorate(&mut self, target: Id, decoration: spirv::Decoration, operands: &(impl Operands + ?Sized)) {
        self.e.decorations.put_parts(spirv::Op::Decorate, &[target, decoration as u32], operands);
    }

    fn decorate_member(
        &mut self,
        ty: Id,
        member: u32,
        decoration: spirv::Decoration,
        operands: &(impl Operands + ?Sized),
    ) {
        self.e.decorations.put_parts(spirv::Op::MemberDecorate, &[ty, member, decoration as u32], operands);
    }

    /// Whether the module has Vulkan's memory model.
    fn has_memory_model(&self) -> bool {
        self.program.modes.vulkan_memory_model
            && self.profile.has(Feature::VulkanMemoryModel)
            && self.is_at_least(SpirvVersion::V1_3)
    }

    fn is_at_least(&self, version: SpirvVersion) -> bool {
        self.profile.spirv_version >= version
    }
}
