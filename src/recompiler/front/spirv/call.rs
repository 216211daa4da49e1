//! Functions and calls.
//!
//! The IR passes only scalars and vectors, so a function becomes one *instance* for each tuple of pointers and images
//! that it is called with. The dynamic indices in those become parameters, and so does a register that is only read.
//! Instances of a function share its variables.

use super::error::{Result, ensure, malformed, unsupported};
use super::module::{Code, EntryPoint, has_no_meaning};
use super::parameter::{ParameterSet, bit};
use super::pointer::{Handle, Pointer};
use super::reader::Instruction;
use super::translator::{Meaning, Object, Translator};
use super::types::{Kind, Reach, Ty};
use crate::ir::expand::flat_index;
use crate::ir::{Array, Func, Function, Handle as _, Inst, Op, Program, Type, Value, Values, Var, VariableKind};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::{FunctionControl, Op as Spv};
use std::rc::Rc;

/// Stands for the dynamic indices of a pointer while it is part of a key.
const BLANK: Value = Value(0);

struct Signature {
    result: Ty,
    /// Types and ids.
    params: SmallVec<[(Ty, u32); 8]>,
    entry: u32,
    /// The offset of the entry's label.
    code: usize,
}

/// A place in a local, for a value that no parameter or result can carry.
#[derive(Clone, Copy)]
struct Spill {
    ty: Type,
    var: Var,
    offset: u32,
}

/// What tells the instances apart.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    function: u32,
    handles: Vec<Handle>,
    /// The pointer parameters that get a value.
    copied: ParameterSet,
}

struct Instance {
    key: Key,
    result: Ty,
    params: Vec<Type>,
    spilled_params: Vec<Spill>,
    /// Empty unless the result is a small aggregate.
    spilled_result: Vec<Spill>,
    /// The locals that hold its large parameters, in order, and its result if that is large.
    large_params: Vec<Pointer>,
    large_result: Option<Pointer>,
}

#[derive(Default)]
pub(super) struct Calls {
    /// By [`Func`].
    instances: Vec<Rc<Instance>>,
    known: FxHashMap<Key, Func>,
    /// By the id of the function.
    read_only: FxHashMap<u32, ParameterSet>,
    current: usize,
    /// Caller, callee and the offset of the call, in the order of the callers.
    sites: Vec<(usize, usize, usize)>,
}

