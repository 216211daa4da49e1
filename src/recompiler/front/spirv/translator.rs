//! The state of a translation, and what each id stands for.

use super::Options;
use super::call::Calls;
use super::control::Graph;
use super::decoration::DecorationTable;
use super::error::{Error, ErrorKind, Result, ensure, malformed};
use super::id_map::{IdMap, IdRange, defined_twice};
use super::limits::Budget;
use super::module::Declarations;
use super::pointer::Pointer;
use super::reader::Instruction;
use super::register::Registers;
use super::types::{Ty, Types};
use super::variable::Roots;
use super::variable_pointer::Targets;
use crate::ir::{Block, Builder, Flags, Function, Op, Program, Scalar, Spec, Stage, Type, Value, Values, each_lane};
use smallvec::{SmallVec, smallvec};

/// An id that has a type.
#[derive(Clone, Copy)]
pub(super) struct Object {
    pub ty: Ty,
    pub meaning: Meaning,
}

#[derive(Clone, Copy)]
pub(super) enum Meaning {
    Leaf(Value),
    /// The leaves from this position on in [`Scope::leaves`].
    Aggregate(u32),
    Matrix(Value),
    /// A large aggregate, which is still in the memory that this one of [`Scope::pointers`] leads to. Unless that is
    /// stable, it only stays there until the id's last use.
    Stored {
        pointer: u32,
        is_stable: bool,
    },
    /// A null or undefined value. It may be huge, and only ever initialise a variable, so it has no leaves yet.
    Zero,
    /// The `OpVariable` at this offset.
    Variable(u32),
    /// A local, by its position in [`Registers`].
    Register(u32),
    /// A pointer into a register.
    Lane {
        register: u32,
        lane: u32,
    },
    /// A pointer that is only read through, to a value that the caller has passed.
    Copied(Value),
    /// A position in [`Scope::pointers`]. An image or a sampler is the pointer that it was loaded through.
    Pointer(u32),
    /// The result of `OpSampledImage`.
    Sampled {
        image: u32,
        sampler: u32,
    },
    /// The `OpImageTexelPointer` at this offset.
    Texel(u32),
}

/// The ids of one function, or those outside all functions.
pub(super) struct Scope {
    pub func: Function,
    pub objects: IdMap<Object>,
    pub leaves: Vec<Value>,
    pub pointers: Vec<Pointer>,
}

impl Scope {
    fn new(range: IdRange, func: Function, pointers: usize) -> Self {
        Self { func, objects: IdMap::new(range), leaves: Vec::new(), pointers: Vec::with_capacity(pointers) }
    }

    /// Forgets all ids, and gives the function.
    pub fn finish(&mut self) -> Function {
        self.objects.clear();
        self.leaves.clear();
        self.pointers.clear();
        std::mem::replace(&mut self.func, Function::placeholder())
    }

    /// Makes a constant of `source` one of this scope. A specialised one is an instruction, which goes in the entry.
    fn copy_constant(&mut self, source: &Function, constant: Value) -> Value {
        let inst = source.inst(constant);
        if let Some(bits) = source.bits(constant) {
            return self.func.constant(inst.ty, bits);
        }
        let args = source.args(constant);
        let lanes = each_lane(args.len() as u32, |lane| self.copy_constant(source, args[lane as usize]));
        let mut b = Builder::new(&mut self.func, Function::ENTRY);
        if inst.op == Op::Specialised { b.push(inst.op, inst.ty, inst.imm, &[]) } else { b.construct(&lanes) }
    }
}

pub(super) struct Translator<'a> {
    pub words: &'a [u32],
    pub options: &'a Options,
    pub budget: Budget,
    pub program: Program,
    pub declarations: Declarations<'a>,
    pub decorations: DecorationTable,
    pub types: Types,
    pub roots: Roots,
    pub registers: Registers,
    pub calls: Calls,
    pub graph: Graph<'a>,
    pub targets: Targets,
    /// For each id, the offset of the last instruction that may name it. Empty until a large aggregate is loaded.
    pub last_mentions: Vec<u32>,
    /// Constants and variables. They are read as the body of a function of their own, so that specialisation constants
    /// share the translation of instructions, and each function copies the constants that it uses.
    pub globals: Scope,
    pub scope: Scope,
    pub block: Block,
    /// For all that the current instruction becomes.
    pub flags: Flags,
}

impl<'a> Translator<'a> {
    pub fn new(words: &'a [u32], options: &'a Options, range: IdRange) -> Self {
        Self {
            words,
            options,
            budget: Budget::new(words.len()),
            program: Program::without_functions(Stage::Vertex),
            declarations: Declarations::new(range),
            decorations: DecorationTable::new(range),
            types: Types::new(range),
            roots: Roots::new(range),
            registers: Registers::default(),
            calls: Calls::default(),
            graph: Graph::new(range),
            targets: Targets::default(),
            last_mentions: Vec::new(),
            // The two swap once the declarations are read.
            globals: Scope::new(range, Function::placeholder(), 12),
            scope: Scope::new(range, Function::with_capacity(Type::VOID, 24 + (words.len() / 64).min(1 << 12)), 0),
            block: Function::ENTRY,
            flags: Flags::UNCHECKED,
        }
    }

