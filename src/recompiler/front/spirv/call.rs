//! Functions and calls.
//!
//! The IR passes only scalars and vectors, so a function becomes one *instance* for each tuple of pointers and images
//! that it is called with. The dynamic indices in those become parameters. Instances of a function share its variables.

use super::error::{Result, ensure, malformed};
use super::module::{EntryPoint, has_no_meaning};
use super::pointer::Handle;
use super::reader::Instruction;
use super::translator::Translator;
use super::types::{Kind, Reach, Ty};
use crate::ir::{Array, Func, Function, Handle as _, Inst, Op, Program, Type, Value, Values, Var, VariableKind};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::Op as Spv;
use std::rc::Rc;

/// Stands for the dynamic indices of a pointer while it is part of a key.
const BLANK: Value = Value(0);

struct Signature {
    result: Ty,
    /// Types and ids.
    params: SmallVec<[(Ty, u32); 8]>,
    entry: u32,
}

/// A place in a local, for a value that no parameter or result can carry.
#[derive(Clone, Copy)]
struct Spill {
    ty: Type,
    var: Var,
    offset: u32,
}

struct Instance {
    function: u32,
    handles: Vec<Handle>,
    result: Ty,
    params: Vec<Type>,
    spilled_params: Vec<Spill>,
    /// Empty unless the result is an aggregate.
    spilled_result: Vec<Spill>,
}

#[derive(Default)]
pub(super) struct Calls {
    /// By [`Func`].
    instances: Vec<Rc<Instance>>,
    known: FxHashMap<(u32, Vec<Handle>), Func>,
    current: usize,
    /// Caller, callee and the offset of the call, in the order of the callers.
    sites: Vec<(usize, usize, usize)>,
}

