//! Which instructions touch which parts of the inputs, outputs and descriptors.

use super::view::{Operands, View, code_of};
use rspirv::dr::{Function, Instruction};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use spirv::{Decoration, GlslStd450Op, Op, StorageClass, Word};

/// More places than this behind one id are not followed, so that calls cannot multiply them without end.
const MAX_PLACES: usize = 256;
const MAX_PATH: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Index {
    Constant(u32),
    /// The same in every run, but not a plain constant.
    Fixed,
    /// The id that it is computed as.
    Dynamic(Word),
}

/// What a pointer points to, or where an image or a sampler came from.
#[derive(Clone, PartialEq, Eq)]
pub struct Place {
    pub variable: Word,
    pub path: SmallVec<[Index; 4]>,
    /// Something on the way is decorated `NonUniform`.
    pub non_uniform: bool,
}

pub struct Access<'a> {
    pub inst: &'a Instruction,
    pub place: Place,
    /// A store, or an atomic other than a load.
    pub writes: bool,
}

type Places = SmallVec<[Place; 1]>;

/// Follows pointers and handles through the functions that one entry point reaches.
pub struct Tracer<'v, 'a> {
    view: &'v View<'a>,
    functions: FxHashMap<Word, &'a Function>,
    places: FxHashMap<Word, Places>,
    accesses: Vec<Access<'a>>,
    reached: FxHashSet<Word>,
    /// Some place was given up on.
    pub lost_track: bool,
}

impl<'v, 'a> Tracer<'v, 'a> {
    pub fn new(view: &'v View<'a>) -> Self {
        let functions = view.module.functions.iter().filter_map(|function| Some((function.def_id()?, function)));
        Self {
            view,
            functions: functions.collect(),
            places: FxHashMap::default(),
            accesses: Vec::new(),
            reached: FxHashSet::default(),
            lost_track: false,
        }
    }