    /// A failure is put down to a capability that is not translated, since that names what a user has to do without.
    pub fn run(&mut self) -> Result<()> {
        self.translate_module().map_err(|error| match self.declarations.untranslated {
            Some((capability, offset))
                if !matches!(error.kind(), ErrorKind::EntryPoint(_) | ErrorKind::Specialisation { .. }) =>
            {
                Error::from(ErrorKind::Capability(capability)).at(offset)
            }
            _ => error,
        })
    }

    fn translate_module(&mut self) -> Result<()> {
        let entry = self.read_module()?;
        std::mem::swap(&mut self.globals, &mut self.scope);
        self.start_function(entry.function).map_err(|error| error.at(entry.offset))?;
        self.read_modes(&entry)?;
        self.translate_functions(&entry)?;
        self.finish_aliases();
        Ok(())
    }

    pub fn builder(&mut self) -> Builder<'_> {
        Builder { func: &mut self.scope.func, block: self.block, flags: self.flags }
    }

    pub fn ty(&self, value: Value) -> Type {
        self.scope.func.ty(value)
    }

    /// The scalar or vector type of an instruction's result.
    pub fn result_type(&self, inst: &Instruction) -> Result<Type> {
        self.types.leaf(inst.word(0)?)
    }

    #[inline(always)]
    pub fn object(&mut self, id: u32) -> Result<Object> {
        match self.scope.objects.get(id) {
            Some(&object) => Ok(object),
            None => self.import(id),
        }
    }

    #[inline(never)]
    fn import(&mut self, id: u32) -> Result<Object> {
        let global = self.globals.objects.get(id).copied();
        let Object { ty, meaning } = global.ok_or_else(|| malformed!("%{id} is not a value that is defined here"))?;
        let meaning = match meaning {
            Meaning::Leaf(constant) => Meaning::Leaf(self.scope.copy_constant(&self.globals.func, constant)),
            Meaning::Aggregate(first) => {
                let (start, count) = (self.scope.leaves.len(), self.types.leaf_count(ty)?);
                self.budget.spend(count)?;
                for &constant in &self.globals.leaves[first as usize..][..count] {
                    let copy = self.scope.copy_constant(&self.globals.func, constant);
                    self.scope.leaves.push(copy);
                }
                Meaning::Aggregate(start as u32)
            }
            other => other,
        };
        self.scope.objects.define(id, Object { ty, meaning }).map(|()| Object { ty, meaning })
    }

    /// A scalar or a vector.
    #[inline]
    pub fn value(&mut self, id: u32) -> Result<Value> {
        match self.object(id)?.meaning {
            Meaning::Leaf(value) => Ok(value),
            _ => self.pointer_as_value(id),
        }
    }

    pub fn values(&mut self, ids: &[u32]) -> Result<Values> {
        match *ids {
            [x] => Ok(smallvec![self.value(x)?]),
            [x, y] => Ok(smallvec![self.value(x)?, self.value(y)?]),
            _ => {
                let mut values = Values::new();
                ids.iter().try_for_each(|&id| self.value(id).map(|value| values.push(value)))?;
                Ok(values)
            }
        }
    }

    pub fn value_of_type(&mut self, id: u32, expected: Type) -> Result<Value> {
        let value = self.value(id)?;
        ensure!(self.ty(value) == expected, "%{id} is {}, not {expected}", self.ty(value));
        Ok(value)
    }

    /// An integer scalar of any width, as an `i32`. A constant stays one.
    pub fn index(&mut self, id: u32) -> Result<Value> {
        let value = self.value(id)?;
        let ty = self.ty(value);
        ensure!(ty.scalar().is_int() && !ty.is_vector(), "%{id} is {ty}, not an integer");
        Ok(self.resize(value, Scalar::I32, false))
    }

    /// As [`Builder::resize`], but a constant stays one.
    pub fn resize(&mut self, value: Value, scalar: Scalar, signed: bool) -> Value {
        let ty = self.ty(value);
        if ty.scalar() == scalar {
            return value;
        }
        match self.scope.func.lane_bits(value) {
            Some(bits) => {
                let bits = bits.map(|bits| if signed { ty.scalar().signed(bits) as u64 } else { bits });
                self.scope.func.constant_of_lanes(ty.with_scalar(scalar), &bits)
            }
            None => self.builder().resize(value, scalar, signed),
        }
    }

    /// The value of an integer constant, which is used as `purpose`.
    pub fn constant_word(&mut self, id: u32, purpose: &'static str) -> Result<u32> {
        let value = self.value(id)?;
        self.refuse_specialised(self.spec_of(value), purpose)?;
        let bits = self.scope.func.bits(value).filter(|_| self.ty(value).scalar().is_int());
        bits.and_then(|bits| bits.try_into().ok()).ok_or_else(|| malformed!("%{id} is not a 32-bit integer constant"))
    }

    /// For an error about a size, which may be the fault of the options and not of the module.
    pub fn with_given_constants(&self) -> &'static str {
        let has_values = self.options.freeze_defaults || !self.options.specialisation.is_empty();
        if has_values { ", with the values that the specialisation constants were given" } else { "" }
    }

    /// The specialisation constant that a scalar is.
    pub fn spec_of(&self, value: Value) -> Option<Spec> {
        Some(self.scope.func.inst(value)).filter(|inst| inst.op == Op::Specialised).map(|inst| inst.spec())
    }

    #[inline]
    pub fn refuse_specialised(&self, spec: Option<Spec>, purpose: &'static str) -> Result<()> {
        let Some(spec) = spec else { return Ok(()) };
        Err(ErrorKind::Specialisation { constant: self.program.spec_constants.describe(spec), purpose }.into())
    }

    /// How many leaves a value of `ty` has, if they can be counted.
    #[inline]
    pub fn leaf_count(&self, ty: Ty) -> Result<usize> {
        self.refuse_specialised(self.types[ty].specialised, "the length of an array that is handled as a value")?;
        self.types.leaf_count(ty)
    }

    pub fn leaf_types(&mut self, ty: Ty) -> Result<SmallVec<[Type; 16]>> {
        self.leaf_count(ty)?;
        self.types.leaf_types(ty, &mut self.budget)
    }

    /// `count` leaves of a value, from the one at `first`, which its type says are there.
    pub fn leaf_range(&mut self, object: Object, first: usize, count: usize) -> Result<Values> {
        self.budget.spend(count / 4)?;
        match object.meaning {
            Meaning::Leaf(value) => Ok(smallvec![value]),
            Meaning::Aggregate(start) => Ok(self.scope.leaves[start as usize + first..][..count].into()),
            Meaning::Matrix(matrix) => {
                Ok((first..first + count).map(|nth| self.builder().column(matrix, nth as u32)).collect())
            }
            Meaning::Stored { pointer, .. } => {
                let leaves = self.load(self.scope.pointers[pointer as usize])?;
                leaves
                    .get(first..first + count)
                    .map(Values::from)
                    .ok_or_else(|| malformed!("the copy has another type"))
            }
            Meaning::Zero => {
                let types = self.types.leaf_types(object.ty, &mut self.budget)?;
                Ok(types[first..][..count].iter().map(|&ty| self.scope.func.constant(ty, 0)).collect())
            }
            _ => Err(malformed!("a pointer or an image is used as data")),
        }
    }

    pub fn leaves(&mut self, object: Object) -> Result<Values> {
        self.leaf_range(object, 0, self.leaf_count(object.ty)?)
    }

    pub fn leaves_of_type(&mut self, id: u32, expected: Ty) -> Result<Values> {
        let object = self.object(id)?;
        ensure!(self.types.agree(object.ty, expected), "%{id} has the wrong type");
        if self.types[expected].leaf.is_some() { Ok(smallvec![self.value(id)?]) } else { self.leaves(object) }
    }

    #[inline]
    pub fn define(&mut self, id: u32, ty: Ty, meaning: Meaning) -> Result<()> {
        if self.globals.objects.get(id).is_some() {
            return Err(defined_twice(id));
        }
        self.scope.objects.define(id, Object { ty, meaning })
    }

    pub fn define_leaves(&mut self, id: u32, ty: Ty, leaves: &[Value]) -> Result<()> {
        if let [leaf] = *leaves
            && self.types[ty].leaf == Some(self.ty(leaf))
        {
            return self.define(id, ty, Meaning::Leaf(leaf));
        }
        ensure!(leaves.len() == self.leaf_count(ty)?, "%{id} does not fit its type");
        let Some(expected) = self.types[ty].leaf else {
            let start = self.scope.leaves.len() as u32;
            self.scope.leaves.extend_from_slice(leaves);
            return self.define(id, ty, Meaning::Aggregate(start));
        };
        Err(malformed!("%{id} is declared as {expected}, but is {}", self.ty(leaves[0])))
    }

    /// Defines the result of an instruction.
    pub fn finish(&mut self, inst: &Instruction, leaves: &[Value]) -> Result<()> {
        let [ty, id] = inst.words()?;
        self.define_leaves(id, self.types.get(ty)?, leaves)
    }

    /// As [`Translator::finish`], for a matrix or a pair, whose leaves may not have the declared types.
    pub fn finish_checked(&mut self, inst: &Instruction, leaves: &[Value]) -> Result<()> {
        let [ty, id] = inst.words()?;
        let expected = self.leaf_types(self.types.get(ty)?)?;
        ensure!(leaves.iter().map(|&leaf| self.ty(leaf)).eq(expected), "%{id} does not fit its type");
        self.finish(inst, leaves)
    }
}
