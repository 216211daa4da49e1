//! Structured IR to SPIR-V words.
//!
//! Each section of the module has a buffer of its own, so types, constants, variables and capabilities are declared at
//! the moment an instruction first needs them, and nothing that only dead code touched is declared at all. The buffers
//! and tables are reused, so warm [`Buffers`] allocate nothing.

mod attributes;
mod buffers;
mod capabilities;
mod functions;
mod images;
mod instructions;
mod memory;
mod module;
mod section;
mod types;

use crate::Error;
use crate::ir::{Arena, Binding, FloatControls, Program, Var};
use crate::passes::Usage;
use crate::target::{OutputLayout, Profile};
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
    vertex_blocks: [attributes::VertexBlock; 2],
    function: functions::Tables,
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

    #[inline(always)]
    fn decorate_if(&mut self, applies: bool, target: Id, decoration: spirv::Decoration) {
        if applies {
            self.decorate(target, decoration, &[]);
        }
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

    fn is_at_least(&self, version: crate::target::SpirvVersion) -> bool {
        self.profile.spirv_version >= version
    }
}
