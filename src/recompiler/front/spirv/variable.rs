//! Variables. Each is a *root*, dissolved into parts that are declared in the program when they are first accessed.

use super::error::{Error, Result, ensure, malformed, unsupported};
use super::id_map::{IdMap, IdRange};
use super::limits;
use super::pointer::{Element, Index, Pointer, Space};
use super::reader::Instruction;
use super::translator::{Meaning, Translator};
use super::types::{Kind, Ty};
use crate::ir::{
    Array, Barrier, Binding, Buffer, BuiltIn, MemoryClasses, Op, Role, Scalar, Scope, Spec, Stage, Type, Var,
    VariableKind,
};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use spirv::{Decoration, StorageClass};
use std::ops::Range;
use std::sync::Arc;

pub(super) enum PartState {
    Pending(VariableKind),
    Declared(Var),
    /// A member of a block of built-ins, which does no harm until it is accessed.
    Refused(Error),
}

pub(super) struct Part {
    /// The field of the root's type that it holds.
    pub field: u32,
    pub state: PartState,
}

struct Root {
    /// 0 for memory that the module does not declare.
    id: u32,
    /// For memory at a device address: the alignment of its accesses.
    alignment: Option<u32>,
    parts: Range<usize>,
    pointer: Pointer,
}

pub(super) struct Roots {
    /// Positions in `roots`.
    by_id: IdMap<u32>,
    /// Those of the memory at device addresses, by its type and the alignment of its accesses.
    by_address: FxHashMap<(Ty, u32), u32>,
    roots: Vec<Root>,
    parts: Vec<Part>,
    /// The descriptors at each binding, and under `None` the push constants.
    pub bindings: FxHashMap<Option<Binding>, SmallVec<[Var; 2]>>,
    /// By whether they are outputs.
    pub builtins: SmallVec<[((BuiltIn, bool), Var); 4]>,
    pub names: FxHashSet<Arc<str>>,
}

impl Roots {
    pub fn new(range: IdRange) -> Self {
        let (roots, parts) = (Vec::with_capacity(range.share(96)), Vec::with_capacity(range.share(96)));
        let (bindings, names) = Default::default();
        Self {
            by_id: IdMap::new(range),
            by_address: FxHashMap::default(),
            roots,
            parts,
            bindings,
            builtins: SmallVec::new(),
            names,
        }
    }

    pub fn parts(&self, root: u32) -> &[Part] {
        &self.parts[self.roots[root as usize].parts.clone()]
    }

    pub fn parts_mut_from(&mut self, first: usize) -> &mut [Part] {
        &mut self.parts[first..]
    }

    pub fn part_count(&self) -> usize {
        self.parts.len()
    }

    pub fn id(&self, root: u32) -> u32 {
        self.roots[root as usize].id
    }

    /// The type at the address and the alignment, if the root is of memory at a device address.
    #[inline]
    pub fn addressed(&self, root: u32) -> Option<(Ty, u32)> {
        let root = self.roots.get(root as usize)?;
        Some((root.pointer.ty, root.alignment?))
    }

    pub fn addressed_type(&self, root: u32) -> Option<Ty> {
        self.addressed(root).map(|(ty, _)| ty)
    }

    /// Makes a root of the parts from `first_part` on.
    fn add(&mut self, id: u32, first_part: usize, space: Space, ty: Ty, has_elements: bool) -> Pointer {
        let pointer = Pointer::new(self.roots.len() as u32, space, ty, has_elements);
        self.roots.push(Root { id, alignment: None, parts: first_part..self.parts.len(), pointer });
        pointer
    }

    /// Adds to the root that is being made.
    pub fn add_part(&mut self, field: u32, state: PartState) {
        self.parts.push(Part { field, state });
    }
}

