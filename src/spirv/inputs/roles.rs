//! What a module does with the values that it reads: which steer it, and which are addresses.
//!
//! Both come from following operands backwards, without regard to the order of instructions. That finds too much at
//! times, which only makes some values tamer than they could be.

use crate::module::{Field, Number, Operands, Step, View, code_of};
use rspirv::dr::{Function, Instruction, Operand};
use rustc_hash::{FxHashMap, FxHashSet};
use shadewright_vocabulary::Scalar;
use spirv::{Op, StorageClass, Word};

const MAX_CHAINS: usize = 64;
/// Each takes a search of its own.
const MAX_POINTER_TYPES: usize = 64;

pub(crate) struct Roles {
    /// What indices, texel coordinates and the ends of loops depend on.
    pub steering: Sources,
    /// By pointer type, what the integers that become such pointers depend on.
    addresses: Vec<(Word, Sources)>,
    pub compared: Compared,
}

/// The constants that the code compares other numbers with.
#[derive(Default)]
pub(crate) struct Compared {
    pub integers: Vec<u64>,
    /// Only those that moderate floats do not reach.
    pub floats: Vec<f64>,
}

#[derive(Default)]
pub(crate) struct Sources {
    ids: FxHashSet<Word>,
    /// A struct and a member of it, with the element if only one of an array is read.
    members: FxHashSet<(Word, u32, Option<u32>)>,
}

impl Sources {
    pub fn has_variable(&self, variable: Word) -> bool {
        self.ids.contains(&variable)
    }

    pub fn has_field(&self, field: &Field<'_>) -> bool {
        field.path.iter().enumerate().any(|(at, step)| {
            let &Step::Member { of, index, .. } = step else { return false };
            let element = if let Some(&Step::Element(element)) = field.path.get(at + 1) { Some(element) } else { None };
            self.members.contains(&(of, index, None)) || self.members.contains(&(of, index, element))
        })
    }
}

impl Roles {
    pub fn new(view: &View<'_>) -> Self {
        let flows = Flows::new(view);
        let (mut steering, mut compared) = (Vec::new(), Compared::default());
        let mut casts: Vec<(Word, Vec<Word>)> = Vec::new();
        for function in &view.module.functions {
            steering.extend(loop_conditions(function));
            for inst in code_of(function) {
                steering.extend(indices(inst));
                compared.integers.extend(compared_constants(view, inst));
                compared.floats.extend(far_thresholds(view, inst));
                let Some(ty) = pointer_from_integer(view, inst) else { continue };
                match casts.iter_mut().find(|(known, _)| *known == ty) {
                    Some((_, integers)) => integers.push(inst.id(0)),
                    None => casts.push((ty, vec![inst.id(0)])),
                }
            }
        }
        compared.integers.sort_unstable();
        compared.integers.dedup();
        let addresses =
            casts.into_iter().take(MAX_POINTER_TYPES).map(|(ty, integers)| (ty, flows.sources(integers, true)));
        Self { addresses: addresses.collect(), steering: flows.sources(steering, false), compared }
    }

    /// The type of pointer that a field is, or becomes.
    pub fn pointer_type(&self, field: &Field<'_>) -> Option<Word> {
        let holds_address = matches!((field.number.scalar, field.lanes), (Scalar::I64, 1) | (Scalar::I32, 2));
        let cast = || self.addresses.iter().find(|(_, sources)| holds_address && sources.has_field(field));
        field.pointer.or_else(|| cast().map(|&(ty, _)| ty))
    }
}

fn is_chain(inst: &Instruction) -> bool {
    matches!(inst.op(), Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::InBoundsPtrAccessChain)
}

fn is_physical_pointer(view: &View<'_>, ty: Word) -> bool {
    let class = view.defined_by(ty, Op::TypePointer).and_then(|pointer| pointer.operands.first());
    class == Some(&Operand::StorageClass(StorageClass::PhysicalStorageBuffer))
}

fn pointer_from_integer(view: &View<'_>, inst: &Instruction) -> Option<Word> {
    let is_cast = matches!(inst.op(), Op::ConvertUToPtr | Op::Bitcast);
    inst.result_type.filter(|&ty| is_cast && is_physical_pointer(view, ty))
}