impl Translator<'_> {
    pub fn translate_functions(&mut self, entry: &EntryPoint) -> Result<()> {
        self.declare_main(entry).map_err(|error| error.at(entry.offset))?;
        while let Some(instance) = self.calls.instances.get(self.calls.current).cloned() {
            let offset =
                self.declarations.code.get(instance.function).map_or(entry.offset, |code| code.offset as usize);
            self.translate_instance(&instance, entry).map_err(|error| error.at(offset))?;
            self.calls.current += 1;
            let is_last = self.calls.current == self.calls.instances.len();
            let next = if is_last { Function::placeholder() } else { Function::with_capacity(Type::VOID, 32) };
            self.program.functions.push(self.scope.restart(next));
        }
        self.calls.check_for_recursion()
    }

    fn declare_main(&mut self, entry: &EntryPoint) -> Result<()> {
        let Signature { result, params, .. } = self.signature(entry.function)?;
        ensure!(params.is_empty() && self.types[result].kind == Kind::Void, "the entry point takes or returns a value");
        self.instance(entry.function, Vec::new(), result, &[])?;
        self.declare_interface(entry.interface)
    }

    fn signature(&mut self, function: u32) -> Result<Signature> {
        let code = self.declarations.code.get(function).filter(|code| code.function == function);
        let code = code.ok_or_else(|| malformed!("%{function} is not a function"))?;
        let mut inst = Instruction::at(self.words, code.offset as usize)?;
        let (result, mut params) = (self.types.get(inst.word(0)?)?, SmallVec::new());
        loop {
            self.budget.spend(1)?;
            inst = Instruction::at(self.words, inst.end())?;
            match inst.op {
                Spv::FunctionParameter => params.push((self.types.get(inst.word(0)?)?, inst.word(1)?)),
                Spv::Label => return Ok(Signature { result, params, entry: inst.word(0)? }),
                op => ensure!(has_no_meaning(op) || op == Spv::ExtInst, "function %{function} has no body"),
            }
        }
    }

    fn instance(&mut self, function: u32, handles: Vec<Handle>, result: Ty, args: &[Value]) -> Result<Func> {
        let key = (function, handles);
        if let Some(&func) = self.calls.known.get(&key) {
            return Ok(func);
        }
        /// What an instance costs beyond its instructions.
        const OVERHEAD: usize = 32;
        self.budget.spend(OVERHEAD)?;
        let mut params: Vec<Type> = args.iter().map(|&arg| self.ty(arg)).collect();
        let spilled_params = self.spill(&params.split_off(params.len().min(Inst::MAX_ARGS)))?;
        let spilled_result = if self.types[result].kind == Kind::Void || self.types[result].leaf.is_some() {
            Vec::new()
        } else {
            let types = self.leaf_types(result)?;
            self.spill(&types)?
        };
        let func = Func::new(self.calls.instances.len());
        let instance = Instance { function, handles: key.1.clone(), result, params, spilled_params, spilled_result };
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
        let signature = self.signature(instance.function)?;
        self.scope.func.result = self.types[instance.result].leaf.unwrap_or(Type::VOID);
        self.block = Function::ENTRY;
        let mut args: Values = instance.params.iter().map(|&ty| self.scope.func.add_param(self.block, ty)).collect();
        args.extend(self.load_spilled(&instance.spilled_params));
        self.budget.spend(args.len())?;
        // The callers made both lists from the same signature, so neither runs out.
        let (mut args, mut handles) = (args.into_iter(), instance.handles.iter());
        for (ty, id) in signature.params {
            if self.is_passed_as_data(ty) {
                let leaves: Values = args.by_ref().take(self.leaf_count(ty)?).collect();
                self.define_leaves(id, ty, &leaves)?;
            } else if let Some(mut handle) = handles.next().copied() {
                dynamic_indices(&mut handle).zip(args.by_ref()).for_each(|(index, arg)| *index = arg);
                self.flags.remove(crate::ir::Flags::NON_UNIFORM);
                let meaning = self.remember(handle);
                self.define(id, ty, meaning)?;
            }
        }
        if self.is_in_main() {
            self.initialise_globals(entry.interface)?;
        }
        self.translate_body(instance.function, signature.entry)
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
        let Signature { result, params, .. } = self.signature(function)?;
        ensure!(self.types.agree(self.types.get(ty)?, result), "the call's type is not the function's");
        ensure!(params.len() == inst.rest(3).len(), "function %{function} takes {} arguments", params.len());
        let (mut args, mut handles) = (Values::new(), Vec::new());
        for (&(ty, _), &id) in params.iter().zip(inst.rest(3)) {
            if self.is_passed_as_data(ty) {
                let leaves = self.leaves_of_type(id, ty)?;
                self.budget.spend(leaves.len())?;
                args.extend(leaves);
                continue;
            }
            let given = self.object(id)?.ty;
            let same_pointee = self.types.pointee(ty).is_some_and(|to| Some(to) == self.types.pointee(given));
            ensure!(ty == given || same_pointee, "%{id} has the wrong type");
            let mut handle = self.handle(id)?;
            // Only an access can take several indices apart.
            if handle.0.position.index.is_some_and(|index| self.scope.func.op(index) == Op::Position) {
                let value = self.value(id)?;
                handle.0 = self.pointer_from_value(value, given)?;
            }
            args.extend(dynamic_indices(&mut handle).map(|index| std::mem::replace(index, BLANK)));
            handles.push(handle);
        }
        let func = self.instance(function, handles, result, &args)?;
        self.calls.sites.push((self.calls.current, func.index(), inst.offset));
        let callee = Rc::clone(&self.calls.instances[func.index()]);
        let (direct, spilled) = args.split_at(callee.params.len());
        self.store_spilled(&callee.spilled_params, spilled);
        let leaf = self.types[result].leaf;
        let value = self.builder().push(Op::Call, leaf.unwrap_or(Type::VOID), func.0.into(), direct);
        match leaf {
            Some(_) => self.finish(inst, &[value]),
            None if self.types[result].kind == Kind::Void => Ok(()),
            None => {
                let leaves = self.load_spilled(&callee.spilled_result);
                self.finish(inst, &leaves)
            }
        }
    }

    /// What the IR's `return` carries, once an aggregate is stored for the caller.
    pub fn return_value(&mut self, id: Option<u32>) -> Result<Option<Value>> {
        let instance = Rc::clone(&self.calls.instances[self.calls.current]);
        let Some(id) = id else {
            ensure!(self.types[instance.result].kind == Kind::Void, "the function must return a value");
            return Ok(None);
        };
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