impl Translator<'_> {
    pub fn translate_functions(&mut self, entry: &EntryPoint) -> Result<()> {
        self.declare_main(entry).map_err(|error| error.at(entry.offset))?;
        while let Some(instance) = self.calls.instances.get(self.calls.current).cloned() {
            let code = self.code_of(instance.key.function)?;
            if !self.is_in_main() {
                self.start_function(instance.key.function)?;
            }
            self.translate_instance(&instance, entry).map_err(|error| error.at(code.offset as usize))?;
            self.calls.current += 1;
            self.program.functions.push(self.scope.finish());
        }
        self.calls.check_for_recursion()
    }

    /// Gives the scope an empty function, with room for this one.
    pub fn start_function(&mut self, function: u32) -> Result<()> {
        let code = self.code_of(function)?;
        self.budget.spend(code.words as usize / 16)?;
        // The passes go on to add to the entry point's values.
        let values = code.words as usize / if self.is_in_main() { 2 } else { 4 };
        self.scope.func = Function::with_capacity(Type::VOID, (values + 16).min(1 << 16));
        self.scope.func.blocks.reserve((code.blocks as usize).saturating_sub(1));
        Ok(())
    }

    fn declare_main(&mut self, entry: &EntryPoint) -> Result<()> {
        let signature = self.signature(entry.function)?;
        let is_void = self.types[signature.result].kind == Kind::Void;
        ensure!(signature.params.is_empty() && is_void, "the entry point takes or returns a value");
        self.instance(Key { function: entry.function, handles: Vec::new(), copied: 0 }, &signature, &[])?;
        self.declare_interface(entry.interface)
    }

    fn code_of(&self, function: u32) -> Result<Code> {
        let code = self.declarations.code.get(function).filter(|code| code.function == function);
        code.copied().ok_or_else(|| malformed!("%{function} is not a function"))
    }

    fn signature(&mut self, function: u32) -> Result<Signature> {
        let mut inst = Instruction::at(self.words, self.code_of(function)?.offset as usize)?;
        // Each of these is a hint or a promise.
        let harmless =
            FunctionControl::INLINE | FunctionControl::DONT_INLINE | FunctionControl::PURE | FunctionControl::CONST;
        let others = FunctionControl::from_bits_retain(inst.word(2)?) - harmless;
        if !others.is_empty() {
            return Err(unsupported!("function control {others:?}").at(inst.offset));
        }
        let (result, mut params) = (self.types.get(inst.word(0)?)?, SmallVec::new());
        loop {
            self.budget.spend(1)?;
            inst = Instruction::at(self.words, inst.end())?;
            match inst.op {
                Spv::FunctionParameter => params.push((self.types.get(inst.word(0)?)?, inst.word(1)?)),
                Spv::Label => return Ok(Signature { result, params, entry: inst.word(0)?, code: inst.offset }),
                op => ensure!(has_no_meaning(op) || op == Spv::ExtInst, "function %{function} has no body"),
            }
        }
    }

    fn instance(&mut self, key: Key, signature: &Signature, args: &[Value]) -> Result<Func> {
        if let Some(&func) = self.calls.known.get(&key) {
            return Ok(func);
        }
        /// What an instance costs beyond its instructions.
        const OVERHEAD: usize = 32;
        self.budget.spend(OVERHEAD)?;
        let mut params: Vec<Type> = args.iter().map(|&arg| self.ty(arg)).collect();
        let spilled_params = self.spill(&params.split_off(params.len().min(Inst::MAX_ARGS)))?;
        let (result, mut large_params) = (signature.result, Vec::new());
        for &(ty, _) in &signature.params {
            large_params.extend(self.is_bulk(ty).then(|| self.temporary(ty)).transpose()?);
        }
        let large_result = self.is_bulk(result).then(|| self.temporary(result)).transpose()?;
        let spilled_result =
            if self.types[result].kind == Kind::Void || self.types[result].leaf.is_some() || large_result.is_some() {
                Vec::new()
            } else {
                let types = self.leaf_types(result)?;
                self.spill(&types)?
            };
        let func = Func::new(self.calls.instances.len());
        let instance =
            Instance { key: key.clone(), result, params, spilled_params, spilled_result, large_params, large_result };
        self.calls.instances.push(Rc::new(instance));
        // To call the entry point is recursion, which shows in its next instance as well.
        if func != Program::MAIN {
            self.calls.known.insert(key, func);
        }
        Ok(func)
    }

    /// Makes room for values of these types, in one local for each scalar type.
    fn spill(&mut self, types: &[Type]) -> Result<Vec<Spill>> {
        if types.is_empty() {
            return Ok(Vec::new());
        }
        let mut locals = [None; 8];
        let mut place = |ty: Type| {
            let (var, used) = match &mut locals[ty.scalar() as usize] {
                Some(local) => local,
                vacant => {
                    let length = types.iter().filter(|other| other.scalar() == ty.scalar()).map(|ty| ty.lanes()).sum();
                    let array = Array::new(ty.scalar(), length);
                    vacant.insert((self.declare_variable(VariableKind::Local(array))?, 0))
                }
            };
            *used += ty.lanes();
            Ok(Spill { ty, var: *var, offset: *used - ty.lanes() })
        };
        types.iter().map(|&ty| place(ty)).collect()
    }

    fn store_spilled(&mut self, spills: &[Spill], values: &[Value]) {
        let mut b = self.builder();
        spills.iter().zip(values).for_each(|(spill, &value)| b.store_at(spill.var, spill.offset, value));
    }

    fn load_spilled(&mut self, spills: &[Spill]) -> Values {
        let mut b = self.builder();
        spills.iter().map(|spill| b.load_at(spill.ty, spill.var, spill.offset)).collect()
    }

    fn translate_instance(&mut self, instance: &Instance, entry: &EntryPoint) -> Result<()> {
        let signature = self.signature(instance.key.function)?;
        self.scope.func.result = self.types[instance.result].leaf.unwrap_or(Type::VOID);
        self.block = Function::ENTRY;
        let mut args: Values = instance.params.iter().map(|&ty| self.scope.func.add_param(self.block, ty)).collect();
        args.extend(self.load_spilled(&instance.spilled_params));
        self.budget.spend(args.len())?;
        // The callers made both lists from the same signature, so neither runs out.
        let (mut args, mut handles) = (args.into_iter(), instance.key.handles.iter());
        let mut large_params = instance.large_params.iter();
        for (position, (ty, id)) in signature.params.into_iter().enumerate() {
            if instance.key.copied & bit(position) != 0 {
                args.next().map_or(Ok(()), |value| self.define(id, ty, Meaning::Copied(value)))?;
            } else if self.is_bulk(ty) {
                large_params.next().map_or(Ok(()), |&local| self.define_in_memory(id, ty, local, true))?;
            } else if self.is_passed_as_data(ty) {
                let leaves: Values = args.by_ref().take(self.leaf_count(ty)?).collect();
                self.define_leaves(id, ty, &leaves)?;
            } else if let Some(mut handle) = handles.next().copied() {
                dynamic_indices(&mut handle).zip(args.by_ref()).for_each(|(index, arg)| *index = arg);
                self.flags.remove(crate::ir::Flags::NON_UNIFORM);
                self.qualify_parameter(id, &handle.0)?;
                let meaning = self.remember(handle);
                self.define(id, ty, meaning)?;
            }
        }
        if self.is_in_main() {
            self.initialise_globals(entry.interface)?;
        }
        self.translate_body(instance.key.function, signature.entry)
    }

    /// A variable pointer is passed as any other is, since it is mostly known where it leads.
    fn is_passed_as_data(&self, ty: Ty) -> bool {
        let info = &self.types[ty];
        info.is_data && !matches!(info.kind, Kind::Pointer { reach, .. } if reach != Reach::Address)
    }

    pub fn is_in_main(&self) -> bool {
        self.calls.current == Program::MAIN.index()
    }

    pub fn call(&mut self, inst: &Instruction) -> Result<()> {
        let [ty, _, function] = inst.words()?;
        let signature = self.signature(function)?;
        let &Signature { result, ref params, code, .. } = &signature;
        ensure!(self.types.agree(self.types.get(ty)?, result), "the call's type is not the function's");
        ensure!(params.len() == inst.rest(3).len(), "function %{function} takes {} arguments", params.len());
        let copied = self.parameters_to_copy(function, params, code, inst.rest(3))?;
        let (mut args, mut handles, mut large_args) = (Values::new(), Vec::new(), Vec::new());
        for (position, (&(ty, _), &id)) in params.iter().zip(inst.rest(3)).enumerate() {
            if self.is_bulk(ty) {
                large_args.push(id);
                continue;
            } else if self.is_passed_as_data(ty) {
                let leaves = self.leaves_of_type(id, ty)?;
                self.budget.spend(leaves.len())?;
                args.extend(leaves);
                continue;
            }
            let Object { ty: given, meaning } = self.object(id)?;
            let same_pointee = self.types.pointee(ty).is_some_and(|to| Some(to) == self.types.pointee(given));
            ensure!(ty == given || same_pointee, "%{id} has the wrong type");
            if copied & bit(position) != 0 {
                args.extend(self.load_register(meaning)?);
                continue;
            }
            let mut handle = self.handle(id)?;
            // Only an access can take several indices apart, so the buffer becomes plain words.
            if let Some(index) = handle.0.position.index.filter(|&index| self.scope.func.op(index) == Op::Position) {
                handle.0.position.index = Some(flat_index(&mut self.builder(), index));
                if handle.0.root != Pointer::ANY_ROOT {
                    let var = self.part_variable(handle.0.root, 0)?;
                    self.program.variables[var].layout = None;
                }
            }
            args.extend(dynamic_indices(&mut handle).map(|index| std::mem::replace(index, BLANK)));
            handles.push(handle);
        }
        let func = self.instance(Key { function, handles, copied }, &signature, &args)?;
        self.calls.sites.push((self.calls.current, func.index(), inst.offset));
        let callee = Rc::clone(&self.calls.instances[func.index()]);
        callee.large_params.iter().zip(large_args).try_for_each(|(&local, id)| self.store_object(local, id))?;
        let (direct, spilled) = args.split_at(callee.params.len());
        self.store_spilled(&callee.spilled_params, spilled);
        let leaf = self.types[result].leaf;
        let value = self.builder().push(Op::Call, leaf.unwrap_or(Type::VOID), func.0.into(), direct);
        if let Some(local) = callee.large_result {
            return self.define_stored(inst, local, false);
        }
        match leaf {
            Some(_) => self.finish(inst, &[value]),
            None if self.types[result].kind == Kind::Void => Ok(()),
            None => {
                let leaves = self.load_spilled(&callee.spilled_result);
                self.finish(inst, &leaves)
            }
        }
    }

    /// Those whose arguments are registers that the callee only reads, through this parameter and through any other.
    fn parameters_to_copy(
        &mut self,
        function: u32,
        params: &[(Ty, u32)],
        code: usize,
        args: &[u32],
    ) -> Result<ParameterSet> {
        let mut registers = SmallVec::<[(ParameterSet, u32); 8]>::new();
        for (position, &id) in args.iter().enumerate() {
            if let Meaning::Register(register) | Meaning::Lane { register, .. } = self.object(id)?.meaning {
                registers.push((bit(position), register));
            }
        }
        if registers.is_empty() {
            return Ok(0);
        }
        let read_only = match self.calls.read_only.get(&function) {
            Some(&known) => known,
            None => self.read_only_parameters(params.iter().map(|&(_, id)| id), code)?,
        };
        self.calls.read_only.insert(function, read_only);
        for &(_, register) in registers.iter().filter(|&&(bit, _)| read_only & bit == 0) {
            self.escape(register)?;
        }
        let values = registers.iter().filter(|&&(_, register)| self.registers.holds_value(register));
        Ok(values.fold(0, |all, &(bit, _)| all | bit))
    }

    /// What the IR's `return` carries, once an aggregate is stored for the caller.
    pub fn return_value(&mut self, id: Option<u32>) -> Result<Option<Value>> {
        let instance = Rc::clone(&self.calls.instances[self.calls.current]);
        let Some(id) = id else {
            ensure!(self.types[instance.result].kind == Kind::Void, "the function must return a value");
            return Ok(None);
        };
        if let Some(local) = instance.large_result {
            return self.store_object(local, id).map(|()| None);
        }
        let leaves = self.leaves_of_type(id, instance.result)?;
        self.store_spilled(&instance.spilled_result, &leaves);
        Ok(self.types[instance.result].leaf.map(|_| leaves[0]))
    }
}

fn dynamic_indices((pointer, sampler): &mut Handle) -> impl Iterator<Item = &mut Value> {
    std::iter::once(pointer).chain(sampler).flat_map(|pointer| pointer.dynamic_indices())
}

impl Calls {
    /// A depth-first search, in which a call to an instance that is still open closes a cycle.
    fn check_for_recursion(&self) -> Result<()> {
        #[derive(Clone, Copy)]
        enum State {
            Unseen,
            Open,
            Closed,
        }
        if self.sites.is_empty() {
            return Ok(());
        }
        let first_site = |caller: usize| self.sites.partition_point(|site| site.0 < caller);
        let mut states = vec![State::Unseen; self.instances.len()];
        let mut stack = vec![(0, 0)];
        while let Some((caller, site)) = stack.pop() {
            let Some(&(_, callee, offset)) = self.sites.get(site).filter(|site| site.0 == caller) else {
                states[caller] = State::Closed;
                continue;
            };
            states[caller] = State::Open;
            stack.push((caller, site + 1));
            match states[callee] {
                State::Unseen => stack.push((callee, first_site(callee))),
                State::Open => return Err(malformed!("the call is recursive").at(offset)),
                State::Closed => {}
            }
        }
        Ok(())
    }
}