fn indices(inst: &Instruction) -> Vec<Word> {
    match inst.op() {
        _ if is_chain(inst) => inst.ids_from(1).collect(),
        Op::ImageFetch | Op::ImageRead | Op::ImageSparseFetch | Op::ImageSparseRead | Op::ImageTexelPointer => {
            inst.ids_from(1).collect()
        }
        Op::ImageWrite | Op::VectorExtractDynamic | Op::ImageQuerySizeLod => vec![inst.id(1)],
        Op::VectorInsertDynamic => vec![inst.id(2)],
        Op::ConvertUToPtr => vec![inst.id(0)],
        _ => Vec::new(),
    }
}

/// Those of the branches that leave a loop, at once or through one more block.
fn loop_conditions(function: &Function) -> Vec<Word> {
    let mut exits: FxHashSet<_> =
        code_of(function).filter(|inst| inst.op() == Op::LoopMerge).map(|merge| merge.id(0)).collect();
    let ends = || function.blocks.iter().filter_map(|block| Some((block.label_id()?, block.instructions.last()?)));
    let breaks: Vec<_> = ends().filter(|(_, end)| end.op() == Op::Branch && exits.contains(&end.id(0))).collect();
    exits.extend(breaks.iter().map(|&(label, _)| label));
    let leaves = |end: &Instruction| end.op() == Op::BranchConditional && end.ids_from(1).any(|to| exits.contains(&to));
    ends().filter(|(_, end)| leaves(end)).map(|(_, end)| end.id(0)).collect()
}

fn compared_constants(view: &View<'_>, inst: &Instruction) -> Vec<u64> {
    if inst.op() == Op::Switch {
        (2..inst.operands.len()).filter_map(|at| inst.literal(at)).map(u64::from).collect()
    } else if (Op::IEqual as u32..=Op::SLessThanEqual as u32).contains(&(inst.op() as u32)) {
        inst.ids_from(0).filter_map(|id| view.constant(id)).map(u64::from).collect()
    } else {
        Vec::new()
    }
}

/// The large 32-bit constants of a comparison, a minimum, a maximum, a clamp or a step.
fn far_thresholds(view: &View<'_>, inst: &Instruction) -> Vec<f64> {
    use spirv::GlslStd450Op::{self as Glsl, FClamp, FMax, FMin, NClamp, NMax, NMin, SmoothStep};
    let extended = inst.literal(1).filter(|_| inst.op() == Op::ExtInst).and_then(Glsl::from_u32);
    let compares = (Op::FOrdEqual as u32..=Op::FUnordGreaterThanEqual as u32).contains(&(inst.op() as u32))
        || matches!(extended, Some(FMin | FMax | FClamp | NMin | NMax | NClamp | Glsl::Step | SmoothStep));
    if !compares {
        return Vec::new();
    }
    let is_vector = |inst: &&Instruction| matches!(inst.op(), Op::ConstantComposite | Op::CompositeConstruct);
    let first_lane = |id| view.definition(id).filter(is_vector).map_or(id, |vector| vector.id(0));
    let is_float =
        |&id: &Word| view.defined_by(view.type_of(id), Op::TypeFloat).and_then(|ty| ty.literal(0)) == Some(32);
    let constants = inst.ids_from(0).map(first_lane).filter(is_float).filter_map(|id| view.constant(id));
    constants.map(|bits| f64::from(f32::from_bits(bits))).filter(|value| (2.0..1e30).contains(&value.abs())).collect()
}

/// What each id depends on besides its operands, through memory and calls.
struct Flows<'v, 'a> {
    view: &'v View<'a>,
    into: FxHashMap<Word, Vec<Word>>,
}

impl<'v, 'a> Flows<'v, 'a> {
    fn new(view: &'v View<'a>) -> Self {
        let mut flows = Self { view, into: FxHashMap::default() };
        let functions = &view.module.functions;
        let parameters: FxHashMap<_, _> = functions.iter().map(|it| (it.def_id(), &it.parameters)).collect();
        for function in functions {
            for inst in code_of(function) {
                match inst.op() {
                    Op::Store | Op::CopyMemory => flows.add_store(inst.id(0), inst.id(1)),
                    Op::ReturnValue => flows.add(function.def_id().unwrap_or(0), inst.id(0)),
                    Op::FunctionCall => {
                        let declared = parameters.get(&Some(inst.id(0))).into_iter().copied().flatten();
                        for (argument, parameter) in inst.ids_from(1).zip(declared.filter_map(|it| it.result_id)) {
                            flows.add(parameter, argument);
                            flows.add_store(argument, parameter);
                        }
                    }
                    _ => {}
                }
            }
        }
        flows
    }

