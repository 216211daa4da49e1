//! What the instructions of a program do to each variable.

use super::narrow::NarrowUse;
use crate::ir::{
    Access, AccessForm, Arena, Attribute, BuiltIn, Form, Function, Handle, ImageForm, Mapping, Op, Program, Role,
    Scalar, Scope, Traits, Value, Var, VariableKind,
};

/// A set of an attribute's scalars, of which there are at most four for each location.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scalars([u64; 8]);

impl Scalars {
    /// What stands for the word at a byte offset. Words that are far apart share one.
    pub fn of_word(offset: u32) -> u32 {
        offset / 4 % 512
    }

    pub fn has(&self, scalar: u32) -> bool {
        self.0.get(scalar as usize / 64).is_some_and(|word| word >> (scalar % 64) & 1 != 0)
    }

    pub fn is_empty(&self) -> bool {
        self.0 == [0; 8]
    }

    /// A bit for each of `count` scalars from `start`, which are at most four.
    pub fn run(&self, start: u32, count: u32) -> u32 {
        let word = |index: usize| u128::from(self.0.get(index).copied().unwrap_or(0));
        let pair = word(start as usize / 64) | word(start as usize / 64 + 1) << 64;
        (pair >> (start % 64)) as u32 & ((1 << count) - 1)
    }

    /// In rising order.
    pub fn iter(self) -> impl Iterator<Item = u32> {
        let end = self.0.iter().rposition(|&word| word != 0);
        let end = end.map_or(0, |last| 64 * (last as u32 + 1) - self.0[last].leading_zeros());
        (0..end).filter(move |&scalar| self.has(scalar))
    }

    #[inline(always)]
    fn add(&mut self, start: u32, lanes: u32) {
        let (word, bit, run) = (start as usize / 64, start % 64, (1 << lanes) - 1);
        self.0[word] |= run << bit;
        if bit + lanes > 64 {
            self.0[word + 1] |= run >> (64 - bit);
        }
    }
}

/// Each place at which an access to `lanes` scalars can start, in the order of its index.
pub fn starts(access: Access, lanes: u32, extent: u32) -> impl DoubleEndedIterator<Item = u32> + ExactSizeIterator {
    let end = if access.stride == 0 { access.offset + 1 } else { extent + 1 - lanes };
    (access.offset..end).step_by(usize::from(access.stride).max(1))
}

#[derive(Clone, Copy, Debug, Default)]
pub struct VariableUse {
    /// Any instruction names it, if only for its size.
    pub named: bool,
    pub read: bool,
    pub written: bool,
    pub named_outside_main: bool,
    /// Another declaration of it is in use. All else that is said of a buffer covers those too.
    pub has_aliases: bool,
    /// A bit for the lanes of each access to a vector, and bit 0 for one that is not at a multiple of its lanes. It matters
    /// for arrays, and pipeline state can make one of an output.
    vectors: u8,
    /// For attributes, as is `scalars_written`. For a uniform buffer: the words at fixed places, by [`Scalars::of_word`].
    pub scalars_read: Scalars,
    pub scalars_written: Scalars,
    /// For a uniform buffer: the greatest offset at which an access may start.
    pub last_offset: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Usage {
    variables: Arena<Var, VariableUse>,
    /// A bit for each stream that a vertex or the end of a primitive goes to.
    pub streams: u8,
    pub ends_primitives: bool,
    /// An instruction writes a storage buffer or an image.
    pub writes_memory: bool,
    pub writes_by_address: bool,
    /// It has a subgroup operation, waits for a subgroup, or reads a built-in about one.
    pub uses_subgroups: bool,
    narrow: NarrowUse,
}

impl Usage {
    pub fn of(program: &Program) -> Self {
        let variables = Arena::filled(program.variables.len(), VariableUse::default());
        let mut usage = Self { variables, narrow: NarrowUse::of(program), ..Self::default() };
        for (handle, func) in program.functions.iter() {
            for block in func.blocks.items() {
                block.body.iter().for_each(|&value| usage.add(program, func, value, handle != Program::MAIN));
            }
        }
        usage
    }

    /// Takes in the variables and instructions that are new since the functions had these counts of values.
    pub fn add_new(&mut self, program: &Program, value_counts: &[usize]) {
        while self.variables.len() < program.variables.len() {
            self.variables.push(VariableUse::default());
        }
        self.narrow = NarrowUse::of(program);
        for ((handle, func), &first) in program.functions.iter().zip(value_counts) {
            (first..func.value_count())
                .for_each(|new| self.add(program, func, Value::new(new), handle != Program::MAIN));
        }
    }

    /// For a variable whose accesses have all gone.
    pub fn forget(&mut self, var: Var) {
        self.variables[var] = VariableUse::default();
    }