    /// The accesses in `roots` and all that they call.
    pub fn trace(&mut self, roots: &[Word]) -> Vec<Access<'a>> {
        self.places.clear();
        for function in self.callers_first(roots) {
            code_of(function).for_each(|inst| self.step(inst));
        }
        std::mem::take(&mut self.accesses)
    }

    /// The accesses in functions that no earlier trace reached.
    pub fn trace_the_rest(&mut self) -> Vec<Access<'a>> {
        let all = self.view.module.functions.iter().filter_map(Function::def_id);
        let rest: Vec<_> = all.filter(|id| !self.reached.contains(id)).collect();
        self.trace(&rest)
    }

    fn callers_first(&mut self, roots: &[Word]) -> Vec<&'a Function> {
        let mut order = Vec::new();
        let mut seen = FxHashSet::default();
        let mut stack: Vec<_> = roots.iter().map(|&root| (root, false)).collect();
        while let Some((id, callees_done)) = stack.pop() {
            let Some(&function) = self.functions.get(&id) else { continue };
            if callees_done {
                order.push(function);
            } else if seen.insert(id) {
                stack.push((id, true));
                let calls = code_of(function).filter(|inst| inst.op() == Op::FunctionCall);
                stack.extend(calls.map(|call| (call.id(0), false)));
            }
        }
        self.reached.extend(seen);
        order.reverse();
        order
    }

    fn step(&mut self, inst: &'a Instruction) {
        let result = inst.result_id.unwrap_or(0);
        match inst.op() {
            Op::AccessChain | Op::InBoundsAccessChain => self.chain(inst, 1),
            Op::PtrAccessChain | Op::InBoundsPtrAccessChain => self.chain(inst, 2),
            Op::CopyObject | Op::Image | Op::ImageTexelPointer => self.flow(inst.id(0), result),
            Op::SampledImage | Op::Select | Op::Phi if self.yields_pointer_or_handle(inst) => {
                inst.ids_from(0).for_each(|source| self.flow(source, result));
            }
            Op::FunctionCall => {
                let parameters = self.functions.get(&inst.id(0)).map_or(&[][..], |&callee| &callee.parameters);
                for (argument, parameter) in inst.ids_from(1).zip(parameters) {
                    self.flow(argument, parameter.result_id.unwrap_or(0));
                }
            }
            Op::Load => {
                self.touch(inst, 0, false);
                if self.yields_pointer_or_handle(inst)
                    && self.view.defined_by(self.view.type_of(result), Op::TypePointer).is_none()
                {
                    self.flow(inst.id(0), result);
                }
            }
            Op::Store | Op::ImageWrite => self.touch(inst, 0, true),
            Op::CopyMemory | Op::CopyMemorySized => {
                self.touch(inst, 0, true);
                self.touch(inst, 1, false);
            }
            Op::ExtInst if self.view.instruction_set(inst) == "GLSL.std.450" => self.extended(inst),
            Op::ArrayLength | Op::AtomicLoad => self.touch(inst, 0, false),
            _ if inst.class.opname.starts_with("Atomic") => self.touch(inst, 0, true),
            _ if inst.class.opname.starts_with("Image") => self.touch(inst, 0, false),
            _ if inst.class.opname.starts_with("Cooperative") => {
                (0..inst.operands.len()).for_each(|operand| self.touch(inst, operand, false));
            }
            _ => {}
        }
    }

    fn extended(&mut self, inst: &'a Instruction) {
        use GlslStd450Op::{Frexp, InterpolateAtCentroid, InterpolateAtOffset, InterpolateAtSample, Modf};
        match inst.literal(1).and_then(GlslStd450Op::from_u32) {
            Some(InterpolateAtCentroid | InterpolateAtOffset | InterpolateAtSample) => self.touch(inst, 2, false),
            Some(Modf | Frexp) => self.touch(inst, 3, true),
            _ => {}
        }
    }

    fn yields_pointer_or_handle(&self, inst: &Instruction) -> bool {
        let ty = inst.result_type.and_then(|ty| self.view.definition(ty)).map(Operands::op);
        matches!(ty, Some(Op::TypePointer | Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage))
    }

    fn places_of(&self, id: Word) -> Places {
        use StorageClass::{Input, Output, StorageBuffer, Uniform, UniformConstant};
        match self.view.global(id).map(|global| global.class) {
            Some(Input | Output | Uniform | UniformConstant | StorageBuffer) => {
                Places::from([Place { variable: id, path: SmallVec::new(), non_uniform: false }])
            }
            _ => self.places.get(&id).cloned().unwrap_or_default(),
        }
    }

    fn chain(&mut self, inst: &Instruction, first_index: usize) {
        for mut place in self.places_of(inst.id(0)) {
            if place.path.is_empty() {
                place.non_uniform |= self.view.has((inst.id(first_index), None), Decoration::NonUniform);
            }
            place.path.extend(inst.ids_from(first_index).map(|id| self.index(id)));
            place.path.truncate(MAX_PATH);
            self.record(inst.result_id.unwrap_or(0), place);
        }
    }

    fn index(&self, id: Word) -> Index {
        let source = self.view.defined_by(id, Op::CopyObject).map_or(id, |copy| copy.id(0));
        match self.view.constant(id) {
            Some(value) => Index::Constant(value),
            None if self.view.definition(source).is_some_and(|inst| inst.op().is_constant()) => Index::Fixed,
            None => Index::Dynamic(id),
        }
    }

    fn flow(&mut self, source: Word, result: Word) {
        self.places_of(source).into_iter().for_each(|place| self.record(result, place));
    }

    fn record(&mut self, id: Word, mut place: Place) {
        place.non_uniform |= self.view.has((id, None), Decoration::NonUniform);
        let places = self.places.entry(id).or_default();
        if places.len() == MAX_PLACES {
            self.lost_track = true;
        } else if !places.contains(&place) {
            places.push(place);
        }
    }

    fn touch(&mut self, inst: &'a Instruction, operand: usize, writes: bool) {
        let places = self.places_of(inst.id(operand));
        self.accesses.extend(places.into_iter().map(|place| Access { inst, place, writes }));
    }
}