    fn add(&mut self, result: Word, source: Word) {
        self.into.entry(result).or_default().push(source);
    }

    /// What goes to a buffer is left out, or all of that buffer's data would depend on it.
    fn add_store(&mut self, pointer: Word, value: Word) {
        use StorageClass::{Function, Private, Workgroup};
        let root = self.chains(pointer).last().map_or(pointer, |chain| chain.id(0));
        let class = self.view.defined_by(self.view.type_of(root), Op::TypePointer).and_then(|ty| ty.operands.first());
        if let Some(Operand::StorageClass(Function | Private | Workgroup)) = class {
            self.add(root, value);
        }
    }

    /// The access chains that lead to a pointer, the last one first.
    fn chains(&self, pointer: Word) -> Vec<&'a Instruction> {
        let chain = |id| self.view.definition(id).filter(|inst| is_chain(inst));
        std::iter::successors(chain(pointer), |inst| chain(inst.id(0))).take(MAX_CHAINS).collect()
    }

    /// The search for an address passes over what is only added to it, and over where it was read from.
    fn sources(&self, mut pending: Vec<Word>, is_for_address: bool) -> Sources {
        let mut sources = Sources::default();
        while let Some(id) = pending.pop() {
            let Some(inst) = self.view.definition(id).filter(|_| sources.ids.insert(id)) else { continue };
            pending.extend(self.into.get(&id).into_iter().flatten());
            match inst.op() {
                _ if is_chain(inst) => {
                    let (root, member) = self.follow(id);
                    sources.members.extend(member);
                    if !is_physical_pointer(self.view, self.view.type_of(root)) {
                        pending.push(root);
                    }
                }
                Op::CompositeExtract => {
                    let path = (1..inst.operands.len()).map(|at| inst.literal(at));
                    sources.members.extend(self.innermost_member(self.view.type_of(inst.id(0)), path));
                    pending.push(inst.id(0));
                }
                Op::IMul | Op::ShiftLeftLogical if is_for_address => {}
                Op::IAdd if is_for_address && self.is_narrow(id) => pending.push(inst.id(0)),
                Op::FunctionCall | Op::Load => pending.push(inst.id(0)),
                Op::ArrayLength | Op::Function => {}
                _ => pending.extend(inst.ids_from(0)),
            }
        }
        sources
    }

    fn is_narrow(&self, id: Word) -> bool {
        let number = self.view.definition(self.view.type_of(id)).and_then(Number::of);
        number.is_some_and(|number| number.scalar != Scalar::I64)
    }

    /// Where a pointer's chains start, and the member that they end in.
    fn follow(&self, pointer: Word) -> (Word, Option<(Word, u32, Option<u32>)>) {
        let chains = self.chains(pointer);
        let root = chains.last().map_or(pointer, |chain| chain.id(0));
        let pointee = self.view.defined_by(self.view.type_of(root), Op::TypePointer).map_or(0, |ty| ty.id(1));
        let first_index =
            |chain: &Instruction| if matches!(chain.op(), Op::AccessChain | Op::InBoundsAccessChain) { 1 } else { 2 };
        let path = chains.iter().rev().flat_map(|chain| chain.ids_from(first_index(chain)));
        (root, self.innermost_member(pointee, path.map(|index| self.view.constant(index))))
    }

    fn innermost_member(
        &self,
        mut ty: Word,
        path: impl Iterator<Item = Option<u32>>,
    ) -> Option<(Word, u32, Option<u32>)> {
        let (mut found, mut follows_member) = (None, false);
        for index in path {
            let outer = self.view.definition(ty)?;
            let is_struct = outer.op() == Op::TypeStruct;
            if is_struct {
                found = Some((ty, index?, None));
            } else if follows_member && matches!(outer.op(), Op::TypeArray | Op::TypeRuntimeArray) {
                found = found.map(|(of, member, _)| (of, member, index));
            }
            ty = outer.id(if is_struct { index? as usize } else { 0 });
            follows_member = is_struct;
        }
        found
    }
}