    /// A variable that was declared later is unused.
    #[inline]
    pub fn var(&self, var: Var) -> &VariableUse {
        const NONE: Scalars = Scalars([0; 8]);
        self.variables.get(var).unwrap_or(&VariableUse {
            named: false,
            read: false,
            written: false,
            named_outside_main: false,
            has_aliases: false,
            vectors: 0,
            scalars_read: NONE,
            scalars_written: NONE,
            last_offset: 0,
        })
    }

    /// Whether the module needs the arithmetic of a scalar of 8 or 16 bits.
    #[inline]
    pub fn computes_with(&self, scalar: Scalar) -> bool {
        self.narrow.computes_with(scalar)
    }

    /// Whether it has values of a scalar of 8 or 16 bits, but only loads, stores and converts them.
    #[inline]
    pub fn only_stores(&self, scalar: Scalar) -> bool {
        self.narrow.only_stores(scalar)
    }

    /// Whether the module declares an output. A generic one is part of the interface even if nothing writes it.
    pub fn declares(&self, var: Var, output: &Attribute) -> bool {
        self.var(var).named || output.capture.is_some() || matches!(output.role, Role::Generic(_))
    }

    #[inline(always)]
    fn add(&mut self, program: &Program, func: &Function, value: Value, outside_main: bool) {
        let inst = func.inst(value);
        match inst.op.row().form {
            Form::Access(form) => {
                let (access, writes) = (inst.access(), inst.op.is(Traits::EFFECT));
                let only_looks = matches!(form, AccessForm::Size | AccessForm::Length);
                let reads = !only_looks && !matches!(form, AccessForm::Store | AccessForm::AtomicStore);
                let variable = &program.variables[access.var];
                if let Some(principal) = variable.alias_of {
                    self.variables[principal].note(reads, writes, outside_main).has_aliases = true;
                }
                let (entry, lanes) =
                    (self.variables[access.var].note(reads, writes, outside_main), func.accessed_type(value).lanes());
                if lanes > 1 {
                    let is_aligned =
                        access.offset.is_multiple_of(lanes) && u32::from(access.stride).is_multiple_of(lanes);
                    entry.vectors |= 1 << lanes | u8::from(!is_aligned);
                }
                match &variable.kind {
                    VariableKind::Input(attribute) | VariableKind::Output(attribute) => {
                        let scalars = if writes { &mut entry.scalars_written } else { &mut entry.scalars_read };
                        if access.stride == 0 {
                            scalars.add(access.offset, lanes);
                        } else {
                            let mut starts = starts(access, lanes, attribute.shape.scalars());
                            match func.bits(func.args_of(inst)[0]).filter(|&index| index < starts.len() as u64) {
                                Some(index) => {
                                    starts.nth(index as usize).into_iter().for_each(|at| scalars.add(at, lanes))
                                }
                                None => starts.for_each(|at| scalars.add(at, lanes)),
                            }
                        }
                        self.uses_subgroups |=
                            matches!(attribute.role, Role::BuiltIn(builtin) if is_about_subgroups(builtin));
                    }
                    VariableKind::Uniform(_) if access.stride == 0 => {
                        entry.scalars_read.add(Scalars::of_word(access.offset), 1);
                        entry.last_offset = entry.last_offset.max(access.offset);
                    }
                    VariableKind::Uniform(_) => entry.last_offset = u32::MAX,
                    kind @ VariableKind::Storage(_) if writes => {
                        self.writes_memory = true;
                        self.writes_by_address |= kind.is_addressed();
                    }
                    _ => {}
                }
            }
            Form::Image(form) => {
                let access = inst.image_access();
                if let Some(sampler) = access.sampler {
                    self.variables[sampler].named = true;
                }
                let reads =
                    !matches!(form, ImageForm::Store | ImageForm::AtomicStore | ImageForm::Size | ImageForm::Samples);
                self.writes_memory |= inst.op.is(Traits::EFFECT);
                self.variables[access.image].note(reads, inst.op.is(Traits::EFFECT), outside_main);
            }
            Form::Stream => {
                self.streams |= 1 << inst.imm;
                self.ends_primitives |= inst.op == Op::EndPrimitive;
            }
            Form::Barrier => {
                self.uses_subgroups |= inst.op == Op::Barrier && inst.barrier().execution == Scope::Subgroup
            }
            _ => self.uses_subgroups |= matches!(inst.op.row().spirv, Mapping::Subgroup(..)),
        }
    }
}

fn is_about_subgroups(builtin: BuiltIn) -> bool {
    (BuiltIn::NumSubgroups..=BuiltIn::SubgroupLtMask).contains(&builtin)
}

impl VariableUse {
    /// The lanes of all its accesses to vectors, if those are alike and none straddles two such vectors.
    #[inline]
    pub fn vector_lanes(&self) -> Option<u32> {
        (self.vectors.is_power_of_two() && self.vectors != 1).then(|| self.vectors.ilog2())
    }

    #[inline(always)]
    fn note(&mut self, reads: bool, writes: bool, outside_main: bool) -> &mut Self {
        self.named = true;
        self.read |= reads;
        self.written |= writes;
        self.named_outside_main |= outside_main;
        self
    }
}
