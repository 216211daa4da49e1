//! What the instructions of a program do to each variable.

use crate::ir::{
    Access, AccessForm, Arena, Attribute, Form, Function, Handle, ImageForm, Op, Program, Role, Traits, Value, Var,
};

/// A set of an attribute's scalars, of which there are at most four for each location.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scalars([u64; 8]);

impl Scalars {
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
    /// For attributes, as is `scalars_written`.
    pub scalars_read: Scalars,
    pub scalars_written: Scalars,
}

#[derive(Clone, Debug, Default)]
pub struct Usage {
    variables: Arena<Var, VariableUse>,
    /// A bit for each stream that a vertex or the end of a primitive goes to.
    pub streams: u8,
    pub ends_primitives: bool,
}

impl Usage {
    pub fn of(program: &Program) -> Self {
        let variables = Arena::filled(program.variables.len(), VariableUse::default());
        let mut usage = Self { variables, ..Self::default() };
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
            scalars_read: NONE,
            scalars_written: NONE,
        })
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
                let reads = !matches!(form, AccessForm::Store | AccessForm::Size);
                let entry = self.variables[access.var].note(reads, writes, outside_main);
                if let Some(attribute) = program.variables[access.var].kind.attribute() {
                    let scalars = if writes { &mut entry.scalars_written } else { &mut entry.scalars_read };
                    let lanes = func.accessed_type(value).lanes();
                    match access.stride {
                        0 => scalars.add(access.offset, lanes),
                        _ => starts(access, lanes, attribute.shape.scalars()).for_each(|at| scalars.add(at, lanes)),
                    }
                }
            }
            Form::Image(form) => {
                let access = inst.image_access();
                if let Some(sampler) = access.sampler {
                    self.variables[sampler].named = true;
                }
                let reads = !matches!(form, ImageForm::Store | ImageForm::Size | ImageForm::Samples);
                self.variables[access.image].note(reads, inst.op.is(Traits::EFFECT), outside_main);
            }
            Form::Stream => {
                self.streams |= 1 << inst.imm;
                self.ends_primitives |= inst.op == Op::EndPrimitive;
            }
            _ => {}
        }
    }
}

impl VariableUse {
    #[inline(always)]
    fn note(&mut self, reads: bool, writes: bool, outside_main: bool) -> &mut Self {
        self.named = true;
        self.read |= reads;
        self.written |= writes;
        self.named_outside_main |= outside_main;
        self
    }
}