impl Translator<'_> {
    /// The pointer that the `OpVariable` at `offset` gives.
    #[inline]
    pub fn root_pointer(&mut self, id: u32, offset: usize) -> Result<Pointer> {
        match self.roots.by_id.get(id) {
            Some(&root) => Ok(self.roots.roots[root as usize].pointer),
            None => self.make_root(&Instruction::at(self.words, offset)?).map_err(|error| error.at(offset)),
        }
    }

    fn make_root(&mut self, inst: &Instruction) -> Result<Pointer> {
        let [ty, id] = inst.words()?;
        let ty = self.types.pointee(self.types.get(ty)?).ok_or_else(|| malformed!("a variable is not a pointer"))?;
        let first_part = self.roots.parts.len();
        let (space, has_elements) = match inst.enumerant(2, "storage class", StorageClass::from_u32)? {
            StorageClass::Function | StorageClass::Private => {
                let zeroed = self.starts_zeroed(inst)?;
                self.add_arrays(ty, |array| VariableKind::Local(Array { zeroed, ..array }))?;
                (Space::Arrays, false)
            }
            StorageClass::Workgroup => {
                if self.innermost_struct(ty).is_some_and(|id| self.decorations.of(id).has(Decoration::Block)) {
                    return Err(unsupported!("workgroup memory with an explicit layout"));
                }
                let volatile = self.types[ty].volatile || self.decorations.of(id).has(Decoration::Volatile);
                let zeroed = self.starts_zeroed(inst)?;
                self.add_arrays(ty, |array| VariableKind::Workgroup(Array { zeroed, volatile, ..array }))?;
                (Space::Arrays, false)
            }
            class @ (StorageClass::Input | StorageClass::Output) => {
                (Space::Interface, self.add_attributes(id, ty, class == StorageClass::Output)?)
            }
            class => {
                let kind = self.resource(id, ty, class)?;
                let shape = (if kind.is_byte_addressed() { Space::Bytes } else { Space::Opaque }, kind.has_elements());
                self.roots.add_part(0, PartState::Pending(kind));
                shape
            }
        };
        let pointer = self.roots.add(id, first_part, space, ty, has_elements);
        self.roots.by_id.define(id, pointer.root).map(|()| pointer)
    }

    /// A new local that holds a `ty`.
    pub fn temporary(&mut self, ty: Ty) -> Result<Pointer> {
        let first_part = self.roots.parts.len();
        self.add_arrays(ty, VariableKind::Local)?;
        Ok(self.roots.add(0, first_part, Space::Arrays, ty, false))
    }

    /// The pointer to a `ty` at a device address, which is yet to be given as its element.
    pub fn address_root(&mut self, ty: Ty, alignment: u32) -> Pointer {
        if let Some(&root) = self.roots.by_address.get(&(ty, alignment)) {
            return self.roots.roots[root as usize].pointer;
        }
        let (info, first_part) = (&self.types[ty], self.roots.parts.len());
        let (coherent, volatile) = (info.coherent, info.volatile);
        let buffer = Buffer { coherent, volatile, address_alignment: Some(alignment), ..Buffer::new(0) };
        self.roots.add_part(0, PartState::Pending(VariableKind::Storage(buffer)));
        let pointer = self.roots.add(0, first_part, Space::Bytes, ty, true);
        self.roots.roots[pointer.root as usize].alignment = Some(alignment);
        self.roots.by_address.insert((ty, alignment), pointer.root);
        pointer
    }

    /// Whether a variable has a null initialiser that takes effect only once, and so needs no stores.
    fn starts_zeroed(&mut self, inst: &Instruction) -> Result<bool> {
        let Some(&initialiser) = inst.operands.get(3) else { return Ok(false) };
        let is_zero = match self.object(initialiser)?.meaning {
            Meaning::Leaf(value) => self.scope.func.lane_bits(value) == Some([0; 4]),
            meaning => matches!(meaning, Meaning::Zero),
        };
        let starts_once = match StorageClass::from_u32(inst.word(2)?) {
            Some(StorageClass::Private | StorageClass::Workgroup) => true,
            class => class == Some(StorageClass::Function) && self.is_in_main(),
        };
        Ok(is_zero && starts_once)
    }

    /// Adds a flat array for each field of `ty`.
    fn add_arrays(&mut self, ty: Ty, kind: impl Fn(Array) -> VariableKind) -> Result<()> {
        if !self.types[ty].is_data {
            return Err(unsupported!("a variable that holds a pointer, an image or a runtime array"));
        }
        limits::VARIABLE_SCALARS.check(self.types[ty].counts.scalars.into())?;
        // Each type with how many there are of it, and with the product of the specialised lengths around it.
        let (mut stack, mut field) = (SmallVec::<[_; 8]>::from_slice(&[(ty, 1u32, None)]), 0);
        while let Some((ty, copies, factor)) = stack.pop() {
            let info = &self.types[ty];
            self.budget.spend(2 + self.types.members(ty).len())?;
            if let Some(leaf) = info.leaf {
                let array = self.array_of(leaf.scalar(), copies * leaf.lanes(), factor);
                self.roots.add_part(field, PartState::Pending(kind(array)));
                field += 1;
            } else if let Kind::Array { element, specialised: Some(length), .. } = info.kind {
                let constants = &mut self.program.spec_constants;
                let product = factor.map_or(length, |outer| constants.derived(Op::IMul, Scalar::I32, &[outer, length]));
                stack.push((element, copies, Some(product)));
            } else if let Kind::Array { element: child, .. } | Kind::Matrix { column: child, .. } = info.kind {
                stack.push((child, copies.saturating_mul(info.children()), factor));
            } else {
                stack.extend(self.types.members(ty).iter().rev().map(|member| (member.ty, copies, factor)));
            }
        }
        Ok(())
    }

    /// An array of `length` scalars, or of `factor` times as many.
    fn array_of(&mut self, scalar: Scalar, length: u32, factor: Option<Spec>) -> Array {
        let Some(mut total) = factor else { return Array::new(scalar, length) };
        let constants = &mut self.program.spec_constants;
        let default = length.saturating_mul(constants[total].default.max(1) as u32);
        if length != 1 {
            let length = constants.fixed(Scalar::I32, length.into());
            total = constants.derived(Op::IMul, Scalar::I32, &[total, length]);
        }
        Array { specialised_length: Some(total), ..Array::new(scalar, default) }
    }

    /// The variable that holds a part of a root.
    #[inline]
    pub fn part_variable(&mut self, root: u32, part: u32) -> Result<Var> {
        match self.roots.parts(root).get(part as usize) {
            Some(&Part { state: PartState::Declared(var), .. }) => Ok(var),
            _ => self.declare_part(root, part),
        }
    }

    fn declare_part(&mut self, root: u32, part: u32) -> Result<Var> {
        let Root { id, parts, pointer, .. } = &self.roots.roots[root as usize];
        let position = parts.clone().nth(part as usize).ok_or_else(|| malformed!("the pointer leads nowhere"))?;
        let var = match &self.roots.parts[position].state {
            PartState::Declared(var) => return Ok(*var),
            PartState::Refused(error) => return Err(error.clone()),
            PartState::Pending(kind) if kind.scalar().is_none() => {
                self.declare_resource(*id, pointer.ty, kind.clone())?
            }
            PartState::Pending(kind) if kind.attribute().is_some() => self.declare_attribute(kind.clone())?,
            PartState::Pending(kind) => self.declare_variable(kind.clone())?,
        };
        self.roots.parts[position].state = PartState::Declared(var);
        Ok(var)
    }

    pub fn declare_variable(&mut self, kind: VariableKind) -> Result<Var> {
        limits::VARIABLES.check(self.program.variables.len() as u64 + 1)?;
        Ok(self.program.variables.declare(kind))
    }

    pub fn is_helper_input(&self, pointer: &Pointer) -> bool {
        pointer.space == Space::Interface
            && matches!(
                self.roots.parts(pointer.root).get(pointer.part.offset as usize).map(|part| &part.state),
                Some(PartState::Pending(VariableKind::Input(input))) if input.role == Role::BuiltIn(BuiltIn::HelperInvocation)
            )
    }

    /// Loads a built-in input that the module need not have declared.
    fn load_builtin(&mut self, builtin: BuiltIn) -> Result<crate::ir::Value> {
        let attribute = crate::ir::Attribute::builtin(builtin, 1, self.program.stage, false);
        let var = self.declare_attribute(VariableKind::Input(attribute))?;
        Ok(self.builder().load_at(builtin.row().ty, var, 0))
    }

    pub fn local_variable(&mut self, inst: &Instruction) -> Result<()> {
        let [ty, id, class] = inst.words()?;
        ensure!(class == StorageClass::Function as u32, "a variable in a function has another storage class");
        let (ty, initialiser) = (self.types.get(ty)?, inst.operands.get(3));
        let Some(leaf) = self.types.pointee(ty).and_then(|pointee| self.types[pointee].leaf) else {
            self.define(id, ty, Meaning::Variable(inst.offset as u32))?;
            return if initialiser.is_some() { self.initialise(inst) } else { Ok(()) };
        };
        let register = Meaning::Register(self.registers.add(id, inst.offset, leaf));
        self.define(id, ty, register)?;
        initialiser.map_or(Ok(()), |&value| self.store_register(register, value).map(drop))
    }

    /// Stores the initialisers of global variables, at the start of the entry point.
    pub fn initialise_globals(&mut self, interface: &[u32]) -> Result<()> {
        let (stage, mut is_shared) = (self.program.stage, false);
        for inst in std::mem::take(&mut self.declarations.initialised) {
            let [_, id, class] = inst.words()?;
            let class = StorageClass::from_u32(class);
            if class == Some(StorageClass::Output) {
                self.budget.spend(interface.len() / 8)?;
            }
            let outcome = match class {
                Some(StorageClass::Private) => self.initialise(&inst),
                Some(StorageClass::Output) if !interface.contains(&id) => continue,
                Some(StorageClass::Output) if stage != Stage::TessControl => self.initialise(&inst),
                Some(StorageClass::Output) => {
                    is_shared = true;
                    self.initialise_patch(&inst)
                }
                Some(StorageClass::Workgroup) if stage != Stage::Compute || self.starts_zeroed(&inst)? => continue,
                Some(StorageClass::Workgroup) => Err(malformed!("workgroup memory can only start as zeros")),
                _ => Err(malformed!("a variable of this storage class has no initialiser")),
            };
            outcome.map_err(|error| error.at(inst.offset))?;
        }
        if is_shared {
            let barrier =
                Barrier { execution: Scope::Workgroup, memory: Scope::Subgroup, classes: MemoryClasses::empty() };
            self.builder().push(Op::Barrier, Type::VOID, barrier.imm(), &[]);
        }
        Ok(())
    }

    fn initialise(&mut self, inst: &Instruction) -> Result<()> {
        let [_, id, _, initialiser] = inst.words()?;
        let pointer = self.pointer(id)?;
        if self.starts_zeroed(inst)? {
            return Ok(());
        }
        self.store_object(pointer, initialiser)
    }

    /// Each invocation initialises its own vertex, and the first one what they all share.
    fn initialise_patch(&mut self, inst: &Instruction) -> Result<()> {
        let [_, id, _, initialiser] = inst.words()?;
        let pointer = self.pointer(id)?;
        let invocation = self.load_builtin(BuiltIn::InvocationId)?;
        if pointer.element != Element::Pending {
            let is_first = self.builder().op_const(Op::IEq, invocation, 0);
            return self.only_if(is_first, |this| this.store_object(pointer, initialiser));
        }
        let (leaves, owners) = (self.leaves_of_type(initialiser, pointer.ty)?, self.types[pointer.ty].children());
        let pointer = self.child(pointer, Index::Dynamic(invocation))?;
        for (share, owner) in leaves.chunks((leaves.len() / owners.max(1) as usize).max(1)).zip(0..) {
            let is_owner = self.builder().op_const(Op::IEq, invocation, owner);
            self.only_if(is_owner, |this| this.store(pointer, share))?;
        }
        Ok(())
    }
}
