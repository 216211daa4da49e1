//! What the instructions of a program do to each variable.

use crate::ir::{
    Access, AccessForm, Arena, Attribute, Form, Function, ImageForm, Op, Program, Role, Traits, Value, Var,
    VariableKind,
};

/// A set of an attribute's scalars, of which there are at most four for each location.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scalars([u64; 8]);

impl Scalars {
    pub fn has(&self, scalar: u32) -> bool {
        self.0.get(scalar as usize / 64).is_some_and(|word| word >> (scalar % 64) & 1 != 0)
    }

    /// In rising order.
    pub fn iter(self) -> impl Iterator<Item = u32> {
        (0..).zip(self.0).flat_map(|(index, word)| {
            let rest = std::iter::successors(Some(word), |bits| Some(bits & bits.wrapping_sub(1)));
            rest.take_while(|&bits| bits != 0).map(move |bits| index * 64 + bits.trailing_zeros())
        })
    }

    fn add_access(&mut self, access: Access, lanes: u32, extent: u32) {
        for scalar in starts(access, lanes, extent).flat_map(|start| start..start + lanes) {
            self.0[scalar as usize / 64] |= 1 << (scalar % 64);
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
            for value in func.instructions() {
                usage.add(program, func, value, handle != Program::MAIN);
            }
        }
        usage
    }

    /// A variable that was declared later is unused.
    pub fn var(&self, var: Var) -> VariableUse {
        self.variables.get(var).copied().unwrap_or_default()
    }

    /// Whether the module declares an output. A generic one is part of the interface even if nothing writes it.
    pub fn declares(&self, var: Var, output: &Attribute) -> bool {
        self.var(var).named || output.capture.is_some() || matches!(output.role, Role::Generic(_))
    }

    fn add(&mut self, program: &Program, func: &Function, value: Value, outside_main: bool) {
        let inst = func.inst(value);
        let writes = inst.op.is(Traits::EFFECT);
        let (var, reads) = match inst.op.row().form {
            Form::Access(form) => (inst.access().var, !matches!(form, AccessForm::Store | AccessForm::Size)),
            Form::Image(form) => {
                if let Some(sampler) = inst.image_access().sampler {
                    self.variables[sampler].named = true;
                }
                let reads = !matches!(form, ImageForm::Store | ImageForm::Size | ImageForm::Samples);
                (inst.image_access().image, reads)
            }
            Form::Stream => {
                self.streams |= 1 << inst.imm;
                self.ends_primitives |= inst.op == Op::EndPrimitive;
                return;
            }
            _ => return,
        };
        let entry = &mut self.variables[var];
        entry.named = true;
        entry.read |= reads;
        entry.written |= writes;
        entry.named_outside_main |= outside_main;
        if let kind @ (VariableKind::Input(_) | VariableKind::Output(_)) = &program.variables[var].kind {
            let scalars = if writes { &mut entry.scalars_written } else { &mut entry.scalars_read };
            scalars.add_access(inst.access(), func.accessed_type(value).lanes(), kind.extent());
        }
    }
}
